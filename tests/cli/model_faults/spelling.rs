//! Text that the model cannot spell.

use serde_json::{Value, json};

use crate::support::{Scratch, names, project};

fn rows(texts: &[&str], flags: &[&str]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", String::from_iter(texts.iter().map(|text| format!("{}\n", json!({"text": text})))));
    scratch.json_lines(&[&["extract", "in.jsonl"], flags].concat())
}

#[test]
fn a_row_that_the_model_mostly_cannot_spell_has_an_error_and_no_confidence() {
    let texts = [
        "他在杭州工作。",
        "他2020年在Microsoft工作。",
        "Иван Петров работает в Москве с 2019 года.",
        "Иван Петров",
        "Ông Nguyễn đã đến thành phố để gặp một người bạn.",
        "يعمل أحمد في القاهرة.",
        "Ο Νίκος ζει στην Αθήνα.",
        "สมชายทำงานที่กรุงเทพ",
        "राम दिल्ली में रहता है।",
    ];
    for flags in [&["--labels=person"], &["--model", &project("tests/data/format-1/model")][..]] {
        for row in rows(&texts, flags) {
            assert!(row["error"].as_str().is_some_and(|error| error.contains("cannot spell most")), "{row}");
            assert!(row["confidence"].is_null(), "{row}");
        }
    }
}

#[test]
fn foreign_names_emoji_and_symbols_are_no_error() {
    let texts = [
        "Mao (毛泽东) died.",
        "The letter came from Владимир Путин in Moscow.",
        "Ask Владимир Путин.",
        "Lech Wałęsa met Antonín Dvořák.",
        "Thanks 🙏🙏🙏🎉🎉 ❤️ ℹ️",
        "🎉 ≤ 5 ± {2} → ∞",
        "Η is a Greek letter, as are α, β and γ.",
    ];
    for row in rows(&texts, &[]) {
        assert!(row["error"].is_null() && row["confidence"].is_number(), "{row}");
    }
}

#[test]
fn a_long_passage_is_an_error_however_much_english_lies_around_it() {
    let english = "Maria Lopez said that the talks would go on for another week. ".repeat(5);
    let passage = "王伟昨天在杭州见到了李娜，他们一起讨论了公司明年的计划，随后又去上海拜访了张敏教授。";
    let with_names = "She met Wang Wei (王伟明) and Li Na (李娜) in Hangzhou (杭州). ".repeat(8);
    let with_thai = format!("{english}{}", "สมชายทำงานที่กรุงเทพ".repeat(14));
    let found = rows(&[&format!("{english}{passage} {english}"), &with_names, &with_thai], &["--model=starter"]);
    assert!(found[0]["error"].as_str().unwrap().contains("a long passage") && found[0]["confidence"].is_null());
    assert!(names(&found[0]).contains(&"Maria Lopez".to_owned()));
    assert!(found[1]["error"].is_null());
    assert_eq!(found[2]["error"], found[0]["error"]);
}

#[test]
fn only_that_row_of_a_document_has_the_error_and_a_job_counts_it() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "doc_id,text\n1,Ada left Peru.\n1,他在杭州工作。\n1,Bo stayed.\n");
    scratch.ok(&["extract", "in.csv", "-o", "out", "--model=starter"]);
    assert_eq!(Vec::from_iter(scratch.rows("out").iter().map(|row| row["error"].is_null())), [true, false, true]);
    assert!(std::fs::read_to_string(scratch.path("out/_summary.json")).unwrap().contains("cannot spell"));
}
