"""The Python API, and the one door through which the command line and the window reach a library.

docs/python-api.md says which of it is promised to stay. The rest is here for the window.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from subspace_gui.core.boxes import Box
from subspace_gui.core.choices import FACES, FOLDER_LABELS, MATCHER, SCENES, check_choice
from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.isolation import cancelled_by, start_ahead
from subspace_gui.core.progress import Checkpoint, Progress, Result, Task, finish
from subspace_gui.duplicates.copies import Copy, export_duplicates, freeable_bytes
from subspace_gui.duplicates.groups import find_duplicates
from subspace_gui.evaluation import runner
from subspace_gui.evaluation.arrays import in_memory
from subspace_gui.evaluation.contenders import Own, sort_methods
from subspace_gui.evaluation.export import FIGURE_FORMATS, export_evaluation
from subspace_gui.evaluation.plan import (
    USUAL_METHODS,
    Plan,
    format_hyperparameters,
    parse_hyperparameters,
)
from subspace_gui.evaluation.results import MEASURES, Cell, Evaluation, Interim
from subspace_gui.evaluation.worst_queries import QueryOutcome, Shown, worst_queries
from subspace_gui.hashing.methods import (
    ALL_TITLES,
    LIMITS,
    METHOD_TITLES,
    METHODS,
    TrainingSettings,
)
from subspace_gui.indexes.faces.index import face_boxes, take_models_from
from subspace_gui.indexes.index import describer_named
from subspace_gui.indexes.queries import (
    ClipQuery,
    FacesQuery,
    ItemQuery,
    PictureQuery,
    Query,
    SetQuery,
    query_for,
)
from subspace_gui.indexes.registry import ARRAY_FEATURES, DESCRIBERS, FIND, INDEXES
from subspace_gui.indexing import erasing, training, update
from subspace_gui.indexing.export import export_arrays
from subspace_gui.indexing.sample import make_sample
from subspace_gui.indexing.status import Status, library_status
from subspace_gui.indexing.survey import Survey, survey
from subspace_gui.indexing.training import TrainingReport
from subspace_gui.indexing.update import IndexReport, IndexRequest
from subspace_gui.indexing.watch import Watch
from subspace_gui.library import evaluations, faces, files, items, pieces, removal
from subspace_gui.library.database import plain_errors
from subspace_gui.library.face_decisions import Decisions
from subspace_gui.library.faces import Appearance
from subspace_gui.library.files import Problem
from subspace_gui.library.hashers import CodeCache
from subspace_gui.library.items import Filter, Item
from subspace_gui.library.opening import connect, is_library
from subspace_gui.matching.match import Certainty
from subspace_gui.media.files import (
    PICTURE_SUFFIXES,
    VIDEO_SUFFIXES,
    MediaType,
    content_type,
    media_type,
    walk,
)
from subspace_gui.media.pictures import on_backdrop
from subspace_gui.media.preview import Preview, View
from subspace_gui.models.networks import FOLDER_VARIABLE, user_folder
from subspace_gui.people import decisions
from subspace_gui.people.export import ExportReport, export_names
from subspace_gui.people.learning import LearningReport, learn_names
from subspace_gui.people.persons import STRICTNESS, Group, People, Person
from subspace_gui.search import marking, proving
from subspace_gui.search.listing import CopyReport, MediaFile, copy_files, list_files
from subspace_gui.search.precision import Curve, Precision, measure_precision
from subspace_gui.search.proving import Verdicts
from subspace_gui.search.results import Hit, Results, SearchOptions, export_hits
from subspace_gui.search.searcher import Comparison, Searcher

# What `Library` takes and returns, the registries' names, and the decoder that plays its files.
__all__ = [
    "ALL_TITLES",
    "ARRAY_FEATURES",
    "DESCRIBERS",
    "FIGURE_FORMATS",
    "FOLDER_VARIABLE",
    "INDEXES",
    "LIMITS",
    "MEASURES",
    "METHODS",
    "METHOD_TITLES",
    "PICTURE_SUFFIXES",
    "STRICTNESS",
    "USUAL_METHODS",
    "VIDEO_SUFFIXES",
    "Cell",
    "Certainty",
    "ClipQuery",
    "Comparison",
    "Copy",
    "Curve",
    "Evaluation",
    "FacesQuery",
    "Filter",
    "Group",
    "Hit",
    "IndexReport",
    "IndexRequest",
    "Interim",
    "Item",
    "ItemQuery",
    "LearningReport",
    "Library",
    "MediaFile",
    "MediaType",
    "Person",
    "PictureQuery",
    "Plan",
    "Precision",
    "Preview",
    "Problem",
    "Query",
    "QueryOutcome",
    "Results",
    "SetQuery",
    "Shown",
    "Status",
    "Survey",
    "TrainingReport",
    "TrainingSettings",
    "Verdicts",
    "View",
    "content_type",
    "describer_named",
    "evaluate",
    "export_duplicates",
    "export_evaluation",
    "export_hits",
    "format_hyperparameters",
    "freeable_bytes",
    "is_library",
    "make_sample",
    "media_type",
    "on_backdrop",
    "parse_hyperparameters",
    "query_for",
    "take_models_from",
    "user_folder",
    "walk",
]  # fmt: skip

PathLike: TypeAlias = str | os.PathLike[str]
OnProgress: TypeAlias = Callable[[Progress], object] | None
FaceList: TypeAlias = Iterable[Appearance | int]
"""Faces, or their item ids."""


def _with_plain_errors(cls: type[Result]) -> type[Result]:
    """Every public method reports a full disk or a damaged database as a `SubspaceError`."""

    def guarded(method: Callable) -> Callable:
        @wraps(method)
        def call(library: "Library", /, *arguments: Any, **options: Any) -> Any:
            with plain_errors(library.folder):
                return method(library, *arguments, **options)

        return call

    for name, method in list(vars(cls).items()):
        if not name.startswith("_"):
            setattr(cls, name, guarded(method))
    return cls


@_with_plain_errors
class Library:
    """An open library. Use each instance from the thread that made it."""

    def __init__(
        self, folder: PathLike, *, create: bool = True, on_progress: OnProgress = None
    ) -> None:
        """`on_progress` serves every call that is not given its own."""
        self._db, codes = connect(Path(folder), create=create), CodeCache()
        self.folder, self._on_progress = self._db.folder, on_progress
        self._searcher, self._people = Searcher(self._db, codes), People(self._db, codes)
        self._watch = Watch()
        self._history: list[Decisions] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def interrupt_when(self, is_cancelled: Callable[[], bool]) -> None:
        """Makes even a long database statement give up, with an exception, once it says so."""
        self._db.set_progress_handler(is_cancelled, 20_000)

    def status(self) -> Status:
        return library_status(self._db)

    def revision(self) -> int:
        """It changes whenever another instance or program has written to the library."""
        return self._db.execute("PRAGMA data_version").fetchone()[0]

    # Indexing

    def index(
        self,
        *paths: PathLike,
        find: str | None = None,
        sets: bool | None = None,
        labels: PathLike | None = None,
        sampling: str | None = None,
        scene_features: str | None = None,
        face_features: PathLike | None = None,
        train: bool = True,
        retry: bool = False,
        verify: bool = False,
        on_progress: OnProgress = None,
    ) -> IndexReport:
        """Add or update the media at `paths`, or without any, rescan. Then train if it is due."""
        check_choice("find", find, FIND)
        describers = {SCENES: scene_features, FACES: face_features}
        request = IndexRequest(
            [Path(path) for path in paths],
            FIND[find] if find else (),
            sets,
            None if labels is None else os.fspath(labels),
            sampling,
            {index: os.fspath(name) for index, name in describers.items() if name},
            train,
            retry=retry,
            verify=verify,
        )
        return self.update(request, on_progress=on_progress)

    def update(self, request: IndexRequest, *, on_progress: OnProgress = None) -> IndexReport:
        return self._run(update.index_media(self._db, request), on_progress)

    def add_sample(self, folder: Path) -> Path:
        """Draw the sample clips there, index them, and return one of them."""
        clip = self._run(make_sample(folder))
        self.index(folder, find=SCENES, sets=False, labels=FOLDER_LABELS)
        return clip

    def survey(self, paths: Sequence[Path]) -> Survey:
        """A quick look at media, to guess how it should be added."""
        return survey(self._db, paths)

    def changed_roots(self, roots: Sequence[Path]) -> list[Path]:
        """Those whose media has changed and come to rest, since this was first called."""
        return self._watch.changed_roots(roots, self._checkpoint("Looking for changes"))

    def remove(self, path: PathLike, *, on_progress: OnProgress = None) -> int:
        """Take out any file or folder, and return how many files. The media is not touched."""
        return self._remove(partial(removal.remove_path, self._db, Path(path)), on_progress)

    def remove_missing(self, *, rescan: bool = True, on_progress: OnProgress = None) -> int:
        """Take out all offline files. The rescan spares those that have only moved, or are back."""
        if rescan:
            self.update(IndexRequest(train=False, may_download=False), on_progress=on_progress)
        return self._remove(partial(removal.remove_missing, self._db), on_progress)

    def remove_file_of(self, item: Item) -> int:
        """Unlike a path, an item also tells apart the files of memory cards that take turns."""
        return self._remove(
            lambda: removal.remove_files(self._db, files.with_ids(self._db, [item.file_id]))
        )

    def _remove(self, delete: Callable[[], int], on_progress: OnProgress = None) -> int:
        return self._run(erasing.erase(self._db, delete, retrain=False), on_progress)

    def relocate(
        self, old: PathLike, new: PathLike, *, download: bool = True, on_progress: OnProgress = None
    ) -> IndexReport:
        """Point a folder or file that was given to `index` at its new place."""
        return self._run(
            update.relocate_root(self._db, Path(old), Path(new), download), on_progress
        )

    def train(
        self,
        method: str = TrainingSettings.method,
        *,
        index: str | None = None,
        on_progress: OnProgress = None,
        **settings: Any,
    ) -> TrainingReport:
        """Train a hasher and make it the active one. `settings` are `TrainingSettings`' fields."""
        task = training.train(self._db, index, TrainingSettings(method, **settings))
        return self._run(task, on_progress)

    def export_arrays(
        self, target: PathLike, *, index: str | None = None, on_progress: OnProgress = None
    ) -> int:
        """Save an index's vectors, subspaces and codes as an `.npz`. Returns how many items."""
        return self._run(export_arrays(self._db, index, Path(target)), on_progress)

    # Browsing and searching

    def item_ids(self, index: str, only: Filter) -> np.ndarray:
        return items.item_ids_by_file(self._db, index, only)

    def items(self, ids: Iterable[int]) -> list[Item]:
        return items.load_items(self._db, ids)

    def files(self, only: Filter | None = None, people: Iterable[str] = ()) -> list[MediaFile]:
        """The files that pass the filter and show all of `people`, in order of path."""
        wanted = [self._people.named(name).name or name for name in people]
        named = [(person.name, person.face_ids) for person in self._people.everyone()]
        files_of = {name: items.files_showing(self._db, ids) for name, ids in named if name}
        return list_files(self._db, only or Filter(), files_of, wanted)

    def copy_files(
        self, files: Sequence[MediaFile], folder: PathLike, *, on_progress: OnProgress = None
    ) -> CopyReport:
        """Copy files from `files` into a folder. Nothing in it is overwritten."""
        return self._run(copy_files(files, Path(folder)), on_progress)

    def thumbnail(self, piece_id: int) -> bytes | None:
        return pieces.thumbnail(self._db, piece_id)

    def query(
        self,
        path: PathLike | Query,
        *,
        index: str | None = None,
        top: int = SearchOptions.top,
        ranking: str | None = None,
        only: Filter | None = None,
        span: tuple[float, float] | None = None,
        time: float | None = None,
        box: Box | None = None,
        prove: bool = True,
    ) -> Results:
        """Search with a picture, a video, a folder of pictures or an `.npy` of vectors.

        Without `prove`, no file is opened but the query, and the hits are only alike.
        """
        query = path if isinstance(path, Query) else query_for([Path(path)], span, time, box)
        options = SearchOptions(top, ranking, only or Filter())
        with cancelled_by(checkpoint := self._checkpoint("Reading the query")):
            described = self._searcher.describe(query, index, checkpoint)
        results = self._searcher.search(described, options)
        return self.prove(results) if prove else results

    def prove(self, results: Results, *, on_progress: OnProgress = None) -> Results:
        """Give each hit its verdict, and put the same footage first, adding any that is missing."""
        with cancelled_by(self._checkpoint(proving.STAGE)):
            return self._run(proving.prove(self._searcher, results), on_progress)

    def warm_up(self) -> None:
        self._searcher.warm_up()

    def warm_up_proof(self) -> None:
        # For the query's player, the hit's player and the matcher.
        start_ahead(MATCHER, 3)
        self._searcher.warm_up_proof()

    def compare(self, results: Results, hit: Hit) -> Comparison | None:
        return self._searcher.compare(results.matched, hit)

    def precision(self, results: Results) -> Precision:
        return measure_precision(self._searcher, results)

    def mark(self, results: Results, hit: Hit, is_right: bool | None) -> None:
        """Say that a hit is right or wrong for its query. `None` takes the mark away."""
        marking.mark(self._db, results, hit, is_right)

    def marks(self, results: Results) -> list[bool | None]:
        """One for each hit."""
        found = marking.marks_on(self._db, results)
        return [found.get(hit.item.id) for hit in results.hits]

    def faces_in(self, picture: PictureQuery) -> list[Box]:
        return face_boxes(self._db, picture)

    def duplicates(self, *, on_progress: OnProgress = None) -> list[list[Copy]]:
        """Groups of photos, and of stretches of video, that are proved to show the same."""
        return self._run(find_duplicates(self._db, self._searcher.keypoints), on_progress)

    # People. Wherever a person is asked for, their name will do.

    def people(self, *, on_progress: OnProgress = None) -> list[Group]:
        """Everyone in the faces index, largest first. New faces are grouped first."""
        self._run(self._people.group_if_due(), on_progress)
        return self._people.groups()

    def everyone(self) -> list[Person]:
        """As `people`, but at once: as last grouped, and with only the ids of their faces."""
        return self._people.everyone()

    def group_faces(self, strictness: int | None = None) -> bool:
        """Returns whether there was anything to do."""
        if strictness is not None:
            with self._db.transaction():
                faces.set_strictness(self._db, strictness)
        return self._run(self._people.group_if_due())

    def suggestions(self, name: str | Person) -> list[Appearance]:
        """Unnamed faces that may be this person's, likeliest first."""
        return faces.appearances(self._db, self._people.suggestions(self._people.named(name)))

    def name(self, faces: FaceList, name: str) -> None:
        everyone, ids = self._people.everyone(), set(_ids(faces))
        self._history.append(decisions.name_or_rename(self._db, everyone, ids, name))

    def rename(self, person: str | Person, name: str) -> None:
        self._history.append(decisions.rename(self._db, self._people.named(person), name))

    def accept(self, faces: FaceList, name: str | Person) -> None:
        """Say that faces are this person's, even if the person has no name."""
        person = self._people.named(name)
        self._history.append(decisions.judge(self._db, person, _ids(faces), are_theirs=True))

    def reject(self, faces: FaceList, name: str | Person) -> None:
        """Say that faces are not this person's."""
        person = self._people.named(name)
        self._history.append(decisions.judge(self._db, person, _ids(faces), are_theirs=False))

    def merge(self, people: Iterable[str | Person]) -> None:
        self._history.append(decisions.merge(self._db, list(map(self._people.named, people))))

    def split(self, person: str | Person, faces: FaceList) -> None:
        self._history.append(decisions.split(self._db, self._people.named(person), _ids(faces)))

    def hide(self, *people: str | Person, hidden: bool = True) -> None:
        self._history.append(
            decisions.hide(self._db, list(map(self._people.named, people)), hidden)
        )

    def undo(self) -> None:
        """Take back the last decision about people that this instance made."""
        if not self._history:
            raise SubspaceError("There is nothing to undo.")
        decisions.undo(self._db, self._history.pop())

    def forget(self, name: str | Person, *, on_progress: OnProgress = None) -> None:
        """Delete a person's name, vectors and thumbnails. The media is not touched."""
        self._run(decisions.forget(self._db, self._people.named(name)), on_progress)

    def learn_names(self, *, on_progress: OnProgress = None) -> LearningReport:
        """Train FSSH on the names, and measure held-out precision before and after."""
        return self._run(learn_names(self._db), on_progress)

    def export_names(self, target: PathLike, *, on_progress: OnProgress = None) -> ExportReport:
        """To a `.csv` file, or as XMP sidecars into a folder."""
        return self._run(export_names(self._db, self._people, Path(target)), on_progress)

    # Evaluating

    def evaluate(
        self,
        plan: Plan,
        index: str | None,
        array: Path | None = None,
        features: str | None = None,
        own: Sequence[Own] = (),
    ) -> Evaluation:
        """Compare methods on an index, or on an array file, and save the run here."""
        if array:
            task = runner.evaluate_array(array, features, plan, own)
        else:
            task = runner.evaluate_library(self._db, index, plan, own)
        return runner.save_run(self._db, self._run(task))

    def repeat_run(self, run: int) -> Evaluation:
        earlier = self.saved_run(run)
        if earlier.own_methods:
            raise SubspaceError(f"Run {run} used Python objects, which a library does not save.")
        array = Path(earlier.array_file) if earlier.array_file else None
        features = earlier.describer if earlier.describer in ARRAY_FEATURES else None
        return self.evaluate(earlier.plan, earlier.index, array, features)

    def saved_runs(self) -> list[tuple[int, float]]:
        """The number and time of each, newest first."""
        return evaluations.saved(self._db)

    def saved_run(self, run: int) -> Evaluation:
        return Evaluation.from_saved(run, *evaluations.load(self._db, run))

    def delete_run(self, run: int) -> None:
        evaluations.delete(self._db, run)

    def worst_queries(self, outcome: Evaluation, cell: Cell) -> list[QueryOutcome]:
        return worst_queries(self._db, outcome, cell)

    def _run(self, task: Task[Result], on_progress: OnProgress = None) -> Result:
        return finish(task, on_progress or self._on_progress)

    def _checkpoint(self, stage: str) -> Checkpoint:
        return lambda: self._on_progress and self._on_progress(Progress(stage))


