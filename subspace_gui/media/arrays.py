"""NumPy files as media: an `.npz` of vectors or pictures, and an `.npy` of query vectors."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.errors import UnreadableMedia
from subspace_gui.media.files import check_readable


@dataclass(frozen=True)
class Dataset:
    rows: np.ndarray
    """Vectors (n, n_features), or uint8 pictures: grey (n, h, w) or BGR (n, h, w, 3)."""
    labels: list[tuple[str, ...]]
    sets: list[np.ndarray]
    """The row numbers of each item."""


def read_dataset(path: Path) -> Dataset:
    with _loading(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        if "x" not in arrays:
            raise UnreadableMedia(f"It has no array named x, only {', '.join(arrays) or 'none'}.")
        rows, labels, set_ids = arrays["x"], arrays.get("y"), arrays.get("sets")
    _check_numbers(rows)
    for name, values in (("y", labels), ("sets", set_ids)):
        if values is not None and values.shape[:1] != rows.shape[:1]:
            raise UnreadableMedia(f"x has {len(rows)} rows, but {name} has shape {values.shape}.")
    rows = _within_float32(rows) if rows.ndim == 2 else _as_pictures(rows)
    return Dataset(rows, _label_names(labels, len(rows)), _group(set_ids, len(rows)))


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
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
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
