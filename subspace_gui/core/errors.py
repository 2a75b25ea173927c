"""Expected problems. Their messages are written for the user; any other exception is a bug."""


class SubspaceError(Exception):
    """Something the user can act on. The message names the cause and, if there is one, the fix."""


class UnreadableMedia(SubspaceError):
    """One file cannot be used. Indexing lists it and goes on."""


class CannotTrain(SubspaceError):
    """The items do not give the method anything to learn from."""


class ModelUnavailable(SubspaceError):
    """A pretrained network is missing, damaged, or cannot be downloaded."""


class DownloadFailed(ModelUnavailable):
    def __init__(self, title: str, cause: str, way_out: str) -> None:
        super().__init__(
            f"{title} could not be downloaded from Hugging Face ({cause}). "
            f"If this computer is offline: {way_out}"
        )
        self.cause = cause


class LibraryError(SubspaceError):
    """A library cannot be opened or written."""


class LibraryBusy(LibraryError):
    """Another program is writing to the library."""
