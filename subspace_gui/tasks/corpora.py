"""A library's index, or an array file, as a corpus to evaluate on."""

from pathlib import Path

import numpy as np

from subspace_gui.errors import UnreadableMedia
from subspace_gui.evaluation.corpus import Corpus, Example
from subspace_gui.features.arrays import describe_rows, describer_for_rows
from subspace_gui.features.describers import GivenVectors, describer_for
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space
from subspace_gui.media.arrays import read_dataset
from subspace_gui.progress import Progress, Task
from subspace_gui.records import Kind
from subspace_gui.tasks.readiness import make_ready

MOST_ITEMS = 100_000
"""A larger library is sampled."""

_BATCH = 1000
_ROWS_AT_ONCE = 50
_HELD_OUT_ROWS = 0.1
# A library may have only a few dozen sets.
_HELD_OUT_ITEMS = 1 / 3


def library_corpus(db: Database, space: Space) -> Task[Corpus]:
    ids = items.item_ids(db, space.id)
    ids = np.sort(np.random.default_rng(0).permutation(ids)[:MOST_ITEMS])
    set_power = describer_for(space.describer).set_weight_power
    found, kinds = [], set()
    for begin in range(0, len(ids), _BATCH):
        yield Progress("Loading", begin, len(ids))
        with db.snapshot():
            batch = items.load_items(db, ids[begin : begin + _BATCH])
            frames = vectors.load_frames(
                db, [each.id for each in batch], space.describer.n_features
            )
        origins = np.split(frames.piece_ids, frames.item_starts[1:])
        for item, own, pieces in zip(batch, frames.by_item(), origins, strict=False):
            kinds.add(item.kind)
            is_set = item.kind in (Kind.PICTURE_SET, Kind.ROWS)
            source = -item.id if is_set else item.file_id
            power = set_power if is_set or item.kind == Kind.CLIP else 1.0
            place = str(item.path), item.start or 0, item.row or 0, item.box or ()
            found.append((place, Example(own, pieces, item.labels, source, is_set, power)))
    # Ids follow the order in which workers happened to finish, and a split must not.
    examples = [example for _, example in sorted(found, key=lambda each: each[0])]
    share = _HELD_OUT_ROWS if kinds == {Kind.ROWS} else _HELD_OUT_ITEMS
    return Corpus(examples, share, space.describer.name == GivenVectors.name)


def array_corpus(path: Path, describer_name: str | None, is_deep: bool) -> Task[tuple[Corpus, str]]:
    """Also returns the name of the describer. `is_deep` gives colour pictures a network."""
    yield Progress("Loading")
    dataset = read_dataset(path)
    rows = dataset.rows
    if rows.ndim == 2 and describer_name not in (None, "pixels"):
        raise UnreadableMedia(f"It holds vectors, and {describer_name} describes pictures.")
    if describer_name == "pixels":
        rows, describer_name = rows.reshape(len(rows), -1), None
    elif is_deep and rows.ndim == 4:
        describer_name = describer_name or "dinov2"
    describer = describer_for_rows(rows, describer_name)
    yield from make_ready(describer, may_download=True)
    described = np.empty((len(rows), describer.id.n_features), np.float32)
    for begin in range(0, len(rows), _ROWS_AT_ONCE):
        yield Progress("Describing", begin, len(rows))
        batch = slice(begin, begin + _ROWS_AT_ONCE)
        described[batch] = describe_rows(rows[batch], describer)
    power = describer.set_weight_power
    examples = [
        Example(described[members], members, labels, number, True, power)
        for number, (members, labels) in enumerate(
            dataset.items(np.count_nonzero(described, axis=1) > 0)
        )
    ]
    return Corpus(examples, _HELD_OUT_ROWS, rows.ndim == 2), describer.id.name
