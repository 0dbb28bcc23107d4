//! Text in any encoding is read with no flag, and the CSV that we write is safe, exact and read back unchanged.

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, KOI8_R, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, names, project};

const RULES: [&str; 2] = ["--no-model", "--patterns=email,phone"];
const RUSSIAN: &str = "Иван Петров живёт в Москве и работает в банке.";

fn extracted(scratch: &Scratch, name: &str) -> Vec<Value> {
    scratch.json_lines(&[&["extract", name][..], &RULES].concat())
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn a_file_in_a_legacy_encoding_gives_its_text() {
    let texts: [(&Encoding, &str); 8] = [
        (WINDOWS_1251, RUSSIAN),
        (KOI8_R, RUSSIAN),
        (SHIFT_JIS, "山田太郎は東京に住んでいます。"),
        (GBK, "他在杭州工作，每天坐地铁去公司上班。"),
        (BIG5, "他在臺北工作，每天搭捷運去公司上班。"),
        (EUC_KR, "김민수는 서울에서 일하고 있습니다."),
        (WINDOWS_1250, "Łukasz mieszka w Świnoujściu i często jeździ do Gdańska na ważne spotkania."),
        (WINDOWS_1252, "Zoë Berg"),
    ];
    let scratch = Scratch::new();
    for (encoding, text) in texts {
        scratch.write("a.csv", encoding.encode(&format!("id,text\n1,{text}\n")).0);
        assert_eq!(column(&extracted(&scratch, "a.csv"), "text"), json!([text]), "{}", encoding.name());
        assert_eq!(column(&scratch.rows("a.csv"), "text"), json!([text]), "{}", encoding.name());
    }
}

#[test]
fn the_encoding_is_found_however_late_the_first_accent_comes() {
    let scratch = Scratch::new();
    scratch.write("a.csv", WINDOWS_1251.encode(&format!("text\n{}{RUSSIAN}\n", "plain words\n".repeat(40_000))).0);
    assert_eq!(scratch.query("a.csv", "SELECT max(text) AS last FROM t")[0]["last"], RUSSIAN);
}

#[test]
fn valid_utf8_is_never_taken_for_anything_else() {
    let scratch = Scratch::new();
    for text in ["Ma na imię Ola", "cafÃ© and naÃ¯ve were garbled before", "a stray zero at the café\0\0\0"] {
        scratch.write("a.txt", text);
        assert_eq!(extracted(&scratch, "a.txt")[0]["text"], text);
    }
}

#[test]
fn utf16_is_read_without_a_mark_and_refused_if_it_is_invalid() {
    let scratch = Scratch::new();
    let csv = "id,text\n1,Ada lives in London\n2,The sign \u{fffd} is text too\n";
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        scratch.write("a.csv", utf16(csv, to_bytes));
        assert_eq!(scratch.rows("a.csv")[1]["text"], "The sign \u{fffd} is text too");
        let half_a_pair = [utf16(&format!("\u{feff}{csv}3,"), to_bytes), to_bytes(0xd83d).to_vec()].concat();
        scratch.write("a.csv", [half_a_pair, utf16("x\n", to_bytes)].concat());
        scratch.refuses(&["sql", "FROM t", "-t", "t=a.csv"], &["a.csv:4", "not UTF-16"]);
    }
    scratch.write("odd.txt", [&utf16("\u{feff}Ada", u16::to_le_bytes)[..], b"x"].concat());
    scratch.refuses(&[&["extract", "odd.txt"][..], &RULES].concat(), &["odd.txt:1", "not UTF-16"]);
}

