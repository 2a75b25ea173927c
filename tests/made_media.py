"""Small clips and pictures for tests. The same seed always gives the same picture."""

from itertools import chain

import cv2
import numpy as np

RATE = 10


def scene(seed, width=160, height=90):
    """Overlapping shapes in a palette of its own, wide enough to pan across."""
    rng = np.random.default_rng(seed)
    palette = rng.integers(0, 256, (4, 3))
    picture = cv2.resize(palette.astype(np.uint8).reshape(2, 2, 3), (2 * width, height))
    for _ in range(24):
        centre = (rng.uniform(0, 2) * width, rng.uniform(0, 1) * height)
        shape = (centre, tuple(rng.uniform(0.08, 0.5, 2) * height), rng.uniform(0, 180))
        colour = np.clip(palette[rng.integers(4)] + rng.integers(-50, 50, 3), 0, 255)
        cv2.ellipse(picture, shape, colour.tolist(), -1, cv2.LINE_AA)
    return picture


def still(seed, seconds=0.0, width=160, height=90):
    """What the shot with this seed shows after `seconds`. It pans slowly, and stops after 20 s."""
    left = min(width, round(seconds * width / 20))
    return np.ascontiguousarray(scene(seed, width, height)[:, left : left + width])


def shots(*seeds, seconds=3.0, **size):
    return [still(seed, n / RATE, **size) for seed in seeds for n in range(round(seconds * RATE))]


def write_video(path, frames, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    first = next(frames := iter(frames))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, first.shape[1::-1])
    for frame in chain([first], frames):
        writer.write(frame)
    writer.release()
    return path


def numbered(number, width=160, height=90):
    """A frame that shows its number in binary, as bars that survive any encoder."""
    bits = (number >> np.arange(10)) & 1
    bars = np.repeat(np.uint8(40 + 170 * bits), width // 10)
    return np.ascontiguousarray(np.broadcast_to(bars[None, :, None], (height, len(bars), 3)))


def number_of(picture):
    bars = cv2.resize(picture[..., 1], (10, 1), interpolation=cv2.INTER_AREA)[0]
    return int((bars > 125) @ (1 << np.arange(10)))


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def write_picture(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())
    return path


def face_crop(person, lighting):
    """Not a face, but like a crop of one: a fixed texture under a varying light."""
    texture = np.random.default_rng(person).uniform(60, 200, (24, 21))
    rng = np.random.default_rng([person, lighting])
    light = cv2.resize(rng.uniform(0.3, 1.2, (2, 2)), (84, 96))
    return np.uint8(cv2.resize(texture, (84, 96)) * light + rng.uniform(0, 8, (96, 84)))


def write_face_sets(folder, people=4, pictures=6):
    for person in range(people):
        for lighting in range(pictures):
            write_picture(folder / f"person{person}/{lighting}.png", face_crop(person, lighting))
    return folder


def xmp_packet(**properties):
    fields = "".join(f"<a:{name}>{value}</a:{name}>" for name, value in properties.items())
    rdf = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:a="http://ns.adobe.com/xap/1.0/"'
    about = f"<rdf:RDF {rdf}><rdf:Description>{fields}</rdf:Description></rdf:RDF>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{about}</x:xmpmeta>'.encode()
