//! Jobs that are killed, shared, changed and added to.

use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Scratch, column, parsed, project};

/// Several parts' worth for the starter, on one thread of any processor.
const LONG_JOB_ROWS: usize = 2400;
const LONG_JOB: [&str; 7] = ["extract", "in", "-o", "out", "--model=starter", "--device=cpu", "--threads=1"];

fn lines(numbers: std::ops::Range<usize>) -> String {
    let text =
        |number| format!("On day {number}, Ada Lovelace left London for Peru{}.", " and Chile".repeat(number % 4));
    numbers.map(|number| format!("{}\n", json!({"text": text(number), "number": number}))).collect()
}

fn parts(scratch: &Scratch) -> Vec<String> {
    scratch.names("out").into_iter().filter(|name| name.starts_with("part-")).collect()
}

/// In the order of the parts' names.
fn rows(scratch: &Scratch) -> Vec<Value> {
    let read = |table: String| scratch.json_lines(&["sql", "FROM t", "-t", &table, "--format=jsonl", "--unfinished"]);
    parts(scratch).iter().flat_map(|part| read(format!("t=out/{part}"))).collect()
}

fn is_finished(scratch: &Scratch) -> bool {
    scratch.path("out/_SUCCESS").exists()
}

fn start(scratch: &Scratch, arguments: &[&str]) -> Child {
    scratch.command(arguments).stderr(Stdio::piped()).spawn().unwrap()
}

fn wait_for_a_part(scratch: &Scratch, child: &mut Child) {
    let before = parts(scratch).len();
    while parts(scratch).len() == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(unix)]
#[test]
fn kills_interrupts_and_a_rival_process_leave_the_rows_of_an_undisturbed_run() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(4));
    scratch.write("in/a.jsonl.gz", crate::support::gzip(lines(0..300).as_bytes()));
    scratch.write("rest.jsonl", lines(300..LONG_JOB_ROWS));
    scratch.save("rest.jsonl", "SELECT * FROM t", "in/b.parquet");
    let expected = scratch.json_lines(&["extract", "in", "--model=starter", "--device=cpu"]);

    let mut child = start(&scratch, &LONG_JOB);
    wait_for_a_part(&scratch, &mut child);
    let signal = |name: &str, child: &Child| {
        assert!(
            std::process::Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().is_ok()
        );
    };
    signal("STOP", &child);
    scratch.refuses(&LONG_JOB, &["another process"]);
    signal("INT", &child);
    signal("CONT", &child);
    let interrupted = child.wait_with_output().unwrap();
    let saved = rows(&scratch);
    let said = format!("{} of {LONG_JOB_ROWS} rows are saved", saved.len());
    assert!(interrupted.status.code() == Some(130) && String::from_utf8_lossy(&interrupted.stderr).contains(&said));
    assert!(saved == expected[..saved.len()] && !is_finished(&scratch));
    scratch.refuses(&["sql", "SELECT count(*) FROM t", "-t", "t=out"], &["out is unfinished"]);

    for attempt in 0..6 {
        let mut child = start(&scratch, &LONG_JOB);
        if attempt % 2 == 1 {
            wait_for_a_part(&scratch, &mut child);
        }
        std::thread::sleep(Duration::from_millis(random.u64(..700)));
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    scratch.ok(&LONG_JOB[..6]);
    assert!(rows(&scratch) == expected && is_finished(&scratch));
    let is_tidy =
        |name: &String| name.starts_with("part-") || (name.starts_with('_') && !name.starts_with("_tmp-part"));
    assert!(scratch.names("out").iter().all(is_tidy));
}

#[test]
fn shares_of_one_file_split_its_text_evenly_and_the_last_one_finishes_the_folder() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", format!("{}\n{}", json!({"text": "Peru is far. ".repeat(90)}), lines(0..32)));
    let expected = scratch.json_lines(&["extract", "a.jsonl"]);
    let share = |which| ["extract", "a.jsonl", "-o", "out", "--overwrite", "--shard", which];
    let together = ["2/3", "0/3"].map(|which| start(&scratch, &share(which)));
    together.into_iter().for_each(|child| assert!(child.wait_with_output().unwrap().status.success()));
    assert!(!is_finished(&scratch));
    scratch.refuses(&["extract", "a.jsonl", "-o", "out", "--shard", "1/2"], &["3 share(s), not 2"]);
    scratch.ok(&share("1/3"));
    assert!(rows(&scratch) == expected && is_finished(&scratch));
    let record = &parsed(&std::fs::read(scratch.path("out/_job.json")).unwrap())[0];
    assert_eq!(record["boundaries"], json!([0, 1, 17, 33]));
    scratch.refuses(&["extract", "a.jsonl", "-o", "one.parquet", "--shard", "0/2"], &["not a folder"]);
}

