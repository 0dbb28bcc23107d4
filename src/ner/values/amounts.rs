//! Amounts of money in figures, with their scale and their currency.

use std::sync::LazyLock;

use regex::Regex;

use crate::ner::text::folded::{Folded, Folding};

pub const AMOUNT_DECIMALS: u32 = 4;
/// The most that a decimal of 128 bits holds.
const MOST_DIGITS: u32 = 38;
pub const CURRENCY_CODES: &str = "USD|EUR|GBP|JPY|CHF|CNY|RMB|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK|PLN|CZK|RUB|BRL|MXN|ZAR|\
    KRW|ISK|HUF|RON|UAH|ILS|AED|SAR|EGP|NGN|KES|THB|IDR|MYR|VND|TWD|PKR|ARS|CLP";
/// Each code with what can mean no other, in lower case and without spaces or full stops.
const CERTAIN: [(&str, &str); 16] = [
    ("USD", "us$ $us usdollar usdollars unitedstatesdollars"),
    ("EUR", "€ euro euros"),
    ("GBP", "poundsterling poundssterling sterling britishpounds"),
    ("JPY", "yen 円"),
    ("CNY", "rmb yuan renminbi"),
    ("CAD", "ca$ can$ canadiandollars"),
    ("AUD", "a$ au$ australiandollars"),
    ("NZD", "nz$"),
    ("HKD", "hk$"),
    ("CHF", "swissfrancs"),
    ("BRL", "r$"),
    ("INR", "₹"),
    ("RUB", "₽"),
    ("TRY", "₺"),
    ("UAH", "₴"),
    ("PLN", "zł"),
];
/// Each with its power of ten.
const SCALES: [(&str, u32); 6] = [
    ("thousand k", 3),
    ("lakh lakhs", 5),
    ("million m mm mn mln", 6),
    ("crore crores", 7),
    ("billion b bn bln", 9),
    ("trillion tn", 12),
];

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let sign = format!(r"(?:U\.?S\.? ?|CAN|[A-Z]{{1,2}})?\p{{Sc}}(?:US)?|{CURRENCY_CODES}|TRY|Rs\.?|kr\.?|zł|円");
    let word = r"(?i:(?:U\.?S\.? |United States |Canadian |Australian |British |Swiss )?(?:dollars?|euros?|cents?|pence|pounds?(?: sterling)?|sterling|yen|yuan|renminbi|francs?|rupees?|pesos?|kron[eo]r|ro?ubles?))";
    let scale = SCALES.map(|(words, _)| words.replace(' ', "|")).join("|");
    let figure = r"[0-9](?:[0-9,.' ]*[0-9])?|\.[0-9]+";
    let parts = format!(
        r"^(?<minus>-)?(?:(?<before>{sign}) ?)?(?<inner_minus>-)?(?<figure>{figure})(?:[,.]-)?(?: ?(?<scale>(?i:{scale})))?(?: ?(?<after>{sign}|{word}))?$"
    );
    Regex::new(&parts).expect("it is a constant")
});

#[derive(Debug, PartialEq)]
pub struct Amount {
    /// In units of 10 to the power of minus `AMOUNT_DECIMALS`.
    pub value: i128,
    pub currency: Option<String>,
}

/// The code, if it is certain.
fn code_of(written: &str) -> Option<&'static str> {
    let bare = written.replace([' ', '.'], "").to_lowercase();
    let certain = CERTAIN.iter().find(|(_, forms)| forms.split(' ').any(|form| form == bare)).map(|&(code, _)| code);
    certain.or(CURRENCY_CODES.split('|').chain(["TRY"]).find(|&code| code == written))
}

/// In threes, or as in India.
fn is_grouped(whole: &str) -> bool {
    let mut marks = whole.chars().filter(|c| !c.is_ascii_digit());
    let Some(mark) = marks.next() else { return true };
    let lengths = Vec::from_iter(whole.split(mark).map(str::len));
    let [first, middle @ .., last] = &lengths[..] else { return false };
    let is_even = [2, 3].iter().any(|size| middle.iter().all(|length| length == size) && (1..=*size).contains(first));
    marks.all(|other| other == mark) && is_even && *last == 3 && !whole.starts_with('0')
}

