//! Numbers that states give people. Most are told from other digits by their check digits.

use super::check_digits::passes_luhn;

/// It gets the letters and digits alone, each as a number in base 36.
type Check = fn(&[u32]) -> bool;

/// In a shape, `9` is a digit, `A` is a capital letter and `?` is either. The longest come first.
const SCHEMES: [(&[&str], Check); 16] = [
    (&["9 99 99 9? 999 999 99", "999999?99999999"], is_french),
    (&["99999999999999999?"], is_chinese),
    (&["AAAAAA99A99A999A"], is_italian),
    (&["99.99.99-999.99"], is_belgian),
    (&["999.999.999-99"], is_brazilian),
    (&["9999 9999 9999"], is_indian),
    (&["AA 99 99 99 A", "AA999999A"], is_british),
    (&["99999999-9999", "999999-9999", "999999+9999"], is_swedish),
    (&["999999 99999", "99999999999"], is_norwegian),
    (&["99999999999"], is_polish),
    (&["99999999999"], is_turkish),
    (&["999999-999?", "999999A999?"], is_finnish),
    (&["999-99-9999"], is_american),
    (&["999-999-999", "999 999 999"], is_canadian),
    (&["99999999-A", "99999999A", "A-9999999-A", "A9999999A"], is_spanish),
    (&["BSN 999999999"], is_dutch),
];

fn number(digits: &[u32]) -> u64 {
    digits.iter().fold(0, |number, &digit| number * 10 + u64::from(digit))
}

fn weighted(digits: &[u32], weights: impl IntoIterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

fn is_day(month: u64, day: u64) -> bool {
    (1..=12).contains(&month) && (1..=31).contains(&day)
}

fn is_symbol(symbols: &str, index: u64, value: u32) -> bool {
    symbols.chars().nth(index as usize).and_then(|symbol| symbol.to_digit(36)) == Some(value)
}

/// Corsica's departments, 2A and 2B, count as 19 and 18.
fn is_french(it: &[u32]) -> bool {
    let department = if it[6] < 10 { number(&it[5..7]) } else { 29_u64.saturating_sub(it[6].into()) };
    let body = (number(&it[..5]) * 100 + department) * 1_000_000 + number(&it[7..13]);
    matches!(it[0], 1 | 2) && 97 - body % 97 == number(&it[13..])
}

fn is_chinese(it: &[u32]) -> bool {
    let rest = weighted(&it[..17], (1..18).rev().map(|power| 2_u32.pow(power) % 11)) % 11;
    is_day(number(&it[10..12]), number(&it[12..14])) && is_symbol("10X98765432", rest.into(), it[17])
}

fn is_italian(it: &[u32]) -> bool {
    const ODD: [u32; 26] =
        [1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24, 23];
    let ranks = it[..15].iter().map(|&value| if value < 10 { value } else { value - 10 });
    let sum: u32 = ranks.enumerate().map(|(at, rank)| if at % 2 == 0 { ODD[rank as usize] } else { rank }).sum();
    sum % 26 + 10 == it[15]
}

/// For those born since 2000, a 2 is put in front.
fn is_belgian(it: &[u32]) -> bool {
    [0, 2_000_000_000].iter().any(|century| 97 - (century + number(&it[..9])) % 97 == number(&it[9..]))
}

fn is_brazilian(it: &[u32]) -> bool {
    [9, 10].iter().all(|&at| weighted(&it[..at], (2..at as u32 + 2).rev()) * 10 % 11 % 10 == it[at])
}

/// Verhoeff's check, in the symmetries of a pentagon.
fn is_indian(it: &[u32]) -> bool {
    const STEP: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    let product = |left: u32, right: u32| {
        let turn = if left < 5 { left + right } else { left + 10 - right };
        turn % 5 + 5 * u32::from((left < 5) != (right < 5))
    };
    let permuted = it.iter().rev().enumerate().map(|(at, &digit)| (0..at).fold(digit, |it, _| STEP[it as usize]));
    it[0] > 1 && permuted.fold(0, product) == 0
}

/// It has no check digit, but ends with A, B, C or D.
fn is_british(it: &[u32]) -> bool {
    (10..14).contains(&it[8])
}

/// Some numbers add 60 to the day.
fn is_swedish(it: &[u32]) -> bool {
    let it = &it[it.len() - 10..];
    is_day(number(&it[2..4]), number(&it[4..6]) % 60) && passes_luhn(it)
}

fn is_norwegian(it: &[u32]) -> bool {
    let sums = [weighted(it, [3, 7, 6, 1, 8, 9, 4, 5, 2, 1]), weighted(it, [5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1])];
    is_day(number(&it[2..4]), number(&it[..2]) % 40) && sums.iter().all(|sum| sum.is_multiple_of(11))
}

/// The month says the century too.
fn is_polish(it: &[u32]) -> bool {
    is_day(number(&it[2..4]) % 20, number(&it[4..6]))
        && weighted(it, [1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

fn is_turkish(it: &[u32]) -> bool {
    it[0] > 0 && weighted(&it[..9], [7, 9].into_iter().cycle()) % 10 == it[9] && weighted(it, [1; 10]) % 10 == it[10]
}

fn is_finnish(it: &[u32]) -> bool {
    let [.., hundreds, tens, ones, check] = *it else { return false };
    let rest = (number(&it[..6]) * 1000 + number(&[hundreds, tens, ones])) % 31;
    is_day(number(&it[2..4]), number(&it[..2])) && is_symbol("0123456789ABCDEFHJKLMNPRSTUVWXY", rest, check)
}

/// It has no check digit, but no group is all zeros.
fn is_american(it: &[u32]) -> bool {
    [&it[..3], &it[3..5], &it[5..]].iter().all(|group| number(group) > 0)
}

fn is_canadian(it: &[u32]) -> bool {
    it[0] != 8 && !it.ends_with(&[0, 0, 0]) && passes_luhn(it)
}

/// A foreigner's number starts with X, Y or Z, which count as 0, 1 and 2.
fn is_spanish(it: &[u32]) -> bool {
    let first = if it[0] < 10 { Some(it[0]) } else { it[0].checked_sub(33) };
    let body = first.map(|first| u64::from(first) * 10_000_000 + number(&it[1..8]));
    body.is_some_and(|body| is_symbol("TRWAGMYFPDXBNJZSQVHLCKE", body % 23, it[8]))
}

/// One in eleven numbers passes, so it needs its name in front.
fn is_dutch(it: &[u32]) -> bool {
    weighted(&it[3..], [9, 8, 7, 6, 5, 4, 3, 2, 10]).is_multiple_of(11)
}

/// The length of the number that `candidate`, which is ASCII, starts with.
pub fn id_length(candidate: &str) -> Option<usize> {
    let has_shape = |shape: &str| {
        let fits = |(wanted, byte): (u8, u8)| match wanted {
            b'9' => byte.is_ascii_digit(),
            b'A' => byte.is_ascii_uppercase(),
            b'?' => byte.is_ascii_alphanumeric(),
            _ => byte == wanted,
        };
        let rest = candidate.get(shape.len()..).filter(|_| shape.bytes().zip(candidate.bytes()).all(fits));
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
    };
    SCHEMES.iter().find_map(|(shapes, check)| {
        let length = shapes.iter().find(|shape| has_shape(shape))?.len();
        check(&Vec::from_iter(candidate[..length].chars().filter_map(|c| c.to_digit(36)))).then_some(length)
    })
}
