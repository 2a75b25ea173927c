"""The query, always in view, and the choices about how to search."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QFormLayout

from subspace_gui.tasks.subjects import Subject
from subspace_gui.ui.drops import MEDIA_FILTER
from subspace_gui.ui.face_picks import FaceStrip
from subspace_gui.ui.filter_bar import IndexSwitch
from subspace_gui.ui.images import Thumbnails
from subspace_gui.ui.player import Player
from subspace_gui.ui.session import Session
from subspace_gui.ui.tile_models import item_detail, item_name
from subspace_gui.ui.widgets import (
    STRETCH,
    Card,
    ElidedLabel,
    action,
    button,
    choice,
    column,
    label,
    row,
    tool_button,
)
from subspace_gui.wording import printable, timecode

_RANKINGS = {
    None: "Automatic",
    "refined": "Codes, then similarity",
    "hamming": "Hamming distance",
    "exact": "Exact similarity",
}


def describe_subject(subject: Subject) -> tuple[str, str]:
    """A name and a line of detail."""
    if len(subject.faces) > 1:
        return f"{len(subject.faces)} faces", "Searched as one subspace"
    if subject.faces:
        return describe_subject(subject.faces[0])[0], "Ctrl+click more faces to add them"
    if subject.item:
        return item_name(subject.item), " · ".join(
            [item_detail(subject.item), *subject.item.labels]
        )
    details = ["Part of the picture"] if subject.box else []
    if subject.span:
        details.append(" – ".join(timecode(time, tenths=True) for time in subject.span))
    elif subject.time is not None:
        details.append(f"Frame at {timecode(subject.time, tenths=True)}")
    if len(subject.paths) == 1:
        path = subject.paths[0]
        return printable(path.name), " · ".join(details) or printable(path.parent)
    if subject.paths:
        return f"{len(subject.paths)} files", "Searched as one set"
    return "Pasted picture", " · ".join(details)


class QueryPane(Card):
    search_wanted = Signal(object)
    """With a `Subject`."""
    options_changed = Signal()
    history_step = Signal(int)

    def __init__(self, session: Session, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.player = Player(thumbnails, picture_aspect=4 / 3)
        self.player.clear("Drop or paste a clip, a screenshot or a face here")
        self.player.search_wanted.connect(self.search_wanted)
        self.name, self.detail = ElidedLabel("strong"), ElidedLabel("muted")
        self.faces = FaceStrip()
        self.back = action(self, "Back", "caret-left", lambda: self.history_step.emit(-1))
        self.forward = action(self, "Forward", "caret-right", lambda: self.history_step.emit(1))

        self.ranking = choice(_RANKINGS, None)
        self.top = choice({top: f"{top} hits" for top in (20, 50, 100, 200)}, 50)
        form = QFormLayout()
        for text, box in (("Rank by", self.ranking), ("Show", self.top)):
            form.addRow(text, box)
            box.currentIndexChanged.connect(self.options_changed)

        history = row(tool_button(self.back), tool_button(self.forward), gap=0)
        self.fill(
            row(label("QUERY", "heading"), STRETCH, history),
            self.player,
            self.faces,
            column(self.name, self.detail, gap=2),
            button("Choose a file…", self.choose_file, "file-search"),
            STRETCH,
            IndexSwitch(session),
            form,
        )
        self.setMinimumWidth(264)
        self.show_history(False, False)
        self.name.hide()
        self.detail.hide()

    def show_subject(self, subject: Subject) -> None:
        self.player.show_subject(subject)
        self.faces.setVisible(len(subject.faces) > 1)
        for line, text in zip((self.name, self.detail), describe_subject(subject), strict=True):
            line.setText(text)
            line.setVisible(bool(text))

    def show_history(self, can_go_back: bool, can_go_forward: bool) -> None:
        self.back.setEnabled(can_go_back)
        self.forward.setEnabled(can_go_forward)

    def choose_file(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Search with", filter=MEDIA_FILTER)
        if names:
            self.search_wanted.emit(Subject(tuple(map(Path, names))))
