-- Mention swapping: one sample per sentence, in which mentions give way to others of their label, so
-- that a model learns from the context and not from the names alone. Edit a copy, and pass it to
-- `augment --sql`.
WITH names AS (
    SELECT label, text AS name, row_number() OVER (PARTITION BY label ORDER BY text) - 1 AS number
    FROM (SELECT DISTINCT label, text FROM mentions WHERE NOT is_discontinuous)
),
totals AS (
    SELECT label, count(*) AS total FROM names GROUP BY label
),
drawn AS (
    SELECT
        row_index,
        sentence_index,
        sentence,
        rank,
        entity,
        label,
        -- The share of mentions that are swapped, in percent.
        CASE WHEN seeded_hash($seed, 'swapped', id, mention_index) % 100 < 70
            THEN seeded_hash($seed, 'name', id, mention_index) % total
        END AS number
    FROM totals RIGHT JOIN mentions USING (label)
),
swapped AS (
    SELECT
        row_index,
        sentence_index,
        -- Nested and discontinuous mentions keep their words.
        replace_mentions(sentence, array_agg(entity ORDER BY rank), array_agg(name ORDER BY rank)) AS edited
    FROM names RIGHT JOIN drawn USING (label, number)
    GROUP BY row_index, sentence_index, sentence
)
SELECT row_index, sentence_index, 'swap' AS kind, edited['text'] AS text, edited['entities'] AS entities
FROM swapped
WHERE edited IS NOT NULL
