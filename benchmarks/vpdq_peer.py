"""Meta's vPDQ with a hash every half second, as a search engine to compare with."""

import tempfile
from pathlib import Path

import cv2
import numpy as np


class Vpdq:
    def __init__(self, videos):
        hashes = [_hashes(path, 0.5) for path in videos]
        self._paths, self._hashes = videos, np.concatenate(hashes)
        self._starts = np.cumsum([0, *map(len, hashes[:-1])])

    def best_file(self, query):
        """The one whose nearest hashes are nearest, on average. A still is also tried mirrored."""
        if query.suffix == ".mp4":
            return self._paths[self._distances(_hashes(query, 0.5)).mean(axis=1).argmin()]
        picture = cv2.imread(str(query))
        size = picture.shape[1] // 2 * 2, picture.shape[0] // 2 * 2
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "still.avi")
            writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 1, size)
            for side in (picture, picture[:, ::-1]):
                writer.write(cv2.resize(side, size))
            writer.release()
            return self._paths[self._distances(_hashes(path, 0)).min(axis=1).argmin()]

    def _distances(self, hashes):
        """(files, len(hashes))."""
        table = np.bitwise_count(self._hashes[:, None] ^ hashes).sum(axis=2)
        return np.minimum.reduceat(table, self._starts)


def _hashes(path, every):
    import vpdq

    features = vpdq.computeHash(input_video_filename=str(path), seconds_per_hash=every)
    texts = (each.hex.decode() if isinstance(each.hex, bytes) else each.hex for each in features)
    return np.array([list(bytes.fromhex(text)) for text in texts], np.uint8)
