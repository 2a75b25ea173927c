"""Dropping the offline files that were only moved, converted or overwritten, after all are read.

An offline file may as well be on a drive that is unplugged. It is dropped only on evidence that its
drive is there, and even then its picture keeps its decisions.
"""

import os
from collections import defaultdict

from subspace_gui.indexing.edits import Succession
from subspace_gui.library import face_decisions, files, labels, pictures, readings
from subspace_gui.library.database import Database
from subspace_gui.library.files import Dropped, KnownFile

_SETTLED = "settled up to"


def drop_ghosts(db: Database) -> None:
    """Call it in a transaction."""
    # Only a change on the disk, or a new reading, can give an offline file a successor.
    if db.setting(_SETTLED) == _progress(db):
        return
    pairs = files.with_gone_relatives(db)
    by_id = {file.id: file for file in files.with_ids(db, {id_ for pair in pairs for id_ in pair})}
    judge = _Judge(db)
    forebears: dict[KnownFile, list[KnownFile]] = defaultdict(list)
    for gone_id, here_id in pairs:
        if judge.is_successor(gone := by_id[gone_id], here := by_id[here_id]):
            forebears[here].append(gone)
    for here, ghosts in forebears.items():
        if all(_keeps_out(db, gone, here) for gone in ghosts):
            files.drop(db, [here.id], Dropped.REMOVED)
        for gone in ghosts:
            _drop(db, gone, here)
    pictures.drop_unused(db)
    labels.drop_unused(db)
    db.set_setting(_SETTLED, _progress(db))


def _progress(db: Database) -> str:
    return f"{files.last_scan_number(db)} {readings.count(db)}"


def _keeps_out(db: Database, gone: KnownFile, here: KnownFile) -> bool:
    """A removed file stays out when it is rated or edited. Another in its place comes in."""
    has_just_come = here.id > gone.id and here.since == gone.since
    if gone.dropped != Dropped.REMOVED or not has_just_come:
        return False
    if gone.picture_id != here.picture_id:
        return Succession(db, gone, here).is_edit
    # Under another name, it may as well be a copy of a file that was not removed.
    return gone.path.stem == here.path.stem or len(files.of_pictures(db, [here.picture_id])) == 1


class _Judge:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._first_online = files.first_still_online(db)
        self._swapped: dict[tuple, bool] = {}

    def is_successor(self, gone: KnownFile, here: KnownFile) -> bool:
        if gone.dropped == Dropped.SUPERSEDED:
            return (gone.picture_id, gone.path) == (here.picture_id, here.path)
        if here.dropped and not gone.dropped:
            return False
        if gone.picture_id == here.picture_id:
            is_next = self._has_moved(gone, here)
        else:
            is_next = Succession(self._db, gone, here).is_edit or self._is_overwritten(gone, here)
        read = readings.indexes_read
        return is_next and read(self._db, gone.id) <= read(self._db, here.id)

    def _has_moved(self, gone: KnownFile, here: KnownFile) -> bool:
        is_root_there = self._first_online.get(gone.root_id, gone.since) < gone.since
        return (
            gone.path.parent == here.path.parent
            or (bool(gone.inode) and (gone.device, gone.inode) == (here.device, here.inode))
            or (is_root_there and os.path.isdir(gone.path.parent))
        )

    def _is_overwritten(self, gone: KnownFile, here: KnownFile) -> bool:
        """By something else. If it has faces that the user decided on, it stays in sight."""
        if here.problem or here.since != gone.since:
            return False
        if (key := (gone.path.parent, gone.since)) not in self._swapped:
            self._swapped[key] = files.went_with_its_folder(self._db, gone)
        return not self._swapped[key] and not face_decisions.decided_pieces(self._db, gone.id)


def _drop(db: Database, gone: KnownFile, here: KnownFile) -> None:
    is_same_picture = gone.picture_id == here.picture_id
    is_needless = gone.dropped or (is_same_picture and gone.path == here.path)
    if is_needless or not pictures.is_decided(db, gone.picture_id):
        files.delete(db, [gone.id])
    else:
        files.drop(db, [gone.id], Dropped.SUPERSEDED)
