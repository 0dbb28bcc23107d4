//! Files that people correct: they come back whole, and are not replaced.

use super::{converted, refused, sample, shown};
use crate::support::{Scratch, project};

#[test]
fn a_mention_that_a_spreadsheet_has_retyped_keeps_its_offsets() {
    let sheet = String::from_utf8(sample("excel-retypes-mention.csv")).unwrap();
    assert_eq!(converted(&sheet, &[]), ["Mira left on March 3 by train.: date March 3"]);
    let padded = sheet.replace("March 3 by", "0000007 by 7").replace("03-Mar", "7");
    assert_eq!(converted(padded, &[]), ["Mira left on 0000007 by 7 train.: date 0000007"]);
    refused(sheet.replace("03-Mar", "on Marhc 3"), &["a:2", "does not have the words"]);
    refused(format!("{sheet};;;Mira\n"), &["a:3", "without a label"]);
}

#[test]
fn sheets_of_rows_with_repeated_ids_read_back() {
    let scratch = Scratch::new();
    let documents = project("tests/data/faults/repeated-ids");
    scratch.ok(&["pick", &documents, "-n", "4", "-o", "picked.csv"]);
    scratch.ok(&["extract", &documents, "-o", "found.parquet"]);
    scratch.ok(&["export", "found.parquet", "--to=csv", "--all-sentences", "-o", "exported.csv"]);
    let sorted = |table| shown(&scratch, table).into_iter().collect::<std::collections::BTreeSet<_>>();
    for sheet in ["picked.csv", "exported.csv"] {
        scratch.ok(&["convert", sheet, "-o", "back.parquet"]);
        assert_eq!((sorted("back.parquet").len(), sorted("back.parquet")), (4, sorted("found.parquet")), "{sheet}");
    }
}

#[test]
fn what_may_hold_corrections_is_replaced_only_when_asked() {
    let scratch = Scratch::new();
    scratch.write("a.conll", "Lima B-LOC\nsleeps O\n");
    let export = |to, output| ["export", "a.conll", "--to", to, "-o", output];
    let reviewed = r#"[{"data": {"text": "Lima"}, "annotations": [{"result": []}]}]"#;
    scratch.ok(&export("csv", "sheet.csv"));
    scratch.refuses(&export("jsonl", "sheet.csv"), &["may hold corrections", "--overwrite"]);
    scratch.refuses(&["sql", "SELECT 1", "-o", "sheet.csv"], &["may hold corrections"]);
    for (to, corrected) in [("csv", "label,text\n"), ("conll", "Lima\tB-ORG\n"), ("label-studio", reviewed)] {
        scratch.write("out", corrected);
        scratch.refuses(&export(to, "out"), &["may hold corrections", "--overwrite"]);
        scratch.ok(&[&export(to, "out")[..], &["--overwrite"]].concat());
        assert_eq!(std::fs::read_to_string(scratch.path("out")).unwrap(), scratch.ok(&export(to, "-")).0);
        if to != "csv" {
            scratch.ok(&export(to, "out"));
        }
    }
}
