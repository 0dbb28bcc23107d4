//! Terms in text from PDFs, and term lists from spaCy.

use super::{fault, ruled};
use crate::support::{Scratch, mentions, names};

#[test]
fn terms_are_found_across_ligatures_and_line_ends() {
    let scratch = Scratch::new();
    let (texts, terms) = (fault("terms-in-pdf-text.jsonl"), fault("terms-in-pdf-text.terms.csv"));
    let rows = scratch.json_lines(&["extract", &texts, "--no-model", "--terms", &terms]);
    assert_eq!(Vec::from_iter(rows.iter().flat_map(names)), ["Shefﬁeld", "Nor-\nvik", "Nor\u{AD}\nvik", "Norvik"]);

    scratch.write("terms.csv", "term,label\nNorvik,X\nCoca-Cola,X\nBau- und Holz,X\nWaﬄe,X\nОсло,X\n");
    let written = [
        "Nor\u{2010} \r\n  vik",
        "Nor\u{200B}vik",
        "Nor\u{AD}vik",
        "Coca-\nCola",
        "Bau-\nund Holz",
        "Waffle",
        "Ос-\nло",
    ];
    let text = format!("é {}\u{200E}; not Nor- vik, Nor\nvik or Nor -\nvik", written.join(", "));
    assert_eq!(ruled(&scratch, &text, &["--terms=terms.csv"]), written.map(|it| format!("X {it}")));
}

#[test]
fn the_phrases_and_literal_tokens_of_an_entity_ruler_are_terms() {
    let scratch = Scratch::new();
    let (text, terms) = (fault("entity-ruler.txt"), fault("entity-ruler.patterns.jsonl"));
    let rows = scratch.json_lines(&["extract", &text, "--no-model", "--terms", &terms]);
    assert_eq!(mentions(&rows[0]), [("ORG".into(), "Norvik".into()), ("PRODUCT".into(), "Fjell Tourer".into())]);

    let rules = r#"[
        {"label": "A", "pattern": "Apple", "id": "apple"},
        {"label": "B", "pattern": [{"ORTH": "US"}, {"LOWER": "army"}]},
        {"label": "C", "pattern": [{"LOWER": "coca"}, {"TEXT": "-"}, {"lower": "cola"}]}
    ]"#;
    scratch.write("rules.json", rules);
    let text = "Apple, apple, US ARMY, us army, COCA-Cola, coca - cola, coca cola";
    let found = ruled(&scratch, text, &["--terms=rules.json"]);
    assert_eq!(found, ["A Apple", "B US ARMY", "C COCA-Cola", "C coca - cola"]);
    assert_eq!(ruled(&scratch, text, &["--terms=rules.json", "--ignore-case"]).len(), 6);
}

#[test]
fn other_rules_of_an_entity_ruler_are_refused_by_line() {
    let scratch = Scratch::new();
    let cases = [
        (r#"{"label": "X", "pattern": [{"LIKE_NUM": true}]}"#, "LIKE_NUM"),
        (r#"{"label": "X", "pattern": [{"LOWER": "a", "OP": "?"}]}"#, "OP"),
        (r#"{"label": "X", "pattern": [{"TEXT": {"REGEX": "a+"}}]}"#, "REGEX"),
        (r#"{"label": "X", "pattern": [{}]}"#, "no literal text"),
        (r#"{"pattern": "a"}"#, "`label`"),
        (r#"{"label": "X"}"#, "`pattern`"),
    ];
    for (rule, named) in cases {
        scratch.write("rules.jsonl", format!("{{\"label\": \"ORG\", \"pattern\": \"Norvik\"}}\n{rule}\n"));
        scratch.refuses(&["extract", "--text=a", "--no-model", "--terms=rules.jsonl"], &["rules.jsonl:2", named]);
    }
}

#[test]
fn an_empty_term_list_is_refused_even_beside_another() {
    let scratch = Scratch::new();
    scratch.write("places.csv", "term,label\nOslo,LOC\n");
    scratch.write("people.csv", "term,label\n,PER\n");
    let extract = ["extract", "--text=a", "--no-model", "--terms=places.csv", "--terms=people.csv"];
    scratch.refuses(&extract, &["people.csv", "no terms"]);
}
