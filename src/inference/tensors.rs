//! The tensors of a `model.safetensors`, converted to f32 as they are read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use super::model_files::{Bytes, ModelFiles, WEIGHTS};
use crate::base::context::Context;
use crate::base::error::{Error, Result};

const REMEDY: &str = "give a whole checkpoint, with its own config.json";

struct Stored {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Range<usize>,
}

#[derive(Clone)]
pub struct Tensors {
    place: String,
    file: Arc<Bytes>,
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
    /// A factor for each row of an int8 matrix.
    scales: Vec<f32>,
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
            Dtype::I8 => {
                let scale = self.scales[row];
                fill(into, bytes, |bytes| f32::from(i8::from_le_bytes(bytes)) * scale);
            }
            _ => fill(into, bytes, f32::from_le_bytes),
        }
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

impl Tensors {
    pub fn open(files: &ModelFiles, context: &Context) -> Result<Self> {
        let place = files.place(WEIGHTS);
        let file = files.read(WEIGHTS, context)?;
        let (header, metadata) = SafeTensors::read_metadata(&file)
            .map_err(|error| Error::invalid(&place, format!("not readable as safetensors ({error})"), REMEDY))?;
        // The header follows its own 8-byte length.
        let bytes = |(start, end): (usize, usize)| 8 + header + start..8 + header + end;
        let stored = metadata.tensors().into_iter().map(|(name, info)| {
            (name, Stored { dtype: info.dtype, shape: info.shape.clone(), bytes: bytes(info.data_offsets) })
        });
        Ok(Self { place, stored: Arc::new(stored.collect()), file: Arc::new(file) })
    }

    pub fn has(&self, name: &str) -> bool {
        self.stored.contains_key(name)
    }

    pub fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        self.tensor(name, &[rows, columns])
    }

    /// The weights of a linear layer.
    pub fn layer(&self, name: &str, inputs: usize, outputs: usize) -> Result<Matrix> {
        self.matrix(&format!("{name}.weight"), outputs, inputs)
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        Ok(self.tensor(name, &[length])?.to_vec())
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Matrix> {
        let refuse = |problem: String| Error::invalid(&self.place, problem, REMEDY);
        let stored = self.stored.get(name).ok_or_else(|| refuse(format!("there is no tensor {name}")))?;
        let &Stored { dtype, ref bytes, .. } = stored;
        if stored.shape != shape {
            return Err(refuse(format!("{name} has shape {:?}, but config.json implies {shape:?}", stored.shape)));
        }
        let scales = match (dtype, shape) {
            (Dtype::F32 | Dtype::F16 | Dtype::BF16, _) => Vec::new(),
            (Dtype::I8, &[rows, _]) => self.vector(&format!("{name}_scale"), rows)?,
            (other, _) => return Err(refuse(format!("{name} has type {other:?}"))),
        };
        let (rows, columns) = if let &[rows, columns] = shape { (rows, columns) } else { (1, shape[0]) };
        Ok(Matrix { name: name.into(), rows, columns, dtype, file: self.file.clone(), bytes: bytes.clone(), scales })
    }
}
