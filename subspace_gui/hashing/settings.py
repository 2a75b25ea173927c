"""The methods' names and the choices that training takes. Light enough for `--help` to import."""

from dataclasses import dataclass
from typing import Any

from subspace_gui.errors import SubspaceError

METHOD_TITLES = {
    "hss-ksmm": "HSS-KSMM",
    "fssh-ts": "FSSH two-step",
    "fssh-os": "FSSH one-step",
}
LIMITS: dict[str, tuple[Any, Any]] = {
    "bits": (1, 1024),
    "seed": (0, 2**31 - 1),
    "hinge_weight": (0.001, 1000),
    "nuclear_weight": (0, 1000),
    "anchors": (2, 4000),
}


@dataclass(frozen=True)
class TrainingSettings:
    method: str = "hss-ksmm"
    bits: int = 256
    seed: int = 0
    hinge_weight: float = 3.0
    """HSS: C, the price of an example inside the margin."""
    nuclear_weight: float = 1.0
    """HSS: τ, the pull towards low-rank hash functions."""
    anchors: int = 1000
    """FSSH: how many examples the kernel features are measured against."""

    def __post_init__(self) -> None:
        if self.method not in METHOD_TITLES:
            known = ", ".join(METHOD_TITLES)
            raise SubspaceError(f"There is no method {self.method!r}. Choose from {known}.")
        for name, (low, high) in LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise SubspaceError(f"{name} must be from {low} to {high}, not {value}.")

    @property
    def title(self) -> str:
        return f"{METHOD_TITLES[self.method]}, {self.bits} bits"