/// The digits before the decimal mark, and those after it. One mark before three digits may be either kind, so it is
/// read only where English usage leaves no doubt: "$1,200" and "$1.234 billion".
fn split_figure(figure: &str, is_english: bool, has_scale: bool) -> Option<(&str, &str)> {
    let Some((whole, fraction)) = figure.rsplit_once([',', '.']) else { return Some((figure, "")) };
    let mark = figure[whole.len()..].chars().next()?;
    let could_be_group = is_grouped(figure);
    let is_decimal = match mark {
        _ if whole.contains(mark) => false,
        _ if !could_be_group => true,
        ',' if is_english => false,
        '.' if is_english && has_scale => true,
        _ => return None,
    };
    Some(if is_decimal { (whole, fraction) } else { (figure, "") })
}

pub fn parse_amount(text: &str) -> Option<Amount> {
    let text = Folded::unescaped(text.trim(), Folding::Patterns).text.replace('\n', " ");
    let parts = AMOUNT.captures(&text)?;
    let part = |name| parts.name(name).map(|it| it.as_str());
    let (before, after) = (part("before"), part("after"));
    let codes = [before, after].map(|written| written.and_then(code_of));
    let is_contradictory = matches!(codes, [Some(one), Some(other)] if one != other);
    let scale = part("scale").map(str::to_lowercase);
    let power = SCALES.iter().find(|(words, _)| words.split(' ').any(|it| Some(it) == scale.as_deref())).map(|it| it.1);

    let is_english_word = |word: &str| word.len() > 3 && !word.to_lowercase().starts_with(['e', 'k']);
    let is_english = power.is_some()
        || codes.contains(&Some("USD"))
        || before.is_some_and(|it| !["R$", "kr", "kr."].contains(&it))
        || after.is_some_and(|it| is_english_word(it) || it == "euros" || CURRENCY_CODES.contains(it));
    let (whole, fraction) = split_figure(part("figure")?, is_english, power.is_some())?;
    let fraction = fraction.trim_end_matches('0');
    if is_contradictory || !is_grouped(whole) || !fraction.chars().all(|c| c.is_ascii_digit()) {
        return None;
    }
    let digits = String::from_iter("0".chars().chain(whole.chars().filter(char::is_ascii_digit))) + fraction;
    let shift = (AMOUNT_DECIMALS + power.unwrap_or(0)).checked_sub(fraction.len() as u32)?;
    let value =
        digits.parse::<i128>().ok()?.checked_mul(10_i128.pow(shift)).filter(|&it| it < 10_i128.pow(MOST_DIGITS))?;
    let is_negative = part("minus").or(part("inner_minus")).is_some();
    let currency = codes[0].or(codes[1]).or(before).or(after).map(str::to_owned);
    Some(Amount { value: if is_negative { -value } else { value }, currency })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_has_its_exact_value_and_its_currency() {
        let cases = [
            ("$40 million", 40e6, "$"),
            ("€1.200,50", 1200.5, "EUR"),
            ("NOK 1\u{a0}200", 1200.0, "NOK"),
            ("$1,200", 1200.0, "$"),
            ("US$1.234 billion", 1.234e9, "USD"),
            ("£2.5m", 2.5e6, "£"),
            ("1.200.000 €", 1.2e6, "EUR"),
            ("₹1,00,000", 1e5, "INR"),
            ("CHF 1'200.50", 1200.5, "CHF"),
            ("−$0.125", -0.125, "$"),
            ("$.01", 0.01, "$"),
            ("$5,000 USD", 5000.0, "USD"),
            ("12,500 U.S. dollars", 12_500.0, "USD"),
            ("kr 450,-", 450.0, "kr"),
            ("3,5 MM euros", 3.5e6, "EUR"),
        ];
        for (text, value, currency) in cases {
            let right = Amount { value: (value * 1e4) as i128, currency: Some(currency.into()) };
            assert_eq!(parse_amount(text), Some(right), "{text}");
        }
        assert_eq!(parse_amount("40 million"), Some(Amount { value: 400_000_000_000, currency: None }));
    }

    #[test]
    fn nothing_is_guessed() {
        let texts =
            "|$|€1.200|1,859 €|1,200|$5-10 million|about $5|($5)|$1,20,0|$1.2.3|€5 USD|5%|$0.00001|12 34|5 apples";
        texts.split('|').for_each(|text| assert_eq!(parse_amount(text), None, "{text}"));
        assert_eq!(parse_amount(&"9".repeat(35)), None);
    }
}
