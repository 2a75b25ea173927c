"""All of a library's frames in memory, as small sketches, on one clock.

Files follow each other on the clock, so that one array operation can compare many pairs of them.
A photo is a file with one frame and no length.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import StoredPieces
from subspace_gui.core.rows import dots, group_sums, groups_of, quantise, rows_in, starts_of
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.describer import Describer

_SKETCH_SIZE = 128
# How many of a sketch's numbers stay as they are when the picture is mirrored. The rest flip.
_SYMMETRIC_SIZE = 80
_SECONDS_BETWEEN_FILES = 1000
# Frames that are less alike than this are not blended.
_CUT_COSINE = 0.8


@dataclass(frozen=True)
class Footage:
    sketches: np.ndarray
    """A row for each frame, int8."""
    mirror_signs: np.ndarray
    """What a sketch is multiplied by to mirror it."""
    clock: np.ndarray
    """For each frame."""
    piece_ids: np.ndarray
    piece_rows: np.ndarray
    """The first frame of each piece, and last, the number of frames."""
    piece_files: np.ndarray
    """Each piece's position in the arrays below."""
    file_rows: np.ndarray
    """Like `piece_rows`."""
    origins: np.ndarray
    """Each file's time 0, on the clock."""
    ends: np.ndarray

    def frames(self, rows: np.ndarray) -> np.ndarray:
        return unit_rows(self.sketches.take(rows, axis=0))

    def frame_counts(self, pieces: np.ndarray) -> np.ndarray:
        return self.piece_rows[pieces + 1] - self.piece_rows[pieces]

    def mirror(self, frames: np.ndarray, is_mirrored: np.ndarray) -> np.ndarray:
        """In place."""
        frames[is_mirrored] *= self.mirror_signs
        return frames

    def shown_at(self, files: np.ndarray, times: np.ndarray, like: np.ndarray) -> np.ndarray:
        """A blend of the frames around each time, or across a cut, whichever is more `like`."""
        first, last = self.file_rows[files], self.file_rows[files + 1] - 1
        after = np.searchsorted(self.clock, times).clip(first, last)
        before = np.maximum(after - 1, first)
        span = np.maximum(self.clock[after] - self.clock[before], 1e-6)
        share = np.clip((times - self.clock[before]) / span, 0, 1).astype(np.float32)
        earlier, later = self.frames(before), self.frames(after)
        is_cut = dots(earlier, later) < _CUT_COSINE
        later -= earlier
        later *= np.where(is_cut, dots(later, like) > 0, share)[:, None]
        later += earlier
        return unit_rows(later)

    def pieces_at(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.clock[self.piece_rows[:-1]], times, "right") - 1

    def piece_means(self, pieces: np.ndarray) -> np.ndarray:
        """Of length 1, and the same for a piece and its mirror image."""
        counts = self.frame_counts(pieces)
        frames = self.frames(rows_in(self.piece_rows[pieces], counts))[:, :_SYMMETRIC_SIZE]
        return unit_rows(group_sums(frames, groups_of(counts)))


def sketch_footage(
    batches: Iterable[StoredPieces], describer: Describer, total: int
) -> Task[Footage]:
    """Each file's pieces come together, in order of time."""
    projection, mirror_signs = _projection(describer)
    sketches, facts, done = bytearray(), [], 0
    for batch in batches:
        yield Progress("Reading the index", min(done := done + len(batch.ids), total), total)
        sketches += quantise(batch.vectors @ projection)[0].data
        facts.append((batch.ids, batch.file_ids, batch.frame_counts, batch.ends, batch.times))
    ids, file_ids, counts, ends, times = map(np.concatenate, zip(*facts, strict=True))
    is_first = np.diff(file_ids, prepend=-1) != 0
    files, lengths = np.cumsum(is_first) - 1, np.nan_to_num(ends[np.append(is_first[1:], True)])
    origins = starts_of(np.ceil(lengths) + _SECONDS_BETWEEN_FILES)
    piece_rows = np.append(0, np.cumsum(counts))
    return Footage(
        np.frombuffer(sketches, np.int8).reshape(-1, _SKETCH_SIZE),
        mirror_signs,
        np.nan_to_num(times) + np.repeat(origins[files], counts),
        ids,
        piece_rows,
        files,
        piece_rows[np.append(is_first, True)],
        origins,
        origins + lengths,
    )


def _projection(describer: Describer) -> tuple[np.ndarray, np.ndarray]:
    """Random directions keep distances well enough, and need no pass over the data to fit."""
    same = np.eye(describer.id.n_features)
    parts = [(same, _SKETCH_SIZE, 1)]
    if (mirror := describer.mirrored(same)) is not None:
        parts = [
            ((same + mirror) / 2, _SYMMETRIC_SIZE, 1),
            ((same - mirror) / 2, _SKETCH_SIZE - _SYMMETRIC_SIZE, -1),
        ]
    rng = np.random.default_rng(0)
    columns = [
        np.linalg.qr(part @ rng.normal(size=(len(part), size)))[0] * np.sqrt(part.trace() / size)
        for part, size, _ in parts
    ]
    signs = [np.full(size, sign) for _, size, sign in parts]
    return np.hstack(columns, dtype=np.float32), np.hstack(signs, dtype=np.float32)
