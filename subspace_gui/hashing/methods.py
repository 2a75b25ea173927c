"""Each method's implementation, by the name that the command line and the library use."""

from subspace_gui.hashing.fssh import FsshOneStep, FsshTwoStep
from subspace_gui.hashing.hasher import Hasher
from subspace_gui.hashing.hss_ksmm import HssKsmm

METHODS: dict[str, type[Hasher]] = {
    "hss-ksmm": HssKsmm,
    "fssh-ts": FsshTwoStep,
    "fssh-os": FsshOneStep,
}
