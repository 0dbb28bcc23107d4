//! Lists the files of `extract`'s inputs, and detects the format of each.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::format::Format;
use super::roles::Columns;
use super::sniff;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::base::progress::Tally;
use crate::io::storage::store::{self, real_path};
use crate::io::storage::{self, Input, InputFile, Origin, compression, wholeness};
use crate::io::syntax::delimited::{Delimiter, Dialect};
use crate::io::syntax::json;
use crate::io::syntax::options::TextOptions;
use crate::io::syntax::text::TextFile;
use crate::io::table::part::Container;
use crate::io::table::read::is_part;

const TEXT_EXTENSIONS: [&str; 3] = ["txt", "text", "md"];

/// Options that override what would be detected about the inputs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReadOptions {
    pub format: Option<Format>,
    pub text: TextOptions,
    pub columns: Columns,
    /// How many files or records are converted at once. With `None`, one for each core.
    pub threads: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DocumentFile {
    pub file: InputFile,
    pub format: Format,
}

impl DocumentFile {
    pub fn given(texts: &[String]) -> Option<Self> {
        let file = InputFile::unlisted(Path::new("--text"), "text", texts.concat().len() as u64);
        (!texts.is_empty()).then(|| Self { file, format: Format::Given(texts.to_vec()) })
    }

    pub fn is_unreadable(&self) -> bool {
        matches!(self.format, Format::Unreadable(_))
    }

    /// Identifies the content. For an S3 object it is the ETag, which avoids a download.
    pub fn fingerprint(&self, context: &Context) -> String {
        match &self.format {
            Format::Given(texts) => format!("{:016x}", xxhash_rust::xxh3::xxh3_64(format!("{texts:?}").as_bytes())),
            // It is never opened, so it may be huge, or change.
            Format::Unreadable(_) => format!("not read: {}", self.file.path.file_name().unwrap_or_default().display()),
            _ if store::is_remote(&self.file.path) => self.file.stamp.clone(),
            // An unreadable file is reported later, when it is opened.
            _ => storage::content_hash([&self.file], context).unwrap_or_else(|_| "unreadable".into()),
        }
    }
}

pub fn by_extension(file: &InputFile) -> Option<Format> {
    match file.extension().as_str() {
        "jsonl" | "ndjson" | "jsonlines" | "json" => Some(Format::Json),
        "csv" => Some(Format::Csv),
        "tsv" => Some(Format::Tsv),
        "html" | "htm" | "xhtml" => Some(Format::Html),
        "eml" => Some(Format::Email),
        "mbox" | "mbx" => Some(Format::Mbox),
        "docx" | "docm" => Some(Format::Docx),
        "pdf" => Some(Format::Pdf),
        "xlsx" | "xlsm" | "xls" | "ods" => Some(Format::Xlsx),
        "warc" | "wet" => Some(Format::Warc),
        other if TEXT_EXTENSIONS.contains(&other) => Some(Format::Text),
        _ => is_part(file).then_some(Format::Table),
    }
}

pub fn is_binary_table(file: &InputFile, context: &Context) -> Result<bool> {
    Ok(Container::of(&compression::stored_head(&file.open(context)?, &file.path, 8, context.limits)?).is_some())
}

fn by_signature(file: &InputFile, context: &Context) -> Result<Option<Format>> {
    let blob = file.open(context)?;
    let head = compression::stored_head(&blob, &file.path, sniff::HEAD_BYTES, context.limits)?;
    let tail = blob.bytes_at(blob.size.saturating_sub(sniff::HEAD_BYTES), sniff::HEAD_BYTES).at(&file.path)?;
    Ok(sniff::format_of(&head, &tail))
}

pub fn is_workbook(file: &InputFile, context: &Context) -> Result<bool> {
    let format = by_extension(file).map_or_else(|| by_signature(file, context), |format| Ok(Some(format)))?;
    Ok(format == Some(Format::Xlsx))
}

fn by_content(file: &InputFile, options: &ReadOptions, notes: &mut Tally, context: &Context) -> Result<Format> {
    let ReadOptions { columns, text, .. } = options;
    if is_binary_table(file, context)? {
        return Ok(Format::Table);
    }
    if let Some(format) = by_signature(file, context)? {
        return Ok(format);
    }
    let head = TextFile::open_unchecked(file, text.encoding, &mut Tally::default(), context)?.head()?;
    // The test is strict, because prose has commas too and may start with a line such as "Abstract".
    let is_header = |names: &[&str]| {
        let is_terse = names.iter().all(|name| name.len() < 40);
        is_terse
            && columns.find_text(names).is_some()
            && (names.len() > 1 || names == ["text"] || !columns.texts.is_empty())
    };
    let dialect = Dialect::of_head(&head, Delimiter::given_or(text.delimiter, b','), is_header);
    if json::looks_like_json(&head) {
        return Ok(Format::Json);
    }
    if dialect.is_recognised && dialect.skipped == 0 {
        return Ok(if dialect.delimiter == b'\t' { Format::Tsv } else { Format::Csv });
    }
    if head.trim().contains('\n') {
        notes.count("inputs read as one document each (--from names another format)", &file.name);
    }
    Ok(Format::Text)
}

/// Several parts of one folder stand for its table, as when the shell has expanded `found/*.parquet`.
fn check_named_parts(found: &[DocumentFile], context: &Context) -> Result<()> {
    let parts = found.iter().map(|input| &input.file).filter(|file| file.is_named() && file.name.starts_with("part-"));
    let folders = Vec::from_iter(parts.filter_map(|file| file.path.parent()).filter(|it| !store::is_remote(it)));
    let mut shared = folders.chunk_by(PartialEq::eq).filter(|same| same.len() > 1);
    shared.try_for_each(|same| wholeness::check_folder(same[0], context))
}

/// If `output` lies inside an input folder, its files are skipped.
pub fn find(
    inputs: &[Input],
    options: &ReadOptions,
    output: Option<&Path>,
    notes: &mut Tally,
    context: &Context,
) -> Result<Vec<DocumentFile>> {
    let output = output.and_then(real_path);
    let mut found = Vec::new();
    for input in inputs {
        let before = found.len();
        for file in storage::list_except(input, output.as_deref(), context)? {
            let format = match options.format.clone().or_else(|| by_extension(&file)) {
                Some(format) => format,
                None if file.origin == Origin::InFolder => {
                    let remedy = "if it is text, name its format with --from; if not, convert it or move it";
                    let error = Error::invalid(file.path.display(), "its extension is that of no known format", remedy);
                    Format::Unreadable(error.to_string())
                }
                None => match by_content(&file, options, notes, context) {
                    Err(error @ Error::Invalid { .. }) if !file.is_named() => Format::Unreadable(error.to_string()),
                    format => format?,
                },
            };
            found.push(DocumentFile { file, format });
        }
        if found[before..].iter().all(DocumentFile::is_unreadable) {
            let remedy =
                "give files such as .parquet, .jsonl, .csv, .txt, .pdf or .docx, or name the format with --from";
            return Err(Error::invalid(input.place().display(), "the folder has no documents", remedy));
        }
    }
    if options.text.sheet.is_some() && found.iter().all(|input| input.format != Format::Xlsx) {
        return Err(Error::invalid("--sheet", "no input is a workbook", "leave the flag out"));
    }
    check_named_parts(&found, context)?;
    Ok(found)
}
