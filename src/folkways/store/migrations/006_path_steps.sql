-- A path's document carries its steps.

ALTER TABLE documents ADD COLUMN steps TEXT NOT NULL DEFAULT '[]';  -- JSON

-- Only the graph can put the steps into words, so the workspace finishes this as it opens.
INSERT INTO settings SELECT 'paths lack steps', 'true'
WHERE EXISTS (SELECT 1 FROM collections WHERE kind = 'path');
