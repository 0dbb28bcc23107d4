//! Adding a rule never uncovers what was marked without it.

use serde_json::json;

use super::{extract, redacted_texts, ruled};
use crate::support::{Scratch, names};

#[test]
fn a_term_leaves_the_longer_name_or_address_around_it() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nNorvik,ORG\nMira,PER\n");
    let texts =
        ["--text=Write to mira.dael@norvik.example today.", "--text=Yesterday Mira Daelstrom signed the lease."];
    extract(&scratch, &[&texts[..], &["--terms=terms.csv", "--ignore-case", "--patterns=email"]].concat());
    let found = scratch.rows("found.parquet");
    assert_eq!(names(&found[0]), ["mira.dael@norvik.example", "mira", "norvik"]);
    assert_eq!(names(&found[1]), ["Mira Daelstrom", "Mira"]);
    let right = json!(["Write to [EMAIL] today.", "Yesterday [PER] signed the lease."]);
    assert_eq!(redacted_texts(&scratch, &["--only-found"]), right);
}

#[test]
fn mentions_that_cross_are_all_kept_and_replaced_as_one() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nDaelstrom signed the lease,EVENT\nthe lease today,X\n");
    extract(&scratch, &["--text=Yesterday Mira Daelstrom signed the lease today.", "--terms=terms.csv"]);
    assert_eq!(redacted_texts(&scratch, &[]), json!(["Yesterday [EVENT]."]));
    assert_eq!(redacted_texts(&scratch, &["--labels=PER"]), json!(["Yesterday [PER] signed the lease today."]));
}

#[test]
fn a_patterns_mention_stays_inside_anothers() {
    let scratch = Scratch::new();
    let text = "--text=Leave at https://example.com/unsubscribe?who=mira@example.com&order=WS-12 now.";
    extract(&scratch, &[text, "--no-model", "--patterns=all", r"--pattern=ORDER=WS-\d+"]);
    assert_eq!(
        redacted_texts(&scratch, &["--labels=EMAIL,PHONE,ORDER", "--only-found"]),
        json!(["Leave at https://example.com/unsubscribe?who=[EMAIL]&order=[ORDER] now."])
    );
    assert_eq!(redacted_texts(&scratch, &["--with=pseudonym"]), json!(["Leave at [URL_1] now."]));
}

#[test]
fn groups_of_an_account_number_are_no_phone_number() {
    let found = ruled(&Scratch::new(), "DE89 3704 0044 0532 0130 00, 4000 0566 5566 5556", &["--patterns=all"]);
    assert_eq!(found, ["IBAN DE89 3704 0044 0532 0130 00", "CARD 4000 0566 5566 5556"]);
}

#[test]
fn a_term_on_two_lists_has_both_labels() {
    let scratch = Scratch::new();
    scratch.write("places.csv", "term,label\nJordan,LOC\nOslo,LOC\n");
    scratch.write("people.csv", "term,label\nJordan,PER\n");
    extract(&scratch, &["--text=Jordan left Oslo.", "--no-model", "--terms=places.csv", "--terms=people.csv"]);
    assert_eq!(redacted_texts(&scratch, &["--labels=PER"]), json!(["[PER] left Oslo."]));
    assert_eq!(redacted_texts(&scratch, &["--labels=LOC"]), json!(["[LOC] left [LOC]."]));
}

#[test]
fn each_address_in_minified_code_is_found() {
    let css = "a{b:url(http://a.example/1.png)}c{d:url(awww.no/x)}e{f:url(www.b.example/(2).png)}";
    let found = ruled(&Scratch::new(), css, &["--patterns=url"]);
    assert_eq!(found, ["URL http://a.example/1.png", "URL www.b.example/(2).png"]);
}
