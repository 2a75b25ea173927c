"""FSSH's objective and its three closed-form steps (slides, Eqs. 3 to 13).

    minimise  ‖S - (φW)(LG)ᵀ‖² + μ‖B - LG‖² + θ‖B - φW‖²   over W, G and B in {-1, 1}

`features` is φ, `labels` L, `projection` W, `label_codes` G and `codes` B. S is +1 where two
examples share a label and -1 elsewhere. It is never built: it only enters as A = φᵀSL.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

_GRAM_BATCH = 4096


class FsshProblem:
    def __init__(
        self,
        features: np.ndarray,
        labels: Sequence[Sequence[int]],
        *,
        mu: float,
        theta: float,
        ridge: float,
    ) -> None:
        """`labels` holds each example's label ids. `ridge` keeps φᵀφ invertible."""
        self.features, self.mu, self.theta = features, mu, theta
        # Examples with the same labels have the same row of S, so they are handled as one group.
        groups: dict[frozenset[int], int] = {}
        group_of = [groups.setdefault(frozenset(own), len(groups)) for own in labels]
        members = _indicator([[group] for group in group_of])
        group_labels = _indicator([sorted(group) for group in groups])
        self.labels = members @ group_labels

        shares_label = (group_labels @ group_labels.T).sign()
        label_counts = members.T @ self.labels
        feature_sums = members.T @ features.astype(np.float64)
        agreeing = ((shares_label @ label_counts).T @ feature_sums).T
        everyone = np.outer(feature_sums.sum(axis=0), label_counts.sum(axis=0))
        self.affinity_term = 2 * agreeing - everyone

        # In float32 the sum loses enough to stop being positive definite.
        self.gram = np.zeros((features.shape[1],) * 2)
        for begin in range(0, len(features), _GRAM_BATCH):
            batch = features[begin : begin + _GRAM_BATCH].astype(np.float64)
            self.gram += batch.T @ batch
        self.gram_inverse = np.linalg.inv(self.gram + ridge * np.eye(len(self.gram)))
        self.label_gram = (self.labels.T @ self.labels).toarray()
        # Labels that always come together make LᵀL singular.
        self._label_gram_inverse = np.linalg.inv(
            self.label_gram + 1e-8 * np.eye(len(self.label_gram))
        )

    def projection_step(self, label_codes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """W, by Eq. 6."""
        aim = self.affinity_term @ label_codes + self.theta * (self.features.T @ codes)
        mixing = label_codes.T @ self.label_gram @ label_codes
        return _solve_from_right(self.gram_inverse @ aim, mixing, self.theta)

    def label_step(self, projection: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """G, by Eq. 9."""
        aim = self.mu * (self.labels.T @ codes) + self.affinity_term.T @ projection
        mixing = projection.T @ self.gram @ projection
        return _solve_from_right(self._label_gram_inverse @ aim, mixing, self.mu)

    def code_step(self, projection: np.ndarray, label_codes: np.ndarray) -> np.ndarray:
        """B, by Eq. 13."""
        scores = self.mu * (self.labels @ label_codes) + self.theta * self._project(projection)
        return np.where(scores > 0, np.float32(1), np.float32(-1))

    def loss(self, projection: np.ndarray, label_codes: np.ndarray, codes: np.ndarray) -> float:
        """Eq. 3, with its first term expanded so that S is not needed."""
        cross = np.sum((self.affinity_term @ label_codes) * projection)
        square = np.sum(
            (projection.T @ self.gram @ projection)
            * (label_codes.T @ self.label_gram @ label_codes)
        )
        label_error = np.sum((codes - self.labels @ label_codes) ** 2)
        feature_error = np.sum((codes - self._project(projection)) ** 2, dtype=np.float64)
        affinity_error = len(codes) ** 2 - 2 * cross + square
        return float(affinity_error + self.mu * label_error + self.theta * feature_error)

    def _project(self, projection: np.ndarray) -> np.ndarray:
        return self.features @ projection.astype(self.features.dtype)


def _indicator(rows: Sequence[Sequence[int]]) -> sparse.csr_array:
    """A 0/1 matrix with one column for each id that occurs, in the order of the ids."""
    _, columns = np.unique([id_ for row in rows for id_ in row], return_inverse=True)
    row_starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, row_starts))


def _solve_from_right(aim: np.ndarray, mixing: np.ndarray, weight: float) -> np.ndarray:
    """aim @ inverse(mixing + weight * I), for a symmetric `mixing`."""
    return np.linalg.solve(mixing + weight * np.eye(len(mixing)), aim.T).T
