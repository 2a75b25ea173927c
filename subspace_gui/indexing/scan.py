"""Bringing the library's list of files in line with the disk. Nothing is decoded."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from subspace_gui.core.progress import Progress, Task
from subspace_gui.indexes.index import index_named
from subspace_gui.indexes.registry import INDEXES
from subspace_gui.indexing.arrivals import Arrivals, is_video, recognise
from subspace_gui.indexing.root_labels import apply_labels
from subspace_gui.library import facts, files, forgotten, namings, pieces, readings, roots
from subspace_gui.library.database import Database
from subspace_gui.library.files import KnownFile, Place
from subspace_gui.library.hashers import Encoder
from subspace_gui.library.roots import Root
from subspace_gui.media.files import FoundFile, content_type, walk_all
from subspace_gui.media.identity import is_sampled

_FILES_PER_STEP = 500


def scan(db: Database, targets: Sequence[Root], verify: bool) -> Task[list[str]]:
    """Missing files become offline. Returns notes for the user.

    All roots are looked at before any is judged, because files move between them. With `verify`,
    every file's content is compared, whatever its size and dates say.
    """
    arrived: list[tuple[Root, FoundFile]] = []
    left: set[int] = set()
    problems: dict[Root, list[tuple[Path, str]]] = {root: [] for root in targets}
    not_media: dict[Root, set[int]] = {root: set() for root in targets}
    for root in targets:
        known, refused = files.online_stamps(db, root), roots.not_media(db, root)
        for count, file in enumerate(_walk(db, root)):
            if count % _FILES_PER_STEP == 0:
                yield Progress("Looking for media", count)
            if file.problem:
                problems[root].append((root.path / file.relative, file.problem))
            elif not verify and _is_unchanged(file, known.get(key := os.fsencode(file.relative))):
                del known[key]
            elif file.has_known_ending:
                arrived.append((root, file))
            # Opening every document at every scan would take far longer than listing them.
            elif (digest := _digest(file)) in refused or not content_type(
                root.path / file.relative
            ):
                not_media[root].add(digest)
            else:
                arrived.append((root, file))
        left.update(stamps[0] for stamps in known.values())

    arrivals = yield from recognise(db, arrived, left, verify)
    with db.transaction():
        copies = _record(db, arrivals) if any(arrivals) else []
        for root in targets:
            roots.set_problems(db, root, problems[root] + apply_labels(db, root))
            roots.set_not_media(db, root, not_media[root])
    yield from _copy_readings(db, copies)
    return _notes(db, copies)


def _walk(db: Database, root: Root) -> Iterator[FoundFile]:
    others = (other.path for other in roots.all_roots(db))
    return walk_all(root.path, skip=frozenset([*others, *roots.removed_folders(db)]))


def _digest(file: FoundFile) -> int:
    stamps = repr((file.relative, file.size, file.modified_ns, file.changed_ns)).encode()
    return int.from_bytes(hashlib.blake2b(stamps, digest_size=8).digest())


def _is_unchanged(file: FoundFile, stamps: tuple | None) -> bool:
    return stamps is not None and stamps[1:5] == file[1:5] and file.inode in (0, stamps[5])


def _record(db: Database, arrivals: Arrivals) -> list[tuple[KnownFile, Place, int]]:
    """Returns each original, with the place and id of its new copy."""
    number = files.next_scan_number(db)
    files.set_offline(db, arrivals.gone, number)
    for file, place in arrivals.known:
        files.set_place(db, file.id, place, number)
        if (file.root_id, file.relative) != (place.root.id, os.fsencode(place.found.relative)):
            pieces.loosen(db, file.id)
        _reread_if_stale(db, file, place, file.id)
        # A fingerprint of samples may miss an edit.
        if file.modified_ns != place.found.modified_ns and is_sampled(file.size, is_video(place)):
            readings.forget_readings(db, file.id, INDEXES)
    files.add_files(db, arrivals.new, number)
    copy_ids = files.add_files(db, [place for _, place in arrivals.copies], number)
    return [(*pair, file_id) for pair, file_id in zip(arrivals.copies, copy_ids, strict=True)]


def _reread_if_stale(db: Database, before: KnownFile, place: Place, file_id: int) -> None:
    if before.sidecar_ns != place.found.sidecar_ns:
        facts.note_sidecar_change(db, file_id)
        # Names are read only from the sidecars of photos.
        readers = [name for name in INDEXES if index_named(name).reads_sidecars]
        readings.forget_readings(db, file_id, readers if before.duration is None else [])


def _copy_readings(db: Database, copies: list[tuple[KnownFile, Place, int]]) -> Task[None]:
    """A copy takes nothing from its original, which may only be unplugged. Nor is it decoded."""
    encoder, waiting = Encoder(db), iter(copies)
    for done in range(0, len(copies), _FILES_PER_STEP // 10):
        yield Progress("Recognising copies", done, len(copies))
        with db.transaction():
            for original, place, file_id in islice(waiting, _FILES_PER_STEP // 10):
                files.copy_reading(db, original.id, file_id)
                pieces.copy_pieces(db, original.id, file_id)
                namings.copy_own_names(db, original.id, file_id)
                forgotten.unlabel(db, [file_id])
                _reread_if_stale(db, original, place, file_id)
            encoder.encode_new_items()


def _notes(db: Database, copies: list[tuple[KnownFile, Place, int]]) -> list[str]:
    offline = roots.offline_roots(db) if copies else []
    pairs = {(Path(os.fsdecode(file.root_path)), place.root.path) for file, place, _ in copies}
    return [
        f"{new} has copies of files in {old}, which is offline. They share their names."
        for old, new in sorted(pairs)
        if old in offline
    ]
