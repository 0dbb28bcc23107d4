//! The labels that name a built-in pattern, such as "phone number".

/// Each pattern's wordings, in lower case and without spaces or any of `ENDINGS`.
const WORDINGS: [(&str, &[&str]); 6] = [
    ("email", &["email", "electronicmail", "emailid"]),
    ("url", &["url", "uri", "link", "weblink", "hyperlink", "website", "webaddress", "websiteurl", "internetaddress"]),
    (
        "phone",
        &["phone", "telephone", "tel", "mobilephone", "cellphone", "mobilenumber", "cellnumber", "contactnumber"],
    ),
    ("ip", &["ip", "ipv4", "ipv6"]),
    ("iban", &["iban", "internationalbankaccount"]),
    ("card", &["card", "creditcard", "debitcard", "paymentcard", "bankcard", "creditordebitcard", "ccnumber"]),
];
const ENDINGS: [&str; 12] =
    ["", "s", "es", "address", "addresses", "addr", "number", "numbers", "num", "no", "code", "codes"];

/// In `NAME=plain words`, the words decide.
pub fn pattern_named(item: &str) -> Option<&'static str> {
    let wording = item.split_once('=').map_or(item, |(_, wording)| wording);
    let letters: String = wording.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    let is_it = |known: &&str| letters.strip_prefix(known).is_some_and(|rest| ENDINGS.contains(&rest));
    WORDINGS.iter().find(|(_, wordings)| wordings.iter().any(is_it)).map(|&(pattern, _)| pattern)
}
