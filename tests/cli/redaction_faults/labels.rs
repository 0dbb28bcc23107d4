//! Which labels `--labels` takes, and what `redact` looks for itself.

use serde_json::json;

use super::{extract, redacted_texts};
use crate::support::Scratch;

const REDACT: [&str; 4] = ["redact", "found.parquet", "-o", "safe.parquet"];

/// The run looks for `PER` and `ORG`, and finds the first.
fn with_a_person() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nOla Berg,PER\nNorvik,ORG\n");
    let text = "--text=Ola Berg paid $5 on 3 March: kari@example.com, 713-555-0142.";
    extract(&scratch, &[text, "--no-model", "--terms=terms.csv"]);
    scratch
}

#[test]
fn a_mistyped_label_is_refused_beside_a_right_one() {
    let scratch = with_a_person();
    scratch.refuses(&[&REDACT[..], &["--labels=PER,EMIAL"]].concat(), &["--labels", "\"EMIAL\"", "EMAIL", "PER"]);
    scratch.refuses(&[&REDACT[..], &["--labels="]].concat(), &["--labels", "names no label"]);
    let scoring: [&[&str]; 3] = [
        &["evaluate", "found.parquet", "--gold=found.parquet"],
        &["compare", "found.parquet", "found.parquet"],
        &["report", "found.parquet", "-o", "-"],
    ];
    for command in scoring {
        scratch.refuses(&[command, &["--labels=PER,OGR"]].concat(), &["--labels", "\"OGR\"", "ORG, PER"]);
        assert!(!scratch.ok(&[command, &["--labels=PER,ORG"]].concat()).1.contains("warning"));
    }
}

#[test]
fn a_label_that_was_never_looked_for_is_refused_and_one_that_was_not_found_is_not() {
    let scratch = with_a_person();
    let untouched = json!(["Ola Berg paid $5 on 3 March: kari@example.com, 713-555-0142."]);
    assert_eq!(redacted_texts(&scratch, &["--labels=ORG"]), untouched);
    scratch.refuses(&[&REDACT[..], &["--labels=PER,EMAIL", "--only-found"]].concat(), &["\"EMAIL\"", "looked for"]);
    extract(&scratch, &["--text=Ola Berg left.", "--no-model", "--patterns=email"]);
    scratch.refuses(&[&REDACT[..], &["--labels=PER", "--no-model"]].concat(), &["\"PER\"", "extract"]);
}

#[test]
fn redact_finds_what_extract_did_not_look_for() {
    let scratch = with_a_person();
    let cases: [(&[&str], _); 5] = [
        (&[], "[PER] paid $5 on [DATE]: [EMAIL], [PHONE]."),
        (&["--labels=PER,EMAIL"], "[PER] paid $5 on 3 March: [EMAIL], 713-555-0142."),
        (&["--labels=date,MONEY,phone number"], "Ola Berg paid [MONEY] on [DATE]: kari@example.com, [PHONE]."),
        (&["--only-found"], "[PER] paid $5 on 3 March: kari@example.com, 713-555-0142."),
        (&["--with=pseudonym"], "[PER_1] paid $5 on [DATE_1]: [EMAIL_1], [PHONE_1]."),
    ];
    for (flags, right) in cases {
        assert_eq!(redacted_texts(&scratch, flags), json!([right]), "{flags:?}");
    }
}

#[test]
fn what_redact_finds_takes_the_tables_word_for_it() {
    let scratch = Scratch::new();
    let own = r"--pattern=email=\w+ at \w+";
    extract(&scratch, &["--text=ola at home, kari@example.com", "--no-model", own]);
    for flags in [&[][..], &["--labels=EMAIL"]] {
        assert_eq!(redacted_texts(&scratch, flags), json!(["[email], [email]"]));
    }
}
