use serde_json::json;

use crate::support::Scratch;

#[test]
fn counts_problems_leakage_and_the_ceiling_equal_those_worked_out_by_hand() {
    let scratch = Scratch::new();
    let rows = [
        json!({"id": "a", "text": "Jordan left Bank of Peru.", "label": [[0, 6, "PER"], [12, 24, "ORG"], [20, 24, "LOC"]]}),
        json!({"id": "b", "text": "Jordan left Bank of Peru.", "label": [[0, 6, "LOC"]]}),
        json!({"id": "c", "text": "A Londonbased 🙂 firm. It grew.", "label": [[2, 8, "LOC"], [16, 24, "ORG"]]}),
    ];
    scratch.write("a.jsonl", rows.map(|row| format!("{row}\n")).concat());
    scratch.write("b.conll", "It O\ngrew O\n. O\n\nPeru B-LOC\n");
    scratch.ok(&["convert", "a.jsonl", "-o", "a.parquet"]);
    scratch.ok(&["convert", "b.conll", "-o", "b.parquet"]);
    let command = ["inspect", "a.parquet", "--against", "b.parquet", "--tokenizer", "starter"];
    let found = &scratch.json_lines(&[&command[..], &["--json"]].concat())[0];
    let expected = [
        ("/rows", json!(3)),
        ("/sentences", json!(4)),
        ("/labels", json!({"LOC": 3, "ORG": 2, "PER": 1})),
        ("/nested", json!(2)),
        ("/mention_words/histogram", json!({"1": 4, "3": 2})),
        ("/problems/duplicate_rows/count", json!(1)),
        ("/problems/conflicting_rows/count", json!(1)),
        ("/problems/texts_with_several_labels/examples", json!(["\"Jordan\" (PER 1, LOC 1)"])),
        ("/problems/mentions_inside_a_word/examples", json!(["\"London\" in c"])),
        ("/problems/mentions_across_sentences/count", json!(1)),
        ("/leakage/rows/count", json!(0)),
        ("/leakage/sentences/examples", json!(["\"It grew.\""])),
        ("/leakage/mentions/count", json!(1)),
        ("/encoding/unknown_pieces/examples", json!(["\"🙂\""])),
        ("/encoding/unreachable_mentions/count", json!(2)),
    ];
    expected.iter().for_each(|(path, value)| assert_eq!(found.pointer(path), Some(value), "{path}"));
    // Four of six mentions come back, beside one that was widened.
    assert!(scratch.ok(&command).0.contains("encoding allows is 72.73"));
}
