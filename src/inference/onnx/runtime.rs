//! Finds and loads ONNX Runtime.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use ort::environment::Environment;

use super::wheels::{PINNED_VERSION, REMEDY, fetch, is_library};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::python_environment;
use crate::io::storage::blob::Blob;
use crate::io::storage::cache_folder;

pub struct Runtime {
    pub environment: Environment,
    pub library: PathBuf,
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name().to_string_lossy().into_owned())
}

/// The version of the CUDA package that `folder` belongs to, as its `onnxruntime/capi`.
fn cuda_version(folder: &Path) -> Option<String> {
    let version = |name: String| Some(name.strip_prefix("onnxruntime_gpu-")?.strip_suffix(".dist-info")?.to_owned());
    names_in(folder.ancestors().nth(2)?).find_map(version)
}

/// The CPU's package and the CUDA one share a folder, and the CUDA one can do all that the other can.
fn library_in(folder: &Path) -> Option<PathBuf> {
    let cuda_version = cuda_version(folder);
    let is_for_cuda = |name: &str| cuda_version.as_ref().is_some_and(|version| name.ends_with(version));
    let libraries = names_in(folder).filter(|name| is_library(name));
    libraries.max_by_key(|name| (is_for_cuda(name), name.clone())).map(|name| folder.join(name))
}

/// Where `install-cuda` puts its packages.
pub fn cuda_packages() -> Result<PathBuf> {
    Ok(cache_folder()?.join("cuda"))
}

fn cache() -> Result<PathBuf> {
    Ok(cache_folder()?.join(format!("onnxruntime-{PINNED_VERSION}")))
}

/// Lazily, since asking Python takes a moment.
fn candidates() -> impl Iterator<Item = PathBuf> {
    let beside = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    let package =
        std::iter::once_with(|| Some(python_environment::package_folder("onnxruntime")?.join("capi"))).flatten();
    let for_cuda = cuda_packages().ok().map(|packages| packages.join("onnxruntime/capi"));
    let folders = for_cuda.into_iter().chain(beside).chain(package).chain(cache().ok());
    folders.filter_map(|folder| library_in(&folder))
}

/// Loading a library that is cut short ends the process. A 64-bit ELF file says where its last part, the table of
/// sections, lies.
fn is_cut_short(library: &Path) -> bool {
    let Ok(file) = File::open(library).and_then(Blob::of_file) else { return false };
    let header =
        file.bytes_at(0, 64).ok().filter(|header| header.len() == 64 && header.starts_with(b"\x7fELF\x02\x01"));
    header.is_some_and(|header| {
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number: u64, &byte| number << 8 | u64::from(byte));
        let sections_size = number(&header[58..60]) * number(&header[60..62]);
        number(&header[40..48]).saturating_add(sections_size) > file.size
    })
}

fn start(library: PathBuf) -> Result<Runtime> {
    let unusable = |error: &dyn std::fmt::Display| {
        Error::invalid(library.display(), format!("ONNX Runtime does not load ({error})"), REMEDY)
    };
    if is_cut_short(&library) {
        return Err(unusable(&"the file is cut short"));
    }
    let builder = ort::init_from(&library).map_err(|error| unusable(&error))?;
    let environment = builder.with_name("gner-pipe").with_telemetry(false).build().map_err(|error| unusable(&error))?;
    Ok(Runtime { environment, library })
}

pub fn chosen_library() -> Option<PathBuf> {
    env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn find(context: &Context) -> Result<Runtime> {
    if let Some(chosen) = chosen_library() {
        let missing =
            |_| Error::invalid("ORT_DYLIB_PATH", format!("{chosen:?} does not exist"), "correct it, or unset it");
        return start(chosen.canonicalize().map_err(missing)?);
    }
    for library in candidates() {
        match start(library) {
            Ok(runtime) => return Ok(runtime),
            Err(error) => context.progress.warn(&error.to_string()),
        }
    }
    if context.offline {
        return Err(Error::invalid("ONNX Runtime", "not found, and downloads are forbidden", REMEDY));
    }
    start(fetch(&cache()?, context)?)
}

/// A process can load the library only once.
pub fn load(context: &Context) -> Result<&'static Runtime> {
    static LOADED: OnceLock<Runtime> = OnceLock::new();
    static LOADING: Mutex<()> = Mutex::new(());
    let _alone = LOADING.lock().unwrap_or_else(PoisonError::into_inner);
    match LOADED.get() {
        Some(runtime) => Ok(runtime),
        None => find(context).map(|runtime| LOADED.get_or_init(|| runtime)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cuda_packages_library_wins_over_a_later_one_for_the_cpu() {
        let packages = tempfile::tempdir().unwrap();
        let folder = packages.path().join("onnxruntime/capi");
        fs::create_dir_all(&folder).unwrap();
        let [cuda, cpu] = ["1.26.0", "1.32.0"].map(|version| folder.join(format!("libonnxruntime.so.{version}")));
        [&cuda, &cpu].iter().for_each(|library| fs::write(library, b"").unwrap());
        assert_eq!(library_in(&folder), Some(cpu));
        fs::create_dir(packages.path().join("onnxruntime_gpu-1.26.0.dist-info")).unwrap();
        assert_eq!(library_in(&folder), Some(cuda));
    }
}
