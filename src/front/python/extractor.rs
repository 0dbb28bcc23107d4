//! A model that Python loads once, for tables in memory.

use clap::{CommandFactory, Parser};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::keywords::{Call, parse_arguments};
use super::supervise::supervised;
use super::tables;
use crate::front::cli::flags::Everywhere;
use crate::stages::extract::{Annotator, ExtractorOptions, in_memory};

#[derive(Parser)]
pub struct ExtractorFlags {
    #[command(flatten)]
    options: ExtractorOptions,
    #[command(flatten)]
    everywhere: Everywhere,
}

impl ExtractorFlags {
    fn of(keywords: &Bound<PyDict>) -> PyResult<Self> {
        let command = Self::command();
        let mut call = Call::new(&command, keywords)?;
        let mut flags: Self = parse_arguments(call.adapt(command), call.arguments())?;
        flags.options.term_table = call.terms.take();
        Ok(flags)
    }
}

#[pyclass(frozen, name = "Extractor", module = "gner_pipe._native")]
pub struct PythonExtractor {
    annotator: Annotator,
    flags: ExtractorFlags,
}

#[pymethods]
impl PythonExtractor {
    #[new]
    fn new(keywords: &Bound<PyDict>) -> PyResult<Self> {
        let flags = ExtractorFlags::of(keywords)?;
        let (annotator, _) = supervised(keywords.py(), &flags.everywhere, |commands| {
            Annotator::load(&flags.options, &commands.context)
        })?;
        Ok(Self { annotator, flags })
    }

    #[getter]
    fn labels(&self) -> Vec<String> {
        self.annotator.labels.clone()
    }

    #[getter]
    fn has_context(&self) -> bool {
        self.annotator.has_context()
    }

    #[getter]
    fn fingerprint(&self) -> String {
        self.annotator.fingerprint()
    }

    #[getter]
    fn placement(&self) -> String {
        self.annotator.models.first().map_or("rules alone".into(), |model| model.placement.to_string())
    }

    /// `keywords` replace the extractor's own for this call.
    fn extract<'py>(
        &self,
        table: &Bound<'py, PyAny>,
        keywords: Option<&Bound<PyDict>>,
        rows_before: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let for_this_call = keywords.map(ExtractorFlags::of).transpose()?;
        let ExtractorFlags { options, everywhere } = for_this_call.as_ref().unwrap_or(&self.flags);
        let documents = tables::import(table)?;
        let (found, _) = supervised(table.py(), everywhere, |commands| {
            in_memory(&self.annotator, documents, options, rows_before, &commands.context)
        })?;
        tables::export(table.py(), found)
    }
}
