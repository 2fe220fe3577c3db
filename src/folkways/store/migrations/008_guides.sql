-- Guides. A statement that may be used is a document too, under the source `guide:NAME`.

CREATE TABLE guides (
    name TEXT PRIMARY KEY,
    culture TEXT NOT NULL,  -- its code
    culture_name TEXT NOT NULL,
    culture_parent TEXT,
    language TEXT NOT NULL,
    UNIQUE (culture, language)
);

CREATE TABLE statements (
    guide TEXT NOT NULL REFERENCES guides ON DELETE CASCADE,
    position INTEGER NOT NULL,
    text TEXT NOT NULL,
    situation TEXT NOT NULL,
    type TEXT NOT NULL,  -- norm, usual, variation, or empty
    cues TEXT NOT NULL,  -- JSON
    terms TEXT NOT NULL,  -- JSON
    model TEXT NOT NULL,  -- the one that wrote it, if any
    verdict TEXT NOT NULL,  -- sound, doubtful, stereotyping, unchecked or own
    checker TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (guide, position)
);
