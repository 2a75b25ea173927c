"""A space holds the items of one index whose vectors one describer made.

An index usually has one. It has two while a change of describer is under way, or when it holds
both pictures and plain vectors.
"""

from dataclasses import astuple, dataclass

from subspace_gui.library.database import Database
from subspace_gui.records import DescriberId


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
        "SELECT id, index_name, describer, describer_version, n_features, item_count, removed_count"
        " FROM spaces WHERE item_count > 0 AND index_name = coalesce(?, index_name)"
        " ORDER BY item_count DESC, id",
        (index,),
    )
    return [Space(row[0], DescriberId(*row[1:5]), *row[5:]) for row in rows]


def space_id_for(db: Database, describer: DescriberId) -> int:
    """The describer's space, which is made if need be."""
    columns = "(index_name, describer, describer_version, n_features)"
    values = astuple(describer)
    row = db.execute(f"SELECT id FROM spaces WHERE {columns} = (?, ?, ?, ?)", values).fetchone()
    insert = f"INSERT INTO spaces {columns} VALUES (?, ?, ?, ?) RETURNING id"
    return (row or db.execute(insert, values).fetchone())[0]


def chosen_describer(db: Database, index: str) -> str | None:
    """The name that the user asked for, or None for the default."""
    return db.setting(f"{index} describer")


def choose_describer(db: Database, index: str, name: str) -> None:
    db.set_setting(f"{index} describer", name)
