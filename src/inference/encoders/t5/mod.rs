//! T5: its encoder, and the layers of its decoder, which the heads use.

mod bias;
mod config;

use crate::base::error::{Fault, Result};
use crate::inference::graph::{Activation, Attention, HeadOperations, Norm, Operations, Residual, Shape};
use crate::inference::tensors::{Matrix, Tensors};
use bias::Stack;
use config::Config;

const OWN_HEAD: &str = "lm_head.weight";

pub struct T5 {
    pub config: Config,
    pub tensors: Tensors,
}

impl T5 {
    pub fn new(config: &[u8], tensors: Tensors) -> Result<Self, Fault> {
        Ok(Self { config: Config::from_json(config)?, tensors })
    }

    pub fn shape(&self) -> Shape {
        Shape {
            embeddings: self.config.vocab_size,
            longest_source: usize::MAX,
            has_layer_norms: false,
            has_spikes: false,
            width: self.config.d_model,
            attention_heads: self.config.num_heads,
            head_width: self.config.d_kv,
            feed_forward_width: self.config.d_ff,
            decoder_layers: self.config.decoder_layers(),
            bias_reach: self.config.relative_attention_max_distance,
        }
    }

    pub fn embeddings(&self) -> Result<Matrix> {
        self.tensors.matrix("shared.weight", self.config.vocab_size, self.config.d_model)
    }

    /// The table that turns the decoder's states into logits.
    pub fn output_table(&self) -> Result<Matrix> {
        match self.tensors.has(OWN_HEAD) {
            true => self.tensors.matrix(OWN_HEAD, self.config.vocab_size, self.config.d_model),
            false => self.embeddings(),
        }
    }

    /// A vector for each piece.
    pub fn encode(&self, operations: &mut impl Operations) -> Result<String> {
        let bias = bias::read(&self.config, &self.tensors, Stack::Encoder)?;
        let mut stream = Residual::new(operations.embed(&self.embeddings()?));
        for layer in 0..self.config.num_layers {
            let block = format!("encoder.block.{layer}.layer");
            self.attention(operations, &mut stream, &format!("{block}.0"), Attention::Source(&bias, None))?;
            self.feed_forward(operations, &mut stream, &format!("{block}.1"))?;
        }
        Ok(operations.normalize(&mut stream, self.norm("encoder.final_layer_norm")?))
    }

    /// Keeps what `decode` reads of the source.
    pub fn keep_source(&self, operations: &mut impl HeadOperations, encoded: &str) -> Result<()> {
        let of_layer = |layer| self.projections(&format!("decoder.block.{layer}.layer.1.EncDecAttention"), &["k", "v"]);
        operations.keep_source(encoded, &(0..self.config.decoder_layers()).map(of_layer).collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// With `is_target`, the inputs are each window's next pieces, and the result is for the last of them. Otherwise each
    /// input is decoded alone, without self-attention.
    pub fn decode(&self, operations: &mut impl HeadOperations, inputs: String, is_target: bool) -> Result<String> {
        let bias = is_target.then(|| bias::read(&self.config, &self.tensors, Stack::Decoder)).transpose()?;
        let layers = self.config.decoder_layers();
        let mut stream = Residual::new(inputs);
        for layer in 0..layers {
            let block = format!("decoder.block.{layer}.layer");
            if let Some(bias) = &bias {
                self.attention(operations, &mut stream, &format!("{block}.0"), Attention::Target(layer, bias))?;
                // Once the last layer has their keys and values, nothing reads the earlier pieces.
                if layer + 1 == layers {
                    operations.keep_last_pieces(&mut stream);
                }
            }
            self.attention(operations, &mut stream, &format!("{block}.1"), Attention::Cross(layer))?;
            self.feed_forward(operations, &mut stream, &format!("{block}.2"))?;
        }
        Ok(operations.normalize(&mut stream, self.norm("decoder.final_layer_norm")?))
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        let weights = self.tensors.vector(&format!("{name}.weight"), self.config.d_model)?;
        Ok(Norm::rms(weights, self.config.layer_norm_epsilon))
    }

    fn projections(&self, module: &str, names: &[&str]) -> Result<Vec<Matrix>> {
        let layer = |name| self.tensors.layer(&format!("{module}.{name}"), self.config.d_model, self.config.inner());
        names.iter().map(layer).collect()
    }

    fn attention(
        &self,
        operations: &mut impl Operations,
        stream: &mut Residual,
        block: &str,
        attention: Attention,
    ) -> Result<()> {
        let (module, names) = match attention {
            Attention::Cross(_) => (format!("{block}.EncDecAttention"), &["q"][..]),
            _ => (format!("{block}.SelfAttention"), &["q", "k", "v"][..]),
        };
        let input = operations.normalized_operand(stream, self.norm(&format!("{block}.layer_norm"))?);
        let attended = operations.attend(&input, &self.projections(&module, names)?, attention);
        let output = self.tensors.layer(&format!("{module}.o"), self.config.inner(), self.config.d_model)?;
        stream.change = Some(operations.linear(&attended, output));
        Ok(())
    }

    fn feed_forward(&self, operations: &mut impl Operations, stream: &mut Residual, block: &str) -> Result<()> {
        let Config { d_model, d_ff, .. } = self.config;
        let layer =
            |name, inputs, outputs| self.tensors.layer(&format!("{block}.DenseReluDense.{name}"), inputs, outputs);
        let input = operations.normalized_operand(stream, self.norm(&format!("{block}.layer_norm"))?);
        let hidden = if self.config.is_gated() {
            let gate = operations.linear(&input, layer("wi_0", d_model, d_ff)?);
            let linear = operations.linear(&input, layer("wi_1", d_model, d_ff)?);
            let gate = operations.graph().tanh_gelu(&gate);
            let gated = operations.graph().apply("Mul", &[&gate, &linear]);
            operations.operand(gated)
        } else {
            let linear = operations.linear(&input, layer("wi", d_model, d_ff)?);
            operations.activated_operand(linear, Activation::Relu)
        };
        stream.change = Some(operations.linear(&hidden, layer("wo", d_ff, d_model)?));
        Ok(())
    }
}
