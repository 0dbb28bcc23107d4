//! Spills batches to a temporary file, to be read back as a table.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::writer::StreamWriter;

use super::part::Part;
use super::read::Table;
use super::write::arrow_cause;
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};
use crate::io::storage::blob::{Blob, temporary_file, temporary_place};

pub struct Spill(StreamWriter<BufWriter<File>>);

impl Spill {
    pub fn new(schema: &Schema) -> Result<Self> {
        StreamWriter::try_new_buffered(temporary_file()?, schema).map(Self).map_err(arrow_cause).at(&temporary_place())
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch).map_err(arrow_cause).at(&temporary_place())
    }

    /// `path` names the table in messages.
    pub fn into_table(self, path: &Path, context: &Context) -> Result<Table> {
        let file = self.0.into_inner().map_err(arrow_cause).and_then(|buffered| Ok(buffered.into_inner()?));
        let content = file.and_then(Blob::of_file).at(&temporary_place())?;
        Table::of_parts(path, [Part::of_content(path, content, context)].into_iter(), context)
    }
}
