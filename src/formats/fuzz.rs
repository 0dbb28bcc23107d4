//! What the fuzzer runs: any bytes may be refused, but never panic or give a mention that is not
//! in its text. A short seeded run of the same is a unit test.

use std::io::{Cursor, Write};
use std::path::Path;

use clap::ValueEnum;

use super::documents::{self, Documents, Format, ReadOptions};
use super::import::{ImportOptions, Reader};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::progress::Tally;
use crate::method::tagger::tags::TagSet;
use crate::ner::mention::{EntitySet, Mention, check_sentences, check_span};
use crate::ner::redaction::kinds::KINDS;
use crate::ner::redaction::widening::widen;
use crate::ner::rules::Patterns;
use crate::ner::text::CharText;
use crate::ner::text::folded::Case;
use crate::ner::values::{parse_amount, parse_date};

fn check_row(row: &EntitySet) {
    let text = CharText::new(&row.text);
    assert!(check_sentences(row.sentences.as_deref().unwrap_or_default(), &text).is_ok(), "{row:?}");
    assert!(row.words.iter().flatten().all(|&word| check_span(word, &text).is_ok()), "{row:?}");
    for mention in &row.entities {
        let again = Mention::from_fragments(&mention.label, &mention.spans, &text);
        assert!(
            !mention.label.is_empty() && again.is_ok_and(|it| it.is_some_and(|it| it.spans == mention.spans)),
            "{row:?}"
        );
    }
}

fn check_values(text: &str) {
    let mut patterns = Patterns::default();
    KINDS.iter().for_each(|kind| patterns.use_broadly(&kind.label.to_lowercase(), kind.label));
    let found = patterns.find(text).into_iter().map(|(span, label)| Mention::unscored(label, span));
    let mut entities = Vec::from_iter(found);
    widen(text, &mut entities, |_| true, true);
    check_row(&EntitySet { text: text.to_owned(), entities, ..EntitySet::default() });
    text.lines().for_each(|line| drop((parse_date(line, None), parse_amount(line))));
}

/// The values of `extract --from` whose text is taken out of markup.
const RICH_FORMATS: [&str; 7] = ["html", "email", "mbox", "docx", "pdf", "xlsx", "warc"];

/// A zip file's checksums would stop nearly every change, so XML is taken for the part that has the text.
fn packaged(target: &str, bytes: &[u8]) -> zip::result::ZipResult<Vec<u8>> {
    let parts: &[(&str, &[u8])] = match target {
        "docx" if bytes.starts_with(b"<") => &[("word/document.xml", bytes)],
        "xlsx" if bytes.starts_with(b"<") => &[
            ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
            ("META-INF/manifest.xml", b"<manifest/>"),
            ("content.xml", bytes),
        ],
        _ => return Ok(bytes.to_vec()),
    };
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(name, stored)?;
        archive.write_all(content)?;
    }
    Ok(archive.finish()?.into_inner())
}

fn read_documents(path: &Path, format: Option<Format>) -> Result<()> {
    let options = ReadOptions { format, threads: Some(1), ..ReadOptions::default() };
    let context = Context::silent();
    let mut notes = Tally::default();
    let found = documents::find(&[path.into()], &options, None, &mut notes, &context)?;
    let documents = Documents::open(&found, &options, None, &mut notes, &context)?;
    let stretches = documents.stretches(std::slice::from_ref(&(0..documents.rows)));
    let batches: Vec<_> = stretches.into_iter().flat_map(|stretch| documents.read(stretch)).collect::<Result<_>>()?;
    assert_eq!(batches.iter().map(|batch| batch.errors.len() as u64).sum::<u64>(), documents.rows);
    Ok(())
}

/// `target` is a format of `convert`, `detect` for any, or for `extract`'s readers `documents`, `terms` or one of
/// `RICH_FORMATS`.
/// `tags` is a tagger's, one a line, and `values` a text for the patterns and the readers of dates and amounts.
/// For brat, the bytes before the first NUL are the annotations, and the rest the text.
#[doc(hidden)]
pub fn fuzz(target: &str, bytes: &[u8], scratch: &Path) {
    let path = scratch.join(if target == "brat" { "input.ann" } else { "input" });
    if RICH_FORMATS.contains(&target) {
        std::fs::write(&path, packaged(target, bytes).expect("memory is writable")).expect("the folder is writable");
        return drop(read_documents(&path, Format::from_str(target, false).ok()));
    }
    let mut parts = bytes.splitn(if target == "brat" { 2 } else { 1 }, |&byte| byte == 0);
    for path in [path.clone(), path.with_extension("txt")] {
        std::fs::write(path, parts.next().unwrap_or_default()).expect("the scratch folder is writable");
    }
    if target == "documents" {
        return drop(read_documents(&path, None));
    }
    if target == "tags" {
        return drop(TagSet::new(&Vec::from_iter(String::from_utf8_lossy(bytes).lines())));
    }
    if target == "values" {
        return check_values(&String::from_utf8_lossy(bytes));
    }
    if target == "terms" {
        return drop(documents::read_terms(&[path.into()], Case::Exact, &Context::silent()));
    }
    let settings =
        ImportOptions { format: (target != "detect").then(|| target.to_owned()), ..ImportOptions::default() };
    let mut sink = |row, _: &mut Tally| {
        check_row(&row);
        Ok(())
    };
    let context = Context::silent();
    let _ = Reader::new(&settings, &context, &mut Tally::default(), &mut sink).read(&path.clone().into());
    #[cfg(feature = "cli")]
    if target == "spans" {
        // Reaches the reader of the tables that `extract` prints.
        drop(super::corpus::open(&path.into(), &context));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INSERTS: [&str; 14] =
        ["\n", "\t", " ", "\"", "\\", "|", "é", "🙂", "9", "-1", "[", "}", "#", "99999999999999999999"];

    #[test]
    fn damaged_files_of_every_format_are_read_or_refused() {
        let mut random = fastrand::Rng::with_seed(5);
        let scratch = tempfile::tempdir().unwrap();
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/formats");
        for target in
            crate::formats::import::format_names().chain(["documents", "terms", "tags", "values"]).chain(RICH_FORMATS)
        {
            let files = crate::io::storage::list(&seeds.join(target).into(), &Context::silent()).unwrap();
            let read = |file: &crate::io::storage::InputFile| std::fs::read(&file.path).unwrap();
            let seeds: Vec<_> = files.iter().map(read).collect();
            for _ in 0..300 {
                let mut bytes = if target == "brat" { seeds.join(&0) } else { random.choice(&seeds).unwrap().clone() };
                for _ in 0..random.u8(1..4) {
                    let start = random.usize(..=bytes.len());
                    let end = bytes.len().min(start + random.usize(..4));
                    bytes.splice(start..end, random.choice(INSERTS).unwrap().bytes().take(random.usize(..30)));
                }
                fuzz(target, &bytes, scratch.path());
            }
        }
    }
}
