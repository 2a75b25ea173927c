"""Checking the items and labels that a caller hands to an estimator."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from subspace_gui.core.subspace import unit_rows
from subspace_gui.hashing.methods import InvalidInput

Items = np.ndarray | list[np.ndarray]
"""Unit vectors (n, n_features), or sets of them."""

_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


def checked_items(X: Any) -> Items:
    """A 2-d array as unit vectors. A 3-d array, or a sequence of 2-d ones, as sets of them."""
    if hasattr(X, "toarray"):
        raise InvalidInput("X is sparse, which is not supported. Pass X.toarray().")
    if not isinstance(X, list | tuple):
        X = np.asarray(X)
        if not X.ndim:
            raise InvalidInput("X must be a 2-d array of vectors, or a list of such arrays.")
    if not len(X):
        raise InvalidInput("X has no items.")
    if _numbers(X[0], "X[0]").ndim < 2:
        vectors = _unit_vectors(X, "X")
        if not (has_direction := vectors.any(axis=1)).all():
            raise InvalidInput(f"X[{has_direction.argmin()}] is all zeros, so it has no direction.")
        return vectors
    sets = []
    for number, frames in enumerate(X):
        vectors = _unit_vectors(frames, name := f"X[{number}]")
        if not vectors.any():
            raise InvalidInput(f"{name} is all zeros, so it has no direction.")
        # A blank frame adds nothing to its set's subspace.
        sets.append(vectors[vectors.any(axis=1)])
        if vectors.shape[1] != sets[0].shape[1]:
            raise InvalidInput(
                f"{name} has {vectors.shape[1]} features, but X[0] has {sets[0].shape[1]}."
            )
    return sets


def label_ids(y: Any, n_items: int) -> dict[int, list[int]]:
    """By position, for the items that have any label."""
    if y is None:
        raise InvalidInput("FSSH requires y to be passed, but the target y is None.")
    labels = _labels_of_each(y.toarray() if hasattr(y, "toarray") else y)
    if len(labels) != n_items:
        raise InvalidInput(f"X has {n_items} items, but y has {len(labels)}.")
    ids: dict[Hashable, int] = {}
    by_position = {}
    for position, own in enumerate(labels):
        # NaN is the one value that differs from itself.
        if any(not isinstance(label, Hashable) or label is None or label != label for label in own):
            raise InvalidInput(f"y[{position}] is missing, or is not a number or a name.")
        if own:
            # A set's order changes from run to run, and the ids must not.
            in_order = sorted(own, key=str)
            by_position[position] = sorted({ids.setdefault(label, len(ids)) for label in in_order})
    return by_position


def _labels_of_each(y: Any) -> list[list[Any]]:
    table = np.asarray(y, object)
    if table.ndim == 1:
        return [list(own) if isinstance(own, _COLLECTIONS) else [own] for own in table]
    if table.ndim != 2:
        raise InvalidInput("y must hold a label, or a set of labels, for each item.")
    if table.shape[1] > 1 and np.all((table == 0) | (table == 1)):
        return [np.flatnonzero(row).tolist() for row in table]
    if table.shape[1] > 1 and not isinstance(y, list | tuple):
        raise InvalidInput("A 2-d y must hold only 0 and 1, with one column for each label.")
    return table.tolist()


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        pass
    raise InvalidInput(f"{name} must hold real numbers, in rows of one length.")


def _unit_vectors(values: Any, name: str) -> np.ndarray:
    array = _numbers(values, name)
    if array.ndim != 2 or not array.size:
        raise InvalidInput(
            f"{name} must have the shape (vectors, features), not {array.shape}. "
            "Reshape your data: one vector is vector[None]."
        )
    largest = np.maximum(array.max(axis=1), -array.min(axis=1))[:, None]
    if not (is_finite := np.isfinite(largest)).all():
        raise InvalidInput(f"{name}[{is_finite.argmin()}] contains NaN or infinity.")
    # Very large or small numbers would not survive being squared in single precision.
    return unit_rows(array / np.where(largest > 0, largest, 1))
