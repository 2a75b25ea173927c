"""What an MP4 or QuickTime file's boxes say about why it plays badly or not at all."""

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")


class _Box(NamedTuple):
    name: bytes
    content: int
    end: int


def is_cut_short(path: Path) -> bool:
    """Whether a box runs past the end of the file. False for other formats."""
    with path.open("rb") as file:
        boxes = _top_boxes(file)
        return bool(boxes) and boxes[-1].end > os.fstat(file.fileno()).st_size


def why_unplayable(path: Path) -> str | None:
    with path.open("rb") as file:
        boxes = _top_boxes(file)
        if not boxes:
            return None
        movies = [box for box in boxes if box.name == b"moov"]
        if not movies:
            return "The file ends before its index, as when a recording or copy is interrupted."
        handlers = set()
        for handler in _descend(file, movies[0], b"trak", b"mdia", b"hdlr"):
            file.seek(handler.content + 8)
            handlers.add(file.read(4))
    if b"soun" in handlers and b"vide" not in handlers:
        return "It has sound but no picture."
    return None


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
