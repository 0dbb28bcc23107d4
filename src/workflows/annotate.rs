//! `extract` as a step of a longer command.

use std::path::Path;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::inference::options::ModelOptions;
use crate::io::table::output::Output;
use crate::stages::extract;
use crate::stages::extract::job::Summary;

/// `reading` has the inputs and how to read them. `output` is a single file.
pub fn annotate(
    mut reading: extract::Options,
    model: ModelOptions,
    output: &Path,
    context: &Context,
) -> Result<Summary> {
    reading.extractor.model_options = model;
    reading.output = Some(Output::Path(output.to_owned()));
    extract::run(&reading, &mut |_| Ok(()), context)
}

pub fn annotate_table(table: &Path, model: ModelOptions, output: &Path, context: &Context) -> Result<Summary> {
    annotate(extract::Options { input: vec![table.into()], ..extract::Options::default() }, model, output, context)
}
