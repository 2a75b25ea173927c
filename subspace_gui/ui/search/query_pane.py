"""The query, always in view: its picture, the faces that are picked in it, and how to search."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QSize, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QFileDialog, QFormLayout, QListWidget, QListWidgetItem

from subspace_gui import api
from subspace_gui.api import ClipQuery, FacesQuery, ItemQuery, PictureQuery, Query, SetQuery
from subspace_gui.core.boxes import Box, same_face, within
from subspace_gui.core.choices import FACES
from subspace_gui.core.wording import printable, timecode
from subspace_gui.ui.jobs import Job, LatestJob
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, button, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel, choice, label
from subspace_gui.ui.widgets.desktop import MEDIA_FILTER
from subspace_gui.ui.widgets.filter_bar import IndexSwitch
from subspace_gui.ui.widgets.layout import STRETCH, Card, column, row
from subspace_gui.ui.widgets.player import Player
from subspace_gui.ui.widgets.tile_models import Thumbnails, item_detail

_RANKINGS = {
    None: "Automatic",
    "refined": "Codes, then similarity",
    "hamming": "Hamming distance",
    "exact": "Exact similarity",
}
Picks = tuple[PictureQuery | ItemQuery, ...]
_SIDE = 40
_CELL = QSize(_SIDE + 12, _SIDE + 12)


def query_caption(query: Query) -> tuple[str, str]:
    """A name and a line of detail."""
    details = []
    match query:
        case FacesQuery((face,)):
            return query_caption(face)[0], "Ctrl+click more faces to add them"
        case FacesQuery(faces):
            return f"{len(faces)} faces", "Searched as one subspace"
        case ItemQuery(item):
            return item.name, " · ".join([item_detail(item), *item.labels])
        case SetQuery(members) if len(members) > 1:
            return f"{len(members)} files", "Searched as one set"
        case ClipQuery(_, span) if span:
            details.append(" – ".join(timecode(time, tenths=True) for time in span))
        case PictureQuery(_, time, box):
            if box:
                details.append("Part of the picture")
            if time is not None:
                details.append(f"Frame at {timecode(time, tenths=True)}")
    for path in query.paths:
        return printable(path.name), " · ".join(details) or printable(path.parent)
    return "Pasted picture", " · ".join(details)


class QueryPane(Card):
    search_wanted = Signal(object)
    """With a `Query`."""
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

    def show_query(self, query: Query) -> None:
        self.player.show_query(query)
        self.faces.setVisible(len(picked_faces(query)) > 1)
        for line, text in zip((self.name, self.detail), query_caption(query), strict=True):
            line.setText(text)
            line.setVisible(bool(text))

    def outline(self, query: Query, region: Box | None) -> None:
        part = query.box if isinstance(query, PictureQuery | ClipQuery) else None
        self.player.view.outline(within(region, part) if region and part else region)

    def show_history(self, can_go_back: bool, can_go_forward: bool) -> None:
        self.back.setEnabled(can_go_back)
        self.forward.setEnabled(can_go_forward)

    def choose_file(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Search with", filter=MEDIA_FILTER)
        if names:
            self.search_wanted.emit(api.query_for(list(map(Path, names))))


def picked_faces(query: Query | None) -> Picks:
    if isinstance(query, FacesQuery):
        return query.faces
    return (query,) if isinstance(query, ItemQuery) and query.item.box else ()


def as_picture_query(face: PictureQuery | ItemQuery) -> PictureQuery:
    if isinstance(face, ItemQuery):
        return PictureQuery(face.item.file, face.item.start, face.item.box)
    return face


def picks_in(faces: Picks, still: PictureQuery) -> dict[int, Box]:
    """The boxes of those that are in this picture or frame, by their positions."""
    found = {}
    for position, face in enumerate(map(as_picture_query, faces)):
        is_then = abs((face.time or 0) - (still.time or 0)) < 0.02
        is_there = face.paths == still.paths if face.paths else face.source is still.source
        if face.box and is_then and is_there:
            found[position] = face.box
    return found


def toggled(faces: Picks, face: PictureQuery) -> Picks:
    """With the face added, or taken out if it was in."""
    beside = picks_in(faces, face)
    same = same_face(np.array(face.box), np.array(list(beside.values())))
    return (*faces, face) if same is None else without(faces, list(beside)[same])


def without(faces: Picks, position: int) -> Picks:
    return faces[:position] + faces[position + 1 :]


class FaceSpotter(QObject):
    """Puts a box on every face whenever a player stands still, if the library has faces."""

    def __init__(self, session: Session, player: Player, picked: Callable[[], Picks]) -> None:
        super().__init__(player)
        self._session, self._player, self._picked = session, player, picked
        self._spotting = LatestJob(session.sorter)
        player.stood_still.connect(self._spot)

    def _spot(self, still: PictureQuery) -> None:
        view, image = self._player.view, self._player.view.image

        def show(faces: list[Box]) -> None:
            if view.image is image:
                view.show_faces(faces, chosen)

        self._spotting.cancel()
        if not self._session.status.items[FACES]:
            return
        own = self._player.box_at(still.time or 0) if self._session.index == FACES else None
        chosen = list(picks_in(self._picked(), still).values())
        chosen = chosen or ([own] if own and own[2] * own[3] < 1 else [])
        show([])
        self._spotting.submit(Job(lambda library: library.faces_in(still), show))


class FaceStrip(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setAccessibleName("The faces in the query")
        self.setToolTip("Click a face to take it out of the query")
        self.hide()

    def show_portraits(self, portraits: tuple[bytes, ...]) -> None:
        self.clear()
        for portrait in portraits:
            QListWidgetItem(QPixmap(QImage.fromData(portrait)), "", self).setSizeHint(_CELL)
        self.setVisible(len(portraits) > 1)
        self.setFixedHeight(_CELL.height() * (1 if len(portraits) <= 4 else 2) + 4)
