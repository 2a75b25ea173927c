"""The Python API: the command line's tasks, as methods. See docs/python-api.md."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

from subspace_gui.choices import FACES, SCENES
from subspace_gui.errors import SubspaceError
from subspace_gui.evaluation.plan import Plan
from subspace_gui.hashing.settings import TrainingSettings
from subspace_gui.library.database import plain_errors
from subspace_gui.library.faces import Appearance, appearances, appearances_of_groups
from subspace_gui.library.items import Filter
from subspace_gui.library.opening import connect
from subspace_gui.progress import Progress, Result, Task, finish
from subspace_gui.tasks import decisions, forgetting, importing, training
from subspace_gui.tasks.duplicates import Copy, find_duplicates
from subspace_gui.tasks.hits import Results
from subspace_gui.tasks.importing import ImportReport, ImportRequest
from subspace_gui.tasks.name_export import ExportReport, export_names
from subspace_gui.tasks.queries import make_query
from subspace_gui.tasks.search import Searcher, SearchOptions
from subspace_gui.tasks.status import Status, library_status
from subspace_gui.tasks.subjects import Subject
from subspace_gui.tasks.teaching import TeachingReport, learn_names
from subspace_gui.tasks.training import TrainingReport

if TYPE_CHECKING:
    from subspace_gui.evaluation.results import Evaluation

PathLike: TypeAlias = str | os.PathLike[str]
OnProgress: TypeAlias = Callable[[Progress], object] | None


@dataclass(frozen=True)
class Group:
    """A person, or faces that seem to be one."""

    id: int
    name: str | None
    hidden: bool
    faces: list[Appearance]


class Library:
    """An open library. Use each instance from the thread that made it."""

    def __init__(self, folder: PathLike, *, create: bool = True) -> None:
        self._db = connect(Path(folder), create=create)
        self._searcher = Searcher(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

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
        on_progress: OnProgress = None,
    ) -> ImportReport:
        """Add or update the media at `paths`, or without any, rescan. Then train if it is due."""
        describers = {SCENES: scene_features, FACES: face_features}
        request = ImportRequest(
            [Path(path) for path in paths],
            find,
            sets,
            None if labels is None else os.fspath(labels),
            sampling,
            {index: os.fspath(name) for index, name in describers.items() if name},
            train,
            retry=retry,
        )
        return self._run(importing.import_media(self._db, request), on_progress)

    def remove(self, path: PathLike, *, on_progress: OnProgress = None) -> None:
        """Forget a folder or file that was given to `index`. The media is not touched."""
        self._run(forgetting.remove_root(self._db, Path(path)), on_progress)

    def relocate(
        self, old: PathLike, new: PathLike, *, on_progress: OnProgress = None
    ) -> ImportReport:
        """Point a folder or file that was given to `index` at its new place."""
        return self._run(importing.relocate_root(self._db, Path(old), Path(new)), on_progress)

    def train(
        self,
        method: str = TrainingSettings.method,
        *,
        bits: int = TrainingSettings.bits,
        seed: int = TrainingSettings.seed,
        index: str | None = None,
        as_printed: bool = False,
        on_progress: OnProgress = None,
    ) -> TrainingReport:
        """Train a hasher and make it the active one."""
        settings = TrainingSettings(method, bits, seed, as_printed=as_printed)
        return self._run(training.train(self._db, index, settings), on_progress)

    def query(
        self,
        path: PathLike,
        *,
        index: str | None = None,
        top: int = SearchOptions.top,
        ranking: str | None = None,
        only: Filter | None = None,
        span: tuple[float, float] | None = None,
        time: float | None = None,
        box: tuple[float, float, float, float] | None = None,
    ) -> Results:
        """Search with a picture, a video, a folder of pictures or an `.npy` of vectors."""
        subject = Subject((Path(path),), span=span, time=time, box=box)
        options = SearchOptions(top, ranking, only or Filter())
        with plain_errors(self._db.folder):
            query = make_query(self._db, subject, index)
            return self._searcher.search(query, options)

    def duplicates(self, *, on_progress: OnProgress = None) -> list[list[Copy]]:
        """Groups of photos, and of stretches of video, that show the same."""
        return self._run(find_duplicates(self._db), on_progress)

    def people(self, *, on_progress: OnProgress = None) -> list[Group]:
        """Everyone in the faces index, largest first. New faces are grouped first."""
        people = self._searcher.people
        self._run(people.group_if_due(), on_progress)
        with plain_errors(self._db.folder):
            everyone = people.everyone()
            found = appearances_of_groups(self._db, [each.face_ids for each in everyone])
        return [
            Group(each.id, each.name, each.hidden, faces)
            for each, faces in zip(everyone, found, strict=True)
        ]

    def suggestions(self, name: str) -> list[Appearance]:
        """Unnamed faces that may be this person's, likeliest first."""
        people = self._searcher.people
        with plain_errors(self._db.folder):
            return appearances(self._db, people.suggestions(people.named(name)))

    def name(self, faces: Iterable[Appearance], name: str) -> None:
        with plain_errors(self._db.folder):
            ids = {face.item_id for face in faces}
            decisions.name_or_rename(self._db, self._searcher.people.everyone(), ids, name)

    def reject(self, faces: Iterable[Appearance], name: str) -> None:
        """Say that faces are not this person's."""
        with plain_errors(self._db.folder):
            person = self._searcher.people.named(name)
            decisions.judge(self._db, person, [face.item_id for face in faces], are_theirs=False)

    def learn_names(self, *, on_progress: OnProgress = None) -> TeachingReport:
        """Train FSSH on the names, and measure held-out precision before and after."""
        return self._run(learn_names(self._db), on_progress)

    def export_names(self, target: PathLike, *, on_progress: OnProgress = None) -> ExportReport:
        """To a `.csv` file, or as XMP sidecars into a folder."""
        return self._run(export_names(self._db, self._searcher.people, Path(target)), on_progress)

    def forget(self, name: str, *, on_progress: OnProgress = None) -> None:
        """Delete a person's name, vectors and thumbnails. The media is not touched."""
        with plain_errors(self._db.folder):
            person = self._searcher.people.named(name)
        self._run(forgetting.forget_person(self._db, person), on_progress)

    def status(self) -> Status:
        with plain_errors(self._db.folder):
            return library_status(self._db)

    def _run(self, task: Task[Result], on_progress: OnProgress) -> Result:
        with plain_errors(self._db.folder):
            return finish(task, on_progress)


