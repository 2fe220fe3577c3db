-- Statements that a study's raters rejected. They are kept apart from the user's own corrections,
-- so that neither replaces the other. Like a veto, a rejection outlasts its study.
CREATE TABLE rejections (
    study TEXT NOT NULL,
    id TEXT NOT NULL,  -- the document's
    text TEXT,  -- the correction that the raters read, or NULL if they read the original
    source TEXT NOT NULL,  -- this and `wording` are as in `corrections`
    wording TEXT NOT NULL,
    overruled INTEGER NOT NULL,  -- by `kb restore`
    PRIMARY KEY (study, id)
);

-- The rule of the `study reject` that is in force: majority or any. NULL if none is.
ALTER TABLE studies ADD COLUMN rejects_by TEXT;

UPDATE studies SET rejects_by = 'unknown' WHERE name IN (
    SELECT study FROM vetoes JOIN study_items USING (study)
    WHERE graph = json_extract(item, '$.graph')
);

-- Once a rater's link is renewed. It opens nothing, but the rater's sheets are known by it.
ALTER TABLE raters ADD COLUMN first_token TEXT;
