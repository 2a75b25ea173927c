"""Running ONNX networks."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from subspace_gui.features.models import Model, save_whole, user_folder

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def open_session(graph: Path | bytes) -> "InferenceSession":
    import onnxruntime

    # For a script that loaded onnxruntime before this package could turn its telemetry off.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Worker processes are held to one thread through this variable; 0 means every core.
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") == "1")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A plan would be kept for every size of picture that the detector ever saw.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def derived_graph(model: Model, name: str, build: Callable[[bytes], bytes]) -> Path:
    """The file of a graph that is made from a model's, once."""
    path = user_folder() / model.folder_name / name
    if not path.is_file():
        save_whole(path, build(model.read()))
    return path
