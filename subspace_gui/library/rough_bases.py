"""A large space's bases at one byte a number, in a file beside the database, for fast re-ranking.

Training writes it. Items never change and their ids are never used again, so it can lack newer
items but cannot be wrong. A library works without it.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from subspace_gui.core.folders import delete_mapped, private_file
from subspace_gui.core.rows import quantise, rows_in, starts_of
from subspace_gui.core.subspace import Subspaces
from subspace_gui.core.threads import in_halves
from subspace_gui.library.database import Database

FEWEST_ITEMS = 10_000
"""Below this, reading a shortlist from the database is fast enough."""

_NAME = "library-bases-{}.cache"
# What is widened at once stays in the processor's cache.
_NUMBERS_AT_ONCE = 200_000


class RoughBases:
    def __init__(self, path: Path, n_features: int) -> None:
        data = np.asarray(np.memmap(path, np.uint8, "r"))
        n_items, n_axes = data[-16:].view("<i8").tolist()
        edges = np.cumsum([n_axes * n_features, 4 * n_axes, 8 * n_items, 8 * (n_items + 1)])
        if edges[-1] + 16 != len(data):
            raise ValueError("It is cut short.")
        levels, scales, ids, starts, _ = np.split(data, edges)
        self._levels = levels.view(np.int8).reshape(n_axes, n_features)
        self._scales, self._starts = scales.view("<f4").copy(), starts.view("<i8").copy()
        self.item_ids = ids.view("<i8").copy()

    @property
    def numbers_per_item(self) -> float:
        return self._levels.size / len(self.item_ids)

    def touch(self) -> None:
        """Map its pages now, so that no search has to."""
        self._levels.ravel()[::32_768].max()

    def similarities(self, positions: np.ndarray, query: Subspaces) -> np.ndarray:
        """(len(positions), len(query)), to about two decimals."""
        if len(self._scales) == len(self.item_ids):
            rows, counts = positions, None
        else:
            starts = self._starts[positions]
            counts = self._starts[positions + 1] - starts
            rows = rows_in(starts, counts)
        products = np.empty((len(rows), len(query.axes)), np.float32)
        step, axes = _NUMBERS_AT_ONCE // self._levels.shape[1] + 1, query.axes.T.copy()

        def multiply(begin: int, end: int) -> None:
            for first in range(begin, end, step):
                some = slice(first, min(first + step, end))
                block = self._levels.take(rows[some], axis=0).astype(np.float32)
                np.matmul(block, axes, out=products[some])
            products[begin:end] *= self._scales.take(rows[begin:end])[:, None]

        in_halves(multiply, len(rows))
        table = query.sum_by_subspace(np.square(products, out=products), axis=1)
        return table if counts is None else np.add.reduceat(table, starts_of(counts))


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, item_ids: np.ndarray, subspaces: Subspaces) -> None:
        levels, scales = quantise(subspaces.axes)
        self._file.write(levels.data)
        self._parts.append((scales, item_ids, subspaces.dimensions))

    def finish(self) -> None:
        scales, ids, dimensions = map(np.concatenate, zip(*self._parts, strict=True))
        whole_numbers = np.hstack([ids, 0, np.cumsum(dimensions), len(ids), len(scales)])
        self._file.write(scales.astype("<f4").tobytes() + whole_numbers.astype("<i8").tobytes())
        self._file.flush()
        os.fsync(self._file.fileno())


@contextmanager
def writing(db: Database, hasher_id: int) -> Iterator[Writer]:
    """The name is random, so that a library restored from a backup takes no other's file."""
    token = secrets.randbits(62)
    with private_file(db.folder / _NAME.format(token)).open("wb") as file:
        yield (writer := Writer(file))
        writer.finish()
    db.execute("UPDATE hashers SET bases_token = ? WHERE id = ?", (token, hasher_id))


def load(db: Database, hasher_id: int, n_features: int) -> RoughBases | None:
    (token,) = db.execute("SELECT bases_token FROM hashers WHERE id = ?", (hasher_id,)).fetchone()
    with suppress(OSError, ValueError, TypeError):
        return RoughBases(db.folder / _NAME.format(int(token)), n_features)
    return None


def delete_unused(db: Database) -> None:
    """The caller must be the sole writer."""
    used = {_NAME.format(token) for (token,) in db.execute("SELECT bases_token FROM hashers")}
    for path in db.folder.glob(_NAME.format("*")):
        if path.name not in used:
            delete_mapped(path)
