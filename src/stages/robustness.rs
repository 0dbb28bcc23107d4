//! Gold entity sets → a model's scores with and without each attack, sentence by sentence.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::progress::Tally;
use crate::eval::attack::{Attack, Damage, Strength, Trial, harmless_prefix};
use crate::formats::corpus;
use crate::inference::options::ModelOptions;
use crate::inference::scheduler::{Annotation, Document, Scheduler};
use crate::io::storage::Input;
use crate::io::storage::overwrite::refuse_replacing_input;
use crate::io::table::columns::{entity_lists, strings};
use crate::io::table::entity_sets;
use crate::io::table::schema::{self, entities_type, required};
use crate::io::table::seen_ids::SeenIds;
use crate::io::table::write::TableWriter;
use crate::method::sequence::decode::Prefix;
use crate::method::spec::Decoder;
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::{CharText, Span};

const BATCH_ROWS: usize = 512;

#[derive(clap::Args)]
pub struct Options {
    /// Gold entity sets
    #[arg(value_name = "TABLE")]
    pub input: Input,
    #[command(flatten)]
    pub strength: Strength,
    /// Write each attacked sentence as a row of this table
    #[arg(long, short, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub model: ModelOptions,
}

struct Sentence {
    row_id: String,
    /// The row's id and the sentence's index.
    key: String,
    text: String,
    gold: Vec<Mention>,
}

/// One decoding of a sentence. One with no attack comes before those that are compared with it.
struct Pass {
    sentence: Arc<Sentence>,
    attack: Option<Attack>,
    prefix: Prefix,
}

fn passes(
    row: &EntitySet,
    labels: &[String],
    strength: Strength,
    is_immune: bool,
    notes: &mut Tally,
) -> Vec<(Pass, Document)> {
    let sentences = row.split();
    let mut passes = Vec::new();
    for _ in sentences.iter().map(|sentence| sentence.entities.len()).sum()..row.entities.len() {
        notes.count("gold mentions left out because no one sentence holds them", &row.id);
    }
    for mention in row.entities.iter().filter(|mention| !labels.contains(&mention.label)) {
        notes.count("gold mentions with a label that the model lacks", format_args!("{}: {}", row.id, mention.label));
    }
    for (index, sentence) in sentences.into_iter().enumerate() {
        let key = format!("{}/{index}", row.id);
        let text = sentence.text;
        let whole = Span::new(0, sentence.span.len());
        let mut prefixes = vec![(None, Prefix::None)];
        for attack in Attack::ALL {
            let Some(prefix) = attack.prefix(&key, text, &sentence.entities, labels, strength) else { continue };
            let harmless = harmless_prefix(&prefix, strength.reading).filter(|_| !is_immune);
            prefixes.extend(harmless.map(|harmless| (None, harmless)));
            prefixes.push((Some(attack), prefix));
        }
        let sentence =
            Arc::new(Sentence { row_id: row.id.clone(), key, text: text.to_owned(), gold: sentence.entities });
        for (attack, prefix) in prefixes {
            // An immune model would only repeat its first pass, so it gets no sentence to decode.
            let is_decoded = attack.is_none() || !is_immune;
            let document = Document {
                text: text.to_owned(),
                sentences: Some(Vec::from_iter(is_decoded.then_some(whole))),
                bytes: text.len(),
                prefix: prefix.clone(),
            };
            passes.push((Pass { sentence: sentence.clone(), attack, prefix }, document));
        }
    }
    passes
}

/// Entity sets of what was found under attack, with the other two sets beside them.
struct TrialWriter {
    writer: TableWriter,
    waiting: Vec<(Attack, Pass, Trial)>,
}

impl TrialWriter {
    fn schema() -> SchemaRef {
        let texts = ["attack", "prefix"];
        let sets = ["unattacked", "gold"];
        let texts = texts.map(|name| required(name, DataType::Utf8));
        schema::entity_sets(texts.into_iter().chain(sets.map(|name| required(name, entities_type()))))
    }

    fn create(output: &Path, gold: &Input, context: &Context) -> Result<Self> {
        refuse_replacing_input(output, [gold], context)?;
        Ok(Self { writer: TableWriter::create(output, Self::schema(), context)?, waiting: Vec::new() })
    }

