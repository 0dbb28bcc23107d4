//! The patterns that only `redact` uses, which would sooner hide too much than too little. Each searches what the exact
//! patterns and those before it have left.

use super::{Accept, Candidate, Definition};
use crate::ner::names::vocabulary::{is_everyday, is_title_alone};

/// What follows "Dear", "the password is" or "my login is" and is no value.
const USUAL_WORDS: &str = "team support customer customers service sir sirs madam all everyone everybody there folks guys \
    colleagues world wrong right correct incorrect invalid valid expired locked blocked still being always never already \
    too weak reset resets change changed changes field link page manager policy protected required requirements missing \
    empty saved stored sent working rejected accepted something same different fine help log login work access \
    recovery does doesn't didn't isn't won't can't keeps says should could details screen attempt attempts because \
    admin guest usual normal u.s. u.k. u.n. e.u. u.s.a. u.s.c. d.c. a.m. p.m. p.s. p.o. n.b. i.e. e.g. b.c. a.d. o.k.";
const FEWEST_DIGITS: usize = 4;

pub static DEFINITIONS: [Definition; 10] = [
    Definition::near_digits(
        "address",
        &[
            r"<HOUSE>,? (?:(?:<NAME>|[NSEW]\.?|[0-9]{1,3}(?:st|nd|rd|th)) ){1,4}(?i-u:<STREET_KINDS>)s?<END>",
            r"<HOUSE> (?:[a-z']+ ){1,2}(?:street|road|avenue|lane|boulevard|crescent|terrace|st|rd|ave|blvd)<END>",
            r"(?:(?i-u:apt|apartment|suite|ste|flat|p\.? ?o\.? box|postfach|postbus|postboks)|Unit|PSC|Box)\.? ?#?[0-9]{1,6}[A-Za-z]?",
            r"(?:US(?:S|NS|NV|CGC) <NAME>,?<GAP>)?[ADF]PO A[AEP]",
            r"(?:<NAME> )?[<CAPITAL><SMALL>\-]*(?i:stra(?:ß|ss)e|str\.|weg|gasse|platz|allee|damm|ufer|straat|laan|gracht|plein|kade|dreef|steeg|singel|gata|gatan|gate|vägen|veien|vegen|vei|vej|gade|katu|kuja) <HOUSE>",
            r"<HOUSE>(?: bis| ter)?,? (?i:rue|avenue|av\.|boulevard|bd|chemin|impasse|allée|place|quai|route|cours) (?:(?:de la|de|du|des) |de l'|d')?(?:<NAMES>|[<SMALL>\-]+)",
            r"(?:Via|(?i:viale|piazza|corso|vicolo|calle|c/|avenida|avda?\.|paseo|plaza|carrer|carrera|camino|rua|travessa|praça|ulica|ul\.|aleja|al\.|улица|ул\.|jalan|jl\.)) ?(?:(?:d[aeio]s?|del(?:l[aeo])?|l[ao]s?) |<NAME> ){0,4}<NAME>,? (?:(?i:n[.º°]*|no\.|д\.) ?)?<HOUSE>",
            r"(?:[0-9]{5}|[1-9][0-9]{3} ?[A-Z]{2}) <NAME>",
            r"(?:[0-9]{1,4}(?:丁目|番地|番|号楼|号|室|번지))+",
        ],
        "",
        Accept::Whole,
    ),
    Definition::near_digits(
        "postcode",
        &["(?i-u:[a-z]{1,2}[0-9][0-9a-z]? ?[0-9][abd-hjlnp-uw-z]{2})", "[A-Y][0-9]{2} [A-Y][0-9A-Y]{2}[0-9]"],
        "",
        Accept::Whole,
    ),
    Definition::near_digits(
        "date",
        &[
            r"<DAY>(?:\.|er|º|st|nd|rd|th)? ?(?:de |of )?<ANY_MONTH>(?:\.?,? ?(?:de |del )?<YEAR>)?",
            r"<ANY_MONTH>\.?,? (?:(?:de |of )?<YEAR>|<DAY>(?:st|nd|rd|th)?(?:,? <YEAR>)?)",
            r"(?:<DAY>\.<MM>\.|<DAY>-<MM>-|<MM>-<DAY>-)[0-9]{2}",
            r"(?:[0-9]{2,4}[年년] ?)?<MM>[月월] ?<DAY>[日일]",
        ],
        ".-",
        Accept::Whole,
    ),
    Definition::anywhere(
        "url",
        &[r"(?:[A-Za-z0-9][A-Za-z0-9\-]*\.)+[a-z]{2,6}<END>"],
        Accept::WithPath(bare_host_length),
    ),
    Definition::anywhere(
        "secret",
        &[
            r#"<END><PASSWORD>(?: <IS>)?:? (?:"([^"\n]{3,80})"|'([^'\n]{3,80})'|“([^”\n]{3,80})”)"#,
            r#"<END><PASSWORD>(?: (?:[a-z]+ ){0,3}<IS>)?:?<GAP>([^ \n"']*[0-9!#$%&*@_][^ \n"']*[^ \n"'.,;)]|[^ \n"']{3,}[0-9!#$%&*])"#,
            r#"<END><PASSWORD> (?i:is|was|ist|lautet|est|es)(?: now| still)?:? ([A-Za-z\-]{4,})"#,
            r"<END>(?i-u:pin|cvv2?|cvc|otp|security code)(?: code| number)?(?: is| was)?:? ([0-9]{3,8})",
        ],
        Accept::Checked(unusual_length),
    ),
    Definition::near_digits("secret", &["[!#-&(-{}~]{8,}"], "", Accept::Scanned(password_length)),
    Definition::anywhere(
        "username",
        &[
            r#"<END>(?:(?i-u:logged|signed|log|sign) (?:in|on)|connected|registered|posted|posting) as ["'“]?([A-Za-z0-9]+[_.\-][A-Za-z0-9_.\-]*[A-Za-z0-9_]|[a-z0-9]{5,})"#,
            r#"<END><USER>(?: (?:is|was|ist|est|es)(?: now| still)?:? ["'“]?|,? ["'“])([A-Za-z0-9_][A-Za-z0-9_.\-]*[A-Za-z0-9_])"#,
            r"(?:<END>u/|/home/|/Users/|\\Users\\)([A-Za-z0-9_][A-Za-z0-9_.\-]*[A-Za-z0-9_])",
            r"(?m:^)(?:\[[0-9: \-]+\] )?<([A-Za-z0-9_|^\[\]`\-]{2,30})> ",
            r"[A-Za-z]{3,}(?:[._\-][A-Za-z]+)*[._#]?[0-9]{2,4}<END>",
        ],
        Accept::Checked(unusual_length),
    ),
    Definition::anywhere(
        "per",
        &[
            r"<END>(?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof|Herrn?|Frau|Mme|Mlle|Monsieur|Madame|Sra?|Signora?|Pani?)\.? ((?:[<CAPITAL>]\. ?)*<NAMES>)",
            r#"<END>(?i:my name is|my name's|call me|calls? (?:him|her)|goes by|go by|known as|nicknamed|a\.?k\.?a\.?|mein name ist|ich heiße|je m'appelle|me llamo|mi chiamo|mijn naam is|(?:full|first|last|sur) ?name(?: is|:)) ["'“]?(<NAMES>)"#,
            r"(?:[<CAPITAL>]\.-?){1,3}[<CAPITAL>]\.",
            r"<END>(?i:my name is|my name's) ([<SMALL>\-]+(?: [<SMALL>\-]+)?)",
            r"(?m:^)(?:Dear|Hi|Hello|Hey|Hallo|Liebe[rs]?|Hola|Bonjour|Ciao|Beste) (<NAMES>)[,!:\n]",
            r"<END>(?i:regards|thanks|thank you|cheers|sincerely|best|wishes|grüße|cordialement|saludos|saluti|groet(?:en)?)(?:[,!.]?\n|, )(<NAMES>)(?m:$)",
        ],
        Accept::Checked(name_length),
    ),
    Definition::near_digits(
        "number",
        &[
            r"(?:\+|\()?[0-9]+\)?(?:[ .\-/]\(?[0-9]+\)?)+<END>(?:x[0-9]+)?",
            r"(?:[A-Za-z]+[_\-/])?[A-Za-z]*[0-9][A-Za-z0-9]*(?:[_\-/:.+][A-Za-z0-9]+)*",
        ],
        "",
        Accept::Scanned(code_length),
    ),
    Definition::near_digits("date", &["(?:19|20)[0-9]{2}s?"], ".,", Accept::Whole),
];

