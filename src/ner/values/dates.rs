//! Whole dates, in figures or with a month's name.

use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate, Weekday};
use regex::Regex;

use crate::ner::text::folded::{Folded, Folding};

/// In English, German, French, Spanish, Italian, Portuguese, Dutch, the Scandinavian languages, Polish, Russian and
/// Turkish, in the forms that a date has.
const MONTHS: [&str; 12] = [
    "january jan januar jänner janvier janv enero gennaio janeiro januari stycznia января ocak",
    "february feb februar février févr febrero febbraio fevereiro februari lutego февраля şubat",
    "march mar märz mars marzo março maart marts marca марта mart",
    "april apr avril abril aprile kwietnia апреля nisan",
    "may mai mayo maggio maio mei maj maja мая mayıs",
    "june jun juni juin junio giugno junho czerwca июня haziran",
    "july jul juli juillet julio luglio julho lipca июля temmuz",
    "august aug août agosto augustus augusti sierpnia августа ağustos",
    "september sep sept septembre septiembre settembre setembro września сентября eylül",
    "october oct oktober okt octobre octubre ottobre outubro października октября ekim",
    "november nov novembre noviembre novembro listopada ноября kasım",
    "december dec dezember dez décembre diciembre dicembre dezembro desember grudnia декабря aralık",
];
const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth \
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth";
const FILLERS: &str = "the this on of day st nd rd th er º de del le el il den am r г года";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+|\p{L}+|[^\s,./\-]").expect("it is a constant"));
static TIME_OF_DAY: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(?:t|,?\s(?:at\s)?)[0-9]{1,2}:[0-9]{2}(?::[0-9.]{2,12})?\s?(?:[ap]\.?m\.?)?\s?(?:z|utc|gmt|[+\-][0-9:]{4,5})?$";
    Regex::new(time).expect("it is a constant")
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy)]
enum Part {
    Year(u32),
    Month(u32),
    /// A day, or a month in figures.
    Small(u32),
}

pub fn month_names() -> impl Iterator<Item = &'static str> {
    MONTHS.iter().flat_map(|names| names.split(' '))
}

fn month_number(word: &str) -> Option<u32> {
    (1..).zip(MONTHS).find(|(_, names)| names.split(' ').any(|name| name == word)).map(|(number, _)| number)
}

pub fn is_month(word: &str) -> bool {
    month_number(&word.to_lowercase()).is_some()
}

/// `None` if the text has a word that no date has.
fn parts_of(text: &str) -> Option<(Vec<Part>, Option<Weekday>)> {
    let (mut parts, mut weekday, mut tens) = (Vec::new(), None, 0);
    for word in TOKEN.find_iter(text).map(|it| it.as_str()) {
        let ordinal = (1..).zip(ORDINALS.split(' ')).find(|&(_, it)| it == word).map(|(number, _)| number);
        match (word, word.parse::<u32>().ok(), ordinal, month_number(word)) {
            (_, Some(number), ..) if word.len() == 4 => parts.push(Part::Year(number)),
            (_, Some(number), ..) if word.len() <= 2 => parts.push(Part::Small(number)),
            (_, _, Some(day), _) => parts.push(Part::Small(std::mem::take(&mut tens) + day)),
            (.., Some(month)) => parts.push(Part::Month(month)),
            ("thirtieth", ..) => parts.push(Part::Small(30)),
            ("twenty", ..) => tens = 20,
            ("thirty", ..) => tens = 30,
            ("年" | "月" | "日" | "년" | "월" | "일", ..) => {}
            _ if FILLERS.split(' ').any(|filler| filler == word) => {}
            _ => weekday = Some(word.parse().ok().filter(|_| weekday.is_none())?),
        }
    }
    (tens == 0).then_some((parts, weekday))
}

/// A year of two digits gives none, since its century would be a guess. `order` is for a date that is all figures and
/// ends with its year.
pub fn parse_date(text: &str, order: Option<DateOrder>) -> Option<NaiveDate> {
    use Part::{Month, Small, Year};
    let text = Folded::unescaped(text.trim(), Folding::Patterns).text.to_lowercase();
    let (parts, weekday) = parts_of(&TIME_OF_DAY.replace(&text, ""))?;
    let date = |year: u32, month, day| NaiveDate::from_ymd_opt(year as i32, month, day).filter(|_| year >= 1000);
    let date = match (&parts[..], order) {
        (&[Small(day), Month(month), Year(year)] | &[Month(month), Small(day), Year(year)], _)
        | (&[Year(year), Month(month) | Small(month), Small(day)], _)
        | (&[Small(day), Small(month), Year(year)], Some(DateOrder::DayFirst))
        | (&[Small(month), Small(day), Year(year)], Some(DateOrder::MonthFirst)) => date(year, month, day),
        (&[Small(first), Small(second), Year(year)], None) => {
            match (date(year, first, second), date(year, second, first)) {
                (Some(one), Some(other)) if one != other => None,
                (one, other) => one.or(other),
            }
        }
        _ => None,
    };
    date.filter(|date| weekday.is_none_or(|weekday| weekday == date.weekday()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_date_is_read_in_any_of_its_forms() {
        let forms = "3 March 2025|March 3, 2025|the 3rd day of March, 2025|this THIRD day of\nMARCH 2025|Mar. 3rd, 2025|\
            03-Mar-2025|2025-03-03|2025/3/3|3/3/2025|2025-03-03T23:59:00Z|Monday, March 3, 2025 at 4:30 p.m.|3. März 2025|\
            le 3 mars 2025|3 de marzo de 2025|2025年3月3日|３ March ２０２５";
        for form in forms.split('|') {
            assert_eq!(parse_date(form, None), NaiveDate::from_ymd_opt(2025, 3, 3), "{form}");
        }
        assert_eq!(parse_date("twenty-first of May 2020", None), NaiveDate::from_ymd_opt(2020, 5, 21));
        assert_eq!(parse_date("12/31/1999", None), NaiveDate::from_ymd_opt(1999, 12, 31));
    }

    #[test]
    fn nothing_is_guessed() {
        let texts = "|March 2025|March 3|2025|3/4/2025|3.4.2025|31/3/25|30 February 2025|Tuesday, March 3, 2025|\
            3-5 March 2025|before March 3, 2025|the twenty 3 March 2025|20250303|1.2.3|99999999999 May 2020";
        texts.split('|').for_each(|text| assert_eq!(parse_date(text, None), None, "{text}"));
        assert_eq!(parse_date("3/4/2025", Some(DateOrder::DayFirst)), NaiveDate::from_ymd_opt(2025, 4, 3));
        assert_eq!(parse_date("3/4/2025", Some(DateOrder::MonthFirst)), NaiveDate::from_ymd_opt(2025, 3, 4));
        assert_eq!(parse_date("31/3/2025", Some(DateOrder::MonthFirst)), None);
    }
}
