"""FSSH's objective and its three closed-form steps (slides, Eqs. 3 to 13).

    minimise  ‖S - (φW)(LG)ᵀ‖² + μ‖B - LG‖² + θ‖B - φW‖²   over W, G and B in {-1, 1}

`features` is φ, `labels` L, `projection` W, `label_codes` G and `codes` B. S is +1 where two
examples share a label and -1 elsewhere. It is never built: it only enters as A = φᵀSL.
"""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import linalg, sparse

from subspace_gui.core.progress import Progress, Task

_GRAM_BATCH = 8192


def gram_matrix(features: np.ndarray) -> Task[np.ndarray]:
    """φᵀφ. One sum in float32 would lose enough to stop being positive definite."""
    gram = np.zeros((features.shape[1],) * 2)
    for begin in range(0, len(features), _GRAM_BATCH):
        yield Progress("Comparing features", begin, len(features))
        batch = features[begin : begin + _GRAM_BATCH]
        gram += batch.T @ batch
    return gram


class FsshProblem:
    def __init__(
        self,
        features: np.ndarray,
        gram: np.ndarray,
        labels: Sequence[Sequence[int]],
        *,
        mu: float,
        theta: float,
        ridge: float,
    ) -> None:
        """`labels` holds each example's label ids. `ridge` keeps `gram` invertible."""
        self.features, self.gram, self.mu, self.theta = features, gram, mu, theta
        # Examples with the same labels have the same row of S, so they are handled as one group.
        groups: dict[tuple[int, ...], int] = {}
        self._group_of = np.array([groups.setdefault(tuple(own), len(groups)) for own in labels])
        ones, examples = np.ones(len(labels), features.dtype), np.arange(len(labels))
        self._members = sparse.csr_array((ones, (self._group_of, examples)))
        self._group_labels = _indicator(list(groups))
        self._group_sums = (self._members @ features).astype(np.float64)
        self.feature_sums = self._group_sums.sum(axis=0)

        self.affinity_scale = 1.0
        self._shares_label = (self._group_labels @ self._group_labels.T).sign()
        label_counts = sparse.diags_array(np.bincount(self._group_of) * 1.0) @ self._group_labels
        agreeing = ((self._shares_label @ label_counts).T @ self._group_sums).T
        self.affinity_term = 2 * agreeing - np.outer(self.feature_sums, label_counts.sum(axis=0))
        self.label_gram = (self._group_labels.T @ label_counts).toarray()
        self._gram_factors = linalg.lu_factor(gram + ridge * np.eye(len(gram)), True, False)
        # Labels that always come together make LᵀL singular.
        self._label_gram_inverse = np.linalg.inv(
            self.label_gram + 1e-8 * np.eye(len(self.label_gram))
        )
        self._summed_codes = np.empty(0)
        self._code_sums = self._summed_codes, self._summed_codes

    def label_means(self) -> np.ndarray:
        """(n_labels, n_anchors): the mean features of each label's examples."""
        return self._group_labels.T @ self._group_sums / np.diag(self.label_gram)[:, None]

    def balanced_for(self, codes: np.ndarray, *, theta: float, smoothing: float) -> Self:
        """The problem with terms of like size, so that its steps can move away from `codes`.

        S is scaled to the size of BBᵀ, as Eq. 1 scales it by the code length. `smoothing` is added
        to φᵀφ's diagonal in every term, as noise in the features would be. Without it W can
        reproduce any codes, and so cannot prefer those that the features support.
        """
        centred = codes - codes.mean(axis=0, dtype=np.float64)
        by_group = self._members @ centred
        agreement = 2 * float(np.sum(by_group * (self._shares_label @ by_group)))
        size = float(np.sum((centred.T @ centred) ** 2))
        problem = copy.copy(self)
        problem.theta = theta
        # Where all examples share a label, S is constant and no scale is better than another.
        problem.affinity_scale = size / agreement if agreement > 1e-6 * size else 1.0
        problem.affinity_term = problem.affinity_scale * self.affinity_term
        problem.gram = self.gram + smoothing * np.eye(len(self.gram))
        problem._gram_factors = linalg.lu_factor(problem.gram, check_finite=False)
        return problem

    def regress(self, aim: np.ndarray) -> np.ndarray:
        """(φᵀφ + λI)⁻¹ @ aim."""
        return linalg.lu_solve(self._gram_factors, aim, check_finite=False)

    def code_sums(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """φᵀB and LᵀB. They are all that the W and G steps need of the examples."""
        if codes is not self._summed_codes:
            by_group = self._members @ codes
            # Nearly every example has its group's code, and only the others need a product.
            usual = np.sign(by_group)
            rest = codes - usual[self._group_of]
            odd = np.flatnonzero(rest.any(axis=1))
            along_features = self._group_sums.T @ usual + self.features[odd].T @ rest[odd]
            self._summed_codes = codes
            self._code_sums = along_features, self._group_labels.T @ by_group
        return self._code_sums

    def projection_step(self, label_codes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """W, by Eq. 6."""
        aim = self.affinity_term @ label_codes + self.theta * self.code_sums(codes)[0]
        mixing = label_codes.T @ self.label_gram @ label_codes
        return _solve_from_right(self.regress(aim), mixing, self.theta)

    def label_step(self, projection: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """G, by Eq. 9."""
        aim = self.mu * self.code_sums(codes)[1] + self.affinity_term.T @ projection
        mixing = projection.T @ self.gram @ projection
        return _solve_from_right(self._label_gram_inverse @ aim, mixing, self.mu)

    def code_step(self, projection: np.ndarray | None, label_codes: np.ndarray) -> np.ndarray:
        """B, by Eq. 13. Without a projection, from the labels alone."""
        dtype = self.features.dtype
        scores = (self.mu * (self._group_labels @ label_codes)).astype(dtype)[self._group_of]
        if projection is not None:
            scores += self.features @ (self.theta * projection).astype(dtype)
        return (scores > 0) * np.float32(2) - 1

    def loss(self, projection: np.ndarray, label_codes: np.ndarray, codes: np.ndarray) -> float:
        """Eq. 3, with every term expanded so that neither S nor φ is needed."""
        along_features, along_labels = self.code_sums(codes)
        hashed = projection.T @ self.gram @ projection
        coded = label_codes.T @ self.label_gram @ label_codes
        cross = np.sum((self.affinity_term @ label_codes) * projection)
        affinity_error = (
            (self.affinity_scale * len(codes)) ** 2 - 2 * cross + np.sum(hashed * coded)
        )
        label_error = codes.size - 2 * np.sum(along_labels * label_codes) + np.trace(coded)
        feature_error = codes.size - 2 * np.sum(along_features * projection) + np.trace(hashed)
        return float(affinity_error + self.mu * label_error + self.theta * feature_error)


def _indicator(rows: Sequence[Sequence[int]]) -> sparse.csr_array:
    """A 0/1 matrix with one column for each id that occurs, in the order of the ids."""
    _, columns = np.unique([id_ for row in rows for id_ in row], return_inverse=True)
    row_starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, row_starts))


def _solve_from_right(aim: np.ndarray, mixing: np.ndarray, weight: float) -> np.ndarray:
    """aim @ inverse(mixing + weight * I), for a symmetric `mixing`."""
    return np.linalg.solve(mixing + weight * np.eye(len(mixing)), aim.T).T
