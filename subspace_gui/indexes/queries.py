"""What the user searches with: one type for each kind of query, and getting its pictures."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subspace_gui.core.boxes import Box
from subspace_gui.core.choices import FACES
from subspace_gui.core.errors import SubspaceError, UnreadableMedia
from subspace_gui.core.isolation import isolated_stream
from subspace_gui.core.progress import Checkpoint
from subspace_gui.core.wording import printable
from subspace_gui.library.items import Item
from subspace_gui.media.files import MediaType, content_type, walk
from subspace_gui.media.frames import Frame
from subspace_gui.media.opening import clip_frames, picture_at
from subspace_gui.media.photos import read_photo
from subspace_gui.media.pictures import Photo, crop

FileNamer = Callable[[Path], object]
"""Gives what stands for a query's file in its key."""


class Query:
    @property
    def index(self) -> str | None:
        """The only index that it can be asked of, if there is one."""
        return None

    @property
    def paths(self) -> tuple[Path, ...]:
        """Its files, if it has any."""
        match self:
            case SetQuery(members):
                return members
            case PictureQuery(Path() as path) | ClipQuery(path) | VectorsQuery(path):
                return (path,)
        return ()

    def key(self, index: str, name: FileNamer) -> str:
        """The same whenever the same thing is asked. Marks are stored under it."""
        return self._digest(index, name)

    def label_hints(self) -> tuple[str, ...]:
        """What its label may be, likeliest first: the names of the folders around its file."""
        for path in map(Path.absolute, self.paths):
            around = [path, *path.parents[:2]] if path.is_dir() else path.parents[:2]
            return tuple(printable(folder.name) for folder in around)
        return ()

    def _digest(
        self,
        index: str,
        name: FileNamer,
        part: tuple[object, ...] = (None, None, None),
        pixels: bytes = b"",
    ) -> str:
        """`part` is a span, a time and a box. Libraries hold these digests, so they must last."""
        text = repr((index, list(map(name, self.paths)), *part))
        return hashlib.blake2b(text.encode() + pixels).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class PictureQuery(Query):
    """A photo, a picture in memory, or the frame or page of a file at `time`."""

    source: Path | np.ndarray
    time: float | None = None
    box: Box | None = None
    """Only this part of it."""

    def key(self, index: str, name: FileNamer) -> str:
        pixels = b"" if isinstance(self.source, Path) else self.source.tobytes()
        return self._digest(index, name, (None, self.time, self.box), pixels)

    def whole_picture(self, side: int) -> np.ndarray:
        if not isinstance(self.source, Path):
            return self.source
        return picture_at(self.source, self.time or 0, side)


@dataclass(frozen=True, eq=False)
class ClipQuery(Query):
    """A video, or the `span` of it between two times."""

    path: Path
    span: tuple[float, float] | None = None
    box: Box | None = None

    def key(self, index: str, name: FileNamer) -> str:
        return self._digest(index, name, (self.span, None, self.box))

    def frames(self, side: int, checkpoint: Checkpoint) -> Iterator[Frame]:
        start, end = self.span or (0, np.inf)
        with closing(isolated_stream(clip_frames, self.path, start, end, side)) as frames:
            for frame in frames:
                checkpoint()
                yield Frame(frame.time, crop(frame.picture, self.box))


@dataclass(frozen=True, eq=False)
class SetQuery(Query):
    """Several pictures, or folders of them, as one subspace."""

    members: tuple[Path, ...]

    def photos(self, side: int, checkpoint: Checkpoint) -> Iterator[tuple[Path, Photo]]:
        photo = None
        for path in (top / file.relative for top in self.members for file in walk(top)):
            checkpoint()
            if content_type(path) == MediaType.PICTURE:
                # The rest of the set still says what it shows.
                with suppress(UnreadableMedia):
                    yield path, (photo := read_photo(path, side))
        if photo is None:
            raise UnreadableMedia(
                "A folder or several files make a set of pictures, but there is none."
            )


@dataclass(frozen=True, eq=False)
class VectorsQuery(Query):
    """An `.npy` of one vector, or of a set of them."""

    path: Path


@dataclass(frozen=True, eq=False)
class ItemQuery(Query):
    """An item of the library. It is not among its own hits."""

    item: Item

    @property
    def index(self) -> str:
        return self.item.index

    def key(self, index: str, name: FileNamer) -> str:
        item = self.item
        return f"{item.kind} {item.picture_id} {item.row} {item.start} {item.box}"

    def label_hints(self) -> tuple[str, ...]:
        return self.item.labels


@dataclass(frozen=True, eq=False)
class FacesQuery(Query):
    """Faces that were picked one by one. Together they make one subspace."""

    faces: tuple[PictureQuery | ItemQuery, ...]

    @property
    def index(self) -> str:
        return FACES

    def key(self, index: str, name: FileNamer) -> str:
        return "+".join(face.key(index, name) for face in self.faces)

    def label_hints(self) -> tuple[str, ...]:
        return self.faces[0].label_hints()


def query_for(
    paths: Sequence[Path],
    span: tuple[float, float] | None = None,
    time: float | None = None,
    box: Box | None = None,
) -> Query:
    """The query that files stand for, narrowed to a span, a frame or a box where that applies."""
    if span and not 0 <= span[0] < span[1]:
        raise SubspaceError(f"A span must start before it ends, unlike {span}.")
    if box and not (min(box) >= 0 and max(box) <= 1 and min(box[2:]) > 0):
        raise SubspaceError(f"A box is given as fractions from 0 to 1, not as {box}.")
    if len(paths) > 1 or paths[0].is_dir():
        return SetQuery(tuple(paths))
    if paths[0].suffix.lower() == ".npy":
        return VectorsQuery(paths[0])
    if content_type(paths[0]) == MediaType.VIDEO and time is None:
        return ClipQuery(paths[0], span, box)
    return PictureQuery(paths[0], time, box)
