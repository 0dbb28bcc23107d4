//! Parts corpora into training data and dev data, so that no dev row's text is trained on.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::dataset::{self, Dataset, DatasetWriter, Size};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::progress::Tally;
use crate::formats::corpus::UniqueIds;
use crate::io::table::entity_sets;
use crate::io::table::read::Table;
use crate::method::sample::with_mentions_uncut;
use crate::ner::mention::EntitySet;

const DEFAULT_DEV_SHARE: f64 = 0.15;
/// More would make each epoch's scoring slower, and hardly more exact.
const MOST_DEFAULT_DEV_SENTENCES: f64 = 2000.0;
/// A score on fewer says nothing.
const FEWEST_DEV_SENTENCES: f64 = 3.0;

/// Inputs that have the same labels.
pub struct Corpus {
    pub tables: Vec<Table>,
    pub labels: BTreeSet<String>,
    /// For the files that are made from them.
    pub folder: PathBuf,
}

/// Why the dev score is higher than that on new text will be.
#[derive(Clone, Copy)]
pub enum Flattery {
    SharedDocuments,
    SharedText,
}

impl Flattery {
    pub fn describe(self) -> &'static str {
        match self {
            Self::SharedDocuments => "sentences of the documents that it learned from",
            Self::SharedText => "text that it learned from",
        }
    }
}

fn text_hash(row: &EntitySet) -> u64 {
    xxh3_64(row.text.as_bytes())
}

/// What goes to one side as a whole.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Document,
    Sentence,
}

impl Unit {
    /// Each row with its unit's hash. Rows with no document go by their text, which keeps copies together.
    fn keyed(self, rows: Vec<EntitySet>, seed: u64) -> Vec<(u64, EntitySet)> {
        let sentences = |row| with_mentions_uncut(row).sentence_rows();
        let rows = if self == Self::Sentence { rows.iter().flat_map(sentences).collect() } else { rows };
        let keyed = |row: EntitySet| {
            let name = row.doc_id.as_ref().filter(|_| self == Self::Document).unwrap_or(&row.text);
            (xxh3_64_with_seed(name.as_bytes(), seed), row)
        };
        rows.into_iter().map(keyed).collect()
    }
}

struct Choice {
    unit: Unit,
    held_out: HashSet<u64>,
    /// The texts that several units have, which are only trained on.
    shared: HashSet<u64>,
}

impl Choice {
    fn holds_out(&self, key: u64, row: &EntitySet) -> bool {
        self.held_out.contains(&key) && !self.shared.contains(&text_hash(row))
    }
}

fn each_row(corpora: &[Corpus], unit: Unit, seed: u64, mut visit: impl FnMut(u64, &EntitySet)) -> Result<()> {
    for rows in corpora.iter().flat_map(|corpus| &corpus.tables).flat_map(entity_sets::read) {
        unit.keyed(rows?, seed).iter().for_each(|(key, row)| visit(*key, row));
    }
    Ok(())
}

/// `None` unless it finds about as many sentences as were wanted, and some mention.
fn choose(corpora: &[Corpus], unit: Unit, share: Option<f64>, seed: u64) -> Result<Option<Choice>> {
    let mut first_units = HashMap::new();
    let mut shared = HashSet::new();
    each_row(corpora, unit, seed, |key, row| {
        if *first_units.entry(text_hash(row)).or_insert(key) != key {
            shared.insert(text_hash(row));
        }
    })?;
    let mut units = BTreeMap::<u64, Size>::new();
    let mut all = Size::default();
    each_row(corpora, unit, seed, |key, row| match shared.contains(&text_hash(row)) {
        true => all.add_row(row),
        false => units.entry(key).or_default().add_row(row),
    })?;
    units.values().for_each(|size| all.add(size));
    let by_default = (DEFAULT_DEV_SHARE * all.sentences as f64).min(MOST_DEFAULT_DEV_SENTENCES);
    let wanted = share.map_or(by_default, |share| share * all.sentences as f64);
    let mut dev = Size::default();
    let mut held_out = HashSet::new();
    for (key, size) in units {
        // Training keeps most of each label, so that a rare one is not lost to it.
        let leaves_enough = |(label, count): (&String, &u64)| {
            let taken = count + dev.labels.get(label).unwrap_or(&0);
            taken < all.labels[label] && taken as f64 <= share.unwrap_or(0.0).max(0.5) * all.labels[label] as f64
        };
        let fits = (dev.sentences as f64) < wanted && (dev.sentences + size.sentences) as f64 <= 2.0 * wanted;
        if fits && size.labels.iter().all(leaves_enough) {
            dev.add(&size);
            held_out.insert(key);
        }
    }
    let is_usable = dev.sentences as f64 >= FEWEST_DEV_SENTENCES.max(wanted / 2.0) && dev.mentions() > 0;
    Ok(is_usable.then_some(Choice { unit, held_out, shared }))
}

