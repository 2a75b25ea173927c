import io
import shutil
import struct
from datetime import datetime

import cv2
import numpy as np
import pillow_heif
import pillow_jxl
import pytest
from PIL import ExifTags, Image, TiffImagePlugin

from benchmarks.footage import ffmpeg
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.times import from_timestamp
from subspace_gui.media.frames import sample_evenly
from subspace_gui.media.opening import open_frames, picture_at
from subspace_gui.media.photos import photo_facts, read_photo
from subspace_gui.media.pictures import agreement, is_flat, oriented
from tests.made_media import difference, still, write_picture, xmp_packet

pillow_heif.register_heif_opener()


def image_of(picture):
    return Image.fromarray(np.ascontiguousarray(picture[..., ::-1]))


def exif_with(orientation=1, **dates):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: dates[name] for name in dates})
    return exif


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "heic", "avif", "webp"])
def test_a_photo_is_turned_once_by_its_tag_or_else_by_its_sidecar(tmp_path, suffix, orientation):
    stored = oriented(still(0), orientation, undo=True)
    image_of(stored).save(path := tmp_path / f"a.{suffix}", exif=exif_with(orientation).tobytes())
    photo = read_photo(path, 500)
    assert (photo.facts.size, photo.orientation) == ((160, 90), orientation)
    assert difference(photo.picture, still(0)) < 6
    (tmp_path / "a.xmp").write_bytes(xmp_packet(Orientation=8))
    assert difference(read_photo(path, 500).picture, np.rot90(stored)) < 6
    assert photo_facts(path).size == stored.shape[:2]


def test_orientations_are_those_of_pillow():
    from PIL.ImageOps import exif_transpose

    for orientation in range(1, 9):
        image = Image.fromarray(still(0))
        image.getexif()[ExifTags.Base.Orientation] = orientation
        assert np.array_equal(oriented(still(0), orientation), exif_transpose(image))


EARLY, LATE = "1955:07:11 12:00:00", "2020:01:02 03:04:05"


@pytest.mark.parametrize(
    ("exif", "xmp", "sidecar"),
    [
        ({"DateTimeOriginal": EARLY, "DateTimeDigitized": LATE}, {"CreateDate": "2020"}, {}),
        ({"DateTimeOriginal": "0000:00:00 00:00:00", "DateTimeDigitized": EARLY}, {}, {}),
        ({"DateTimeDigitized": LATE}, {"DateCreated": "1955-07-11T12:00:00+09:00"}, {}),
        ({}, {"CreateDate": "1955-07-11T12:00", "ModifyDate": "2020"}, {}),
        ({"DateTimeOriginal": LATE}, {}, {"DateTimeOriginal": "1955-07-11T12:00:00"}),
    ],
)
def test_the_date_taken(tmp_path, exif, xmp, sidecar):
    image_of(still(0)).save(tmp_path / "a.jpg", exif=exif_with(**exif), xmp=xmp_packet(**xmp))
    (tmp_path / "a.jpg.xmp").write_bytes(xmp_packet(**sidecar))
    assert from_timestamp(photo_facts(tmp_path / "a.jpg").taken_at) == datetime(1955, 7, 11, 12)


def test_the_date_in_iptc_alone(tmp_path):
    record = b"\x1c\x02\x37\0\x0819550711"
    block = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(record)) + record + b"\0"
    extra = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
    image_of(still(0)).save(tmp_path / "a.jpg", extra=extra)
    assert from_timestamp(photo_facts(tmp_path / "a.jpg").taken_at) == datetime(1955, 7, 11)


