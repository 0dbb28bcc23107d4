//! Models, inputs, parts and libraries that change under a job, or after it.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::{Scratch, column, project};

const APPEND: [&str; 5] = ["extract", "inbox", "-o", "out", "--append"];

fn only_part(scratch: &Scratch) -> String {
    format!("out/{}", scratch.names("out").into_iter().find(|name| name.starts_with("part-")).unwrap())
}

#[test]
fn a_model_that_is_written_over_during_a_job_changes_no_row() {
    let scratch = Scratch::new();
    let files = ["config.json", "gner.json", "model.safetensors", "tokenizer.json"];
    for name in files {
        scratch.write(&format!("model/{name}"), fs::read(project(&format!("models/starter/{name}"))).unwrap());
    }
    let lines = (0..400).map(|day| format!("On day {day}, Ada Lovelace left London for Peru.\n"));
    scratch.write("in.txt", String::from_iter(lines));
    let extract = ["extract", "in.txt", "--from=lines", "--model=model", "--threads=1", "--device=cpu"];
    let expected = scratch.json_lines(&extract);

    let mut job = scratch.command(&extract).args(["-o", "out"]).stderr(Stdio::null()).spawn().unwrap();
    while !scratch.path("out/_job.json").exists() && job.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    for name in files {
        fs::copy(project(&format!("tests/data/format-1/model/{name}")), scratch.path("model").join(name)).unwrap();
    }
    assert!(job.wait().unwrap().success());
    assert!(scratch.query("out", "SELECT * FROM t ORDER BY split_part(id, '#', 2)::int") == expected);
}

#[test]
fn an_input_that_has_moved_or_is_named_twice_gives_its_rows_once() {
    let scratch = Scratch::new();
    scratch.write("inbox/mon.jsonl", r#"{"text": "Peru"}"#);
    scratch.ok(&APPEND);
    fs::create_dir(scratch.path("inbox/done")).unwrap();
    fs::rename(scratch.path("inbox/mon.jsonl"), scratch.path("inbox/done/mon.jsonl")).unwrap();
    scratch.write("inbox/tue.jsonl", r#"{"text": "Chile"}"#);
    assert!(scratch.ok(&APPEND).1.contains("mon.jsonl is now"));
    scratch.ok(&APPEND);
    assert_eq!(column(&scratch.rows("out"), "text"), json!(["Peru", "Chile"]));

    let twice = ["extract", "inbox/tue.jsonl", "./inbox/tue.jsonl", "inbox/*.jsonl"];
    assert!(scratch.ok(&twice).1.contains("named twice"));
    assert_eq!(column(&scratch.json_lines(&twice), "text"), json!(["Chile"]));
}

#[test]
fn a_column_that_was_all_null_takes_an_appended_files_type() {
    let scratch = Scratch::new();
    scratch.write("inbox/mon.jsonl", r#"{"text": "Peru", "author": null, "tags": []}"#);
    scratch.ok(&APPEND);
    scratch.write("inbox/tue.jsonl", r#"{"text": "Chile", "author": "Mira", "tags": ["a"]}"#);
    scratch.ok(&APPEND);
    let rows = scratch.rows("out");
    assert_eq!((column(&rows, "author"), column(&rows, "tags")), (json!([null, "Mira"]), json!([[], ["a"]])));
    let types = scratch.query(&only_part(&scratch), "SELECT arrow_typeof(author) AS type FROM t");
    assert!(types[0]["type"].as_str().unwrap().starts_with("Utf8"));
}

#[test]
fn readers_notice_a_part_that_is_missing_or_has_a_changed_byte() {
    let scratch = Scratch::new();
    for name in ["Chile", "Peru"] {
        scratch.write(&format!("inbox/{name}.txt"), name);
        scratch.ok(&APPEND);
    }
    let part = only_part(&scratch);
    let mut bytes = fs::read(scratch.path(&part)).unwrap();
    let place = bytes.windows(5).position(|it| it == b"Chile").unwrap();
    bytes[place] = b'W';
    scratch.write(&part, bytes);
    let readers: [&[&str]; 3] =
        [&["sql", "FROM t", "-t", "t=out"], &["export", "out", "--to=csv"], &["inspect", "out"]];
    readers.iter().for_each(|reader| scratch.refuses(reader, &[&part, "checksum"]));

    fs::remove_file(scratch.path(&part)).unwrap();
    readers.iter().for_each(|reader| scratch.refuses(reader, &["out has lost 1 of its parts"]));
    scratch.ok(&APPEND);
    assert_eq!(column(&scratch.rows("out"), "text"), json!(["Chile", "Peru"]));
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[test]
fn a_runtime_library_that_is_cut_short_is_named() {
    let scratch = Scratch::new();
    // Any ELF file will do, since it is never loaded.
    let whole = fs::read(std::env::current_exe().unwrap()).unwrap();
    scratch.write("libonnxruntime.so", &whole[..100_000]);
    let mut command = scratch.command(&["extract", "--text=Peru"]);
    let output = command.env("ORT_DYLIB_PATH", "libonnxruntime.so").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && said.contains("libonnxruntime.so") && said.contains("cut short"),
        "{said}"
    );
}
