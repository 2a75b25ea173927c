"""What the user has said about faces. It is pinned to pictures, so that all copies share it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from subspace_gui.core.errors import SubspaceError
from subspace_gui.library import blobs, files, labels, namings
from subspace_gui.library.database import Database
from subspace_gui.library.pins import Pin, pins_of_namings, pins_of_pieces

_INSERT = "INSERT INTO face_decisions (picture_id, time, box, label_id, applies)"


@dataclass(frozen=True)
class Decisions:
    """The user's decisions about some pictures as they once stood, to go back to."""

    picture_ids: list[int]
    rows: list[tuple]
    labels: list[tuple[int, str | None, bool]]
    people_forgotten: int


def decide(db: Database, pins: Sequence[Pin], label_id: int, *, applies: bool) -> None:
    """A face is one person, but may be known not to be several."""
    db.executemany(
        "DELETE FROM face_decisions WHERE id IN (SELECT decision_id FROM namings WHERE piece_id = ?"
        " AND (label_id = ? OR (applies AND ?)))",
        {(pin.piece_id, label_id, applies) for pin in pins},
    )
    for pin in {pin.in_picture: pin for pin in pins}.values():
        verdict = label_id, applies
        made = db.execute(f"{_INSERT} VALUES (?, ?, ?, ?, ?)", (*pin.in_picture, *verdict))
        place = pin.file_id, pin.piece_id, pin.time, pin.box
        db.execute(namings.INSERT_DECIDED, (*place, *verdict, made.lastrowid))
    # Only in a picture with several files does a face have to be looked for.
    shared = db.execute(
        "SELECT value FROM json_each(?) CROSS JOIN files ON picture_id = value"
        " GROUP BY value HAVING count(*) > 1",
        (blobs.id_list({pin.picture_id for pin in pins}),),
    )
    attach_all(db, [picture_id for (picture_id,) in shared])


def move_decisions(db: Database, old_label: int, new_label: int) -> None:
    """A rejection must also go on overruling a folder or XMP that gives the old label."""
    if old_label == new_label:
        return
    overruling = pins_of_namings(
        db,
        "NOT applies AND file_id IN"
        " (SELECT file_id FROM namings WHERE label_id = ?1 AND source != 'user')",
        old_label,
    )
    for statement in (
        "UPDATE face_decisions SET label_id = ? WHERE label_id = ?",
        "UPDATE namings SET label_id = ? WHERE label_id = ? AND source = 'user'",
    ):
        db.execute(statement, (new_label, old_label))
    decide(db, overruling, old_label, applies=False)


def decided_label(db: Database, name: str) -> int | None:
    """The id of the label, if the user has given it to a face."""
    query = "SELECT label_id FROM face_decisions WHERE label_id = ? AND applies"
    row = db.execute(query, (labels.find_label(db, name),)).fetchone()
    return row and row[0]


def decided_pieces(db: Database, file_id: int) -> set[int]:
    query = (
        "SELECT piece_id FROM namings WHERE file_id = ? AND source = 'user' AND piece_id NOTNULL"
    )
    return {piece_id for (piece_id,) in db.execute(query, (file_id,))}


def agree(db: Database, first_id: int, second_id: int) -> bool:
    """Whether all that was decided about one of two pictures was decided about the other too."""
    query = "SELECT time, box, label_id, applies FROM face_decisions WHERE picture_id = ?"
    first, second = (set(db.execute(query, (each,))) for each in (first_id, second_id))
    return first <= second or second <= first


def copy_decisions(db: Database, new_pieces: Mapping[int, int]) -> None:
    """From each piece to the one that shows the same face in an edited picture."""
    query = "SELECT DISTINCT label_id, applies FROM namings WHERE piece_id = ? AND source = 'user'"
    for old, new in new_pieces.items():
        for label_id, applies in db.execute(query, (old,)).fetchall():
            decide(db, pins_of_pieces(db, [new]), label_id, applies=applies)


def check_current(db: Database, item_ids: Collection[int], label_ids: Collection[int]) -> None:
    (count,) = db.execute(
        "SELECT count(*) FROM json_each(?) CROSS JOIN items ON items.id = value"
        " CROSS JOIN spaces ON spaces.id = space_id WHERE index_name = 'faces'",
        (blobs.id_list(item_ids),),
    ).fetchone()
    if count < len(item_ids) or not labels.all_labels(db).keys() >= set(label_ids):
        raise SubspaceError("Those faces are not in the library any more, or have been read again.")


def note_decisions(
    db: Database, item_ids: Iterable[int], label_ids: Sequence[int], people_forgotten: int
) -> Decisions:
    """All that an edit of these faces and labels can change."""
    touched = db.execute(
        "SELECT picture_id FROM json_each(?) CROSS JOIN pieces ON item_id = value"
        " CROSS JOIN files ON files.id = file_id UNION SELECT picture_id FROM face_decisions"
        " WHERE label_id IN (SELECT value FROM json_each(?))",
        (blobs.id_list(item_ids), blobs.id_list(label_ids)),
    )
    picture_ids = [picture_id for (picture_id,) in touched]
    rows = db.execute(
        "SELECT picture_id, time, box, label_id, applies FROM face_decisions"
        " WHERE picture_id IN (SELECT value FROM json_each(?))",
        (blobs.id_list(picture_ids),),
    ).fetchall()
    used = db.execute(
        "SELECT id, name, hidden FROM labels WHERE id IN (SELECT value FROM json_each(?))",
        (blobs.id_list({*label_ids, *(row[3] for row in rows)}),),
    ).fetchall()
    return Decisions(picture_ids, rows, used, people_forgotten)


def restore_decisions(db: Database, earlier: Decisions) -> None:
    db.executemany("DELETE FROM face_decisions WHERE picture_id = ?", zip(earlier.picture_ids))
    now = {}
    for label_id, name, hidden in earlier.labels:
        db.execute("INSERT OR IGNORE INTO labels (id, name) VALUES (?, ?)", (label_id, name))
        now[label_id] = label_id if name is None else labels.label_id_for(db, name, respell=True)
        labels.set_hidden(db, now[label_id], hidden)
    # A picture may have been removed since the rows were noted.
    db.executemany(
        f"{_INSERT} SELECT picture_id, ?2, ?3, ?4, ?5 FROM files"
        " WHERE picture_id = ?1 AND dropped IS NOT 'removed' LIMIT 1",
        [(*row[:3], now[row[3]], row[4]) for row in earlier.rows],
    )
    attach_all(db, {row[0] for row in earlier.rows})
    labels.drop_unused(db)


def attach_all(db: Database, picture_ids: Iterable[int]) -> None:
    for file in files.of_pictures(db, picture_ids):
        namings.attach(db, file.id)
