"""A corpus from arrays, in a file or in memory, which may bring its own split."""

from pathlib import Path
from typing import Any

import numpy as np

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.wording import count_of
from subspace_gui.evaluation.corpus import HELD_OUT_ROWS, Corpus, Example
from subspace_gui.indexes.describer import make_ready
from subspace_gui.indexes.scenes.arrays import describe_rows, describer_for_rows
from subspace_gui.media.arrays import Dataset, dataset_of, read_arrays

Arrays = dict[str, np.ndarray]
"""x, and perhaps y, sets, x_test, y_test and sets_test."""

_ROWS_AT_ONCE = 50


def in_memory(**given: Any) -> Arrays:
    """A caller's arguments as an `.npz` would hold them. A list of 2-d arrays is a list of sets."""
    given = {name: value for name, value in given.items() if value is not None}
    arrays: Arrays = {}
    for end in ("", "_test"):
        x, y, sets = (name + end for name in ("x", "y", "sets"))
        own = {name: given[name] for name in (x, y, sets) if name in given}
        listed = own.get(x) if isinstance(own.get(x), list | tuple) else None
        if not listed or _as_array(x, listed[0]).ndim != 2:
            arrays |= {name: _as_array(name, value) for name, value in own.items()}
            continue
        if sets in own:
            raise UnreadableMedia(f"{x} is a list of sets already, so {sets} is not needed.")
        arrays[x] = _as_array(x, [row for frames in listed for row in frames])
        arrays[sets] = np.repeat(np.arange(len(listed)), [len(frames) for frames in listed])
        if y in own:
            if (labels := _as_array(y, own[y])).shape[:1] != (len(listed),):
                raise UnreadableMedia(f"{x} has {len(listed)} sets, but {y} is {labels.shape}.")
            arrays[y] = labels[arrays[sets]]
    return arrays


def _as_array(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        # pandas keeps text as objects.
        return np.array(array.tolist()) if array.dtype == object else array
    except ValueError as error:
        raise UnreadableMedia(f"The rows of {name} must all have one length.") from error


def joined_dataset(source: Path | Arrays) -> tuple[Dataset, int | None]:
    """The rows of x and then those of x_test, and the number of the first of those, if any."""
    arrays = read_arrays(source) if isinstance(source, Path) else source
    gallery = dataset_of(arrays)
    if "x_test" not in arrays:
        if strays := arrays.keys() & {"y_test", "sets_test"}:
            raise UnreadableMedia(f"There is {min(strays)}, but no x_test.")
        return gallery, None
    if ("y" in arrays) != ("y_test" in arrays):
        raise UnreadableMedia("With x_test, either both y and y_test are needed, or neither.")
    own = {name[: -len("_test")]: each for name, each in arrays.items() if name.endswith("_test")}
    try:
        test = dataset_of(own)
    except UnreadableMedia as error:
        raise UnreadableMedia(f"In the test split: {error}") from error
    if own["x"].shape[1:] != arrays["x"].shape[1:]:
        raise UnreadableMedia(f"x has shape {arrays['x'].shape}, but x_test {own['x'].shape}.")
    first = len(gallery.rows)
    # Read as one, pictures on both sides get the same range of brightness.
    rows = dataset_of({"x": np.concatenate([arrays["x"], own["x"]])}).rows
    sets = gallery.sets + [members + first for members in test.sets]
    return Dataset(rows, gallery.labels + test.labels, sets), first


def array_corpus(
    source: Path | Arrays, describer_name: str | None, is_deep: bool
) -> Task[tuple[Corpus, str]]:
    """Also returns the name of the describer. `is_deep` gives colour pictures a network."""
    yield Progress("Loading")
    dataset, first_test_row = joined_dataset(source)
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
    is_usable = np.count_nonzero(described, axis=1) > 0
    examples = [
        Example(described[members], members, labels, number, True, describer.set_weight_power)
        for number, (members, labels) in enumerate(dataset.items(is_usable))
    ]
    notes, test = [], None
    if blank := int(np.count_nonzero(~is_usable)):
        notes.append(f"Left out {count_of(blank, 'blank row')}.")
    if first_test_row is not None:
        asked = [each for each in examples if each.origins[0] >= first_test_row]
        examples = [each for each in examples if each.origins[0] < first_test_row]
        test = _answerable(asked, examples)
        if lost := len(asked) - len(test):
            notes.append(f"Left out {count_of(lost, 'test item')} with no right answer in x.")
    return Corpus(examples, HELD_OUT_ROWS, rows.ndim == 2, test, tuple(notes)), describer.id.name


def _answerable(asked: list[Example], gallery: list[Example]) -> list[Example]:
    """The queries that have a right answer. For any other, average precision means nothing."""
    known = {label for example in gallery for label in example.labels}
    test = [each for each in asked if not known or known.intersection(each.labels)]
    if not test:
        raise UnreadableMedia("Every row of x_test is blank, or has a label that is not in y.")
    return test
