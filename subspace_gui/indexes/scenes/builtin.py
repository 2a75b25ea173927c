"""The default scene describer: layout, edges, colours and tones. It needs no model."""

import cv2
import numpy as np

from subspace_gui.core.choices import SCENES
from subspace_gui.core.records import DescriberId
from subspace_gui.core.subspace import unit_rows
from subspace_gui.indexes.describer import Describer
from subspace_gui.indexes.scenes.gradients import N_ORIENTATIONS, orientation_maps, soft_bins
from subspace_gui.media.pictures import is_flat, trim_bars

_SIDE = 64
_CELLS = 16
_EDGE_CELLS = 4
_BINS = 7
# Each part's share of a cosine. Layout pins a copy down, edges carry shape, and colours and
# tones survive cropping.
_SHARES = {"layout": 0.15, "edges": 0.57, "colours": 0.25, "tones": 0.03}

# Most colours are near grey, so the chroma axes are stretched there.
_offsets = np.arange(256) - 128
_stretched = 16 + 2 * np.sign(_offsets) * (np.sqrt(np.abs(_offsets) + 2) - np.sqrt(2))
_CHROMA_LEVELS = np.clip(np.round(_stretched), 0, 32).astype(np.uint8)


def _mirror_order() -> np.ndarray:
    layout = np.arange(_CELLS**2).reshape(_CELLS, _CELLS)
    edges = layout.size + np.arange(_EDGE_CELLS**2 * N_ORIENTATIONS)
    edges = edges.reshape(_EDGE_CELLS, _EDGE_CELLS, -1)[:, ::-1, -np.arange(N_ORIENTATIONS)]
    histograms = layout.size + edges.size + np.arange(_BINS**2 + _BINS)
    return np.concatenate([layout[:, ::-1].ravel(), edges.ravel(), histograms])


_MIRROR_ORDER = _mirror_order()


class SceneBuiltin(Describer):
    id = DescriberId(SCENES, "builtin", 1, 440)
    set_weight_power = 0.0

    def describe(self, picture: np.ndarray) -> np.ndarray:
        small = cv2.resize(trim_bars(picture), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        ycrcb = cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb)
        grey = ycrcb[..., 0].astype(np.float32)
        layout = cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        if is_flat(layout):
            return np.zeros(self.id.n_features, np.float32)
        edges = orientation_maps(grey, _EDGE_CELLS, signed=False)
        chroma = cv2.LUT(ycrcb, _CHROMA_LEVELS)
        colours = cv2.calcHist([chroma], [1, 2], None, [33, 33], [0, 33, 0, 33])
        tones = cv2.calcHist([ycrcb], [0], None, [32], [0, 256])
        parts = {
            "layout": layout - layout.mean(),
            "edges": edges - edges.mean(),
            "colours": np.sqrt(soft_bins(33, _BINS) @ colours @ soft_bins(33, _BINS).T),
            "tones": np.sqrt(soft_bins(32, _BINS) @ tones),
        }
        weighted = [unit_rows(part.ravel()) * _SHARES[name] ** 0.5 for name, part in parts.items()]
        return unit_rows(np.concatenate(weighted))

    def mirrored(self, vectors: np.ndarray) -> np.ndarray:
        return vectors.take(_MIRROR_ORDER, axis=1)
