-- A starter graph's documents give its licence, and say that a model wrote them.

UPDATE sources SET licence = 'MIT, model-written'
WHERE name IN (SELECT 'graph:' || name FROM graphs WHERE name GLOB 'starter-*-' || language);

UPDATE documents SET licence = 'MIT, model-written'
WHERE collection IN (
    SELECT c.id FROM collections c JOIN graphs g ON c.source = 'graph:' || g.name
    WHERE g.name GLOB 'starter-*-' || g.language
);