fn is_usual(word: &str) -> bool {
    let word = word.to_lowercase();
    USUAL_WORDS.split(' ').any(|usual| usual == word)
}

fn unusual_length(Candidate { text, .. }: Candidate) -> Option<usize> {
    (!is_usual(text) && !is_everyday(text)).then_some(text.len())
}

/// Ends before the first word that is no name.
fn name_length(Candidate { text, .. }: Candidate) -> Option<usize> {
    let is_name = |word: &&str| !is_usual(word) && !is_everyday(word) && !is_title_alone(&word.to_lowercase());
    text.split(' ').take_while(is_name).map(|word| word.len() + 1).sum::<usize>().checked_sub(1)
}

/// Capitals, small letters, digits and a sign, as a password must often have.
fn password_length(Candidate { text, .. }: Candidate) -> Option<usize> {
    let text = text.trim_end_matches(['.', ',', ';']);
    let kinds =
        [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit, |byte: &u8| b"!#$%^&*+@".contains(byte)];
    let is_sum =
        text.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '(').starts_with('$') && text.len() < 10;
    (kinds.iter().all(|kind| text.as_bytes().iter().any(kind)) && !is_sum).then_some(text.len())
}

/// Most other endings are also those of files, or the start of a sentence that lacks its space.
fn bare_host_length(Candidate { text, after, .. }: Candidate) -> Option<usize> {
    let ending = text.rsplit('.').next()?;
    let is_sure = "com org net edu gov info biz io dev uk de fr nl au ca".split(' ').any(|known| known == ending);
    let has_path = after.strip_prefix('/').is_some_and(|path| path.starts_with(char::is_alphanumeric));
    (is_sure || has_path).then_some(text.len())
}

/// Anything with enough digits, but for sums of money, decimals, times of day and years.
fn code_length(Candidate { before, text, after }: Candidate) -> Option<usize> {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_figure = |part: &str, most: usize| part.len() <= most && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_decimal =
        text.split_once('.').is_some_and(|(whole, fraction)| is_figure(whole, 4) && is_figure(fraction, 2));
    let is_time = text.contains(':') && text.split(':').count() <= 3 && text.split(':').all(|part| is_figure(part, 2));
    let is_year =
        is_figure(text.trim_end_matches('s'), 4) && digits == 4 && (text.starts_with("19") || text.starts_with("20"));
    let is_money = digits < 8 && (before.ends_with(['$', '€', '£', '¥']) || after.trim_start().starts_with(['€', '%']));
    let has_capitals = text.bytes().filter(u8::is_ascii_uppercase).count() > 1;
    let is_mixed = text.len() >= 6 && letters > 0 && (digits >= 3 || (has_capitals && !text.contains('-')));
    ((digits >= FEWEST_DIGITS || is_mixed) && !(is_decimal || is_time || is_year || is_money)).then_some(text.len())
}
