//! The functions that run a model.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;
use datafusion::common::{DataFusionError, Result, exec_err, plan_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use super::bounded_slices;
use crate::base::error;
use crate::io::table::columns::{entity_lists, string_at, strings};
use crate::io::table::conform::conform;
use crate::io::table::schema::{describe, entities_type};
use crate::ner::mention::Mention;

/// Each method gives one result for each text, or fails.
pub trait Models: Send + Sync {
    /// `labels` are as `--labels` takes them.
    fn extract(&self, texts: &[&str], labels: Option<&str>) -> error::Result<Vec<Vec<Mention>>>;

    fn redact(&self, texts: &[&str]) -> error::Result<Vec<String>>;
}

type Kernel = fn(&dyn Models, &[&str], Option<&str>) -> error::Result<ArrayRef>;

#[derive(Debug)]
pub struct ModelDefinition {
    pub name: &'static str,
    pub parameters: &'static str,
    pub summary: &'static str,
    result: fn() -> DataType,
    kernel: Kernel,
}

pub static MODEL_FUNCTIONS: [ModelDefinition; 2] = [
    ModelDefinition {
        name: "extract_entities",
        parameters: "text[, labels]",
        summary: "the mentions that `extract` finds",
        result: entities_type,
        kernel: |models, texts, labels| {
            let found = models.extract(texts, labels)?;
            Ok(entity_lists(texts.iter().copied().zip(found.iter().map(Vec::as_slice))))
        },
    },
    ModelDefinition {
        name: "redact_text",
        parameters: "text",
        summary: "the text as `redact` leaves it",
        result: || DataType::Utf8,
        kernel: |models, texts, _| Ok(strings(models.redact(texts)?.iter().map(String::as_str))),
    },
];

struct Function {
    definition: &'static ModelDefinition,
    signature: Signature,
    models: Arc<dyn Models>,
}

impl std::fmt::Debug for Function {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

/// They are declared volatile, since the optimizer would otherwise copy a call into each place that uses its result.
pub fn all(models: Arc<dyn Models>) -> impl Iterator<Item = ScalarUDF> {
    let signature = Signature::variadic_any(Volatility::Volatile);
    MODEL_FUNCTIONS
        .iter()
        .map(move |definition| Function { definition, signature: signature.clone(), models: models.clone() }.into())
}

impl Function {
    /// A null text gives null.
    fn of_slice(&self, texts: &ArrayRef, labels: Option<&str>) -> Result<ArrayRef> {
        let texts = conform(texts, &DataType::Utf8)?;
        let mut present = Vec::new();
        let mut place = |text| {
            present.push(text);
            present.len() as u32 - 1
        };
        let places = UInt32Array::from_iter((0..texts.len()).map(|row| string_at(&texts, row).map(&mut place)));
        let results = tokio::task::block_in_place(|| (self.definition.kernel)(&*self.models, &present, labels));
        Ok(take(&results.map_err(|error| DataFusionError::External(Box::new(error)))?, &places, None)?)
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        self.definition.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        let ModelDefinition { name, parameters, result, .. } = self.definition;
        let is_text = |given: &DataType| conform(&new_empty_array(given), &DataType::Utf8).is_ok();
        if (1..=parameters.split(',').count()).contains(&given.len()) && given.iter().all(is_text) {
            return Ok(result());
        }
        plan_err!("{name} takes ({parameters}), not ({})", given.iter().map(describe).collect::<Vec<_>>().join(", "))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let labels = match call.args.get(1) {
            None => None,
            Some(ColumnarValue::Scalar(labels)) if !labels.is_null() => labels.try_as_str().flatten(),
            Some(_) => return exec_err!("{}: the labels must be a constant, such as 'company,date'", self.name()),
        };
        let texts = call.args[0].to_array(call.number_rows)?;
        let slices = bounded_slices(&texts).into_iter().map(|rows| texts.slice(rows.start, rows.len()));
        let results = slices.map(|slice| self.of_slice(&slice, labels)).collect::<Result<Vec<_>>>()?;
        Ok(ColumnarValue::Array(concat(&Vec::from_iter(results.iter().map(AsRef::as_ref)))?))
    }
}
