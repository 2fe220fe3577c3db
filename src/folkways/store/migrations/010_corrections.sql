-- What users have hidden or corrected. It is kept apart from the documents, which come and go.

CREATE TABLE corrections (
    id TEXT PRIMARY KEY,  -- the document's, which its text and its cultures decide
    text TEXT,  -- NULL where it is hidden
    source TEXT NOT NULL,  -- where the document was found
    wording TEXT NOT NULL  -- a bundled statement's, by which to know it if an upgrade rewords it
);

ALTER TABLE knowledge_state ADD COLUMN corrections INTEGER NOT NULL DEFAULT 0;  -- counts changes
