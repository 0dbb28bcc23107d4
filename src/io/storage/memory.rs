//! A table in the memory of a host program, such as Python.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::writer::StreamWriter;

#[derive(Debug, Clone)]
pub struct Batches {
    pub schema: SchemaRef,
    pub batches: Arc<[RecordBatch]>,
}

impl Batches {
    /// The size of these rows alone, even if they are a slice of a larger table.
    pub fn bytes(&self) -> u64 {
        let columns = self.batches.iter().flat_map(RecordBatch::columns);
        columns.flat_map(|column| column.to_data().get_slice_memory_size()).sum::<usize>() as u64
    }

    /// A copy, for the few readers that need a file's bytes.
    pub fn to_arrow_stream(&self) -> Result<Vec<u8>, ArrowError> {
        let mut writer = StreamWriter::try_new(Vec::new(), &self.schema)?;
        self.batches.iter().try_for_each(|batch| writer.write(batch))?;
        writer.into_inner()
    }
}
