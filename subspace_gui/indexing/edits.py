"""A crop or a retouch is a new picture. It gets copies of those decisions that still fit.

Only a file that has taken another's path is suspected of being an edit of it. It may as well be the
file of that name on the next memory card.
"""

from functools import cached_property

import numpy as np

from subspace_gui.core.boxes import WHOLE_PICTURE
from subspace_gui.core.records import DescriberId, Piece
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.index import describer_for
from subspace_gui.indexing.versions import Pieces, has_other_faces, is_same_person
from subspace_gui.library import face_decisions, files, forgotten, marks, pictures, pieces
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.media.identity import find_part, is_retoned, turned

_MOST_COMPARED_FRAMES = 256
_UNCHANGED_COSINE = 0.9999


class Succession:
    """An offline file, and the one that now has its path."""

    def __init__(
        self, db: Database, old: KnownFile, new: KnownFile, found: Pieces | None = None
    ) -> None:
        """`found` is for a new file whose pieces are not stored yet."""
        self._db, self._old, self._new, self._unstored = db, old, new, found

    @cached_property
    def is_edit(self) -> bool:
        return not self._is_from_another_time and (self._part is not None or self._shares_frames)

    def pass_on_forgetting(self) -> None:
        """Nothing is kept of how a forgotten face looked, so the rest of the picture must tell."""
        old, new = self._old, self._new
        if not forgotten.has_any(self._db, old.picture_id) or self._is_from_another_time:
            return
        part = self._part
        if part is None and self._look(old) is None:
            # The forgotten face may be all that there was to compare.
            is_as_long = abs((old.duration or 0) - (new.duration or 0)) < 0.1
            is_as_large = (old.width, old.height) == (new.width, new.height)
            if self._shares_frames or (is_as_long and is_as_large and not self._may_be_next_card):
                part = WHOLE_PICTURE
        if part is not None:
            forgotten.inherit(self._db, old, new.picture_id, part)

    def pass_on_names_and_marks(self) -> None:
        if not pictures.is_decided(self._db, self._old.picture_id) or not self.is_edit:
            return
        marks.copy_marks(self._db, self._old, self._new, self._part)
        decided = face_decisions.decided_pieces(self._db, self._old.id)
        stored, new_ids = pieces.stored_pieces(self._db, self._new.id), {}
        for describer in self._before.keys() & stored.keys():
            old, new = self._before[describer], stored[describer]
            for old_id in decided & old.keys():
                cosine, new_id = _nearest(old[old_id], new)
                # If the face was cropped away, the nearest may be a sibling's.
                if is_same_person(describer, cosine) and _nearest(new[new_id], old)[1] in decided:
                    new_ids[old_id] = new_id
        face_decisions.copy_decisions(self._db, new_ids)

    @cached_property
    def _is_from_another_time(self) -> bool:
        """A date that was read in another time zone differs by whole quarters of an hour."""
        old, new = self._old.taken_at, self._new.taken_at
        return bool(old and new and (abs(old - new) > 26 * 3600 or (old - new) % 900))

    @cached_property
    def _may_be_next_card(self) -> bool:
        """Its shots can show the same people in the same light, so then likeness is not enough."""
        old, new = self._old, self._new
        has_one_date = bool(old.taken_at and new.taken_at)
        is_as_large = {old.width, old.height} == {new.width, new.height}
        return is_as_large and not has_one_date and files.went_with_its_folder(self._db, old)

    @cached_property
    def _part(self) -> np.ndarray | None:
        """The box in the old picture that the new one shows, if it does."""
        old, new = self._old, self._new
        if not (old.width and old.height and new.width and new.height):
            return None
        share = np.array([new.width / old.width, new.height / old.height])
        known, look = self._look(old), self._look(new)
        if known is None or look is None:
            # Videos have no look, nor has a photo that was last read into an older library.
            return WHOLE_PICTURE if np.all(share == 1) and self._shares_frames else None
        if is_retoned(known, look):
            return None if self._has_other_faces else WHOLE_PICTURE
        # A crop keeps the size of the pixels. Anything else is taken to keep as much as fits.
        shares = [share, share / share.max()] if share.max() <= 1 else [share / share.max()]
        parts = [part for each in shares if (part := find_part(known, look, each)) is not None]
        return parts[0] if parts and not self._may_be_next_card else None

    @cached_property
    def _shares_frames(self) -> bool:
        """Whether half of the old file's frames or faces are in the new one."""
        for describer, stored in self._before.items():
            if found := self._after.get(describer):
                old, new = (
                    np.concatenate([piece.vectors for piece in own])
                    for own in (stored.values(), found)
                )
                best = _cosines(old[:: len(old) // _MOST_COMPARED_FRAMES + 1], new).max(axis=1)
                cosine = np.quantile(best, 0.5, method="higher")
                is_alike = cosine >= describer_for(describer).same_shot_cosine
                if cosine >= _UNCHANGED_COSINE or (is_alike and not self._may_be_next_card):
                    return True
        return False

    @property
    def _has_other_faces(self) -> bool:
        return has_other_faces(self._before, self._after)

    @cached_property
    def _before(self) -> dict[DescriberId, dict[int, Piece]]:
        return pieces.stored_pieces(self._db, self._old.id)

    @cached_property
    def _after(self) -> Pieces:
        if self._unstored is not None:
            return self._unstored
        stored = pieces.stored_pieces(self._db, self._new.id)
        return {describer: list(own.values()) for describer, own in stored.items()}

    def _look(self, file: KnownFile) -> np.ndarray | None:
        look = pictures.look(self._db, file.picture_id)
        return turned(look.cells, file.turn) if look else None


def _nearest(piece: Piece, others: dict[int, Piece]) -> tuple[float, int]:
    """The cosine and id of the one with the frame that is most like one of the piece's."""
    return max((_cosines(piece.vectors, each.vectors).max(), id_) for id_, each in others.items())


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # Rounding to float16 changes a vector's length by more than an edit changes its direction.
    return unit_rows(first) @ unit_rows(second).T
