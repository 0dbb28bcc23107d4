//! A folder of brat's `.txt` and `.ann` files, and the configuration that names their labels.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;

use super::{Counts, Writer};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::atomic::Draft;
use crate::io::storage::markers::{SUCCESS, SUCCESS_TEXT, is_finished_folder};
use crate::io::storage::overwrite::check_replaceable;
use crate::io::storage::{extension, store};
use crate::io::table::seen_ids::SeenIds;
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::{CharText, Span};

/// Leaves room for a suffix and an extension within the usual limit of 255 bytes for a file name.
const MOST_STEM_BYTES: usize = 200;
const WINDOWS_DEVICES: [&str; 4] = ["con", "prn", "aux", "nul"];

pub struct BratFolder {
    output: PathBuf,
    draft: Option<Draft>,
    /// The file names used so far, in lower case because some file systems ignore case.
    stems: SeenIds,
    labels: BTreeSet<String>,
    rows: u64,
}

/// A safe file name for `id`, escaped so that it cannot be a path, a hidden file, a command-line flag or a Windows
/// device name. The escape is `=2F`, since brat would decode `%2F`.
fn stem_of(id: &str) -> String {
    let first_word = id.split('.').next().unwrap_or_default().to_lowercase();
    let is_port = first_word.len() == 4 && (first_word.starts_with("com") || first_word.starts_with("lpt"));
    let is_device =
        WINDOWS_DEVICES.contains(&&*first_word) || (is_port && first_word.ends_with(|c: char| c.is_ascii_digit()));
    let mut stem = String::new();
    for c in id.chars() {
        if stem.len() > MOST_STEM_BYTES {
            break;
        }
        match stem.is_empty() {
            true if c.is_alphanumeric() && !is_device => stem.push(c),
            false if c.is_alphanumeric() || "._-#~+,=@() ".contains(c) => stem.push(c),
            _ => stem.extend(c.to_string().bytes().map(|byte| format!("={byte:02X}"))),
        }
    }
    if stem.is_empty() { "=".into() } else { stem }
}

/// The mention's spans, split at line breaks, which brat does not allow inside a fragment.
fn fragments(mention: &Mention, text: &CharText) -> Vec<Span> {
    let mut fragments = Vec::new();
    for &span in &mention.spans {
        let mut start = span.start;
        for line in text.slice(span).split(['\n', '\r']) {
            let end = start + line.chars().count() as u32;
            fragments.extend(text.trimmed(Span::new(start, end)));
            start = end + 1;
        }
    }
    fragments
}

fn annotations(row: &EntitySet) -> String {
    let text = CharText::new(&row.text);
    let mut lines = String::new();
    for (number, mention) in (1..).zip(&row.entities) {
        let fragments = fragments(mention, &text);
        let offsets: Vec<_> = fragments.iter().map(|span| format!("{} {}", span.start, span.end)).collect();
        let words: Vec<_> = fragments.iter().map(|&span| text.slice(span)).collect();
        let _ = writeln!(lines, "T{number}\t{} {}\t{}", mention.label, offsets.join(";"), words.join(" "));
    }
    lines
}

impl BratFolder {
    /// An earlier export may hold corrections by now, so it goes only if told to.
    pub fn create(output: &Path, overwrite: bool, context: &Context) -> Result<Self> {
        let is_ours = is_finished_folder(output, context)?;
        let is_brats =
            |name: &str| ["txt", "ann", "conf"].contains(&&*extension(name.as_ref())) || name.starts_with('.');
        check_replaceable(output, |name| is_ours && (name == SUCCESS || is_brats(name)), context)?;
        if !overwrite && !store::names(output, context)?.is_empty() {
            let problem = "the folder holds an earlier export, which may have been corrected since";
            return Err(Error::invalid(output.display(), problem, "give -o another name, or add --overwrite"));
        }
        let draft = Draft::new(output, context)?;
        std::fs::create_dir(draft.path()).at(output)?;
        Ok(Self {
            output: output.to_owned(),
            draft: Some(draft),
            stems: SeenIds::default(),
            labels: BTreeSet::new(),
            rows: 0,
        })
    }

    fn put(&self, name: &str, content: &str) -> Result<()> {
        self.draft
            .iter()
            .try_for_each(|draft| std::fs::write(draft.path().join(name), content))
            .at(&self.output.join(name))
    }
}

impl Writer for BratFolder {
    fn write(&mut self, rows: &[EntitySet], _: &RecordBatch, counts: &mut Counts) -> Result<()> {
        let is_kept = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        for mention in rows.iter().flat_map(|row| &row.entities).filter(|it| !it.label.chars().all(is_kept)) {
            counts.warnings.count(
                "mentions whose label brat will rewrite, since it allows only A-Z, a-z, 0-9, _ and -",
                &mention.label,
            );
        }
        for row in rows {
            let mut stem = stem_of(&row.id);
            self.rows += 1;
            while !self.stems.insert(&stem.to_lowercase())? {
                stem += &format!("~{}", self.rows);
            }
            if stem != row.id {
                counts.news.count("ids that were changed to make a file name", format_args!("{} → {stem}", row.id));
            }
            // Readers strip a leading U+FEFF as a byte-order mark, so a text that starts with one needs two.
            let mark = if row.text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
            self.put(&format!("{stem}.txt"), &format!("{mark}{}", row.text))?;
            self.put(&format!("{stem}.ann"), &annotations(row))?;
            self.labels.extend(row.entities.iter().map(|mention| mention.label.clone()));
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let labels: String = self.labels.iter().map(|label| format!("{label}\n")).collect();
        let overlaps = "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>";
        self.put(
            "annotation.conf",
            &format!("[entities]\n{labels}\n[relations]\n{overlaps}\n\n[events]\n\n[attributes]\n"),
        )?;
        self.put(SUCCESS, SUCCESS_TEXT)?;
        self.draft.take().map_or(Ok(()), Draft::publish)
    }
}
