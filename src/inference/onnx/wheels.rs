//! Gets ONNX Runtime from its wheels, with pip.

use std::env::consts;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::python_environment;
use crate::io::storage::atomic::{self, Draft};

pub const PINNED_VERSION: &str = "1.32.0";
/// Only libraries are taken from wheels, so any one Python version's will do.
const WHEEL_PYTHON: &str = "3.12";
/// System, architecture, wheel platform and SHA-256.
const WHEELS: [[&str; 4]; 4] = [
    ["linux", "x86_64", "manylinux_2_28_x86_64", "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8"],
    ["linux", "aarch64", "manylinux_2_28_aarch64", "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054"],
    ["macos", "aarch64", "macosx_14_0_arm64", "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e"],
    ["windows", "x86_64", "win_amd64", "efe7456952c243a05a53d5b8732953625144642c2f3989094277f6217f0c0c40"],
];
pub const REMEDY: &str =
    "run `pip install onnxruntime` in your Python environment, or set ORT_DYLIB_PATH to its library";

pub fn is_library(name: &str) -> bool {
    name == "onnxruntime.dll" || name.starts_with("libonnxruntime.")
}

/// Runs pip with these arguments and then `folder`. `refuse` makes the error of a problem.
pub fn pip(arguments: &[&str], folder: &Path, refuse: impl Fn(String) -> Error) -> Result<()> {
    let python =
        python_environment::with_pip().ok_or_else(|| refuse("there is no Python with pip to fetch it".into()))?;
    let mut pip = Command::new(&python);
    pip.env("PYTHONSAFEPATH", "1").args(["-m", "pip"]).args(arguments).arg(folder);
    pip.args(["--quiet", "--no-input", "--only-binary=:all:", "--python-version", WHEEL_PYTHON]);
    let output = pip.output().at(&python)?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(refuse(format!("pip could not fetch it ({})", said.trim().lines().last().unwrap_or_default())))
}

/// Puts the CPU's library into `folder`, and returns its path.
pub fn fetch(folder: &Path, context: &Context) -> Result<PathBuf> {
    let refuse = |problem: String| Error::invalid("ONNX Runtime", format!("not found, and {problem}"), REMEDY);
    let [.., platform, hash] = WHEELS
        .into_iter()
        .find(|&[system, architecture, ..]| (system, architecture) == (consts::OS, consts::ARCH))
        .ok_or_else(|| refuse(format!("no wheel is pinned for {} on {}", consts::OS, consts::ARCH)))?;
    context.progress.note(&format!(
        "fetching ONNX Runtime {PINNED_VERSION} with pip into {} (once; --offline forbids it)",
        folder.display()
    ));
    let draft = Draft::new(&folder.join("wheel"), context)?;
    let download = draft.path();
    let package = format!("onnxruntime=={PINNED_VERSION}");
    pip(&["download", &package, "--no-deps", "--platform", platform, "--dest"], &download, refuse)?;
    let wheel = fs::read_dir(&download).at(&download)?.flatten().next();
    unpack(&wheel.ok_or_else(|| refuse("pip fetched nothing".into()))?.path(), hash, folder, context)
}

fn unpack(wheel: &Path, pinned: &str, into: &Path, context: &Context) -> Result<PathBuf> {
    let refuse = |problem: String| Error::invalid(wheel.file_name().unwrap_or_default().display(), problem, REMEDY);
    let hash: String = Sha256::digest(fs::read(wheel).at(wheel)?).iter().map(|byte| format!("{byte:02x}")).collect();
    if hash != pinned {
        return Err(refuse(format!("its SHA-256 is {hash}, not the pinned {pinned}")));
    }
    let mut archive = zip::ZipArchive::new(File::open(wheel).at(wheel)?).map_err(|error| refuse(error.to_string()))?;
    let name =
        archive.file_names().filter_map(|name| name.strip_prefix("onnxruntime/capi/")).find(|name| is_library(name));
    let name = name.ok_or_else(|| refuse("it holds no library".into()))?.to_owned();
    let mut entry = archive.by_name(&format!("onnxruntime/capi/{name}")).map_err(|error| refuse(error.to_string()))?;
    let library = into.join(name);
    atomic::write_with(&library, context, |file| std::io::copy(&mut entry, file).at(&library))?;
    Ok(library)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_with_another_hash_is_never_unpacked() {
        let folder = tempfile::tempdir().unwrap();
        let wheel = folder.path().join("onnxruntime.whl");
        fs::write(&wheel, b"abc").unwrap();
        let message = unpack(&wheel, WHEELS[0][3], folder.path(), &Context::silent()).unwrap_err().to_string();
        assert!(message.contains("its SHA-256 is ba7816bf8f01cfea") && message.contains(WHEELS[0][3]), "{message}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
