-- Changed letter case: a sample for some of the sentences, so that a model does not depend on
-- capitals. Edit a copy, and pass it to `augment --sql`.
WITH drawn AS (
    SELECT *, seeded_hash($seed, 'case', id, sentence_index) % 100 AS percentile FROM sentences
),
changed AS (
    SELECT
        row_index,
        sentence_index,
        change_case(
            text,
            entities,
            CASE WHEN percentile < 20 THEN 'lower' WHEN percentile < 25 THEN 'upper' WHEN percentile < 30 THEN 'title' END
        ) AS edited
    FROM drawn
)
SELECT row_index, sentence_index, 'case' AS kind, edited['text'] AS text, edited['entities'] AS entities
FROM changed
WHERE edited IS NOT NULL
