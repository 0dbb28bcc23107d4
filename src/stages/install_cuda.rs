//! Installs ONNX Runtime's CUDA build and NVIDIA's libraries in the cache, where no package can write over them.

use std::path::PathBuf;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::inference::backends::gpu::cuda_driver::{Card, card};
use crate::inference::onnx::runtime::cuda_packages;
use crate::inference::onnx::wheels::{PINNED_VERSION, pip};
use crate::io::storage::atomic::Draft;

const PLACE: &str = "install-cuda";
/// The last wheel for CUDA 12. It has kernels from sm 60 on, and PTX, which a driver compiles for any later card.
const WIDEST_VERSION: &str = "1.26.0";

/// The pinned wheel needs CUDA 13, and so a driver from 580 on. It has no PTX, so it runs only where it has kernels.
fn runs_pinned(card: &Card) -> bool {
    card.newest_cuda >= 13 && matches!(card.sm, 75..=90 | 120)
}

/// One that suits every card that can be used at all.
fn version_for(cards: &[Card]) -> Result<&'static str> {
    let Card { name, sm, newest_cuda } = &cards[0];
    let usable = Vec::from_iter(cards.iter().filter(|card| card.sm >= 60));
    if usable.is_empty() {
        let problem = format!("{name} is sm {sm}, and ONNX Runtime needs sm 60 or later");
        return Err(Error::invalid(PLACE, problem, "use --device webgpu or --device cpu"));
    }
    if *newest_cuda < 12 {
        let problem = format!("the driver of {name} runs only CUDA {newest_cuda}");
        return Err(Error::invalid(PLACE, problem, "install one for CUDA 12 or 13"));
    }
    Ok(if usable.into_iter().all(runs_pinned) { PINNED_VERSION } else { WIDEST_VERSION })
}

/// Returns the folder that it filled.
pub fn run(context: &Context) -> Result<PathBuf> {
    let mut cards = vec![card(0).map_err(|fault| fault.at(PLACE))?];
    cards.extend((1..).map_while(|number| card(number).ok()));
    let package = format!("onnxruntime-gpu[cuda,cudnn]=={}", version_for(&cards)?);
    if context.offline {
        return Err(Error::invalid(PLACE, "downloads are forbidden", "run it without --offline"));
    }
    let folder = cuda_packages()?;
    context.progress.note(&format!("installing {package} for {} with pip; it is a few gigabytes", cards[0].name));
    let draft = Draft::new(&folder, context)?;
    let refuse =
        |problem| Error::invalid(&package, problem, "check GNER_PIPE_PYTHON, pip's index and the cache's room");
    let installed = pip(&["install", &package, "--no-compile", "--target"], &draft.path(), refuse);
    context.cancellation.check().and(installed)?;
    draft.publish()?;
    Ok(folder)
}
