"""Noticing that the media in a library's roots has changed, for the price of a look at each folder.

Systems' own notifications do not reach network drives, and run out on large trees.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subspace_gui.core.progress import Checkpoint
from subspace_gui.media.files import Folder, FoundFile, list_folder, walk_folders

# A file that was written this recently may still be growing, which its folder does not show.
_RECENT_SECONDS = 120
# A long copy is not waited for to its end.
_MOST_RESTLESS_LOOKS = 10


class _Seen(NamedTuple):
    modified_ns: int
    folder: Folder
    """Its files are reduced to one, whose size is a digest of them all."""
    is_recent: bool


class Watch:
    def __init__(self) -> None:
        self._folders: dict[str, _Seen] = {}
        self._digests: dict[Path, int] = {}
        self._restless: dict[Path, int] = {}

    def changed_roots(self, roots: Sequence[Path], checkpoint: Checkpoint) -> list[Path]:
        """Those that changed before the last look and have since been still. A new one has not."""
        folders: dict[str, _Seen] = {}
        digests = {root: self._digest(root, folders, checkpoint) for root in roots}
        due = []
        for root, digest in digests.items():
            has_changed = digest != self._digests.get(root, digest)
            if has_changed:
                self._restless[root] = self._restless.get(root, 0) + 1
            if self._restless.get(root, 0) > (_MOST_RESTLESS_LOOKS if has_changed else 0):
                due.append(root)
                del self._restless[root]
        self._folders, self._digests = folders, digests
        return due

    def _digest(self, root: Path, seen: dict[str, _Seen], checkpoint: Checkpoint) -> int:
        def list_if_changed(path: str) -> Folder:
            checkpoint()
            last, modified_ns = self._folders.get(path), os.stat(path).st_mtime_ns
            if not last or last.is_recent or last.modified_ns != modified_ns:
                last = _look_at(path, modified_ns)
            seen[path] = last
            return last.folder

        folders = walk_folders(root, list_if_changed)
        return hash(frozenset((prefix, *files) for prefix, files in folders if files))


def _look_at(path: str, modified_ns: int) -> _Seen:
    listed, subfolders = list_folder(path)
    # Files that may be no media count only by their names. Logs and databases never stop changing.
    files = [file if file.has_known_ending else FoundFile(file.relative) for file in listed]
    # A copy can keep its original's date while it grows, but its folder's date is then recent.
    ages = time.time() - np.array([modified_ns, *(file.modified_ns for file in files)]) / 1e9
    summary = [FoundFile(".", hash(tuple(files)))] if files else []
    return _Seen(modified_ns, Folder(summary, subfolders), abs(ages).min() < _RECENT_SECONDS)
