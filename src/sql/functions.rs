//! Seeded choices in SQL. DataFusion's `random()` takes no seed, so each choice is a hash.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, exec_datafusion_err, plan_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::table::columns::{entity_at, lists, spans, string_at};
use crate::table::conform::{can_conform, cast, conform};
use crate::table::schema::{describe, entities_type, entity_type, span_type};
use crate::text::CharText;
use crate::text::words::split_words;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Kernel {
    /// `seeded_hash($seed, id, mention_index)`: a non-negative integer that depends on the values alone.
    SeededHash,
    /// `context_word(sentence, entity, hash)`: a word outside the mention, or NULL if there is none.
    ContextWord,
    /// `permute_all_but_last(entities, hash)`: never the order given, if there is another.
    PermuteAllButLast,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function {
    name: &'static str,
    kernel: Kernel,
    /// `None` for any number of values, each read as text.
    parameters: Option<Vec<DataType>>,
    result: DataType,
    signature: Signature,
}

pub fn all() -> [ScalarUDF; 3] {
    let function = |name, kernel, parameters, result| {
        ScalarUDF::from(Function {
            name,
            kernel,
            parameters,
            result,
            signature: Signature::variadic_any(Volatility::Immutable),
        })
    };
    [
        function("seeded_hash", Kernel::SeededHash, None, DataType::Int64),
        function(
            "context_word",
            Kernel::ContextWord,
            Some(vec![DataType::Utf8, entity_type(), DataType::Int64]),
            span_type(),
        ),
        function(
            "permute_all_but_last",
            Kernel::PermuteAllButLast,
            Some(vec![entities_type(), DataType::Int64]),
            entities_type(),
        ),
    ]
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        let list = |types: &[DataType]| types.iter().map(describe).collect::<Vec<_>>().join(", ");
        match &self.parameters {
            Some(wanted)
                if wanted.len() != given.len() || !given.iter().zip(wanted).all(|(from, to)| can_conform(from, to)) =>
            {
                plan_err!("{} takes ({}), not ({})", self.name, list(wanted), list(given))
            }
            None if given.iter().any(DataType::is_nested) => {
                plan_err!("{} takes plain values, not ({})", self.name, list(given))
            }
            _ => Ok(self.result.clone()),
        }
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut arguments = Vec::new();
        for (index, value) in call.args.iter().enumerate() {
            let array = value.to_array(call.number_rows)?;
            arguments.push(match &self.parameters {
                Some(wanted) => conform(&array, &wanted[index])?,
                None => cast(&array, &DataType::Utf8)?,
            });
        }
        Ok(ColumnarValue::Array(match self.kernel {
            Kernel::SeededHash => seeded_hash(&arguments, call.number_rows),
            Kernel::ContextWord => context_word(&arguments[0], &arguments[1], &arguments[2])?,
            Kernel::PermuteAllButLast => permute_all_but_last(&arguments[0], &arguments[1])?,
        }))
    }
}

fn seeded_hash(values: &[ArrayRef], rows: usize) -> ArrayRef {
    // 0xFF is in no UTF-8 text, so NULL differs from every string.
    let bytes = |column, row| string_at(column, row).map_or(&[0xFF][..], str::as_bytes);
    let hash = |row| values.iter().fold(0, |hash, column| xxh3_64_with_seed(bytes(column, row), hash));
    Arc::new(Int64Array::from_iter_values((0..rows).map(|row| (hash(row) >> 1) as i64)))
}

/// The `draw`th number below `bound` that `hash` stands for.
fn below(bound: usize, hash: i64, draw: usize) -> usize {
    (xxh3_64_with_seed(&hash.to_le_bytes(), draw as u64) % bound as u64) as usize
}

fn context_word(sentences: &ArrayRef, entities: &ArrayRef, hashes: &ArrayRef) -> Result<ArrayRef> {
    let mut chosen = Vec::with_capacity(hashes.len());
    for (row, hash) in hashes.as_primitive::<Int64Type>().iter().enumerate() {
        let (Some(sentence), Some(hash), true) = (string_at(sentences, row), hash, entities.is_valid(row)) else {
            chosen.push(None);
            continue;
        };
        let mention = entity_at(entities, row, &CharText::new(sentence))
            .map_err(|fault| exec_datafusion_err!("context_word: {}", fault.problem))?;
        let mut words = split_words(sentence);
        words.retain(|&word| mention.spans.iter().all(|span| !span.overlaps(word)));
        chosen.push((!words.is_empty()).then(|| words[below(words.len(), hash, 0)]));
    }
    Ok(spans(chosen.into_iter()))
}

fn permute_all_but_last(entities: &ArrayRef, hashes: &ArrayRef) -> Result<ArrayRef> {
    let list = entities.as_list::<i32>();
    let (mut order, mut lengths) = (Vec::new(), Vec::new());
    for (row, hash) in hashes.as_primitive::<Int64Type>().iter().enumerate() {
        let Some(hash) = hash.filter(|_| list.is_valid(row)) else {
            lengths.push(None);
            continue;
        };
        let mut places: Vec<u32> = (list.value_offsets()[row] as u32..list.value_offsets()[row + 1] as u32).collect();
        let movable = places.len().saturating_sub(1);
        let mut draws = 0..;
        while movable >= 2 && places.is_sorted() {
            for (last, draw) in (1..movable).rev().zip(&mut draws) {
                places.swap(last, below(last + 1, hash, draw));
            }
        }
        lengths.push(Some(places.len()));
        order.extend(places);
    }
    Ok(lists(lengths.into_iter(), take(list.values(), &UInt32Array::from(order), None)?))
}
