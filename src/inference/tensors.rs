//! The tensors of a checkpoint's safetensors files, converted to f32 as they are read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use super::model_files::{Bytes, ModelFiles};
use crate::base::context::Context;
use crate::base::error::{Error, Result};

const REMEDY: &str = "give a whole checkpoint, with its own config.json";
const ENCODER_PREFIXES: [&str; 5] = ["bert.", "roberta.", "distilbert.", "electra.", "model."];

struct Stored {
    dtype: Dtype,
    shape: Vec<usize>,
    file: Arc<Bytes>,
    bytes: Range<usize>,
}

#[derive(Clone)]
pub struct Tensors {
    place: String,
    stored: Arc<HashMap<String, Stored>>,
}

/// A matrix that stays in the file, and is read a row at a time. A layer's is `[outputs][inputs]`.
pub struct Matrix {
    pub name: String,
    pub rows: usize,
    pub columns: usize,
    dtype: Dtype,
    file: Arc<Bytes>,
    bytes: Range<usize>,
    /// A factor for each row, or none.
    scales: Vec<f32>,
    /// A layer's, one for each row, or none.
    pub biases: Vec<f32>,
}

impl Matrix {
    pub fn read_row(&self, row: usize, into: &mut [f32]) {
        let width = self.bytes.len() / self.rows;
        let bytes = &self.file[self.bytes.clone()][row * width..][..width];
        fn fill<const N: usize>(into: &mut [f32], bytes: &[u8], convert: impl Fn([u8; N]) -> f32) {
            into.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, &bytes)| *value = convert(bytes));
        }
        match self.dtype {
            Dtype::F16 => fill(into, bytes, |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => fill(into, bytes, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            Dtype::I8 => fill(into, bytes, |bytes| f32::from(i8::from_le_bytes(bytes))),
            _ => fill(into, bytes, f32::from_le_bytes),
        }
        if let Some(scale) = self.scales.get(row) {
            into.iter_mut().for_each(|value| *value *= scale);
        }
    }

    /// The layer whose outputs are this many times as large.
    pub fn times(mut self, factor: f32) -> Self {
        self.scales.resize(self.rows, 1.0);
        self.scales.iter_mut().chain(&mut self.biases).for_each(|value| *value *= factor);
        self
    }

    /// The layers that one of `N` times their outputs is made of.
    pub fn split<const N: usize>(self) -> [Self; N] {
        let size = self.bytes.len() / N;
        std::array::from_fn(|part| {
            let share = |all: &[f32]| all[part * all.len() / N..][..all.len() / N].to_vec();
            let start = self.bytes.start + part * size;
            let (scales, biases) = (share(&self.scales), share(&self.biases));
            let (name, file) = (format!("{}.{part}", self.name), self.file.clone());
            Self { name, rows: self.rows / N, file, bytes: start..start + size, scales, biases, ..self }
        })
    }

    /// The integers and each row's scale, if that is how it is stored.
    pub fn as_int8(&self) -> Option<(impl Iterator<Item = i8>, &[f32])> {
        (self.dtype == Dtype::I8)
            .then(|| (self.file[self.bytes.clone()].iter().map(|byte| byte.cast_signed()), &self.scales[..]))
    }

    pub fn to_vec(&self) -> Vec<f32> {
        let mut values = vec![0.0; self.rows * self.columns];
        values.chunks_mut(self.columns).enumerate().for_each(|(row, into)| self.read_row(row, into));
        values
    }
}

/// Without the prefix that a model with a head gives its encoder, and with today's names for a LayerNorm's weights.
fn plain_name(name: &str) -> String {
    let name = ENCODER_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
}

impl Tensors {
    pub fn open(files: &ModelFiles, context: &Context) -> Result<Self> {
        let names = files.weight_files(context)?;
        let mut stored = HashMap::new();
        for name in &names {
            let file = Arc::new(files.read(name, context)?);
            let unreadable =
                |error| Error::invalid(files.place(name), format!("not readable as safetensors ({error})"), REMEDY);
            let (header, metadata) = SafeTensors::read_metadata(&file).map_err(unreadable)?;
            for (name, info) in metadata.tensors() {
                // The header follows its own 8-byte length.
                let bytes = 8 + header + info.data_offsets.0..8 + header + info.data_offsets.1;
                stored.insert(
                    plain_name(&name),
                    Stored { dtype: info.dtype, shape: info.shape.clone(), file: file.clone(), bytes },
                );
            }
        }
        let place = if let [name] = &names[..] { files.place(name) } else { files.name() };
        Ok(Self { place, stored: Arc::new(stored) })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.stored.keys()
    }

    pub fn refuse(&self, problem: String, remedy: &str) -> Error {
        Error::invalid(&self.place, problem, remedy)
    }

    pub fn has(&self, name: &str) -> bool {
        self.stored.contains_key(name)
    }

    pub fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        self.tensor(name, &[rows, columns])
    }

    /// A linear layer, with its biases if it has any.
    pub fn biased_layer(&self, name: &str, inputs: usize, outputs: usize) -> Result<Matrix> {
        Ok(Matrix { biases: self.biases(name, outputs)?, ..self.layer(name, inputs, outputs)? })
    }

    /// Empty if the module has none.
    pub fn biases(&self, module: &str, length: usize) -> Result<Vec<f32>> {
        let name = format!("{module}.bias");
        if self.has(&name) { self.vector(&name, length) } else { Ok(Vec::new()) }
    }

    /// The weights of a linear layer.
    pub fn layer(&self, name: &str, inputs: usize, outputs: usize) -> Result<Matrix> {
        self.matrix(&format!("{name}.weight"), outputs, inputs)
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        Ok(self.tensor(name, &[length])?.to_vec())
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Matrix> {
        let refuse = |problem: String| self.refuse(problem, REMEDY);
        let stored = self.stored.get(name).ok_or_else(|| refuse(format!("there is no tensor {name}")))?;
        let (dtype, file, bytes) = (stored.dtype, stored.file.clone(), stored.bytes.clone());
        if stored.shape != shape {
            return Err(refuse(format!("{name} has shape {:?}, but config.json implies {shape:?}", stored.shape)));
        }
        let scales = match (dtype, shape) {
            (Dtype::F32 | Dtype::F16 | Dtype::BF16, _) => Vec::new(),
            (Dtype::I8, &[rows, _]) => self.vector(&format!("{name}_scale"), rows)?,
            (other, _) => return Err(refuse(format!("{name} has type {other:?}"))),
        };
        let (rows, columns) = if let &[rows, columns] = shape { (rows, columns) } else { (1, shape[0]) };
        Ok(Matrix { name: name.into(), rows, columns, dtype, file, bytes, scales, biases: Vec::new() })
    }
}
