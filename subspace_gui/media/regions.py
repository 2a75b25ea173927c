"""Regions: names that a program has put on the faces in a photo."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from subspace_gui.core import boxes
from subspace_gui.core.wording import clean_name

# What stands in for a name in Picasa, Windows Photo Gallery and digiKam, which translates its
# three. Only whole names are compared, so "Unknown soldier" is somebody.
_PLACEHOLDERS = {
    "ffffffffffffffff", "unnamed", "unknown person",
    "unknown", "ignored", "unconfirmed",
    "unbekannt", "ignoriert", "unbestätigt",
    "inconnu", "inconnus", "ignoré", "non confirmé",
    "desconocido", "ignorada", "sin confirmar",
    "sconosciuti", "ignorati", "non confermati",
    "desconhecidas", "ignoradas", "sem confirmação",
    "onbekend", "genegeerd", "onbevestigd",
    "okända", "ignorerade", "obekräftade", "ukendt", "ukjent",
    "tuntematon", "ohitettu", "ei vahvistettu",
    "nieznany", "pomijany", "niepotwierdzona",
    "neznámý", "ignorováno", "nepotvrzeno",
    "неизвестные", "игнорируемые", "неподтверждённые",
    "невідомі", "ігноровані", "не підтверджено",
    "未知", "已忽略", "未确认", "不明", "알 수 없음", "무시됨", "미확인",
}  # fmt: skip
# A resized picture's sides are rounded, and a camera's raw file is a few pixels off its JPEG.
_SHAPE_TOLERANCE = 0.01


class Region(NamedTuple):
    name: str
    box: np.ndarray


def person_name(written: str) -> str:
    """Empty if it only says that the face has no name."""
    name = clean_name(written)
    return "" if name.casefold().strip("<>") in _PLACEHOLDERS else name


def visible_box(left: float, top: float, width: float, height: float) -> np.ndarray | None:
    """The part that is on the picture, if any is."""
    if not np.isfinite(box := np.array([left, top, width, height])).all():
        return None
    box = boxes.clipped(box)
    return box if box[2:].min() > 0 else None


def region_at(box: np.ndarray, regions: Sequence[Region]) -> Region | None:
    """The one that is around the same face."""
    position = boxes.same_face(box, np.array([region.box for region in regions]))
    return None if position is None else regions[position]


def is_among(region: Region, others: Iterable[Region]) -> bool:
    """Whether one of them gives the same face the same name."""
    namesakes = [other for other in others if other.name.casefold() == region.name.casefold()]
    return region_at(region.box, namesakes) is not None


def overlay(*layers: Sequence[Region]) -> list[Region]:
    """Each face gets its name from the first layer that has one for it."""
    regions: list[Region] = []
    for layer in layers:
        regions += [region for region in layer if not region_at(region.box, regions)]
    return regions


@dataclass(frozen=True)
class Canvas:
    """The picture that regions are to lie on."""

    width: int
    """Of the upright picture."""
    height: int
    orientation: int
    """The EXIF value that turns the stored picture upright."""
    faces: np.ndarray
    """The boxes (n, 4) of the faces that are known to be in the upright picture."""

    @property
    def stored_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.orientation > 4 else (self.width, self.height)

    def has_shape(self, width: float, height: float) -> bool:
        """Whether it is a picture of that size, or a plain resize of one, stored or upright."""
        tolerance = max(_SHAPE_TOLERANCE, 1 / min(self.width, self.height))
        return any(
            abs(np.log(width / height * own_height / own_width)) <= tolerance
            for own_width, own_height in (self.stored_size, (self.width, self.height))
        )

    def turn_for(self, drawn: Sequence[np.ndarray]) -> int:
        """The orientation that puts one program's boxes on the upright picture.

        They belong on the picture as it is stored, but some programs draw them on the upright one,
        and nothing in the file tells for sure. The faces do.
        """

        def faces_hit(orientation: int) -> int:
            turned = (boxes.upright(box, orientation) for box in drawn)
            return sum(boxes.same_face(box, self.faces) is not None for box in turned)

        return max(self.orientation, 1, key=faces_hit)


def turned(regions: Iterable[Region], orientation: int) -> list[Region]:
    return [Region(name, boxes.upright(box, orientation)) for name, box in regions]
