"""What people and their programs do to photos. Each returns the path that the photo then has."""

import os

from PIL import ExifTags, Image, ImageEnhance


def _saved(path, change=lambda image: image, to=None, tags=(), dates=()):
    """As most programs save: to a new file, which then takes the old one's place."""
    to = to or path
    with Image.open(path) as image:
        exif, xmp, changed = image.getexif(), image.info.get("xmp"), change(image.convert("RGB"))
    exif.update(tags)
    exif.get_ifd(ExifTags.IFD.Exif).update(dates)
    changed.save(new := to.with_name(f".new{to.suffix}"), exif=exif, quality=95, xmp=xmp)
    path.unlink()
    return new.replace(to)


def rated(path, to=None):
    with Image.open(path) as image:
        stars = image.getexif().get(ExifTags.Base.Rating, 0)
    return _saved(path, to=to, tags={ExifTags.Base.Rating: stars + 1})


def dated(path, when="2009:06:01 12:00:00"):
    return _saved(path, dates={ExifTags.Base.DateTimeOriginal: when})


def turned_by_tag(path):
    with Image.open(path) as image:
        turn = {1: 6, 6: 3, 3: 8, 8: 1}[image.getexif().get(ExifTags.Base.Orientation, 1)]
    return _saved(path, tags={ExifTags.Base.Orientation: turn})


def turned(path, how=Image.Transpose.ROTATE_90):
    return _saved(path, lambda image: image.transpose(how))


def mirrored(path):
    return turned(path, Image.Transpose.FLIP_LEFT_RIGHT)


def converted(path):
    return _saved(path, to=path.with_suffix(".jpg" if path.suffix == ".png" else ".png"))


def enlarged(path):
    return _saved(path, lambda image: image.resize((2 * image.width, 2 * image.height)))


def cropped(path):
    def cut(image):
        return image.crop((image.width // 12, image.height // 30, image.width, image.height))

    return _saved(path, cut)


def brightened(path):
    return _saved(path, lambda image: ImageEnhance.Brightness(image).enhance(1.08))


def overwritten_in_secret(path, content):
    """Keeping its size and its date."""
    status = path.stat()
    assert len(content) == status.st_size
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(content)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return path
