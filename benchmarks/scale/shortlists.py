"""Calibrated shortlists against exact search, and beside faiss's ITQ and RaBitQ at 32 bytes.

Run: python -m benchmarks.scale.shortlists SIZE [KIND...]

Tuning used seed 0 of segments, faces, clusters and digits. This reports seed 1 of every kind.
"""

import sys
import time

import cv2
import faiss
import numpy as np

from benchmarks.assets import require_data
from benchmarks.scale.libraries import make_pool, random_frames
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import Subspaces, similarities, unit_rows
from subspace_gui.hashing import calibration
from subspace_gui.hashing.asymmetric import CodeScanner, signs_of
from subspace_gui.hashing.hasher import choose_training_set, hasher_class
from subspace_gui.hashing.methods import TrainingSettings

QUERIES = 1000
BYTES = 32
# RaBitQ keeps two floats beside each item's bits.
RABITQ_BITS = 8 * (BYTES - 8)
DEEPEST = 10_000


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


def frames_of_kind(data, kind, size, seed):
    """The items' frames (n, frames, features), and those of each sort of query."""
    rng = np.random.default_rng(seed)
    if kind in PLAIN:
        vectors = unit_rows(PLAIN[kind](data, size + QUERIES, rng))[:, None]
        return vectors[:size], {"new": vectors[size:]}
    pool = make_pool(data, "faces" if kind == "faces" else "scenes")
    others, edits = pool.outside[seed % 2 :: 2], pool.unseen_edits[seed % 2 :: 2]
    queries = {"other": others.swapaxes(0, 1).reshape(-1, 1, others.shape[2]), "edit": edits[:, :1]}
    if kind == "segments":
        queries["excerpt"] = np.concatenate(np.split(others, 9, axis=1))
    return random_frames(pool, size, rng), {name: own[:QUERIES] for name, own in queries.items()}


def subspaces_of(frames):
    """As `segment_axes` gives them, but for all at once."""
    if frames.shape[1] == 1:
        return Subspaces.of_lines(frames[:, 0])
    energies, mixtures = np.linalg.eigh(frames @ frames.mT)
    is_kept = energies > 0.15**2 * energies[:, -1:]
    axes = mixtures.mT @ frames / np.sum(energies**2 * is_kept, axis=1)[:, None, None] ** 0.25
    return Subspaces(np.float32(axes[:, ::-1][is_kept[:, ::-1]]), is_kept.sum(axis=1))


def train_and_calibrate(frames, items, is_plain, seed):
    settings = TrainingSettings(bits=8 * BYTES, seed=seed)
    choosing = choose_training_set(
        np.arange(calibration.HELD_OUT_COUNT, len(items)),
        {},
        settings,
        load_subspaces=items.take,
        load_frames=lambda positions: list(frames[positions]),
        are_plain_vectors=is_plain,
    )
    hasher, _ = finish(hasher_class(settings).train(finish(choosing)[1], settings))
    codes = hasher.encode(items)
    # The items are in random order. Half of those held out ask with just one of their frames.
    began, (wholes, stills) = time.perf_counter(), np.split(frames[: calibration.HELD_OUT_COUNT], 2)
    held_out = subspaces_of(wholes) + subspaces_of(stills[:, :1])
    sample = np.arange(len(held_out), len(items))[: calibration.SAMPLE_SIZE]
    task = calibration.calibrate(
        held_out, hasher.margins(held_out), items.take(sample), codes[sample]
    )
    return hasher, codes, finish(task), time.perf_counter() - began


def top_hits(queries, items):
    """For each query, the positions of all the items that exact search could put first."""
    found = []
    for some in queries.batches(250):
        exact = np.hstack([similarities(batch, some).T for batch in items.batches(5000)])
        found += [np.flatnonzero(row >= row.max() - 1e-5) for row in exact]
    return found


def length_for_99(weights, signs, hits):
    depths = []
    for begin in range(0, len(hits), 100):
        rows = weights[begin : begin + 100] @ signs.T
        for row, own in zip(rows, hits[begin:], strict=False):
            best = row[own].max()
            # A tie is won half of the time.
            depths.append(np.count_nonzero(row > best) + (np.count_nonzero(row == best) + 1) / 2)
    return round(np.quantile(depths, 0.99))


def rivals(items, queries, hits):
    """Their lengths for 0.99. A set is given to them as its first axis.

    Exact search ignores a vector's sign and they do not, so each query is given its hit's sign.
    """
    vectors, sample = items.axes[items.starts], np.s_[:10_000]
    vectors = vectors * np.where(items.dimensions > 1, np.sign(vectors @ vectors[0]), 1)[:, None]
    vectors, size = np.float32(vectors), vectors.shape[1]
    itq = faiss.ITQTransform(size, min(size, 8 * BYTES), True)
    itq.train(vectors[sample])
    signs = np.sign(itq.apply(vectors))
    # Short vectors are rotated into more dimensions, so that RaBitQ uses all of its bytes.
    rabitq = faiss.index_factory(
        size, f"{'PCAR' if size > RABITQ_BITS else 'RR'}{RABITQ_BITS},RaBitQfs"
    )
    rabitq.train(vectors[sample])
    rabitq.add(vectors)
    lengths = {}
    for name, own in queries.items():
        asked = own.axes[own.starts]
        asked = asked * np.sign(np.sum(asked * vectors[[h[0] for h in hits[name]]], 1))[:, None]
        depths = [
            np.argmax(np.append(np.isin(found, right), True)) + 1
            for found, right in zip(rabitq.search(asked, DEEPEST)[1], hits[name], strict=True)
        ]
        by_itq = length_for_99(np.sign(itq.apply(asked)), signs, hits[name])
        lengths[name] = f"ITQ {by_itq:,}, RaBitQ {round(np.quantile(depths, 0.99)):,}"
    return lengths


def measure(data, kind, size, seed=1, with_rivals=True):
    frames, asked = frames_of_kind(data, kind, size, seed)
    items = Subspaces.joined([subspaces_of(part) for part in np.array_split(frames, 50)])
    hasher, codes, chosen, seconds = train_and_calibrate(frames, items, kind in PLAIN, seed)
    del frames
    length, scanner, signs = chosen.length(size), CodeScanner(codes), signs_of(codes)
    print(f"{size:,} {kind}: chose {length:,} (share {chosen.share:.4f}) in {seconds:.1f} s")
    queries = {name: subspaces_of(own) for name, own in asked.items()}
    hits = {name: top_hits(own, items) for name, own in queries.items()}
    theirs = rivals(items, queries, hits) if with_rivals else dict.fromkeys(queries, "")
    for name, own in queries.items():
        margins = hasher.margins(own)
        weights, is_found, times = chosen.weights(margins), [], []
        for row, right in zip(weights, hits[name], strict=True):
            began = time.perf_counter()
            listed = scanner.shortlist(row[None], length)
            times.append(time.perf_counter() - began)
            is_found.append(np.isin(right, listed).any())
        print(
            f"  {len(own)} {name:8} top hit {np.mean(is_found):.3f}, "
            f"scan {1000 * np.median(times):.1f} ms; "
            f"0.99 needs {length_for_99(weights, signs, hits[name]):,}, "
            f"Hamming {length_for_99(np.sign(margins), signs, hits[name]):,}, {theirs[name]}",
            flush=True,
        )


if __name__ == "__main__":
    for each in sys.argv[2:] or ["segments", "faces", *PLAIN]:
        measure(require_data(), each, int(sys.argv[1]))
