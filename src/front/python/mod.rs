//! `gner_pipe._native`, on which `python/gner_pipe` builds.

mod cluster;
mod errors;
mod extractor;
mod keywords;
mod stages;
mod supervise;
mod tables;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use pyo3::prelude::*;

use super::cli;
use crate::io::python_environment::{HOST, Host};

// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The command line, with its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| cli::exit_status(arguments));
    let _ = std::io::stdout().flush();
    status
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
    module.add_class::<extractor::PythonExtractor>()?;
    module.add_class::<cluster::Coordinator>()?;
    module.add_class::<cluster::Worker>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(stages::run, module)?)?;
    module.add_function(wrap_pyfunction!(stages::keywords, module)?)
}
