"""Whose each face is, as far as anyone has said."""

import numpy as np

from subspace_gui.core.rows import dots, group_sums
from subspace_gui.indexes.faces.describer import face_describer_for
from subspace_gui.library import faces, labels
from subspace_gui.library.database import Database
from subspace_gui.library.faces import FaceTable
from subspace_gui.library.spaces import Space


def owners(db: Database, table: FaceTable) -> np.ndarray:
    """For each face, the id of the label that stands for its person, or 0.

    Where scenes are indexed too, a folder may be called "Paris" as well as "Ann". Its name is a
    person's only if its faces look alike.
    """
    labelled = faces.face_labels(db, table.space.id)
    item_ids, label_ids, is_person = labelled[np.isin(labelled[:, 0], table.item_ids)].T
    rows = table.rows_of(item_ids)
    if (doubtful := is_person == 0).any():
        least = face_describer_for(table.space.describer).same_person_cosine
        _, label_of = np.unique(label_ids[doubtful], return_inverse=True)
        is_person[doubtful] = (mean_cosines(table.means[rows[doubtful]], label_of) >= least)[
            label_of
        ]
    rows, firsts = np.unique(rows[is_person > 0], return_index=True)
    found = np.zeros(len(table.item_ids), int)
    found[rows] = label_ids[is_person > 0][firsts]
    return found


def named_faces(db: Database, space: Space) -> dict[int, list[int]]:
    """The label of each face whose person has a name, by item id."""
    if not len(labelled := np.unique(faces.face_labels(db, space.id)[:, 0])):
        return {}
    table, known = faces.load_face_table(db, space, labelled), labels.all_labels(db)
    pairs = zip(table.item_ids.tolist(), owners(db, table).tolist(), strict=True)
    return {item_id: [label] for item_id, label in pairs if label and known[label][0] is not None}


def mean_cosines(means: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group, over all pairs of its faces. NaN for a group of one."""
    sizes, sums = np.bincount(groups), group_sums(means, groups)
    with_themselves = np.bincount(groups, dots(means, means))
    pairs = np.where(sizes > 1, sizes * (sizes - 1), np.nan)
    return (dots(sums, sums) - with_themselves) / pairs
