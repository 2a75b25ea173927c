"""The mute button and volume slider. All players share one setting, which is remembered."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QApplication, QMenu, QSlider, QToolButton, QWidget, QWidgetAction

from subspace_gui.ui.preferences import preferences
from subspace_gui.ui.widgets.commands import action, tool_button
from subspace_gui.ui.widgets.layout import holder, row
from subspace_gui.ui.widgets.theme import icon

_USUAL = 80


class Volume(QToolButton):
    """It shows whether there is sound, and opens the slider. A player has no room for that."""

    changed = Signal()

    def __init__(self, player: QWidget) -> None:
        super().__init__(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setAccessibleName("Sound")
        self.setIconSize(QSize(18, 18))
        self.mute = action(player, "Mute", "speaker-high", self._toggle, "M")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.setSingleStep(5)
        self.slider.setMinimumWidth(120)
        self.slider.setAccessibleName("Volume")
        self.slider.valueChanged.connect(lambda percent: self._share(percent, is_muted=False))
        self.setMenu(menu := QMenu(self))
        controls = QWidgetAction(menu)
        controls.setDefaultWidget(holder(row(tool_button(self.mute), self.slider, gap=4, margin=4)))
        menu.addAction(controls)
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
        for each in (self, self.mute):
            each.setIcon(icon("speaker-high" if self.level and self._has_sound else "speaker-x"))
        self.mute.setToolTip("Mute (M)" if self.level else "Unmute (M)")
        self.setToolTip("Volume. M mutes" if self._has_sound else "This has no sound")
