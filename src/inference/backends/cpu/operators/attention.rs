//! Attention over unpadded sequences.
//!
//! Keys and values are kept here between runs and not passed through the graph, so a step copies no cache, and a window
//! can join or leave the batch at any step.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ort::operator::KernelContext;
use ort::value::TensorElementType::Float32;

use super::operator::{Call, OwnOperator, present};
use crate::inference::backends::cpu::kernels::attention::{Queries, Scratch, attend};
use crate::inference::backends::cpu::kernels::key_values::{KeyValues, remember};
use crate::inference::backends::cpu::kernels::tiled_attention::{attend_to_all, rotate};
use crate::inference::graph::bias::PositionBias;
use crate::inference::graph::rotation::Rotation;
use crate::inference::onnx::builder::Attribute;

/// By layer.
#[derive(Clone)]
pub struct WindowCaches {
    pub source: Vec<KeyValues>,
    pub target: Vec<KeyValues>,
}

#[derive(Default)]
pub struct Caches {
    /// The length of each sequence in the coming run; for the decoder, in step with `windows`.
    pub lengths: Vec<usize>,
    pub windows: Vec<WindowCaches>,
}

/// What the operators share with their batch.
#[derive(Clone, Default)]
pub struct SharedCaches(Arc<Mutex<Caches>>);

impl SharedCaches {
    pub fn lock(&self) -> MutexGuard<'_, Caches> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Source,
    Target,
    Cross,
    /// Cross-attention for one position of each window.
    CrossOfLast,
}

impl Form {
    pub fn name(self) -> &'static str {
        ["SourceAttention", "TargetAttention", "CrossAttention", "CrossAttentionOfLast"][self as usize]
    }

    pub fn attributes(layer: usize, bias: Option<&PositionBias>) -> Vec<Attribute> {
        let bias = bias.map(|it| [Attribute::integer("reach", it.reach), Attribute::floats("bias", &it.values)]);
        bias.into_iter().flatten().chain([Attribute::integer("layer", layer)]).collect()
    }

    pub fn rotation_attributes(Rotation { base, positions }: Rotation, head_width: usize) -> [Attribute; 3] {
        let sizes = [("positions", positions), ("head_width", head_width)];
        let [positions, head_width] = sizes.map(|(name, size)| Attribute::integer(name, size));
        [Attribute::float("base", base), positions, head_width]
    }
}

struct Node {
    form: Form,
    layer: usize,
    bias: Option<PositionBias>,
    /// The tables of a `Rotation`.
    turns: Option<[Vec<f32>; 2]>,
    caches: SharedCaches,
}

pub fn operators(caches: &SharedCaches) -> [OwnOperator; 4] {
    [Form::Source, Form::Target, Form::Cross, Form::CrossOfLast].map(|form| {
        let caches = caches.clone();
        let prepare = move |attributes: &KernelContext| {
            let integer = |name| attributes.get::<i64>(name).map(|value| value as usize);
            let bias = integer("reach").zip(attributes.get::<Vec<f32>>("bias"));
            let bias =
                bias.map(|(reach, values)| PositionBias { heads: values.len() / (2 * reach + 1), reach, values });
            let rotation = attributes.get("base").zip(integer("positions"));
            let rotation = rotation.map(|(base, positions)| Rotation { base, positions });
            let turns = rotation.zip(integer("head_width")).map(|(rotation, width)| rotation.tables(width));
            Ok(Node { form, layer: present(integer("layer"))?, bias, turns, caches: caches.clone() })
        };
        OwnOperator::new(form.name(), [&[Float32], &[Float32]], prepare, compute)
    })
}

fn compute(Node { form, layer, bias, turns, caches }: &Node, call: &Call) -> ort::Result<()> {
    let [positions, row_width] = call.shape(0);
    // Self-attention's input has queries, keys and values side by side.
    let inner = if matches!(form, Form::Source | Form::Target) { row_width / 3 } else { row_width };
    let mut input = call.input(0)?;
    let mut output = call.output(0, [positions, inner])?;
    let mut output = output.try_extract_tensor_mut()?.1;
    let mut scratch = Scratch::default();
    let Caches { lengths, windows } = &mut *caches.lock();
    for (index, &length) in lengths.iter().enumerate() {
        let length = if *form == Form::CrossOfLast { 1 } else { length };
        let rows = present(input.split_off(..length * row_width))?;
        let output = present(output.split_off_mut(..length * inner))?;
        let queries = Queries { rows, row_width, bias: bias.as_ref(), is_causal: *form == Form::Target };
        match form {
            Form::Source => {
                let bias = present(bias.as_ref())?;
                let turned = turns.as_ref().map(|turns| rotate(rows, row_width, inner / bias.heads, turns));
                attend_to_all(turned.as_deref().unwrap_or(rows), row_width, bias, output);
            }
            Form::Target => {
                let cache = &mut windows[index].target[*layer];
                remember(cache, rows, row_width);
                attend(&queries, cache, &mut scratch, output);
            }
            Form::Cross | Form::CrossOfLast => attend(&queries, &windows[index].source[*layer], &mut scratch, output),
        }
    }
    Ok(())
}
