use serde_json::json;

use super::making::{mail, mbox};
use super::{assert_error, row, rows_with, text};
use crate::support::column;

fn multipart(kind: &str, parts: &[&str]) -> String {
    let parts = String::from_iter(parts.iter().map(|part| format!("--{kind}\n{part}\n")));
    format!("Content-Type: multipart/{kind}; boundary={kind}\n\n{parts}--{kind}--\n")
}

#[test]
fn a_message_gives_its_subject_and_body_and_its_headers_as_columns() {
    let headers = "From: =?utf-8?q?=C3=85se?= <ase@a.example>\nTo: \"Berg, Ola\" <ola@a.example>, kari@a.example\n\
                   Cc: per@a.example\nDate: Mon, 3 Mar 2025 09:12:00 +0100\nSubject: =?iso-8859-1?q?Troms=F8?=\n";
    let both = multipart("alternative", &[&mail("A: b", "In plain text."), "Content-Type: text/html\n\n<p>In HTML."]);
    let attachment = "Content-Type: text/plain\nContent-Disposition: attachment; filename=\"cv.txt\"\n\nAttached.";
    let row = row("a.eml", (headers.to_owned() + &multipart("mixed", &[&both, attachment])).replace('\n', "\r\n"));
    assert_eq!(
        json!(["text", "from", "to", "cc", "date", "attachments"].map(|name| row[name].clone())),
        json!([
            "Tromsø\n\nIn plain text.",
            "Åse <ase@a.example>",
            "\"Berg, Ola\" <ola@a.example>, kari@a.example",
            "per@a.example",
            "2025-03-03T09:12:00+01:00",
            ["cv.txt"]
        ])
    );
}

#[test]
fn the_body_is_found_wherever_it_is() {
    let html = "Content-Type: text/html\n\n<style>a {}</style><p>Oslo &amp; Lima";
    assert_eq!(text("a.eml", html), "Oslo & Lima");
    assert_eq!(text("a.eml", multipart("alternative", &["Content-Type: text/plain\n\n ", html])), "Oslo & Lima");
    let forwarded = multipart("mixed", &["\nSee below.", "Content-Type: message/rfc822\n\nSubject: Old\n\nOslo"]);
    assert_eq!(text("a.eml", &forwarded), "See below.\n\nOld\n\nOslo");
    assert_eq!(text("a.eml", "Content-Type: multipart/mixed; boundary=b\n\nIt has no parts."), "It has no parts.");
    assert_eq!(text("a.eml", "Content-Type: text\n\nOslo"), "Oslo");
    assert_eq!(text("a.eml", "Subject: A\nNo blank line: none.\n"), "A\n\nNo blank line: none.");
    assert_eq!(text("a.eml", "Subject: A\r\rOslo\r"), "A\n\nOslo");
    let unnamed = b"Subject: A\n\nDie sch\xf6ne Stra\xdfe f\xfchrt nach M\xfcnchen.\n";
    assert_eq!(text("a.eml", unnamed), "A\n\nDie schöne Straße führt nach München.");
}

#[test]
fn a_message_that_cannot_be_read_says_why() {
    assert_error(&row("a.eml", multipart("encrypted", &["\nVersion: 1"])), "encrypted");
    assert_error(&row("a.eml", "Content-Type: application/pkcs7-mime\n\nAAAA"), "encrypted");
    assert_error(&row("a.eml", " \n"), "empty");
    assert_error(&row("a.eml", "Just some words.\n\nAnd more."), "headers");
    assert_error(
        &row("a.eml", "Content-Type: message/rfc822\n\n".repeat(100_000) + "Subject: A\n\nB"),
        "--max-nesting",
    );
}

#[test]
fn a_mailbox_has_a_row_for_each_message() {
    let messages =
        ["Subject: A\n\n>From Oslo,\n\nFrom Lima too.\n".into(), "no mail".into(), mail("Subject: C", "Quito")];
    let rows = rows_with("a.mbox", mbox(&messages), &[]);
    assert_eq!(column(&rows, "id"), json!(["a.mbox#1", "a.mbox#2", "a.mbox#3"]));
    assert_eq!(column(&rows, "text"), json!(["A\n\nFrom Oslo,\n\nFrom Lima too.", null, "C\n\nQuito"]));
    assert_eq!(rows_with("a.mbox", mbox(&messages).replace('\n', "\r"), &[]), rows);
    assert_error(&rows[1], "a.mbox#2: the message is damaged");
}
