//! Audits a table of entity sets: its counts, its problems, and what it shares with another.

use serde::Serialize;

use crate::base::context::Context;
use crate::base::error::{Result, quoted};
use crate::base::parallel::map_in_order;
use crate::eval::audit::{Audit, Cases};
use crate::eval::score::Scores;
use crate::formats::corpus;
use crate::inference::model_files::ModelFiles;
use crate::io::storage::Input;
use crate::io::table::entity_sets;
use crate::io::table::read::Table;
use crate::io::table::seen_ids::SeenIds;
use crate::method::codec::Codec;
use crate::method::spec::{Decoder, Spec, Structure};
use crate::method::{parallel, sequence};
use crate::ner::mention::{EntitySet, holds, make_set};
use crate::ner::text::CharText;

#[derive(clap::Args)]
pub struct Options {
    /// Entity sets, or a corpus
    #[arg(value_name = "TABLE")]
    pub input: Input,
    /// Also count unknown pieces, and the best F1 that any model could reach: a folder, a Hugging Face name or `starter`
    #[arg(long)]
    pub tokenizer: Option<String>,
    /// Also count what this other split has too
    #[arg(long, value_name = "OTHER")]
    pub against: Option<Input>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// What the table shares with the `--against` table. Texts are compared without their white space.
#[derive(Default, Serialize)]
pub struct Leakage {
    pub rows: Cases,
    pub sentences: Cases,
    pub ids: Cases,
    /// Rows whose document has rows in the other table.
    pub documents: Cases,
    /// Mentions whose text is also a mention in the other table.
    pub mentions: Cases,
}

/// How well the table survives encoding with a tokenizer. Pieces are its subword tokens.
#[derive(Default, Serialize)]
pub struct Encoding {
    pub pieces: u64,
    pub unknown_pieces: Cases,
    /// Sentences that are read in more than one window.
    pub long_sentences: Cases,
    /// Gold mentions that are lost in encoding, so that no model could find them.
    pub unreachable_mentions: Cases,
    pub best_f1: f64,
}

#[derive(Default)]
pub struct Findings {
    pub audit: Audit,
    pub repeated_ids: Cases,
    /// Rows with the text of an earlier one.
    pub duplicate_rows: Cases,
    /// Duplicate rows whose mentions differ from those of every earlier copy.
    pub conflicting_rows: Cases,
    pub leakage: Option<Leakage>,
    pub encoding: Option<Encoding>,
}

fn each_row(
    table: &Table,
    task: &str,
    context: &Context,
    mut visit: impl FnMut(&EntitySet) -> Result<()>,
) -> Result<()> {
    context.progress.begin(task, "rows", 0, Some(table.rows));
    entity_sets::read(table)
        .try_for_each(|rows| rows?.iter().inspect(|_| context.progress.advance(1)).try_for_each(&mut visit))
}

/// The values of a row that could leak, each with the index of its field in `Leakage`.
fn keys(row: &EntitySet) -> Vec<(usize, String)> {
    let text = CharText::new(&row.text);
    let sentences = row.sentence_spans().into_iter().map(|span| (1, text.slice(span).to_owned()));
    let mentions = row.entities.iter().map(|mention| (4, mention.text(&text)));
    let own = [(0, row.text.clone()), (2, row.id.clone()), (3, row.doc_id.clone().unwrap_or_default())];
    own.into_iter().chain(sentences).chain(mentions).filter(|(_, value)| !value.trim().is_empty()).collect()
}

fn leakage(table: &Table, other: &Input, context: &Context) -> Result<Leakage> {
    let key = |kind: usize, value: &str| format!("{kind}{}", value.replace(char::is_whitespace, ""));
    let mut known = SeenIds::default();
    let mut found = <[Cases; 5]>::default();
    each_row(&corpus::open(other, context)?, "read the other table", context, |row| {
        keys(row).iter().try_for_each(|(kind, value)| known.insert(&key(*kind, value)).map(drop))
    })?;
    each_row(table, "compare", context, |row| {
        for (kind, value) in keys(row) {
            if known.contains(&key(kind, &value))? {
                found[kind].add(|| quoted(&value));
            }
        }
        Ok(())
    })?;
    let [rows, sentences, ids, documents, mentions] = found;
    Ok(Leakage { rows, sentences, ids, documents, mentions })
}

fn make_codec(tokenizer: &str, audit: &Audit, context: &Context) -> Result<Codec> {
    let files = ModelFiles::locate_tokenizer(tokenizer)?;
    let vocabulary = files.vocabulary(context)?;
    let mut spec = files.spec(context)?.unwrap_or_else(|| Spec::for_vocabulary(&vocabulary));
    spec.labels.clear();
    // The table's own labels are scored, whatever a model would be asked for.
    spec.parallel_mut().into_iter().for_each(|parallel| parallel.prompt = None);
    spec.punctuation_mentions = None;
    spec.add_labels(audit.labels.keys().cloned().collect()).map_err(|fault| fault.at("--tokenizer"))?;
    spec.structure = audit.structure.unwrap_or(Structure::Flat);
    spec.min_score = 0.0;
    spec.limits.max_target_pieces = usize::MAX;
    Codec::new(spec, vocabulary).map_err(|fault| fault.at(tokenizer))
}

fn encoding(table: &Table, codec: &Codec, context: &Context) -> Result<Encoding> {
    let follow_gold = match codec.spec.decoder() {
        Decoder::Sequence => sequence::oracle::follow_gold,
        Decoder::Parallel => parallel::oracle::follow_gold,
    };
    let decode = |row: EntitySet| {
        let mut found = Vec::new();
        for sentence in row.split() {
            let mentions = follow_gold(codec, sentence.text, &sentence.entities).mentions;
            found.extend(
                mentions.iter().map(|mention| mention.with_spans(|span| span.moved_right(sentence.span.start))),
            );
        }
        make_set(&mut found);
        (row, found)
    };
    let mut encoding = Encoding::default();
    let mut scores = Scores::default();
    context.progress.begin("encode", "rows", 0, Some(table.rows));
    map_in_order(
        entity_sets::read(table),
        |rows| Ok(rows.into_iter().map(decode).collect::<Vec<_>>()),
        |rows| {
            for (row, found) in rows {
                scores.add_row(&row.entities, &found);
                let text = CharText::new(&row.text);
                for mention in row.entities.iter().filter(|it| !holds(&found, it)) {
                    encoding.unreachable_mentions.add(|| format!("{} in {}", quoted(&mention.text(&text)), row.id));
                }
                for sentence in row.sentence_spans() {
                    let words = codec.words(text.slice(sentence));
                    if codec.windows(&words).len() > 1 {
                        encoding.long_sentences.add(|| row.id.clone());
                    }
                    for word in &words {
                        encoding.pieces += word.pieces.len() as u64;
                        for _ in word.pieces.iter().filter(|&&piece| piece == codec.vocabulary.unknown) {
                            encoding.unknown_pieces.add(|| quoted(text.slice(word.span.moved_right(sentence.start))));
                        }
                    }
                }
                context.progress.advance(1);
            }
            Ok(())
        },
    )?;
    Ok(Encoding { best_f1: if scores.overall.gold == 0 { 1.0 } else { scores.overall.f1() }, ..encoding })
}

pub fn run(options: &Options, context: &Context) -> Result<Findings> {
    let table = corpus::open(&options.input, context)?;
    let mut findings = Findings::default();
    let mut seen = SeenIds::default();
    each_row(&table, "inspect", context, |row| {
        findings.audit.add_row(row);
        let mentions: Vec<_> = row.entities.iter().map(|mention| (&mention.label, &mention.spans)).collect();
        let is_new_text = seen.insert(&format!("text {}", row.text))?;
        let is_new_set = seen.insert(&format!("set {mentions:?} {}", row.text))?;
        let example = || format!("{} in {}", quoted(&row.text), row.id);
        if !seen.insert(&format!("id {}", row.id))? {
            findings.repeated_ids.add(|| quoted(&row.id));
        }
        if !is_new_text {
            findings.duplicate_rows.add(example);
        }
        if !is_new_text && is_new_set {
            findings.conflicting_rows.add(example);
        }
        Ok(())
    })?;
    findings.leakage = options.against.as_ref().map(|other| leakage(&table, other, context)).transpose()?;
    if let Some(tokenizer) = &options.tokenizer {
        let codec = make_codec(tokenizer, &findings.audit, context)?;
        findings.encoding = Some(encoding(&table, &codec, context)?);
    }
    Ok(findings)
}
