"""Makes the pictures in docs/images from the sample and from Intel's sample videos.

It needs a screen, or xvfb-run. The videos are test data: see docs/benchmarks.md.
"""

import os
import tempfile
from itertools import islice
from pathlib import Path

import cv2
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from subspace_gui.core.choices import FACES
from subspace_gui.core.folders import data_folder
from subspace_gui.hashing.methods import TrainingSettings
from subspace_gui.indexing.update import IndexRequest
from subspace_gui.media.frames import sample_evenly
from subspace_gui.media.video import Video
from subspace_gui.ui.application import collect_on_this_thread, open_window, prepare
from subspace_gui.ui.widgets.theme import apply_theme
from subspace_gui.ui.workspace import DUPLICATES_TAB, EVALUATE_TAB, LIBRARY_TAB, PEOPLE_TAB

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def make_trailer(path: Path, clips: list[Path]) -> None:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 15, (640, 360))
    for clip in clips:
        with Video(clip) as video:
            for frame in islice(sample_evenly(video, 640, 0), 20, 85):
                writer.write(frame.picture)
    writer.release()


def main(app: QApplication) -> None:
    window = open_window(None)
    window.show()
    collect_on_this_thread(window)
    workspace, session = window.workspace, window.workspace.session

    def wait(milliseconds: int) -> None:
        while any(worker.jobs for worker in session.workers):
            app.processEvents()
        QTimer.singleShot(milliseconds, (loop := QEventLoop()).quit)
        loop.exec()

    def save(name: str) -> None:
        window.grab().save(str(IMAGES / f"{name}.png"))

    apply_theme(app, "dark")
    workspace.try_sample()
    wait(800)
    workspace.activity.say("")
    save("search")

    apply_theme(app, "light")
    workspace.tabs.setCurrentIndex(LIBRARY_TAB)
    session.train(TrainingSettings())
    while "functions, 2 of" not in workspace.activity.message.text():
        app.processEvents()
    save("library")

    wait(0)
    workspace.tabs.setCurrentIndex(EVALUATE_TAB)
    workspace.evaluate_page.run.click()
    wait(600)
    workspace.activity.say("")
    save("evaluate")

    sample = data_folder() / "Sample"
    trailer = data_folder() / "Trailer.mp4"
    make_trailer(
        trailer, [sample / f"{name}/{name} 2.mp4" for name in ("Forest", "Desert", "City")]
    )
    session.add(IndexRequest([trailer]))
    wait(0)
    workspace.tabs.setCurrentIndex(DUPLICATES_TAB)
    wait(800)
    save("duplicates")

    if assets := os.environ.get("SUBSPACE_TEST_ASSETS"):
        os.environ["SUBSPACE_MODELS"] = f"{assets}/models"
        network = {FACES: f"{assets}/models/face-resnet"}
        session.add(IndexRequest([Path(assets, "data/face-videos")], [FACES], describers=network))
        wait(0)
        workspace.tabs.setCurrentIndex(PEOPLE_TAB)
        wait(300)
        workspace.people_page.list.select(2)
        workspace.activity.say("")
        wait(600)
        save("people")
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = home
        IMAGES.mkdir(exist_ok=True)
        prepare(application := QApplication([]))
        main(application)
