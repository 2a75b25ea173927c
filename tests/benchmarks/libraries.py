"""Libraries of any size, of three-frame items made from real pictures' vectors."""

import zipfile
from itertools import cycle, islice

import cv2
import numpy as np

from subspace_gui import Library
from subspace_gui.features.scene_builtin import SceneBuiltin
from subspace_gui.features.segments import segment_axes
from subspace_gui.library import files, pieces, roots, spaces
from subspace_gui.library.opening import connect
from subspace_gui.media.files import FoundFile
from subspace_gui.media.pictures import thumbnail
from subspace_gui.records import Kind, Piece

_SEGMENTS_PER_FILE = 100


def real_pictures(data):
    with zipfile.ZipFile(data / "cifar-10.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")]
        return [cv2.imdecode(np.frombuffer(archive.read(n), np.uint8), 1) for n in names]


def random_segments(pictures, rng):
    """Each pans across a random crop of a picture."""
    describer = SceneBuiltin()
    while True:
        picture = pictures[rng.integers(len(pictures))][:, :: rng.choice([1, -1])]
        side = rng.integers(18, 28)
        top, left = rng.integers(0, 30 - side, 2)
        frames = [picture[top : top + side, left + n : left + n + side].copy() for n in range(3)]
        vectors = np.array([describer.describe(frame) for frame in frames])
        if vectors.any(axis=1).all():
            yield Piece(Kind.SEGMENT, vectors, thumbnail(frames[1]), segment_axes(vectors))


def segment_library(folder, pictures, n_items, seed=0):
    """The files that it names do not exist. Beyond 100,000, its segments repeat."""
    distinct = islice(random_segments(pictures, np.random.default_rng(seed)), 100_000)
    db = connect(folder, create=True)
    with db.transaction():
        root = roots.add_root(db, folder.with_name("unplugged"), roots.RootOptions())
        n_files = -(-n_items // _SEGMENTS_PER_FILE)
        files.add_files(db, root, [FoundFile(f"{n}.mp4") for n in range(n_files)])
        space_id = spaces.space_id_for(db, SceneBuiltin.id)
        for added, piece in enumerate(islice(cycle(distinct), n_items)):
            file_number, piece.shot = divmod(added, _SEGMENTS_PER_FILE)
            piece.start, piece.end = 6.0 * piece.shot, 6.0 * piece.shot + 6
            piece.times = piece.start + np.arange(0, 6, 2)
            pieces.add_piece(db, file_number + 1, space_id, piece)
    db.close()
    return Library(folder)
