//! `extract`: its flags, and what it says it did.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use indicatif::HumanCount;

use super::highlight::highlighted;
use super::tables::counted;
use super::terminal::Terminal;
use super::values::{probability, shard};
use crate::base::error::Result;
use crate::formats::documents::{self, Columns};
use crate::inference::device;
use crate::inference::device::Precision;
use crate::inference::model_files::STARTER;
use crate::inference::scheduler::Settings;
use crate::inference::t5::gpu::Api;
use crate::io::table::print::json_lines;
use crate::stages::extract;
use crate::stages::extract::job::{Shard, Summary};

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    /// A real GPU if one is usable, else the CPU
    Auto,
    Cpu,
    /// An NVIDIA GPU
    Cuda,
    /// Any GPU, through Vulkan, Metal or Direct3D
    Webgpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionName {
    /// int8 on the CPU, fp16 on CUDA, fp32 on WebGPU
    Auto,
    Fp32,
    /// On a GPU only
    Fp16,
    /// On the CPU only
    Int8,
}

#[derive(Clone, Copy, ValueEnum)]
enum DocumentFormat {
    Parquet,
    Arrow,
    #[value(alias = "json")]
    Jsonl,
    Csv,
    Tsv,
    /// A document per file
    Text,
    /// A document per line
    Lines,
}

#[derive(Args)]
pub struct ModelFlags {
    /// A folder that `train` wrote, a Hugging Face name, or the built-in `starter`
    #[arg(long, short, default_value = STARTER)]
    model: String,
    /// Leave out mentions with a lower score; 0 keeps all [default: the model's own]
    #[arg(long, value_parser = probability, value_name = "P")]
    min_score: Option<f64>,
    /// Where the model runs
    #[arg(long, default_value = "auto")]
    device: Device,
    /// The arithmetic of the matrix products
    #[arg(long, default_value = "auto")]
    precision: PrecisionName,
    /// [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The source pieces that a thread or GPU decodes at once [default: 2048; on a GPU 16384]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    batch_tokens: Option<u32>,
}

impl ModelFlags {
    pub fn settings(self, offline: bool) -> Settings {
        Settings {
            model: self.model,
            min_score: self.min_score,
            device: match self.device {
                Device::Auto => device::Device::Auto,
                Device::Cpu => device::Device::Cpu,
                Device::Cuda => device::Device::Gpu(Api::Cuda),
                Device::Webgpu => device::Device::Gpu(Api::WebGpu),
            },
            precision: match self.precision {
                PrecisionName::Auto => None,
                PrecisionName::Fp32 => Some(Precision::Fp32),
                PrecisionName::Fp16 => Some(Precision::Fp16),
                PrecisionName::Int8 => Some(Precision::Int8),
            },
            threads: self.threads.map(usize::from),
            batch_pieces: self.batch_tokens.map(|pieces| pieces as usize),
            offline,
        }
    }
}

#[derive(Args)]
pub struct RowFlags {
    /// [default: the one called text, content, body or the like]
    #[arg(long, value_name = "COLUMN")]
    text_column: Option<String>,
    /// [default: the one called id, or else the file's name and the row's number]
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// Pass only these other columns through; "" for none [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    keep_columns: Option<Vec<String>>,
    /// Fail at the first row with an error, instead of keeping it with that error
    #[arg(long)]
    pub strict: bool,
}

impl RowFlags {
    pub fn columns(&self) -> Columns {
        let named = |names: &Vec<String>| names.iter().filter(|name| !name.is_empty()).cloned().collect();
        Columns {
            text: self.text_column.clone(),
            id: self.id_column.clone(),
            keep: self.keep_columns.as_ref().map(named),
        }
    }
}

#[derive(Args)]
pub struct Extract {
    /// Parquet, Arrow, JSON Lines, CSV, TSV or text: files, folders, quoted patterns, s3:// URLs, or - for a pipe
    #[arg(required_unless_present = "text")]
    input: Vec<PathBuf>,
    /// A folder for parts, which resumes; a .parquet or .arrow file; or - for Arrow [default: print JSON Lines]
    #[arg(long, short)]
    output: Option<PathBuf>,
    /// A document to annotate; may be repeated
    #[arg(long, allow_hyphen_values = true)]
    text: Vec<String>,
    /// The format of every input, if not the one that its name or content implies
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<DocumentFormat>,
    /// Do share I of N, counting from 0; all shards write to one folder
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub rows: RowFlags,
    /// Replace the job in the output folder, unless it is this very job and unfinished
    #[arg(long)]
    overwrite: bool,
    /// Add the inputs that are new to the job in the output folder
    #[arg(long, conflicts_with = "overwrite")]
    append: bool,
}

pub fn extract(flags: Extract, offline: bool, terminal: &Terminal) -> Result<String> {
    let options = extract::Options {
        inputs: flags.input,
        texts: flags.text,
        format: flags.from.map(|format| match format {
            DocumentFormat::Parquet | DocumentFormat::Arrow => documents::Format::Table,
            DocumentFormat::Jsonl => documents::Format::Json,
            DocumentFormat::Csv => documents::Format::Csv,
            DocumentFormat::Tsv => documents::Format::Tsv,
            DocumentFormat::Text => documents::Format::Text,
            DocumentFormat::Lines => documents::Format::Lines,
        }),
        shard: flags.shard.unwrap_or(Shard::WHOLE),
        append: flags.append,
        output: flags.output,
        extractor: flags.model.settings(offline),
        columns: flags.rows.columns(),
        strict: flags.rows.strict,
        overwrite: flags.overwrite,
    };
    let is_for_eyes = options.inputs.is_empty() && terminal.shows_output();
    let mut print = |rows: &_| match is_for_eyes {
        true => terminal.print_styled(&highlighted(rows)?),
        false => terminal.print(&String::from_utf8_lossy(&json_lines(rows)?)),
    };
    let Summary { rows, sentences, mentions, errors, errors_by_reason, .. } =
        extract::run(&options, &mut print, terminal)?;
    let reasons: Vec<_> = errors_by_reason.iter().map(|(reason, count)| format!("{reason}: {count}")).collect();
    let errors = if errors > 0 {
        format!(", {} with an error ({})", HumanCount(errors), reasons.join(", "))
    } else {
        String::new()
    };
    let output = options.output.map(|output| format!(" → {}", output.display())).unwrap_or_default();
    Ok(format!(
        "{} in {} of {}{errors}{output}",
        counted(mentions, "mention"),
        counted(sentences, "sentence"),
        counted(rows, "row")
    ))
}
