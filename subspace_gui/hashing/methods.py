"""Each method's implementation, by the name that the command line and the library use."""

from subspace_gui.hashing.baselines import Bss, Glh, Itq, Lsh
from subspace_gui.hashing.fssh import FsshOneStep, FsshTwoStep
from subspace_gui.hashing.fssh_deep import FsshDeep
from subspace_gui.hashing.hasher import Hasher
from subspace_gui.hashing.hss_ksmm import HssKsmm
from subspace_gui.hashing.hss_printed import PrintedKsmm
from subspace_gui.hashing.hss_smm import HssSmm, PrintedSmm
from subspace_gui.hashing.settings import TrainingSettings

HASHERS: dict[str, type[Hasher]] = {
    "hss-ksmm": HssKsmm,
    "hss-smm": HssSmm,
    "fssh-ts": FsshTwoStep,
    "fssh-os": FsshOneStep,
    "fssh-deep": FsshDeep,
    "bss": Bss,
    "glh": Glh,
    "itq": Itq,
    "lsh": Lsh,
}
# FSSH as printed has the same arrays as ours, and differs only in training.
_AS_PRINTED: dict[str, type[Hasher]] = {"hss-ksmm": PrintedKsmm, "hss-smm": PrintedSmm}


def hasher_class(settings: TrainingSettings) -> type[Hasher]:
    return (HASHERS | _AS_PRINTED if settings.as_printed else HASHERS)[settings.method]
