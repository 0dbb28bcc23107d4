//! Our SQL functions: their names and types, and the adapter from DataFusion to plain functions of Arrow
//! arrays.

mod editing;
pub mod models;
mod seeded;
mod spans;
mod values;

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use datafusion::common::{Result, exec_datafusion_err, plan_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use crate::base::error::Fault;
use crate::io::table::columns::lists;
use crate::io::table::conform::{cast, conform};
use crate::io::table::schema::{describe, entities_type, entity_type, span_type, spans_type};
use Type::{Amount, Boolean, Date, Edited, Entities, Entity, Hash, Integer, Plain, Span, Spans, Text, Texts};

const CONVERTED_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Type {
    Text,
    Texts,
    Integer,
    Hash,
    Boolean,
    /// Any number of values, each read as text.
    Plain,
    Span,
    /// A list of spans, one span, or an entity.
    Spans,
    Entity,
    Entities,
    /// A text with its entities.
    Edited,
    Date,
    /// A value with its currency.
    Amount,
}

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    /// As shown in help and error messages. A parameter in brackets is optional.
    pub parameters: &'static str,
    pub summary: &'static str,
    types: &'static [Type],
    result: Type,
    kernel: fn(&[ArrayRef]) -> Result<ArrayRef, Fault>,
}

pub static DEFINITIONS: [Definition; 13] = [
    Definition {
        name: "parse_date",
        parameters: "text[, 'dmy' or 'mdy']",
        summary: "the date, or NULL if it is not whole or could be two",
        types: &[Text, Text],
        result: Date,
        kernel: values::parse_date,
    },
    Definition {
        name: "parse_amount",
        parameters: "text",
        summary: "its value and its currency, or NULL if it is in doubt",
        types: &[Text],
        result: Amount,
        kernel: values::parse_amount,
    },
    Definition {
        name: "mention_context",
        parameters: "text, spans[, characters]",
        summary: "the spans in brackets, with the text around them",
        types: &[Text, Spans, Integer],
        result: Text,
        kernel: spans::mention_context,
    },
    Definition {
        name: "mark_mentions",
        parameters: "text, entities",
        summary: "the text with its mentions and their labels in brackets",
        types: &[Text, Entities],
        result: Text,
        kernel: spans::mark_mentions,
    },
    Definition {
        name: "span_text",
        parameters: "text, spans",
        summary: "the spans' text, joined by spaces",
        types: &[Text, Spans],
        result: Text,
        kernel: spans::span_text,
    },
    Definition {
        name: "spans_overlap",
        parameters: "spans, spans",
        summary: "whether they have a character in common",
        types: &[Spans, Spans],
        result: Boolean,
        kernel: spans::spans_overlap,
    },
    Definition {
        name: "spans_contain",
        parameters: "outer, inner",
        summary: "whether each inner span lies in an outer one",
        types: &[Spans, Spans],
        result: Boolean,
        kernel: spans::spans_contain,
    },
    Definition {
        name: "relabel",
        parameters: "entities, from, to",
        summary: "the entities with one label replaced",
        types: &[Entities, Text, Text],
        result: Entities,
        kernel: spans::relabel,
    },
    Definition {
        name: "seeded_hash",
        parameters: "value, …",
        summary: "a non-negative integer that depends on the values alone",
        types: &[Plain],
        result: Hash,
        kernel: seeded::seeded_hash,
    },
    Definition {
        name: "context_word",
        parameters: "sentence, entity, hash",
        summary: "the span of a word outside the mention, or NULL",
        types: &[Text, Entity, Hash],
        result: Span,
        kernel: seeded::context_word,
    },
    Definition {
        name: "permute_all_but_last",
        parameters: "entities, hash",
        summary: "the list in another order, with its last item in place",
        types: &[Entities, Hash],
        result: Entities,
        kernel: seeded::permute_all_but_last,
    },
    Definition {
        name: "replace_mentions",
        parameters: "text, entities, names",
        summary: "the text and entities with a new name for each mention",
        types: &[Text, Entities, Texts],
        result: Edited,
        kernel: editing::replace_mentions,
    },
    Definition {
        name: "change_case",
        parameters: "text, entities, case",
        summary: "the text and entities in lower, upper or title case",
        types: &[Text, Entities, Text],
        result: Edited,
        kernel: editing::change_case,
    },
];

