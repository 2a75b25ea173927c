"""Telling which of the files that a scan has not seen before are known under other paths or dates.

Equal bytes only show that a file is a copy. It is the known file itself if it is at that file's
path too, or if the file system says so by its inode.
"""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from subspace_gui.core.progress import Progress, Task
from subspace_gui.library import files
from subspace_gui.library.database import Database
from subspace_gui.library.files import Dropped, KnownFile, Place
from subspace_gui.library.roots import Root
from subspace_gui.media.files import FoundFile, MediaType, inode_of, media_type
from subspace_gui.media.identity import FINGERPRINT_BYTES, fingerprint, short_fingerprint

_FILES_PER_STEP = 100


class Arrivals(NamedTuple):
    known: list[tuple[KnownFile, Place]]
    """Touched, moved, or back after being offline."""
    copies: list[tuple[KnownFile, Place]]
    """Each after its original, which is offline."""
    new: list[Place]
    gone: set[int]
    """The ids of files that were online and are nowhere now."""


def recognise(
    db: Database, arrived: list[tuple[Root, FoundFile]], left: set[int], verify: bool
) -> Task[Arrivals]:
    """`left` has the ids of the online files that the scan did not find as they were."""
    arrivals = Arrivals([], [], [], set(left))
    if not arrived:
        return arrivals
    absent, present = _sort_out(db, [file for _, file in arrived], arrivals.gone)
    matcher = _Matcher(absent, verify)
    places = []
    for done, (root, file) in enumerate(arrived):
        if done % (10 * _FILES_PER_STEP) == 0:
            yield Progress("Looking for media", done)
        with suppress(OSError):
            status = os.stat(path := os.path.normpath(f"{root.path}/{file.relative}"))
            place = Place(root, file._replace(inode=inode_of(status)), status.st_dev % 2**63)
            is_new = all(known.offline for known in matcher.at(place))
            places.append((is_new, os.path.islink(path), _identity(status), place))
    unmatched = []
    # Of the paths that lead to one file, those in use are kept, or else one that is not a link.
    for is_new, _, identity, place in sorted(places, key=lambda each: each[:2]):
        if not is_new or identity not in present or not place.found.inode:
            present.add(identity)
            unmatched.append(place)
    # Every file has the first claim to its own path.
    for find in (matcher.same_path, matcher.same_inode):
        waiting, unmatched = unmatched, []
        for done, place in enumerate(waiting):
            if absent and done % _FILES_PER_STEP == 0:
                yield Progress("Following moved files", done, len(waiting))
            if known := find(place):
                matcher.claimed.add(known.id)
                arrivals.known.append((known, place))
            else:
                unmatched.append(place)
    arrivals.gone.difference_update(matcher.claimed)
    for done, place in enumerate(unmatched):
        if absent:
            yield Progress("Recognising copies", done, len(unmatched))
        if original := matcher.original(place):
            arrivals.copies.append((original, place))
        else:
            arrivals.new.append(place)
    return arrivals


def _sort_out(
    db: Database, arrived: list[FoundFile], gone: set[int]
) -> tuple[list[KnownFile], set[tuple]]:
    """Of the known files that an arrival could be: the absent ones, and the others' identities."""
    stamps = {(file.size, file.modified_ns) for file in arrived}
    absent, present = [], set()
    for file in files.with_sizes(db, {size for size, _ in stamps}):
        if not file.offline and file.id not in gone and (file.size, file.modified_ns) in stamps:
            try:
                present.add(_identity(file.path.stat()))
            except FileNotFoundError:
                gone.add(file.id)  # From a root that this scan does not cover.
            except OSError:
                continue
        if (file.offline or file.id in gone) and file.dropped != Dropped.SUPERSEDED:
            absent.append(file)
    return absent, present


def _identity(status: os.stat_result) -> tuple:
    # Some network drives give several files one inode.
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class _Matcher:
    def __init__(self, absent: list[KnownFile], verify: bool) -> None:
        self.claimed: set[int] = set()
        self._verify = verify
        self._by_path, self._by_inode = defaultdict(list), defaultdict(list)
        self._by_content: dict[int, dict[bytes, list[KnownFile]]] = defaultdict(dict)
        for file in absent:
            self._by_path[file.root_id, file.relative].append(file)
            self._by_inode[file.inode].append(file)
            if file.fingerprint and not file.problem:
                self._by_content[file.size].setdefault(file.fingerprint, []).append(file)
        self._has_short = any(is_short(file.fingerprint) for file in absent)
        self._fingerprint = cache(fingerprint_at)
        self._remounted: set[tuple[int, str]] = set()

    def at(self, place: Place) -> list[KnownFile]:
        return self._by_path.get((place.root.id, os.fsencode(place.found.relative)), [])

    def same_path(self, place: Place) -> KnownFile | None:
        here, folder = self.at(place), (place.root.id, os.path.dirname(place.found.relative))
        for file in here if not self._verify else ():
            if _has_same_stamps(file, place):
                if file.inode in (None, place.found.inode) or folder in self._remounted:
                    return file
                # FAT numbers its files afresh at each mount. So does another card, so look at one.
                if self._has_content(place, file):
                    self._remounted.add(folder)
                    return file
        # A removed file that was never read has only its path to be known by.
        return next((f for f in here if self._has_content(place, f) or _is_unread_and_out(f)), None)

    def same_inode(self, place: Place) -> KnownFile | None:
        for file in self._by_inode.get(place.found.inode or -1, ()):
            # The inode of a deleted file is soon used again, perhaps by a copy of it.
            is_same = (file.device, file.modified_ns) == (place.device, place.found.modified_ns)
            if file.id not in self.claimed and (is_same or _has_same_stamps(file, place)):
                is_untouched = _has_same_stamps(file, place) and not self._verify
                if is_untouched or self._has_content(place, file) or _is_unread_and_out(file):
                    return file
        return None

    def original(self, place: Place) -> KnownFile | None:
        if not (by_content := self._by_content.get(place.found.size)):
            return None
        kinds = (False, True) if self._has_short else (False,)
        twins = (f for short in kinds for f in by_content.get(self._fingerprint(place, short), ()))
        return next((file for file in twins if self._has_content(place, file)), None)

    def _has_content(self, place: Place, file: KnownFile) -> bool:
        if not file.fingerprint or file.size != place.found.size:
            return False
        if short := is_short(file.fingerprint):
            # Uncompressed pictures of one size often share a short fingerprint.
            is_named_alike = file.path.name == place.path.name
            if file.modified_ns != place.found.modified_ns and not is_named_alike:
                return False
        return self._fingerprint(place, short) == file.fingerprint


def _has_same_stamps(file: KnownFile, place: Place) -> bool:
    found = place.found
    is_as_old = (file.size, file.modified_ns) == (found.size, found.modified_ns)
    return is_as_old and file.changed_ns in (None, found.changed_ns)


def _is_unread_and_out(file: KnownFile) -> bool:
    return not file.fingerprint and file.dropped == Dropped.REMOVED


def is_short(digest: bytes | None) -> bool:
    """Whether it is a fingerprint from an older library format."""
    return digest is not None and len(digest) < FINGERPRINT_BYTES


def is_video(place: Place) -> bool:
    return media_type(place.path) == MediaType.VIDEO


def fingerprint_at(place: Place, short: bool) -> bytes:
    """Empty if the file cannot be read. Reading it will report why."""
    try:
        return short_fingerprint(place.path) if short else fingerprint(place.path, is_video(place))
    except OSError:
        return b""
