"""The registry of hashing methods, and the choices that training takes.

It is light enough for `--help` to import: an implementation is loaded only when it is used.
"""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from subspace_gui.core.errors import SubspaceError


class InvalidInput(SubspaceError, ValueError):
    """Data, a parameter or a saved file cannot be used. scikit-learn expects a `ValueError`."""


class Method(NamedTuple):
    name: str
    title: str
    hasher: str
    """Its `Hasher` class, as "module:name"."""
    options: tuple[str, ...] = ()
    """The fields of `TrainingSettings` that only some methods read, and this one does."""
    printed_hasher: str | None = None
    """Another class for the method exactly as its paper prints it, if that needs one."""
    is_baseline: bool = False
    """A baseline is only evaluated."""


_HSS, _FSSH = ("hinge_weight", "nuclear_weight"), ("anchors", "mu", "theta", "ridge", "rounds")
_METHODS = [
    Method("hss-ksmm", "HSS-KSMM", ".hss_ksmm:HssKsmm", _HSS, ".hss_printed:PrintedKsmm"),
    Method("hss-smm", "HSS-SMM", ".hss_smm:HssSmm", _HSS, ".hss_smm:PrintedSmm"),
    Method("fssh-ts", "FSSH two-step", ".fssh:FsshTwoStep", _FSSH),
    Method("fssh-os", "FSSH one-step", ".fssh:FsshOneStep", _FSSH),
    Method("fssh-deep", "FSSH deep", ".fssh_deep:FsshDeep", _FSSH),
    Method("bss", "BSS", ".baselines:Bss", is_baseline=True),
    Method("glh", "GLH", ".baselines:Glh", is_baseline=True),
    Method("itq", "ITQ", ".baselines:Itq", is_baseline=True),
    Method("lsh", "LSH", ".baselines:Lsh", is_baseline=True),
]
METHODS = {method.name: method for method in _METHODS}
METHOD_TITLES = {each.name: each.title for each in _METHODS if not each.is_baseline}
EXACT = "exact"
ALL_TITLES = METHOD_TITLES | {EXACT: "Exact search"} | {m.name: m.title for m in _METHODS}
LIMITS: dict[str, tuple[Any, Any]] = {
    "bits": (1, 4096),
    "seed": (0, 2**31 - 1),
    "hinge_weight": (0.001, 1000.0),
    "nuclear_weight": (0.0, 1000.0),
    "anchors": (2, 4000),
    "mu": (1e-6, 1e12),
    "theta": (1e-6, 1e12),
    "ridge": (1e-6, 1e12),
    "rounds": (1, 1000),
}
"""A setting whose limits are both whole numbers must be one too."""
HYPERPARAMETERS = (*_HSS, *_FSSH)


def checked_number(name: str, value: Any, low: float, high: float) -> Any:
    """As a plain `int` if both limits are, or else as a `float`. NumPy's numbers are welcome."""
    is_whole = isinstance(low, int) and isinstance(high, int)
    is_number = isinstance(value, Integral if is_whole else Real) and not isinstance(value, bool)
    if not is_number or not low <= value <= high:
        kind = f"a whole number from {low} to {high}" if is_whole else f"from {low:g} to {high:g}"
        raise InvalidInput(f"{name} must be {kind}, not {value!r}.")
    return int(value) if is_whole else float(value)


@dataclass(frozen=True)
class TrainingSettings:
    method: str = "hss-ksmm"
    bits: int = 256
    seed: int = 0
    hinge_weight: float = 3.0
    """HSS: C, the price of an example inside the margin."""
    nuclear_weight: float = 1.0
    """HSS: τ, the pull towards low-rank hash functions."""
    anchors: int = 2000
    """FSSH: how many examples the kernel features are measured against."""
    as_printed: bool = False
    """Without our changes to the method."""
    mu: float | None = None
    """FSSH: μ, the pull of a code towards its labels'. None leaves it to the method."""
    theta: float | None = None
    """FSSH: θ, the pull of a code towards its features'. None leaves it to the method."""
    ridge: float | None = None
    """FSSH: λ, which regularises the hash function. None leaves it to the method."""
    rounds: int = 5
    """FSSH: how often the W, G and B steps are taken."""

    def __post_init__(self) -> None:
        if self.method not in ALL_TITLES:
            known = ", ".join(ALL_TITLES)
            raise SubspaceError(f"There is no method {self.method!r}. Choose from {known}.")
        for name, limits in LIMITS.items():
            # Only a setting whose default is None may be None.
            if (value := getattr(self, name)) is not None or getattr(type(self), name) is not None:
                object.__setattr__(self, name, checked_number(name, value, *limits))

    @property
    def title(self) -> str:
        return f"{ALL_TITLES[self.method]}{' as printed' * self.as_printed}, {self.bits} bits"
