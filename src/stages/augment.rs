//! Entity sets → samples: for each sentence, the original sample and then those that the augmentation queries derive
//! from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Int64Type};

use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result};
use crate::base::progress::Tally;
use crate::formats::corpus;
use crate::io::storage;
use crate::io::storage::Input;
use crate::io::syntax;
use crate::io::table::conform::column;
use crate::io::table::labelled::require_labelled;
use crate::io::table::output::Output;
use crate::io::table::read::{Table, row_place};
use crate::io::table::samples::{self, SampleColumns};
use crate::io::table::seen_ids::SeenIds;
use crate::io::table::stream::Stream;
use crate::io::table::write::is_single_file;
use crate::io::table::{entity_sets, schema};
use crate::method::sample::{Kind, Original, Sample, originals};
use crate::sql::{Engine, View, is_too_crowded};

const BUILT_IN: [(Kind, &str, &str); 4] = [
    (Kind::Intra, "pipelines/augmentations/intra.sql", include_str!("../../pipelines/augmentations/intra.sql")),
    (Kind::Inter, "pipelines/augmentations/inter.sql", include_str!("../../pipelines/augmentations/inter.sql")),
    (Kind::Swap, "pipelines/augmentations/swap.sql", include_str!("../../pipelines/augmentations/swap.sql")),
    (Kind::Case, "pipelines/augmentations/case.sql", include_str!("../../pipelines/augmentations/case.sql")),
];
const QUERY_COLUMNS: [&str; 4] = ["row_index", "sentence_index", "kind", "entities"];

#[derive(clap::Args)]
pub struct Options {
    /// Entity sets, or a corpus
    pub input: Input,
    /// A .parquet file, or a folder for parts [default: INPUT.augmented.parquet]
    #[arg(long, short)]
    pub output: Option<Output>,
    /// The samples to add to the originals
    #[arg(long, value_delimiter = ',', default_values = ["intra", "inter"])]
    pub kinds: Vec<Kind>,
    /// Decides every random choice
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    pub seed: i64,
    /// Your own query, in place of the built-in ones in pipelines/augmentations; may be repeated
    #[arg(long, value_name = "FILE")]
    pub sql: Vec<PathBuf>,
}

impl Options {
    pub fn output(&self) -> Output {
        self.output.clone().unwrap_or_else(|| Output::Path(default_output(self.input.place())))
    }
}

fn default_output(input: &Path) -> PathBuf {
    if storage::store::is_standard(input) {
        return input.to_owned();
    }
    let mut name = input.components().as_path().to_owned();
    if is_single_file(&name) {
        name.set_extension("");
    }
    name.as_mut_os_string().push(".augmented.parquet");
    name
}

/// `row_index` and `sentence_index`.
type Key = (i64, i64);

struct QueryBatch {
    keys: [ArrayRef; 2],
    columns: SampleColumns,
    next: usize,
}

impl QueryBatch {
    fn new(batch: &RecordBatch) -> Result<Self, Fault> {
        let keys = [column(batch, "row_index", &DataType::Int64)?, column(batch, "sentence_index", &DataType::Int64)?];
        if keys.iter().any(|key| key.null_count() > 0) {
            return Err(Fault::new(
                "a row_index or sentence_index is null",
                "take both from `sentences` or `mentions`",
            ));
        }
        Ok(Self { keys, columns: SampleColumns::new(batch)?, next: 0 })
    }

    fn next_key(&self) -> Option<Key> {
        let value = |index: usize| self.keys[index].as_primitive::<Int64Type>().value(self.next);
        (self.next < self.keys[0].len()).then(|| (value(0), value(1)))
    }
}

/// A running query, whose rows come in the order of their sentences.
struct Query {
    name: String,
    batches: Stream<RecordBatch>,
    current: Option<QueryBatch>,
}

impl Query {
    fn next_key(&mut self) -> Result<Option<Key>> {
        loop {
            if let Some(key) = self.current.as_ref().and_then(QueryBatch::next_key) {
                return Ok(Some(key));
            }
            let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
            self.current = Some(QueryBatch::new(&batch).map_err(|fault| fault.at(&self.name))?);
        }
    }

