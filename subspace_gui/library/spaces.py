"""A space holds the items of one index whose vectors one describer made.

An index usually has one. It has two while a change of describer is under way, or when it holds
both pictures and plain vectors.
"""

import os
from dataclasses import dataclass

from subspace_gui.core.records import DescriberId
from subspace_gui.library.database import Database


@dataclass(frozen=True)
class Space:
    id: int
    describer: DescriberId
    item_count: int
    removed_count: int
    """Grows with every removal, which tells a cache of codes that it is stale."""


def filled_spaces(db: Database, index: str | None = None) -> list[Space]:
    """Those with items, largest first."""
    rows = db.execute(
        "SELECT id, index_name, describer, describer_version, n_features, folder, item_count,"
        " removed_count FROM spaces WHERE item_count > 0 AND index_name = coalesce(?, index_name)"
        " ORDER BY item_count DESC, id",
        (index,),
    )
    return [Space(row[0], describer_id(*row[1:6]), *row[6:]) for row in rows]


def describer_id(
    index: str, name: str, version: int, n_features: int, folder: bytes | None
) -> DescriberId:
    return DescriberId(index, name, version, n_features, os.fsdecode(folder) if folder else None)


def space_id_for(db: Database, describer: DescriberId) -> int:
    """The describer's space, which is made if need be."""
    columns = "index_name, describer, describer_version, n_features"
    *values, folder = vars(describer).values()
    row = db.execute(f"SELECT id FROM spaces WHERE ({columns}) = (?, ?, ?, ?)", values).fetchone()
    insert = f"INSERT INTO spaces ({columns}, folder) VALUES (?, ?, ?, ?, ?) RETURNING id"
    return (row or db.execute(insert, (*values, folder and os.fsencode(folder))).fetchone())[0]


def chosen_describer(db: Database, index: str) -> str | None:
    """The name or model folder that the user asked for, or None for the default."""
    name = db.setting(f"{index} describer")
    return name and os.fsdecode(name)


def choose_describer(db: Database, describer: DescriberId) -> None:
    folder = os.fsencode(describer.folder) if describer.folder else None
    db.set_setting(f"{describer.index} describer", folder or describer.name)
    db.execute("UPDATE spaces SET folder = ? WHERE describer = ?", (folder, describer.name))
