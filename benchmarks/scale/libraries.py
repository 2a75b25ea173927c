"""Libraries of any size, made from the vectors of real pictures under real edits."""

import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.assets import face_network
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.faces.crops import Framing
from subspace_gui.indexes.faces.describer import find_faces
from subspace_gui.indexes.index import describer_named
from subspace_gui.indexes.scenes.segment_keypoints import photo_keypoints
from subspace_gui.library import files, roots, spaces
from subspace_gui.library import keypoints as stored_keypoints
from subspace_gui.library.keypoint_index import write_shards
from subspace_gui.library.opening import connect
from subspace_gui.media.files import FoundFile
from subspace_gui.media.pictures import thumbnail

FRAMES = 3
KEYPOINTS = 200
_ITEMS_PER_FILE = 100
_BATCH = 20_000
_WEAKEST_DIRECTION = 0.15


class Pool(NamedTuple):
    """The vectors (pictures, edits, features) of the library's pictures, and of other pictures."""

    index: str
    inside: np.ndarray
    outside: np.ndarray
    unseen_edits: np.ndarray
    """Further edits of the library's pictures."""

    @property
    def describer(self):
        return _describer(self.index)


def _describer(index):
    return describer_named(index, str(face_network()) if index == "faces" else None)


def real_pictures(data):
    with zipfile.ZipFile(data / "cifar-10.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")]
        pictures = [cv2.imdecode(np.frombuffer(archive.read(n), np.uint8), 1) for n in names]
    paths = [*sorted(data.glob("eth-80/*/*/*"))[::4], *sorted(data.glob("lfw/*/*/*"))]
    return pictures + [
        cv2.resize(cv2.imread(path), (64, 64), interpolation=cv2.INTER_AREA) for path in paths
    ]


def edited(picture, rng, side):
    """Cropped, tilted, relit and tinted."""
    size = np.array(picture.shape[1::-1])
    zoom = side / size.min() * rng.uniform(1.05, 1.5)
    centre = size / 2 + rng.uniform(-0.5, 0.5, 2) * (size - side / zoom)
    matrix = cv2.getRotationMatrix2D(centre, rng.uniform(-8, 8), zoom)
    matrix[:, 2] += side / 2 - centre
    view = cv2.warpAffine(picture, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)
    tones = (np.arange(256)[:, None] / 255) ** rng.uniform(0.7, 1.4) * rng.uniform(235, 255, 3)
    return cv2.LUT(view, np.uint8(tones)[None])


def _scene_edits(count, numbered):
    rng, describer = np.random.default_rng(numbered[0]), _describer("scenes")
    return np.float16([describer.describe(edited(numbered[1], rng, 64)) for _ in range(count)])


def _face_edits(count, numbered):
    rng, describer = np.random.default_rng(numbered[0]), _describer("faces")
    aligned = find_faces(cv2.imread(numbered[1]), describer, Framing.MAYBE_CROP)[0].cut_out
    roomy = cv2.copyMakeBorder(aligned, 18, 18, 18, 18, cv2.BORDER_REFLECT)
    views = (edited(roomy, rng, 150)[:, :: rng.choice([1, -1])].copy() for _ in range(count))
    return np.float16([describer.describe(view) for view in views])


def make_pool(data, index):
    """A twentieth of the pictures is kept out of the library, and so are the last three edits."""
    if index == "faces":
        pictures, describe = sorted(data.glob("lfw/*/*/*")), partial(_face_edits, 9)
    else:
        pictures, describe = real_pictures(data), partial(_scene_edits, 27)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        vectors = np.array(list(workers.map(describe, enumerate(pictures), chunksize=50)))
    vectors = vectors[vectors.any(axis=2).all(axis=1)].astype(np.float32)
    is_outside = np.arange(len(vectors)) % 20 == 7
    inside = vectors[~is_outside]
    return Pool(index, inside[:, :-FRAMES], vectors[is_outside], inside[:, -FRAMES:])


def random_frames(pool, count, rng):
    """(count, frames, features). A segment has three edits of one picture.

    There are too few real faces, so a face is a blend of two, as a morph would be.
    """
    pictures, edits = pool.inside.shape[:2]
    if pool.index == "scenes":
        return pool.inside[
            rng.integers(pictures, size=(count, 1)), rng.integers(edits, size=(count, FRAMES))
        ]
    first, second = pool.inside[
        rng.integers(pictures, size=(2, count)), rng.integers(edits, size=(2, count))
    ]
    mean, angle = pool.inside[:, 0].mean(axis=0), rng.uniform(0, np.pi / 2, (count, 1))
    # On a circle about the mean face, so that a blend is no more average than its subspaces.
    return unit_rows(mean + np.cos(angle) * (first - mean) + np.sin(angle) * (second - mean))[
        :, None
    ]


