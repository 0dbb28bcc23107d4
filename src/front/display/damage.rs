//! `robustness`: its flags, and its result for people and for programs.

use std::path::PathBuf;

use clap::{Args, value_parser};
use serde_json::{Value, json};

use super::extraction::ModelFlags;
use super::predictions::show;
use super::scores::{score_table, signed};
use super::tables::counted;
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::eval::analysis::figures;
use crate::eval::attack::{Attack, Damage, Strength};
use crate::eval::comparison::Difference;
use crate::stages::robustness;

#[derive(Args)]
pub struct Robustness {
    /// Gold entity sets
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// The random words of its sentence that the pre-context attack forces on the decoder
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u8).range(1..))]
    words: u8,
    /// The random gold mentions that the entity-order attack forces, in sentences that have more
    #[arg(long, short = 'k', value_name = "K", default_value_t = 4, value_parser = value_parser!(u8).range(1..))]
    mentions: u8,
    /// Decides the draws, and the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write each attacked sentence as a row of this table
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelFlags,
}

fn as_json(damage: &[Damage; 2], Strength { words, mentions, seed }: Strength) -> String {
    let mut all = json!({"words": words, "mentions": mentions, "seed": seed});
    for (attack, damage) in Attack::ALL.iter().zip(damage) {
        let [unattacked, attacked] = damage.runs.map(|counts| figures(&counts));
        let difference = if damage.sentences > 0 { damage.difference(seed).to_json() } else { Value::Null };
        all[attack.name()] = json!({"sentences": damage.sentences, "unattacked": unattacked, "attacked": attacked, "difference": difference});
    }
    format!("{all:#}\n")
}

fn as_tables(damage: &[Damage; 2], Strength { words, mentions, seed }: Strength) -> String {
    let headings = [
        format!("after {}", counted(words as u64, "random word")),
        format!("after {}", counted(mentions as u64, "random mention")),
    ];
    let needs =
        ["no sentence".to_owned(), format!("no sentence with more than {}", counted(mentions as u64, "mention"))];
    let describe = |((attack, damage), (heading, need)): ((&Attack, &Damage), (String, String))| {
        let name = attack.name().replace('_', "-");
        if damage.sentences == 0 {
            return format!("The {name} attack was not made: the table has {need} for it.\n");
        }
        let Difference { f1, interval: [low, high], .. } = damage.difference(seed);
        let [f1, low, high] = [f1, low, high].map(signed);
        score_table(&format!("{name} attack"), ["without it".to_owned(), heading].into_iter().zip(&damage.runs))
            + &format!(
                "F1 {f1} in {}, with a 95% interval of {low} to {high}.\n",
                counted(damage.sentences, "sentence")
            )
    };
    Attack::ALL.iter().zip(damage).zip(headings.into_iter().zip(needs)).map(describe).collect()
}

pub fn robustness(flags: Robustness, offline: bool, terminal: &Terminal) -> Result<()> {
    let Robustness { input, words, mentions, seed, output, json, model } = flags;
    let strength = Strength { words: words.into(), mentions: mentions.into(), seed };
    let options = robustness::Options { gold: input, extractor: model.settings(offline), strength, output };
    let damage = robustness::run(&options, terminal)?;
    let figures = || if json { as_json(&damage, strength) } else { as_tables(&damage, strength) };
    show(figures, options.output.as_deref(), terminal)
}