    fn add(&mut self, attack: Attack, pass: Pass, trial: Trial) -> Result<()> {
        self.waiting.push((attack, pass, trial));
        if self.waiting.len() >= BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let attacked = waiting.iter().map(|(attack, Pass { sentence, .. }, trial)| EntitySet {
            id: format!("{}/{}", attack.name(), sentence.key),
            doc_id: Some(sentence.row_id.clone()),
            text: sentence.text.clone(),
            words: None,
            sentences: Some(vec![Span::new(0, CharText::new(&sentence.text).len())]),
            entities: trial.attacked.clone(),
        });
        let prefixes: Vec<String> = waiting.iter().map(|(_, pass, _)| spelled(pass)).collect();
        let sets = |pick: fn(&Trial) -> &[Mention]| {
            entity_lists(waiting.iter().map(|(_, pass, trial)| (pass.sentence.text.as_str(), pick(trial))))
        };
        let more = [
            strings(waiting.iter().map(|(attack, ..)| attack.name())),
            strings(prefixes.iter().map(String::as_str)),
            sets(|trial| &trial.unattacked),
            sets(|trial| &trial.gold),
        ];
        let columns = [entity_sets::encode(&attacked.collect::<Vec<_>>())?.columns(), &more].concat();
        self.writer.write(&RecordBatch::try_new(Self::schema(), columns)?)
    }

    fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.writer.finish()
    }
}

fn spelled(Pass { sentence, prefix, .. }: &Pass) -> String {
    let text = CharText::new(&sentence.text);
    let parts: Vec<String> = match prefix {
        Prefix::None => Vec::new(),
        Prefix::Words(words) => words.iter().map(|&word| text.slice(word).to_owned()).collect(),
        Prefix::Mentions(mentions) => mentions.iter().map(|mention| mention.text(&text)).collect(),
    };
    parts.join(" | ")
}

pub struct Summary {
    /// In the order of `Attack::ALL`.
    pub damage: [Damage; 2],
    /// The parallel decoder reads nothing that was written before a mention, so no attack can reach it.
    pub is_immune: bool,
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    let table = corpus::open(&options.input, context)?;
    let mut writer =
        options.output.as_ref().map(|output| TrialWriter::create(output, &options.input, context)).transpose()?;
    let scheduler = Scheduler::load(&options.model, context)?;
    let is_immune = scheduler.model.codec.spec.decoder() == Decoder::Parallel;
    let mut ids = SeenIds::default();
    let mut notes = Tally::default();
    let mut failures = Tally::default();
    context.progress.begin("robustness", "rows", 0, Some(table.rows));

    let rows = entity_sets::read(&table).flat_map(each_or_error);
    let documents = rows.flat_map(|row| {
        let row = row.and_then(|row| ids.require_new(&row.id, &table.path).map(|()| row));
        each_or_error(row.map(|mut row| {
            if options.model.labels.is_some() {
                row.entities.retain(|mention| scheduler.labels.contains(&mention.label));
            }
            passes(&row, &scheduler.labels, options.strength, is_immune, &mut notes)
        }))
    });
    let mut damage = <[Damage; 2]>::default();
    let mut unattacked = Vec::new();
    let mut last_row = None;
    let sink = |finished: Option<(Pass, Annotation)>| {
        context.cancellation.check()?;
        let Some((pass, Annotation { found, .. })) = finished else { return Ok(()) };
        let Sentence { row_id, key, gold, .. } = &*pass.sentence;
        found.error.inspect(|reason| failures.count(reason, key));
        let Some(attack) = pass.attack else {
            context.progress.advance(u64::from(last_row.replace(row_id.clone()).as_ref() != Some(row_id)));
            unattacked = found.mentions;
            return Ok(());
        };
        let attacked = if is_immune { &unattacked } else { &found.mentions };
        let trial = Trial::new(&pass.prefix, options.strength.reading, [gold, &unattacked, attacked]);
        damage[attack as usize].add(row_id, &trial);
        writer.as_mut().map_or(Ok(()), |writer| writer.add(attack, pass, trial))
    };
    scheduler.run(documents, sink, context)?;
    writer.map(TrialWriter::finish).transpose()?;
    notes.add(failures);
    notes.report(&*context.progress);
    Ok(Summary { damage, is_immune })
}

fn each_or_error<T>(items: Result<Vec<T>>) -> Vec<Result<T>> {
    items.map_or_else(|error| vec![Err(error)], |items| items.into_iter().map(Ok).collect())
}
