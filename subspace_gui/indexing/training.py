"""Training a hasher on a sample of an index, encoding all of it, and choosing its shortlist."""

import time
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from subspace_gui.core.choices import check_choice
from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.subspace import Subspaces
from subspace_gui.hashing import calibration
from subspace_gui.hashing.hasher import Hasher, TrainingSet, choose_training_set, hasher_class
from subspace_gui.hashing.methods import METHOD_TITLES, TrainingSettings
from subspace_gui.indexes.index import choose_index, index_named
from subspace_gui.indexes.scenes.arrays import GivenVectors
from subspace_gui.library import hashers, items, rough_bases, spaces, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space


@dataclass(frozen=True)
class TrainingReport:
    index: str
    settings: TrainingSettings
    items: int
    seconds: float


def train(db: Database, index: str | None, settings: TrainingSettings) -> Task[TrainingReport]:
    """Train a hasher and make it the active one. The old one serves until then."""
    check_choice("The method", settings.method, METHOD_TITLES)
    began = time.perf_counter()
    db.check_intact()
    with db.sole_writer():
        index = choose_index(db, index).name
        trained, refusals = 0, []
        for space in spaces.filled_spaces(db, index):
            try:
                yield from train_space(db, space, settings)
                trained += space.item_count
            except CannotTrain as refusal:
                refusals.append(refusal)
    if not trained:
        raise refusals[0]
    return TrainingReport(index, settings, trained, time.perf_counter() - began)


def train_if_due(db: Database) -> Task[list[str]]:
    """Train each space that has no hasher, or has gained as many items as it was trained with.

    Returns why any could not be trained. The caller must be the sole writer.
    """
    notes = []
    for space in spaces.filled_spaces(db):
        if active := hashers.active_hasher(db, space.id):
            newer = items.item_ids(db, space.id, after=active.last_trained_item_id)
            if len(newer) < active.trained_count:
                yield from _calibrate_if_due(db, space)
                continue
        try:
            # Strangers are searched for with the unsupervised hasher, active or not.
            if active and index_named(space.describer.index).has_strangers:
                spare = hashers.unsupervised_hasher(db, space.id)
                if spare and spare != active:
                    yield from train_space(db, space, spare.settings)
            yield from train_space(db, space, active.settings if active else TrainingSettings())
        except CannotTrain as refusal:
            notes.append(f"{refusal} Search works without.")
    return notes


def train_space(db: Database, space: Space, settings: TrainingSettings) -> Task[None]:
    method = hasher_class(settings)
    all_ids = items.item_ids(db, space.id)
    with db.snapshot():
        index = index_named(space.describer.index)
        taught = index.labels_to_learn(db, space) if method.supervised else {}
    sample_ids, data = yield from training_sample(db, space, all_ids, taught, settings)
    hasher, learned_codes = yield from method.train(data, settings)

    with db.transaction():
        hasher_id = hashers.begin_hasher(db, space, settings, hasher, taught)
    is_large = len(all_ids) >= rough_bases.FEWEST_ITEMS and not method.supervised
    done = 0
    try:
        with rough_bases.writing(db, hasher_id) if is_large else nullcontext() as rough:
            for ids, batch in vectors.subspace_batches(db, all_ids, space.describer.n_features):
                yield Progress("Encoding", done, len(all_ids))
                codes = hasher.encode(batch)
                if method.supervised:
                    # Learned codes follow the labels exactly; the hash function only comes close.
                    _, here, there = np.intersect1d(ids, sample_ids, True, return_indices=True)
                    codes[here] = learned_codes[there]
                if rough:
                    rough.add(ids, batch)
                with db.transaction():
                    hashers.add_codes(db, hasher_id, ids, codes)
                done += len(ids)
        yield from _calibrate(db, space, hasher_id, hasher, settings, sample_ids)
        with db.transaction():
            hashers.activate(db, space.id, hasher_id, settings.method)
    finally:
        rough_bases.delete_unused(db)


def _calibrate_if_due(db: Database, space: Space) -> Task[None]:
    """For hashers that were trained while the space was small, or by Subspace 0.2."""
    if space.item_count < calibration.FEWEST_ITEMS:
        return
    for stored in hashers.stored_hashers(db, space.id):
        hasher, measured = hashers.load_hasher(db, stored)
        if measured is None:
            yield from _calibrate(db, space, stored.id, hasher, stored.settings, np.empty(0, int))


def _calibrate(
    db: Database,
    space: Space,
    hasher_id: int,
    hasher: Hasher,
    settings: TrainingSettings,
    trained_ids: np.ndarray,
) -> Task[None]:
    """Measure how long a shortlist the hasher's codes need, and save that with it."""
    ids, codes = hashers.load_codes(db, hasher_id, settings.bits)
    if len(ids) < calibration.FEWEST_ITEMS:
        return
    yield Progress(calibration.STAGE)
    rng, size = np.random.default_rng(settings.seed), space.describer.n_features
    some = vectors.load_subspaces(db, ids[:: len(ids) // 100], size)
    chosen = calibration.choose_probes(np.isin(ids, trained_ids), some, settings.bits, rng)
    wholes, stills, sample = (ids[positions] for positions in chosen)
    frames = [rng.choice(own) for own in vectors.load_frames(db, stills, size).by_item()]
    probes = vectors.load_subspaces(db, wholes, size) + Subspaces.of_lines(np.array(frames))
    measured = yield from calibration.calibrate(
        probes,
        hasher.margins(probes),
        vectors.load_subspaces(db, sample, size),
        codes[chosen.sample],
        (items.file_ids(db, np.append(wholes, stills)), items.file_ids(db, sample)),
    )
    with db.transaction():
        hashers.save_calibration(db, hasher_id, hasher, measured)


def training_sample(
    db: Database,
    space: Space,
    ids: np.ndarray,
    label_ids: dict[int, list[int]],
    settings: TrainingSettings,
) -> Task[tuple[np.ndarray, TrainingSet]]:
    n_features = space.describer.n_features
    return choose_training_set(
        ids,
        label_ids,
        settings,
        load_subspaces=lambda chosen: vectors.load_subspaces(db, chosen, n_features),
        load_frames=lambda chosen: vectors.load_frames(db, chosen, n_features).by_item(),
        are_plain_vectors=space.describer.name == GivenVectors.name,
    )
