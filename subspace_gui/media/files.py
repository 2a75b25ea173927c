"""Which files are media, and finding them."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from subspace_gui.errors import UnreadableMedia


class MediaType(StrEnum):
    VIDEO = "video"
    PICTURE = "picture"
    ARRAY = "array"


VIDEO_SUFFIXES = (
    ".3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .m2t .m2ts .m2v .m4v .mkv .mod .mov .mp4 .mpeg "
    ".mpg .mts .mxf .ogv .qt .rm .rmvb .tod .ts .vob .webm .wmv"
).split()
PICTURE_SUFFIXES = (
    ".avif .bmp .heic .heif .hif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tga .tif "
    ".tiff .webp"
).split()
MAX_DEPTH = 100

_TYPES = (
    dict.fromkeys(VIDEO_SUFFIXES, MediaType.VIDEO)
    | dict.fromkeys(PICTURE_SUFFIXES, MediaType.PICTURE)
    | {".npz": MediaType.ARRAY}
)
# Thumbnail caches and waste baskets of NAS boxes, Windows and macOS archives.
_SKIPPED_FOLDERS = {
    "@eadir", "@__thumb", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "__macosx",
    "system volume information",
}  # fmt: skip
_SIDECAR_SUFFIXES = (".xmp", ".XMP")
_FINGERPRINT_BYTES = 65536


@dataclass(frozen=True, slots=True)
class FoundFile:
    """A media file, or a file or folder that could not be looked at and has a `problem`."""

    relative: str
    """Below the root, with forward slashes; "." if the root is the file."""
    size: int = 0
    modified_ns: int = 0
    problem: str | None = None
    sidecar_ns: int = 0
    """Changes whenever one of its XMP sidecars does. 0 if it has none."""


def media_type(name: str | Path) -> MediaType | None:
    return _TYPES.get(os.path.splitext(name)[1].lower())


def is_passed_over(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SKIPPED_FOLDERS


def is_sidecar(name: str) -> bool:
    return name.endswith(_SIDECAR_SUFFIXES)


def walk(root: Path, skip: frozenset[Path] = frozenset()) -> Iterator[FoundFile]:
    """The media at or below `root`, except at the paths in `skip`. A missing root has none."""
    if os.path.isfile(root):
        status = root.stat()
        sidecar_ns = _sidecar_ns(root.name, {path.name: path for path in find_sidecars(root)})
        yield FoundFile(".", status.st_size, status.st_mtime_ns, None, sidecar_ns)
        return
    if not os.path.isdir(root):
        return
    skipped = {str(path) for path in skip}
    inside = os.path.join(os.path.realpath(root), "")
    visited: set[str] = set()
    pending = [(str(root), "")]
    while pending:
        folder, prefix = pending.pop()
        if prefix.count("/") > MAX_DEPTH:
            yield FoundFile(prefix.rstrip("/"), problem=f"It is over {MAX_DEPTH} folders deep.")
            continue
        # Links are followed, but into each real folder only once.
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield FoundFile(prefix.rstrip("/") or ".", problem=describe_os_error(error))
            continue
        subfolders = []
        sidecars = {e.name: e for e in entries if is_sidecar(e.name)}
        for entry in entries:
            if is_passed_over(entry.name) or entry.path in skipped:
                continue
            try:
                if entry.is_dir():
                    reached_anyway = entry.is_symlink() and (
                        os.path.join(os.path.realpath(entry.path), "").startswith(inside)
                    )
                    if not reached_anyway:
                        subfolders.append((entry.path, f"{prefix}{entry.name}/"))
                elif media_type(entry.name) and entry.is_file():
                    status = entry.stat()
                    stamps = status.st_mtime_ns, None, _sidecar_ns(entry.name, sidecars)
                    yield FoundFile(prefix + entry.name, status.st_size, *stamps)
            except OSError as error:
                yield FoundFile(prefix + entry.name, problem=describe_os_error(error))
        pending += reversed(subfolders)


def _sidecar_names(name: str) -> Iterator[str]:
    """digiKam adds to a photo's name, and Lightroom replaces its ending."""
    if media_type(name) == MediaType.PICTURE:
        for stem in (name, os.path.splitext(name)[0]):
            yield from (stem + suffix for suffix in _SIDECAR_SUFFIXES)


def _sidecar_ns(name: str, sidecars: Mapping[str, os.DirEntry[str] | Path]) -> int:
    stamp = 0
    for each in _sidecar_names(name) if sidecars else ():
        if each in sidecars and sidecars[each].is_file():
            stamp = (31 * stamp + sidecars[each].stat().st_mtime_ns) % 2**63
    return stamp


def find_sidecars(photo: Path) -> list[Path]:
    found = filter(os.path.isfile, map(photo.with_name, _sidecar_names(photo.name)))
    # Where case does not matter, both endings name one file.
    return list({path.name.casefold(): path for path in reversed(list(found))}.values())[::-1]


def fingerprint(path: Path) -> bytes:
    """A digest of the size and of three places in the file: enough to know it after a move."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        digest = hashlib.blake2b(str(size).encode(), digest_size=16)
        for offset in sorted({0, size // 2, max(0, size - _FINGERPRINT_BYTES)}):
            file.seek(offset)
            digest.update(file.read(_FINGERPRINT_BYTES))
    return digest.digest()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Goes around a decoder. Those only say that they failed, so plain causes are named here."""
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise UnreadableMedia("The file is empty.")
        yield
    except OSError as error:
        raise UnreadableMedia(describe_os_error(error)) from error


def check_readable(path: Path) -> None:
    with reading(path):
        pass


def describe_os_error(error: OSError) -> str:
    return f"It cannot be read: {(error.strerror or str(error)).lower()}."
