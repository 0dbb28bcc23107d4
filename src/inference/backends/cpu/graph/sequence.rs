//! The sequence decoder's graphs.

use super::layers::{Arithmetic, EMBEDDED, T5};
use crate::base::error::Result;
use crate::inference::backends::cpu::operators::Attention;
use crate::inference::graph::Residual;
use crate::inference::onnx::builder::{Compiled, Element};
use crate::inference::tensors::Checkpoint;

pub const LAST_POSITIONS: &str = "last_positions";

/// From embedded pieces to one output per decoder layer: its cross-attention keys and values.
pub fn encoder(checkpoint: &Checkpoint, arithmetic: Arithmetic) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, arithmetic);
    t5.encoder()?;
    Ok(t5.graph.finish("encoder"))
}

/// From the pieces that each row has not read yet, to the state at each row's last one.
pub fn decoder(checkpoint: &Checkpoint, arithmetic: Arithmetic) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, arithmetic);
    let layers = checkpoint.config.decoder_layers();
    let mut stream = Residual::new(t5.graph.input(EMBEDDED, Element::Float));
    let last_positions = t5.graph.input(LAST_POSITIONS, Element::Int64);
    for layer in 0..layers {
        t5.attention(&mut stream, &format!("decoder.block.{layer}.layer.0"), Attention::Decoder, layer)?;
        let mut cross = Attention::Cross;
        // Once the last layer has cached them, nothing reads the earlier positions.
        if layer + 1 == layers {
            let states = stream.settled(&mut t5.graph);
            stream = Residual::new(t5.graph.apply("Gather", &[&states, &last_positions], Vec::new()));
            cross = Attention::CrossOfLast;
        }
        t5.attention(&mut stream, &format!("decoder.block.{layer}.layer.1"), cross, layer)?;
        t5.feed_forward(&mut stream, &format!("decoder.block.{layer}.layer.2"))?;
    }
    let output = t5.normalize(&mut stream, "decoder.final_layer_norm")?;
    t5.graph.output(&output, Element::Float);
    Ok(t5.graph.finish("decoder"))
}
