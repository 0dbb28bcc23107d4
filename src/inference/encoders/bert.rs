//! BERT, with RoBERTa, XLM-R, CamemBERT, ELECTRA and DistilBERT, which differ in names and embeddings alone.

use serde::Deserialize;

use super::parts::{REMEDY, Reading, Sizes, activation_named, layer_norm, read_config, scaled};
use crate::base::error::{Fault, Result, quoted};
use crate::inference::graph::bias::PositionBias;
use crate::inference::graph::{Activation, Attention, Norm, Operations, POSITIONS, Residual, Shape};
use crate::inference::model_files::architecture::Family;
use crate::inference::tensors::Tensors;

/// The aliases are DistilBERT's.
#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    #[serde(alias = "dim")]
    hidden_size: usize,
    #[serde(alias = "n_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    num_attention_heads: usize,
    intermediate_size: Option<usize>,
    hidden_dim: Option<usize>,
    hidden_act: Option<String>,
    activation: Option<String>,
    max_position_embeddings: usize,
    /// ELECTRA's.
    embedding_size: Option<usize>,
    type_vocab_size: Option<usize>,
    layer_norm_eps: Option<f32>,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
    is_decoder: Option<bool>,
}

/// Of a layer's modules.
struct Names {
    layers: &'static str,
    projections: [&'static str; 3],
    attention_output: &'static str,
    attention_norm: &'static str,
    hidden: &'static str,
    output: &'static str,
    output_norm: &'static str,
}

const USUAL_NAMES: Names = Names {
    layers: "encoder.layer",
    projections: ["attention.self.query", "attention.self.key", "attention.self.value"],
    attention_output: "attention.output.dense",
    attention_norm: "attention.output.LayerNorm",
    hidden: "intermediate.dense",
    output: "output.dense",
    output_norm: "output.LayerNorm",
};
const DISTILBERT_NAMES: Names = Names {
    layers: "transformer.layer",
    projections: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    attention_output: "attention.out_lin",
    attention_norm: "sa_layer_norm",
    hidden: "ffn.lin1",
    output: "ffn.lin2",
    output_norm: "output_layer_norm",
};
const TOKEN_TYPES: &str = "embeddings.token_type_embeddings.weight";
const PROJECTION: &str = "embeddings_project";

pub struct Bert {
    config: Config,
    pub tensors: Tensors,
    shape: Shape,
    names: Names,
    activation: Activation,
    /// RoBERTa counts positions from after its padding's number.
    first_position: usize,
}

impl Bert {
    pub fn new(json: &[u8], family: Family, tensors: Tensors) -> Result<Self, Fault> {
        let config: Config = read_config(json)?;
        let unusual = |problem| Err(Fault::new(problem, "choose a model with BERT's usual attention"));
        if let Some(kind) = config.position_embedding_type.as_ref().filter(|&kind| kind != "absolute") {
            return unusual(format!("position_embedding_type is {}, which is not supported", quoted(kind)));
        }
        if config.is_decoder == Some(true) {
            return unusual("is_decoder is true, which is not supported".into());
        }
        let (names, hidden, activation) = match family {
            Family::DistilBert => (DISTILBERT_NAMES, config.hidden_dim, &config.activation),
            _ => (USUAL_NAMES, config.intermediate_size, &config.hidden_act),
        };
        let hidden = hidden.ok_or_else(|| Fault::new("it gives no width for the feed-forward layers", REMEDY))?;
        let first_position =
            if family == Family::Roberta { config.pad_token_id.unwrap_or(1).saturating_add(1) } else { 0 };
        let sizes = Sizes {
            embeddings: config.vocab_size,
            longest_source: config.max_position_embeddings.saturating_sub(first_position),
            width: config.hidden_size,
            attention_heads: config.num_attention_heads,
            feed_forward_width: hidden,
        };
        let others =
            [config.num_hidden_layers, config.embedding_size.unwrap_or(1), config.type_vocab_size.unwrap_or(1)];
        let shape = sizes.shape(&others)?;
        let activation = activation_named(activation.as_deref().unwrap_or("gelu"))?;
        Ok(Self { config, tensors, shape, names, activation, first_position })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    fn norm(&self, name: &str, width: usize) -> Result<Norm> {
        let norm = layer_norm(&self.tensors, name, width, self.config.layer_norm_eps.unwrap_or(1e-12))?;
        Ok(Norm { replaces_states: true, ..norm })
    }

    /// For each position, with the vector of the first token type added.
    fn position_table(&self, width: usize) -> Result<Vec<f32>> {
        let table =
            self.tensors.matrix("embeddings.position_embeddings.weight", self.config.max_position_embeddings, width)?;
        let mut table = table.to_vec().split_off(self.first_position * width);
        if self.tensors.has(TOKEN_TYPES) {
            let types = self.tensors.matrix(TOKEN_TYPES, self.config.type_vocab_size.unwrap_or(2), width)?.to_vec();
            table.iter_mut().zip(types[..width].iter().cycle()).for_each(|(value, of_type)| *value += of_type);
        }
        Ok(table)
    }

    /// The stream, and the first layer's input.
    fn embed<O: Operations>(&self, operations: &mut O, reading: Reading) -> Result<(Residual, O::Operand)> {
        let is_projected = self.tensors.has(&format!("{PROJECTION}.weight"));
        let width = self.config.embedding_size.filter(|_| is_projected).unwrap_or(self.shape.width);
        let table = self.tensors.matrix("embeddings.word_embeddings.weight", self.config.vocab_size, width)?;
        let pieces = reading.embed(operations, &self.tensors, &table)?;
        let graph = operations.graph();
        let positions = graph.constant(&[self.shape.longest_source, width], self.position_table(width)?);
        let positions = graph.gather(&positions, POSITIONS);
        let mut stream = Residual::new(graph.apply("Add", &[&pieces, &positions]));
        let input = operations.normalized_operand(&mut stream, self.norm("embeddings.LayerNorm", width)?);
        if !is_projected {
            return Ok((stream, input));
        }
        let states = operations.linear(&input, self.tensors.biased_layer(PROJECTION, width, self.shape.width)?);
        Ok((Residual::new(states.clone()), operations.operand(states)))
    }

    pub fn encode(&self, operations: &mut impl Operations, reading: Reading) -> Result<String> {
        let (Shape { width, feed_forward_width: hidden_width, .. }, names) = (self.shape, &self.names);
        let bias = PositionBias::flat(self.shape.attention_heads, 0, false);
        let (mut stream, mut input) = self.embed(operations, reading)?;
        for number in 0..self.config.num_hidden_layers {
            let is_last = number + 1 == self.config.num_hidden_layers;
            let module = |name| format!("{}.{number}.{name}", names.layers);
            let layer = |name, inputs, outputs| self.tensors.biased_layer(&module(name), inputs, outputs);

            let [queries, keys, values] = names.projections.map(|name| layer(name, width, width));
            let projections = scaled([queries?, keys?, values?], self.shape);
            let mut attended = operations.attend(&input, &projections, Attention::Source(&bias, None));
            if is_last {
                attended = reading.narrow(operations, &mut stream, attended);
            }
            stream.change = Some(operations.linear(&attended, layer(names.attention_output, width, width)?));
            input = operations.normalized_operand(&mut stream, self.norm(&module(names.attention_norm), width)?);

            let hidden = operations.linear(&input, layer(names.hidden, width, hidden_width)?);
            let hidden = operations.activated_operand(hidden, self.activation);
            stream.change = Some(operations.linear(&hidden, layer(names.output, hidden_width, width)?));
            let norm = self.norm(&module(names.output_norm), width)?;
            if is_last {
                operations.normalize(&mut stream, norm);
            } else {
                input = operations.normalized_operand(&mut stream, norm);
            }
        }
        Ok(stream.states)
    }
}
