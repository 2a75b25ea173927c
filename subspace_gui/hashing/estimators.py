"""The hashers as estimators on arrays in memory, in scikit-learn's manner but without needing it.

`X` is either a 2-d array whose rows are single vectors, or a sequence of sets, each an array
(n_frames, n_features). Only directions count: every vector is scaled to length 1.
"""

import inspect
import json
import os
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from subspace_gui.core.errors import CannotTrain
from subspace_gui.core.progress import finish
from subspace_gui.core.subspace import MAX_DIMENSION, Subspaces, fit_subspace
from subspace_gui.hashing.estimator_inputs import Items, checked_items, label_ids
from subspace_gui.hashing.hasher import choose_training_set, hasher_class
from subspace_gui.hashing.methods import LIMITS, InvalidInput, TrainingSettings, checked_number

Seed = int | np.random.Generator | np.random.RandomState | None

_FORMAT = 1
_BATCH = 512
_FSSH_METHODS = {"two-step": "fssh-ts", "one-step": "fssh-os", "deep": "fssh-deep"}


class NotFitted(InvalidInput, AttributeError):
    """The estimator has to be fitted first."""


class HashingEstimator(ABC):
    """What all the estimators share.

    Parameters:
        n_bits: The length of a code.
        as_printed: Whether to follow the paper without this project's changes.
        max_dimension: The most PCA directions that a set keeps.
        weight_power: A set's directions are weighted by their singular values to this power.
        random_state: A seed, a NumPy generator, or None for a fresh seed.

    Attributes, once fitted:
        n_features_in_: The length of a vector.
        training_indices_: Which items of `X` were trained on. A large `X` is sampled.
        training_codes_: The packed codes that were learned for them. FSSH's follow the labels
            exactly, whereas `transform` only comes close; the papers search these.
    """

    n_bits: int
    as_printed: bool
    max_dimension: int
    weight_power: float
    random_state: Seed

    @abstractmethod
    def _own_settings(self) -> dict[str, Any]:
        """The method's name and its hyperparameters, as `TrainingSettings` takes them."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Only FSSH reads `y`."""
        if not isinstance(self.as_printed, bool | np.bool_):
            raise InvalidInput(f"as_printed must be True or False, not {self.as_printed!r}.")
        settings = TrainingSettings(
            bits=checked_number("n_bits", self.n_bits, *LIMITS["bits"]),
            seed=_seed(self.random_state),
            as_printed=bool(self.as_printed),
            **self._own_settings(),
        )
        method, items = hasher_class(settings), checked_items(X)
        choosing = choose_training_set(
            np.arange(len(items)),
            label_ids(y, len(items)) if method.supervised else {},
            settings,
            load_subspaces=lambda chosen: self._subspaces([items[n] for n in chosen]),
            load_frames=lambda chosen: [np.atleast_2d(items[n]) for n in chosen],
            are_plain_vectors=True,
        )
        try:
            chosen, data = finish(choosing)
            self.hasher_, self.training_codes_ = finish(method.train(data, settings))
        except CannotTrain as refusal:
            raise InvalidInput(str(refusal)) from None
        self.settings_, self.training_indices_ = settings, chosen
        self.n_features_in_: int = items[0].shape[-1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """uint8 (n, n_bits / 8, rounded up), as faiss's binary indexes take them."""
        return np.concatenate([self.hasher_.encode(batch) for batch in self._batches(X)])

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """The same as `fit`, then `transform`."""
        return self.fit(X, y).transform(X)

    def margins(self, X: Any) -> np.ndarray:
        """(n, n_bits): the real values whose signs are the bits."""
        return np.concatenate([self.hasher_.margins(batch) for batch in self._batches(X)])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`deep` changes nothing, since no parameter is an estimator."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - (known := self.get_params()).keys():
            raise InvalidInput(
                f"{type(self).__name__} has no parameter {min(unknown)!r}. "
                f"Choose from {', '.join(known)}."
            )
        vars(self).update(params)
        return self

    def save(self, path: str | os.PathLike) -> None:
        """Write the fitted estimator to exactly this path, as an `.npz` file without pickles."""
        self._check_fitted()
        params = self.get_params()
        if not isinstance(self.random_state, Integral | None):
            params["random_state"] = self.settings_.seed
        header = {
            "format": _FORMAT,
            "estimator": type(self).__name__,
            "params": params,
            "settings": asdict(self.settings_),
            "n_features": self.n_features_in_,
        }
        # NumPy's scalars are not JSON's, but each holds one that is.
        text = json.dumps(header, default=lambda scalar: scalar.item())
        with open(path, "wb") as file:
            np.savez(
                file,
                allow_pickle=False,
                header=text,
                training_indices=self.training_indices_,
                training_codes=self.training_codes_,
                **self.hasher_.arrays(),
            )

    @classmethod
    def load(cls, path: str | os.PathLike) -> Self:
        """Read what `save` wrote. Nothing in the file is executed."""
        try:
            with open(path, "rb") as file, np.load(file, allow_pickle=False) as saved:
                arrays = dict(saved)
            header = json.loads(arrays.pop("header").item())
            if header["format"] > _FORMAT:
                raise InvalidInput(f"{path} was saved by a newer Subspace. Please upgrade.")
            if (name := header["estimator"]) != cls.__name__:
                raise InvalidInput(f"{path} holds {name}. Load it with {name}.load.")
            estimator = cls(**header["params"])
            estimator.settings_ = TrainingSettings(**header["settings"])
            estimator.training_indices_ = arrays.pop("training_indices")
            estimator.training_codes_ = arrays.pop("training_codes")
            estimator.hasher_ = hasher_class(estimator.settings_).from_arrays(arrays)
            estimator.n_features_in_ = header["n_features"]
        except InvalidInput:
            raise
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InvalidInput(f"{path} is not a saved estimator, or is damaged.") from error
        return estimator

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is there to be imported.
        from sklearn import utils  # type: ignore[import-untyped]

        return utils.Tags(
            estimator_type=None,
            target_tags=utils.TargetTags(required=isinstance(self, FSSH)),
            transformer_tags=utils.TransformerTags(preserves_dtype=[]),
            input_tags=utils.InputTags(three_d_array=True),
        )

    def _check_fitted(self) -> None:
        if not hasattr(self, "hasher_"):
            raise NotFitted(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _batches(self, X: Any) -> Iterator[Subspaces]:
        self._check_fitted()
        items = checked_items(X)
        if (n_features := items[0].shape[-1]) != self.n_features_in_:
            raise InvalidInput(
                f"X has {n_features} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        for begin in range(0, len(items), _BATCH):
            yield self._subspaces(items[begin : begin + _BATCH])

    def _subspaces(self, items: Items) -> Subspaces:
        dimension = checked_number("max_dimension", self.max_dimension, 1, 4096)
        power = checked_number("weight_power", self.weight_power, 0.0, 4.0)
        if items[0].ndim == 1:
            return Subspaces.of_lines(np.asarray(items))
        return Subspaces.of([fit_subspace(frames, dimension, power) for frames in items])


class _Hss(HashingEstimator):
    _method: ClassVar[str]

    def __init__(
        self,
        n_bits: int = TrainingSettings.bits,
        *,
        hinge_weight: float = TrainingSettings.hinge_weight,
        nuclear_weight: float = TrainingSettings.nuclear_weight,
        as_printed: bool = False,
        max_dimension: int = MAX_DIMENSION,
        weight_power: float = 0.5,
        random_state: Seed = 0,
    ) -> None:
        self.n_bits = n_bits
        self.hinge_weight = hinge_weight
        self.nuclear_weight = nuclear_weight
        self.as_printed = as_printed
        self.max_dimension = max_dimension
        self.weight_power = weight_power
        self.random_state = random_state

    def _own_settings(self) -> dict[str, Any]:
        return {
            "method": self._method,
            "hinge_weight": self.hinge_weight,
            "nuclear_weight": self.nuclear_weight,
        }


class HSSKSMM(_Hss):
    """Unsupervised hashing of subspaces with kernel support matrix machines (Zhou et al., 2020).

    `hinge_weight` is the paper's C, and `nuclear_weight` its τ. A vector and its opposite span
    one subspace, so they get one code. See `HashingEstimator` for the other parameters.
    """

    _method = "hss-ksmm"


class HSSSMM(_Hss):
    """As `HSSKSMM`, but with linear machines for subspaces of the commonest dimension."""

    _method = "hss-smm"


class FSSH(HashingEstimator):
    """Fast Scalable Supervised Hashing (Luo et al., 2018).

    `y` holds one label for each item. For several labels, give a 0/1 matrix (n, n_labels) or a
    set of labels for each item; items without any are not trained on.

    `variant` is "two-step", "one-step" or "deep". `mu` and `theta` weigh the objective's terms,
    `ridge` is the hash function's λ, and None leaves each to the method. `n_anchors` is the number
    of kernel features. See `HashingEstimator` for the other parameters.
    """

    def __init__(
        self,
        n_bits: int = TrainingSettings.bits,
        *,
        variant: str = "two-step",
        n_anchors: int = TrainingSettings.anchors,
        mu: float | None = None,
        theta: float | None = None,
        ridge: float | None = None,
        n_rounds: int = TrainingSettings.rounds,
        as_printed: bool = False,
        max_dimension: int = MAX_DIMENSION,
        weight_power: float = 0.5,
        random_state: Seed = 0,
    ) -> None:
        self.n_bits = n_bits
        self.variant = variant
        self.n_anchors = n_anchors
        self.mu = mu
        self.theta = theta
        self.ridge = ridge
        self.n_rounds = n_rounds
        self.as_printed = as_printed
        self.max_dimension = max_dimension
        self.weight_power = weight_power
        self.random_state = random_state

    def _own_settings(self) -> dict[str, Any]:
        if not isinstance(self.variant, str) or self.variant not in _FSSH_METHODS:
            raise InvalidInput(
                f"variant must be one of {', '.join(_FSSH_METHODS)}, not {self.variant!r}."
            )
        return {
            "method": _FSSH_METHODS[self.variant],
            "anchors": checked_number("n_anchors", self.n_anchors, *LIMITS["anchors"]),
            "rounds": checked_number("n_rounds", self.n_rounds, *LIMITS["rounds"]),
            "mu": self.mu,
            "theta": self.theta,
            "ridge": self.ridge,
        }


def _seed(random_state: Seed) -> int:
    low, high = LIMITS["seed"]
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(high))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(high))
    # scikit-learn's seeds go up to twice as high as ours.
    return checked_number("random_state", random_state, low, 2**32 - 1) % (high + 1)
