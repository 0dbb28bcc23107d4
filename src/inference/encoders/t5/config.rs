//! T5's `config.json`.

use serde::Deserialize;

use crate::base::error::{Fault, Result};

/// Absent keys have transformers' defaults, since it leaves out those that equal them.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Config {
    model_type: String,
    pub vocab_size: usize,
    pub d_model: usize,
    pub d_kv: usize,
    pub d_ff: usize,
    pub num_heads: usize,
    pub num_layers: usize,
    num_decoder_layers: Option<usize>,
    pub relative_attention_num_buckets: usize,
    pub relative_attention_max_distance: usize,
    pub layer_norm_epsilon: f32,
    feed_forward_proj: Option<String>,
    tie_word_embeddings: bool,
    scale_decoder_outputs: Option<bool>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            model_type: String::new(),
            vocab_size: 32128,
            d_model: 512,
            d_kv: 64,
            d_ff: 2048,
            num_heads: 8,
            num_layers: 6,
            num_decoder_layers: None,
            relative_attention_num_buckets: 32,
            relative_attention_max_distance: 128,
            layer_norm_epsilon: 1e-6,
            feed_forward_proj: None,
            tie_word_embeddings: true,
            scale_decoder_outputs: None,
        }
    }
}

impl Config {
    pub fn from_json(json: &[u8]) -> Result<Self, Fault> {
        let remedy = "give a whole T5, T5 v1.1, Flan-T5 or mT5 checkpoint";
        let config: Self = serde_json::from_slice(json)
            .map_err(|error| Fault::new(format!("not a readable configuration ({error})"), remedy))?;
        config.problem().map_or(Ok(config), |problem| Err(Fault::new(problem, remedy)))
    }

    pub fn decoder_layers(&self) -> usize {
        self.num_decoder_layers.unwrap_or(self.num_layers)
    }

    /// The width of all heads together.
    pub fn inner(&self) -> usize {
        self.num_heads * self.d_kv
    }

    fn feed_forward(&self) -> &str {
        self.feed_forward_proj.as_deref().unwrap_or(if self.model_type == "mt5" { "gated-gelu" } else { "relu" })
    }

    pub fn is_gated(&self) -> bool {
        self.feed_forward() == "gated-gelu"
    }

    /// transformers 5 saves the tie flag as true even for Flan-T5, so the newer key wins. It does so for mT5 too,
    /// which has no such key, and is never scaled.
    pub fn output_scale(&self) -> f32 {
        if self.model_type != "mt5" && self.scale_decoder_outputs.unwrap_or(self.tie_word_embeddings) {
            (self.d_model as f32).sqrt().recip()
        } else {
            1.0
        }
    }

    fn problem(&self) -> Option<String> {
        let sizes = [
            self.vocab_size,
            self.d_model,
            self.d_kv,
            self.d_ff,
            self.num_heads,
            self.num_layers,
            self.decoder_layers(),
        ];
        let buckets = self.relative_attention_num_buckets;
        let distance = self.relative_attention_max_distance;
        if !self.is_gated() && self.feed_forward() != "relu" {
            Some(format!("feed_forward_proj is {:?}, not \"relu\" or \"gated-gelu\"", self.feed_forward()))
        } else if sizes.iter().any(|size| !(1..1 << 24).contains(size))
            || buckets < 4
            || !(buckets / 2 + 1..1 << 16).contains(&distance)
        {
            Some(format!("the sizes {sizes:?}, with {buckets} buckets up to distance {distance}, make no T5"))
        } else {
            None
        }
    }
}
