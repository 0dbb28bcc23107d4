use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, names};

const WORDS: [&str; 16] =
    ["Zoë", "東京", "🙂", "e\u{301}", "#tag", "#", "\"", ",", "=1+1", "O", "B-X", "1,2", "Peru.", "a|b", "\\", "Bank"];
const SPACES: [&str; 7] = [" ", " ", " ", "", "\n", "\r\n", "\t\u{a0}"];

/// A row with mentions on any characters, which overlap or have gaps only if they may.
fn random_row(number: usize, overlaps: bool, gaps: bool, random: &mut fastrand::Rng) -> Value {
    let words = (0..random.usize(1..12)).flat_map(|_| [random.choice(WORDS).unwrap(), random.choice(SPACES).unwrap()]);
    let text: Vec<char> = words.flat_map(str::chars).collect();
    let visible: Vec<usize> = (0..text.len()).filter(|&index| !text[index].is_whitespace()).collect();
    let (mut entities, mut free) = (Vec::new(), 0);
    for _ in 0..random.usize(..5) {
        let (mut spans, mut next) = (Vec::new(), if overlaps { random.usize(..visible.len()) } else { free });
        for _ in 0..if gaps { random.usize(1..3) } else { 1 } {
            let first = next + random.usize(..3);
            let last = first + random.usize(..6);
            spans.extend(visible.get(last).map(|last| json!({"start_char": visible[first], "end_char": last + 1})));
            (next, free) = (last + 2, last + 1);
        }
        let label = random.choice(["PER", "creative-work", "Ört"]);
        entities.extend((!spans.is_empty()).then(|| json!({"label": label, "spans": spans})));
    }
    json!({"id": format!("r{number:03}"), "text": String::from_iter(text), "entities": entities})
}

/// Each mention by its label and the visible characters before and in each of its spans, which
/// no format changes, though some change spacing and where rows end.
fn placed(rows: &[Value]) -> (String, Vec<(String, Vec<usize>)>) {
    let (mut all, mut found) = (Vec::<char>::new(), Vec::new());
    for row in rows {
        let text: Vec<char> = row["text"].as_str().unwrap().chars().collect();
        let visible =
            |end: &Value| text[..end.as_u64().unwrap() as usize].iter().filter(|c| !c.is_whitespace()).count();
        for entity in row["entities"].as_array().unwrap() {
            let edges = entity["spans"].as_array().unwrap().iter().flat_map(|it| [&it["start_char"], &it["end_char"]]);
            found.push((entity["label"].to_string(), edges.map(|edge| all.len() + visible(edge)).collect()));
        }
        all.extend(text.iter().filter(|c| !c.is_whitespace()));
    }
    (all.into_iter().collect(), found)
}

#[test]
fn every_format_that_is_read_and_written_gives_back_what_it_was_given() {
    // The flags; whether it holds overlaps, gaps, and whole rows with their ids and spacing.
    let formats: [(&[&str], _, _, _); 9] = [
        (&["conll"], false, false, false),
        (&["bioes"], false, false, false),
        (&["conll", "--comments"], false, false, false),
        (&["w2ner"], true, true, false),
        (&["brat"], true, true, true),
        (&["jsonl"], true, false, true),
        (&["spacy"], true, false, true),
        (&["doccano"], true, false, true),
        (&["label-studio"], true, false, true),
    ];
    for (seed, (flags, overlaps, gaps, keeps_rows)) in (0..).zip(formats) {
        let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(seed));
        let rows: String =
            (0..300).map(|number| format!("{}\n", random_row(number, overlaps, gaps, &mut random))).collect();
        scratch.write("rows.jsonl", rows);
        scratch.ok(&["convert", "rows.jsonl", "-o", "given.parquet", "--offsets=code-points", "--end=exclusive"]);
        scratch.ok(&[&["export", "given.parquet", "-o", "exported", "--to"], flags].concat());
        scratch.ok(&["convert", "exported", "-o", "back.parquet", "--unreviewed"]);
        let (given, back) = (scratch.rows("given.parquet"), scratch.rows("back.parquet"));
        assert!(placed(&given).1.len() > 300 && placed(&given) == placed(&back), "{flags:?}");
        for name in ["id", "text", "entities"].into_iter().filter(|_| keeps_rows) {
            assert!(column(&given, name) == column(&back, name), "{flags:?}: {name}");
        }
    }
}

