//! Shards → model: checks everything, then runs the Python trainer and keeps its best epoch.

mod base;
mod data;
mod int8;
mod options;
mod plan;
mod publish;
mod resuming;
mod taxonomy;
mod trainer;
mod wordings;
mod workplace;

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

pub use self::base::Base;
use self::data::ShardFolder;
pub use self::options::{Design, DevTable, Hyperparameters, LabelMode, Options, TrainingDevice};
use self::plan::Plan;
pub use self::plan::resolve;
pub use self::publish::{Trained, check_output};
pub use self::trainer::Summary;
use self::trainer::run_trainer;
use self::workplace::Workplace;
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};
use crate::inference::encoders::Encoder;
use crate::inference::model_files::TOKENIZER;
use crate::inference::onnx::runtime;
use crate::io::python_environment::{TrainingPython, own_command};
use crate::io::storage::{Input, InputFile, atomic, content_hash};
use crate::io::table::read::Table;
use crate::io::table::seen_ids::SeenIds;
use crate::io::table::{entity_sets, shards};

/// Finds now what would otherwise fail only after the first epoch. Returns the tables' hash, if there are any.
fn check_dev(dev: &[DevTable], context: &Context) -> Result<Option<String>> {
    let mut tables = Vec::new();
    for DevTable { path, .. } in dev {
        let table = entity_sets::open(&path.into(), context)?;
        let mut ids = SeenIds::default();
        for rows in entity_sets::read(&table) {
            rows?.iter().try_for_each(|row| ids.require_new(&row.id, path))?;
        }
        tables.push(table);
    }
    (!dev.is_empty()).then(|| content_hash(tables.iter().flat_map(Table::files), context)).transpose()
}

fn shards_hash(folders: &[ShardFolder], context: &Context) -> Result<String> {
    let specs: Vec<_> = folders.iter().map(|folder| InputFile::at(&folder.path.join(shards::SPEC_FILE))).collect();
    content_hash(folders.iter().zip(&specs).flat_map(|(folder, spec)| folder.table.files().chain([spec])), context)
}

fn merged(mut object: Value, more: impl Serialize) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, json!(more)) {
        object.extend(more);
    }
    object
}

fn absolute(path: &Path) -> Result<String> {
    Ok(std::path::absolute(path).at(path)?.to_string_lossy().into_owned())
}

fn parts<'a>(tables: impl IntoIterator<Item = &'a Table>) -> Result<Vec<String>> {
    tables.into_iter().flat_map(Table::files).map(|part| absolute(&part.path)).collect()
}

/// What the trainer needs besides for the parallel decoder; null for the sequence decoder.
fn parallel_request(plan: &Plan, base: &Base, prepared: &[Table]) -> Result<Value> {
    let Some(parallel) = &plan.parallel else { return Ok(Value::Null) };
    let mut tables = Vec::new();
    for (index, table) in prepared.iter().enumerate() {
        let (layout, wordings) = plan.prompts().map(|prompts| prompts.tables[index].clone()).unzip();
        tables.push(json!({"parts": parts([table])?, "layout": layout, "wordings": wordings.unwrap_or_default()}));
    }
    Ok(json!({
        "tables": tables,
        "samples": parallel.samples,
        "opening": Vec::from_iter(base.vocabulary.start_of_source),
        "few_labels": plan.prompts().and_then(|prompts| prompts.few_labels),
        "defaults": Vec::from_iter(plan.spec.default_labels()),
        "broader": plan.prompts().map(|prompts| prompts.taxonomy().broader()).unwrap_or_default(),
    }))
}

/// Where the trainer finds the model's tokenizer.
fn write_tokenizer(base: &Base, work: &Path, context: &Context) -> Result<Option<String>> {
    let path = work.join(TOKENIZER);
    base.tokenizer()?.map(|json| atomic::write(&path, &json, context).and_then(|()| absolute(&path))).transpose()
}

pub fn run(options: &Options, context: &Context) -> Result<Trained> {
    let folders = options.shards.iter().map(|path| ShardFolder::open(path, context)).collect::<Result<Vec<_>>>()?;
    let inputs: Vec<Input> = options.shards.iter().map(Input::from).chain([Input::from(&options.base)]).collect();
    check_output(&options.output, &inputs, context)?;
    let dev_hash = check_dev(&options.dev, context)?;
    let mut base = Base::open(&options.base, context)?;
    base.add_pieces(folders.iter().map(|folder| &folder.spec), context)?;
    let mut plan = Plan::new(&options.design, &base, &folders, context)?;
    plan.spec.storage = options.storage;
    let marker_ids = plan.spec.marker_names().map(|name| base.piece(name)).collect::<Result<Vec<_>>>()?;
    let python = TrainingPython::find()?;
    if dev_hash.is_some() {
        runtime::load(context)?;
    }
    let positions = Encoder::open(&base.files, context)?.shape().longest_source;
    plan.spec.check_fits(positions).map_err(|fault| fault.at(&base.name))?;

    let run = json!({
        "shards": shards_hash(&folders, context)?,
        "base": base.files.signature(context),
        "dev": dev_hash,
        "parallel": plan.spec.head,
        "wording": Some(&options.design.wordings).filter(|wordings| !wordings.is_empty()),
        "taxonomy": options.design.taxonomy.as_ref().map(|path| content_hash([&InputFile::at(path)], context)).transpose()?,
        "few_labels": options.design.few_labels,
        "flat_by_default": Some(true).filter(|_| options.design.flat_by_default),
        "storage": options.storage,
        "min_score": plan.spec.min_score,
        "max_source_pieces": options.design.max_source_pieces,
    });
    let workplace =
        Workplace::open(options, &merged(merged(run, &options.hyperparameters), &options.preparation), context)?;
    let prepare = |(index, folder): (usize, &ShardFolder)| {
        folder.for_trainer(plan.spec.decoder(), &workplace.folder.join(format!("shards-{index}")), &base, context)
    };
    let prepared = folders.iter().enumerate().map(prepare).collect::<Result<Vec<_>>>()?;
    let dev = |dev: &DevTable| Ok(json!({"path": absolute(&dev.path)?, "spec": plan.spec_for_dev(&dev.labels)}));
    let request = json!({
        "parts": parts(&prepared)?,
        "parallel": parallel_request(&plan, &base, &prepared)?,
        "base": absolute(&base.files.as_folder(&workplace.folder.join("base"), context)?)?,
        "tokenizer": write_tokenizer(&base, &workplace.folder, context)?,
        "first_added_piece": base.extension.as_ref().map(|extension| extension.first),
        "work": absolute(&workplace.folder)?,
        "spec": plan.spec,
        "marker_ids": marker_ids,
        "dev": options.dev.iter().map(dev).collect::<Result<Vec<_>>>()?,
        "device": options.device,
        "dev_device": if options.device.extracts_on_cpu() { "cpu" } else { "auto" },
        "command": own_command()?,
        "bf16": options.bf16,
        "threads": options.threads,
        "checkpoint_seconds": options.checkpoint_seconds,
    });
    let summary = run_trainer(&python, &workplace.folder, &merged(request, &options.hyperparameters), context)?;
    Trained::new(summary, plan.spec, workplace, &options.output, context)
}
