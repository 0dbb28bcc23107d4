//! `redact` on documents, with no table of mentions in between.

use serde_json::json;

use crate::documents::making::{self, cells, mail, mbox, response, xlsx};
use crate::support::{Scratch, column};

/// Every byte of an output, and for Parquet the rows that it decodes to.
fn everything_in(scratch: &Scratch, output: &str) -> String {
    let files = walkdir::WalkDir::new(scratch.path(output)).into_iter().flatten().filter(|it| it.path().is_file());
    let bytes = files.map(|file| String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned());
    (String::from_iter(bytes) + &json!(scratch.rows(output)).to_string()).to_lowercase()
}

#[test]
fn nothing_that_is_planted_in_a_text_a_column_or_an_id_is_in_any_output() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut planted = Vec::from(["ingrid", "moen", "henrik", "larsen"].map(String::from));
    let mut secret = || {
        planted.push(std::iter::repeat_with(|| random.lowercase()).take(12).collect());
        planted[planted.len() - 1].clone()
    };
    let scratch = Scratch::new();
    let text = format!("Ingrid Moen wrote from {}@mail.example.", secret());
    for (name, bytes) in making::of_each_format(&text) {
        scratch.write(&format!("in/henrik_larsen/{name}"), bytes);
    }
    let headers = format!("From: {} <a@b.example>\nTo: {}@b.example\nCc: {}@b.example", secret(), secret(), secret());
    let attachment = format!("Content-Type: image/png; name={}.png\n\nAAAA", secret());
    scratch.write("in/mail.mbox", mbox(&[mail(&headers, "Hello."), format!("{headers}\n{attachment}")]));
    scratch.write("in/Henrik Larsen.html", format!("<title>{}</title><a href='{}'>Hello.</a>", secret(), secret()));
    scratch.write("in/crawl.warc", response(&format!("https://a.example/{}", secret()), "A: b", b"Hello."));
    scratch.write("in/sheet.xlsx", xlsx(&[("a", &cells(&[&["text", "owner"], &["Hello.", &secret()]]))]));
    scratch.write(
        "in/rows.csv",
        format!("id,text,error\n{}@b.example,Hello.,{}\n7,Hello.,,{}\n", secret(), secret(), secret()),
    );
    scratch.write(&format!("in/{}.pdf", secret()), "damaged");
    scratch.write(&format!("in/{}.png", secret()), "unknown");
    for output in ["safe.csv", "safe.jsonl", "safe.parquet", "job"] {
        let (_, told) = scratch.ok(&["redact", "in", "-o", output]);
        assert!(told.contains("columns left out") && told.contains("from"), "{told}");
        let written = everything_in(&scratch, output);
        let redacted = scratch.query(output, "SELECT count(*) AS n FROM t WHERE text = '[PER] wrote from [EMAIL].'");
        assert_eq!(redacted, [json!({"n": 7})]);
        assert_eq!(Vec::from_iter(planted.iter().filter(|it| written.contains(*it))), [""; 0], "{output}");
    }
    assert_eq!(scratch.rows("job"), scratch.rows("safe.parquet"));
}

#[test]
fn the_warning_about_a_broken_record_does_not_quote_it() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", "{\"text\": \"Hello.\"}\n{\"text\": \"Kari Dahl\n");
    for output in ["safe.csv", "job"] {
        let (_, told) = scratch.ok(&["redact", "in.jsonl", "-o", output]);
        assert!(told.contains("\"in.jsonl#2\": broken JSON") && !told.contains("Kari"), "{told}");
    }
}

fn by_terms<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["redact", "--no-model", "--terms", "terms.csv", "--with", "pseudonym"], arguments].concat()
}

fn with_chats(doc_ids: impl Fn(usize) -> usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nOla Berg,PER\nKari Dahl,PER\n");
    let lines = ["Berg is late,Dahl too", "Kari Dahl here,Hello", "Who?,Ola Berg"];
    let rows = (0..60).map(|row| format!("{},{},{row}\n", doc_ids(row), lines[row % 3]));
    scratch.write("chats.csv", "doc_id,subject,body,n\n".to_owned() + &String::from_iter(rows));
    scratch
}

