"""The library's format, as the steps that lead to each version. See docs/library-format.md.

A released step never changes. To change the format, append a step.
"""

APPLICATION_ID = int.from_bytes(b"SbSp")

_VERSION_1 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE roots (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    find TEXT NOT NULL,
    as_sets INTEGER NOT NULL,
    labels BLOB,
    sampling TEXT NOT NULL DEFAULT 'auto'
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root_id INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE,
    path BLOB NOT NULL,
    search_key TEXT NOT NULL,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    fingerprint BLOB,
    offline INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    width INTEGER,
    height INTEGER,
    duration REAL,
    taken_at REAL,
    UNIQUE (root_id, path)
);

CREATE TABLE readings (
    file_id INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    index_name TEXT NOT NULL,
    recipe TEXT NOT NULL,
    PRIMARY KEY (file_id, index_name)
) WITHOUT ROWID;

CREATE TABLE root_problems (
    root_id INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE,
    path BLOB NOT NULL,
    reason TEXT NOT NULL
);

CREATE TABLE spaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    index_name TEXT NOT NULL,
    describer TEXT NOT NULL,
    describer_version INTEGER NOT NULL,
    n_features INTEGER NOT NULL,
    item_count INTEGER NOT NULL DEFAULT 0,
    removed_count INTEGER NOT NULL DEFAULT 0,
    UNIQUE (index_name, describer, describer_version, n_features)
);

CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space_id INTEGER NOT NULL REFERENCES spaces,
    file_id INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    cover_piece_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    frame_count INTEGER NOT NULL,
    start REAL,
    end REAL,
    array_row INTEGER
);
CREATE INDEX items_by_space ON items (space_id);
CREATE INDEX items_by_kind ON items (space_id, kind);
CREATE INDEX items_by_file ON items (file_id, start);

CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file_id INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    space_id INTEGER NOT NULL REFERENCES spaces,
    item_id INTEGER REFERENCES items ON DELETE SET NULL,
    kind TEXT NOT NULL,
    prominent INTEGER NOT NULL,
    array_row INTEGER,
    shot INTEGER,
    start REAL,
    end REAL
);
CREATE INDEX pieces_by_item ON pieces (item_id);
CREATE INDEX pieces_by_file ON pieces (file_id, array_row);

CREATE TABLE frames (
    piece_id INTEGER PRIMARY KEY REFERENCES pieces ON DELETE CASCADE,
    times BLOB,
    boxes BLOB,
    vectors BLOB NOT NULL
);

CREATE TABLE thumbnails (
    piece_id INTEGER PRIMARY KEY REFERENCES pieces ON DELETE CASCADE,
    image BLOB NOT NULL
);

CREATE TABLE bases (
    item_id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    axes BLOB NOT NULL
);

CREATE TRIGGER item_added AFTER INSERT ON items BEGIN
    UPDATE spaces SET item_count = item_count + 1 WHERE id = new.space_id;
END;
CREATE TRIGGER item_removed AFTER DELETE ON items BEGIN
    UPDATE spaces SET item_count = item_count - 1, removed_count = removed_count + 1
    WHERE id = old.space_id;
END;
CREATE TRIGGER piece_removed AFTER DELETE ON pieces BEGIN
    DELETE FROM items WHERE id = old.item_id;
END;

CREATE TABLE hashers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    space_id INTEGER NOT NULL REFERENCES spaces,
    state TEXT NOT NULL CHECK (state IN ('encoding', 'ready', 'active')),
    settings TEXT NOT NULL,
    trained_count INTEGER NOT NULL,
    last_trained_item_id INTEGER NOT NULL
);

CREATE TABLE hasher_arrays (
    hasher_id INTEGER PRIMARY KEY REFERENCES hashers ON DELETE CASCADE,
    arrays BLOB NOT NULL
);

CREATE TABLE codes (
    hasher_id INTEGER NOT NULL REFERENCES hashers ON DELETE CASCADE,
    item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    code BLOB NOT NULL,
    PRIMARY KEY (hasher_id, item_id)
) WITHOUT ROWID;
CREATE INDEX codes_by_item ON codes (item_id);

CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT UNIQUE,
    hidden INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE namings (
    id INTEGER PRIMARY KEY,
    file_id INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    label_id INTEGER NOT NULL REFERENCES labels ON DELETE CASCADE,
    source TEXT NOT NULL,
    applies INTEGER NOT NULL DEFAULT 1,
    array_row INTEGER,
    time REAL,
    box BLOB,
    piece_id INTEGER REFERENCES pieces ON DELETE SET NULL
);
CREATE INDEX namings_by_file ON namings (file_id, array_row);
CREATE INDEX namings_by_label ON namings (label_id);
CREATE INDEX namings_by_piece ON namings (piece_id);

CREATE TABLE marks (
    query TEXT NOT NULL,
    file_id INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    array_row INTEGER,
    time REAL,
    box BLOB,
    is_right INTEGER NOT NULL
);
CREATE INDEX marks_by_query ON marks (query);
CREATE INDEX marks_by_file ON marks (file_id);

CREATE TABLE evaluations (
    id INTEGER PRIMARY KEY,
    created_at REAL NOT NULL,
    settings TEXT NOT NULL,
    results BLOB NOT NULL
);
"""

_VERSION_2 = """
ALTER TABLE spaces ADD COLUMN folder BLOB;
ALTER TABLE files ADD COLUMN sidecar_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE pieces ADD COLUMN is_clear INTEGER NOT NULL DEFAULT 1;
ALTER TABLE hashers ADD COLUMN taught_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hashers ADD COLUMN taught_labels TEXT NOT NULL DEFAULT '';
ALTER TABLE hashers ADD COLUMN bases_token INTEGER;

CREATE TABLE face_groups (
    item_id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    group_id INTEGER NOT NULL
);

CREATE TABLE forgotten (
    file_id INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    time REAL,
    box BLOB NOT NULL
);
CREATE INDEX forgotten_by_file ON forgotten (file_id);

-- Version 2 of dinov2 differs only for tiny pictures. Without any, nothing need be read again.
UPDATE spaces SET describer_version = 2 WHERE describer = 'dinov2' AND NOT EXISTS (
    SELECT * FROM pieces JOIN files ON files.id = file_id
    WHERE space_id = spaces.id AND (width IS NULL OR max(width, height) <= 64)
);
UPDATE readings SET recipe = 'dinov2 2' || substr(recipe, 9) WHERE recipe LIKE 'dinov2 1%'
AND EXISTS (SELECT * FROM spaces WHERE describer = 'dinov2' AND describer_version = 2);

-- Faces that format 1 described stay as they are until the user asks for better.
INSERT OR IGNORE INTO settings SELECT 'faces describer', 'builtin' FROM roots WHERE find != 'scenes'
"""

_VERSION_3 = """
UPDATE roots SET find = 'scenes,faces' WHERE find = 'both';

ALTER TABLE root_problems ADD COLUMN waiting_index TEXT;
ALTER TABLE root_problems ADD COLUMN cause TEXT;
UPDATE root_problems SET waiting_index = 'faces', cause = 'which are not on this computer'
WHERE reason LIKE 'Its faces are waiting%';

CREATE TABLE removed_folders (path BLOB PRIMARY KEY);

-- Each file starts as a picture of its own, under the same id, because marks refer to that id.
CREATE TABLE pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tone INTEGER,
    contrast REAL,
    aspect REAL,
    look BLOB
);
CREATE INDEX pictures_by_tone ON pictures (tone, contrast) WHERE tone IS NOT NULL;
INSERT INTO sqlite_sequence SELECT 'pictures', seq FROM sqlite_sequence WHERE name = 'files';
INSERT INTO pictures (id) SELECT id FROM files;

