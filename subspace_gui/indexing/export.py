"""An index's vectors, subspaces and codes as an `.npz` file, for use in other programs."""

from pathlib import Path

import numpy as np

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.exports import export_format
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.rows import groups_of
from subspace_gui.core.wording import printable
from subspace_gui.indexes.index import choose_index
from subspace_gui.library import hashers, items, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.items import Item

_BATCH = 2000


def export_arrays(db: Database, index: str | None, target: Path) -> Task[int]:
    """x, y and sets are named as `evaluate` reads them. Returns the number of items."""
    export_format(target, "Arrays", ("npz",))
    with db.snapshot():
        space, *others = spaces.filled_spaces(db, choose_index(db, index).name)
        if others:
            raise SubspaceError(
                "The index holds vectors from several describers, which do not fit in one array."
            )
        ids, size = items.item_ids(db, space.id), space.describer.n_features
        listed, frames = list[Item](), []
        for begin in range(0, len(ids), _BATCH):
            yield Progress("Exporting", begin, len(ids))
            listed += items.load_items(db, batch := ids[begin : begin + _BATCH])
            frames.append(vectors.load_frames(db, batch, size))
        subspaces = vectors.load_subspaces(db, ids, size)
        owners = np.searchsorted(ids, np.concatenate([each.item_ids for each in frames]))
        arrays = {
            "x": np.concatenate([each.vectors for each in frames]),
            "sets": owners,
            "times": np.concatenate([each.times for each in frames]),
            "axes": subspaces.axes,
            "axis_sets": groups_of(subspaces.dimensions),
            "paths": np.array([printable(item.path) for item in listed]),
            "starts": np.array([item.start for item in listed], float),
            "ends": np.array([item.end for item in listed], float),
            "rows": np.array([-1 if item.row is None else item.row for item in listed]),
            **_labels(listed, owners),
        }
        if stored := hashers.active_hasher(db, space.id):
            arrays["codes"] = hashers.load_codes(db, stored.id, stored.settings.bits)[1]
            arrays["n_bits"] = np.array(stored.settings.bits)
            arrays["method"] = np.array(stored.settings.method)
    try:
        with target.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    except OSError as error:
        raise SubspaceError(f"{target} cannot be written: {error.strerror}.") from error
    return len(ids)


def _labels(listed: list[Item], owners: np.ndarray) -> dict[str, np.ndarray]:
    """A name for each frame, or a 0/1 column for each name if any item has several."""
    names = sorted({label for item in listed for label in item.labels})
    if not names:
        return {}
    if all(len(item.labels) <= 1 for item in listed):
        return {"y": np.array(["".join(item.labels) for item in listed])[owners]}
    columns = {name: column for column, name in enumerate(names)}
    table = np.zeros((len(listed), len(names)), np.uint8)
    for row, item in enumerate(listed):
        table[row, [columns[label] for label in item.labels]] = 1
    return {"y": table[owners], "label_names": np.array(names)}