#[test]
fn a_job_gives_the_rows_of_one_file_wherever_its_shares_cut_a_document() {
    let scratch = with_chats(|row| row / 6);
    let reading = ["chats.csv", "--text-column=subject", "--text-column=body", "--keep-columns=n"];
    scratch.ok(&by_terms(&[&reading[..], &["-o", "safe.parquet"]].concat()));
    let rows = scratch.rows("safe.parquet");
    assert_eq!(column(&rows[..3], "text"), json!(["[PER_1] is late", "[PER_2] too", "[PER_2] here"]));
    assert_eq!(rows[119]["n"], "59");
    let job = [&reading[..], &["-o", "job"]].concat();
    for share in 0..7 {
        scratch.ok(&by_terms(&[&job[..], &["--shard", &format!("{share}/7")]].concat()));
    }
    assert_eq!(scratch.rows("job"), rows);

    let part = scratch.names("job").into_iter().filter(|name| name.starts_with("part-")).nth(3).unwrap();
    std::fs::remove_file(scratch.path("job").join(part)).unwrap();
    scratch.ok(&by_terms(&[&job[..], &["--shard", "3/7"]].concat()));
    assert_eq!(scratch.rows("job"), rows);
    scratch.refuses(&[&["extract", "--no-model", "--terms", "terms.csv"], &job[..]].concat(), &["--with"]);
}

#[test]
fn rows_of_a_document_that_are_apart_share_their_names_in_a_file_and_are_refused_in_a_job() {
    let scratch = with_chats(|row| row % 2);
    scratch.ok(&by_terms(&["chats.csv", "-o", "safe.parquet"]));
    assert_eq!(scratch.rows("safe.parquet")[2]["text"], "[PER_1]");
    scratch.refuses(&by_terms(&["chats.csv", "-o", "job"]), &["doc_id \"0\"", "sort"]);
}

#[test]
fn what_could_leave_names_readable_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "Ingrid Moen left Oslo on WS-12.");
    scratch.refuses(&["redact", "a.txt", "-o", "safe.csv", "--labels", "PRE"], &["\"PRE\""]);
    scratch.refuses(&["redact", "a.txt", "-o", "safe.csv", "--only-found"], &["no mentions yet"]);
    scratch.refuses(&["redact", "a.txt", "-o", "a.txt"], &["a.txt"]);
    scratch.ok(&["redact", "a.txt", "-o", "safe.csv", "--labels", "person,ORDER", "--pattern", "ORDER=WS-\\d+"]);
    assert_eq!(scratch.rows("safe.csv")[0]["text"], "[person] left Oslo on [ORDER].");

    scratch.ok(&["extract", "a.txt", "--no-model", "--patterns", "email", "-o", "found.parquet"]);
    scratch.refuses(&["redact", "found.parquet", "a.txt", "-o", "safe.csv"], &["among other inputs"]);
    scratch.refuses(&["redact", "found.parquet", "-o", "safe.csv", "--min-score", "0.1"], &["--min-score"]);
}

#[test]
fn records_that_only_look_annotated_are_read_by_the_model() {
    let scratch = Scratch::new();
    let records =
        [json!({"hashtags": []}), json!([])].map(|it| json!({"id": "1", "text": "Ingrid Moen left.", "entities": it}));
    for record in records {
        scratch.write("a.jsonl", record.to_string());
        scratch.ok(&["redact", "a.jsonl", "-o", "safe.parquet"]);
        assert_eq!(scratch.rows("safe.parquet")[0]["text"], "[PER] left.");
    }
}

#[test]
fn lines_that_end_in_a_number_are_documents_and_no_corpus() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "id,customer,body\n1,Ola Berg,\"Mail ola@example.com or call +44 20 7946 0958\"\n");
    scratch.write("a.tsv", "text\trating\nMail ola@example.com today\t1\nIt was very rude\t0\n");
    for input in ["a.csv", "a.tsv"] {
        scratch.ok(&["redact", input, "-o", "safe.parquet"]);
        assert!(scratch.rows("safe.parquet")[0]["text"].as_str().unwrap().contains("[EMAIL]"));
    }
}
