"""The mute button and volume slider. All players share one setting, which is remembered."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QSlider, QWidget

from subspace_gui.ui.preferences import preferences
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.layout import row
from subspace_gui.ui.widgets.theme import icon

_USUAL = 80


class Volume(QWidget):
    changed = Signal()

    def __init__(self, player: QWidget) -> None:
        super().__init__()
        self.mute = action(player, "Mute", "speaker-high", self._toggle, "M")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.setSingleStep(5)
        self.slider.setFixedWidth(56)
        self.slider.setAccessibleName("Volume")
        self.slider.valueChanged.connect(lambda percent: self._share(percent, is_muted=False))
        self.setLayout(row(tool_button(self.mute), self.slider, gap=0))
        self._percent = int(str(preferences().value("volume", _USUAL)))
        self._is_muted = bool(preferences().value("muted", False, bool))
        self._has_sound = True
        self._show()

    @property
    def level(self) -> float:
        """From 0 to 1."""
        return 0 if self._is_muted else self._percent / 100

    def set_has_sound(self, has_sound: bool) -> None:
        if has_sound != self._has_sound:
            self._has_sound = has_sound
            self._show()

    def _toggle(self) -> None:
        self._share(self._percent or _USUAL, is_muted=bool(self.level))

    def _share(self, percent: int, is_muted: bool) -> None:
        preferences().setValue("volume", percent)
        preferences().setValue("muted", is_muted)
        for each in QApplication.allWidgets():
            if isinstance(each, Volume):
                each._percent, each._is_muted = percent, is_muted
                each._show()
                each.changed.emit()

    def _show(self) -> None:
        self.slider.blockSignals(True)
        self.slider.setValue(round(100 * self.level))
        self.slider.blockSignals(False)
        self.setEnabled(self._has_sound)
        self.mute.setEnabled(self._has_sound)
        self.mute.setIcon(icon("speaker-high" if self.level and self._has_sound else "speaker-x"))
        verb = "Mute (M)" if self.level else "Unmute (M)"
        self.mute.setToolTip(verb if self._has_sound else "This video has no sound")
