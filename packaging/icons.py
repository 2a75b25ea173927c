"""The icon, in each system's format."""

import sys
from importlib.resources import files

from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer


def write_all(folder):
    """Returns the one that this system's programs carry, if they do."""
    folder.mkdir(parents=True, exist_ok=True)
    image = QImage(1024, 1024, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer((files("subspace_gui.resources") / "icon.svg").read_bytes()).render(painter)
    image.save(str(folder / "1024.png"))
    large = Image.open(folder / "1024.png")
    for side in (48, 128, 256):
        large.resize((side, side), Image.Resampling.LANCZOS).save(folder / f"{side}.png")
    if suffix := {"win32": "ico", "darwin": "icns"}.get(sys.platform):
        large.save(path := folder / f"icon.{suffix}")
        return str(path)
    return None
