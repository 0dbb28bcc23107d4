-- Inter-entity de-confounding (Zhang et al. 2022, §3.2): one sample per chosen sentence, with all
-- its mentions but the last in a new order. Edit a copy, and pass it to `augment --sql`.
WITH ranks AS (
    SELECT text AS last_mention, min(rank) AS lowest_rank FROM mentions GROUP BY text
),
candidates AS (
    SELECT row_index, sentence_index, id, mention_count, entities, entities[-1]['text'] AS last_mention
    FROM sentences
)
SELECT
    row_index,
    sentence_index,
    'inter' AS kind,
    permute_all_but_last(entities, seeded_hash($seed, 'inter', id, sentence_index)) AS entities
-- The small side comes first, so that the sentences stream through the join in order.
FROM ranks JOIN candidates USING (last_mention)
-- The selection rules of §4.3.3. The paper gives no thresholds, so these keep every candidate.
WHERE mention_count >= 3 -- with fewer, the mentions before the last cannot be reordered
    AND lowest_rank >= 1 -- set to 2 to require a last mention that is never first in any sentence
