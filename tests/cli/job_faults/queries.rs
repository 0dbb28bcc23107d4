//! Long queries and scripts.

use serde_json::json;

use crate::support::{Scratch, parsed};

#[test]
fn a_chain_past_the_limit_is_refused_and_a_list_is_not() {
    let scratch = Scratch::new();
    let query = |condition: String| format!("SELECT count(*) AS count FROM range(5) WHERE {condition}");
    let chain = |terms: usize| query(Vec::from_iter((2..terms + 2).map(|it| format!("value <> {it}"))).join(" AND "));
    scratch.refuses(&["sql", &chain(3000)], &["operators", "limit", "IN"]);
    let values = Vec::from_iter((-3000..3).map(|it| it.to_string())).join(", ");
    let list = query(format!("value IN (NULL, {values}) AND value > 0"));
    for query in [chain(100), list] {
        assert_eq!(scratch.json_lines(&["sql", &query, "--format=jsonl"]), [json!({"count": 2})]);
    }
}

#[test]
fn a_scripts_statement_may_have_many_lines_and_semicolons_that_end_nothing() {
    let script = "SELECT 'é;\n.quit' AS a, -- no;\n/* ;\n*/ 1 AS b; /* open\n*/\n.format jsonl\nSELECT\n2 AS c;\n";
    let output = Scratch::new().fed(&["sql", "--format=jsonl"], script.as_bytes());
    assert_eq!(parsed(&output.stdout), [json!({"a": "é;\n.quit", "b": 1}), json!({"c": 2})]);
}