def _bases(frames):
    """As `segment_axes` gives them, but for all at once."""
    energies, mixtures = np.linalg.eigh(frames @ frames.transpose(0, 2, 1))
    axes = (mixtures.transpose(0, 2, 1) @ frames)[:, ::-1]
    is_kept = energies[:, ::-1] > _WEAKEST_DIRECTION**2 * energies[:, -1:]
    axes = axes / np.sum(energies[:, ::-1] ** 2 * is_kept, axis=1)[:, None, None] ** 0.25
    return [
        own[:count].tobytes()
        for own, count in zip(np.float16(axes), is_kept.sum(axis=1), strict=True)
    ]


@cache
def real_keypoints(data):
    paths = [*data.glob("photos/*"), *data.glob("lfw/*/*/*")]
    return np.concatenate([photo_keypoints(cv2.imread(path)) for path in sorted(paths)])


def random_keypoints(real, count, rng):
    """(count, KEYPOINTS) real ones with an eighth of their bits flipped. So the lists of the index
    are as uneven as real ones, but no two segments are copies."""
    records = real[rng.integers(len(real), size=(count, KEYPOINTS))]
    noise = np.frombuffer(rng.bytes(3 * records["code"].size), np.uint8)
    records["code"] ^= np.bitwise_and.reduce(noise.reshape(3, *records["code"].shape))
    return records


def make_library(folder, pool, n_items, seed=0, keypoints=None):
    """Untrained. The files that it names do not exist, and its thumbnails are all the same."""
    rng, db = np.random.default_rng(seed), connect(folder, create=True)
    is_scenes = pool.index == "scenes"
    kind, per_file = ("segment", _ITEMS_PER_FILE) if is_scenes else ("face", 4)
    box = None if is_scenes else np.float32([0.3, 0.3, 0.4, 0.4]).tobytes()
    image = thumbnail(cv2.resize(rng.integers(0, 256, (3, 4, 3), np.uint8), (288, 162)))
    with db.transaction():
        root = roots.add_root(db, folder.with_name("unplugged"), roots.RootOptions((pool.index,)))
        names = [f"{n}.{'mp4' if is_scenes else 'jpg'}" for n in range(-(-n_items // per_file))]
        files.add_files(db, [files.Place(root, FoundFile(name)) for name in names])
        spaces.choose_describer(db, pool.describer.id)
        space = spaces.space_id_for(db, pool.describer.id)
    for begin in range(0, n_items, _BATCH):
        frames = random_frames(pool, min(_BATCH, n_items - begin), rng)
        ids = range(begin + 1, begin + 1 + len(frames))
        starts = [6.0 * ((n - 1) % per_file) if is_scenes else None for n in ids]
        places = [
            (n, space, (n - 1) // per_file + 1, kind, start, start if start is None else start + 6)
            for n, start in zip(ids, starts, strict=True)
        ]
        times = [
            start if start is None else (start + np.arange(0.0, 6, 2)).tobytes() for start in starts
        ]
        with db.transaction():
            db.executemany(
                f"INSERT INTO items VALUES (?1, ?2, ?3, ?1, ?4, {frames.shape[1]}, ?5, ?6, NULL)",
                places,
            )
            db.executemany(
                "INSERT INTO pieces VALUES (?1, ?3, ?2, ?1, ?4, 1, NULL, ?1, ?5, ?6, 1)", places
            )
            db.executemany(
                "INSERT INTO frames VALUES (?, ?, ?, ?)",
                zip(ids, times, [box] * len(ids), map(bytes, np.float16(frames)), strict=True),
            )
            db.executemany("INSERT INTO bases VALUES (?, ?)", zip(ids, _bases(frames), strict=True))
            db.executemany("INSERT INTO thumbnails VALUES (?, ?)", ((n, image) for n in ids))
            if keypoints is not None:
                for n, records in zip(ids, random_keypoints(keypoints, len(ids), rng), strict=True):
                    stored_keypoints.add(db, n, records)
    finish(write_shards(db))
    db.close()
    return folder
