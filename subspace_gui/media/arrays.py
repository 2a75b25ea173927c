"""Array files: an `.npz` or `.mat` of vectors or pictures, and an `.npy` of query vectors."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import heartbeat
from subspace_gui.media.files import check_readable

MAX_BYTES = 16_000_000_000

_SLOWEST_BYTES_A_SECOND = 2e6
_NAMES = {
    "x": ("x", "x_train", "fea", "data"),
    "y": ("y", "y_train", "gnd", "label", "labels"),
    **{name: (name,) for name in ("sets", "x_test", "y_test", "sets_test")},
}
_FAULTS = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Dataset:
    rows: np.ndarray
    """Vectors (n, n_features), or uint8 pictures: grey (n, h, w) or BGR (n, h, w, 3)."""
    labels: list[tuple[str, ...]]
    sets: list[np.ndarray]
    """The row numbers of each item."""

    def items(self, is_usable: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[str, ...]]]:
        """Each item's usable rows, and its labels."""
        for members in self.sets if is_usable.all() else (own[is_usable[own]] for own in self.sets):
            heartbeat()
            if len(members):
                labels = (label for row in members.tolist() for label in self.labels[row])
                yield members, tuple(dict.fromkeys(labels))


def as_picture(row: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(row, cv2.COLOR_GRAY2BGR) if row.ndim == 2 else row


def read_dataset(path: Path) -> Dataset:
    return dataset_of(read_arrays(path))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """By role: x, y, sets, and those of a test split, such as x_test."""
    return _read_matlab(path) if path.suffix.lower() == ".mat" else _read_numpy(path)


def dataset_of(arrays: dict[str, np.ndarray]) -> Dataset:
    if "x" not in arrays:
        raise UnreadableMedia(f"It has no array named x, only {', '.join(arrays) or 'none'}.")
    rows, labels, set_ids = arrays["x"], arrays.get("y"), arrays.get("sets")
    _check_numbers(rows)
    for name, values in (("y", labels), ("sets", set_ids)):
        if values is not None and values.shape[:1] != rows.shape[:1]:
            raise UnreadableMedia(f"x has {len(rows)} rows, but {name} has shape {values.shape}.")
    rows = _within_float32(rows) if rows.ndim == 2 else _as_pictures(rows)
    return Dataset(rows, _label_names(labels, len(rows)), _group(set_ids, len(rows)))


def _read_numpy(path: Path) -> dict[str, np.ndarray]:
    with _loading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        assert arrays.zip
        _check_size(sum(member.file_size for member in arrays.zip.infolist()))
        names = _roles(list(arrays))
        return {
            role: arrays[name] if role in _NAMES else np.empty(0) for role, name in names.items()
        }


def _roles(names: list[str]) -> dict[str, str]:
    """Which array stands for x, y and sets. Any other stands for itself."""
    roles: dict[str, str] = {}
    for role, aliases in _NAMES.items():
        found = [role] if role in names else [name for name in names if name.lower() in aliases]
        if len(found) > 1:
            raise UnreadableMedia(f"Both {found[0]} and {found[1]} could be {role}. Rename one.")
        if found:
            roles[role] = found[0]
    return roles | {name: name for name in names if name not in roles.values()}


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise UnreadableMedia(f"It holds more than {MAX_BYTES // 10**9} GB of arrays.")
    heartbeat(more_seconds=n_bytes / _SLOWEST_BYTES_A_SECOND)


def _read_matlab(path: Path) -> dict[str, np.ndarray]:
    from scipy import io, sparse

    check_readable(path)
    try:
        _check_size(
            sum(math.prod(shape) for _, shape, kind in io.whosmat(path) if kind != "sparse")
        )
        loaded = {name: each for name, each in io.loadmat(path).items() if name[:2] != "__"}
    except NotImplementedError as error:
        raise UnreadableMedia("It is in MATLAB's 7.3 format. Save it with -v7.") from error
    except (*_FAULTS, IndexError, TypeError, io.matlab.MatReadError) as error:
        raise UnreadableMedia(f"It is not a MATLAB file, or is damaged: {error}.") from error
    arrays = {}
    for role, name in _roles(list(loaded)).items():
        arrays[role] = loaded[name].toarray() if sparse.issparse(loaded[name]) else loaded[name]
    for role in {"y", "sets", "y_test", "sets_test"} & arrays.keys():
        # MATLAB has no flat arrays, and keeps text in cells, or padded to one width.
        values = arrays[role][0] if arrays[role].shape[:-1] == (1,) else arrays[role]
        if values.dtype.kind in "OU":
            values = np.array(
                ["".join(map(str, np.ravel(cell))).strip() for cell in values.ravel()]
            )
        arrays[role] = values
    return arrays


def read_vectors(path: Path) -> np.ndarray:
    with _loading(path), path.open("rb") as file:
        vectors = np.atleast_2d(np.lib.format.read_array(file))
    _check_numbers(vectors)
    if vectors.ndim != 2:
        raise UnreadableMedia(f"It must hold one vector or rows of vectors, not {vectors.shape}.")
    return _within_float32(vectors)


@contextmanager
def _loading(path: Path) -> Iterator[None]:
    check_readable(path)
    try:
        yield
    except MemoryError as error:
        raise UnreadableMedia("Its arrays are too large for this computer's memory.") from error
    except _FAULTS as error:
        if "allow_pickle" in str(error):
            raise UnreadableMedia(
                "It holds an object array, which could run code. Save plain numbers or text."
            ) from error
        raise UnreadableMedia(f"It is not a NumPy file of plain arrays: {error}.") from error


def _check_numbers(values: np.ndarray) -> None:
    if values.dtype.kind not in "biuf" or values.ndim < 2 or not values.size:
        raise UnreadableMedia(f"It must hold rows of numbers, not {values.dtype} {values.shape}.")
    finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    if not finite.all():
        raise UnreadableMedia(f"Row {np.argmin(finite)} holds NaN or infinity.")


def _within_float32(vectors: np.ndarray) -> np.ndarray:
    """Only directions count, and very large or small numbers cannot be squared."""
    if vectors.dtype.kind != "f":
        return vectors
    largest = np.abs(vectors).max(axis=1, keepdims=True)
    return vectors / np.where(largest > 0, largest, 1)


def _as_pictures(rows: np.ndarray) -> np.ndarray:
    if rows.ndim == 4 and rows.shape[3] in (1, 3):
        rows = rows[..., 0] if rows.shape[3] == 1 else rows[..., ::-1]
    elif rows.ndim != 3:
        raise UnreadableMedia(
            f"x must be (n, features), (n, height, width) or (n, height, width, 3), "
            f"not {rows.shape}."
        )
    if rows.dtype != np.uint8:
        low, high = min(0.0, float(rows.min())), float(rows.max())
        span = 255 if low == 0 and 16 < high <= 255 else (high - low) or 1
        rows = np.round((rows.astype(np.float32) - low) * (255 / span)).astype(np.uint8)
    return np.ascontiguousarray(rows)


def _label_names(labels: np.ndarray | None, n_rows: int) -> list[tuple[str, ...]]:
    if labels is None:
        return [()] * n_rows
    labels = labels.reshape(n_rows, -1)
    if labels.shape[1] > 1:
        if not np.isin(labels, (0, 1)).all():
            raise UnreadableMedia("y must hold one label a row, or a 0/1 column for each label.")
        return [tuple(map(str, np.flatnonzero(row))) for row in labels]
    if labels.dtype.kind == "f":
        return [() if np.isnan(label) else (f"{label:.15g}",) for label in labels[:, 0]]
    names = np.strings.decode(labels, errors="replace") if labels.dtype.kind == "S" else labels
    return [(str(name),) if str(name) else () for name in names[:, 0]]


def _group(set_ids: np.ndarray | None, n_rows: int) -> list[np.ndarray]:
    if set_ids is None:
        return list(np.arange(n_rows)[:, None])
    if set_ids.size != n_rows:
        raise UnreadableMedia(f"sets must hold one id a row, not {set_ids.shape}.")
    _, inverse, counts = np.unique(set_ids.ravel(), return_inverse=True, return_counts=True)
    return np.split(np.argsort(inverse, kind="stable"), np.cumsum(counts)[:-1])
