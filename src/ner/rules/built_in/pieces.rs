//! What `<NAME>` stands for in a built-in expression.

use crate::ner::values::{CURRENCY_CODES, month_names};

/// The last words of English street names, which may also be plurals.
const STREET_KINDS: &str = "Alley|Avenue|Ave|Av|Boulevard|Blvd|Branch|Bridge|Brook|Burg|Bypass|Camp|Canyon|Cape|Causeway|\
    Center|Centre|Circle|Cir|Cliff|Close|Club|Common|Corner|Course|Court|Ct|Cove|Creek|Crescent|Crest|Crossing|Crossroad|\
    Curve|Dale|Dam|Divide|Drive|Dr|Estate|Expressway|Extension|Fall|Ferry|Field|Flat|Ford|Forest|Forge|Fork|Fort|Freeway|\
    Garden|Gate|Gateway|Glen|Green|Grove|Harbou?r|Haven|Height|Highway|Hwy|Hill|Hollow|Inlet|Island|Isle|Junction|Key|\
    Knoll|Lake|Land|Landing|Lane|Ln|Light|Loaf|Lock|Lodge|Loop|Mall|Manor|Marg|Meadow|Mew|Mill|Mission|Motorway|Mount|\
    Mountain|Nagar|Neck|Orchard|Oval|Overpass|Parade|Park|Parkway|Pkwy|Pass|Passage|Path|Pike|Pine|Place|Pl|Plain|Plaza|\
    Point|Port|Prairie|Quay|Radial|Ramp|Ranch|Rapid|Rest|Ridge|Rise|River|Road|Rd|Route|Row|Rue|Run|Shoal|Shore|Skyway|\
    Spring|Spur|Square|Sq|Station|Stravenue|Stream|Street|St|Summit|Terrace|Throughway|Trace|Track|Trafficway|Trail|\
    Tunnel|Turnpike|Underpass|Union|Valley|Via|Viaduct|View|Village|Ville|Vista|Walk|Wall|Way|Well|Wharf";

/// A piece may use those below it.
const PIECES: [(&str, &str); 24] = [
    ("<HOST>", r"[<LETTER>0-9][<LETTER>0-9_\-]*(?:\.[<LETTER>0-9][<LETTER>0-9_\-]*)*"),
    // Not every script, since Chinese and Thai put no space between an address and the words around it.
    ("<LETTER>", r"\p{Latin}\p{Greek}\p{Cyrillic}\p{M}"),
    ("<AMOUNT>", r"(?:[0-9]{1,3}(?:[,.' ][0-9]{2,3}){0,5}[,.' ][0-9]{3}|[0-9]{1,15})(?:[.,][0-9]{1,4})?<END>"),
    ("<SCALE>", r"(?:<GAP>?(?i-u:thousand|million|billion|trillion|crore|lakh|mln|bln|bn|mn)<END>)"),
    ("<CODES>", CURRENCY_CODES),
    ("<DAY>", "(?:3[01]|[12][0-9]|0?[1-9])"),
    ("<MM>", "(?:1[0-2]|0?[1-9])"),
    (
        "<MONTH>",
        "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?\
         |Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?|JAN(?:UARY)?|FEB(?:RUARY)?|MAR(?:CH)?|APR(?:IL)?|MAY|JUNE?|JULY?\
         |AUG(?:UST)?|SEP(?:T(?:EMBER)?)?|OCT(?:OBER)?|NOV(?:EMBER)?|DEC(?:EMBER)?)",
    ),
    ("<YEAR>", "(?:1[0-9]|2[01])[0-9]{2}"),
    ("<DIAL>", r"(?: ?/ ?|[ .\-])"),
    ("<EXTENSION>", r"(?: ?(?i-u:x|ext\.?|extension) ?[0-9]{1,6})?"),
    (
        "<STATE>",
        "(?:A[AEKLPRSZ]|C[AOT]|D[CE]|F[LM]|G[AU]|HI|I[ADLN]|K[SY]|LA|M[ADEHINOPST]|N[CDEHJMVY]|O[HKR]|P[ARW]|RI|S[CD]\
         |T[NX]|UT|V[AIT]|W[AIVY])",
    ),
    (
        "<PASSWORD>",
        "(?i:pass(?:word|wd|phrase|code|wort)|pwd?|kennwort|wachtwoord|mot de passe|contraseña|senha|passord|lösenord\
         |hasło|пароль|secret|(?:api|access|secret|licen[cs]e|private)[ _-]?key|(?:access|auth|api)[ _-]?token)",
    ),
    (
        "<USER>",
        "(?i:user[ _-]?(?:name|id)|login|screen ?name|gamertag|nick(?:name)?|benutzername|gebruikersnaam|identifiant\
         |usuario|nome utente)",
    ),
    ("<ASSIGNED>", r#"["']? ?(?:=>|[:=]) ?"#),
    ("<IS>", "(?i:is|was|to|as|ist|lautet|est|es|è|é|er|är)"),
    ("<STREET_KINDS>", STREET_KINDS),
    ("<HOUSE>", r"[0-9]{1,6} ?[A-Za-z]?<END>(?:[\-/][0-9]{1,4}[A-Za-z]?)?"),
    ("<NAMES>", "<NAME>(?: <NAME>){0,2}"),
    ("<NAME>", "[<CAPITAL>][<CAPITAL><SMALL>'\\-]*[<CAPITAL><SMALL>]"),
    ("<CAPITAL>", "A-ZÀ-ÖØ-ÞĆČĐİŁŚŞŠŻŽА-Я"),
    ("<SMALL>", "a-zß-öø-ſа-яё"),
    ("<GAP>", r"[ \n]"),
    // The Unicode form of `\b` would take the search off its fast path.
    ("<END>", r"(?-u:\b)"),
];

pub fn expanded(expression: String) -> String {
    // Of alternatives that both match the first wins, so "marzo" must come before "mar".
    let mut months = Vec::from_iter(month_names());
    months.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let expression = expression.replace("<ANY_MONTH>", &format!("(?i:{})", months.join("|")));
    PIECES.iter().fold(expression, |expression, (name, piece)| expression.replace(name, piece))
}
