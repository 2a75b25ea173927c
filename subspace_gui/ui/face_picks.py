"""Faces that are picked by clicking them, and a strip that shows which."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, QRect, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from subspace_gui.boxes import same_face
from subspace_gui.choices import FACES
from subspace_gui.tasks.face_queries import face_boxes
from subspace_gui.tasks.subjects import Subject
from subspace_gui.ui.jobs import Job, LatestJob
from subspace_gui.ui.picture_view import Box
from subspace_gui.ui.player import Player
from subspace_gui.ui.session import Session
from subspace_gui.ui.tile_painter import clip_to_well, draw_fitted

_SIDE = 40
_GAP = 4


def picks_in(faces: tuple[Subject, ...], still: Subject) -> dict[int, Box]:
    """The boxes of those that are in this picture or frame, by their positions."""
    found = {}
    for position, face in enumerate(faces):
        if item := face.item:
            face = Subject((item.file,), time=item.start, box=item.box)
        is_then = abs((face.time or 0) - (still.time or 0)) < 0.02
        if face.box and is_then and face.paths == still.paths and face.picture is still.picture:
            found[position] = face.box
    return found


def toggled(query: Subject | None, face: Subject) -> Subject | None:
    """The query with a face added, or taken out if it was in. None if no face is left."""
    faces = () if query is None else query.faces or (query,) * bool(query.item and query.item.box)
    beside = picks_in(faces, face)
    same = same_face(np.array(face.box), np.array(list(beside.values())))
    if same is None:
        return Subject(faces=(*faces, face))
    return without(Subject(faces=faces), list(beside)[same])


def without(query: Subject, position: int) -> Subject | None:
    faces = query.faces[:position] + query.faces[position + 1 :]
    return replace(query, faces=faces) if faces else None


class FaceSpotter(QObject):
    """Puts a box on every face whenever a player stands still, if the library has faces."""

    def __init__(
        self, session: Session, player: Player, picked: Callable[[], tuple[Subject, ...]]
    ) -> None:
        super().__init__(player)
        self._session, self._player, self._picked = session, player, picked
        self._spotting = LatestJob(session.sorter)
        player.stood_still.connect(self._spot)

    def _spot(self, still: Subject) -> None:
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
        self._spotting.submit(Job(lambda s: face_boxes(s.db, still), show))


class FaceStrip(QWidget):
    clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.images: list[QImage] = []
        self.setAccessibleName("The faces in the query")
        self.setToolTip("Click a face to take it out of the query")
        self.hide()

    def show_portraits(self, portraits: tuple[bytes, ...]) -> None:
        self.images = [QImage.fromData(portrait) for portrait in portraits]
        self.setVisible(len(portraits) > 1)
        self.setFixedHeight(
            self.place(min(len(portraits), 12) - 1).bottom() + 1 if portraits else 0
        )
        self.update()

    def place(self, position: int) -> QRect:
        line, along = divmod(position, 6)
        side = min(_SIDE, ((self.parentWidget() or self).width() - 24 - 5 * _GAP) // 6)
        return QRect(along * (side + _GAP), line * (side + _GAP), side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for position, image in enumerate(self.images):
                painter.save()
                clip_to_well(painter, self.place(position))
                draw_fitted(painter, self.place(position), image)
                painter.restore()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        for position in range(len(self.images)):
            if self.place(position).contains(event.position().toPoint()):
                self.clicked.emit(position)
                return
