//! The values of flags, parsed.

use clap::builder::RangedU64ValueParser;

use crate::base::limits::size_text;
use crate::method::spec::{FEWEST_SOURCE_PIECES, MOST_SOURCE_PIECES};
use crate::stages::extract::job::Shard;

const MOST_SHARDS: u32 = 100_000;

pub fn assignment(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "write a name, `=`, and its value".into())
}

pub fn window_length() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(FEWEST_SOURCE_PIECES as u64..=MOST_SOURCE_PIECES as u64)
}

pub fn positive(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|&value: &f64| value > 0.0 && value.is_finite())
        .ok_or_else(|| "give a number above 0".into())
}

pub fn probability(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|value| (0.0..1.0).contains(value)).ok_or_else(|| "give a number from 0 to below 1".into())
}

pub fn shard(text: &str) -> Result<Shard, String> {
    let parse = || text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    let shard = parse().filter(|&(index, count)| index < count && count <= MOST_SHARDS);
    shard.map(|(index, count)| Shard { index, count }).ok_or_else(|| "write I/N, where I is from 0 to N - 1".into())
}

/// Every unit is a power of 1024.
pub fn size(most: u64) -> impl Fn(&str) -> Result<u64, String> + Clone + Send + Sync {
    move |text| {
        let lower = text.to_lowercase();
        let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
        let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit);
        let bytes = number.trim().parse::<f64>().ok().zip(power).map(|(it, power)| it * 1024_f64.powi(power as i32));
        let bytes = bytes.filter(|bytes| (1.0..=most as f64).contains(bytes));
        bytes.map(|bytes| bytes as u64).ok_or_else(|| format!("give a size such as 64MB, up to {}", size_text(most)))
    }
}
