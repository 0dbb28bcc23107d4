//! The flags of `augment`, `tokenize` and `train`.

use std::path::PathBuf;

use clap::Args;

use crate::front::choices::{Augmentation, DecoderKind, IntraForm, LabelMode, TrainingPrecision, WeightStorage};
use crate::front::values;
use crate::inference::model_files::DEFAULT_BASE;
use crate::io::storage::Input;
use crate::io::table::output::Output;
use crate::method::sequence::target::TargetStyle;
use crate::method::spec::DEFAULT_SOURCE_PIECES;
use crate::stages::fit::{DEFAULT_CHECKPOINT_SECONDS, Design, Hyperparameters, TrainingDevice};
use crate::stages::{augment, tokenize};
use crate::workflows::train;

#[derive(Args)]
pub struct Augment {
    /// Entity sets, or a corpus
    input: PathBuf,
    /// A .parquet file, or a folder for parts [default: INPUT.augmented.parquet]
    #[arg(long, short)]
    output: Option<PathBuf>,
    /// The samples to add to the originals
    #[arg(long, value_delimiter = ',', default_value = "intra,inter")]
    kinds: Vec<Augmentation>,
    /// Decides every random choice
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    seed: i64,
    /// Your own query, in place of the built-in ones in pipelines/; may be repeated
    #[arg(long, value_name = "FILE")]
    sql: Vec<PathBuf>,
}

impl Augment {
    pub fn options(self) -> augment::Options {
        augment::Options {
            output: Output::Path(self.output.unwrap_or_else(|| augment::default_output(&self.input))),
            input: self.input.into(),
            kinds: self.kinds.into_iter().filter_map(Augmentation::kind).collect(),
            seed: self.seed,
            sql: self.sql,
        }
    }
}

#[derive(Args)]
pub struct Tokenize {
    /// Samples, entity sets or a corpus
    input: PathBuf,
    /// The folder for the shards
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// A folder, a Hugging Face name or `starter`; one of our models also gives its markers and word rule
    #[arg(long, default_value = DEFAULT_BASE)]
    tokenizer: String,
    /// How an intra sample's target is written
    #[arg(long, default_value = "bare")]
    intra_form: IntraForm,
    /// Put <extra_id_50> in front of inter samples
    #[arg(long)]
    mark_inter: bool,
    /// Show the model repeated words as we_1, we_2, as the paper does
    #[arg(long)]
    number_repeats: bool,
    /// Write no targets for the sequence decoder, which lifts the limit of 95 labels
    #[arg(long)]
    positions_only: bool,
    /// Longer sentences are read in overlapping windows
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SOURCE_PIECES, value_parser = values::window_length())]
    max_source_pieces: usize,
}

impl Tokenize {
    pub fn options(self) -> tokenize::Options {
        tokenize::Options {
            input: self.input.into(),
            output: self.output,
            tokenizer: self.tokenizer,
            style: TargetStyle {
                marked_intra: self.intra_form == IntraForm::Marked,
                marked_inter: self.mark_inter,
                positions_only: self.positions_only,
            },
            number_repeats: self.number_repeats,
            max_source_pieces: self.max_source_pieces,
        }
    }
}

