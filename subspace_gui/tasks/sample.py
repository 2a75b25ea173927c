"""A small, labelled collection of drawn clips, for trying the app without media of one's own."""

from pathlib import Path

import cv2
import numpy as np

from subspace_gui.errors import SubspaceError
from subspace_gui.media.landscapes import HEIGHT, THEMES, WIDTH, shot
from subspace_gui.progress import Progress, Task

_CLIPS_PER_THEME = 3
_SHOTS_PER_CLIP = 2
_RATE = 15
_SHOT_FRAMES = 45


def make_sample(folder: Path) -> Task[Path]:
    """Write the clips, with a subfolder for each label, and return one of them."""
    clips = [(name, number) for name in THEMES for number in range(1, _CLIPS_PER_THEME + 1)]
    paths = [folder / name / f"{name} {number}.mp4" for name, number in clips]
    for done, path in enumerate(paths):
        yield Progress("Drawing the sample", done, len(paths))
        if not path.exists():
            try:
                _write_clip(path, np.random.default_rng(done))
            except OSError as error:
                raise SubspaceError(
                    f"The sample cannot be written to {folder}: {error}."
                ) from error
    return paths[0]


def _write_clip(path: Path, rng: np.random.Generator) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(".unfinished.mp4")
    writer = cv2.VideoWriter(
        str(unfinished), cv2.VideoWriter.fourcc(*"mp4v"), _RATE, (WIDTH, HEIGHT)
    )
    for _ in range(_SHOTS_PER_CLIP):
        for picture in shot(THEMES[path.parent.name], _SHOT_FRAMES, rng):
            writer.write(picture)
    writer.release()
    unfinished.replace(path)
