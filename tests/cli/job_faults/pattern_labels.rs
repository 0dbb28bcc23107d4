//! Labels that name a built-in pattern.

use std::fs;

use crate::support::{Scratch, mentions, project};

const TEXT: &str = "Maria Lopez, ada@example.org, +44 20 7946 0958, https://example.org/a, 192.0.2.7, \
                    GB82 WEST 1234 5698 7654 32, 4111 1111 1111 1111";

fn found(scratch: &Scratch, flags: &[&str]) -> Vec<String> {
    let rows = scratch.json_lines(&[&["extract", "--text", TEXT], flags].concat());
    mentions(&rows[0]).into_iter().map(|(label, text)| format!("{label}: {text}")).collect()
}

#[test]
fn they_use_it_with_no_model_and_keep_their_spelling() {
    let scratch = Scratch::new();
    let labels = "--labels=E-mail address,phone number,URLs,IP_ADDRESS,ACCOUNT=iban,CreditCardNumber";
    let expected = [
        "E-mail address: ada@example.org",
        "phone number: +44 20 7946 0958",
        "URLs: https://example.org/a",
        "IP_ADDRESS: 192.0.2.7",
        "ACCOUNT: GB82 WEST 1234 5698 7654 32",
        "CreditCardNumber: 4111 1111 1111 1111",
    ];
    assert_eq!(found(&scratch, &[labels]), expected);
    assert_eq!(found(&scratch, &[labels, "--no-model", "--patterns=email"]), expected);
    assert!(!scratch.ok(&["extract", "--text", TEXT, labels]).1.contains("running on"));
    scratch.refuses(&["extract", "--text=a", "--labels=email,EMAIL"], &["\"email\" and \"EMAIL\""]);
    scratch.refuses(&["extract", "--text=a", "--labels=email,IP=patent", "--no-model"], &["needs a model"]);
}

#[test]
fn the_model_is_asked_for_the_others() {
    assert_eq!(found(&Scratch::new(), &["--labels=person,email"]), ["person: Maria Lopez", "email: ada@example.org"]);
}

#[test]
fn a_model_that_has_such_a_label_keeps_it() {
    let scratch = Scratch::new();
    let model = project("tests/data/format-2/model");
    for name in ["config.json", "gner.json", "model.safetensors", "tokenizer.json"] {
        scratch.write(&format!("model/{name}"), fs::read(format!("{model}/{name}")).unwrap());
    }
    assert_eq!(found(&scratch, &["-m", "model", "--labels=phone"]), ["phone: +44 20 7946 0958"]);
    let spec = fs::read_to_string(scratch.path("model/gner.json")).unwrap();
    scratch.write("model/gner.json", spec.replace("\"protein\"", "\"phone\""));
    let gold = project("tests/data/format-1/entity_sets.parquet");
    let rows = scratch.json_lines(&["extract", &gold, "-m", "model", "--labels=phone"]);
    assert!(mentions(&rows[3]).contains(&("phone".into(), "interferon".into())));
}
