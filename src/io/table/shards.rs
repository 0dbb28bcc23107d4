//! Training shards: a folder of parts, with the `_gner.json` that the model will need.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{Int32Array, RecordBatch};

use super::columns::{integers, lists, strings};
use super::part::Part;
use super::read::Table;
use super::{samples, schema};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::method::sample::Sample;
use crate::method::sequence::target::Example;
use crate::method::spec::Spec;

pub const SPEC_FILE: &str = "_gner.json";

pub fn open(folder: &Path, context: &Context) -> Result<(Table, Spec)> {
    let table = Table::open(&folder.into(), context)?;
    let remedy = "give a folder that `gner-pipe tokenize` wrote";
    table.require(&["input_ids", "decoder_input_ids", "labels", "id", "sentence_index"], "shards", remedy)?;
    let path = folder.join(SPEC_FILE);
    if !table.parts.iter().all(Part::is_local_parquet) {
        return Err(Error::invalid(folder.display(), "training reads local Parquet only", "copy the shards here"));
    }
    if !path.is_file() {
        return Err(Error::invalid(folder.display(), format!("there is no {SPEC_FILE} here"), remedy));
    }
    let spec = Spec::from_json(&std::fs::read(&path).at(&path)?).map_err(|fault| fault.at(path.display()))?;
    Ok((table, spec))
}

pub fn encode(rows: &[(&Sample, &Example)]) -> Result<RecordBatch> {
    let pieces = |pick: fn(&Example) -> &[i32]| {
        let all = rows.iter().map(|(_, example)| pick(example));
        lists(all.clone().map(|row| Some(row.len())), Arc::new(Int32Array::from(all.collect::<Vec<_>>().concat())))
    };
    let mut columns = samples::key_columns(rows.iter().map(|&(sample, _)| sample));
    columns.extend([
        integers(rows.iter().map(|(_, example)| example.window_index)),
        strings(rows.iter().map(|(sample, _)| sample.kind.name())),
        pieces(|example| &example.input_ids),
        pieces(|example| &example.decoder_input_ids),
        pieces(|example| &example.labels),
    ]);
    Ok(RecordBatch::try_new(schema::shards(), columns)?)
}
