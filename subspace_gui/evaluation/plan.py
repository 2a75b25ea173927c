"""What to compare. Light enough for `--help` to import."""

import re
from dataclasses import dataclass, field

from subspace_gui.core.choices import check_choice
from subspace_gui.core.errors import SubspaceError
from subspace_gui.hashing.methods import (
    ALL_TITLES,
    HYPERPARAMETERS,
    LIMITS,
    METHODS,
    checked_number,
)

USUAL_METHODS = ("hss-ksmm", "fssh-ts", "exact", "itq", "lsh")
VARIANTS = ("ours", "printed", "both")
EVALUATED_RANKINGS = ("hamming", "refined", "both")

_LARGEST = 10**9


@dataclass(frozen=True)
class Plan:
    """The same plan on the same data gives the same figures, apart from times."""

    methods: tuple[str, ...] = ()
    """None given means the usual ones that the data allows."""
    bits: tuple[int, ...] = (16, 32, 64)
    query_dims: tuple[int, ...] = (1, 4, 9, 13)
    seed: int = 0
    seeds: int = 1
    """How many, counting up from `seed`. Each has its own split, unless the data brings one."""
    variant: str = "ours"
    """Whether HSS and FSSH run with our changes, exactly as printed, or both ways."""
    depth: int = 100
    """K in mAP@K, and N in precision at N."""
    ranking: str = "hamming"
    """Whether the codes rank alone, propose a shortlist as in a search, or both."""
    hyperparameters: dict[str, float] = field(default_factory=dict)
    """Each goes to the methods that read it."""

    def __post_init__(self) -> None:
        check_choice("The variant", self.variant, VARIANTS)
        check_choice("The ranking", self.ranking, EVALUATED_RANKINGS)
        for method in self.methods:
            check_choice("A method", method, tuple(ALL_TITLES))
        methods = [METHODS[name] for name in self.methods or USUAL_METHODS if name in METHODS]
        for name in self.hyperparameters:
            check_choice("A hyperparameter", name, HYPERPARAMETERS)
            if not any(name in method.options for method in methods):
                raise SubspaceError(f"None of the chosen methods has the hyperparameter {name}.")
        # NumPy's numbers become plain ones here, so that a run can be saved as JSON.
        seeds = checked_number("seeds", self.seeds, 1, _LARGEST)
        checked = {
            "bits": _several("bits", self.bits, *LIMITS["bits"]),
            "query_dims": _several("query_dims", self.query_dims, 1, _LARGEST),
            "seed": checked_number("seed", self.seed, 0, LIMITS["seed"][1] - seeds + 1),
            "seeds": seeds,
            "depth": checked_number("depth", self.depth, 1, _LARGEST),
            "hyperparameters": {
                name: checked_number(name, value, *LIMITS[name])
                for name, value in self.hyperparameters.items()
            },
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def rankings(self) -> tuple[str, ...]:
        return EVALUATED_RANKINGS[:2] if self.ranking == "both" else (self.ranking,)


def _several(name: str, values: object, low: int, high: int) -> tuple[int, ...]:
    """One number stands for a list of one."""
    try:
        listed = list(values)  # type: ignore[call-overload]
    except TypeError:
        listed = [values]
    if not listed:
        raise SubspaceError(f"{name} must hold at least one number.")
    return tuple(dict.fromkeys(checked_number(name, value, low, high) for value in listed))


def parse_hyperparameters(text: str) -> dict[str, float]:
    """From text such as "anchors=500, ridge=0.1"."""
    parsed: dict[str, float] = {}
    for part in filter(str.strip, re.split("[,;]", text)):
        name, _, value = map(str.strip, part.partition("="))
        try:
            parsed[name.replace("-", "_")] = int(value) if value.isdecimal() else float(value)
        except ValueError:
            raise SubspaceError(
                f"Hyperparameters are written as anchors=500, ridge=0.1, unlike “{part.strip()}”."
            ) from None
    return parsed


def format_hyperparameters(hyperparameters: dict[str, float]) -> str:
    return ", ".join(f"{name}={value:.12g}" for name, value in hyperparameters.items())