@pytest.mark.parametrize("is_progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(tmp_path, is_progressive):
    image_of(still(0)).save(path := tmp_path / "a.jpg", progressive=is_progressive)
    whole, content = read_photo(path, 500).picture, path.read_bytes()
    path.write_bytes(content[:-2])
    assert np.array_equal(read_photo(path, 500).picture, whole)
    path.write_bytes(content[: len(content) * 6 // 10])
    with pytest.raises(UnreadableMedia, match="damaged"):
        read_photo(path, 500)


@pytest.mark.parametrize("tone", [0, 128, 255])
def test_line_art_on_a_clear_ground_can_be_seen(tmp_path, tone):
    drawing = np.zeros((100, 100, 4), np.uint8)
    cv2.circle(drawing, (50, 50), 30, (tone, tone, tone, 255), 4)
    picture = read_photo(write_picture(tmp_path / "a.png", drawing), 500).picture
    assert not is_flat(picture)
    assert (picture[50, 20, 0], abs(int(picture[50, 50, 0]) - tone) > 100) == (tone, True)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.dpx", "-pix_fmt gbrp10le"),
        ("a.exr", "-vf format=gbrpf32le,zscale=tin=bt709:t=linear"),
        ("half.exr", "-vf format=gbrpf32le,zscale=tin=bt709:t=linear -format half"),
    ],
)
def test_film_scans(tmp_path, name, options):
    ffmpeg("-i", write_picture(tmp_path / "a.png", still(0)), *options.split(), tmp_path / name)
    photo = read_photo(tmp_path / name, 500)
    assert (photo.facts.size, photo.facts.codec) == ((160, 90), name[-3:])
    assert difference(photo.picture, still(0)) < 3


@pytest.mark.parametrize("bits", [8, 16])
def test_photoshop(tmp_path, bits):
    planes = still(0).transpose(2, 0, 1)[::-1].astype(int) * (257 if bits == 16 else 1)
    header = struct.pack(">4sH6xHIIHH14x", b"8BPS", 1, 3, 90, 160, bits, 3)
    (tmp_path / "a.psd").write_bytes(header + planes.astype(f">u{bits // 8}").tobytes())
    assert difference(read_photo(tmp_path / "a.psd", 500).picture, still(0)) < 1


@pytest.mark.parametrize("from_jpeg", [False, True])
def test_jpeg_xl(tmp_path, from_jpeg):
    image = image_of(still(0))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=95, exif=exif_with(DateTimeOriginal=LATE))
    encoder = pillow_jxl.Encoder(
        mode="RGB", lossless=True, use_container=True, use_original_profile=True
    )
    exif = None if from_jpeg else exif_with(DateTimeOriginal=LATE).tobytes()[6:]
    data = jpeg.getvalue() if from_jpeg else image.tobytes()
    (tmp_path / "a.jxl").write_bytes(encoder(data, 160, 90, jpeg_encode=from_jpeg, exif=exif))
    photo = read_photo(tmp_path / "a.jxl", 500)
    assert (photo.facts.codec, from_timestamp(photo.facts.taken_at).year) == ("jpegxl", 2020)
    assert difference(photo.picture, still(0)) < 4
    (tmp_path / "a.jxl").write_bytes((tmp_path / "a.jxl").read_bytes()[:400])
    with pytest.raises(UnreadableMedia, match="damaged"):
        read_photo(tmp_path / "a.jxl", 500)


def write_dng(path, sensor, preview):
    """A small preview, and after it what a Bayer sensor saw, to be turned clockwise."""
    mosaic = sensor[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = sensor[::2, ::2, 2], sensor[1::2, 1::2, 0]
    raw = Image.fromarray(((mosaic / 255) ** 2.2 * 65535).astype(np.uint16))
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    for tag, type_, value in ((33421, 3, (2, 2)), (33422, 1, b"\0\1\1\2"), (262, 3, 32803)):
        tags.tagtype[tag], tags[tag] = type_, value
    tags[274], raw.encoderinfo = 6, {"tiffinfo": tags}
    first = {254: 1, 274: 6, 271: "Maker", 272: "Model", 306: LATE, 50706: b"\1\4\0\0"}
    image_of(preview).save(path, "TIFF", tiffinfo=first, save_all=True, append_images=[raw])
    # Pillow insists on calling the sensor's data a grey picture.
    grey, bayer = (struct.pack("<HHIH", 262, 3, 1, kind) for kind in (1, 32803))
    path.write_bytes(path.read_bytes().replace(grey, bayer))
    return path


@pytest.mark.parametrize("name", ["a.dng", "no-ending"])
def test_camera_raw_is_developed_only_if_its_preview_is_too_small(tmp_path, name):
    sensor, preview = still(0, width=640, height=360), still(1)
    path = write_dng(tmp_path / name, sensor, preview)
    assert open_frames(path) is None
    small, large = read_photo(path, 160), read_photo(path, 640)
    assert (small.facts.size, small.facts.codec) == ((360, 640), "raw")
    assert from_timestamp(small.facts.taken_at).year == 2020
    assert np.array_equal(small.picture, oriented(preview, 6))
    assert agreement(large.picture, oriented(sensor, 6)) > 0.7


def test_a_raw_that_cannot_be_read_says_so(tmp_path):
    (tmp_path / "a.nef").write_bytes(bytes(range(256)) * 100)
    with pytest.raises(UnreadableMedia, match="RAW is unsupported"):
        read_photo(tmp_path / "a.nef", 100)


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif", "tif", "heic"])
def test_every_frame_or_page_is_read(tmp_path, suffix):
    first, *rest = (image_of(still(seed)) for seed in range(3))
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=1000)
    with open_frames(path) as reader:
        frames = list(sample_evenly(reader, 160))
        assert (reader.end, reader.damage()) == (pytest.approx(3), None)
    assert [frame.time for frame in frames] == pytest.approx([0, 1, 2])
    for seed, frame in enumerate(frames):
        assert difference(frame.picture, still(seed)) < 6
    assert np.array_equal(picture_at(path, 1.5, 160), frames[1].picture)
    with pytest.raises(UnreadableMedia, match="no frame at 4 s"):
        picture_at(path, 4, 160)


def test_a_thumbnail_is_no_page(tmp_path):
    small = image_of(still(0)).reduce(4)
    small.encoderinfo = {"tiffinfo": {254: 1}}
    for name in ("a.tif", "a.mpo"):
        image_of(still(0)).save(tmp_path / name, save_all=True, append_images=[small])
        assert open_frames(tmp_path / name) is None


def test_postscript_is_never_run(tmp_path):
    image_of(still(0)).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(UnreadableMedia, match="not a picture"):
        read_photo(tmp_path / "a.jpg", 100)
