//! Text files and `--text`: a document each.

use std::fs::File;
use std::io::Read;

use arrow::array::RecordBatch;

use super::{RawBatch, Source, batched};
use crate::error::{AtPath, Error, Result};
use crate::files::{InputFile, text};
use crate::progress::Tally;
use crate::table::columns::strings;

const NOT_TEXT: [(&[u8], &str); 4] =
    [(b"PAR1", "Parquet"), (b"%PDF-", "PDF"), (b"ARROW1", "Arrow"), (b"\xd0\xcf\x11\xe0", "Office")];

fn batch(ids: &[&str], texts: &[Option<&str>]) -> Result<RecordBatch> {
    let columns = [("id", strings(ids.iter().copied()), true), ("text", strings(texts.iter().copied()), true)];
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

/// Notes how a file will be decoded. One that the user named must be readable; one of many in a
/// folder need not be, and becomes a row with an error.
pub fn check(file: &InputFile, notes: &mut Tally) -> Result<()> {
    let opened = text::open(&file.path, notes);
    if !file.is_named {
        return Ok(());
    }
    let mut head = Vec::new();
    File::open(&file.path).and_then(|file| file.take(8).read_to_end(&mut head)).at(&file.path)?;
    if let Some((_, format)) = NOT_TEXT.iter().find(|(magic, _)| head.starts_with(magic)) {
        let remedy = "give text, or a table whose name ends in .parquet, .jsonl or .csv";
        return Err(Error::invalid(file.path.display(), format!("this is a {format} file, not text"), remedy));
    }
    opened.map(drop)
}

pub fn open(files: Vec<InputFile>) -> Option<Source> {
    let (file, rows) = (files.first()?.clone(), files.len() as u64);
    let documents = files.into_iter().map(|file| {
        let text = text::read(&file.path, &mut Tally::default());
        Ok((file.name, text))
    });
    let build = |rows: Vec<(String, Result<String>)>| {
        let (ids, texts): (Vec<&str>, Vec<Option<&str>>) =
            rows.iter().map(|(id, text)| (id.as_str(), text.as_deref().ok())).unzip();
        let errors = rows.iter().map(|(_, text)| text.as_ref().err().map(Error::to_string)).collect();
        Ok(RawBatch { columns: batch(&ids, &texts)?, errors })
    };
    let schema = batch(&[], &[]).expect("the columns are of one length").schema();
    Some(Source {
        file,
        schema,
        rows,
        read: Box::new(move || Ok(batched(documents, |(_, text)| text.as_ref().map_or(0, String::len), build))),
    })
}

pub fn literal(texts: &[String]) -> Result<Option<Source>> {
    let columns = RecordBatch::try_from_iter([("text", strings(texts.iter().map(String::as_str)))])?;
    Ok((!texts.is_empty()).then(|| Source {
        file: InputFile { path: "--text".into(), name: "text".into(), is_named: true },
        schema: columns.schema(),
        rows: texts.len() as u64,
        read: Box::new(move || Ok(Box::new([Ok(RawBatch::whole(columns))].into_iter()))),
    }))
}