#[test]
fn offsets_slice_the_cell_as_it_is_written_and_numbers_stay_numbers() {
    let (scratch, formulas) = (Scratch::new(), project("tests/data/faults/formulas.csv"));
    let written = scratch.ok(&[&["extract", &formulas, "--to=csv"][..], &RULES].concat()).0;
    let mut reader = csv::Reader::from_reader(written.as_bytes());
    let header = reader.headers().unwrap().clone();
    let row = |cells: csv::Result<csv::StringRecord>| {
        let mut row: Value = header.iter().zip(&cells.unwrap()).collect();
        row["entities"] = serde_json::from_str(row["entities"].as_str().unwrap()).unwrap();
        row
    };
    let rows: Vec<Value> = reader.into_records().map(row).collect();
    let found: Vec<String> = rows.iter().flat_map(mentions).map(|(label, _)| label).collect();
    assert_eq!(found, ["EMAIL", "PHONE", "EMAIL", "EMAIL", "EMAIL"]);
    assert_eq!(rows[0]["text"], "'@sam write to ola@example.com");
    assert_eq!(column(&rows, "delta"), json!(["-5", "+3", "7", "8", "9"]));
    assert_eq!(column(&rows, "'=hdr"), json!(["'=1+1", "' =2+2", "a;=3+3", "'＝5+5", "'\u{200b}=6+6"]));

    // Read back, the guards are gone and the offsets are those of the text. The input's own apostrophe stays.
    scratch.write("found.csv", written);
    let direct = extracted(&scratch, &formulas);
    assert_eq!(direct[2]["text"], "'=x ola@example.com");
    for (mut back, direct) in scratch.rows("found.csv").into_iter().zip(direct) {
        back["entities"] = serde_json::from_str(back["entities"].as_str().unwrap()).unwrap();
        assert_eq!((&back["text"], &back["=hdr"], names(&back)), (&direct["text"], &direct["=hdr"], names(&direct)));
    }
}

#[test]
fn any_text_that_we_write_as_csv_is_read_back_unchanged() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(7);
    let pieces = ["'", "=", "-", "+", "@", " ", "\t", ";", "|", ",", "\"", "\n", "5", "4722000000", "é", "＝"];
    let mut text = || String::from_iter((0..random.usize(1..4)).map(|_| pieces[random.usize(..pieces.len())]));
    let rows: Vec<Value> = (0..500).map(|_| json!({"=a": text(), "b": text() + "x"})).collect();
    scratch.write("in.jsonl", String::from_iter(rows.iter().map(|row| format!("{row}\n"))));
    for query in ["SELECT * FROM t", "SELECT b FROM t"] {
        scratch.save("in.jsonl", query, "out.csv");
        assert_eq!(scratch.rows("out.csv"), scratch.query("in.jsonl", query), "{query}");
    }
}

#[test]
fn mentions_that_are_saved_as_csv_serve_as_terms() {
    let (scratch, handles) = (Scratch::new(), project("tests/data/faults/handles.csv"));
    scratch.ok(&["extract", &handles, "--no-model", "--patterns=phone", r"--pattern=HANDLE=@\w+", "-o", "a.parquet"]);
    scratch.save("a.parquet", "SELECT text AS term, label FROM t_mentions", "terms.csv");
    let rows = scratch.json_lines(&["extract", &handles, "--no-model", "--terms=terms.csv"]);
    assert_eq!(names(&rows[0]), ["@ola_b", "+47 22 00 00 00"]);
}

#[test]
fn stray_quotes_never_join_rows() {
    let scratch = Scratch::new();
    let rows = extracted(&scratch, &project("tests/data/faults/stray-quotes.tsv"));
    assert_eq!((rows.len(), &rows[1]["text"]), (5, &json!("\"We will stay in France, he said.")));

    let joined = "id,text\n1,\"We stay\n2,Ola left\n3,Kari came\n4,It was over\"\n";
    scratch.write("a.csv", joined);
    scratch.refuses(&["sql", "FROM t", "-t", "t=a.csv"], &["a.csv:2", "--no-quoting"]);
    assert_eq!(scratch.json_lines(&["sql", "FROM t", "-t", "t=a.csv", "--format=jsonl", "--no-quoting"]).len(), 4);
    // Another field shows that this file's writer does quote.
    scratch.write("a.csv", format!("{joined}5,\"Yes, it does\"\n"));
    assert_eq!(scratch.rows("a.csv").len(), 2);
}

#[test]
fn an_empty_list_of_columns_in_a_pipeline_file_keeps_none() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "id,text,customer\n1,ola@example.com,Ola Berg\n");
    for (setting, is_kept) in [("''", false), ("[]", false), ("'${unset}'", true)] {
        let stage = "command = 'extract'\ninput = 'a.csv'\noutput = 'a.parquet'\nno-model = true\npatterns = 'email'";
        scratch.write("p.toml", format!("[parameters]\nunset = ''\n[[stage]]\n{stage}\nkeep-columns = {setting}\n"));
        scratch.ok(&["run", "p.toml"]);
        assert_eq!(scratch.rows("a.parquet")[0].get("customer").is_some(), is_kept, "{setting}");
    }
}
