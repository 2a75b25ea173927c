import gc
import shutil
import threading

import pytest

from subspace_gui import Library
from subspace_gui.ui.application import open_window, prepare
from tests.ui.user import settle


@pytest.fixture(scope="session")
def app(qapp):
    prepare(qapp)
    return qapp


@pytest.fixture
def start(app, qtbot, tmp_path, monkeypatch):
    """Starts the app as a new user. Fails if a thread outlives the windows."""
    for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    windows = []

    def start(library=None):
        windows.append(window := open_window(library))
        window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        settle(qtbot, window)
        return window

    # As in the app, Qt objects are only ever collected on the GUI thread.
    gc.disable()
    yield start
    for window in windows:
        window.close()
        window.deleteLater()
    gc.enable()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("subspace")]


@pytest.fixture(scope="session")
def trained_library(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with Library(folder) as library:
        library.index(clips, labels="folders")
    return folder


@pytest.fixture
def window(start, trained_library, tmp_path):
    """Open on a trained library of the `clips`."""
    return start(shutil.copytree(trained_library, tmp_path / "library"))
