"""The selected person: their name, their faces, and suggestions of more."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QListView, QWidget

from subspace_gui.api import FacesQuery, Item, ItemQuery, Library, Person
from subspace_gui.core.wording import count_of, timecode
from subspace_gui.ui.jobs import Job, LatestJob, Worker
from subspace_gui.ui.people.edits import Edits, NameField
from subspace_gui.ui.people.people_list import Loners, person_title
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.commands import action, button, confirm, tool_button
from subspace_gui.ui.widgets.controls import ElidedLabel
from subspace_gui.ui.widgets.layout import Card, column, row, splitter
from subspace_gui.ui.widgets.painting import clip_to_well, draw_badge, draw_fitted, draw_round_icon
from subspace_gui.ui.widgets.theme import colour
from subspace_gui.ui.widgets.tile_grid import State, TileGrid, TilePainter
from subspace_gui.ui.widgets.tile_models import ItemModel, Thumbnails

_MOST_QUERY_FACES = 24
_NO_FACES = np.empty(0, int)
_NARROWEST_FACE = 92


class FaceGrid(TileGrid):
    """Faces as small squares, any number of which can be selected."""

    def __init__(self, worker: Worker, thumbnails: Thumbnails, name: str) -> None:
        self.faces = ItemModel(worker, thumbnails)
        super().__init__(self.faces, thumbnails, name)
        self.ids = np.empty(0, int)
        self.setItemDelegate(_FacePainter(self, self.faces, thumbnails))
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(True)

    @property
    def selected_ids(self) -> list[int]:
        selection = self.selectionModel().selection()
        runs = map(selection.at, range(selection.count()))
        rows = {row for run in runs for row in range(run.top(), run.bottom() + 1)}
        return self.ids[sorted(rows)].tolist()

    def show_faces(self, ids: np.ndarray) -> None:
        if np.array_equal(ids, self.ids):
            return
        is_same_list = np.isin(ids, self.ids).any()
        row = self.currentIndex().row() if self.hasFocus() and len(self.selected_ids) == 1 else -1
        self.selectionModel().clear()
        self.ids = ids
        self.faces.show_ids(ids)
        if not is_same_list:
            self.scrollToTop()
        elif row >= 0:
            # Judging faces one by one from the keyboard goes on with the next.
            self.setCurrentIndex(self.faces.index(min(row, len(ids) - 1)))

    def tile_size(self, room: int) -> QSize:
        side = room // max(1, room // _NARROWEST_FACE)
        return QSize(side, side)

    def similar_button(self, tile: QRect) -> QRect:
        return QRect()


class _FacePainter(TilePainter):
    def draw(self, painter: QPainter, rect: QRect, row: int, state: State) -> None:
        tile, area = self._model.tile(row), rect.adjusted(4, 4, -4, -4)
        is_selected = bool(state & State.State_Selected)
        marked = State.State_MouseOver | State.State_HasFocus
        if is_selected or state & marked:
            painter.setPen(QPen(colour("accent" if is_selected else "edge"), 2))
            painter.drawRoundedRect(area.adjusted(-2, -2, 2, 2), 8, 8)
        clip_to_well(painter, area)
        if tile and (image := self._thumbnails.get(tile.item.piece_id)):
            draw_fitted(painter, area, image)
        if tile and tile.item.start is not None:
            corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
            painter.setFont(self.badge_font())
            draw_badge(painter, area.adjusted(3, 3, -3, -3), corner, timecode(tile.item.start))
        if is_selected:
            mark = QRect(area.left() + 3, area.top() + 3, 20, 20)
            draw_round_icon(painter, mark, "check-bold", "#4f5bd5")


class PersonPane(QWidget):
    search_wanted = Signal(object)
    """With a `Query`."""

    def __init__(self, session: Session, edits: Edits, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session, self._edits = session, edits
        self._people: list[Person] = []
        self._suggesting = LatestJob(session.sorter)
        self._is_renaming = False
        self.name, self._title = NameField(session), ElidedLabel("title")
        self.name.setObjectName("name")
        self.name.setPlaceholderText("Who is this? Type a name")
        self.name.chosen.connect(self.rename)
        self.faces = FaceGrid(session.browser, thumbnails, "Faces")
        self.suggested = FaceGrid(session.browser, thumbnails, "Suggestions")
        self._count, self._question = ElidedLabel("muted"), ElidedLabel("strong")
        self._make_commands()

        self._merge_button = button("Merge", self.merge.trigger, primary=True)
        labelled = partial(tool_button, with_text=True)
        whole = map(labelled, (self.find_all, self.hide_person, self.forget))
        some = map(labelled, (self.name_faces, self.split, self.remove))
        above, self._below = Card(), Card()
        heading = row(self.name, self._title, self._merge_button, *whole)
        above.fill(heading, row(self._count, *some), self.faces)
        self._below.fill(row(self._question, self.reject, self.accept), self.suggested)
        self.setLayout(
            column(splitter(Qt.Orientation.Vertical, (above, 380, 2), (self._below, 260, 1)))
        )
        for grid in (self.faces, self.suggested):
            grid.selectionModel().selectionChanged.connect(self._enable_commands)
            grid.similar_wanted.connect(partial(self._search_with_selected, grid))
        self.show_people([])

    def _make_commands(self) -> None:
        self.merge = action(self, "Merge", "arrows-in", self._merge)
        self.find_all = action(self, "Find", "magnifying-glass", self._search_with_all)
        self.hide_person = action(self, "Hide", "eye-slash", self._hide)
        self.forget = action(self, "Forget…", "trash", self._confirm_forgetting)
        grid = self.faces
        self.name_faces = action(
            grid, "Name…", "tag", lambda: self._edits.ask_for_name(grid.selected_ids, self), "F2"
        )
        self.split = action(grid, "Split off", "scissors", self._split, "S")
        self.remove = action(grid, "Not this person", "x", lambda: self._judge(grid, False), "Del")
        accept, reject = (partial(self._judge, self.suggested, answer) for answer in (True, False))
        self._for_selected = (
            action(self.suggested, "Accept", "check", accept, "Y"),
            action(self.suggested, "Reject", "x", reject, "N"),
        )
        self.accept, self.reject = button("", accept, primary=True), button("", reject)

    def show_people(self, people: list[Person]) -> None:
        """Several are shown together, to be merged or hidden."""
        shown = np.concatenate([_NO_FACES, *(each.face_ids for each in people)])
        is_same = len(people) == len(self._people) and np.isin(shown, self.faces.ids).any()
        self._people, person = people, people[0] if len(people) == 1 else None
        self._is_renaming = False
        is_one_person = person is not None and not isinstance(person, Loners)
        self.name.setVisible(is_one_person)
        self._title.setVisible(not is_one_person)
        self._title.setText(person_title(person) if person else f"{len(people)} people")
        if not (is_same and self.name.isModified()):
            self.name.setText((person.name or "") if person else "")
            if self.name.hasFocus():
                self.name.selectAll()
        self.faces.show_faces(shown)
        if not is_same:
            self._show_suggestions(_NO_FACES)
        self._suggesting.cancel()
        if person and is_one_person:
            job = Job(
                lambda library: np.array(
                    [face.item_id for face in library.suggestions(person)], int
                ),
                self._show_suggestions,
            )
            self._suggesting.submit(job)
        self._enable_commands()

    def _show_suggestions(self, ids: np.ndarray) -> None:
        self.suggested.show_faces(ids)
        if not len(ids) and self._below.isAncestorOf(self.window().focusWidget() or self):
            self.faces.setFocus()
        self._below.setVisible(len(ids) > 0)
        who = self._people[0].name if self._people else None
        self._question.setText(f"Is this {who or 'the same person'} too? Likeliest first")
        self._enable_commands()

    def _enable_commands(self) -> None:
        people, count = self._people, len(self.faces.selected_ids)
        are_people = bool(people) and not any(isinstance(each, Loners) for each in people)
        is_one = are_people and len(people) == 1
        self._merge_button.setVisible(are_people and not is_one)
        self.merge.setEnabled(are_people and not is_one)
        self.find_all.setEnabled(is_one)
        self.forget.setEnabled(is_one)
        self.hide_person.setEnabled(are_people)
        self.hide_person.setText("Show" if people and all(p.hidden for p in people) else "Hide")
        self.name_faces.setEnabled(count > 0)
        self.split.setEnabled(is_one and 0 < count < len(self.faces.ids))
        self.remove.setEnabled(is_one and count > 0)
        total = count_of(len(self.faces.ids), "face")
        self._count.setText(f"{count:,} of {total} selected" if count else total)
        chosen, offered = len(self.suggested.selected_ids), len(self.suggested.ids)
        for command in self._for_selected:
            command.setEnabled(chosen > 0)
        which = f" {chosen:,}" if chosen else f" all {offered:,}" * (offered > 1)
        self.accept.setText(f"Accept{which}")
        self.reject.setText(f"Reject{which}")

    def rename(self) -> None:
        if not self.name.isVisible():
            return
        person, name = self._people[0], self.name.text().strip()
        if name != (person.name or "") and not self._is_renaming:
            # Choosing from the list of names with Enter asks for this twice.
            self._is_renaming = True
            self.name.setModified(False)
            faces = count_of(len(person.face_ids), "face")
            summary = f"Named {faces} {name}." if name else f"Took the name from {faces}."
            self._edits.make(lambda library: library.rename(person, name), summary)

    def _merge(self) -> None:
        people = self._people
        self._edits.make(lambda library: library.merge(people), f"Merged {len(people)} people.")

    def _hide(self) -> None:
        people, hides = self._people, not all(person.hidden for person in self._people)
        who = person_title(people[0]) if len(people) == 1 else f"{len(people)} people"
        summary = f"{'Hid' if hides else 'Showing'} {who}."
        self._edits.make(lambda library: library.hide(*people, hidden=hides), summary)

    def _split(self) -> None:
        person, ids = self._people[0], self.faces.selected_ids
        summary = f"Split off {count_of(len(ids), 'face')}."
        self._edits.make(lambda library: library.split(person, ids), summary)

    def _judge(self, grid: FaceGrid, are_theirs: bool) -> None:
        person, ids = self._people[0], grid.selected_ids or grid.ids.tolist()
        summary = f"{'Accepted' if are_theirs else 'Rejected'} {count_of(len(ids), 'face')}."
        judge = Library.accept if are_theirs else Library.reject
        self._edits.make(lambda library: judge(library, ids, person), summary)

    def _confirm_forgetting(self) -> None:
        person = self._people[0]

        def forget() -> None:
            self._edits.clear_history()
            self._session.write(lambda library: library.forget(person), lambda _: f"Forgot {who}.")

        who, faces = person.name or "this person", count_of(len(person.face_ids), "face")
        text = (
            f"Forget {who}?\n\nThe name, and the vectors and thumbnails of {faces}, are deleted "
            "from the library for good. Your photos and videos are not touched."
        )
        confirm(self, "Forget this person", text, "Forget", forget)

    def _search_with_all(self) -> None:
        self._search(self.faces.ids.tolist())

    def _search_with_selected(self, grid: FaceGrid, item: Item) -> None:
        self._search(grid.selected_ids or [item.id])

    def _search(self, ids: list[int]) -> None:
        def ask(found: list[Item]) -> None:
            faces = tuple(ItemQuery(item) for item in reversed(found))
            if faces:
                self.search_wanted.emit(faces[0] if len(faces) == 1 else FacesQuery(faces))

        some = ids[:: len(ids) // (_MOST_QUERY_FACES + 1) + 1]
        self._session.browser.submit(Job(lambda library: library.items(some), ask))