def _ids(faces: FaceList) -> list[int]:
    return [face.item_id if isinstance(face, Appearance) else int(face) for face in faces]


def evaluate(
    source: Any,
    y: Any = None,
    *,
    sets: Any = None,
    x_test: Any = None,
    y_test: Any = None,
    sets_test: Any = None,
    index: str | None = None,
    methods: Iterable[Any] | None = None,
    bits: Iterable[int] | int | None = None,
    query_dims: Iterable[int] | int = Plan.query_dims,
    seed: int = Plan.seed,
    seeds: int = Plan.seeds,
    variant: str = Plan.variant,
    depth: int = Plan.depth,
    ranking: str = Plan.ranking,
    hyperparameters: Mapping[str, float] | None = None,
    scene_features: str | None = None,
    repeat: int | None = None,
    on_progress: OnProgress = None,
    on_result: Callable[[Cell], object] | None = None,
) -> Evaluation:
    """Compare methods on arrays, an `.npz` or `.mat` file, or a library, which saves the run.

    A method is a name, an object with `fit` and `transform`, or a pair of a name and an object.
    """

    def report(step: Progress) -> None:
        if on_progress:
            on_progress(step)
        if on_result and isinstance(step, Interim):
            for cell in step.finished:
                on_result(cell)

    names, estimators = sort_methods(methods)
    lengths: Any = Plan.bits if bits is None else bits
    dimensions: Any = query_dims
    settings = dict(hyperparameters or {})
    plan = Plan(names, lengths, dimensions, seed, seeds, variant, depth, ranking, settings)
    own = runner.own_contenders(estimators, () if bits is None else plan.bits)
    others = {"y": y, "sets": sets, "x_test": x_test, "y_test": y_test, "sets_test": sets_test}
    if not isinstance(source, str | os.PathLike):
        if index or repeat is not None:
            raise SubspaceError("index and repeat are for a library, not for arrays.")
        arrays = in_memory(x=source, **others)
        return finish(runner.evaluate_array(arrays, scene_features, plan, own), report)
    if given := [name for name, value in others.items() if value is not None]:
        raise SubspaceError(f"{given[0]} goes with arrays. A file or a library has its own.")
    path = Path(source)
    if not path.is_dir() and (path.is_file() or path.suffix) and repeat is None:
        return finish(runner.evaluate_array(path, scene_features, plan, own), report)
    if scene_features:
        raise SubspaceError("A library is evaluated on the features that it was indexed with.")
    with Library(path, create=False, on_progress=report) as library:
        if repeat is not None:
            return library.repeat_run(repeat)
        return library.evaluate(plan, index, own=own)
