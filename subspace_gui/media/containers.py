"""What a video file's structure says about why it plays badly or not at all."""

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_MATROSKA, _MATROSKA_SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")


class _Box(NamedTuple):
    name: bytes
    content: int
    end: int


def is_cut_short(path: Path) -> bool:
    """Whether an MP4, QuickTime, AVI or Matroska file is smaller than it says."""
    with path.open("rb") as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(128)
        if head.startswith(b"RIFF"):
            # Written to a pipe, a file holds all ones where its length should be.
            return size < int.from_bytes(head[4:8], "little") < 0xFFFFFFFF
        if head.startswith(_MATROSKA):
            length = head.partition(_MATROSKA_SEGMENT)[2][:8]
            return length[:1] == b"\1" and size < int.from_bytes(length[1:]) < 2**56 - 1
        file.seek(0)
        return any(box.end > size for box in _top_boxes(file))


def why_unplayable(path: Path) -> str | None:
    with path.open("rb") as file:
        boxes = _top_boxes(file)
        if not boxes:
            return None
        movies = [box for box in boxes if box.name == b"moov"]
        if not movies:
            return "The file ends before its index, as when a recording or copy is interrupted."
        handlers = {_handler(file, track) for track in _descend(file, movies[0], b"trak")}
    if b"soun" in handlers and b"vide" not in handlers:
        return "It has sound but no picture."
    return None


def shown_parts(path: Path) -> list[tuple[float, float]]:
    """The start and length of each part of the stored video that an MP4's edit list shows.

    Trimming without re-encoding keeps the frames back to a keyframe, and hides them this way.
    """
    with path.open("rb") as file:
        for movie in (box for box in _top_boxes(file) if box.name == b"moov"):
            for track in _descend(file, movie, b"trak"):
                if _handler(file, track) == b"vide":
                    movie_scale = _timescale(file, movie, b"mvhd")
                    track_scale = _timescale(file, track, b"mdia", b"mdhd")
                    edits = _edits(file, track)
                    return [(start / track_scale, length / movie_scale) for length, start in edits]
    return []


def _edits(file: BinaryIO, track: _Box) -> list[tuple[int, int]]:
    content = _content(file, track, b"edts", b"elst")
    entry = struct.Struct(">Qq4x" if content[:1] == b"\1" else ">Ii4x")
    entries = content[8:][: max(0, len(content) - 8) // entry.size * entry.size]
    # A start of -1 is a pause, not a part.
    return [(length, start) for length, start in entry.iter_unpack(entries) if start >= 0]


def _timescale(file: BinaryIO, parent: _Box, *names: bytes) -> int:
    content = _content(file, parent, *names)
    return int.from_bytes(content[20:24] if content[:1] == b"\1" else content[12:16]) or 1


def _handler(file: BinaryIO, track: _Box) -> bytes:
    return _content(file, track, b"mdia", b"hdlr")[8:12]


def _content(file: BinaryIO, parent: _Box, *names: bytes) -> bytes:
    """The start of the first such box, or nothing."""
    if (box := next(_descend(file, parent, *names), None)) is None:
        return b""
    file.seek(box.content)
    return file.read(min(max(0, box.end - box.content), 4096))


def open_without_cover(path: Path) -> io.BufferedReader | None:
    """The file with its cover art hidden, if that comes before the film. Otherwise None.

    OpenCV plays the first picture stream, whichever it is.
    """
    with path.open("rb") as file:
        for movie in (box for box in _top_boxes(file) if box.name == b"moov"):
            for box in _boxes(file, movie.content, movie.end):
                if box.name == b"trak":
                    break
                if box.name == b"udta":
                    return io.BufferedReader(_PatchedFile(path, box.content - 4, b"free"))
    return None


class _PatchedFile(io.FileIO):
    """Reads as if a few bytes were different."""

    def __init__(self, path: Path, offset: int, patch: bytes) -> None:
        super().__init__(path)
        self._patch = dict(enumerate(patch, start=offset))

    def readinto(self, buffer: Any) -> int:
        begin = self.tell()
        count = super().readinto(buffer) or 0
        for offset, byte in self._patch.items():
            if begin <= offset < begin + count:
                buffer[offset - begin] = byte
        return count


def _top_boxes(file: BinaryIO) -> list[_Box]:
    if file.read(8)[4:] not in _FIRST_BOXES:
        return []
    return list(_boxes(file, 0, os.fstat(file.fileno()).st_size))


def _descend(file: BinaryIO, parent: _Box, *names: bytes) -> Iterator[_Box]:
    for box in _boxes(file, parent.content, parent.end):
        if box.name == names[0]:
            yield from _descend(file, box, *names[1:]) if names[1:] else [box]


def _boxes(file: BinaryIO, position: int, end: int) -> Iterator[_Box]:
    while position < end:
        file.seek(position)
        if len(header := file.read(16)) < 8:
            return
        size, name = struct.unpack(">I4s", header[:8])
        content = position + 8
        if size == 1:
            size, content = int.from_bytes(header[8:]), position + 16
        # Phones append their own data after the last box, and that is no damage.
        if not name.isalnum() or 0 < size < 8:
            return
        position = position + size if size else end
        yield _Box(name, content, position)
