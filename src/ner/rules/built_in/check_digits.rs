//! The checks that tell a card number or an IBAN from other digits.

/// Each country's code and the length of its IBANs, from the ISO 13616 registry.
const IBAN_LENGTHS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 \
    DK18 DO28 EE20 EG29 ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 \
    IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 \
    OM23 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 \
    UA29 VA22 VG24 XK20 YE30";

pub fn passes_luhn(digits: &[u32]) -> bool {
    let weighted = |(place, &digit): (usize, &u32)| match place % 2 {
        0 => digit,
        _ => digit * 2 / 10 + digit * 2 % 10,
    };
    digits.iter().rev().enumerate().map(weighted).sum::<u32>().is_multiple_of(10)
}

/// Whether a card network has numbers with this start and this length. A timestamp or a row of years is then none.
fn is_issued(digits: &[u32]) -> bool {
    match digits.iter().take(4).fold(0, |start, digit| start * 10 + digit) {
        2200..=2204 | 2221..=2720 => digits.len() == 16,
        3000..=3999 => (14..=19).contains(&digits.len()),
        4000..=6999 => (13..=19).contains(&digits.len()),
        _ => false,
    }
}

/// The length in bytes of the card number that `candidate` starts with. An expiry date or a code may follow it.
pub fn card_length(candidate: &str) -> Option<usize> {
    let group_ends = candidate.rmatch_indices(|c: char| !c.is_ascii_digit()).map(|(end, _)| end);
    std::iter::once(candidate.len()).chain(group_ends).find(|&end| {
        let digits: Vec<u32> = candidate[..end].chars().filter_map(|c| c.to_digit(10)).collect();
        is_issued(&digits) && passes_luhn(&digits)
    })
}

/// The length in bytes of the IBAN that `candidate` starts with. `candidate` begins with two ASCII letters.
pub fn iban_length(candidate: &str) -> Option<usize> {
    let country = candidate[..2].to_ascii_uppercase();
    let length: usize = IBAN_LENGTHS.split(' ').find_map(|entry| entry.strip_prefix(&country))?.parse().ok()?;
    let symbols = candidate.char_indices().filter_map(|(offset, c)| Some((offset, c.to_digit(36)?)));
    let symbols: Vec<(usize, u32)> = symbols.take(length).collect();
    let &(last_offset, _) = symbols.get(length - 1)?;
    let append = |rest: u32, &(_, value): &(usize, u32)| (rest * if value < 10 { 10 } else { 100 } + value) % 97;
    let remainder = symbols[4..].iter().chain(&symbols[..4]).fold(0, append);
    (remainder == 1).then_some(last_offset + 1)
}
