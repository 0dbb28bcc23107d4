//! Tables to and from Python, through Arrow's C interface and so without copies.

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::error::ArrowError;
use arrow::ffi_stream::RecordBatchStreamReader;
use arrow_pyarrow::{FromPyArrow, IntoPyArrow, Table};
use pyo3::prelude::*;

use super::errors::{InputError, exception};
use crate::io::storage::memory::Batches;

/// Nothing is checked here: the Python side has had pyarrow validate the table.
pub fn import(table: &Bound<PyAny>) -> PyResult<Batches> {
    let reader = RecordBatchStreamReader::from_pyarrow_bound(table)?;
    let schema = reader.schema();
    let batches = reader.collect::<Result<Vec<RecordBatch>, ArrowError>>();
    let refuse =
        |error| InputError::new_err(format!("<table>: not valid Arrow data ({error}); check the step that made it"));
    Ok(Batches { schema, batches: batches.map_err(refuse)?.into() })
}

pub fn export(py: Python<'_>, Batches { schema, batches }: Batches) -> PyResult<Bound<'_, PyAny>> {
    Table::try_new(batches.to_vec(), schema).map_err(|error| exception(error.into()))?.into_pyarrow(py)
}
