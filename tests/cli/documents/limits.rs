//! Small files that would expand without end.

use std::process::Command;

use super::making::{Pdf, cells, deflated, docx, mail, mbox, ods, paragraph, pdf, response, stream, xlsx};
use super::{assert_error, by_rules, rows_with};
use crate::support::{Scratch, gzip, parsed};

const FLATE: &str = "/Filter /FlateDecode";

fn bombs() -> Vec<(&'static str, Vec<u8>, &'static str)> {
    let spaces = vec![b' '; 300 << 20];
    let (once, blank) = (deflated(&spaces), std::str::from_utf8(&spaces).unwrap());
    let page = |content| Pdf { pages: vec![content], ..Pdf::default() }.bytes();
    let index = stream(&format!("/Type /ObjStm /N 1 /First 4 {FLATE}"), &once);
    // Each form draws the next ten times.
    let form = |number| stream("/Subtype /Form", format!("/X{} Do ", number + 1).repeat(10).as_bytes());
    let names = String::from_iter((0..20).map(|number| format!("/X{number} {} 0 R ", number + 3)));
    let forms = Pdf { objects: (0..20).map(form).collect(), x_objects: &names, ..Pdf::of(&["/X0 Do"]) };
    let repeated = "<table:table table:name=\"a\"><table:table-row table:number-rows-repeated=\"9000\">\
                    <table:table-cell table:number-columns-repeated=\"9000\" office:value-type=\"float\" office:value=\"1\"/>\
                    </table:table-row></table:table>";
    let wide = cells(&[&["<c r=\"XFD1\"><v>1</v></c>"]]) + &cells(&[&["a"]]).repeat(50_000);
    vec![
        ("a.pdf", page(stream(FLATE, &once)), "--max-line-size"),
        ("b.pdf", page(stream("/Filter [/FlateDecode /FlateDecode]", &deflated(&once))), "--max-line-size"),
        ("c.pdf", page(stream("/Filter [/FlateDecode /RunLengthDecode]", &once)), "--max-expansion"),
        ("d.pdf", Pdf { objects: vec![index], ..Pdf::of(&[""]) }.bytes(), "--max-line-size"),
        ("e.pdf", forms.bytes(), "--max-expansion"),
        ("f.pdf", Pdf::of(&[&"[".repeat(500_000), &"<</A ".repeat(100_000)]).bytes(), "no text"),
        ("g.docx", docx(&paragraph(blank)), "--max-line-size"),
        ("h.docx", docx(&"<w:tbl>".repeat(100_000)), "--max-nesting"),
        ("i.xlsx", xlsx(&[("a", blank)]), "--max-expansion"),
        ("j.xlsx", xlsx(&[("a", &wide)]), "--max-expansion"),
        ("k.ods", ods(repeated, ""), "--max-expansion"),
        ("l.warc", response("l", "Content-Encoding: deflate", &once), "--max-document-size"),
    ]
}

#[test]
#[cfg(target_os = "linux")]
fn each_is_refused_within_a_cap_on_memory_and_time() {
    let scratch = Scratch::new();
    let bombs = bombs();
    bombs.iter().for_each(|(name, bytes, _)| scratch.write(&format!("in/{name}"), bytes));
    scratch.write("in/z.pdf", pdf("Oslo"));
    let capped = "ulimit -d 2000000 -t 60 && exec \"$@\"";
    let mut command = Command::new("bash");
    command.args(["-c", capped, "bash", env!("CARGO_BIN_EXE_gner-pipe")]).args(by_rules(&["in", "--threads", "1"]));
    let output = command.current_dir(scratch.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let rows = parsed(&output.stdout);
    bombs.iter().zip(&rows).for_each(|((_, _, words), row)| assert_error(row, words));
    assert_eq!(rows[bombs.len()]["text"], "Oslo");
}

#[test]
fn the_limit_on_size_counts_text_and_allows_for_markup() {
    let flags = ["--max-document-size", "1KB"];
    let long = "Oslo ".repeat(300);
    for (name, bytes) in [("a.pdf", pdf(&long)), ("a.docx", docx(&paragraph(&long))), ("a.html", long.clone().into())] {
        assert_error(&rows_with(name, bytes, &flags)[0], "larger than 1024 bytes");
    }
    assert_eq!(rows_with("a.html", "<b></b>".repeat(1000) + "Oslo", &flags)[0]["text"], "Oslo");
    assert_error(&rows_with("a.html.gz", gzip("<b></b>".repeat(2000).as_bytes()), &flags)[0], "with its markup");
    let rows =
        rows_with("a.mbox", mbox(&[mail("To: a@b.example", &long.repeat(9)), mail("To: a@b.example", "Lima")]), &flags);
    assert_error(&rows[0], "with its markup");
    assert_eq!(rows[1]["text"], "Lima");
}
