"""The methods' names and the choices that training takes. Light enough for `--help` to import."""

from dataclasses import dataclass
from typing import Any

from subspace_gui.errors import SubspaceError

METHOD_TITLES = {
    "hss-ksmm": "HSS-KSMM",
    "hss-smm": "HSS-SMM",
    "fssh-ts": "FSSH two-step",
    "fssh-os": "FSSH one-step",
    "fssh-deep": "FSSH deep",
}
EXACT = "exact"
BASELINE_TITLES = {EXACT: "Exact search", "bss": "BSS", "glh": "GLH", "itq": "ITQ", "lsh": "LSH"}
"""They are only evaluated."""
ALL_TITLES = METHOD_TITLES | BASELINE_TITLES
LIMITS: dict[str, tuple[Any, Any]] = {
    "bits": (1, 4096),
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
    anchors: int = 2000
    """FSSH: how many examples the kernel features are measured against."""
    as_printed: bool = False
    """Without our changes to the method."""

    def __post_init__(self) -> None:
        if self.method not in ALL_TITLES:
            known = ", ".join(ALL_TITLES)
            raise SubspaceError(f"There is no method {self.method!r}. Choose from {known}.")
        for name, (low, high) in LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise SubspaceError(f"{name} must be from {low} to {high}, not {value}.")

    @property
    def title(self) -> str:
        return f"{ALL_TITLES[self.method]}{' as printed' * self.as_printed}, {self.bits} bits"
