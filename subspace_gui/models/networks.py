"""Pretrained networks: finding their files or fetching them from Hugging Face, and running them."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from subspace_gui.core.errors import DownloadFailed, ModelUnavailable
from subspace_gui.core.folders import bundle_folder, data_folder, private_file, private_folder
from subspace_gui.core.progress import Progress, Task

FOLDER_VARIABLE = "SUBSPACE_MODELS"
_CHUNK_BYTES = 1 << 18
_TIMEOUT_SECONDS = 15
if TYPE_CHECKING:
    from onnxruntime import InferenceSession


@dataclass(frozen=True)
class Model:
    title: str
    repository: str
    file: str
    size: int
    sha256: str
    licence: str = ""

    @property
    def folder_name(self) -> str:
        return self.repository.split("/")[1]

    @property
    def _own_place(self) -> Path:
        return user_folder() / self.folder_name / self.file

    def find(self) -> Path | None:
        """In the folder that `SUBSPACE_MODELS` names, the user's own, or the installer's."""
        bundled = (bundle := bundle_folder()) and str(bundle / "models")
        folders = filter(None, [os.environ.get(FOLDER_VARIABLE), str(user_folder()), bundled])
        return next(filter(None, (self.find_in(Path(folder)) for folder in folders)), None)

    def find_in(self, folder: Path) -> Path | None:
        places = [folder / self.folder_name / self.file]
        # Half of all models are in a file of this name, so only their folder tells them apart.
        places += [folder / self.file] * (self.file != "model.safetensors")
        return next((place for place in places if place.is_file()), None)

    def read(self) -> bytes:
        if (path := self.find()) is None:
            raise ModelUnavailable(
                f"{self.title} is not on this computer. Rescan the library to download it. "
                f"Or: {self._way_out()}"
            )
        return self._checked(path)

    def _checked(self, path: Path) -> bytes:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelUnavailable(f"{path} cannot be read: {error.strerror}.") from error
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise ModelUnavailable(f"{path} is damaged, or is not {self.title}. Delete it.")
        return content

    def copy_from(self, folder: Path) -> None:
        """Take the model into the user's own folder, unless it is on this computer already."""
        if self.find():
            return
        if (path := self.find_in(folder)) is None:
            raise ModelUnavailable(f"{folder} does not hold {self.file}.")
        save_whole(self._own_place, self._checked(path))

    def download(self) -> Task[None]:
        """Does nothing if the model is here. Cancelling, or a bad checksum, leaves no file."""
        if self.find():
            return
        # Imported here because it is slow to load, and only ever needed once.
        import huggingface_hub as hub

        stage, target = f"Downloading {self.title} (MB)", self._own_place
        megabytes = round(self.size / 1e6)
        yield Progress(stage, 0, megabytes)
        try:
            with tempfile.TemporaryDirectory(dir=private_folder(target.parent)) as scratch:
                partial, digest = private_file(Path(scratch, self.file)), hashlib.sha256()
                url = hub.hf_hub_url(self.repository, self.file)
                request = hub.get_session().stream("GET", url, timeout=_TIMEOUT_SECONDS)
                with request as response, partial.open("wb") as file:
                    response.raise_for_status()
                    for chunk in response.iter_bytes(_CHUNK_BYTES):
                        file.write(chunk)
                        digest.update(chunk)
                        yield Progress(stage, round(file.tell() / 1e6), megabytes)
                if digest.hexdigest() != self.sha256:
                    raise ValueError("what arrived is not the expected file")
                partial.replace(target)
        except Exception as error:  # The HTTP library's errors have no base class of the hub's.
            cause = (
                str(error).partition("\n")[0].partition(" for url")[0].rstrip(".")
                or type(error).__name__
            )
            raise DownloadFailed(self.title, cause, self._way_out()) from error

    def _way_out(self) -> str:
        return (
            f"Put {self.file} from huggingface.co/{self.repository} in a folder named "
            f"{self.folder_name}, inside {user_folder()} or the folder that "
            f"{FOLDER_VARIABLE} names."
        )


def save_whole(path: Path, content: bytes) -> None:
    """No other process sees a part of it."""
    unfinished = path.with_suffix(f".{os.getpid()}")
    try:
        private_file(unfinished).write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        raise ModelUnavailable(f"{path} cannot be written: {error.strerror}.") from error


def user_folder() -> Path:
    return data_folder() / "Models"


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
