//! Entity sets in temporary files, with their sizes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::context::Context;
use crate::base::error::Result;
use crate::io::table::read::Table;
use crate::io::table::write::TableWriter;
use crate::io::table::{entity_sets, schema};
use crate::ner::mention::EntitySet;

#[derive(Clone, Default)]
pub struct Size {
    pub sentences: u64,
    /// Mentions by label.
    pub labels: BTreeMap<String, u64>,
}

impl Size {
    pub fn add_row(&mut self, row: &EntitySet) {
        self.sentences += row.sentence_spans().len() as u64;
        row.entities.iter().for_each(|mention| *self.labels.entry(mention.label.clone()).or_default() += 1);
    }

    pub fn add(&mut self, other: &Size) {
        self.sentences += other.sentences;
        other.labels.iter().for_each(|(label, count)| *self.labels.entry(label.clone()).or_default() += count);
    }

    pub fn mentions(&self) -> u64 {
        self.labels.values().sum()
    }
}

/// Entity sets in a Parquet file.
pub struct Dataset {
    pub path: PathBuf,
    pub size: Size,
}

pub struct DatasetWriter {
    writer: TableWriter,
    dataset: Dataset,
}

impl DatasetWriter {
    pub fn create(path: &Path, context: &Context) -> Result<Self> {
        let writer = TableWriter::create(path, schema::entity_sets([]), context)?;
        Ok(Self { writer, dataset: Dataset { path: path.to_owned(), size: Size::default() } })
    }

    pub fn write(&mut self, rows: &[EntitySet]) -> Result<()> {
        rows.iter().for_each(|row| self.dataset.size.add_row(row));
        self.writer.write(&entity_sets::encode(rows)?)
    }

    pub fn finish(self) -> Result<Dataset> {
        self.writer.finish().map(|()| self.dataset)
    }
}

pub fn write(rows: &[EntitySet], path: &Path, context: &Context) -> Result<Dataset> {
    let mut writer = DatasetWriter::create(path, context)?;
    writer.write(rows)?;
    writer.finish()
}

pub fn copy(tables: &[Table], keep: impl Fn(&EntitySet) -> bool, path: &Path, context: &Context) -> Result<Dataset> {
    let mut writer = DatasetWriter::create(path, context)?;
    for rows in tables.iter().flat_map(entity_sets::read) {
        writer.write(&Vec::from_iter(rows?.into_iter().filter(&keep)))?;
    }
    writer.finish()
}

/// The rows of several files, in one.
pub fn join<'a>(parts: impl Iterator<Item = &'a PathBuf>, path: &Path, context: &Context) -> Result<Dataset> {
    let tables = parts.map(|part| entity_sets::open(&part.into(), context)).collect::<Result<Vec<_>>>()?;
    copy(&tables, |_| true, path, context)
}
