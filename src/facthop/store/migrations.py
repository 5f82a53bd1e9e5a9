"""The file format, as numbered steps. A released step never changes; a new format adds one."""

APPLICATION_ID = int.from_bytes(b"fhop")

_001_DOCUMENTS_AND_FACTS = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- `path` is the file that the document came from, and `digest` the hash of its content there.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX documents_by_path ON documents (path);

-- `cells` is JSON, for table rows. `extractor` is null until facts have been extracted. Where there is Chinese or
-- Japanese, `spaced` repeats the header and the text with each such character as a word.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    text TEXT NOT NULL,
    title TEXT NOT NULL,
    heading TEXT NOT NULL,
    page INTEGER,
    cells TEXT,
    extractor TEXT,
    spaced TEXT
);
CREATE UNIQUE INDEX passages_by_document ON passages (document, start);
CREATE INDEX passages_to_extract ON passages (id) WHERE extractor IS NULL;

CREATE VIRTUAL TABLE keywords USING fts5 (
    title, heading, text, cells, spaced,
    content = passages, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER index_passage AFTER INSERT ON passages BEGIN
    INSERT INTO keywords (rowid, title, heading, text, cells, spaced)
    VALUES (new.id, new.title, new.heading, new.text, new.cells, new.spaced);
END;
CREATE TRIGGER unindex_passage AFTER DELETE ON passages BEGIN
    INSERT INTO keywords (keywords, rowid, title, heading, text, cells, spaced)
    VALUES ('delete', old.id, old.title, old.heading, old.text, old.cells, old.spaced);
END;

-- Little-endian float16. Two encoders stand side by side only while the base is being re-embedded.
-- `digest` is a hash of the vector, and its key in the approximate index.
CREATE TABLE vectors (
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    vector BLOB NOT NULL,
    digest INTEGER NOT NULL,
    UNIQUE (passage, encoder)
);
CREATE INDEX vectors_by_digest ON vectors (digest);

-- An entity is the key of its name. `is_topic` marks a title, a heading or a row's key.
CREATE TABLE mentions (
    entity TEXT NOT NULL,
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    name TEXT NOT NULL,
    is_topic INTEGER NOT NULL,
    PRIMARY KEY (entity, passage)
) WITHOUT ROWID;
CREATE INDEX mentions_by_passage ON mentions (passage);

CREATE TABLE aliases (
    alias TEXT NOT NULL,
    entity TEXT NOT NULL,
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    is_partial INTEGER NOT NULL,
    PRIMARY KEY (alias, entity, passage)
) WITHOUT ROWID;
CREATE INDEX aliases_by_passage ON aliases (passage);

-- `typed_value` is an ISO date or a number, as `value_type` says. `qualifiers` is a JSON object.
CREATE TABLE facts (
    id TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    relation TEXT NOT NULL,
    value TEXT NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('text', 'table', 'import', 'edit')),
    state TEXT NOT NULL CHECK (state IN ('asserted', 'former', 'denied', 'proposed')),
    subject_key TEXT NOT NULL,
    value_key TEXT NOT NULL,
    value_type TEXT,
    typed_value TEXT,
    qualifiers TEXT,
    valid_from TEXT,
    valid_to TEXT
);
CREATE INDEX facts_by_subject ON facts (subject_key);
CREATE INDEX facts_by_value ON facts (value_key);
CREATE INDEX facts_by_relation ON facts (relation, subject_key);

CREATE TABLE sources (
    fact TEXT NOT NULL REFERENCES facts ON DELETE CASCADE,
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    extractor TEXT NOT NULL,
    PRIMARY KEY (fact, passage, start)
) WITHOUT ROWID;
CREATE INDEX sources_by_passage ON sources (passage);
CREATE TRIGGER drop_unsupported_fact AFTER DELETE ON sources BEGIN
    DELETE FROM facts WHERE id = old.fact AND origin IN ('text', 'table')
    AND NOT EXISTS (SELECT 1 FROM sources WHERE fact = old.fact);
