//! Installs ONNX Runtime's CUDA build and NVIDIA's libraries in the cache, where no package can write over them.

use std::path::PathBuf;
use std::process::Command;

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::inference::backends::gpu::card;
use crate::inference::onnx::runtime::{PINNED_VERSION, cuda_packages};
use crate::io::python_environment;
use crate::io::storage::atomic::Draft;

const PLACE: &str = "install-cuda";
/// Later wheels need CUDA 13, and so a driver from 580 on.
const LAST_VERSION_FOR_CUDA_12: &str = "1.26.0";

/// Returns the folder that it filled.
pub fn run(context: &Context) -> Result<PathBuf> {
    let card = card(0).map_err(|fault| fault.at(PLACE))?;
    let version = match card.newest_cuda {
        13.. => PINNED_VERSION,
        12 => LAST_VERSION_FOR_CUDA_12,
        older => {
            let problem = format!("the driver of {} runs only CUDA {older}", card.name);
            return Err(Error::invalid(PLACE, problem, "install one for CUDA 12 or 13"));
        }
    };
    if context.offline {
        return Err(Error::invalid(PLACE, "downloads are forbidden", "run it without --offline"));
    }
    let no_pip = || Error::invalid(PLACE, "there is no Python with pip", "install one, or set GNER_PIPE_PYTHON");
    let python = python_environment::with_pip().ok_or_else(no_pip)?;
    let folder = cuda_packages()?;
    let package = format!("onnxruntime-gpu[cuda,cudnn]=={version}");
    context.progress.note(&format!("installing {package} for {} with pip; it is a few gigabytes", card.name));
    let draft = Draft::new(&folder, context)?;
    let mut pip = Command::new(&python);
    pip.env("PYTHONSAFEPATH", "1").args(["-m", "pip", "install", "--quiet", "--no-input", "--only-binary=:all:"]);
    let output = pip.args([&package, "--no-compile", "--target"]).arg(draft.path()).output().at(&python)?;
    context.cancellation.check()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let problem = format!("pip failed ({})", said.trim().lines().last().unwrap_or_default());
        return Err(Error::invalid(package, problem, "check pip's index, and the room in the cache"));
    }
    draft.publish()?;
    Ok(folder)
}
