"""Choosing how to train, and watching it happen."""

import numpy as np
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QDoubleSpinBox,
    QFormLayout,
    QProgressBar,
    QSpinBox,
)

from subspace_gui.hashing.settings import LIMITS, METHOD_TITLES, TrainingSettings
from subspace_gui.progress import Progress
from subspace_gui.ui.activity_bar import show_fraction
from subspace_gui.ui.plots import Plot
from subspace_gui.ui.session import Session
from subspace_gui.ui.theme import icon
from subspace_gui.ui.widgets import STRETCH, Card, action, button, choice, label, row, tool_button

_CODE_LENGTHS = (16, 32, 64, 96, 128, 256, 512)
# The setting, its caption, and the start of the names of the methods that use it.
_ADVANCED = (
    ("seed", "Seed", ""),
    ("hinge_weight", "Hinge weight C", "hss"),
    ("nuclear_weight", "Nuclear weight τ", "hss"),
    ("anchors", "Anchors", "fssh"),
)


class TrainingPanel(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown_settings: TrainingSettings | None = None
        self._stage = ""
        self.losses: list[float] = []
        self.state = label(style="muted", wrap=True)

        self.method = choice(METHOD_TITLES, TrainingSettings.method)
        self.bits = choice({bits: f"{bits} bits" for bits in _CODE_LENGTHS}, TrainingSettings.bits)
        self._form = QFormLayout()
        self._form.addRow("Method", self.method)
        self._form.addRow("Code length", self.bits)
        self._numbers: dict[str, QSpinBox | QDoubleSpinBox] = {}
        for name, caption, _ in _ADVANCED:
            is_whole = isinstance(getattr(TrainingSettings, name), int)
            self._numbers[name] = box = QSpinBox() if is_whole else QDoubleSpinBox(decimals=3)
            box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
            box.setRange(*LIMITS[name])
            self._form.addRow(caption, box)
        self.as_printed = QCheckBox("Exactly as printed")
        self._form.addRow(self.as_printed)
        self.advanced = action(self, "Advanced", "caret-right", self._show_advanced)
        self.advanced.setCheckable(True)
        self.method.currentIndexChanged.connect(self._show_advanced)

        self.train = button("Train", lambda: session.train(self.settings), primary=True)
        self.cancel = button("Cancel", session.writer.cancel_all)
        self._bar = QProgressBar(textVisible=False)
        self.curve = Plot()
        self.curve.setFixedHeight(128)
        self.fill(
            label("TRAINING", "heading"),
            self.state,
            self._form,
            row(tool_button(self.advanced, with_text=True), STRETCH, self.cancel, self.train),
            self._bar,
            self.curve,
        )
        self.curve.hide()
        self._show_settings(TrainingSettings())
        self._show_state()
        session.changed.connect(self._show_state)
        session.ended.connect(self._show_state)
        session.progressed.connect(self._show_progress)

    @property
    def settings(self) -> TrainingSettings:
        numbers: dict = {name: box.value() for name, box in self._numbers.items()}
        numbers["as_printed"] = self.as_printed.isChecked()
        return TrainingSettings(self.method.currentData(), self.bits.currentData(), **numbers)

    def _show_settings(self, settings: TrainingSettings) -> None:
        self._shown_settings = settings
        if self.bits.findData(settings.bits) < 0:
            self.bits.addItem(f"{settings.bits} bits", settings.bits)
        self.bits.setCurrentIndex(self.bits.findData(settings.bits))
        self.method.setCurrentIndex(self.method.findData(settings.method))
        for name, box in self._numbers.items():
            box.setValue(getattr(settings, name))
        self.as_printed.setChecked(settings.as_printed)
        self._show_advanced()

    def _show_advanced(self) -> None:
        is_open = self.advanced.isChecked()
        self.advanced.setIcon(icon("caret-down" if is_open else "caret-right"))
        self._form.setRowVisible(self.as_printed, is_open)
        for name, _, family in _ADVANCED:
            applies = self.method.currentData().startswith(family)
            self._form.setRowVisible(self._numbers[name], is_open and applies)

    def _show_state(self) -> None:
        session = self._session
        active = session.status.hashers.get(session.index)
        if active and active != self._shown_settings:
            self._show_settings(active)
        self.state.setText(
            f"Searching with {active.title}." if active else "Not trained, so searches are exact."
        )
        self.train.setEnabled(not session.is_busy and session.status.items[session.index] > 0)
        if not session.is_busy:
            self._stage = ""
            self.cancel.hide()
            self._bar.hide()

    def _show_progress(self, steps: list[Progress]) -> None:
        self.train.setEnabled(False)
        scored = [step for step in steps if step.loss is not None]
        for step in scored:
            if step.stage != self._stage:
                self._stage, self.losses = step.stage, []
            self.losses.append(step.loss or 0)
        if scored:
            for widget in (self.cancel, self._bar, self.curve):
                widget.show()
            self.curve.caption.setText(f"Loss while {self._stage.lower()}")
            self.curve.axes.setXRange(1, max(2, scored[-1].total), padding=0.02)
            self.curve.draw(self._draw_losses)
        show_fraction(self._bar, steps[-1])

    def _draw_losses(self, plot: Plot) -> None:
        rounds = np.arange(1, len(self.losses) + 1)
        plot.line(rounds, np.array(self.losses), with_points=len(rounds) <= 20)
