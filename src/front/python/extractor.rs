//! A model that Python loads once, for tables in memory.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::keywords::Keywords;
use super::supervise::supervised;
use super::{options, tables};
use crate::inference::scheduler;
use crate::stages::extract::{InMemory, in_memory};

#[pyclass(frozen, module = "gner_pipe._native")]
pub struct Extractor(scheduler::Extractor);

#[pymethods]
impl Extractor {
    #[new]
    fn new(keywords: &Bound<PyDict>) -> PyResult<Self> {
        let given = Keywords { command: "extract", given: keywords };
        let settings = options::extractor(&given)?;
        let (extractor, _) = supervised(&given, |commands| scheduler::Extractor::load(&settings, &commands.context))?;
        Ok(Self(extractor))
    }

    #[getter]
    fn labels(&self) -> Vec<String> {
        self.0.labels.clone()
    }

    #[getter]
    fn has_context(&self) -> bool {
        self.0.model.codec.spec.has_context()
    }

    #[getter]
    fn fingerprint(&self) -> &str {
        &self.0.model.fingerprint
    }

    #[getter]
    fn placement(&self) -> String {
        self.0.model.placement.to_string()
    }

    fn extract<'py>(
        &self,
        table: &Bound<'py, PyAny>,
        keywords: &Bound<PyDict>,
        rows_before: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let given = Keywords { command: "extract", given: keywords };
        let how = InMemory { columns: options::columns(&given)?, strict: given.switch("strict")?, rows_before };
        let documents = tables::import(table)?;
        let (found, _) = supervised(&given, |commands| in_memory(&self.0, documents, &how, &commands.context))?;
        tables::export(table.py(), found)
    }
}
