//! Checks the values of options.

use std::any::TypeId;
use std::num::NonZeroUsize;

use clap::Arg;
use clap::builder::{RangedI64ValueParser, RangedU64ValueParser, TypedValueParser};

use super::limits::{LARGEST_SIZE, parse_size, size_text};

/// Whether an option's values have this type.
pub fn holds<T: 'static>(argument: &Arg) -> bool {
    argument.get_value_parser().type_id() == TypeId::of::<T>()
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "write a name, `=`, and its value".into())
}

pub fn within<T: TryFrom<i64> + Clone + Send + Sync>(least: usize, most: usize) -> RangedI64ValueParser<T> {
    RangedI64ValueParser::new().range(least as i64..=most as i64)
}

pub fn count<T: TryFrom<u64>>() -> RangedU64ValueParser<T> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}

pub fn threads() -> impl TypedValueParser<Value = NonZeroUsize> {
    within::<usize>(1, 1024).try_map(NonZeroUsize::try_from)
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

fn size(text: &str, most: u64) -> Result<u64, String> {
    let bytes = parse_size(text).filter(|bytes| (1.0..=most as f64).contains(bytes));
    bytes.map(|bytes| bytes as u64).ok_or_else(|| format!("give a size such as 64MB, up to {}", size_text(most)))
}

pub fn input_size(text: &str) -> Result<u64, String> {
    size(text, LARGEST_SIZE)
}

pub fn memory_size(text: &str) -> Result<u64, String> {
    size(text, 1 << 50)
}