#[test]
fn what_a_format_cannot_hold_is_refused_or_flattened_and_counted() {
    let scratch = Scratch::with_gold();
    scratch.refuses(&["export", "gold.parquet", "--to=conll", "-o", "out"], &["biology.json#", "--flatten"]);
    scratch.refuses(&["export", "gold.parquet", "--to=doccano", "-o", "out"], &["is discontinuous", "--flatten"]);
    let (_, said) = scratch.ok(&["export", "gold.parquet", "--to=conll", "-o", "out", "--flatten"]);
    assert!(said.contains("gaps were filled: 3") && said.contains("a longer one overlaps them: 7"), "{said}");
    scratch.ok(&["convert", "out", "-o", "back.parquet"]);
    let back = scratch.rows("back.parquet");
    assert_eq!(back.iter().flat_map(mentions).count(), 50 - 7);
    assert!(back.iter().flat_map(names).any(|name| name == "knees and wrists ached"));
}

#[test]
fn an_id_is_never_a_path_a_cell_never_a_formula_and_corrections_are_not_replaced() {
    let scratch = Scratch::new();
    let ids = ["../up", "/root", "A", "a", "..", "nul", "-rf", &"é".repeat(300)];
    let rows = ids.map(|id| format!("{}\n", json!({"id": id, "text": "=cmd()", "label": [[0, 6, "@x"]]})));
    scratch.write("a.jsonl", rows.concat());
    scratch.ok(&["convert", "a.jsonl", "-o", "a.parquet"]);
    let export = ["export", "a.parquet", "--to=brat", "-o", "deep/out"];
    scratch.ok(&export);
    let texts: Vec<_> = scratch.names("deep/out").into_iter().filter(|name| name.ends_with(".txt")).collect();
    assert_eq!(texts[..7], ["=2Drf.txt", "=2E..txt", "=2E.=2Fup.txt", "=2Froot.txt", "=6Eul.txt", "A.txt", "a~4.txt"]);
    assert_eq!((texts.len(), scratch.names("deep")), (8, vec!["out".to_owned()]));
    scratch.refuses(&export, &["--overwrite"]);
    assert!(scratch.ok(&["export", "a.parquet", "--to=csv"]).0.contains("\n'-rf,,'@x,'=cmd(),0,6,"));
}

#[test]
fn doccano_gets_utf_16_offsets_and_a_warning_says_what_a_tool_will_drop_or_rewrite() {
    let scratch = Scratch::new();
    let labels = json!([[2, 14, "ORG"], [10, 14, "läge"]]);
    scratch.write("a.jsonl", json!({"id": "a", "text": "🙂 Bank of Peru", "label": labels}).to_string());
    scratch.ok(&["convert", "a.jsonl", "-o", "a.parquet"]);
    let (_, said) = scratch.ok(&["export", "a.parquet", "--to=doccano", "-o", "out.jsonl"]);
    assert!(said.contains("doccano drops"), "{said}");
    let written = crate::support::parsed(&std::fs::read(scratch.path("out.jsonl")).unwrap());
    assert_eq!(written[0]["label"], json!([[3, 15, "ORG"], [11, 15, "läge"]]));
    scratch.ok(&["convert", "out.jsonl", "-o", "back.parquet"]);
    assert_eq!(names(&scratch.rows("back.parquet")[0]), ["Bank of Peru", "Peru"]);
    let (_, said) = scratch.ok(&["export", "a.parquet", "--to=brat", "-o", "brat"]);
    assert!(said.contains("brat will rewrite") && said.contains("läge"), "{said}");
}
