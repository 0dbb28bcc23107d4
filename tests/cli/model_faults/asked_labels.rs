//! `--labels` for a model that takes its labels at run time.

use crate::support::{Scratch, mentions, project};

const TEXT: &str = "Maria Lopez left Morgan Stanley for Lima.";

#[test]
fn labels_that_the_model_reads_alike_are_refused_by_name() {
    let cases: [(&str, &[&str]); 4] = [
        ("person,Person,PERSON", &["\"PERSON\" and \"Person\" and \"person\""]),
        ("person,PER,city", &["\"PER\" and \"person\" alike"]),
        ("A=Political Party,political_party", &["\"A\" and \"political_party\""]),
        ("city,ｃｉｔｙ,ORG,organization", &["\"city\" and \"ｃｉｔｙ\"", "\"ORG\" and \"organization\""]),
    ];
    for (labels, parts) in cases {
        Scratch::new().refuses(&["extract", "--text", TEXT, "--labels", labels], &[&["--labels"], parts].concat());
    }
}

#[test]
fn labels_that_the_model_cannot_spell_are_refused_unless_they_are_described() {
    let scratch = Scratch::new();
    for (labels, named) in [("人名,地名", "\"人名\", \"地名\""), ("person,город", "\"город\""), ("🙂", "\"🙂\"")]
    {
        scratch.refuses(&["extract", "--text", TEXT, "--labels", labels], &["cannot spell", named, "NAME="]);
    }
    let rows = scratch.json_lines(&["extract", "--text", TEXT, "--labels", "人名=person,company,city such as Łódź"]);
    assert_eq!(mentions(&rows[0])[0], ("人名".into(), "Maria Lopez".into()));
}

#[test]
fn the_same_weights_give_the_same_result_under_any_name() {
    let found = |model: &str| Scratch::new().json_lines(&["extract", "--text", TEXT, "--labels=PER", "-m", model]);
    let built_in = found("starter");
    assert_eq!(mentions(&built_in[0]), [("PER".into(), "Maria Lopez".into())]);
    assert_eq!(found(&project("models/starter")), built_in);
}