CREATE TABLE digests (
    digest BLOB PRIMARY KEY,
    picture_id INTEGER NOT NULL REFERENCES pictures ON DELETE CASCADE,
    turn INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX digests_by_picture ON digests (picture_id);

CREATE TABLE new_files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root_id INTEGER NOT NULL REFERENCES roots ON DELETE CASCADE,
    path BLOB NOT NULL,
    search_key TEXT NOT NULL,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    sidecar_ns INTEGER NOT NULL DEFAULT 0,
    changed_ns INTEGER,
    inode INTEGER,
    device INTEGER,
    offline INTEGER NOT NULL DEFAULT 0,
    since INTEGER NOT NULL DEFAULT 0,
    dropped TEXT,
    picture_id INTEGER NOT NULL REFERENCES pictures,
    turn INTEGER NOT NULL DEFAULT 1,
    fingerprint BLOB,
    problem TEXT,
    width INTEGER,
    height INTEGER,
    duration REAL,
    taken_at REAL,
    codec TEXT,
    orientation INTEGER,
    frame_rate REAL,
    has_sound INTEGER,
    timecode TEXT,
    facts_due TEXT
);
INSERT INTO new_files (
    id, root_id, path, search_key, size, modified_ns, sidecar_ns, offline, picture_id, fingerprint,
    problem, width, height, duration, taken_at
) SELECT
    id, root_id, path, search_key, size, modified_ns, sidecar_ns, offline, id, fingerprint,
    problem, width, height, duration, taken_at
FROM files;
DROP TABLE files;
ALTER TABLE new_files RENAME TO files;
CREATE INDEX files_by_path ON files (root_id, path);
CREATE INDEX files_by_picture ON files (picture_id);
CREATE INDEX offline_files ON files (picture_id) WHERE offline;
CREATE INDEX files_with_facts_due ON files (root_id) WHERE facts_due IS NOT NULL;
UPDATE files SET facts_due = 'upgrade' WHERE width IS NOT NULL;

ALTER TABLE roots ADD COLUMN not_media BLOB NOT NULL DEFAULT x'';

-- People's names that differ only in letter case become one.
CREATE TEMP TABLE spellings AS
SELECT id, min(id) OVER same AS kept, min(hidden) OVER same AS hidden FROM labels
WHERE name IS NOT NULL AND id IN (
    SELECT label_id FROM namings JOIN files ON files.id = file_id JOIN roots ON roots.id = root_id
    WHERE source IN ('user', 'xmp') OR source = 'root' AND find != 'scenes'
) WINDOW same AS (PARTITION BY casefold(name));
UPDATE labels SET hidden = spellings.hidden FROM spellings WHERE spellings.id = labels.id;
UPDATE namings SET label_id = kept FROM spellings
WHERE spellings.id = label_id AND kept != label_id;
DELETE FROM labels WHERE id IN (SELECT id FROM spellings WHERE id != kept);
DROP TABLE spellings;

CREATE TABLE face_decisions (
    id INTEGER PRIMARY KEY,
    picture_id INTEGER NOT NULL REFERENCES pictures ON DELETE CASCADE,
    label_id INTEGER NOT NULL REFERENCES labels ON DELETE CASCADE,
    applies INTEGER NOT NULL,
    time REAL,
    box BLOB NOT NULL
);
CREATE INDEX face_decisions_by_picture ON face_decisions (picture_id);
CREATE INDEX face_decisions_by_label ON face_decisions (label_id);
INSERT INTO face_decisions SELECT id, file_id, label_id, applies, time, box FROM namings
WHERE source = 'user';
ALTER TABLE namings ADD COLUMN decision_id INTEGER REFERENCES face_decisions ON DELETE CASCADE;
UPDATE namings SET decision_id = id WHERE source = 'user';
CREATE INDEX namings_by_decision ON namings (decision_id);

ALTER TABLE forgotten RENAME TO old_forgotten;
CREATE TABLE forgotten (
    picture_id INTEGER NOT NULL REFERENCES pictures,
    kind TEXT NOT NULL,
    time REAL,
    box BLOB
);
INSERT INTO forgotten SELECT file_id,
    CASE WHEN box = x'' THEN 'file labels' WHEN time = -1 THEN 'xmp name' ELSE 'face' END,
    nullif(time, -1), nullif(box, x'')
FROM old_forgotten;
DROP TABLE old_forgotten;
CREATE INDEX forgotten_by_picture ON forgotten (picture_id);

