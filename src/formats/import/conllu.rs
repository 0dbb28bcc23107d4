//! CoNLL-U with the entity tag as an attribute in its last column, `MISC`.
//!
//! ```text
//! 1   Bergen   bergen   PROPN   _   _   0   root   _   SpaceAfter=No|name=B-LOC
//! ```

use std::collections::BTreeMap;

use super::conll::{LAYOUT_LINES, read_lines};
use super::tag_columns::{Look, name_rank};
use super::tags::{Scheme, is_outside};
use super::{CorpusFile, Format, ImportOptions, Reader};
use crate::base::error::{Error, Result, quoted};

pub(super) const FORMAT: Format = Format { name: "conllu", recognises: |it| !tag_attributes(it).is_empty(), read };

const COLUMNS: usize = 10;

/// The columns of a word's line.
fn columns(line: &str) -> Option<Vec<&str>> {
    Some(line.split('\t').collect::<Vec<_>>()).filter(|columns| columns.len() == COLUMNS && !line.starts_with('#'))
}

fn attributes<'a>(columns: &[&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    columns[COLUMNS - 1].trim().split('|').filter_map(|attribute| attribute.split_once('='))
}

/// The attributes that `--tag-columns` names, or else those whose values are tags such as `B-PER`. With each comes
/// whether it is one of syntactic chunks.
fn tag_attributes(corpus: &CorpusFile) -> Vec<(&str, bool)> {
    let mut values: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for columns in corpus.head_lines().take(LAYOUT_LINES).filter_map(columns) {
        attributes(&columns).for_each(|(name, value)| values.entry(name).or_default().push(value));
    }
    let wanted = &corpus.settings.tag_columns;
    let found = values.into_iter().filter_map(|(name, values)| {
        let look = Look::of(&values, &corpus.settings);
        let has_labels = values.iter().any(|tag| tag.len() > 2 || is_outside(tag) && is_named_for_entities(name));
        let is_tags = look.is_tags && look.scheme == Scheme::Prefixed && has_labels;
        let is_wanted = if wanted.is_empty() { is_tags } else { wanted.iter().any(|it| it == name) };
        is_wanted.then(|| (name, look.is_chunks || name.to_lowercase().contains("chunk")))
    });
    found.collect()
}

fn is_named_for_entities(attribute: &str) -> bool {
    name_rank(attribute).is_some() || attribute.eq_ignore_ascii_case("name")
}

fn chosen_attributes(corpus: &CorpusFile) -> Result<Vec<&str>> {
    let found = tag_attributes(corpus);
    if !corpus.settings.tag_columns.is_empty() && !found.is_empty() {
        return Ok(corpus.settings.tag_columns.iter().map(String::as_str).collect());
    }
    let unchunked = Vec::from_iter(found.iter().filter(|(_, is_chunks)| !is_chunks).map(|&(name, _)| name));
    let named = Vec::from_iter(unchunked.iter().copied().filter(|name| is_named_for_entities(name)));
    [unchunked, named].into_iter().find(|names| names.len() == 1).ok_or_else(|| {
        let listed = Vec::from_iter(found.iter().map(|(name, _)| quoted(name))).join(", ");
        let problem = match found.len() {
            0 => "no attribute in the tenth column holds tags".to_owned(),
            _ => format!("it is not clear which attribute, of {listed}, holds the tags of entities"),
        };
        let remedy = "write tags as in name=B-PER, or name their attribute with --tag-columns";
        Error::invalid(corpus.file.path.display(), problem, remedy)
    })
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let wanted = chosen_attributes(corpus)?;
    let as_conll = |(number, line): (usize, String)| match columns(&line) {
        // An empty node, such as 5.1, stands for a word that the text leaves out.
        Some(columns) if columns[0].contains('.') => None,
        Some(columns) => {
            let tag = |wanted: &&str| attributes(&columns).find(|(name, _)| name == wanted).map_or("O", |(_, tag)| tag);
            Some((
                number,
                Vec::from_iter([columns[0], columns[1]].into_iter().chain(wanted.iter().map(tag))).join("\t"),
            ))
        }
        None => Some((number, line)),
    };
    let lines = corpus.text()?.lines()?.filter_map(|line| line.map(as_conll).transpose());
    let tag_columns = (3..3 + wanted.len()).map(|column| column.to_string()).collect();
    let settings = ImportOptions { word_column: Some("2".into()), tag_columns, ..corpus.settings.clone() };
    read_lines(lines, &settings, corpus, reader)
}
