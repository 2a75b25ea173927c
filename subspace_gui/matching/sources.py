"""A library's files, as footage for the matcher."""

import math
from collections.abc import Iterable

from subspace_gui.library import pieces
from subspace_gui.library.database import Database
from subspace_gui.library.keypoints import Moment
from subspace_gui.matching.reels import Footage


def stored_footage(db: Database, moments: Iterable[Moment], duration: float | None) -> Footage:
    """What is left of a file that cannot be read: a picture of each of these pieces."""
    pictures = ((pieces.thumbnail(db, each.piece_id), each) for each in moments)
    stored = tuple((image, each.pictured, each.end) for image, each in pictures if image)
    return Footage(stored=stored, span=(0, duration or math.inf))