def evaluate(
    source: PathLike,
    *,
    index: str | None = None,
    methods: Iterable[str] | None = None,
    bits: Iterable[int] = Plan.bits,
    query_dims: Iterable[int] = Plan.query_dims,
    seed: int = Plan.seed,
    seeds: int = Plan.seeds,
    variant: str = Plan.variant,
    depth: int = Plan.depth,
    scene_features: str | None = None,
    repeat: int | None = None,
    on_progress: OnProgress = None,
) -> "Evaluation":
    """Compare methods on a library, which saves the run, or on an `.npz` or `.mat` file."""
    # Imported here so that searching does not wait for it.
    from subspace_gui.tasks import evaluating

    path = Path(source)
    plan = Plan(tuple(methods or ()), tuple(bits), tuple(query_dims), seed, seeds, variant, depth)
    if not path.is_dir() and (path.is_file() or path.suffix) and repeat is None:
        return finish(evaluating.evaluate_array(path, scene_features, plan), on_progress)
    if scene_features:
        raise SubspaceError("A library is evaluated on the features that it was indexed with.")
    with closing(connect(path)) as db, plain_errors(path):
        if repeat is None:
            task = evaluating.evaluate_library(db, index, plan)
        else:
            task = evaluating.repeat_run(db, evaluating.load_run(db, repeat))
        return finish(evaluating.and_save(db, task), on_progress)
