"""The user's marks on a query's hits. They hold for what the query shows, under any file name."""

from functools import cache
from pathlib import Path

from subspace_gui.library import marks, pictures
from subspace_gui.library.database import Database
from subspace_gui.media.files import MediaType, media_type
from subspace_gui.media.identity import fingerprint
from subspace_gui.search.results import Hit, Results


def marks_on(db: Database, results: Results) -> dict[int, bool]:
    """Whether each marked hit is right, by item id."""
    if not marks.any_marks(db):
        return {}
    return marks.marks_for(db, _keys(db, results), [hit.item for hit in results.hits])


def mark(db: Database, results: Results, hit: Hit, is_right: bool | None) -> None:
    keys = _keys(db, results)
    with db.transaction():
        marks.set_mark(db, keys, hit.item, is_right)


def _keys(db: Database, results: Results) -> list[str]:
    """By the library's picture, by bytes, and by path, as library formats 1 and 2 have them."""

    @cache
    def by_bytes(path: Path) -> bytes | Path:
        try:
            return fingerprint(path, media_type(path) == MediaType.VIDEO)
        except OSError:
            return path.absolute()  # It is a folder, or has gone since the search.

    def by_picture(path: Path) -> object:
        digest = by_bytes(path)
        seen = pictures.with_digest(db, digest) if isinstance(digest, bytes) else None
        return seen.picture_id if seen else digest

    query, index = results.asked.query, results.asked.index.name
    return list(dict.fromkeys(query.key(index, by) for by in (by_picture, by_bytes, Path.absolute)))
