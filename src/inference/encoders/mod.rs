//! The pretrained models that give each piece of a source a vector.

mod bert;
mod modernbert;
mod parts;
pub mod t5;

use super::graph::{Operations, Shape};
use super::model_files::architecture::Family;
use super::model_files::{CONFIG, ModelFiles};
use super::tensors::Tensors;
use crate::base::context::Context;
use crate::base::error::Result;
use bert::Bert;
use modernbert::ModernBert;
pub use parts::Reading;
use t5::T5;

pub enum Encoder {
    T5(T5),
    Bert(Bert),
    ModernBert(ModernBert),
}

impl Encoder {
    pub fn open(files: &ModelFiles, context: &Context) -> Result<Self> {
        let (family, json) = (files.family(context)?, files.read(CONFIG, context)?);
        let tensors = Tensors::open(files, context)?;
        let encoder = match family {
            Family::T5 => T5::new(&json, tensors).map(Self::T5),
            Family::ModernBert => ModernBert::new(&json, tensors).map(Self::ModernBert),
            _ => Bert::new(&json, family, tensors).map(Self::Bert),
        };
        encoder.map_err(|fault| fault.at(files.place(CONFIG)))
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::T5(t5) => t5.shape(),
            Self::Bert(bert) => bert.shape(),
            Self::ModernBert(bert) => bert.shape(),
        }
    }

    pub fn tensors(&self) -> &Tensors {
        match self {
            Self::T5(T5 { tensors, .. })
            | Self::Bert(Bert { tensors, .. })
            | Self::ModernBert(ModernBert { tensors, .. }) => tensors,
        }
    }

    pub fn as_t5(&self) -> Option<&T5> {
        if let Self::T5(t5) = self { Some(t5) } else { None }
    }

    /// A vector for each piece, or each that `reading` asks for. T5 has no choices there.
    pub fn encode(&self, operations: &mut impl Operations, reading: Reading) -> Result<String> {
        match self {
            Self::T5(t5) => t5.encode(operations),
            Self::Bert(bert) => bert.encode(operations, reading),
            Self::ModernBert(bert) => bert.encode(operations, reading),
        }
    }
}
