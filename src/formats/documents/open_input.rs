//! An input file of any format, as batches of rows.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::shares::Shares;
use crate::base::error::{Result, RowError};
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::table::part::Part;
use crate::io::table::partition::Partition;
use crate::io::table::stream::Stream;

const BATCH_ROWS: usize = 512;
const BATCH_BYTES: usize = 1 << 20;

/// Rows with the file's own columns. `errors` has an entry for each row, which is set if it could not be read in
/// full.
pub struct RawBatch {
    pub columns: RecordBatch,
    pub errors: Vec<Option<RowError>>,
    pub notes: Tally,
}

impl RawBatch {
    pub fn whole(columns: RecordBatch) -> Self {
        Self { errors: vec![None; columns.num_rows()], columns, notes: Tally::default() }
    }
}

/// A file whose schema and number of rows are known, and whose rows can be read on demand.
pub struct OpenInput {
    pub file: InputFile,
    pub schema: SchemaRef,
    pub rows: u64,
    /// The rows' sizes, if they are known without reading them again.
    pub sizes: Option<Shares>,
    /// Whether its rows are files, each of which is checked for changes when it is read.
    pub checks_its_files: bool,
    /// Whether we chose its columns, so that those which the user names for tables do not apply to it.
    pub has_own_columns: bool,
    /// The file as a table, if it is one.
    pub part: Option<Part>,
    /// The columns of `schema` that come from the names of folders.
    pub partition: Partition,
    /// Reads these rows, and perhaps later ones.
    pub read: Box<dyn Fn(Range<u64>) -> Result<Stream<RawBatch>> + Send + Sync>,
}

impl OpenInput {
    pub fn new(
        file: InputFile,
        schema: SchemaRef,
        rows: u64,
        read: impl Fn(Range<u64>) -> Result<Stream<RawBatch>> + Send + Sync + 'static,
    ) -> Self {
        let partition = Partition::default();
        Self {
            file,
            schema,
            rows,
            sizes: None,
            checks_its_files: false,
            has_own_columns: false,
            part: None,
            partition,
            read: Box::new(read),
        }
    }

    /// For a text file. A `Part` has these columns already.
    pub fn with_partition(self) -> Self {
        let partition = Partition::of(&self.file, &self.schema);
        let (read, added) = (self.read, partition.clone());
        let read = move |rows| -> Result<Stream<RawBatch>> {
            let added = added.clone();
            let extend = move |raw: RawBatch| Ok(RawBatch { columns: added.extend(raw.columns)?, ..raw });
            Ok(Box::new(read(rows)?.map(move |raw| extend(raw?))))
        };
        Self { schema: partition.extend_schema(&self.schema), partition, read: Box::new(read), ..self }
    }
}

/// Groups `rows` into batches of bounded count and bytes.
pub fn batched<T: 'static>(
    mut rows: impl Iterator<Item = Result<T>> + Send + 'static,
    size: fn(&T) -> usize,
    build: impl Fn(Vec<T>) -> Result<RawBatch> + Send + 'static,
) -> Stream<RawBatch> {
    Box::new(std::iter::from_fn(move || {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while batch.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            match rows.next() {
                Some(Ok(row)) => {
                    bytes += size(&row);
                    batch.push(row);
                }
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            }
        }
        (!batch.is_empty()).then(|| build(batch))
    }))
}

pub fn of_part(part: Part) -> OpenInput {
    let described = part.clone();
    let read = move |rows: Range<u64>| -> Result<Stream<RawBatch>> {
        Ok(Box::new(part.read(rows.start, &|_, _| true)?.map(|batch| batch.map(RawBatch::whole))))
    };
    let input = OpenInput::new(described.file.clone(), described.schema.clone(), described.rows, read);
    OpenInput { partition: described.partition.clone(), part: Some(described), ..input }
}
