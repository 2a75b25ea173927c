"""What goes into the frozen app, and what is left out."""

import os
import re
import sys
from pathlib import Path

from subspace_gui.indexes.faces import model_card, yunet
from subspace_gui.indexes.scenes import dinov2
from subspace_gui.models.networks import FOLDER_VARIABLE

UNUSED_MODULES = [
    *(f"PySide6.Qt{name}" for name in ("Network", "Qml", "Quick", "Sql", "UiTools", "Designer")),
    *(f"scipy.{name}" for name in ("stats", "optimize", "signal", "interpolate", "integrate")),
    *(f"scipy.{name}" for name in ("ndimage", "spatial", "fft", "special")),
    *("hf_xet", "tkinter", "setuptools", "pkg_resources", "readline", "curses", "onnx.reference"),
]
_UNUSED_FILES = re.compile(
    r"Qt/translations/|PySide6/translations/|opengl32sw|pyqtgraph/examples/|libonnxruntime\.(so|\d)"
    r"|plugins/(egldevice|generic/|wayland-graphics|platformthemes/libqgtk)"
    r"|plugins/platforms/(lib)?q(vnc|linuxfb|eglfs|minimal|vkkhr|direct2d)"
    r"|plugins/imageformats/(lib)?q(pdf|tiff|tga|wbmp|icns)|plugins/platforminputcontexts/.*virtual"
    r"|opencv_videoio_ffmpeg|Qt6(Network|Qml|Quick|Pdf|EglFS|EglFs|VirtualKeyboard)"
)
# Of Linux's own libraries, those that Python needs and the few of Qt's that desktops often lack.
# The rest must match the user's graphics drivers and fonts, so the package depends on them.
_CARRIED_LIBRARIES = re.compile(
    r"lib(python|ssl|crypto|sqlite3|ffi|bz2|lzma|expat|uuid"
    r"|xcb-(cursor|icccm|keysyms|image|render-util|util))[.\d]"
)


def is_from_the_system(source):
    return sys.platform == "linux" and source.startswith(("/lib/", "/usr/lib/x", "/usr/lib/a"))


def trim(analysis):
    def is_wanted(name, source, kind):
        if _UNUSED_FILES.search(name.replace("\\", "/")):
            return False
        return not is_from_the_system(source) or _CARRIED_LIBRARIES.match(Path(name).name)

    analysis.binaries = [entry for entry in analysis.binaries if is_wanted(*entry)]
    analysis.datas = [entry for entry in analysis.datas if is_wanted(*entry)]


def bundled_models():
    """Each known model that is in `SUBSPACE_MODELS`, with its path. A damaged one is an error."""
    folder, found = os.environ.get(FOLDER_VARIABLE), []
    for model in (yunet.WEIGHTS, model_card.SFACE_WEIGHTS, dinov2.WEIGHTS) if folder else ():
        if path := model.find_in(Path(folder)):
            model.read()
            found.append((model, path))
    return found