    fn take(&mut self, key: Key, original: &Sample, into: &mut Vec<Sample>) -> Result<()> {
        while let (true, Some(batch)) = (self.next_key()? == Some(key), &mut self.current) {
            let sample = batch.columns.sample(batch.next, &original.id, original.sentence_index, &original.text);
            let sample = sample.map_err(|fault| fault.at(row_place(Path::new(&self.name), &original.id)))?;
            into.push(Sample { doc_id: original.doc_id.clone(), ..sample });
            batch.next += 1;
        }
        Ok(())
    }

    fn require_exhausted(&mut self) -> Result<()> {
        let Some((row, sentence)) = self.next_key()? else { return Ok(()) };
        let problem = format!("the input has no sentence with row_index {row} and sentence_index {sentence}");
        Err(Error::invalid(&self.name, problem, "take both from `sentences` or `mentions`"))
    }
}

fn start_queries(options: &Options, table: &Table, notes: &mut Tally, context: &Context) -> Result<Vec<Query>> {
    let mut queries = Vec::new();
    for path in &options.sql {
        queries.push((path.display().to_string(), syntax::text::read(path, None, notes, context)?));
    }
    if queries.is_empty() {
        let wanted = BUILT_IN.iter().filter(|(kind, ..)| options.kinds.contains(kind));
        queries.extend(wanted.map(|&(_, name, sql)| (name.to_owned(), sql.to_owned())));
    }
    let mut engine = Engine::ordered(context.cancellation.clone())?;
    engine.register_view("sentences", View::Sentences, table)?;
    engine.register_view("mentions", View::MentionsInSentences, table)?;
    engine.register("entity_sets", table, &[])?;
    let start = |(name, sql): (String, String)| {
        let batches = engine.ordered_query(&sql, &name, options.seed, &QUERY_COLUMNS)?.batches;
        Ok(Query { name, batches, current: None })
    };
    queries.into_iter().map(start).collect()
}

/// Orders samples by their content, so that the output does not depend on how a query happened to run.
fn by_content(a: &Sample, b: &Sample) -> std::cmp::Ordering {
    let mentions =
        a.entities.iter().zip(&b.entities).map(|(ours, theirs)| ours.reading_order(theirs)).find(|order| order.is_ne());
    let rest = |sample: &Sample| (sample.entities.len(), sample.context_word);
    a.kind
        .cmp(&b.kind)
        .then(mentions.unwrap_or(std::cmp::Ordering::Equal))
        .then(rest(a).cmp(&rest(b)))
        .then_with(|| a.text.cmp(&b.text))
}

/// Returns how many samples of each kind were written.
pub fn run(options: &Options, context: &Context) -> Result<BTreeMap<Kind, u64>> {
    options.output().refuse_replacing([&options.input], context)?;
    let table = require_labelled(corpus::open(&options.input, context)?)?;
    let mut notes = Tally::default();
    let mut queries = start_queries(options, &table, &mut notes, context)?;
    let mut writer = options.output().create(schema::samples(), context)?;
    let mut ids = SeenIds::default();
    let mut counts = BTreeMap::new();
    let mut row_indexes = 0..;
    context.progress.begin("augment", "rows", 0, Some(table.rows));
    for rows in entity_sets::read(&table) {
        let rows = rows?;
        let mut batch = Vec::new();
        for (row, row_index) in rows.iter().zip(&mut row_indexes) {
            ids.require_new(&row.id, &table.path)?;
            for Original { sample: original, sentences, is_joined } in originals(row) {
                if is_too_crowded(&original.text, original.entities.len()) {
                    notes.count("sentences with too many mentions for intra and swap samples", &row.id);
                }
                let mut added = Vec::new();
                for key in sentences.map(|sentence| (row_index, sentence.into())) {
                    queries.iter_mut().try_for_each(|query| query.take(key, &original, &mut added))?;
                }
                // The queries saw these sentences apart, without the mention that joins them.
                added.retain(|sample| !is_joined && (sample.kind.is_whole() || options.kinds.contains(&sample.kind)));
                added.sort_by(by_content);
                batch.push(original);
                batch.extend((1..).zip(added).map(|(sample_index, sample)| Sample { sample_index, ..sample }));
            }
        }
        batch.iter().for_each(|sample| *counts.entry(sample.kind).or_default() += 1);
        writer.write(&samples::encode(&batch)?)?;
        context.progress.advance(rows.len() as u64);
    }
    queries.iter_mut().try_for_each(Query::require_exhausted)?;
    writer.finish()?;
    notes.tell(&*context.progress);
    Ok(counts)
}