#[test]
fn a_change_is_refused_by_name_and_overwriting_spares_what_is_not_ours() {
    let scratch = Scratch::new();
    scratch.write("in/a.jsonl", lines(0..3));
    let with = |more: &[&'static str]| [&["extract", "in", "-o", "out"], more].concat();
    scratch.ok(&with(&[]));
    scratch.write("in/a.jsonl", lines(0..3));
    assert!(scratch.ok(&with(&["--threads=1"])).1.contains("saved already"));

    let model = project("tests/data/format-1/model");
    scratch.refuses(&["extract", "in", "-o", "out", "-m", &model], &["--model"]);
    scratch.refuses(&with(&["--min-score=0.99"]), &["--min-score", "0.99"]);
    scratch.write("in/b.txt", "Chile");
    scratch.refuses(&with(&[]), &["b.txt", "--append"]);
    scratch.write("in/a.jsonl", lines(1..4));
    scratch.refuses(&with(&["--append"]), &["a.jsonl has changed"]);

    scratch.write("out/notes.txt", "mine");
    scratch.ok(&with(&["--overwrite"]));
    assert_eq!(column(&rows(&scratch), "number"), json!([1, 2, 3, null]));
    assert!(scratch.path("out/notes.txt").exists());
    scratch.write("out/mine.parquet", "");
    scratch.refuses(&with(&["--overwrite"]), &["mine.parquet"]);
}

#[test]
fn appending_annotates_only_the_new_files() {
    let scratch = Scratch::new();
    let append = ["extract", "in", "-o", "out", "--append"];
    scratch.write("in/b.jsonl", lines(0..2));
    scratch.ok(&append);
    scratch.write("in/a.jsonl", lines(2..4));
    assert!(scratch.ok(&append).1.contains("appending 1 new"));
    std::fs::remove_dir_all(scratch.path("in")).unwrap();
    scratch.write("in/c.txt", "Chile");
    scratch.ok(&append);
    scratch.ok(&append);
    assert_eq!(column(&rows(&scratch), "id"), json!(["b.jsonl#1", "b.jsonl#2", "a.jsonl#1", "a.jsonl#2", "c.txt"]));
    assert_eq!(parsed(&std::fs::read(scratch.path("out/_summary.json")).unwrap())[0]["rows"], 5);
    scratch.write("in/d.csv", "text,other\nPeru,1\n");
    scratch.refuses(&append, &["d.csv", "`other`"]);
}

#[cfg(unix)]
#[test]
fn a_full_disk_or_a_damaged_part_is_named_and_the_same_command_mends_it() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", lines(0..20));
    let (expected, job) = (scratch.json_lines(&["extract", "a.jsonl"]), ["extract", "a.jsonl", "-o", "out"]);
    // No file may pass 2 kB, which leaves room for the job's record and none for a part.
    let mut cramped = std::process::Command::new("sh");
    cramped.args(["-c", r#"trap '' XFSZ; ulimit -f 4; exec "$@""#, "sh", env!("CARGO_BIN_EXE_gner-pipe")]).args(job);
    let said = String::from_utf8(cramped.current_dir(scratch.path("")).output().unwrap().stderr).unwrap();
    assert!(said.contains("free some space") && said.contains("0 of 20 rows are saved"), "{said}");
    assert_eq!(parts(&scratch).len(), 0);
    scratch.ok(&job);

    let first = format!("out/{}", parts(&scratch)[0]);
    scratch.write(&first, "PAR1");
    let said = String::from_utf8(scratch.command(&job).output().unwrap().stderr).unwrap();
    assert!(said.contains(&first) && said.contains("delete it"), "{said}");
    std::fs::remove_file(scratch.path(&first)).unwrap();
    scratch.ok(&job);
    assert!(rows(&scratch) == expected);
}

#[test]
fn an_input_with_no_rows_gives_a_table_with_no_rows() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "id,text\n");
    scratch.ok(&["extract", "a.csv", "-o", "out"]);
    assert!(is_finished(&scratch) && parts(&scratch).len() == 1 && scratch.rows("out").is_empty());
}

#[test]
fn a_part_of_an_earlier_round_is_made_again_and_compressing_an_input_adds_no_rows() {
    let (scratch, append) = (Scratch::new(), ["extract", "in", "-o", "out", "--append"]);
    scratch.write("in/a.jsonl", lines(0..2));
    scratch.ok(&append);
    scratch.write("in/b.jsonl", lines(2..4));
    scratch.ok(&append);
    let expected = rows(&scratch);
    std::fs::remove_file(scratch.path("out").join(&parts(&scratch)[0])).unwrap();
    std::fs::remove_file(scratch.path("in/b.jsonl")).unwrap();
    scratch.write("in/b.jsonl.gz", crate::support::gzip(lines(2..4).as_bytes()));
    scratch.ok(&append);
    assert_eq!((rows(&scratch), is_finished(&scratch)), (expected, true));
}
