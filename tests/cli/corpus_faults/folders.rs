//! No part of a corpus is dropped in silence.

use super::shown;
use crate::support::Scratch;

#[test]
fn a_file_that_may_be_part_of_the_corpus_is_read_or_refused() {
    let scratch = Scratch::new();
    scratch.write("corpus/a.txt", "Lima B-LOC\nsleeps O\n");
    for name in ["README.txt", "LICENSE", "labels.txt", "train.py", "empty.txt"] {
        scratch.write(&format!("corpus/{name}"), if name == "empty.txt" { "" } else { "Nothing of the kind." });
    }
    scratch.ok(&["convert", "corpus", "-o", "out.parquet"]);
    assert_eq!(shown(&scratch, "out.parquet"), ["Lima sleeps: LOC Lima"]);
    for name in ["corpus/b.txt", "corpus/more.jsonl", "corpus/eng.train"] {
        scratch.write(name, "Oslo sleeps.");
        scratch.refuses(&["convert", "corpus", "-o", "new.parquet"], &[name, "no known format"]);
        std::fs::remove_file(scratch.path(name)).unwrap();
    }
}

#[test]
fn a_corpus_among_brats_files_is_not_passed_over() {
    let scratch = Scratch::new();
    scratch.write("corpus/a.txt", "Oslo");
    scratch.write("corpus/a.ann", "T1\tLOC 0 4\tOslo\n");
    scratch.write("corpus/more.conll", "Lima B-LOC\nsleeps O\n");
    scratch.ok(&["convert", "corpus", "-o", "out.parquet"]);
    assert_eq!(shown(&scratch, "out.parquet"), ["Oslo: LOC Oslo", "Lima sleeps: LOC Lima"]);
    scratch.ok(&["convert", "corpus", "-o", "out.parquet", "--from=brat"]);
    assert_eq!(shown(&scratch, "out.parquet"), ["Oslo: LOC Oslo"]);
}

#[test]
fn a_mistyped_label_to_keep_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a.conll", "Ada B-PER\nleft O\nLima B-LOC\n");
    scratch.refuses(&["convert", "a.conll", "-o", "out.parquet", "--keep-labels=PER,LCO"], &["LCO", "LOC"]);
    scratch.ok(&["convert", "a.conll", "-o", "out.parquet", "--keep-labels=PER,ORG"]);
    assert_eq!(shown(&scratch, "out.parquet"), ["Ada left Lima: PER Ada"]);
}

#[test]
fn words_outside_the_sentences_are_exported_too() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", r#"{"text": "Title Oslo sleeps", "sentences": [[6, 17]], "spans": [[6, 10, "LOC"]]}"#);
    assert_eq!(scratch.ok(&["export", "a.jsonl", "--to=conll"]).0, "Title\tO\n\nOslo\tB-LOC\nsleeps\tO\n\n");
}
