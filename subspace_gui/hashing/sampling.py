"""Choosing a bounded training set."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from subspace_gui.errors import CannotTrain
from subspace_gui.hashing.hasher import TrainingSet
from subspace_gui.hashing.methods import hasher_class
from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.progress import Progress, Task
from subspace_gui.subspace import Subspaces

# Enough for a set's variety, and few enough that a few dozen sets train in a moment.
_FRAMES_PER_ITEM = 40
_LOADING_BATCH = 200


def choose_training_set(
    ids: np.ndarray,
    labels: Mapping[int, Sequence[int]],
    settings: TrainingSettings,
    *,
    load_subspaces: Callable[[np.ndarray], Subspaces],
    load_frames: Callable[[np.ndarray], list[np.ndarray]],
    are_plain_vectors: bool,
) -> Task[tuple[np.ndarray, TrainingSet]]:
    """The sorted ids that were chosen, and their data. Supervised methods need labels."""
    yield Progress("Choosing examples")
    method, rng = hasher_class(settings), np.random.default_rng(settings.seed)
    if method.supervised:
        if not labels:
            raise CannotTrain("FSSH needs items with at least two different labels; none has any.")
        ids = np.array(list(labels))
    ids = np.sort(rng.permutation(ids)[: method.max_items])
    items = load_subspaces(ids)

    room = 0 if settings.as_printed else max(0, method.max_examples - len(ids))
    per_item = min(_FRAMES_PER_ITEM, -(-2 * room // len(ids)))
    frames, owners = [items.axes[:0]], []
    for begin in range(0, len(ids) if room else 0, _LOADING_BATCH):
        yield Progress("Choosing examples", begin, len(ids))
        for position, own in enumerate(load_frames(ids[begin : begin + _LOADING_BATCH]), begin):
            # An item of one frame is that frame already.
            if len(own) > 1:
                frames.append(own[rng.permutation(len(own))[:per_item]])
                owners += [position] * len(frames[-1])
    chosen = rng.permutation(len(owners))[:room]
    return ids, TrainingSet(
        items,
        Subspaces.of_lines(np.concatenate(frames)[chosen]),
        np.array(owners, int)[chosen],
        [labels.get(id_, []) for id_ in ids.tolist()],
        are_plain_vectors,
    )
