use serde_json::json;

use super::making::{deflated, pdf, record, response};
use super::{assert_error, row, rows_with, text};
use crate::support::{column, gzip, names};

#[test]
fn a_page_gives_what_a_reader_sees() {
    let page = "<html><head><title> Club\n news </title><style>p { font: Tahoma }</style>
        <script>if (a<b) write('<p>no</p>')</script></head><body><!-- no --><nav><a>Home</a><a>About</a></nav>
        <h1>Caf&eacute;&nbsp;&amp; bar</h1><p>O<b>la</b>\n  Berg<br>ola&#64;norvik.example<template><p>no</p></template>
        <table><tr><td>Oslo<td>Bergen<tr><td>1</table><svg><title>no</title></svg><pre>a  b\nc</pre>";
    let row = row("a.html", page);
    assert_eq!(row["text"], "Home About\n\nCafé & bar\n\nOla Berg\nola@norvik.example\n\nOslo\nBergen\n\n1\n\na  b\nc");
    assert_eq!((&row["title"], names(&row)), (&json!("Club news"), vec!["ola@norvik.example".into()]));
    assert_eq!(text("a.xhtml", "<head><title/><script src='a.js'/></head><p>Oslo</p>"), "Oslo");
    assert_eq!(text("deep.html", "<div>".repeat(200_000) + "Oslo"), "Oslo");
}

#[test]
fn a_page_is_read_in_its_own_encoding() {
    assert_eq!(text("a.html", b"<meta charset=koi8-r><p>\xed\xcf\xd3\xcb\xd7\xc1"), "Москва");
    assert_eq!(text("a.html", "<meta charset=iso-8859-1><p>Tromsø"), "Tromsø");
    assert_eq!(text("a.html", Vec::from_iter("\u{feff}<p>Tromsø".encode_utf16().flat_map(u16::to_le_bytes))), "Tromsø");
    assert_error(&row("a.html", b"\x89PNG\r\n\x1a\n"), "PNG");
}

#[test]
fn a_crawl_has_a_row_for_each_page_with_its_url() {
    let html = "Content-Type: text/html";
    let crawl = [
        record("warcinfo", "", "application/warc-fields", b"software: none"),
        record("request", "http://a.example/", "application/http", b"GET / HTTP/1.1\r\n\r\n"),
        response("<http://a.example/>", html, b"<title>A</title><p>Oslo"),
        response("b", "Transfer-Encoding: chunked", b"5\r\n<p>Be\r\n4\r\nrgen\r\n0\r\n\r\n"),
        response("c", "Content-Encoding: gzip", &gzip(b"<p>Lima")),
        response("d", "Content-Encoding: deflate", &deflated(b"<p>Quito")),
        response("e", "Content-Encoding: br", b"\x0b\x02\x80Paris\x03"),
        response("f", "Content-Encoding: gzip\r\nTransfer-Encoding: chunked", b"<p>Rome"),
        response("g", "Content-Type: text/plain; charset=\"koi8-r\"", b"\xed\xcf\xd3\xcb\xd7\xc1 <b>"),
        response("h", "Content-Type: application/pdf", &pdf("Cairo")),
        record("conversion", "i", "text/plain", b"HTTP/2 came to Accra"),
        response("j", "Content-Type: image/png", b"\x89PNG"),
    ];
    // Each record is compressed by itself, as crawlers do.
    let rows = rows_with("a.warc.gz", crawl.map(|record| gzip(&record)).concat(), &[]);
    let texts = json!([
        "Oslo",
        "Bergen",
        "Lima",
        "Quito",
        "Paris",
        "Rome",
        "Москва <b>",
        "Cairo",
        "HTTP/2 came to Accra",
        null
    ]);
    assert_eq!(column(&rows, "text"), texts);
    let first = ["id", "title", "date", "http_status"].map(|name| rows[0][name].clone());
    assert_eq!(json!(first), json!(["http://a.example/", "A", "2025-03-03T09:12:00Z", 200]));
    assert_error(&rows[9], "image/png");
}

#[test]
fn a_crawl_that_is_cut_short_keeps_its_pages_and_ends_with_an_error() {
    let crawl = [response("a", "A: b", b"Oslo"), response("b", "A: b", &b"Lima ".repeat(99))].concat();
    let compressed = [gzip(&response("a", "A: b", b"Oslo")), gzip(&crawl)[..30].to_vec()].concat();
    for (name, bytes) in [("a.warc", &crawl[..crawl.len() - 20]), ("a.warc.gz", &compressed)] {
        let rows = rows_with(name, bytes, &[]);
        assert_eq!(column(&rows, "text"), json!(["Oslo", null]));
        assert_error(&rows[1], "cut short");
    }
    assert_error(&row("a.warc", "no crawl"), "damaged");
}
