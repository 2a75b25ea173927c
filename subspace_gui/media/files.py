"""Which files are media, and finding them."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from subspace_gui.core.errors import UnreadableMedia
from subspace_gui.media.signatures import Signature, signature_of


class MediaType(StrEnum):
    VIDEO = "video"
    PICTURE = "picture"
    ARRAY = "array"


VIDEO_SUFFIXES = (
    ".264 .265 .3g2 .3gp .apng .asf .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .m2t .m2ts "
    ".m2v .m4v .mkv .mod .mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .rm .rmvb .tod .ts .vob .webm "
    ".wmv .wtv .y4m"
).split()
RAW_SUFFIXES = (
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef "
    ".raf .rw2 .rwl .sr2 .srf .srw"
).split()
PICTURE_SUFFIXES = (
    ".avif .bmp .dpx .exr .heic .heif .hif .jfif .jp2 .jpe .jpeg .jpg .jxl .pbm .pgm .png .pnm "
    ".ppm .psd .tga .tif .tiff .webp"
).split() + RAW_SUFFIXES
UNSUPPORTED_VIDEO = {
    ".braw": "Blackmagic RAW", ".r3d": "REDCODE RAW", ".crm": "Canon Cinema RAW Light",
    ".nev": "Nikon N-RAW", ".mlv": "Magic Lantern video", ".cine": "Phantom Cine",
}  # fmt: skip
UNSUPPORTED_PICTURES = {
    ".ari": "ARRIRAW", ".arx": "ARRIRAW", ".cin": "Cineon", ".x3f": "Sigma X3F",
    ".psb": "Photoshop's large format", ".xcf": "GIMP's format", ".kra": "Krita's format",
    ".afphoto": "Affinity Photo's format", ".jxr": "JPEG XR", ".wdp": "JPEG XR", ".bpg": "BPG",
    ".pcx": "PCX", ".pcd": "Photo CD", ".gpr": "GoPro RAW",
}  # fmt: skip
MAX_DEPTH = 100

_TYPES = (
    dict.fromkeys([*VIDEO_SUFFIXES, *UNSUPPORTED_VIDEO], MediaType.VIDEO)
    | dict.fromkeys([*PICTURE_SUFFIXES, *UNSUPPORTED_PICTURES], MediaType.PICTURE)
    | {".npz": MediaType.ARRAY}
)
# Thumbnail caches and waste baskets of NAS boxes, Windows and macOS archives.
_SKIPPED_FOLDERS = {
    "@eadir", "@__thumb", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "__macosx",
    "system volume information",
}  # fmt: skip
# Folders that other programs treat as one file. They are full of previews, proxies and icons.
_MEDIA_PACKAGES = (
    ".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", ".migratedaplibrary",
    ".lrlibrary", ".cocatalog", ".fcpbundle", ".imovielibrary", ".tvlibrary",
)  # fmt: skip
_OTHER_PACKAGES = (
    ".app", ".framework", ".bundle", ".lrdata", ".lrcat-data", ".musiclibrary", ".theater",
    ".fcpcache", ".rtfd", ".pages", ".numbers", ".key", ".xcassets",
)  # fmt: skip
_PACKAGE = "It is another program's library, so it was skipped. Add it by itself to index it."
# Sidecars, a camera's tiny JPEG of a clip, and music, which comes in the same containers as video.
_NEVER_MEDIA = (
    ".xmp", ".aae", ".ini", ".thm", ".m4a", ".m4b", ".m4p", ".m4r", ".mka", ".wma", ".weba", ".3ga"
)  # fmt: skip
_SIDECAR_SUFFIXES = (".xmp", ".XMP")
_PICASA_FILES = (".picasa.ini", "Picasa.ini", "picasa.ini")


class FoundFile(NamedTuple):
    """A media file, or a file or folder that could not be looked at and has a `problem`."""

    relative: str
    """Below the root, with forward slashes; "." if the root is the file."""
    size: int = 0
    modified_ns: int = 0
    sidecar_ns: int = 0
    """Changes whenever one of its XMP sidecars, or Picasa's file, does. 0 if it has none."""
    changed_ns: int = 0
    """The system's own record of the last change, which programs cannot set back."""
    inode: int = 0
    """0 where listing a folder does not give it, as on Windows."""
    problem: str | None = None
    has_known_ending: bool = True
    """If not, only its content can say whether it is media."""


def media_type(name: str | Path) -> MediaType | None:
    """By its ending."""
    # A rescan asks this twice for every file, and `splitext` is three times as slow.
    text = os.fspath(name)
    return _TYPES.get(text[text.rfind(".") :].lower())


def content_type(path: Path) -> MediaType | None:
    """By what the file holds or, where that says nothing, by its ending."""
    if (signature := signature_of(path) if path.is_file() else None) is None:
        return media_type(path)
    return MediaType.VIDEO if signature is Signature.VIDEO else MediaType.PICTURE


