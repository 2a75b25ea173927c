"""Libraries of any size, of three-frame items made from real pictures' vectors."""

import zipfile

import cv2
import numpy as np

from subspace_gui import Library
from subspace_gui.features.scene_builtin import SceneBuiltin
from subspace_gui.library import files, pieces, roots, spaces
from subspace_gui.library.database import connect
from subspace_gui.media.files import FoundFile
from subspace_gui.media.pictures import thumbnail
from subspace_gui.records import Kind, Piece
from subspace_gui.subspace import fit_subspace

_SEGMENTS_PER_FILE = 100


def real_pictures(data):
    with zipfile.ZipFile(data / "cifar-10.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".jpg")]
        return [cv2.imdecode(np.frombuffer(archive.read(n), np.uint8), 1) for n in names]


def segment_library(folder, pictures, n_items, seed=0):
    """Each segment pans across a random crop of a picture. The files that it names do not exist."""
    rng, describer = np.random.default_rng(seed), SceneBuiltin()
    db = connect(folder, create=True)
    with db.transaction():
        root = roots.add_root(db, folder.with_name("unplugged"), roots.RootOptions())
        n_files = -(-n_items // _SEGMENTS_PER_FILE)
        files.add_files(db, root, [FoundFile(f"{n}.mp4") for n in range(n_files)])
        space_id = spaces.space_id_for(db, describer.id)
        added = 0
        while added < n_items:
            picture = pictures[rng.integers(len(pictures))][:, :: rng.choice([1, -1])]
            side = rng.integers(18, 28)
            top, left = rng.integers(0, 30 - side, 2)
            frames = [
                picture[top : top + side, left + n : left + n + side].copy() for n in range(3)
            ]
            vectors = np.array([describer.describe(frame) for frame in frames])
            if vectors.any(axis=1).all():
                file_number, shot = divmod(added, _SEGMENTS_PER_FILE)
                piece = Piece(Kind.SEGMENT, vectors, thumbnail(frames[1]), fit_subspace(vectors))
                piece.times, piece.shot = 6.0 * shot + np.arange(0, 6, 2), shot
                piece.start, piece.end = 6.0 * shot, 6.0 * shot + 6
                pieces.add_piece(db, file_number + 1, space_id, piece)
                added += 1
    db.close()
    return Library(folder)
