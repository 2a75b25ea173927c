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


def take(seed, set_seed=6, length=40):
    """A fixed camera on a detailed set, with three figures that wander as `seed` has them."""
    rng = np.random.default_rng(set_seed)
    backdrop = still(set_seed, width=320, height=180)
    for _ in range(250):
        corner = rng.integers(0, (320, 180))
        cv2.rectangle(
            backdrop, corner, corner + rng.integers(2, 12, 2), rng.integers(0, 256, 3).tolist(), -1
        )
    rng, frames = np.random.default_rng([seed, set_seed]), []
    places = rng.uniform((110, 60), (210, 120), (3, 2)) + rng.normal(0, 3, (length, 3, 2)).cumsum(0)
    for n, own in enumerate(places.astype(int).tolist()):
        frames.append(frame := backdrop.copy())
        for figure, place in enumerate(own):
            cv2.putText(
                frame, "XKR"[figure], place, 0, 1.2 + 0.3 * np.sin(n + figure), (255,) * 3, 4
            )
    return frames


def document(seed, width=620, height=877):
    """A form. Only what is filled in depends on the seed."""
    rng, page = np.random.default_rng(seed), np.full((height, width, 3), 255, np.uint8)
    cv2.rectangle(page, (30, 20), (150, 60), (0, 0, 190), -1)
    cv2.putText(page, "INVOICE", (width - 190, 55), 0, 1.2, (0, 0, 0), 2, cv2.LINE_AA)
    for line in range(6):
        words = "".join(rng.choice(list("abcdefghiklmnoprstu    "), 34))
        cv2.putText(page, words, (30, 100 + 28 * line), 0, 0.65, (0, 0, 0), 1, cv2.LINE_AA)
    return page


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
