//! `gner_pipe._native`, on which `python/gner_pipe` builds. Options arrive as the command line's
//! flags, so that both have the same checks and messages.

mod supervise;
mod tables;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::prelude::*;

use super::cli;
use super::cli::embedded::Invocation;
use crate::inference::scheduler;
use crate::io::python_environment::{HOST, Host};
use crate::io::storage::memory::{self, Batches, Held};
use crate::stages::extract::{InMemory, in_memory};
use supervise::{InputError, supervised};

// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn parse(arguments: Vec<OsString>) -> PyResult<Invocation> {
    Invocation::parse(arguments).map_err(InputError::new_err)
}

fn parse_extraction(flags: Vec<OsString>) -> PyResult<(scheduler::Settings, crate::formats::documents::Columns, bool)> {
    let arguments = ["extract".into(), "--text=".into()].into_iter().chain(flags).collect();
    Ok(parse(arguments)?.into_extraction().expect("the command is extract"))
}

/// The command line, with its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| cli::exit_status(arguments));
    let _ = std::io::stdout().flush();
    status
}

#[pyfunction]
fn set_limits(flags: Vec<OsString>) -> PyResult<()> {
    parse(["doctor".into()].into_iter().chain(flags).collect()).map(|it| it.apply_limits())
}

/// A text, or a table: what its path follows, its name in messages, and its rows. The one table
/// without rows is the command's result.
#[derive(FromPyObject)]
enum Argument<'py> {
    Text(OsString),
    Table(String, String, Option<Bound<'py, PyAny>>),
}

/// The stages share a pool of threads, which a fork does not copy.
fn refuse_after_fork() -> PyResult<()> {
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    let message = "this process was forked from one that had run a stage; use multiprocessing's \"spawn\" start method";
    Err(InputError::new_err(message))
}

/// Runs a command, and returns what it printed and the table that it made.
#[pyfunction]
fn run<'py>(py: Python<'py>, arguments: Vec<Argument<'py>>) -> PyResult<(String, Option<Bound<'py, PyAny>>)> {
    refuse_after_fork()?;
    let mut line = Vec::new();
    let mut held = Vec::new();
    let mut result = None;
    for argument in arguments {
        match argument {
            Argument::Text(text) => line.push(text),
            Argument::Table(before, name, table) => {
                let place = Held::new(&name, table.as_ref().map(tables::import).transpose()?);
                line.push(format!("{before}{}", place.0.display()).into());
                result = result.or(table.is_none().then(|| place.0.clone()));
                held.push(place);
            }
        }
    }
    let invocation = parse(line)?;
    let ((), printed) = supervised(py, |terminal| invocation.execute(terminal))?;
    let result = result.and_then(|path| memory::get(&path)).map(|table| tables::export(py, table)).transpose()?;
    Ok((String::from_utf8_lossy(&printed).into_owned(), result))
}

#[pyclass(frozen, module = "gner_pipe._native")]
struct Extractor(scheduler::Extractor);

#[pymethods]
impl Extractor {
    #[new]
    fn new(py: Python, flags: Vec<OsString>) -> PyResult<Self> {
        let (settings, ..) = parse_extraction(flags)?;
        Ok(Self(supervised(py, |terminal| scheduler::Extractor::load(&settings, terminal))?.0))
    }

    #[getter]
    fn labels(&self) -> Vec<String> {
        self.0.model.codec.labels.clone()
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
        flags: Vec<OsString>,
        name: &str,
        rows_before: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (_, columns, strict) = parse_extraction(flags)?;
        let documents = tables::import(table)?;
        let how = InMemory { columns, strict, name, rows_before };
        let (found, _): (Batches, _) =
            supervised(table.py(), |terminal| in_memory(&self.0, documents, &how, terminal))?;
        tables::export(table.py(), found)
    }
}

fn package_folder(package: &str) -> Option<PathBuf> {
    let find = |py: Python| {
        let found = py.import("importlib.util")?.call_method1("find_spec", (package,))?;
        found.getattr("submodule_search_locations")?.get_item(0)?.extract()
    };
    Python::attach(|py| -> PyResult<PathBuf> { find(py) }).ok()
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    let interpreter: Option<PathBuf> = module.py().import("sys")?.getattr("executable")?.extract()?;
    HOST.get_or_init(|| Host { interpreter: interpreter.unwrap_or_default(), package_folder });
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Extractor>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(set_limits, module)?)
}
