"""What is evaluated on, and dividing it into a gallery and queries with nothing on both sides."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import Kind
from subspace_gui.core.subspace import MAX_DIMENSION, Subspaces, fit_subspace
from subspace_gui.indexes.index import describer_for
from subspace_gui.indexes.scenes.arrays import GivenVectors
from subspace_gui.library import items, vectors
from subspace_gui.library.database import Database
from subspace_gui.library.spaces import Space

MOST_ITEMS = 100_000
"""A larger library is sampled."""

HELD_OUT_ROWS = 0.1
# A library may have only a few dozen sets.
_HELD_OUT_ITEMS = 1 / 3
MOST_QUERIES = 1000

_PICTURES_PER_SET = 10
_BATCH = 500


@dataclass(frozen=True)
class Example:
    """An item: a vector, a picture, a set, a clip, a segment or a track."""

    frames: np.ndarray
    """(n_frames, n_features), each of length 1."""
    origins: np.ndarray
    """For each frame, what it is shown by: a library's piece id, or an array's row."""
    labels: tuple[str, ...]
    source: int
    """Examples from one video or photo share it, and stay on one side of a split."""
    is_picture_set: bool = False
    """Whether its frames are separate pictures, which may go to different sides."""
    weight_power: float = 1.0


@dataclass(frozen=True)
class Corpus:
    examples: list[Example]
    held_out_share: float
    are_plain_vectors: bool = False
    test: list[Example] | None = None
    """The queries, if the data brings its own split. All `examples` are then the gallery."""
    notes: tuple[str, ...] = ()
    """Sentences about anything that was left out."""

    @property
    def has_labels(self) -> bool:
        return any(example.labels for example in self.examples)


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
    share = HELD_OUT_ROWS if kinds == {Kind.ROWS} else _HELD_OUT_ITEMS
    return Corpus(examples, share, space.describer.name == GivenVectors.name)


@dataclass(frozen=True)
class Side:
    """Examples and their subspaces."""

    examples: list[Example]
    subspaces: Subspaces
    is_cut: bool = False
    """Whether they are queries, of which a method may see only what lies in their subspaces."""

    @cached_property
    def origins(self) -> np.ndarray:
        return np.array([each.origins[len(each.origins) // 2] for each in self.examples])

    def take(self, positions: np.ndarray) -> "Side":
        return Side(
            [self.examples[n] for n in positions], self.subspaces.take(positions), self.is_cut
        )

    def one_frame_of_each(self, rng: np.random.Generator) -> "Side":
        parts = [_part(each, rng.integers(len(each.frames), size=1)) for each in self.examples]
        return Side(parts, Subspaces.of([part.frames for part in parts]))

    def __add__(self, other: "Side") -> "Side":
        return Side(self.examples + other.examples, self.subspaces + other.subspaces)


@dataclass(frozen=True)
class Split:
    gallery: Side
    queries: dict[int, Side]
    """By dimension. One that no held-out example has enough frames for is absent."""
    are_plain_vectors: bool = False


def split_corpus(corpus: Corpus, dimensions: Sequence[int], seed: int) -> Task[Split]:
    rng = np.random.default_rng(seed)
    _check_answers_can_be_wrong(corpus.examples)
    gallery, held_out = (corpus.examples, corpus.test) if corpus.test else _divide(corpus, rng)
    split = yield from make_split(gallery, held_out, dimensions, rng)
    return replace(split, are_plain_vectors=corpus.are_plain_vectors)


def make_split(
    gallery: list[Example],
    held_out: list[Example],
    dimensions: Sequence[int],
    rng: np.random.Generator,
) -> Task[Split]:
    """A query of one dimension is a single frame. Any other is a held-out example's PCA."""
    queries = {}
    for dimension in dimensions:
        if dimension == 1:
            each = int(np.clip(MOST_QUERIES // len(held_out), 1, _PICTURES_PER_SET))
            chosen = [
                _part(example, np.array([frame]))
                for example in held_out
                for frame in rng.permutation(len(example.frames))[:each]
            ]
        else:
            chosen = [example for example in held_out if len(example.frames) >= dimension]
        if chosen:
            queries[dimension] = replace((yield from _side(chosen, dimension)), is_cut=True)
    if not queries:
        most = max(len(example.frames) for example in held_out)
        raise SubspaceError(
            f"No held-out item has enough frames for those queries: at most {most}."
        )
    return Split((yield from _side(gallery, MAX_DIMENSION)), queries)


def _side(examples: list[Example], dimension: int) -> Task[Side]:
    bases = []
    for done, each in enumerate(examples):
        if done % _BATCH == 0:
            yield Progress("Splitting", done, len(examples))
        is_single = len(each.frames) == 1
        bases.append(
            each.frames if is_single else fit_subspace(each.frames, dimension, each.weight_power)
        )
    return Side(examples, Subspaces.of(bases))


def _check_answers_can_be_wrong(examples: list[Example]) -> None:
    if not examples:
        raise SubspaceError("Every row is blank or all zeros, so there is nothing to evaluate.")
    if len(labels := {label for example in examples for label in example.labels}) == 1:
        raise SubspaceError(
            f"There is only one class, “{labels.pop()}”, so every answer would be right."
        )


def _divide(corpus: Corpus, rng: np.random.Generator) -> tuple[list[Example], list[Example]]:
    examples, has_labels = corpus.examples, corpus.has_labels
    in_gallery = Counter(label for example in examples for label in example.labels)
    gallery, held_out = [], []
    by_source: dict[int, list[Example]] = defaultdict(list)
    for example in examples:
        is_only_set = example.labels and all(in_gallery[label] == 1 for label in example.labels)
        if is_only_set and example.is_picture_set and len(example.frames) > 1:
            first, second = np.array_split(rng.permutation(len(example.frames)), 2)
            gallery.append(_part(example, first))
            held_out.append(_part(example, second))
        else:
            by_source[example.source].append(example)

    sources = list(by_source.values())
    count = sum(bool(each.labels) or not has_labels for own in sources for each in own)
    wanted = min(MOST_QUERIES, len(held_out) + max(1, round(corpus.held_out_share * count)))
    gone, total = 0, sum(map(len, sources))
    for position in rng.permutation(len(sources)).tolist():
        own = sources[position]
        if len(held_out) >= wanted:
            gallery += own
            continue
        taken = Counter(label for each in own for label in each.labels)
        # Every query must keep a right answer in the gallery.
        can_go = bool(taken) and all(in_gallery[label] > n for label, n in taken.items())
        # One long video must not take most of the gallery with it.
        is_modest = 2 * (gone + len(own)) <= total or (has_labels and not held_out)
        if (can_go or not has_labels) and is_modest:
            gone += len(own)
            in_gallery.subtract(taken)
            held_out += [each for each in own if each.labels or not has_labels]
        else:
            gallery += own
    if not held_out or len(gallery) < 2:
        raise SubspaceError(
            "Nothing can be held out to search with. That needs three items, and a label with "
            "items from two files or with a folder of pictures. One video is never on both sides."
        )
    return gallery, [held_out[n] for n in np.sort(rng.permutation(len(held_out))[:MOST_QUERIES])]


def _part(example: Example, frames: np.ndarray) -> Example:
    return replace(example, frames=example.frames[frames], origins=example.origins[frames])
