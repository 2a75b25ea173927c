"""Training FSSH on the names that faces have, and measuring what that gains."""

from dataclasses import dataclass

import numpy as np

from subspace_gui.core.choices import FACES
from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import Task
from subspace_gui.core.subspace import similarities
from subspace_gui.core.wording import count_of
from subspace_gui.hashing import hamming
from subspace_gui.hashing.hasher import hasher_class
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.indexes.faces.owners import named_faces
from subspace_gui.indexing.training import train_space, training_sample
from subspace_gui.library import hashers, items, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space

_SETTINGS = TrainingSettings("fssh-ts")
_MOST_HELD_OUT = 1000


@dataclass(frozen=True)
class LearningReport:
    names: int
    held_out: int
    """How many faces were left out of a trial, to be searched with."""
    before: float | None
    """Their mean precision by similarity alone. None if no name has faces in two files."""
    after: float | None

    @property
    def summary(self) -> str:
        learned = f"Learned {count_of(self.names, 'name')}."
        if self.before is None or self.after is None:
            return f"{learned} Measuring precision needs a name with faces in two files."
        return (
            f"{learned} Precision on {count_of(self.held_out, 'held-out face')}: "
            f"{self.before:.1%} before, {self.after:.1%} after."
        )


def learn_names(db: Database) -> Task[LearningReport]:
    with db.sole_writer():
        space = next(iter(spaces.filled_spaces(db, FACES)), None)
        with db.snapshot():
            named = named_faces(db, space) if space else {}
        if space is None or (count := len({own[0] for own in named.values()})) < 2:
            raise CannotTrain("Name at least two people first.")
        trial = yield from _trial(db, space, named)
        if not hashers.stored_hashers(db, space.id):
            yield from train_space(db, space, TrainingSettings())
        yield from train_space(db, space, _SETTINGS)
    return LearningReport(count, *trial)


def _trial(
    db: Database, space: Space, named: dict[int, list[int]]
) -> Task[tuple[int, float | None, float | None]]:
    """Held-out faces search the other named faces. A person with R of those is scored on R hits."""
    ids, names = np.array(list(named)), np.array([own[0] for own in named.values()])
    is_held_out = _hold_out(names, items.file_ids(db, ids))
    if not is_held_out.any():
        return 0, None, None
    method, n_features = hasher_class(_SETTINGS), space.describer.n_features
    taught = {id_: named[id_] for id_ in ids[~is_held_out].tolist()}
    _, data = yield from training_sample(db, space, ids, taught, _SETTINGS)
    hasher, codes = yield from method.train(data, _SETTINGS)

    chosen = np.flatnonzero(is_held_out)[:: -(-is_held_out.sum() // _MOST_HELD_OUT)]
    queries = vectors.load_subspaces(db, ids[chosen], n_features)
    gallery_names = np.array([own[0] for own in data.labels])
    scores = []
    for name, code, likeness in zip(
        names[chosen], hasher.encode(queries), similarities(queries, data.items), strict=True
    ):
        is_right = gallery_names == name
        if count := is_right.sum():
            by_code = np.lexsort((-likeness, hamming.distances(code[None], codes)))
            scores.append(
                [is_right[order[:count]].mean() for order in (np.argsort(-likeness), by_code)]
            )
    before, after = np.mean(scores, axis=0).tolist()
    return len(scores), before, after


def _hold_out(names: np.ndarray, file_ids: np.ndarray) -> np.ndarray:
    """A third of each person's files, so that no video is on both sides."""
    rng, is_held_out = np.random.default_rng(_SETTINGS.seed), np.zeros(len(names), bool)
    for name in np.unique(names):
        own = np.flatnonzero(names == name)
        files = rng.permutation(np.unique(file_ids[own]))
        is_held_out[own] = np.isin(file_ids[own], files[: (len(files) + 1) // 3])
    return is_held_out
