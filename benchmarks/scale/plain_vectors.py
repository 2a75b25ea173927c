"""Libraries of single vectors, of five kinds, as a researcher would index an `.npz` file.

Each function returns `count` vectors, of which the last `QUERIES` are kept out of the library.
"""

import cv2
import numpy as np

from subspace_gui import Library
from subspace_gui.core.subspace import unit_rows

QUERIES = 1000


def clusters(data, count, rng):
    """Around zero, with a spectrum that falls as a power."""
    centres = rng.standard_normal((1000, 128), np.float32)[rng.integers(1000, size=count)]
    spread = 0.7 * rng.standard_normal((count, 128), np.float32)
    return (centres + spread) / np.sqrt(np.arange(1, 129, dtype=np.float32))


def noise(data, count, rng):
    """No structure at all, which is the hardest case."""
    return rng.standard_normal((count, 64), np.float32)


def activations(data, count, rng):
    """Of a random network with two layers."""
    values = rng.standard_normal((count, 24), np.float32)
    for width in (128, 256):
        values = np.maximum(values @ rng.standard_normal((values.shape[1], width), np.float32), 0)
    return values


def digits(data, count, rng):
    """MNIST, shifted and halved. The queries, which come last, are other digits."""
    pictures = rng.permutation(np.load(data / "mnist.npz")["x"])
    chosen = np.append(rng.integers(QUERIES, len(pictures), count - QUERIES), np.arange(QUERIES))
    vectors, shifts = np.empty((count, 196), np.float32), rng.integers(25, size=count)
    for shift in range(25):
        moved = np.roll(pictures[chosen[shifts == shift]], (shift // 5 - 2, shift % 5 - 2), (1, 2))
        vectors[shifts == shift] = moved.reshape(-1, 14, 2, 14, 2).sum((2, 4)).reshape(-1, 196)
    return vectors


def patches(data, count, rng):
    """12×12 pixels less their mean. The queries, which come last, are from other photos."""
    photos = [cv2.imread(path, 0) for path in sorted((data / "photos").iterdir())]
    photos = np.array([cv2.resize(p, (160, 160), interpolation=cv2.INTER_AREA) for p in photos])
    chosen = np.append(rng.integers(60, len(photos), count - QUERIES), rng.integers(0, 60, QUERIES))
    windows = np.lib.stride_tricks.sliding_window_view(photos, (12, 12), (1, 2))
    vectors = np.float32(windows[chosen, *rng.integers(149, size=(2, count))].reshape(count, -1))
    # A little grain gives blank patches a direction.
    vectors += rng.standard_normal(vectors.shape, np.float32)
    return vectors - vectors.mean(axis=1, keepdims=True)


PLAIN = {make.__name__: make for make in (clusters, digits, noise, activations, patches)}


def make_plain_library(folder, data, kind, size, seed):
    """Untrained. Returns the queries, as (n, 1, features)."""
    vectors = unit_rows(PLAIN[kind](data, size + QUERIES, np.random.default_rng(seed)))
    np.savez(path := folder.with_suffix(".npz"), x=vectors[:size])
    with Library(folder) as library:
        library.index(path, train=False)
    path.unlink()
    return vectors[size:, None]
