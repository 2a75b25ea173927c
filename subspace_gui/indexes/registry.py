"""The registry of indexes and their describers. It is light enough for `--help` to import."""

from typing import NamedTuple

from subspace_gui.core.choices import FACES, SCENES


class Listing(NamedTuple):
    name: str
    describer: str
    """Its `Describer` class, as "module:name"."""
    title: str


INDEXES = {SCENES: ".scenes.index:Scenes", FACES: ".faces.index:Faces"}
DESCRIBERS = {
    SCENES: [
        Listing("builtin", ".scenes.builtin:SceneBuiltin", "Built in: the same footage"),
        Listing("dinov2", ".scenes.dinov2:Dinov2", "DINOv2: similar content, or a filmed screen"),
        Listing("gradients", ".scenes.gradients:Gradients", "Gradients: small grey pictures"),
    ],
    FACES: [
        Listing("sface", ".faces.network:SFace", "SFace"),
        Listing("builtin", ".faces.builtin:FaceBuiltin", "Basic matching, for cropped face sets"),
    ],
}
"""The first of each index is its default."""
FIND = {name: (name,) for name in INDEXES} | {"both": (SCENES, FACES)}
"""The indexes that each value of `--find` stands for."""


def describer_names(index: str) -> list[str]:
    return [listing.name for listing in DESCRIBERS[index]]


ARRAY_FEATURES = (*describer_names(SCENES), "pixels")
