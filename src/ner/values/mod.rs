//! What a mention of a date or an amount stands for. Nothing is guessed: what could be two values is none.

mod amounts;
mod dates;

pub use amounts::{AMOUNT_DECIMALS, CURRENCY_CODES, parse_amount};
pub use dates::{DateOrder, is_month, month_names, parse_date};
