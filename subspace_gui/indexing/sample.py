"""A small, labelled collection of drawn landscapes, for trying the app without any media."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from subspace_gui.core.errors import SubspaceError
from subspace_gui.core.isolation import isolated
from subspace_gui.core.progress import Progress, Task

WIDTH, HEIGHT = 640, 360
_SPAN = 2 * WIDTH
_LAYERS = 4
_SUBPIXEL_BITS = 4

Outline = Callable[[np.random.Generator], np.ndarray]
"""Heights from 0 to 1, one for every other pixel across."""
_CLIPS_PER_THEME = 3
_SHOTS_PER_CLIP = 2
_RATE = 15
_SHOT_FRAMES = 45


def _waves(rng: np.random.Generator, wavelength: float, octaves: int) -> np.ndarray:
    x = np.arange(0, _SPAN, 2)
    sizes = 0.5 ** np.arange(octaves)
    phases = rng.uniform(0, 7, (octaves, 1))
    stretch = wavelength * sizes[:, None] * rng.uniform(0.8, 1.2, (octaves, 1))
    return 0.5 + sizes @ np.sin(2 * np.pi * x / stretch + phases) / 3


def _peaks(rng: np.random.Generator) -> np.ndarray:
    return 1.5 - 3 * np.abs(_waves(rng, 620, 2) - 0.5) + 0.3 * _waves(rng, 70, 3) - 0.5


def _dunes(rng: np.random.Generator) -> np.ndarray:
    return 0.7 * _waves(rng, 560, 2)


def _swell(rng: np.random.Generator) -> np.ndarray:
    return 0.2 + 0.09 * _waves(rng, 90, 2)


def _firs(rng: np.random.Generator) -> np.ndarray:
    x = np.arange(0, _SPAN, 2)
    trunks, heights = rng.uniform(0, _SPAN, (70, 1)), rng.uniform(0.3, 0.9, (70, 1))
    trees = np.maximum(0, heights - np.abs(x - trunks) / 26).max(axis=0)
    return 0.5 * _waves(rng, 700, 1) + trees


def _towers(rng: np.random.Generator) -> np.ndarray:
    heights = rng.uniform(0.4, 1.2, 80) ** 2
    return np.repeat(heights, rng.integers(9, 24, 80))[: _SPAN // 2]


@dataclass(frozen=True)
class Theme:
    outline: Outline
    colours: tuple[str, str, str, str]
    """The top of the sky, the horizon, the far land and the near land."""
    stars: int = 0


THEMES = {
    "Mountains": Theme(_peaks, ("3b2d6b", "ff9e7a", "b0648c", "231538")),
    "Desert": Theme(_dunes, ("4fa3d1", "fde9c4", "f2bf7e", "a8501e")),
    "Sea": Theme(_swell, ("2f7fd6", "d8f3ff", "3fb6d0", "06406e")),
    "Forest": Theme(_firs, ("9ccfc0", "f6f7d8", "86b995", "0e3526")),
    "City": Theme(_towers, ("070b26", "5b4a9e", "3a3a80", "090a1c"), stars=160),
    "Glacier": Theme(_peaks, ("04202e", "2fcf9f", "2b7f8f", "d5f0f7"), stars=220),
}


def shot(theme: Theme, n_frames: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """One pan across a new landscape. Near layers move faster than far ones."""
    tint = rng.uniform(-14, 14, 3)
    zenith, horizon, far, near = (
        np.clip(np.frombuffer(bytes.fromhex(colour), np.uint8)[::-1] + tint, 0, 255)
        for colour in theme.colours
    )
    sky = _sky(zenith, horizon, theme.stars, rng)
    level = rng.uniform(0.55, 0.72)
    layers = []
    for depth in np.linspace(0, 1, _LAYERS):
        y = HEIGHT * (level + (1.04 - level) * depth - 0.24 * theme.outline(rng))
        edge = np.column_stack([np.arange(0, _SPAN, 2), y])
        polygon = np.vstack([edge, [[_SPAN, HEIGHT], [0, HEIGHT]]])
        layers.append((polygon, (far + (near - far) * depth).tolist(), 0.15 + 0.85 * depth))
    travel = np.linspace(0, rng.uniform(120, 300), n_frames)[:: rng.choice([-1, 1])]
    for position in travel:
        picture = sky.copy()
        for polygon, colour, speed in layers:
            points = (polygon - (position * speed, 0)) * 2**_SUBPIXEL_BITS
            cv2.fillPoly(picture, [points.astype(np.int32)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        yield picture


def _sky(
    zenith: np.ndarray, horizon: np.ndarray, stars: int, rng: np.random.Generator
) -> np.ndarray:
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    sky = zenith + (horizon - zenith) * np.clip(y / (0.62 * HEIGHT), 0, 1)[..., None] ** 1.4
    sky[rng.integers(0, HEIGHT // 2, stars), rng.integers(0, WIDTH, stars)] = 235
    from_sun = np.hypot(x - rng.uniform(0.1, 0.9) * WIDTH, y - rng.uniform(0.14, 0.36) * HEIGHT)
    radius = rng.uniform(16, 34)
    glow = np.maximum(np.clip(radius - from_sun, 0, 1), 0.5 * np.exp(-from_sun / (2.5 * radius)))
    return (sky + (np.array([225, 246, 255]) - sky) * glow[..., None]).astype(np.uint8)


def make_sample(folder: Path) -> Task[Path]:
    """Write the clips, with a subfolder for each label, and return one of them."""
    clips = [(name, number) for name in THEMES for number in range(1, _CLIPS_PER_THEME + 1)]
    paths = [folder / name / f"{name} {number}.mp4" for name, number in clips]
    for done, path in enumerate(paths):
        yield Progress("Drawing the sample", done, len(paths))
        if not path.exists():
            _write_clip(path, np.random.default_rng(done))
    return paths[0]


@isolated
def _write_clip(path: Path, rng: np.random.Generator) -> None:
    # Imported here so that FFmpeg is loaded only by a worker process.
    from subspace_gui.media.pyav import av

    unfinished = path.with_name(".unfinished.mp4")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file, av.open(file, "w", format="mp4") as container:
            stream = container.add_stream("mpeg4", _RATE, {"qmin": "3", "qmax": "3"})
            stream.cctx.width, stream.cctx.height = WIDTH, HEIGHT
            for _ in range(_SHOTS_PER_CLIP):
                for picture in shot(THEMES[path.parent.name], _SHOT_FRAMES, rng):
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            container.mux(stream.encode(None))
        unfinished.replace(path)
    except OSError as error:
        raise SubspaceError(f"The sample cannot be written to {path.parent}: {error}.") from error
