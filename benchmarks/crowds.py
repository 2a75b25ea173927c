"""Group photos and films in which it is known who appears where, made from LFW's portraits."""

from typing import NamedTuple

import cv2
import numpy as np

from tests.made_media import scene

RATE = 12
# The middle of a portrait, which leaves out most bystanders. The face is about 100 pixels wide.
HEAD = np.s_[25:225, 40:210]


class Appearance(NamedTuple):
    person: str
    start: float
    end: float


def paste(canvas, portrait, centre, height, degrees=0.0):
    head = portrait[HEAD]
    scale = height / len(head)
    matrix = cv2.getRotationMatrix2D((head.shape[1] / 2, head.shape[0] / 2), degrees, scale)
    matrix[:, 2] += np.subtract(centre, (head.shape[1] / 2, head.shape[0] / 2))
    cv2.warpAffine(head, matrix, canvas.shape[1::-1], canvas, borderMode=cv2.BORDER_TRANSPARENT)


def group_photo(portraits, rng, size=(4000, 3000), face_widths=(70, 400)):
    """Up to 12 people in a grid, with a camera's grain. Returns it and their faces' centres."""
    width, height = size
    canvas = cv2.resize(scene(int(rng.integers(1 << 30)), 400, 600), size)
    centres = []
    for cell, path in zip(rng.permutation(12), portraits, strict=False):
        centre = (np.array([cell % 4, cell // 4]) + 0.5) * (width / 4, height / 3)
        face_width = np.exp(rng.uniform(*np.log(face_widths)))
        paste(canvas, cv2.imread(str(path)), centre, 2 * face_width, rng.uniform(-12, 12))
        centres.append(centre / size)
    grain = rng.integers(0, 12, (height, width, 1), np.uint8)
    return cv2.add(canvas, np.repeat(grain, 3, axis=2)), np.array(centres)


def film(portraits, rng, size=(960, 540)):
    """Shots of one to three drifting people. Returns lazy frames, and who is in view when.

    In half of the shots, one person is then replaced by another in the same place, with no cut.
    """
    waiting, plan, appearances, clock = list(portraits), [], [], 0.0
    while waiting:
        cast = [waiting.pop() for _ in range(min(len(waiting), rng.integers(1, 4)))]
        places = [
            ((slot + 0.5) / 3 * size[0], rng.uniform(0.4, 0.6) * size[1], rng.uniform(110, 280))
            for slot in rng.permutation(3)[: len(cast)]
        ]
        casts = [cast, [waiting.pop(), *cast[1:]]] if waiting and rng.random() < 0.5 else [cast]
        lengths = [int(rng.uniform(1, 4) * RATE) for _ in casts]
        edges = clock + np.cumsum([0, *lengths]) / RATE
        appearances += [
            Appearance(each[0].parent.name, *edges[n : n + 2]) for n, each in enumerate(casts)
        ]
        appearances += [Appearance(path.parent.name, edges[0], edges[-1]) for path in cast[1:]]
        plan.append((int(rng.integers(1 << 30)), places, casts, lengths))
        clock = edges[-1]
    return _frames(plan, size), appearances


def _frames(plan, size):
    for seed, places, casts, lengths in plan:
        backdrop, number = cv2.resize(scene(seed), size), 0
        for cast, length in zip(casts, lengths, strict=True):
            pictures = [cv2.imread(str(path)) for path in cast]
            for _ in range(length):
                frame, number = backdrop.copy(), number + 1
                for picture, (x, y, height) in zip(pictures, places, strict=True):
                    sway = np.sin(number / RATE + x)
                    paste(frame, picture, (x + 25 * sway, y + 10 * sway), height, 10 * sway)
                yield frame
