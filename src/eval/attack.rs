//! The paper's two attacks (§4.4): what each forces on the decoder, and how it is scored.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bootstrap::Bootstrap;
use super::comparison::Difference;
use super::score::Counts;
use crate::base::values;
use crate::method::sequence::decode::Prefix;
use crate::ner::mention::Mention;
use crate::ner::text::words::split_words;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attack {
    /// The decoder is given random words of the sentence before the start marker.
    PreContext,
    /// The decoder's output is forced to start with gold mentions, in a random order.
    EntityOrder,
}

/// The paper's description of its attacks and its figures for them point to different procedures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Reading {
    /// As §4.4 words them: any words, and any mentions, which then count in no score.
    #[value(help = "As the paper words them: any words, and any mentions, which count in no score")]
    Text,
    /// What gives figures like those of Tables 4 and 5: words from outside the mentions, and the first mentions.
    /// These count as found, and are forced in their own order when there is no attack.
    #[value(help = "As its tables suggest: words from outside mentions, and the first mentions, which count as found")]
    Tables,
}

impl Reading {
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Tables => "tables",
        }
    }
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Strength {
    /// How to read the paper's account of its attacks
    #[arg(long, default_value = "text")]
    pub reading: Reading,
    /// The random words of its sentence that the pre-context attack forces on the decoder
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = values::within::<usize>(1, 255))]
    pub words: usize,
    /// The gold mentions that the entity-order attack forces, in sentences that have more
    #[arg(long, short = 'k', value_name = "K", default_value_t = 4, value_parser = values::within::<usize>(1, 255))]
    pub mentions: usize,
    /// Decides the draws, and the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// Picks `count` random items. They are ordered by a hash, so the choice is the same on every run, for every
/// model and in every release.
fn draw<T>(items: Vec<T>, count: usize, key: &str, seed: u64) -> Vec<T> {
    let mut numbered: Vec<_> = items.into_iter().enumerate().collect();
    numbered.sort_by_cached_key(|(place, _)| xxh3_64_with_seed(format!("{key} {place}").as_bytes(), seed));
    numbered.into_iter().take(count).map(|(_, item)| item).collect()
}

impl Attack {
    pub const ALL: [Self; 2] = [Self::PreContext, Self::EntityOrder];

    pub fn name(self) -> &'static str {
        match self {
            Self::PreContext => "pre_context",
            Self::EntityOrder => "entity_order",
        }
    }

    /// The prefix to force on the decoder, or `None` if the attack does not apply to this sentence. Only
    /// mentions with one of the model's `labels` can be forced. `key` uniquely identifies the sentence.
    pub fn prefix(self, key: &str, text: &str, gold: &[Mention], labels: &[String], by: Strength) -> Option<Prefix> {
        match self {
            Self::PreContext => {
                let mut words = split_words(text);
                if by.reading == Reading::Tables {
                    words.retain(|&word| gold.iter().flat_map(|it| &it.spans).all(|span| !span.overlaps(word)));
                }
                Some(Prefix::Words(draw(words, by.words, key, by.seed)))
            }
            Self::EntityOrder => {
                let mut known: Vec<_> = gold.iter().filter(|it| labels.contains(&it.label)).cloned().collect();
                if by.reading == Reading::Tables {
                    known.sort_by(Mention::reading_order);
                    known.truncate(by.mentions);
                }
                let has_enough = gold.len() > by.mentions && known.len() >= by.mentions;
                has_enough.then(|| Prefix::Mentions(draw(known, by.mentions, key, by.seed)))
            }
        }
    }
}

/// What the decoder is given in place of `prefix` when there is no attack, if it is given anything.
pub fn harmless_prefix(prefix: &Prefix, reading: Reading) -> Option<Prefix> {
    let (Prefix::Mentions(forced), Reading::Tables) = (prefix, reading) else { return None };
    let mut in_order = forced.clone();
    in_order.sort_by(Mention::reading_order);
    Some(Prefix::Mentions(in_order))
}

/// One sentence under one attack. The forced mentions are in all three sets or in none.
pub struct Trial {
    pub gold: Vec<Mention>,
    pub unattacked: Vec<Mention>,
    pub attacked: Vec<Mention>,
}

