"""How arrays and lists of ids pass to and from SQLite. See docs/library-format.md."""

import json
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

BOX_BYTES = 16


def id_list(ids: Iterable[int]) -> str:
    """A parameter for `json_each`, which has no limit on how many ids it takes."""
    return json.dumps(ids.tolist() if isinstance(ids, np.ndarray) else list(map(int, ids)))


def parse_ids(joined: str | None) -> np.ndarray:
    """From `group_concat(id, ' ')`: one string is many times faster to fetch than a row an id."""
    return np.fromstring(joined or "", np.int64, sep=" ")


def pack_vectors(vectors: np.ndarray) -> bytes:
    return vectors.astype("<f2").tobytes()


def unpack_vectors(blobs: Iterable[bytes], n_features: int) -> np.ndarray:
    halves = np.frombuffer(b"".join(blobs), "<f2").reshape(-1, n_features)
    if n_features <= 4 or not len(halves):
        return halves.astype(np.float32)
    # OpenCV widens float16 over ten times faster than NumPy, but takes tiny arrays for scalars.
    return cv2.add(halves, 0, dtype=cv2.CV_32F)


def vector_counts(blobs: Iterable[bytes], n_features: int) -> np.ndarray:
    return np.fromiter(map(len, blobs), int) // (2 * n_features)


def pack_times(times: ArrayLike) -> bytes:
    return np.asarray(times, "<f8").tobytes()


def unpack_times(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, "<f8")


def pack_boxes(boxes: ArrayLike) -> bytes:
    return np.asarray(boxes, "<f4").tobytes()


def unpack_boxes(blob: bytes) -> np.ndarray:
    """(n, 4)."""
    return np.frombuffer(blob, "<f4").reshape(-1, 4)
