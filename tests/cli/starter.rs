//! The built-in model: labels in plain words, and nesting on request.

use serde_json::json;

use crate::support::{Scratch, column, mentions, project};

fn found(text: &str, flags: &[&str]) -> Vec<String> {
    let rows = Scratch::new().json_lines(&[&["extract", "--text", text], flags].concat());
    mentions(&rows[0]).into_iter().map(|(label, text)| format!("{label}: {text}")).collect()
}

#[test]
fn it_finds_the_labels_that_are_named_and_by_default_three() {
    let text =
        "On 3 March 2021, Maria Lopez said in Lima that Merck & Co. had paid $40 million for the rights to aspirin.";
    assert_eq!(found(text, &[]), ["PER: Maria Lopez", "LOC: Lima", "ORG: Merck & Co."]);
    assert_eq!(
        found(text, &["--labels", "person,city,company,date,amount of money,drug"]),
        [
            "date: 3 March 2021",
            "person: Maria Lopez",
            "city: Lima",
            "company: Merck & Co.",
            "amount of money: $40 million",
            "drug: aspirin"
        ]
    );
    assert_eq!(
        found(text, &["--labels", "AMOUNT_OF_MONEY,WHERE=city"]),
        ["WHERE: Lima", "AMOUNT_OF_MONEY: $40 million"]
    );
}

#[test]
fn inner_mentions_come_only_when_asked_for() {
    let text = "The Bank of England raised its rates again.";
    let labels = "--labels=organization,location";
    assert_eq!(found(text, &[labels]), ["organization: Bank of England"]);
    assert_eq!(found(text, &[labels, "--nested"]), ["organization: Bank of England", "location: England"]);
}

#[test]
fn a_contracts_defined_terms_are_no_names() {
    let text = "Acme Holdings, Inc. (the \"Company\") employs Jane Miller (the \"Executive\"). \
                The Executive shall report to the Board of Directors of the Company.";
    assert_eq!(found(text, &[]), ["ORG: Acme Holdings, Inc.", "PER: Jane Miller"]);
}

#[test]
fn labels_lists_measured_scores_or_a_models_fixed_labels() {
    let scratch = Scratch::new();
    let starter = scratch.json_lines(&["labels", "--json"]).remove(0);
    assert_eq!(column(starter["defaults"].as_array().unwrap(), "name"), json!(["LOC", "ORG", "PER"]));
    let date = starter["measured"].as_array().unwrap().iter().find(|score| score["label"] == "date").unwrap();
    let printed = scratch.ok(&["labels"]).0;
    let shown = format!("{:.1}", 100.0 * date["f1"].as_f64().unwrap());
    assert!(printed.lines().any(|line| line.contains(" date ") && line.contains(&shown)), "{printed}");
    assert!(printed.contains("is a guess"));

    let fixed = scratch.ok(&["labels", "--model", &project("tests/data/format-1/model")]).0;
    assert!(fixed.contains("protein") && fixed.contains("labels are fixed"), "{fixed}");
    scratch.refuses(&["labels", "--model", "."], &["gner.json"]);
}