fn choose_dev(corpora: &[Corpus], share: Option<f64>, seed: u64) -> Result<Option<Choice>> {
    if share == Some(0.0) {
        return Ok(None);
    }
    match choose(corpora, Unit::Document, share, seed)? {
        None => choose(corpora, Unit::Sentence, share, seed),
        documents => Ok(documents),
    }
}

/// A corpus's training data, and its dev data.
pub type Sides = (Dataset, Dataset);

/// The dev data is empty if `share` is 0, or there is too little.
pub fn split(
    corpora: &[Corpus],
    share: Option<f64>,
    seed: u64,
    context: &Context,
) -> Result<(Vec<Sides>, Option<Flattery>)> {
    let choice = choose_dev(corpora, share, seed)?;
    let unit = choice.as_ref().map_or(Unit::Document, |choice| choice.unit);
    let mut ids = UniqueIds::default();
    let split_one = |Corpus { tables, folder, .. }: &Corpus| {
        let mut training = DatasetWriter::create(&folder.join("training.parquet"), context)?;
        let mut dev = DatasetWriter::create(&folder.join("held-out.parquet"), context)?;
        for rows in tables.iter().flat_map(entity_sets::read) {
            let mut sides = [Vec::new(), Vec::new()];
            for (key, mut row) in unit.keyed(rows?, seed) {
                // Two files may well number their rows alike, and nobody sees these ids again.
                ids.make_unique(&mut row.id, &mut Tally::default())?;
                sides[usize::from(choice.as_ref().is_some_and(|choice| choice.holds_out(key, &row)))].push(row);
            }
            training.write(&sides[0])?;
            dev.write(&sides[1])?;
        }
        Ok((training.finish()?, dev.finish()?))
    };
    let sides = corpora.iter().map(split_one).collect::<Result<_>>()?;
    Ok((sides, (unit == Unit::Sentence).then_some(Flattery::SharedDocuments)))
}

/// Writes the user's own dev data, less the rows whose text is trained on. If that leaves no mention, the score on the
/// training data is what they asked for.
pub fn write_given_dev(dev: Table, corpora: &[Corpus], path: &Path, context: &Context) -> Result<Option<Flattery>> {
    let mut trained = HashSet::new();
    each_row(corpora, Unit::Document, 0, |_, row| trained.extend([text_hash(row)]))?;
    let dev = [dev];
    let unseen = dataset::copy(&dev, |row| !trained.contains(&text_hash(row)), path, context)?;
    if unseen.size.mentions() > 0 {
        return Ok(None);
    }
    dataset::copy(&dev, |_| true, path, context).map(|_| Some(Flattery::SharedText))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mention;
    use crate::workflows::train::dataset::write;

    /// The `doc_id`s on each side. Row 0 has the only `rare` mention.
    fn sides(documents: usize, rows: usize, seed: u64) -> [Vec<String>; 2] {
        let row = |number: usize| EntitySet {
            id: number.to_string(),
            doc_id: Some((number % documents).to_string()),
            text: format!("Oslo {number}"),
            entities: vec![mention(if number == 0 { "rare" } else { "LOC" }, &[(0, 4)])],
            ..EntitySet::default()
        };
        let context = Context::silent();
        let scratch = tempfile::tempdir().unwrap();
        let open = |dataset: Dataset| entity_sets::open(&dataset.path.into(), &context).unwrap();
        let all = write(&Vec::from_iter((0..rows).map(row)), &scratch.path().join("all.parquet"), &context).unwrap();
        let corpus = Corpus { tables: vec![open(all)], labels: BTreeSet::new(), folder: scratch.path().into() };
        let (training, dev) = split(&[corpus], None, seed, &context).unwrap().0.remove(0);
        assert_eq!(training.size.labels["rare"], 1);
        [training, dev].map(|side| {
            let rows = entity_sets::read(&open(side)).flat_map(Result::unwrap);
            rows.filter_map(|row| row.doc_id).collect()
        })
    }

    #[test]
    fn whole_documents_are_held_out_and_a_rare_label_stays() {
        for seed in 0..10 {
            let [training, dev] = sides(20, 100, seed);
            assert_eq!((training.len(), dev.len()), (85, 15));
            assert!(dev.iter().all(|document| !training.contains(document)));
        }
    }

    #[test]
    fn one_document_is_split_by_sentence_and_a_tiny_corpus_not_at_all() {
        assert_eq!(sides(1, 100, 0).map(|side| side.len()), [85, 15]);
        assert_eq!(sides(5, 5, 0).map(|side| side.len()), [5, 0]);
    }
}