ALTER TABLE marks RENAME TO old_marks;
CREATE TABLE marks (
    query TEXT NOT NULL,
    picture_id INTEGER NOT NULL REFERENCES pictures ON DELETE CASCADE,
    array_row INTEGER,
    time REAL,
    box BLOB,
    is_right INTEGER NOT NULL
);
INSERT INTO marks SELECT * FROM old_marks;
DROP TABLE old_marks;
CREATE INDEX marks_by_query ON marks (query);
CREATE INDEX marks_by_picture ON marks (picture_id);

-- Format 2 took placeholders and outdated regions in XMP for names, and dropped some real ones.
DELETE FROM readings WHERE index_name = 'faces' AND file_id IN (
    SELECT file_id FROM namings WHERE source = 'xmp'
);

-- Format 2 refused some good files, found others blank, and blamed files for its own bugs.
DELETE FROM readings WHERE file_id IN (SELECT id FROM files WHERE problem IS NOT NULL);

CREATE TABLE keypoints (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    piece_id INTEGER NOT NULL REFERENCES pieces ON DELETE CASCADE,
    records BLOB NOT NULL
);
CREATE INDEX keypoints_by_piece ON keypoints (piece_id);

CREATE TABLE keypoint_shards (
    first_row INTEGER PRIMARY KEY,
    last_row INTEGER NOT NULL,
    token INTEGER NOT NULL,
    size INTEGER NOT NULL,
    is_stale INTEGER NOT NULL
);
CREATE TRIGGER keypoints_removed AFTER DELETE ON keypoints BEGIN
    UPDATE keypoint_shards SET is_stale = 1
    WHERE old.id BETWEEN first_row AND last_row AND NOT is_stale;
END;

CREATE TABLE keypoints_due (
    piece_id INTEGER PRIMARY KEY REFERENCES pieces ON DELETE CASCADE,
    has_stand_in INTEGER NOT NULL
);
INSERT INTO keypoints_due SELECT id, 0 FROM pieces
WHERE array_row IS NULL AND space_id IN (SELECT id FROM spaces WHERE index_name = 'scenes');

CREATE TABLE examined (piece_id INTEGER PRIMARY KEY REFERENCES pieces ON DELETE CASCADE);
CREATE TABLE verdicts (
    first INTEGER NOT NULL REFERENCES pieces ON DELETE CASCADE,
    second INTEGER NOT NULL REFERENCES pieces ON DELETE CASCADE,
    is_provisional INTEGER NOT NULL,
    overlaps TEXT NOT NULL,
    PRIMARY KEY (first, second)
) WITHOUT ROWID;
CREATE INDEX verdicts_by_second ON verdicts (second);
-- Copies that were linked only through a file that has gone must be compared with each other.
CREATE TRIGGER verdict_removed AFTER DELETE ON verdicts BEGIN
    DELETE FROM examined WHERE piece_id IN (old.first, old.second);
END
"""

# A label on a whole file is about its prominent pieces; any other is about one piece. What the
# user has decided about a face overrules folders, tables and XMP.
ITEM_LABELS = """
CREATE TEMP VIEW item_labels AS
SELECT pieces.item_id, namings.label_id, namings.source, pieces.id piece_id,
    pieces.file_id, space_id
FROM namings JOIN pieces
ON pieces.file_id = namings.file_id AND pieces.array_row IS namings.array_row
WHERE namings.applies AND pieces.item_id IS NOT NULL
AND iif(namings.time IS NULL AND namings.box IS NULL, prominent, namings.piece_id = pieces.id)
AND (namings.source = 'user' OR NOT EXISTS (
    SELECT * FROM namings own WHERE own.piece_id = pieces.id AND own.source = 'user'
    AND (own.applies OR own.label_id = namings.label_id)
))
"""

DECIDED_PICTURES = """
CREATE TEMP VIEW decided_pictures AS
SELECT picture_id FROM face_decisions
UNION ALL SELECT picture_id FROM marks
UNION ALL SELECT picture_id FROM forgotten
"""

MIGRATIONS = [_VERSION_1, _VERSION_2, _VERSION_3]
