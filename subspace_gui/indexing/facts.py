"""Looking up the facts of files that were read before, without reading them again.

It is due when a sidecar changes, and once for each file of an older library. Only a file whose
picture turns out to have been wrong is then read again.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from subspace_gui.core.boxes import combined_turn, reverse_turn
from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.core.progress import Progress, Task
from subspace_gui.core.records import Facts
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.indexing.misread import EarlierReading, earlier_reading
from subspace_gui.indexing.read import is_as_scanned
from subspace_gui.indexing.workers import Failure, run_in_workers
from subspace_gui.library import facts, files, readings
from subspace_gui.library.database import Database
from subspace_gui.library.facts import Due
from subspace_gui.library.files import KnownFile
from subspace_gui.library.roots import Root
from subspace_gui.media.files import check_readable
from subspace_gui.media.opening import read_facts


class Findings(NamedTuple):
    facts: Facts | None
    """None if the file is of no use."""
    earlier: EarlierReading | None = None


def refresh_facts(db: Database, roots: Sequence[Root]) -> Task[None]:
    due = files.with_ids(db, facts.due_files(db, (root.id for root in roots)))
    jobs = [((file, facts.due(db, file.id) == Due.UPGRADE), 0) for file in due]
    if not jobs:
        return
    done = 0
    with closing(run_in_workers(look_up, jobs)) as steps:
        for finished, _ in steps:
            with db.transaction():
                for (file, _), found in finished:
                    if isinstance(found, Failure):
                        found = Findings(None) if found.is_the_files_fault else None
                    if found:
                        _store(db, file, found)
            done += len(finished)
            yield Progress("Looking up dates and formats", done, len(jobs))


def look_up(job: tuple[KnownFile, bool]) -> Findings | None:
    """Runs in a worker. None if the file is locked, gone or changing, and must wait."""
    file, is_from_older_library = job
    try:
        check_readable(file.path)
        if not is_as_scanned(file):
            return None
    except (OSError, UnreadableMedia):
        return None
    try:
        found = read_facts(file.path)
        return Findings(found, earlier_reading(file, found) if is_from_older_library else None)
    except UnreadableMedia:
        return Findings(None)


def _store(db: Database, file: KnownFile, found: Findings) -> None:
    # A copy that was looked up before this one has done the upgrade for both.
    if (earlier := found.earlier) and facts.due(db, file.id) == Due.UPGRADE:
        sharing = facts.start_upgrade(db, file.picture_id, earlier.orientation)
        if earlier.had_other_times:
            facts.retime(db, file.picture_id, sharing, earlier.corrected_time)
        for file_id in sharing if earlier.was_wrong else ():
            readings.forget_readings(db, file_id, INDEXES)
    before, now = facts.stored(db, file.id), found.facts
    if before and now:
        # Only reading a video to its end gives its true length.
        now = replace(now, duration=before.duration)
        if now.orientation != before.orientation:
            facts.turn(
                db, file.id, combined_turn(reverse_turn(before.orientation), now.orientation)
            )
            readings.forget_readings(db, file.id, INDEXES)
    facts.record(db, file.id, now or before)
