//! `train`: shards go straight to the trainer, and a corpus first through the stages before it.

mod card;
mod corpus;
mod data;
mod dataset;
mod default_base;
mod options;
mod rehearsal;
mod scoring;
mod scratch;
mod split;

pub use self::card::Card;
use self::options::Defaults;
pub use self::options::{Options, Preparation};
use self::scratch::Scratch;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats;
use crate::io::storage::{Input, store};
use crate::io::table::read::Table;
use crate::io::table::{entity_sets, shards};
use crate::stages::fit;

pub struct Summary {
    pub training: fit::Summary,
    /// `None` after shards.
    pub card: Option<Card>,
}

fn is_shards(input: &Input, context: &Context) -> bool {
    let Input::Path(path) = input else { return false };
    path.join(shards::SPEC_FILE).is_file() || Table::open(input, context).is_ok_and(|table| table.has("input_ids"))
}

/// The trainer is another process, and reads only tables in local files.
fn dev_table(dev: &Input, scratch: &Scratch, context: &Context) -> Result<fit::DevTable> {
    let table = formats::corpus::open(dev, context)?;
    let labels = entity_sets::labels(&table)?;
    let path = match dev {
        Input::Path(path) if !table.is_converted && !store::is_remote(path) && !store::is_pipe(path) => path.clone(),
        _ => {
            let copy = scratch.folder_for(dev.place().display())?.join("dev.parquet");
            dataset::copy(&[table], |_| true, &copy, context)?.path
        }
    };
    Ok(fit::DevTable { path, labels })
}

fn from_shards(options: &Options, scratch: &Scratch, context: &Context) -> Result<Summary> {
    let Preparation { dev_share, kinds, no_rehearsal } = &options.preparation;
    for (flag, is_given) in
        [("--dev-share", dev_share.is_some()), ("--kinds", kinds.is_some()), ("--no-rehearsal", *no_rehearsal)]
    {
        if is_given {
            return Err(Error::invalid(flag, "shards are already prepared", "give the corpus, or leave the flag out"));
        }
    }
    if options.patience.is_some() && options.dev.is_none() {
        return Err(Error::invalid("--patience", "there is no score to watch", "add --dev"));
    }
    let dev = options.dev.iter().map(|dev| dev_table(dev, scratch, context)).collect::<Result<_>>()?;
    let shards = options.input.iter().map(|input| input.place().to_owned()).collect();
    let mut defaults = Defaults::for_shards();
    if let Some(name) = &options.base {
        defaults = defaults.suited_to(&fit::Base::open(name, context)?, context)?;
    }
    let trained = fit::run(&options.for_stage(shards, dev, defaults), context)?;
    Ok(Summary { training: trained.publish(&[], context)?, card: None })
}

fn from_inputs(options: &Options, scratch: &Scratch, context: &Context) -> Result<Summary> {
    let (shards, corpora): (Vec<&Input>, Vec<&Input>) = options.input.iter().partition(|it| is_shards(it, context));
    match (shards.first(), corpora.first()) {
        (_, None) => from_shards(options, scratch, context),
        (None, _) => corpus::train_on(options, scratch, context),
        (Some(shards), Some(other)) => {
            formats::corpus::open_table(other, context)?;
            let problem = format!("this is not a folder of shards, as {} is", shards.place().display());
            Err(Error::invalid(other.place().display(), problem, "`tokenize` it too, or give corpora alone"))
        }
    }
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    let scratch = Scratch::new()?;
    from_inputs(options, &scratch, context).map_err(|error| scratch.explain(error))
}
