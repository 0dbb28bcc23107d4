use super::making::{docx, encrypted_office_file, paragraph, zipped};
use super::{assert_error, row, text};

#[test]
fn every_part_is_read_once() {
    let boxed = format!("<w:txbxContent>{}</w:txbxContent>", paragraph("In a box"));
    let choice = format!(
        "<mc:AlternateContent><mc:Choice>{boxed}</mc:Choice><mc:Fallback>{boxed}</mc:Fallback></mc:AlternateContent>"
    );
    let body = format!(
        "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>O</w:t>{choice}<w:t>la &amp; Kari</w:t><w:tab/><w:t>Berg</w:t></w:r></w:p>\
         <w:tbl><w:tr><w:tc>{}</w:tc><w:tc>{}</w:tc></w:tr></w:tbl>",
        paragraph("Oslo"),
        paragraph("Lima")
    );
    let part = |text| format!("<w:part>{}</w:part>", paragraph(text));
    let parts = [
        ("word/comments.xml", part("A comment")),
        ("word/header2.xml", part("A header")),
        ("word/header1.xml", part("A header")),
        ("word/footer1.xml", part("A footer")),
        ("word/footnotes.xml", part("A footnote")),
        ("word/styles.xml", part("No text")),
        ("word/document.xml", format!("<w:document>{body}</w:document>")),
    ];
    assert_eq!(
        text("a.docx", zipped(&parts.each_ref().map(|(name, xml)| (*name, xml.as_bytes())))),
        "In a box\n\nOla & Kari\tBerg\n\nOslo\n\nLima\n\nA header\n\nA footer\n\nA footnote\n\nA comment"
    );
}

#[test]
fn changes_are_accepted_and_field_codes_left_out() {
    let body = "<w:p><w:del><w:r><w:delText>Lima</w:delText></w:r></w:del><w:moveFrom><w:r><w:t>Oslo</w:t></w:r></w:moveFrom>\
                <w:r><w:instrText>PAGE</w:instrText></w:r><w:ins><w:r><w:t>To </w:t></w:r></w:ins>\
                <w:moveTo><w:r><w:t>Oslo</w:t></w:r></w:moveTo></w:p>";
    assert_eq!(text("a.docx", docx(body)), "To Oslo");
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    assert_error(&row("a.docx", encrypted_office_file()), "encrypted");
    assert_error(&row("a.docx", &docx(&paragraph("Oslo"))[..60]), "damaged");
    assert_error(&row("a.docx", docx("<w:p><w:r>")), "damaged");
    assert_error(&row("a.docx", b"\xd0\xcf\x11\xe0 old"), "save it as .docx");
    assert_error(&row("a.docx", docx("<w:p><a:blip/></w:p>")), "scan");
}

#[test]
fn no_entity_is_expanded_or_fetched() {
    let xml =
        format!("<!DOCTYPE d [<!ENTITY e SYSTEM \"a.docx\"><!ENTITY f \"Lima\">]><d>{}</d>", paragraph("A&e;&f;"));
    assert_eq!(text("a.docx", zipped(&[("word/document.xml", xml.as_bytes())])), "A\u{fffd}\u{fffd}");
}
