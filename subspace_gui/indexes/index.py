"""What every index can do. Code outside `indexes` calls these, and never asks which it has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from subspace_gui.core.choices import check_choice, load
from subspace_gui.core.errors import ModelUnavailable, SubspaceError
from subspace_gui.core.progress import Checkpoint
from subspace_gui.core.records import DescriberId, Kind, Piece, Reading
from subspace_gui.indexes.describer import Describer, Description
from subspace_gui.indexes.queries import Query
from subspace_gui.indexes.registry import DESCRIBERS, INDEXES, describer_names
from subspace_gui.library import labels, pieces, spaces
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile
from subspace_gui.library.spaces import Space
from subspace_gui.media.files import MediaType
from subspace_gui.media.frames import Frame
from subspace_gui.media.pictures import Photo


@dataclass(frozen=True)
class Recipe:
    """How to read a file for one index. A file is read again when its recipe's `key` changes."""

    index_name: str
    describer_name: str | None
    as_sets: bool = False
    labelled: bool = False
    sampling: str = "auto"
    named_boxes: Sequence[np.ndarray] = field(default=(), compare=False)
    """Where the user has named something in this photo."""

    @property
    def index(self) -> "Index":
        return index_named(self.index_name)

    @property
    def describer(self) -> Describer:
        return describer_named(self.index_name, self.describer_name)

    def key(self, type_: MediaType | None) -> str:
        """Only what makes a difference to this type of file."""
        words = [self.describer.id.name, str(self.describer.id.version), *self.index.flags(self)]
        return " ".join([*words, self.sampling] if type_ == MediaType.VIDEO else words)


class Collector(Protocol):
    """Takes a video's frames in order, and makes pieces of them."""

    def add(self, frame: Frame) -> None: ...

    def finish(self, end: float) -> list[Piece]: ...


class Index(ABC):
    name: str
    reads_sidecars = False
    is_in_every_picture = False
    """If so, a file that gives no piece is blank, and that is reported."""
    has_footage = False
    """Whether its items show whole pictures, of which the matcher can say if they are the same."""
    has_strangers = False
    """Whether an item without a label is likely to be of a class that has none."""

    def describer(self, name: str | None) -> Describer:
        """`None` names the default."""
        for listing in DESCRIBERS[self.name]:
            if name in (None, listing.name):
                return load(listing.describer, __package__)()
        raise SubspaceError(f"This version of Subspace has no describer {name!r} for {self.name}.")

    def checked_describer_name(self, name: str) -> str:
        """What the user asked for, in the form that `describer` takes."""
        check_choice(f"The describer for {self.name}", name, describer_names(self.name))
        return name

    def describer_for(self, stored: DescriberId) -> Describer:
        """The describer that made a library's vectors."""
        describer = describer_named(self.name, stored.folder or stored.name)
        if describer.id != stored and stored.folder:
            raise ModelUnavailable(f"The model in {stored.folder} has changed. Rescan the library.")
        if describer.id != stored:
            raise SubspaceError("The library was indexed by a newer Subspace. Please upgrade.")
        return describer

    def fallback_describer(self, recipe: Recipe, paths: list[Path]) -> str | None:
        """One that serves these files while the default's models cannot be had."""
        return None

    def why_waiting(self, cause: str) -> str:
        return f"It is waiting for the models of the {self.name} index, {cause}."

    def flags(self, recipe: Recipe) -> list[str]:
        """The recipe's options that change what this index makes of a file."""
        return ["sets"] if recipe.as_sets else []

    def sampling(self, mode: str) -> str:
        """The mode that it needs when the user has chosen `mode`."""
        return mode

    @abstractmethod
    def collector(self, recipe: Recipe) -> Collector: ...

    @abstractmethod
    def read_photo(self, path: Path, photo: Photo, recipe: Recipe) -> Reading:
        """Its pieces, the most prominent first."""

    def read_array(self, path: Path, recipe: Recipe) -> Reading:
        return Reading()

    def store(self, db: Database, file: KnownFile, reading: Reading) -> None:
        """Replace the file's pieces in this index."""
        pieces.remove_pieces(db, file.id, self.name)
        for describer, found in reading.pieces.items():
            if describer.index == self.name:
                space_id = spaces.space_id_for(db, describer)
                for piece in found:
                    pieces.add_piece(db, file.id, space_id, piece)

    def labels_to_learn(self, db: Database, space: Space) -> dict[int, list[int]]:
        """The label ids of each item that a supervised method is to be taught."""
        return labels.label_ids_by_item(db, space.id)

    @abstractmethod
    def describe(
        self, db: Database, query: Query, space: Space, checkpoint: Checkpoint
    ) -> Description:
        """For a query that is media. Items and vectors need no describing."""

    def is_scored_by_frame(self, kind: Kind) -> bool:
        """Whether a still's score is its best with one of the item's frames, not with them all."""
        return True


@cache
def index_named(name: str) -> Index:
    return load(INDEXES[name], __package__)()


@cache
def describer_named(index: str, name: str | None) -> Describer:
    return index_named(index).describer(name)


def describer_for(stored: DescriberId) -> Describer:
    return index_named(stored.index).describer_for(stored)


def choose_index(db: Database, name: str | None) -> Index:
    """The one named, if it has items. Without a name, the only one that has."""
    check_choice("The index", name, INDEXES)
    filled = {space.describer.index for space in spaces.filled_spaces(db, name)}
    if not filled:
        raise SubspaceError(f"The library has no {name or 'items'} yet. Add some media first.")
    if len(filled) > 1:
        names = " and ".join(each for each in INDEXES if each in filled)
        raise SubspaceError(f"The library has both {names}. Choose one with --in.")
    return index_named(filled.pop())
