use serde_json::json;

use super::making::{cells, encrypted_office_file, ods, xlsx};
use super::{assert_error, by_rules, row, text};
use crate::support::{Scratch, column, mentions, project};

#[test]
fn a_sheet_is_read_as_its_csv_would_be() {
    let rows = cells(&[
        &["Calls in March"],
        &["id", "text", "day", "sum", "paid"],
        &[
            "007",
            "He said \"no\", twice.\nThen left.",
            "<c s=\"1\"><v>45719</v></c>",
            "<c><v>1200</v></c>",
            "<c t=\"b\"><v>1</v></c>",
        ],
        &[],
        &["008", "Oslo", "<c s=\"1\"><v>45719.5</v></c>", "<c><f>1/2</f><v>0.5</v></c>"],
    ]);
    let scratch = Scratch::new();
    scratch.write("a.xlsx", xlsx(&[("Calls", &rows)]));
    let rows = scratch.json_lines(&by_rules(&["a.xlsx"]));
    assert_eq!(column(&rows, "id"), json!(["007", "008"]));
    assert_eq!(column(&rows, "text"), json!(["He said \"no\", twice.\nThen left.", "Oslo"]));
    assert_eq!(column(&rows, "day"), json!(["2025-03-03", "2025-03-03 12:00:00"]));
    assert_eq!(column(&rows, "sum"), json!(["1200", "0.5"]));
    assert_eq!(
        scratch.query("a.xlsx", "SELECT sum(sum) AS n, bool_or(paid) AS paid FROM t"),
        [json!({"n": 1200.5, "paid": true})]
    );
    let content = std::fs::read_to_string(project("tests/data/formats/xlsx/content.xml")).unwrap();
    assert_eq!(text("a.ods", ods(&content, "")), "Zoë Berg left Oslo.");
}

#[test]
fn other_sheets_are_named_and_can_be_chosen() {
    let scratch = Scratch::new();
    let [oslo, lima] = ["Oslo", "Lima"].map(|city| cells(&[&["text"], &[city]]));
    scratch.write("a.xlsx", xlsx(&[("Cover", ""), ("North", &oslo), ("Blank", ""), ("South", &lima)]));
    for command in [by_rules(&["a.xlsx"]), vec!["sql", "FROM t", "-t", "t=a.xlsx"]] {
        let (first, warning) = scratch.ok(&command);
        assert!(first.contains("Oslo") && warning.contains("a.xlsx has \"South\" too"), "{warning}");
        let (chosen, warning) = scratch.ok(&[&command[..], &["--sheet", "south"]].concat());
        assert!(chosen.contains("Lima") && !warning.contains("warning"), "{warning}");
        scratch.refuses(&[&command[..], &["--sheet", "West"]].concat(), &["\"West\"", "\"North\""]);
    }
    scratch.refuses(&by_rules(&["--text", "Oslo", "--sheet", "North"]), &["no input is a workbook"]);
}

#[test]
fn terms_and_corrected_mentions_may_be_workbooks() {
    let scratch = Scratch::new();
    scratch.write("terms.xlsx", xlsx(&[("a", &cells(&[&["term", "label"], &["Fjell Tourer", "BIKE"]]))]));
    let rows = scratch.json_lines(&["extract", "--no-model", "--terms", "terms.xlsx", "--text", "A Fjell Tourer."]);
    assert_eq!(mentions(&rows[0]), [("BIKE".into(), "Fjell Tourer".into())]);

    let header = ["id", "label", "text", "start_char", "end_char", "sentence_start_char", "sentence"];
    let corrected =
        ["n1", "LOC", "Quito", "<c><v>0</v></c>", "<c><v>5</v></c>", "<c><v>0</v></c>", "Quito is high, and cold."];
    scratch.write("corrected.xlsx", xlsx(&[("a", &cells(&[&header, &corrected]))]));
    scratch.ok(&["convert", "corrected.xlsx", "-o", "gold.parquet"]);
    assert_eq!(mentions(&scratch.rows("gold.parquet")[0]), [("LOC".into(), "Quito".into())]);
}

#[test]
fn a_workbook_that_cannot_be_read_says_why() {
    assert_error(&row("a.xlsx", encrypted_office_file()), "encrypted");
    assert_error(&row("a.ods", ods("\u{1}", "<manifest:encryption-data/>")), "encrypted");
    assert_error(&row("a.xlsx", &xlsx(&[("a", "")])[..99]), "damaged");
    assert_error(&row("a.xlsx", xlsx(&[("a", "")])), "empty");
    assert_error(&row("a.xls", "<html><table>"), "no workbook");

    let scratch = Scratch::new();
    scratch.write("in/a.xlsx", xlsx(&[("a", &cells(&[&["Teams"], &["team", "city"], &["Brann", "Bergen"]]))]));
    scratch.refuses(&by_rules(&["in/a.xlsx"]), &["team, city", "--text-column"]);
    assert_error(&scratch.json_lines(&by_rules(&["in"]))[0], "team, city");
    assert_eq!(scratch.json_lines(&by_rules(&["in", "--text-column", "city"]))[0]["text"], "Bergen");
    scratch.write("locked.xlsx", encrypted_office_file());
    scratch.refuses(&["sql", "FROM t", "-t", "t=locked.xlsx"], &["locked.xlsx", "encrypted"]);
}
