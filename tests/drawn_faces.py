"""Stand-ins for faces and for a face network, so that people are tested without real data.

A face is a magenta frame, and the colour inside it says who it is.
"""

import itertools

import cv2
import numpy as np

from subspace_gui.core.records import DescriberId
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.faces.describer import Face, FaceDescriber, Spot, portrait
from subspace_gui.indexes.registry import Listing
from subspace_gui.media.pictures import crop
from tests.made_media import scene, write_picture, write_video

_FRAME = (255, 0, 255)
_COLOURS = list(itertools.product((20, 90, 160), (70, 150, 230), (20, 90, 160)))
LISTINGS = [
    Listing("drawn", "tests.drawn_faces:Drawn", "Drawn"),
    Listing("drawn-loosely", "tests.drawn_faces:DrawnLoosely", "Drawn, with other boxes"),
]


class Drawn(FaceDescriber):
    id = DescriberId("faces", "drawn", 1, 256)
    photo_side = frame_side = 960
    useful_width = 0
    same_person_cosine = track_cosine = 0.5
    group_cosine = 0.6
    margin = 0.0

    def spots(self, picture, framing):
        mask = cv2.inRange(picture, (200, 0, 200), (255, 70, 255))
        boxes = cv2.connectedComponentsWithStats(mask)[2][1:, :4]
        boxes = boxes[boxes[:, 2:].min(axis=1) > 12] / np.tile(picture.shape[1::-1], 2)
        growth = self.margin * np.hstack([-boxes[:, 2:], 2 * boxes[:, 2:]])
        return [Spot(np.float32(box)) for box in boxes + growth]

    def face_at(self, picture, spot):
        cut_out = crop(picture, spot.box)
        return Face(spot.box, self.describe(cut_out), cut_out, portrait(picture, spot.box))

    def face_in(self, picture, box):
        return self.face_at(picture, Spot(box))

    def describe(self, picture):
        """Random Fourier features, whose products fall off with the distance between colours."""
        colour = crop(picture, (0.4, 0.4, 0.2, 0.2)).mean(axis=(0, 1))
        angles = np.random.default_rng(self.id.n_features).normal(size=(self.id.n_features // 2, 3))
        return unit_rows(np.hstack([wave(angles @ colour / 25) for wave in (np.cos, np.sin)]))


class DrawnLoosely(Drawn):
    id = DescriberId("faces", "drawn-loosely", 1, 192)
    margin = 0.08


def draw_photo(seed, faces, width=170, height=200):
    """`faces` holds each person's number and box. The seed picks the backdrop and the light."""
    picture = scene(seed, width, height)[:, :width] // 2 + 40
    for person, box in faces:
        light = np.random.default_rng([seed, person]).uniform(-4, 4, 3)
        crop(picture, box)[:] = _FRAME
        crop(crop(picture, box), (0.15, 0.15, 0.7, 0.7))[:] = _COLOURS[person] + light
    return picture


def write_family(folder):
    """Five portraits each of four people, a photo of the first three, and a tape of two.

    Two of the portraits also show a bystander.
    """
    for person, name in enumerate(("ann", "bo", "cy", "di")):
        for n in range(5):
            faces = [(person, (0.22, 0.3, 0.56, 0.55))]
            if name == "cy" and n >= 3:
                faces.append((10 + n, (0.05, 0.04, 0.22, 0.18)))
            write_picture(folder / f"{name}{n}.jpg", draw_photo(10 * person + n, faces))
    party = [(person, (0.109 + person / 3, 0.24, 0.115, 0.3)) for person in range(3)]
    write_picture(folder / "party.jpg", draw_photo(50, party, 900, 400))
    pair = [(0, (0.1, 0.3, 0.25, 0.4)), (3, (0.6, 0.3, 0.25, 0.4))]
    write_video(folder / "tape.mp4", [draw_photo(51, pair, 480, 360)] * 25)
    return folder