impl Type {
    fn data_type(self) -> DataType {
        match self {
            Text | Plain => DataType::Utf8,
            Texts => DataType::new_list(DataType::Utf8, true),
            Integer => DataType::Int32,
            Hash => DataType::Int64,
            Boolean => DataType::Boolean,
            Span => span_type(),
            Spans => spans_type(),
            Entity => entity_type(),
            Entities => entities_type(),
            Date => DataType::Date32,
            Amount => DataType::Struct(values::amount_fields()),
            Edited => DataType::Struct(editing::edited_fields()),
        }
    }

    fn convert(self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        match (self, array.as_struct_opt()) {
            (Plain, _) if !array.data_type().is_nested() => cast(array, &DataType::Utf8),
            (Spans, Some(fields)) => {
                let lengths = (0..array.len()).map(|row| array.is_valid(row).then_some(1));
                let present = arrow::compute::filter(array, &arrow::compute::is_not_null(array)?)?;
                // An entity has a `spans` field. Any other struct is one span, and becomes a list of one.
                let spans = fields.column_by_name("spans").cloned().unwrap_or_else(|| lists(lengths, present));
                conform(&spans, &spans_type())
            }
            _ => conform(array, &self.data_type()),
        }
    }
}

impl Definition {
    /// Casts the arguments to the parameters' types. `None` if there are too few or too many.
    fn convert(&self, arguments: &[ArrayRef]) -> Option<Result<Vec<ArrayRef>, ArrowError>> {
        let fewest = self.types.len() - usize::from(self.parameters.ends_with(']'));
        let fits = arguments.len() >= fewest && (arguments.len() <= self.types.len() || self.types == [Plain]);
        fits.then(|| self.types.iter().cycle().zip(arguments).map(|(wanted, array)| wanted.convert(array)).collect())
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function {
    /// The function's position in `DEFINITIONS`.
    index: usize,
    signature: Signature,
}

/// A join repeats a document as views of one copy. Converting all of those at once would copy it for each row.
fn bounded_slices(first_argument: &ArrayRef) -> Vec<Range<usize>> {
    let mut slices = Vec::new();
    let (mut start, mut bytes) = (0, 0);
    for (row, length) in first_argument.as_string_view_opt().into_iter().flat_map(|texts| texts.lengths()).enumerate() {
        if bytes > CONVERTED_BYTES {
            slices.push(start..row);
            (start, bytes) = (row, 0);
        }
        bytes += length as usize;
    }
    slices.push(start..first_argument.len());
    slices
}

pub fn all() -> impl Iterator<Item = ScalarUDF> {
    (0..DEFINITIONS.len())
        .map(|index| Function { index, signature: Signature::variadic_any(Volatility::Immutable) }.into())
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        DEFINITIONS[self.index].name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        let definition @ Definition { name, parameters, result, .. } = &DEFINITIONS[self.index];
        if let Some(Ok(_)) = definition.convert(&given.iter().map(new_empty_array).collect::<Vec<_>>()) {
            return Ok(result.data_type());
        }
        plan_err!("{name} takes ({parameters}), not ({})", given.iter().map(describe).collect::<Vec<_>>().join(", "))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let definition = &DEFINITIONS[self.index];
        let arguments: Vec<_> =
            call.args.iter().map(|value| value.to_array(call.number_rows)).collect::<Result<_>>()?;
        let mut results = Vec::new();
        for rows in bounded_slices(&arguments[0]) {
            let sliced: Vec<ArrayRef> = arguments.iter().map(|array| array.slice(rows.start, rows.len())).collect();
            let sliced = definition.convert(&sliced).expect("planning has counted the arguments")?;
            results.push(
                (definition.kernel)(&sliced).map_err(|fault| exec_datafusion_err!("{}: {fault}", definition.name))?,
            );
        }
        Ok(ColumnarValue::Array(concat(&Vec::from_iter(results.iter().map(AsRef::as_ref)))?))
    }
}
