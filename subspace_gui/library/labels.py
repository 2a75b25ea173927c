"""Labels. They attach to files, not to items, so they survive re-indexing."""

from collections import defaultdict
from collections.abc import Iterable

from subspace_gui.library.blobs import id_list
from subspace_gui.library.database import Database

Naming = tuple[int, int | None, str]
"""A file id, an array row or None, and a label."""


def set_root_labels(db: Database, root_id: int, wanted: set[Naming]) -> None:
    """Replace the labels that come from folder names or a table, for the files that are online."""
    files = "SELECT id FROM files WHERE root_id = ? AND NOT offline"
    _replace(db, "root", files, root_id, wanted)


def set_own_labels(db: Database, file_id: int, wanted: set[Naming]) -> None:
    """Replace the labels that are stored inside the file."""
    _replace(db, "file", "?", file_id, wanted)


def _replace(db: Database, source: str, files: str, key: int, wanted: set[Naming]) -> None:
    rows = db.execute(
        "SELECT namings.id, file_id, array_row, name FROM namings JOIN labels ON labels.id ="
        f" label_id WHERE source = ? AND file_id IN ({files})",
        (source, key),
    )
    present = {row[1:]: row[0] for row in rows}
    stale = [(naming_id,) for naming, naming_id in present.items() if naming not in wanted]
    new = sorted(wanted - present.keys())
    db.executemany("DELETE FROM namings WHERE id = ?", stale)
    names = sorted({(name,) for *_, name in new})
    db.executemany("INSERT OR IGNORE INTO labels (name) VALUES (?)", names)
    db.executemany(
        "INSERT INTO namings (source, file_id, array_row, label_id)"
        " SELECT ?, ?, ?, id FROM labels WHERE name = ?",
        [(source, *naming) for naming in new],
    )
    if stale:
        drop_unused(db)


def drop_unused(db: Database) -> None:
    db.execute(
        "DELETE FROM labels WHERE NOT EXISTS (SELECT * FROM namings WHERE label_id = labels.id)"
        " AND NOT EXISTS (SELECT * FROM face_decisions WHERE label_id = labels.id)"
    )


def find_label(db: Database, name: str) -> int | None:
    """In any letter case, though classes such as "a" and "A" are each found as they are spelt."""
    for condition in ("name = ?", "name IS NOT NULL AND casefold(name) = casefold(?)"):
        if row := db.execute(f"SELECT id FROM labels WHERE {condition}", (name,)).fetchone():
            return row[0]
    return None


def label_id_for(db: Database, name: str | None, *, respell: bool = False) -> int:
    """A person's label, which is made if need be. Without a name it is always a new one."""
    if name is None or (label_id := find_label(db, name)) is None:
        return db.execute("INSERT INTO labels (name) VALUES (?) RETURNING id", (name,)).fetchone()[
            0
        ]
    if respell:
        db.execute("UPDATE labels SET name = ? WHERE id = ?", (name, label_id))
    return label_id


def as_people(db: Database, wanted: set[Naming]) -> set[Naming]:
    """With each name spelt as the library, or else as the first of these, spells it."""
    names = sorted({name for *_, name in wanted}, reverse=True)
    known = [name for name, _ in all_labels(db).values() if name]
    spellings = {name.casefold(): name for name in (*names, *reversed(known))}
    return {(file_id, row, spellings[name.casefold()]) for file_id, row, name in wanted}


def set_hidden(db: Database, label_id: int, hidden: bool) -> None:
    db.execute("UPDATE labels SET hidden = ? WHERE id = ?", (hidden, label_id))


def all_labels(db: Database) -> dict[int, tuple[str | None, bool]]:
    """Each label's name, and whether it is hidden."""
    rows = db.execute("SELECT id, name, hidden FROM labels")
    return {label_id: (name, bool(hidden)) for label_id, name, hidden in rows}


def label_names(db: Database) -> list[str]:
    """Without those that only wait for an overwritten picture to return."""
    rows = db.execute(
        "SELECT name FROM labels WHERE name IS NOT NULL"
        " AND EXISTS (SELECT * FROM namings WHERE label_id = labels.id)"
    )
    return sorted((name for (name,) in rows), key=str.casefold)


def labels_of(db: Database, item_ids: Iterable[int]) -> dict[int, tuple[str, ...]]:
    """By item. A face's own name is first, or else the label that most of a set's pictures have."""
    rows = db.execute(
        "SELECT item_id, name FROM item_labels JOIN labels ON labels.id = label_id"
        " WHERE item_id IN (SELECT value FROM json_each(?)) AND name IS NOT NULL"
        " GROUP BY item_id, name"
        " ORDER BY count(DISTINCT piece_id) DESC, min(source = 'root'), count(*) DESC, name",
        (id_list(item_ids),),
    )
    names: dict[int, tuple[str, ...]] = defaultdict(tuple)
    for item_id, name in rows:
        names[item_id] += (name,)
    return dict(names)


def label_ids_by_item(db: Database, space_id: int) -> dict[int, list[int]]:
    rows = db.execute(
        "SELECT DISTINCT item_id, label_id FROM item_labels"
        " JOIN labels ON labels.id = label_id WHERE space_id = ? AND name IS NOT NULL"
        " ORDER BY item_id, label_id",
        (space_id,),
    )
    label_ids = defaultdict(list)
    for item_id, label_id in rows:
        label_ids[item_id].append(label_id)
    return dict(label_ids)
