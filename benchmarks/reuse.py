"""How editors and social media reuse footage. Each function draws one edit, for all of a clip.

`other` is a picture from elsewhere, to fill what the footage does not.
"""

import cv2
import numpy as np

from benchmarks import edits


def _resized(picture, size):
    is_smaller = size[0] < picture.shape[1]
    return cv2.resize(
        picture, size, interpolation=cv2.INTER_AREA if is_smaller else cv2.INTER_CUBIC
    )


def _filling(picture, size, place=(0.5, 0.5), zoom=1):
    """Cropped to the shape of `size`, and scaled to it."""
    whole = np.array(picture.shape[1::-1])
    part = np.round(size * (whole / size).min() / zoom).astype(int)
    left, top = np.round((whole - part) * place).astype(int)
    return _resized(picture[top : top + part[1], left : left + part[0]], tuple(size))


def _pasted(canvas, picture, width, place):
    size = np.array([width, width * picture.shape[0] / picture.shape[1]])
    size = np.round(size * min(1, 0.9 * canvas.shape[0] / size[1])).astype(int)
    left, top = np.round((canvas.shape[1::-1] - size) * place).astype(int)
    canvas = canvas.copy()
    canvas[top : top + size[1], left : left + size[0]] = _resized(picture, tuple(size))
    return canvas


WIDE, TALL = np.array([960, 540]), np.array([404, 720])


def untouched(rng, other):
    return lambda picture: picture


def vertical_crop(rng, other):
    place = rng.uniform(0.3, 0.7), 0.5
    return lambda picture: _filling(picture, TALL, place)


def blurred_fill(rng, other):
    def edit(picture):
        fill = _resized(cv2.GaussianBlur(_filling(picture, TALL // 4), (0, 0), 4), tuple(TALL))
        return _pasted(fill, picture, TALL[0], (0.5, 0.5))

    return edit


def inset(rng, other):
    canvas, width, place = (
        _filling(other, WIDE),
        rng.uniform(0.33, 0.45),
        rng.choice([0.07, 0.93], 2),
    )
    return lambda picture: _pasted(canvas, picture, width * WIDE[0], place)


def split_screen(rng, other):
    half, order = WIDE // (2, 1), rng.choice([1, -1])
    return lambda picture: np.hstack([_filling(picture, half), _filling(other, half)][::order])


def quarter_turn(rng, other):
    turns = rng.choice([1, 3])
    return lambda picture: np.rot90(picture, turns)


def zoom(rng, other):
    factor, place = rng.uniform(1.5, 2.5), rng.uniform(0.3, 0.7, 2)
    return lambda picture: _filling(picture, np.array(picture.shape[1::-1]), place, factor)


def strong_grade(rng, other):
    levels = (np.arange(256)[:, None] / 255) ** (
        rng.choice([0.55, 1.7]) * rng.uniform(0.8, 1.25, 3)
    )
    curve = np.uint8(255 * np.clip(0.5 + (levels - 0.5) * rng.uniform(1.1, 1.5), 0, 1))[None]
    saturation = rng.choice([0, 0.4, 1.8])

    def edit(picture):
        grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return cv2.LUT(cv2.addWeighted(picture, saturation, grey, 1 - saturation, 0), curve)

    return edit


def behind_an_inset(rng, other):
    place = rng.choice([0.07, 0.93], 2)
    return lambda picture: _pasted(picture, other, picture.shape[1] // 3, place)


def titled_and_tilted(rng, other):
    angle, row = rng.uniform(-12, 12), rng.uniform(0.3, 0.9)

    def edit(picture):
        height, width = picture.shape[:2]
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1.15)
        tilted, place = (
            cv2.warpAffine(picture, turn, (width, height)),
            (width // 8, int(row * height)),
        )
        for ink, weight in ((0, 110), (255, 250)):
            cv2.putText(
                tilted,
                "And then this happened",
                place,
                0,
                width / 520,
                [ink] * 3,
                width // weight + 1,
            )
        return tilted

    return edit


def stretched(rng, other):
    factor = rng.choice([0.75, 1.33])
    return lambda picture: _resized(picture, (round(picture.shape[1] * factor), picture.shape[0]))


def sticker(rng, other):
    place, colour = rng.uniform(0.15, 0.85, 2), rng.integers(0, 256, 3).tolist()

    def edit(picture):
        centre, radius = np.int32(place * picture.shape[1::-1]), min(picture.shape[:2]) // 7
        stuck = cv2.circle(picture.copy(), centre, radius, colour, -1, cv2.LINE_AA)
        return cv2.ellipse(stuck, centre, (radius // 2,) * 2, 0, 20, 160, (0, 0, 0), radius // 8)

    return edit


def watermarked(rng, other):
    row = rng.uniform(0.4, 0.8)

    def edit(picture):
        height, width = picture.shape[:2]
        marked = picture.copy()
        marked[int(0.82 * height) : int(0.95 * height), width // 8 : -width // 8] = 0
        cv2.putText(
            marked,
            "PREVIEW",
            (width // 8, int(row * height)),
            0,
            width / 170,
            [255] * 3,
            width // 60,
        )
        return cv2.addWeighted(picture, 0.55, marked, 0.45, 0)

    return edit


def old_film(rng, other):
    """Sharpened, grainy and vignetted."""

    def edit(picture):
        y, x = np.ogrid[-1 : 1 : picture.shape[0] * 1j, -1 : 1 : picture.shape[1] * 1j]
        sharp = 2.0 * picture - cv2.GaussianBlur(picture, (0, 0), 2)
        dimmed = sharp * (1 - 0.35 * (x**2 + y**2))[..., None]
        return np.uint8(np.clip(dimmed + rng.normal(0, 9, (*picture.shape[:2], 1)), 0, 255))

    return edit


def filmed_screen(rng, other):
    seed, area = rng.integers(2**32), rng.uniform(0.25, 0.7)
    return lambda picture: next(
        edits.filmed_off_a_screen([picture], other, area, np.random.default_rng(seed))
    )


class _ForAClip:
    """An edit of one picture, made the same for all of a clip."""

    def __init__(self, edit):
        self._edit, self.__name__ = edit, edit.__name__

    def __call__(self, rng, other):
        seed = rng.integers(2**32)
        return lambda picture: self._edit(picture, np.random.default_rng(seed))


REUSES = vertical_crop, blurred_fill, inset, split_screen, quarter_turn, zoom, strong_grade
OTHER_EDITS = (
    behind_an_inset, titled_and_tilted, stretched, sticker, watermarked, old_film, filmed_screen,
    *map(_ForAClip, edits.EDITS),
)  # fmt: skip