END;

-- `content` is a JSON object with the fields of records.Edit.
CREATE TABLE edits (id INTEGER PRIMARY KEY AUTOINCREMENT, content TEXT NOT NULL);
"""

# Passages that are already stored stay as they were cut, with their facts. `add` reads their files again.
_002_SECTIONS = """
-- `layout` is the version of the rules by which the document was cut into passages.
ALTER TABLE documents ADD COLUMN layout INTEGER NOT NULL DEFAULT 1;

-- `parents` is the lead-in and the list items above the passage, one a line.
ALTER TABLE passages ADD COLUMN parents TEXT;

DROP TRIGGER index_passage;
DROP TRIGGER unindex_passage;
DROP TABLE keywords;
CREATE VIRTUAL TABLE keywords USING fts5 (
    title, heading, text, cells, spaced, parents,
    content = passages, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER index_passage AFTER INSERT ON passages BEGIN
    INSERT INTO keywords (rowid, title, heading, text, cells, spaced, parents)
    VALUES (new.id, new.title, new.heading, new.text, new.cells, new.spaced, new.parents);
END;
CREATE TRIGGER unindex_passage AFTER DELETE ON passages BEGIN
    INSERT INTO keywords (keywords, rowid, title, heading, text, cells, spaced, parents)
    VALUES ('delete', old.id, old.title, old.heading, old.text, old.cells, old.spaced, old.parents);
END;
INSERT INTO keywords (keywords) VALUES ('rebuild');
"""

# Passages that are already stored have no date, and keep all their names, until `add` reads their files again.
_003_DATES = """
-- ISO days, months or years. `earliest` is the first of `date` and the starts that the passage's sentences give.
ALTER TABLE passages ADD COLUMN date TEXT;
ALTER TABLE passages ADD COLUMN earliest TEXT;

-- Every mention serves search. `naming` is 2 if it shows that its words are a name, 1 if they may be, and else 0.
ALTER TABLE mentions ADD COLUMN naming INTEGER NOT NULL DEFAULT 2;

-- A fact holds from the first start that a source gives, and has an end only if every source gives one. A table's
-- rows give none.
ALTER TABLE sources ADD COLUMN valid_from TEXT;
ALTER TABLE sources ADD COLUMN valid_to TEXT;
CREATE TRIGGER date_fact AFTER INSERT ON sources WHEN new.extractor != 'table' OR new.valid_from NOT NULL BEGIN
    UPDATE facts SET
        valid_from = min(coalesce(valid_from, new.valid_from), coalesce(new.valid_from, valid_from)),
        valid_to = CASE WHEN new.valid_to NOT NULL THEN
            (SELECT CASE count(*) WHEN count(s.valid_to) THEN max(s.valid_to) END FROM sources s WHERE fact = new.fact)
        END
    WHERE id = new.fact AND coalesce(new.valid_from, new.valid_to, valid_to) NOT NULL;
END;
CREATE TRIGGER redate_fact AFTER DELETE ON sources WHEN old.extractor != 'table' OR old.valid_from NOT NULL BEGIN
    UPDATE facts SET (valid_from, valid_to) = (
        SELECT min(s.valid_from), CASE count(*) WHEN count(s.valid_to) THEN max(s.valid_to) END
        FROM sources s WHERE fact = old.fact
    ) WHERE id = old.fact AND (
        old.valid_from = valid_from
        AND NOT EXISTS (SELECT 1 FROM sources s WHERE fact = old.fact AND s.valid_from = old.valid_from)
        OR (SELECT s.valid_to FROM sources s WHERE fact = old.fact LIMIT 1) NOT NULL
    );
END;
"""

MIGRATIONS = [_001_DOCUMENTS_AND_FACTS, _002_SECTIONS, _003_DATES]