impl Trial {
    pub fn new(prefix: &Prefix, reading: Reading, sets: [&[Mention]; 3]) -> Self {
        let forced = if let Prefix::Mentions(forced) = prefix { &forced[..] } else { &[] };
        let counted = if reading == Reading::Tables { forced } else { &[] };
        let is_free = |mention: &&Mention| forced.iter().all(|other| other.reading_order(mention).is_ne());
        let [gold, unattacked, attacked] = sets.map(|set| {
            let mut scored: Vec<Mention> = set.iter().filter(is_free).chain(counted).cloned().collect();
            scored.sort_by(Mention::reading_order);
            scored
        });
        Self { gold, unattacked, attacked }
    }
}

/// An attack's scores over the sentences that it applies to.
#[derive(Default)]
pub struct Damage {
    pub sentences: u64,
    /// Without the attack, then with it.
    pub runs: [Counts; 2],
    bootstrap: Bootstrap,
}

impl Damage {
    /// The sentences of one row are resampled together.
    pub fn add(&mut self, row_id: &str, trial: &Trial) {
        let runs = [&trial.unattacked, &trial.attacked].map(|found| Counts::of(&trial.gold, found));
        self.sentences += 1;
        for (total, counts) in self.runs.iter_mut().zip(&runs) {
            total.add(counts);
        }
        self.bootstrap.add_row(row_id, &runs);
    }

    pub fn difference(&self, seed: u64) -> Difference {
        Difference::between(&self.runs, &self.bootstrap, seed)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::testing::mention;

    #[test]
    fn the_order_attack_needs_more_than_k_mentions_and_scores_only_the_rest() {
        let gold: Vec<_> = (0..5).map(|index| mention("A", &[(2 * index, 2 * index + 1)])).collect();
        let prefix = |gold: &[Mention], label: &str, seed| {
            Attack::EntityOrder.prefix(
                "row",
                "a b c d e",
                gold,
                &[label.into()],
                Strength { reading: Reading::Text, words: 3, mentions: 4, seed },
            )
        };
        assert!(prefix(&gold[..4], "A", 0).is_none() && prefix(&gold, "B", 0).is_none());
        let left_over = (0..40).map(|seed| {
            let trial = Trial::new(&prefix(&gold, "A", seed).unwrap(), Reading::Text, [&gold, &gold, &[]]);
            assert_eq!((trial.gold.len(), &trial.unattacked), (1, &trial.gold));
            trial.gold[0].extent().start
        });
        assert_eq!(left_over.collect::<BTreeSet<_>>().len(), 5);
    }

    #[test]
    fn the_tables_reading_shuffles_the_first_mentions_and_counts_them_as_found() {
        let gold: Vec<_> = (0..5).map(|index| mention("A", &[(2 * index, 2 * index + 1)])).collect();
        let orders = (0..40).map(|seed| {
            let by = Strength { reading: Reading::Tables, words: 3, mentions: 3, seed };
            let prefix = Attack::EntityOrder.prefix("row", "a b c d e", &gold, &["A".into()], by).unwrap();
            let trial = Trial::new(&prefix, by.reading, [&gold, &gold[3..], &gold[1..2]]);
            assert_eq!([&trial.gold[..], &trial.unattacked, &trial.attacked], [&gold[..], &gold, &gold[..3]]);
            assert!(matches!(harmless_prefix(&prefix, by.reading), Some(Prefix::Mentions(it)) if it == gold[..3]));
            format!("{prefix:?}")
        });
        assert_eq!(orders.collect::<BTreeSet<_>>().len(), 6);
    }

    #[test]
    fn the_tables_reading_forces_no_word_of_a_mention() {
        let gold = [mention("A", &[(0, 1), (4, 7)])];
        let forced = |reading| {
            let by = Strength { reading, words: 9, mentions: 4, seed: 0 };
            let Some(Prefix::Words(words)) = Attack::PreContext.prefix("row", "a b c d e", &gold, &[], by) else {
                panic!("the attack applies to every sentence")
            };
            BTreeSet::from_iter(words.iter().map(|word| word.start))
        };
        assert_eq!(forced(Reading::Tables), [2, 8].into());
        assert_eq!(forced(Reading::Text), [0, 2, 4, 6, 8].into());
    }
}
