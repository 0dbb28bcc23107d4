use super::making::{Pdf, pdf, stream};
use super::{assert_error, by_rules, row, text};
use crate::support::Scratch;

fn drawn(content: &str) -> String {
    text("a.pdf", Pdf::of(&[&format!("BT /F 10 Tf 50 700 Td {content} ET")]).bytes())
}

fn in_font(font: &str, objects: Vec<Vec<u8>>, content: &str) -> Vec<u8> {
    let content = format!("BT /G 10 Tf {content} ET");
    Pdf { fonts: &format!("/G << {font} >>"), objects, ..Pdf::of(&[&content]) }.bytes()
}

#[test]
fn pages_are_parted_by_form_feeds() {
    let pages = ["BT /F 10 Tf (Oslo) Tj ET", "", "BT /F 10 Tf (Troms\\370-Lima) Tj ET"];
    assert_eq!(text("a.pdf", Pdf::of(&pages).bytes()), "Oslo\n\x0c\n\x0cTromsø-Lima");
}

#[test]
fn words_lines_and_paragraphs_come_from_where_glyphs_lie() {
    assert_eq!(drawn("[(O) 30 (la) -300 (Be) -20 (rg)] TJ"), "Ola Berg");
    assert_eq!(drawn("(Wil) Tj 13.88 0 Td (liam) Tj 21.2 0 Td (Berg) Tj"), "William Berg");
    assert_eq!(drawn("12 TL (a) Tj (b) ' 0 -30 Td (c) Tj 200 0 Td (d) Tj"), "a\nb\n\nc\nd");
    assert_eq!(drawn("3 Tc (OSLO) Tj"), "OSLO");
    assert_eq!(drawn("0 1 -1 0 90 90 Tm [(Ola) -300 (Berg)] TJ"), "Ola Berg");
    assert_eq!(drawn("[(Schr\\250) 400 (odinger)] TJ"), "Schrödinger");
}

#[test]
fn a_fonts_codes_are_read_by_its_names_or_its_map() {
    let named = "/Subtype /Type1 /Encoding << /Differences [1 /f_i /uni0141 /oslash] >>";
    assert_eq!(text("a.pdf", in_font(named, vec![], "(\\1 \\2 \\3) Tj")), "fi Ł ø");
    let own = "/Subtype /Type1 /FontDescriptor << /FontFile 3 0 R >>";
    assert_eq!(text("a.pdf", in_font(own, vec![stream("", b"dup 12 /fi put")], "(\\14rst) Tj")), "first");

    let map = b"begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange \
                2 beginbfrange <0001> <0003> <0410> <0011> <0013> <05d0> endbfrange endcmap";
    let mapped =
        "/Subtype /Type0 /Encoding /Identity-H /ToUnicode 3 0 R /DescendantFonts [<< /W [1 [500 500] 3 19 500] >>]";
    let shown = |content| text("a.pdf", in_font(mapped, vec![stream("", map)], content));
    assert_eq!(shown("<00010002> Tj 10 0 Td <0003> Tj 8 0 Td <0001> Tj"), "АБВ А");
    assert_eq!(shown("[<0013> -300 <00120011>] TJ"), "אב ג");

    let collection = "/CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) >>";
    let japanese = format!("/Subtype /Type0 /Encoding /90ms-RKSJ-H /DescendantFonts [<< {collection} >>]");
    assert_eq!(text("a.pdf", in_font(&japanese, vec![], "<938c8b9e> Tj")), "東京");
    assert_error(&row("a.pdf", in_font("/Subtype /Type0 /Encoding /Identity-H", vec![], "<00010002> Tj")), "OCR");
}

#[test]
fn forms_and_filled_fields_are_read_and_a_form_that_draws_itself_ends() {
    let objects = vec![
        stream("/Subtype /Form", b"BT /F 10 Tf 50 700 Td (Name:) Tj ET /X Do"),
        stream("/Subtype /Form", b"BT /F 10 Tf (Ola Berg) Tj ET"),
    ];
    let in_page = "/Annots [<< /Subtype /Widget /Rect [85 700 200 712] /AP << /N 4 0 R >> >>]";
    assert_eq!(
        text("a.pdf", Pdf { objects, x_objects: "/X 3 0 R", in_page, ..Pdf::of(&["/X Do"]) }.bytes()),
        "Name: Ola Berg"
    );
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let key = format!("<{}>", "ab".repeat(32));
    let objects = vec![format!("<< /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >>").into()];
    let locked = Pdf { objects, in_trailer: "/Encrypt 3 0 R /ID [<00> <00>]", ..Pdf::of(&[""]) };
    assert_error(&row("a.pdf", locked.bytes()), "encrypted");
    let whole = pdf("Oslo");
    assert_error(&row("a.pdf", &whole[..whole.len() / 2]), "cut short");
    assert_error(&row("a.pdf", "<html>Not found"), "damaged");
    let pages = vec![stream("/Filter /FlateDecode", b"\x78\x9c\xff\xff\xff\xff")];
    assert_error(&row("a.pdf", Pdf { pages, ..Pdf::default() }.bytes()), "damaged");
}

#[test]
fn a_scan_is_an_error_and_scanned_pages_among_others_are_counted() {
    let with_picture = |pages| {
        let objects = vec![stream("/Subtype /Image /Width 1 /Height 1", b"x")];
        Pdf { objects, x_objects: "/I 3 0 R", ..Pdf::of(pages) }.bytes()
    };
    assert_error(&row("a.pdf", with_picture(&["/I Do"])), "scan");
    assert_eq!(text("a.pdf", with_picture(&["/I Do BT 3 Tr /F 10 Tf (Oslo) Tj ET"])), "Oslo");
    let scratch = Scratch::new();
    scratch.write("a.pdf", with_picture(&["/I Do", "BT /F 10 Tf (Oslo) Tj ET"]));
    assert!(scratch.ok(&by_rules(&["a.pdf"])).1.contains("needs OCR: 1 (a.pdf)"));
}
