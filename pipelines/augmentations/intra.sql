-- Intra-entity de-confounding (Zhang et al. 2022, §3.1): one sample per chosen mention, in which
-- a random word of the sentence precedes it in the target. Edit a copy, and pass it to `augment --sql`.
WITH frequencies AS (
    SELECT text AS counted, count(*) AS frequency FROM mentions GROUP BY text
),
chosen AS (
    SELECT
        row_index,
        sentence_index,
        entity,
        context_word(sentence, entity, seeded_hash($seed, 'intra', id, mention_index)) AS context_word
    -- The small side comes first, so that the mentions stream through the join in order.
    FROM frequencies JOIN mentions ON counted = text
    -- The selection rules of §4.3.2. The paper gives no thresholds, so these keep nearly every mention.
    WHERE frequency >= 1 -- how often the corpus has this mention
        AND nesting_depth <= 2 -- how many other mentions enclose it
        AND length(text) <= 100
        AND (
            lower(text) NOT IN (
                'i', 'me', 'my', 'mine', 'myself', 'we', 'us', 'our', 'ours', 'ourselves',
                'you', 'your', 'yours', 'yourself', 'yourselves', 'he', 'him', 'his', 'himself',
                'she', 'her', 'hers', 'herself', 'it', 'its', 'itself',
                'they', 'them', 'their', 'theirs', 'themselves',
                'this', 'that', 'these', 'those', 'who', 'whom', 'whose', 'which'
            )
            OR text IN ('US', 'WHO', 'IT') -- names, not pronouns
        )
)
SELECT row_index, sentence_index, 'intra' AS kind, [entity] AS entities, context_word
FROM chosen
WHERE context_word IS NOT NULL
