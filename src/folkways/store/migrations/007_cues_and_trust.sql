-- A document's cues and local terms, and a source's trust.

ALTER TABLE documents ADD COLUMN cues TEXT NOT NULL DEFAULT '[]';  -- JSON
ALTER TABLE documents ADD COLUMN terms TEXT NOT NULL DEFAULT '[]';  -- JSON

-- Cues that a model wrote. They are kept apart, so that they outlast adding the source again.
CREATE TABLE added_cues (
    source TEXT NOT NULL REFERENCES sources ON DELETE CASCADE,
    text_hash INTEGER NOT NULL,
    cues TEXT NOT NULL,  -- JSON
    PRIMARY KEY (source, text_hash)
) WITHOUT ROWID;

ALTER TABLE sources ADD COLUMN trust TEXT NOT NULL DEFAULT 'normal';
UPDATE sources SET trust = 'low' WHERE kind IN ('culturebank', 'candle', 'mango');
