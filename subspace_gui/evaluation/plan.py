"""What to compare. Light enough for `--help` to import."""

from dataclasses import dataclass

from subspace_gui.core.choices import check_choice
from subspace_gui.core.errors import SubspaceError
from subspace_gui.hashing.methods import ALL_TITLES, TrainingSettings

USUAL_METHODS = ("hss-ksmm", "fssh-ts", "exact", "itq", "lsh")
VARIANTS = ("ours", "printed", "both")


@dataclass(frozen=True)
class Plan:
    """The same plan on the same data gives the same figures, apart from times."""

    methods: tuple[str, ...] = ()
    """None given means the usual ones that the data allows."""
    bits: tuple[int, ...] = (16, 32, 64)
    query_dims: tuple[int, ...] = (1, 4, 9, 13)
    seed: int = 0
    seeds: int = 1
    """How many, counting up from `seed`. Each has its own split."""
    variant: str = "ours"
    """Whether HSS and FSSH run with our changes, exactly as printed, or both ways."""
    depth: int = 100
    """K in mAP@K, and N in precision at N."""

    def __post_init__(self) -> None:
        check_choice("The variant", self.variant, VARIANTS)
        for method in self.methods:
            check_choice("A method", method, tuple(ALL_TITLES))
        for bits in self.bits:
            TrainingSettings(bits=bits, seed=self.seed + max(self.seeds - 1, 0))
        if self.depth > 10**9:
            raise SubspaceError(f"depth must be at most {10**9:,}.")
        for name in ("bits", "query_dims", "seeds", "depth"):
            value = getattr(self, name)
            if min(value if isinstance(value, tuple) else [value], default=0) < 1 or self.seed < 0:
                raise SubspaceError(f"{name} must be at least 1, and seed at least 0.")
