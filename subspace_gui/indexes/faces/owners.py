"""Whose each face is, as far as anyone has said."""

import numpy as np

from subspace_gui.core.rows import dots, group_sums
from subspace_gui.indexes.faces.describer import face_describer_for
from subspace_gui.library import faces, labels
from subspace_gui.library.database import Database
from subspace_gui.library.faces import FaceTable
from subspace_gui.library.spaces import Space
from subspace_gui.media.folder_names import filing_names, is_archive


def owners(db: Database, table: FaceTable) -> np.ndarray:
    """For each face, the id of the label that stands for its person, or 0.

    A folder called "2009" is nobody. Beside such folders, or where scenes are indexed too, one may
    be called "Paris" as well as "Ann". Its name is then a person's only if its faces look alike.
    """
    labelled = faces.face_labels(db, table.space.id)
    item_ids, label_ids, is_person, root_ids = labelled[np.isin(labelled[:, 0], table.item_ids)].T
    is_filing, is_in_archive = _by_folder_names(db, label_ids, root_ids)
    is_person[is_in_archive] = False
    item_ids, label_ids, is_person = (each[~is_filing] for each in (item_ids, label_ids, is_person))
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


def _by_folder_names(
    db: Database, label_ids: np.ndarray, root_ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each, whether its folder has a filing name, and whether its root is an archive."""
    is_filing, is_in_archive = np.zeros((2, len(label_ids)), bool)
    known = labels.all_labels(db) if root_ids.any() else {}
    for root_id in np.unique(root_ids[root_ids > 0]):
        in_root = root_ids == root_id
        ids = {known[id_][0] or "": id_ for id_ in np.unique(label_ids[in_root]).tolist()}
        is_filing[in_root] = np.isin(label_ids[in_root], [ids[name] for name in filing_names(ids)])
        is_in_archive[in_root] = is_archive(ids)
    return is_filing, is_in_archive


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
