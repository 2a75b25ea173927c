"""Light and dark colours, and icons that follow them."""

from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template

import qtawesome
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

RESOURCES = Path(str(files("subspace_gui.resources")))
THEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colours:
    window: str
    panel: str
    well: str
    hover: str
    line: str
    edge: str
    text: str
    muted: str
    accent: str
    on_accent: str
    tint: str
    veil: str
    right: str
    wrong: str


_LIGHT = Colours(
    window="#f3f4f8", panel="#ffffff", well="#e6e8ef", hover="#eaecf3", line="#e0e3eb",
    edge="#bfc4d2", text="#1b1e28", muted="#626a7e", accent="#4f5bd5", on_accent="#ffffff",
    tint="#e1e4fb", veil="#eceff1ff", right="#15803d", wrong="#c2410c",
)  # fmt: skip
_DARK = Colours(
    window="#15171d", panel="#1e2129", well="#0e0f13", hover="#2a2e39", line="#2d313d",
    edge="#4a5062", text="#e8eaf0", muted="#9aa1b4", accent="#8b95ff", on_accent="#12142b",
    tint="#2d3259", veil="#ec1c2038", right="#4ade80", wrong="#fb923c",
)  # fmt: skip


def colour(name: str) -> QColor:
    """One of `Colours`, for the theme that the palette is in."""
    is_dark = QApplication.palette().window().color().lightness() < 128
    return QColor(getattr(_DARK if is_dark else _LIGHT, name))


def apply_theme(app: QApplication, theme: str) -> None:
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colours = _DARK if theme == "dark" or (theme == "system" and system_is_dark) else _LIGHT
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.panel), QColor(colours.window))
    for value, roles in {
        colours.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        colours.panel: (role.Base, role.ToolTipBase),
        colours.accent: (role.Highlight, role.Accent, role.Link),
        colours.on_accent: (role.HighlightedText,),
        colours.muted: (role.PlaceholderText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(value))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.edge))
    app.setPalette(palette)
    sheet = Template((RESOURCES / "style.qss").read_text(encoding="utf-8"))
    app.setStyleSheet(sheet.substitute(asdict(colours), resources=RESOURCES.as_posix()))


@cache
def icon(name: str, colour_name: str = "text") -> QIcon:
    """A Phosphor icon. `colour_name` is one of `Colours`, or a fixed colour such as "#fff"."""
    return QIcon(_ThemedIcon(name, colour_name))


@cache
def _glyph(name: str, rgb: str) -> QIcon:
    return qtawesome.icon(f"ph.{name}", color=rgb)


class _ThemedIcon(QIconEngine):
    """Looks its colour up when it is drawn, so that a change of theme reaches every icon."""

    def __init__(self, name: str, colour_name: str) -> None:
        super().__init__()
        self._name, self._colour_name = name, colour_name

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        name = "edge" if mode == QIcon.Mode.Disabled else self._colour_name
        _glyph(self._name, name if name.startswith("#") else colour(name).name()).paint(
            painter, rect
        )

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _ThemedIcon(self._name, self._colour_name)