def _is_passed_over(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SKIPPED_FOLDERS


def is_scanned(below_root: Path) -> bool:
    """Whether a scan comes to this path. If not, it is hidden, a cache, or in a package."""
    packages = _MEDIA_PACKAGES + _OTHER_PACKAGES
    return not any(_is_passed_over(n) or n.lower().endswith(packages) for n in below_root.parts)


class Folder(NamedTuple):
    """What one folder holds. The files' `relative` paths are their names."""

    files: list[FoundFile]
    subfolders: list[str]


def list_folder(path: str) -> Folder:
    with os.scandir(path) as listing:
        entries = [e for e in listing if e.name in _PICASA_FILES or not _is_passed_over(e.name)]
    sidecars = {entry.name: entry for entry in entries if entry.name.endswith(_SIDECAR_SUFFIXES)}
    sidecars |= {entry.name: entry for entry in entries if entry.name in _PICASA_FILES}
    folder = Folder([], [])
    for entry in sorted(entries, key=lambda entry: entry.name):
        is_known = media_type(entry.name) is not None
        try:
            if entry.is_dir():
                if entry.name.lower().endswith(_MEDIA_PACKAGES):
                    folder.files.append(FoundFile(entry.name, problem=_PACKAGE))
                elif not entry.name.lower().endswith(_OTHER_PACKAGES):
                    folder.subfolders.append(entry.name)
            elif (is_known or not entry.name.lower().endswith(_NEVER_MEDIA)) and entry.is_file():
                sidecar_ns = _sidecar_ns(entry.name, sidecars)
                folder.files.append(_found(entry.name, entry.stat(), sidecar_ns, is_known))
        except OSError as error:
            folder.files.append(FoundFile(entry.name, problem=describe_os_error(error)))
    return folder


def _found(name: str, status: os.stat_result, sidecar_ns: int, is_known: bool = True) -> FoundFile:
    stamps = status.st_mtime_ns, sidecar_ns, status.st_ctime_ns
    return FoundFile(name, status.st_size, *stamps, inode_of(status), None, is_known)


def inode_of(status: os.stat_result) -> int:
    """As a number that SQLite can hold."""
    return status.st_ino % 2**63


def walk(root: Path) -> Iterator[FoundFile]:
    """The media at or below `root`. A missing root has none."""
    return (f for f in walk_all(root) if f.has_known_ending or content_type(root / f.relative))


def walk_all(root: Path, skip: frozenset[Path] = frozenset()) -> Iterator[FoundFile]:
    """Also the files with unknown endings, which are not opened. `skip` has paths to leave out."""
    skipped = {path.relative_to(root).as_posix() for path in skip if root in path.parents}
    for prefix, files in walk_folders(root, list_folder, skipped):
        for name, *facts in files:
            if (relative := (prefix + name).removesuffix("/.")) not in skipped:
                yield FoundFile(relative, *facts)  # type: ignore[arg-type]


def walk_folders(
    root: Path, list_: Callable[[str], Folder], skipped: Collection[str] = ()
) -> Iterator[tuple[str, list[FoundFile]]]:
    """Each folder's path below `root`, ending in a slash, and its files. "." is itself."""
    if os.path.isfile(root):
        with suppress(FileNotFoundError):
            beside = (*find_sidecars(root), *find_picasa_files(root.parent))
            status, sidecars = root.stat(), {path.name: path for path in beside}
            yield "", [_found(".", status, _sidecar_ns(root.name, sidecars))]
    real_root, visited = os.path.join(os.path.realpath(root), ""), set()
    pending = [(str(root), "")] if os.path.isdir(root) else []
    while pending:
        path, prefix = pending.pop()
        # Links are followed, but into each real folder once, and by its own path if it has one.
        real = os.path.join(os.path.realpath(path), "")
        if real in visited or (prefix and real.startswith(real_root) and os.path.islink(path)):
            continue
        visited.add(real)
        try:
            files, subfolders = list_(path)
        except OSError as error:
            files, subfolders = [FoundFile(".", problem=describe_os_error(error))], []
        if prefix.count("/") > MAX_DEPTH:
            files = [FoundFile(".", problem=f"It is over {MAX_DEPTH} folders deep.")]
            subfolders = []
        yield prefix, files
        below = (name for name in reversed(subfolders) if prefix + name not in skipped)
        pending += [(os.path.join(path, name), f"{prefix}{name}/") for name in below]


def _sidecar_names(name: str) -> Iterator[str]:
    """digiKam adds to a photo's name, and Lightroom replaces its ending."""
    if media_type(name) != MediaType.ARRAY:
        for stem in (name, os.path.splitext(name)[0]):
            yield from (stem + suffix for suffix in _SIDECAR_SUFFIXES)


def _sidecar_ns(name: str, sidecars: Mapping[str, os.DirEntry[str] | Path]) -> int:
    if not sidecars:
        return 0
    stamp, picasa = 0, _PICASA_FILES if media_type(name) == MediaType.PICTURE else ()
    for each in (*_sidecar_names(name), *picasa):
        if each in sidecars and sidecars[each].is_file():
            stamp = (31 * stamp + sidecars[each].stat().st_mtime_ns) % 2**63
    return stamp


def find_sidecars(photo: Path) -> list[Path]:
    found = filter(os.path.isfile, map(photo.with_name, _sidecar_names(photo.name)))
    # Where case does not matter, both endings name one file.
    return list({path.name.casefold(): path for path in reversed(list(found))}.values())[::-1]


def find_picasa_files(folder: Path) -> list[Path]:
    return [folder / name for name in _PICASA_FILES if os.path.isfile(folder / name)]


def check_supported(path: Path) -> None:
    if name := (UNSUPPORTED_VIDEO | UNSUPPORTED_PICTURES).get(path.suffix.lower()):
        raise UnreadableMedia(f"{name} is unsupported. Export it in another format, and add that.")


def check_readable(path: Path) -> None:
    """Decoders only say that they failed, so the plain causes are ruled out first."""
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise UnreadableMedia("The file is empty.")
    except OSError as error:
        raise UnreadableMedia(describe_os_error(error)) from error


def describe_os_error(error: OSError) -> str:
    return f"It cannot be read: {(error.strerror or str(error)).lower()}."
