"""Choosing how to train, and watching it happen."""

import numpy as np
from PySide6.QtWidgets import QCheckBox, QFormLayout, QProgressBar

from subspace_gui.api import LIMITS, METHOD_TITLES, METHODS, TrainingSettings
from subspace_gui.core.progress import Progress
from subspace_gui.ui.activity_bar import show_fraction
from subspace_gui.ui.session import Session
from subspace_gui.ui.widgets.chart import Chart, Series
from subspace_gui.ui.widgets.commands import action, button, tool_button
from subspace_gui.ui.widgets.controls import choice, label, number
from subspace_gui.ui.widgets.layout import STRETCH, Card, row
from subspace_gui.ui.widgets.plot import Plot
from subspace_gui.ui.widgets.theme import colour, icon

_CODE_LENGTHS = (16, 32, 64, 96, 128, 256, 512)
_ADVANCED = {
    "seed": "Seed",
    "hinge_weight": "Hinge weight C",
    "nuclear_weight": "Nuclear weight τ",
    "anchors": "Anchors",
}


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
        self._numbers = {}
        for name, caption in _ADVANCED.items():
            is_whole = isinstance(getattr(TrainingSettings, name), int)
            self._numbers[name] = number(*LIMITS[name], is_whole=is_whole)
            self._form.addRow(caption, self._numbers[name])
        self.as_printed = QCheckBox("Exactly as printed")
        self._form.addRow(self.as_printed)
        self.advanced = action(self, "Advanced", "caret-right", self._show_advanced)
        self.advanced.setCheckable(True)
        self.method.currentIndexChanged.connect(self._show_advanced)

        self.train = button("Train", lambda: session.train(self.settings), primary=True)
        self.cancel = button("Cancel", session.writer.cancel_all)
        self._bar = QProgressBar(textVisible=False)
        self.curve = Plot("The loss while training")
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
        used = ("seed", *METHODS[self.method.currentData()].options)
        for name, box in self._numbers.items():
            self._form.setRowVisible(box, is_open and name in used)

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
            self._draw_losses(scored[-1].total)
        show_fraction(self._bar, steps[-1])

    def _draw_losses(self, total: int) -> None:
        rounds, ink = np.arange(1, len(self.losses) + 1), colour("accent").name()
        marker = "o" if len(rounds) <= 20 else None
        line = Series("Loss", rounds, np.array(self.losses), ink, marker=marker)
        ticks = [(n, str(n)) for n in np.unique(np.linspace(1, total, 3).round().astype(int))]
        chart = Chart([line], x_ticks=ticks, x_range=(1, max(2, total)))
        self.curve.show_chart(chart, f"Loss while {self._stage.lower()}")
