"""Noticing that the media in a library's roots has changed, for the price of a look at each folder.

Systems' own notifications do not reach network drives, and run out on large trees.
"""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from subspace_gui.media.files import is_passed_over, is_sidecar, media_type

# A file that was written this recently may still be growing, which its folder does not show.
_RECENT_SECONDS = 120
# A long copy is not waited for to its end.
_MOST_RESTLESS_LOOKS = 10


class _Folder(NamedTuple):
    modified_ns: int
    digest: int
    """Of the names, sizes and dates of its media."""
    subfolders: list[str]
    is_recent: bool


class Watch:
    def __init__(self) -> None:
        self._folders: dict[str, _Folder] = {}
        self._digests: dict[Path, int] = {}
        self._restless: dict[Path, int] = {}

    def changed_roots(self, roots: Sequence[Path], checkpoint: Callable[[], object]) -> list[Path]:
        """Those that changed before the last look and have since been still. A new one has not."""
        folders: dict[str, _Folder] = {}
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

    def _digest(
        self, root: Path, seen: dict[str, _Folder], checkpoint: Callable[[], object]
    ) -> int:
        digests, pending, visited = [], [str(root)], set()
        while pending:
            checkpoint()
            try:
                status = os.stat(path := pending.pop())
                if (identity := (status.st_dev, status.st_ino or path)) in visited:
                    continue
                visited.add(identity)
                if not os.path.isdir(path):
                    return hash((status.st_size, status.st_mtime_ns))
                folder = self._folders.get(path)
                if not folder or folder.is_recent or folder.modified_ns != status.st_mtime_ns:
                    folder = _list(path, status.st_mtime_ns)
            except OSError:
                continue
            seen[path] = folder
            pending += folder.subfolders
            digests += [(path, folder.digest)] * bool(folder.digest)
        return hash(frozenset(digests))


def _list(path: str, modified_ns: int) -> _Folder:
    media, subfolders, latest = [], [], 0.0
    with os.scandir(path) as entries:
        for entry in entries:
            if is_passed_over(entry.name):
                continue
            if entry.is_dir():
                subfolders.append(entry.path)
            elif (media_type(entry.name) or is_sidecar(entry.name)) and entry.is_file():
                status = entry.stat()
                media.append((entry.name, status.st_size, status.st_mtime_ns))
                latest = max(latest, status.st_ctime, min(status.st_mtime, time.time()))
    digest = hash(frozenset(media)) if media else 0
    return _Folder(modified_ns, digest, subfolders, time.time() - latest < _RECENT_SECONDS)
