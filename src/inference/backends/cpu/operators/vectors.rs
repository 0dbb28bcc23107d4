//! Operators on lists of vectors, in fp32. Their sums have a fixed order, so no result depends on its batch. Tables stay
//! in the checkpoint's file, since a run reads few of their rows.

use ort::operator::KernelContext;
use ort::value::TensorElementType::{Float32, Int32};

use super::operator::{Call, OwnOperator, present};
use crate::inference::backends::cpu::kernels::dot;
use crate::inference::onnx::builder::Attribute;
use crate::inference::tensors::{Matrix, Tensors};

pub const LOOK_UP: &str = "LookUp";
pub const CHOICE_PRODUCTS: &str = "ChoiceProducts";
pub const MEANS: &str = "Means";
pub const PRODUCTS: &str = "Products";
pub const WINDOW_PRODUCTS: &str = "WindowProducts";

pub fn table_attributes(Matrix { name, rows, columns, .. }: &Matrix) -> Vec<Attribute> {
    vec![Attribute::text("table", name), Attribute::integer("rows", *rows), Attribute::integer("columns", *columns)]
}

fn table(tensors: &Tensors, attributes: &KernelContext) -> ort::Result<Matrix> {
    let size = |name| present(attributes.get::<i64>(name)).map(|size| size as usize);
    let table = tensors.matrix(&present(attributes.get::<String>("table"))?, size("rows")?, size("columns")?);
    table.map_err(|error| ort::Error::new(error.to_string()))
}

pub fn operators(tensors: &Tensors) -> [OwnOperator; 5] {
    let (for_pieces, for_choices) = (tensors.clone(), tensors.clone());
    let scaled_table = move |it: &KernelContext| Ok((table(&for_choices, it)?, present(it.get("scale"))?));
    [
        OwnOperator::new(LOOK_UP, [&[Int32], &[Float32]], move |it| table(&for_pieces, it), look_up),
        OwnOperator::new(CHOICE_PRODUCTS, [&[Float32, Int32, Int32], &[Float32]], scaled_table, choice_products),
        OwnOperator::new(MEANS, [&[Float32, Int32, Int32], &[Float32]], |it| Ok(it.get("epsilon")), means),
        OwnOperator::new(PRODUCTS, [&[Float32, Float32], &[Float32]], |_| Ok(false), products),
        OwnOperator::new(WINDOW_PRODUCTS, [&[Float32, Float32, Int32], &[Float32]], |_| Ok(true), products),
    ]
}

fn look_up(table: &Matrix, call: &Call) -> ort::Result<()> {
    let pieces = call.input::<i32>(0)?;
    let mut output = call.output(0, [pieces.len(), table.columns])?;
    let rows = output.try_extract_tensor_mut()?.1.chunks_mut(table.columns);
    rows.zip(pieces).for_each(|(into, &piece)| table.read_row(piece as usize, into));
    Ok(())
}

/// From states, and each choice's state and piece.
fn choice_products((table, scale): &(Matrix, f32), call: &Call) -> ort::Result<()> {
    let (states, rows, pieces) = (call.input(0)?, call.input::<i32>(1)?, call.input::<i32>(2)?);
    let mut output = call.output(0, [rows.len(), 1])?;
    let mut weights = vec![0.0; table.columns];
    for ((product, &row), &piece) in output.try_extract_tensor_mut::<f32>()?.1.iter_mut().zip(rows).zip(pieces) {
        table.read_row(piece as usize, &mut weights);
        *product = dot(&states[row as usize * table.columns..][..table.columns], &weights) * scale;
    }
    Ok(())
}

/// From vectors, the members of all means, and their boundaries. The mean of nothing is zero. With an epsilon, each mean is
/// RMS-normalised.
fn means(epsilon: &Option<f32>, call: &Call) -> ort::Result<()> {
    let (vectors, members, boundaries) = (call.input::<f32>(0)?, call.input::<i32>(1)?, call.input::<i32>(2)?);
    let [_, width] = call.shape(0);
    let mut output = call.output(0, [boundaries.len() - 1, width])?;
    for (mean, ends) in output.try_extract_tensor_mut::<f32>()?.1.chunks_mut(width).zip(boundaries.windows(2)) {
        let members = &members[ends[0] as usize..ends[1] as usize];
        let share = (members.len() as f32).recip();
        mean.fill(0.0);
        for &member in members {
            mean.iter_mut().zip(&vectors[member as usize * width..]).for_each(|(mean, value)| *mean += share * value);
        }
        if let Some(epsilon) = epsilon {
            let factor = (dot(mean, mean) / width as f32 + epsilon).sqrt().recip();
            mean.iter_mut().for_each(|value| *value *= factor);
        }
    }
    Ok(())
}

/// Of each query with all vectors, or with those between its own start and end, and then padded with zeros.
fn products(&has_extents: &bool, call: &Call) -> ort::Result<()> {
    let ([count, width], [vector_count, _]) = (call.shape(0), call.shape(1));
    let all = vec![[0, vector_count as i32]; count];
    let extents = if has_extents { call.input::<i32>(2)?.as_chunks().0 } else { &all[..] };
    let columns = extents.iter().map(|[start, end]| end - start).max().unwrap_or(0) as usize;
    let mut output = call.output(0, [count, columns])?;
    let rows = output.try_extract_tensor_mut::<f32>()?.1.chunks_mut(columns);
    let vectors = call.input::<f32>(1)?;
    for ((row, query), &[start, end]) in rows.zip(call.input(0)?.chunks(width)).zip(extents) {
        let mut vectors = vectors[start as usize * width..end as usize * width].chunks(width);
        row.fill_with(|| vectors.next().map_or(0.0, |vector| dot(query, vector)));
    }
    Ok(())
}