#[derive(Args)]
pub struct Train {
    /// Labelled data: whatever `convert` reads, or entity sets; or else folders of shards that `tokenize` wrote
    #[arg(value_name = "CORPUS", required = true)]
    input: Vec<PathBuf>,
    /// The folder for the model
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    /// The model to start from: a folder, a Hugging Face name or `starter` [default: starter; with --decoder sequence google-t5/t5-small; for shards google-t5/t5-base]
    #[arg(long)]
    base: Option<String>,
    /// Labelled data that chooses the best epoch [default: a part of the corpus; for shards none, and the last epoch is kept]
    #[arg(long, value_name = "CORPUS")]
    dev: Option<PathBuf>,
    /// The share of a corpus to hold out as dev data; 0 trains on all of it [default: 0.15, up to 2,000 sentences]
    #[arg(long, value_parser = values::probability, value_name = "P", conflicts_with = "dev")]
    dev_share: Option<f64>,
    /// The augmentations of a corpus [default: none]
    #[arg(long, value_delimiter = ',')]
    kinds: Option<Vec<Augmentation>>,
    /// With a corpus, let the model forget its base's labels, which is faster
    #[arg(long)]
    no_rehearsal: bool,
    /// With a corpus, print the scores as JSON
    #[arg(long)]
    pub json: bool,
    /// How the model finds mentions [default: the base's own, and sequence for a plain T5]
    #[arg(long)]
    decoder: Option<DecoderKind>,
    /// When the model's labels are chosen [default: as the base's, and fixed for a plain T5]
    #[arg(long, value_name = "MODE")]
    label_mode: Option<LabelMode>,
    /// With run-time labels, the ways to say a label, of which `extract` uses the first; may be repeated
    #[arg(long, value_name = "LABEL=WORDS,…", value_parser = values::assignment)]
    wording: Vec<(String, String)>,
    /// With run-time labels, a TOML file of each label's wordings and the broader label that includes it
    #[arg(long, value_name = "FILE")]
    taxonomy: Option<PathBuf>,
    /// With run-time labels and nested shards, have `extract` give flat mentions unless it is told --nested
    #[arg(long)]
    flat_by_default: bool,
    /// With run-time labels, the share of windows that are asked for only a few of their labels [default: 0]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    few_labels: Option<f64>,
    /// With run-time labels, those that `extract` asks for unless told others [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    default_labels: Vec<String>,
    /// Have the parallel decoder read each sentence alone, without its neighbours
    #[arg(long)]
    no_context: bool,
    /// Passes over the data [default: by the corpus's size; for shards 5]
    #[arg(long, value_parser = values::count())]
    epochs: Option<u32>,
    /// Stop after this many epochs with no better dev score [default: 4; for shards never]
    #[arg(long, value_parser = values::count(), value_name = "N")]
    patience: Option<u32>,
    /// The peak of the linear schedule [default: by the corpus's size; for shards 0.0003]
    #[arg(long, value_parser = values::positive, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// Scale the rate of each of T5's tensors by the size of its weights, as is always done for a corpus
    #[arg(long)]
    scaled_rates: bool,
    /// Sentences per step, each with all its samples [default: by the corpus's size; for shards 16]
    #[arg(long, value_parser = values::count(), value_name = "N")]
    batch_size: Option<u32>,
    /// Worth setting to 0.1 for runs of many epochs [default: 0.1; for shards 0]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    dropout: Option<f64>,
    /// Keep only this many of the base's decoder layers, for a smaller and faster model [default: all, or 1 for a new parallel decoder]
    #[arg(long, value_parser = values::count(), value_name = "N")]
    decoder_layers: Option<u32>,
    /// Leave this many of the encoder's lowest layers untrained, which is faster
    #[arg(long, default_value_t = 0, value_name = "N")]
    frozen_layers: u32,
    /// The numbers that matrices are multiplied in; the weights are always kept in fp32 [default: auto; for shards fp32]
    #[arg(long)]
    precision: Option<TrainingPrecision>,
    /// How the weights are stored
    #[arg(long, default_value = "float")]
    storage: WeightStorage,
    /// Have `extract` leave out this model's mentions with a lower score [default: the best on dev; for shards 0, or 0.4 for the parallel decoder]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    min_score: Option<f64>,
    /// Have `extract` give this model windows of this length [default: the shards']
    #[arg(long, value_name = "N", value_parser = values::window_length())]
    max_source_pieces: Option<usize>,
    /// Decides the dev data, the augmentations, the order of batches, and dropout
    #[arg(long, default_value_t = Hyperparameters::DEFAULT.seed, allow_negative_numbers = true)]
    seed: i64,
    /// Where to train: auto, cpu, cuda, cuda:N or mps
    #[arg(long, default_value = "auto")]
    device: TrainingDevice,
    /// [default: all cores]
    #[arg(long, value_name = "N", value_parser = values::threads())]
    threads: Option<usize>,
    /// How often the state for resuming is saved
    #[arg(long, default_value_t = DEFAULT_CHECKPOINT_SECONDS, value_parser = values::positive, value_name = "SECONDS")]
    checkpoint_seconds: f64,
    /// Discard an unfinished run instead of resuming it
    #[arg(long)]
    restart: bool,
}

impl Train {
    pub fn options(self) -> train::Options {
        train::Options {
            inputs: self.input.into_iter().map(Input::Path).collect(),
            output: self.output,
            base: self.base,
            dev: self.dev.map(Input::Path),
            design: Design {
                decoder: self.decoder.map(Into::into),
                label_mode: self.label_mode.map(Into::into),
                wordings: self.wording,
                taxonomy: self.taxonomy,
                few_labels: self.few_labels,
                flat_by_default: self.flat_by_default,
                default_labels: self.default_labels,
                rehearsed_folders: 0,
                no_context: self.no_context,
                min_score: self.min_score,
                max_source_pieces: self.max_source_pieces,
            },
            preparation: train::Preparation {
                dev_share: self.dev_share,
                kinds: self.kinds.map(|kinds| kinds.into_iter().filter_map(Augmentation::kind).collect()),
                no_rehearsal: self.no_rehearsal,
            },
            epochs: self.epochs,
            patience: self.patience,
            learning_rate: self.learning_rate,
            batch_size: self.batch_size,
            dropout: self.dropout,
            scaled_rates: self.scaled_rates,
            decoder_layers: self.decoder_layers,
            frozen_layers: self.frozen_layers,
            seed: self.seed,
            bf16: self.precision.map(TrainingPrecision::is_bf16),
            storage: self.storage.into(),
            device: self.device,
            threads: self.threads,
            checkpoint_seconds: self.checkpoint_seconds,
            restart: self.restart,
        }
    }
}
