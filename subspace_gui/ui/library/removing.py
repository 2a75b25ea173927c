"""Asking before something is taken out of the library."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from subspace_gui.api import Item, Library
from subspace_gui.core.records import Kind
from subspace_gui.core.wording import count_of, printable
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import confirm


def remove_path(parent: QWidget, session: Session, path: Path) -> None:
    everything = "" if path.is_file() else " and everything in it"
    what = f"“{printable(path.name or path)}”{everything}"
    _ask(parent, session, what, lambda library: library.remove(path))


def remove_item(parent: QWidget, session: Session, item: Item) -> None:
    """Its whole file goes, or for a picture set, its folder."""
    if item.kind == Kind.PICTURE_SET:
        remove_path(parent, session, item.path)
    else:
        what = f"“{printable(item.file.name)}”"
        _ask(parent, session, what, lambda library: library.remove_file_of(item))


def remove_missing(parent: QWidget, session: Session) -> None:
    count = count_of(session.status.offline, "offline file")
    what = f"{count}, including any on drives and cards that are only unplugged,"
    _ask(parent, session, what, lambda library: library.remove_missing(rescan=False))


def _ask(parent: QWidget, session: Session, what: str, task: Callable[[Library], int]) -> None:
    text = (
        f"Remove {what} from the library?\n\n"
        "Names and marks are deleted too, unless a copy shares them. "
        "Your files themselves are not touched."
    )
    confirm(parent, "Remove from the library", text, "Remove", lambda: session.remove(task))
