//! Small files of each format.

use std::io::{Cursor, Write};

use base64::Engine;
use zip::write::SimpleFileOptions;

pub fn zipped(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn paragraph(text: &str) -> String {
    format!("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>")
}

pub fn docx(body: &str) -> Vec<u8> {
    zipped(&[("word/document.xml", format!("<w:document><w:body>{body}</w:body></w:document>").as_bytes())])
}

/// How Office wraps a file that has a password.
pub fn encrypted_office_file() -> Vec<u8> {
    let name = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes);
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".iter().copied().chain([0; 1000]).chain(name).collect()
}

/// A cell that starts with `<` is written as it is. Style 1 is a date.
pub fn cells(rows: &[&[&str]]) -> String {
    let cell = |cell: &&str| match *cell {
        xml if xml.starts_with('<') => xml.to_owned(),
        text => format!("<c t=\"inlineStr\"><is><t>{text}</t></is></c>"),
    };
    rows.iter().map(|row| format!("<row>{}</row>", String::from_iter(row.iter().map(cell)))).collect()
}

/// Each sheet is its name and the XML of its rows.
pub fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    let relation = |number: usize, kind: &str, target: &str| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!("<Relationship Id=\"r{number}\" Type=\"{kinds}/{kind}\" Target=\"{target}\"/>")
    };
    let (mut listed, mut related, mut parts) = (String::new(), String::new(), Vec::new());
    for (number, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!("<sheet name=\"{name}\" sheetId=\"{number}\" r:id=\"r{number}\"/>");
        related += &relation(number, "worksheet", &format!("worksheets/{number}.xml"));
        parts.push((
            format!("xl/worksheets/{number}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    let namespace = "xmlns:r=\"http://schemas.openxmlformats.org/officeDocument/2006/relationships\"";
    let styles = "<styleSheet><cellXfs><xf numFmtId=\"0\"/><xf numFmtId=\"14\"/></cellXfs></styleSheet>";
    parts.extend([
        (
            "_rels/.rels".into(),
            format!("<Relationships>{}</Relationships>", relation(0, "officeDocument", "xl/workbook.xml")),
        ),
        ("xl/workbook.xml".into(), format!("<workbook {namespace}><sheets>{listed}</sheets></workbook>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{related}</Relationships>")),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    zipped(&Vec::from_iter(parts.iter().map(|(name, xml)| (name.as_str(), xml.as_bytes()))))
}

pub fn ods(content: &str, manifest: &str) -> Vec<u8> {
    zipped(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", format!("<manifest:manifest>{manifest}</manifest:manifest>").as_bytes()),
        ("content.xml", content.as_bytes()),
    ])
}

pub fn stream(entries: &str, data: &[u8]) -> Vec<u8> {
    [format!("<< {entries} /Length {} >>\nstream\n", data.len()).as_bytes(), data, b"\nendstream"].concat()
}

/// A PDF's parts. The pages have the font `/F`, which is Helvetica, and `objects` are numbered from 3.
#[derive(Default)]
pub struct Pdf<'a> {
    pub pages: Vec<Vec<u8>>,
    pub objects: Vec<Vec<u8>>,
    pub fonts: &'a str,
    pub x_objects: &'a str,
    pub in_page: &'a str,
    pub in_trailer: &'a str,
}

impl Pdf<'_> {
    pub fn of(contents: &[&str]) -> Self {
        let page = |content: &&str| stream("/Filter /FlateDecode", &deflated(content.as_bytes()));
        Self { pages: contents.iter().map(page).collect(), ..Self::default() }
    }

    pub fn bytes(self) -> Vec<u8> {
        let Self { pages, objects, fonts, x_objects, in_page, in_trailer } = self;
        let first = 3 + objects.len();
        let kids = String::from_iter((0..pages.len()).map(|page| format!("{} 0 R ", first + 2 * page)));
        let helvetica = "/F << /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>";
        let resources = format!("<< /Font << {helvetica} {fonts} >> /XObject << {x_objects} >> >>");
        let tree = format!("<< /Type /Pages /Kids [{kids}] /Count {} /Resources {resources} >>", pages.len());
        let mut all = [vec![b"<< /Type /Catalog /Pages 2 0 R >>".to_vec(), tree.into()], objects].concat();
        for content in pages {
            all.push(format!("<< /Type /Page /Parent 2 0 R /Contents {} 0 R {in_page} >>", all.len() + 2).into());
            all.push(content);
        }
        let mut file = b"%PDF-1.7\n".to_vec();
        let mut index = format!("xref\n0 {}\n0000000000 65535 f \n", all.len() + 1);
        for (number, object) in (1..).zip(&all) {
            index += &format!("{:010} 00000 n \n", file.len());
            file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
        }
        let trailer = format!(
            "trailer\n<< /Size {} /Root 1 0 R {in_trailer} >>\nstartxref\n{}\n%%EOF\n",
            all.len() + 1,
            file.len()
        );
        [file, index.into(), trailer.into()].concat()
    }
}

pub fn pdf(text: &str) -> Vec<u8> {
    Pdf::of(&[&format!("BT /F 10 Tf 50 700 Td ({text}) Tj ET")]).bytes()
}

/// With its body in base64.
pub fn mail(headers: &str, body: &str) -> String {
    let body = base64::engine::general_purpose::STANDARD.encode(body);
    format!("{headers}\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n\n{body}\n")
}

pub fn mbox(messages: &[String]) -> String {
    messages.iter().map(|message| format!("From MAILER-DAEMON Mon Mar  3 09:12:00 2025\n{message}\n")).collect()
}

pub fn record(kind: &str, url: &str, content_type: &str, block: &[u8]) -> Vec<u8> {
    let fields = format!("WARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2025-03-03T09:12:00Z");
    let head =
        format!("WARC/1.0\r\n{fields}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n\r\n", block.len());
    [head.as_bytes(), block, b"\r\n\r\n"].concat()
}

pub fn response(url: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let block = [format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n").as_bytes(), body].concat();
    record("response", url, "application/http; msgtype=response", &block)
}

/// A file of each format, each of which gives one row that has `text`.
pub fn of_each_format(text: &str) -> [(&'static str, Vec<u8>); 7] {
    [
        ("a.html", format!("<!doctype html><p>{text}").into()),
        ("b.eml", mail("From: a@b.example", text).into()),
        ("c.mbox", mbox(&[mail("From: a@b.example", text)]).into()),
        ("d.docx", docx(&paragraph(text))),
        ("e.pdf", pdf(text)),
        ("f.xlsx", xlsx(&[("one", &cells(&[&["text"], &[text]]))])),
        ("g.warc", response("http://a.example/", "Content-Type: text/html", text.as_bytes())),
    ]
}
