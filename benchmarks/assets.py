"""Where the real data is. It is not part of the project: see docs/benchmarks.md."""

import os
from pathlib import Path

VARIABLE = "SUBSPACE_TEST_ASSETS"


def data_folder():
    """None if the assets are not there."""
    folder = Path(os.environ.get(VARIABLE, "/nonexistent"), "data").absolute()
    return folder if folder.is_dir() else None


def require_data():
    if (folder := data_folder()) is None:
        raise SystemExit(f"Set {VARIABLE} to the folder that holds data/.")
    return folder


def face_network():
    """The stand-in for SFace. Also tells the app where YuNet is."""
    models = require_data().with_name("models")
    os.environ["SUBSPACE_MODELS"] = str(models)
    return models / "face-resnet"
