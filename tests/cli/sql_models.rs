//! The SQL functions that run a model, and those that read its mentions as values.

use serde_json::json;

use crate::support::{Scratch, column, project};

/// The starter cannot read the last row, so a query fails if that row reaches it.
fn with_news() -> Scratch {
    let scratch = Scratch::new();
    let rows = (0..300).map(|row| format!("{row},2024,Pfizer paid $40 million on 3 March 2025.\n"));
    scratch.write("news.csv", format!("n,year,text\n{}300,2023,東京は日本の首都です。\n", String::from_iter(rows)));
    scratch.save("news.csv", "SELECT * FROM t", "news.parquet");
    scratch
}

#[test]
fn the_functions_give_what_the_commands_do() {
    let (scratch, articles) = (Scratch::new(), project("sample_data/articles.csv"));
    for (call, flags) in [("text", &[][..]), ("text, 'company,date,email'", &["--labels=company,date,email"])] {
        let found = scratch.query(&articles, &format!("SELECT extract_entities({call}) AS entities FROM t"));
        let right = column(&scratch.json_lines(&[&["extract", &articles], flags].concat()), "entities");
        assert_eq!(column(&found, "entities"), right);
    }
    let mail = project("sample_data/mail.csv");
    let safe = scratch.query(&mail, "SELECT redact_text(body) AS text FROM t");
    assert_eq!(column(&safe, "text"), column(&scratch.json_lines(&["redact", &mail]), "text"));
    let nulls =
        scratch.query(&mail, "SELECT extract_entities(NULL) AS a, redact_text(NULL) AS b, extract_entities('') AS c");
    assert_eq!(nulls, [json!({"a": null, "b": null, "c": []})]);
}

#[test]
fn only_the_rows_that_are_needed_reach_the_model_and_an_error_fails_the_query() {
    let scratch = with_news();
    let call = "extract_entities(text, 'company')";
    for table in ["news.csv", "news.parquet"] {
        let queries = [
            (format!("SELECT n, unnest({call}) FROM t WHERE year = 2024"), 300),
            (format!("SELECT n FROM t WHERE array_length({call}) > 0 AND year = 2024"), 300),
            (format!("SELECT e FROM (SELECT year, {call} AS e FROM t) WHERE array_length(e) > 0 AND year = 2024"), 300),
            (format!("SELECT unnest({call}) FROM t LIMIT 3"), 3),
            (format!("SELECT n FROM t WHERE array_length({call}) > 0 LIMIT 3"), 3),
        ];
        queries.iter().for_each(|(query, rows)| assert_eq!(scratch.query(table, query).len(), *rows, "{query}"));
    }
    let refuses = |query: &str, parts| {
        scratch.refuses(&["sql", query, "-t", "t=news.csv", "--model=starter", "-o", "a.csv"], parts)
    };
    refuses(&format!("SELECT {call} FROM t"), &["extract_entities(\"東京", "cannot spell"]);
    refuses("SELECT redact_text(text) FROM t", &["redact_text(\"東京", "cannot spell"]);
    refuses("SELECT extract_entities(text, text) FROM t", &["must be a constant"]);
    refuses("SELECT extract_entities([year]) FROM t", &["extract_entities takes (text[, labels])"]);
}

#[test]
fn mentions_become_dates_and_sums() {
    let scratch = with_news();
    let query = "SELECT max(parse_date(e['text'])) + INTERVAL '1 day' AS next, sum(parse_amount(e['text'])['value']) AS sum, \
        parse_date('3/4/2025') AS doubtful, parse_date('3/4/2025', 'dmy') AS told, parse_amount('€1.200,50') AS amount \
        FROM (SELECT unnest(extract_entities(text, 'date,amount of money')) AS e FROM t WHERE n < 2)";
    let amount = json!({"value": 1200.5, "currency": "EUR"});
    let right = json!({"next": "2025-03-04", "sum": 8e7, "doubtful": null, "told": "2025-04-03", "amount": amount});
    assert_eq!(scratch.query("news.csv", query), [right]);
    scratch.refuses(&["sql", "SELECT parse_date('1', 'ymd')"], &["\"ymd\"", "'dmy'"]);
}
