"""The inverted file (IVF) of all keypoints, in faiss indexes beside the database.

A keypoint's first 16 bits choose its list, and the other 64 are compared within the list. Each
shard is a file for a range of the `keypoints` table's rows, and is mapped, not loaded. The rows
after the last shard are indexed in memory. A shard that is lost is made again.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from subspace_gui.core.folders import delete_mapped, private_file
from subspace_gui.core.progress import Progress, Task
from subspace_gui.library import keypoints
from subspace_gui.library.database import Database

LIST_BITS, CODE_BITS = 16, 64
# In rows. A shard is made in memory, where a full one takes about 300 MB.
FEWEST_ROWS, MOST_ROWS = 4000, 250_000
_NAME = "library-keypoints-{}.cache"


class Neighbours(NamedTuple):
    """Flat arrays, with an entry for each stored keypoint that is near one that was asked about."""

    asked: np.ndarray
    distances: np.ndarray
    piece_ids: np.ndarray
    sizes: np.ndarray
    angles: np.ndarray


def lists_of(codes: np.ndarray) -> np.ndarray:
    return codes[:, 0].astype(np.int64) << 8 | codes[:, 1]


class KeypointIndex:
    """Follows the library as it changes. For one thread."""

    def __init__(self) -> None:
        self._shards: dict[int, Any] = {}
        self._rest: Any = None
        self._rest_rows = 0, 0

    def refresh(self, db: Database) -> None:
        shards = _shards(db)
        self._shards = {s.token: self._shards.get(s.token) or _load(db, s) for s in shards}
        first, last = shards[-1].last_row + 1 if shards else 1, keypoints.last_row(db)
        if first != self._rest_rows[0]:
            self._rest, self._rest_rows = _empty_index(), (first, first - 1)
        _add(self._rest, db, self._rest_rows[1] + 1, last)
        self._rest_rows = first, max(last, self._rest_rows[1])

    def search(self, codes: np.ndarray, lists: np.ndarray, count: int, radius: int) -> Neighbours:
        """The `count` nearest to each code in each shard, among its row of `lists`.

        They may be of pieces that have been removed since.
        """
        signatures = np.ascontiguousarray(codes[:, LIST_BITS // 8 :])
        found: list[tuple[np.ndarray, ...]] = []
        for index in (*self._shards.values(), self._rest):
            if not index.ntotal and found:
                continue
            index.nprobe = lists.shape[1]
            distances, ids = index.search_preassigned(signatures, count, lists, None)
            is_near = (ids >= 0) & (distances <= radius)
            found.append((np.nonzero(is_near)[0], distances[is_near], ids[is_near]))
        asked, distances, ids = map(np.concatenate, zip(*found, strict=True))
        return Neighbours(asked, distances, ids >> 16, ids >> 8 & 255, ids & 255)


class _Shard(NamedTuple):
    token: int
    """Random, so that a library restored from a backup takes no other's file."""
    first_row: int
    last_row: int
    size: int
    """Of its file, in bytes."""
    is_stale: bool
    """Whether it holds keypoints that have been removed."""


def has_full_shard_waiting(db: Database) -> bool:
    return keypoints.last_row(db) - max((s.last_row for s in _shards(db)), default=0) >= MOST_ROWS


def write_shards(db: Database) -> Task[None]:
    """Bring the files up to date. The caller must be the sole writer."""
    shards, last = _shards(db), keypoints.last_row(db)
    due = [(s.first_row, s.last_row) for s in shards if s.is_stale or not _is_intact(db, s)]
    first = shards[-1].last_row + 1 if shards else 1
    if last - first >= FEWEST_ROWS:
        if shards and first - shards[-1].first_row < MOST_ROWS:
            first = shards[-1].first_row
        due = [rows for rows in due if rows[0] < first]
        due += [(row, min(row + MOST_ROWS - 1, last)) for row in range(first, last + 1, MOST_ROWS)]
    try:
        for done, rows in enumerate(due):
            yield Progress("Indexing keypoints", done, len(due))
            _write(db, *rows)
    finally:
        used = {_path(db, shard.token) for shard in _shards(db)}
        for path in set(db.folder.glob(_NAME.format("*"))) - used:
            delete_mapped(path)


def _write(db: Database, first_row: int, last_row: int) -> None:
    import faiss

    _add(index := _empty_index(), db, first_row, last_row)
    token = secrets.randbits(62)
    # faiss is given no path, since on Windows it cannot open one that is not ASCII.
    with private_file(_path(db, token)).open("wb") as file:
        faiss.write_index_binary(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
        file.flush()
        os.fsync(file.fileno())
        row = first_row, last_row, token, file.tell()
    with db.transaction():
        db.execute("REPLACE INTO keypoint_shards VALUES (?, ?, ?, ?, 0)", row)


def _is_intact(db: Database, shard: _Shard) -> bool:
    path = _path(db, shard.token)
    return path.is_file() and not path.is_symlink() and path.stat().st_size == shard.size


def _load(db: Database, shard: _Shard) -> Any:
    import faiss

    with suppress(OSError, RuntimeError):
        if _is_intact(db, shard):
            mapped = np.memmap(_path(db, shard.token), np.uint8, "r")
            reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(mapped), len(mapped))  # type: ignore[attr-defined]
            index: Any = faiss.read_index_binary(reader)
            # It points into the mapping, which must live as long as it does.
            index.referenced_objects = [mapped]
            if (index.d, getattr(index, "nlist", 0)) == (CODE_BITS, 2**LIST_BITS):
                return index
    _add(index := _empty_index(), db, shard.first_row, shard.last_row)
    return index


def _empty_index() -> Any:
    import faiss

    # The lists are chosen by the codes' own bits, so the quantiser stays empty.
    index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(CODE_BITS), CODE_BITS, 2**LIST_BITS)
    index.is_trained = True
    return index


def _add(index: Any, db: Database, first_row: int, last_row: int) -> None:
    from faiss import swig_ptr

    for records, piece_ids in keypoints.batches(db, first_row, last_row):
        ids = piece_ids << 16 | records["size"].astype(np.int64) << 8 | records["angle"]
        signatures = np.ascontiguousarray(records["code"][:, LIST_BITS // 8 :])
        lists = lists_of(records["code"])
        index.add_core(len(ids), swig_ptr(signatures), swig_ptr(ids), swig_ptr(lists))


def _shards(db: Database) -> list[_Shard]:
    query = "SELECT token, first_row, last_row, size, is_stale FROM keypoint_shards ORDER BY 2"
    return list(map(_Shard._make, db.execute(query)))


def _path(db: Database, token: int) -> Path:
    return db.folder / _NAME.format(token)
