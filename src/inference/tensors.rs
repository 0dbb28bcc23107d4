//! A Hugging Face T5 checkpoint: its configuration, and its tensors converted to f32.

use std::collections::HashMap;
use std::ops::Range;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::inference::model_files::{Bytes, CONFIG, ModelFiles, WEIGHTS};

const REMEDY: &str = "give a whole T5, T5 v1.1, Flan-T5 or mT5 checkpoint";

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
        if !["t5", "mt5"].contains(&self.model_type.as_str()) {
            Some(format!("model_type is {:?}, not \"t5\" or \"mt5\"", self.model_type))
        } else if !self.is_gated() && self.feed_forward() != "relu" {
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

struct Stored {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Range<usize>,
}

pub struct Checkpoint {
    pub config: Config,
    place: String,
    data: Bytes,
    tensors: HashMap<String, Stored>,
}

/// A matrix that stays in the file, and is read a row at a time.
pub struct Matrix<'a> {
    pub rows: usize,
    pub columns: usize,
    dtype: Dtype,
    data: &'a [u8],
    /// A factor for each row of an int8 matrix.
    scales: Vec<f32>,
}

impl Matrix<'_> {
    pub fn read_row(&self, row: usize, into: &mut [f32]) {
        let width = self.data.len() / self.rows;
        let bytes = &self.data[row * width..][..width];
        fn fill<const N: usize>(into: &mut [f32], bytes: &[u8], convert: impl Fn([u8; N]) -> f32) {
            into.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, &bytes)| *value = convert(bytes));
        }
        match self.dtype {
            Dtype::F16 => fill(into, bytes, |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => fill(into, bytes, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            Dtype::I8 => {
                let scale = self.scales[row];
                fill(into, bytes, |bytes| f32::from(i8::from_le_bytes(bytes)) * scale);
            }
            _ => fill(into, bytes, f32::from_le_bytes),
        }
    }

    /// The integers and each row's scale, if that is how it is stored.
    pub fn as_int8(&self) -> Option<(impl Iterator<Item = i8>, &[f32])> {
        (self.dtype == Dtype::I8).then(|| (self.data.iter().map(|byte| byte.cast_signed()), &self.scales[..]))
    }

    pub fn to_vec(&self) -> Vec<f32> {
        let mut values = vec![0.0; self.rows * self.columns];
        values.chunks_mut(self.columns).enumerate().for_each(|(row, into)| self.read_row(row, into));
        values
    }
}

impl Checkpoint {
    pub fn open(files: &ModelFiles, context: &Context) -> Result<Self> {
        let config: Config = serde_json::from_slice(&files.read(CONFIG, context)?).map_err(|error| {
            Error::invalid(files.place(CONFIG), format!("not a readable configuration ({error})"), REMEDY)
        })?;
        if let Some(problem) = config.problem() {
            return Err(Error::invalid(files.place(CONFIG), problem, REMEDY));
        }
        let place = files.place(WEIGHTS);
        let data = files.read(WEIGHTS, context)?;
        let (header, metadata) = SafeTensors::read_metadata(&data)
            .map_err(|error| Error::invalid(&place, format!("not readable as safetensors ({error})"), REMEDY))?;
        // The header follows its own 8-byte length.
        let bytes = |(start, end): (usize, usize)| 8 + header + start..8 + header + end;
        let tensors = metadata.tensors().into_iter();
        let tensors = tensors.map(|(name, info)| {
            (name, Stored { dtype: info.dtype, shape: info.shape.clone(), bytes: bytes(info.data_offsets) })
        });
        Ok(Self { config, place, tensors: tensors.collect(), data })
    }

    pub fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix<'_>> {
        self.tensor(name, &[rows, columns])
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        Ok(self.tensor(name, &[length])?.to_vec())
    }

    pub fn embeddings(&self) -> Result<Matrix<'_>> {
        self.matrix("shared.weight", self.config.vocab_size, self.config.d_model)
    }

    pub fn has_own_head(&self) -> bool {
        self.tensors.contains_key("lm_head.weight")
    }

    pub fn head(&self) -> Result<Matrix<'_>> {
        if self.has_own_head() {
            return self.matrix("lm_head.weight", self.config.vocab_size, self.config.d_model);
        }
        self.embeddings()
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Matrix<'_>> {
        let refuse = |problem: String| Error::invalid(&self.place, problem, REMEDY);
        let stored = self.tensors.get(name).ok_or_else(|| refuse(format!("there is no tensor {name}")))?;
        if stored.shape != shape {
            return Err(refuse(format!("{name} has shape {:?}, but config.json implies {shape:?}", stored.shape)));
        }
        let scales = match (stored.dtype, shape) {
            (Dtype::F32 | Dtype::F16 | Dtype::BF16, _) => Vec::new(),
            (Dtype::I8, &[rows, _]) => self.vector(&format!("{name}_scale"), rows)?,
            (other, _) => return Err(refuse(format!("{name} has type {other:?}"))),
        };
        let (rows, columns) = if let &[rows, columns] = shape { (rows, columns) } else { (1, shape[0]) };
        Ok(Matrix { rows, columns, dtype: stored.dtype, data: &self.data[stored.bytes.clone()], scales })
    }
}
