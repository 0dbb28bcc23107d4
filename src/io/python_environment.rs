//! Finding the user's Python, and starting the trainer in it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::storage::atomic;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};

/// The trainer's source is embedded in the binary, so that the two always have the same version.
const TRAINER: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/trainer_files.rs"));

/// Prints the versions of the packages that training needs. It does not import them, which would take seconds.
const CHECK: &str = "import sys; from importlib.metadata import version as v; \
    assert sys.version_info >= (3, 11) and int(v('transformers').split('.')[0]) >= 5; \
    print(', '.join(f'{name} {v(name)}' for name in ('torch', 'transformers', 'pyarrow')))";

/// The running Python, when this crate is loaded as its extension module.
pub struct Host {
    pub interpreter: PathBuf,
    pub package_folder: fn(&str) -> Option<PathBuf>,
}

pub static HOST: OnceLock<Host> = OnceLock::new();

/// The command line that starts `gner-pipe` in a new process.
pub fn own_command() -> Result<Vec<String>> {
    let text = |program: &Path| program.to_string_lossy().into_owned();
    match HOST.get() {
        Some(host) => Ok(vec![text(&host.interpreter), "-m".into(), "gner_pipe".into()]),
        None => Ok(vec![text(&env::current_exe().at(Path::new("gner-pipe"))?)]),
    }
}

fn interpreter_in(environment: &Path) -> PathBuf {
    environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
}

/// The interpreters to try, in order: the host, the active virtual or conda environment, and the one on `PATH`. If
/// `GNER_PIPE_PYTHON` is set, only that one is tried.
pub fn interpreters() -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os("GNER_PIPE_PYTHON").filter(|path| !path.is_empty()) {
        return vec![chosen.into()];
    }
    let active =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(|root| interpreter_in(root.as_ref()));
    let on_path = PathBuf::from(if cfg!(windows) { "python" } else { "python3" });
    let host = HOST.get().map(|host| host.interpreter.clone());
    host.into_iter().chain(active).chain([on_path]).collect()
}

/// Runs `code`, and returns its output if it succeeds.
pub fn evaluate(interpreter: &Path, code: &str) -> Option<String> {
    // PYTHONSAFEPATH keeps a file in the working folder from shadowing a module.
    let output = Command::new(interpreter).env("PYTHONSAFEPATH", "1").args(["-c", code]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn with_pip() -> Option<PathBuf> {
    interpreters().into_iter().find(|python| evaluate(python, "import pip").is_some())
}

/// Locates a package without importing it, in the host Python or else in the first of `interpreters`.
pub fn package_folder(package: &str) -> Option<PathBuf> {
    let code = format!("import importlib.util as u; print(u.find_spec('{package}').submodule_search_locations[0])");
    let hosted = HOST.get().and_then(|host| (host.package_folder)(package));
    hosted.or_else(|| evaluate(interpreters().first()?, &code).map(PathBuf::from))
}

pub struct TrainingPython {
    pub interpreter: PathBuf,
    pub versions: String,
}

impl TrainingPython {
    pub fn find() -> Result<Self> {
        let tried = interpreters();
        let usable = |interpreter: &PathBuf| {
            Some(Self { versions: evaluate(interpreter, CHECK)?, interpreter: interpreter.clone() })
        };
        if let Some(found) = tried.iter().find_map(usable) {
            return Ok(found);
        }
        let install =
            |python: &Path| format!("\"{}\" -m pip install torch \"transformers>=5\" pyarrow", python.display());
        let remedy = match &tried[..] {
            [chosen] => format!("correct GNER_PIPE_PYTHON, or run: {}", install(chosen)),
            [host, ..] if HOST.get().is_some() => format!("run: {}", install(host)),
            _ => {
                format!("make and activate an environment (`python3 -m venv`), and run: {}", install("python".as_ref()))
            }
        };
        let tried: Vec<_> = tried.iter().map(|path| path.display().to_string()).collect();
        Err(Error::invalid(
            tried.join(", "),
            "no Python 3.11+ with torch, transformers 5 and pyarrow, which training needs",
            remedy,
        ))
    }

    /// The command that runs the trainer, whose code is first written into `folder`.
    pub fn trainer(&self, folder: &Path, context: &Context) -> Result<Command> {
        for (name, code) in TRAINER {
            atomic::write(&folder.join(name), code, context)?;
        }
        let inherited = env::var_os("PYTHONPATH").unwrap_or_default();
        let search =
            [folder.to_owned()].into_iter().chain(env::split_paths(&inherited).filter(|path| path != Path::new("")));
        let search = env::join_paths(search)
            .map_err(|error| Error::invalid(folder.display(), error, "give -o a plainer path"))?;
        let mut command = Command::new(&self.interpreter);
        command.args(["-m", "gner_train"]).env("PYTHONPATH", search);
        command.envs([("PYTHONSAFEPATH", "1"), ("HF_HUB_DISABLE_TELEMETRY", "1"), ("HF_HUB_OFFLINE", "1")]);
        // By default glibc gives every large tensor back to the kernel, and page faults then take
        // a tenth of a step.
        command.envs([("MALLOC_MMAP_MAX_", "0"), ("MALLOC_TRIM_THRESHOLD_", "2000000000")]);
        // In bf16, PyTorch keeps a kernel for each shape that it has multiplied, and every batch has new
        // shapes. Thousands of stale kernels fragment the heap, until malloc takes a fifth of a step.
        command.envs([("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128"), ("LRU_CACHE_CAPACITY", "1")]);
        Ok(command)
    }
}
