//! ModernBERT: rotary positions, gated feed-forward layers, and attention that is local in most layers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::parts::{REMEDY, Reading, Sizes, activation_named, layer_norm, read_config, scaled};
use crate::base::error::{Fault, Result};
use crate::inference::graph::bias::PositionBias;
use crate::inference::graph::rotation::Rotation;
use crate::inference::graph::{Activation, Attention, Norm, Operations, Residual, Shape};
use crate::inference::tensors::Tensors;

const GLOBAL: &str = "full_attention";
const LOCAL: &str = "sliding_attention";
/// Of our windows. Each layer keeps a table of this many rotations.
const LONGEST_SOURCE: usize = 1024;

#[derive(Deserialize)]
struct Rope {
    rope_theta: Option<f32>,
    rope_type: Option<String>,
}

/// transformers 5 saves `layer_types` and `rope_parameters`, and earlier releases the keys before each.
#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    max_position_embeddings: usize,
    hidden_activation: Option<String>,
    classifier_activation: Option<String>,
    norm_eps: Option<f32>,
    local_attention: Option<usize>,
    global_attn_every_n_layers: Option<usize>,
    layer_types: Option<Vec<String>>,
    global_rope_theta: Option<f32>,
    local_rope_theta: Option<f32>,
    rope_scaling: Option<Value>,
    rope_parameters: Option<BTreeMap<String, Rope>>,
}

pub struct ModernBert {
    config: Config,
    pub tensors: Tensors,
    shape: Shape,
    activation: Activation,
    classifier_activation: Activation,
}

impl ModernBert {
    pub fn new(json: &[u8], tensors: Tensors) -> Result<Self, Fault> {
        let config: Config = read_config(json)?;
        let mut kinds = config.rope_parameters.iter().flatten().filter_map(|(_, rope)| rope.rope_type.as_ref());
        if config.rope_scaling.is_some() || kinds.any(|kind| kind != "default") {
            return Err(Fault::new("its rotary positions are scaled, which is not supported", "choose another model"));
        }
        let window = config.local_attention.unwrap_or(128);
        let sizes = Sizes {
            embeddings: config.vocab_size,
            longest_source: config.max_position_embeddings.min(LONGEST_SOURCE),
            width: config.hidden_size,
            attention_heads: config.num_attention_heads,
            feed_forward_width: config.intermediate_size,
        };
        let shape = sizes.shape(&[config.num_hidden_layers, config.global_attn_every_n_layers.unwrap_or(1), window])?;
        if shape.head_width % 2 == 1
            || config.layer_types.as_ref().is_some_and(|it| it.len() < config.num_hidden_layers)
        {
            return Err(Fault::new("its heads or its layer_types do not fit its sizes", REMEDY));
        }
        let [activation, classifier_activation] = [&config.hidden_activation, &config.classifier_activation]
            .map(|name| activation_named(name.as_deref().unwrap_or("gelu")));
        let shape = Shape { bias_reach: (window / 2).min(LONGEST_SOURCE) + 1, has_spikes: true, ..shape };
        Ok(Self { config, tensors, shape, activation: activation?, classifier_activation: classifier_activation? })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        layer_norm(&self.tensors, name, self.shape.width, self.config.norm_eps.unwrap_or(1e-5))
    }

    fn positions_in(&self, layer: usize) -> (PositionBias, Rotation) {
        let config = &self.config;
        let is_local = match &config.layer_types {
            Some(types) => types[layer] == LOCAL,
            None => !layer.is_multiple_of(config.global_attn_every_n_layers.unwrap_or(3)),
        };
        let (kind, base) = match is_local {
            true => (LOCAL, config.local_rope_theta.unwrap_or(10_000.0)),
            false => (GLOBAL, config.global_rope_theta.unwrap_or(160_000.0)),
        };
        let base = config.rope_parameters.as_ref().and_then(|ropes| ropes.get(kind)?.rope_theta).unwrap_or(base);
        let bias = PositionBias::flat(self.shape.attention_heads, self.shape.bias_reach, is_local);
        (bias, Rotation { base, positions: self.shape.longest_source })
    }

    pub fn encode(&self, operations: &mut impl Operations, reading: Reading) -> Result<String> {
        let Shape { width, feed_forward_width: hidden_width, .. } = self.shape;
        let table = self.tensors.matrix("embeddings.tok_embeddings.weight", self.config.vocab_size, width)?;
        let mut stream = Residual::new(reading.embed(operations, &self.tensors, &table)?);
        for number in 0..self.config.num_hidden_layers {
            let module = |name| format!("layers.{number}.{name}");
            let layer = |name, inputs, outputs| self.tensors.biased_layer(&module(name), inputs, outputs);

            let norm = match number {
                0 => Norm { replaces_states: true, ..self.norm("embeddings.norm")? },
                _ => self.norm(&module("attn_norm"))?,
            };
            let input = operations.normalized_operand(&mut stream, norm);
            let projections = scaled(layer("attn.Wqkv", width, 3 * width)?.split(), self.shape);
            let (bias, rotation) = self.positions_in(number);
            let mut attended = operations.attend(&input, &projections, Attention::Source(&bias, Some(rotation)));
            if number + 1 == self.config.num_hidden_layers {
                attended = reading.narrow(operations, &mut stream, attended);
            }
            stream.change = Some(operations.linear(&attended, layer("attn.Wo", width, width)?));

            let input = operations.normalized_operand(&mut stream, self.norm(&module("mlp_norm"))?);
            let [gate, linear] =
                layer("mlp.Wi", width, 2 * hidden_width)?.split().map(|it| operations.linear(&input, it));
            let gate = self.activation.apply(operations.graph(), &gate);
            let gated = operations.graph().apply("Mul", &[&gate, &linear]);
            let gated = operations.operand(gated);
            stream.change = Some(operations.linear(&gated, layer("mlp.Wo", hidden_width, width)?));
        }
        Ok(operations.normalize(&mut stream, self.norm("final_norm")?))
    }

    /// The layer that its token classifiers have before the last.
    pub fn prediction_head(&self, operations: &mut impl Operations, states: String) -> Result<String> {
        let input = operations.operand(states);
        let dense =
            operations.linear(&input, self.tensors.biased_layer("head.dense", self.shape.width, self.shape.width)?);
        let activated = self.classifier_activation.apply(operations.graph(), &dense);
        Ok(operations.normalize(&mut Residual::new(activated), self.norm("head.norm")?))
    }
}
