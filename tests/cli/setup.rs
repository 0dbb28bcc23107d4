use std::fs;

use walkdir::WalkDir;

use crate::support::{Scratch, project};

#[test]
fn init_writes_all_samples_and_pipelines_and_never_replaces_an_edit() {
    let scratch = Scratch::new();
    scratch.ok(&["init", "demo"]);
    let files = ["pipelines", "sample_data"].into_iter().flat_map(|folder| WalkDir::new(project(folder)));
    for file in files.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let copy = scratch.path("demo").join(file.path().strip_prefix(project("")).unwrap());
        assert_eq!(fs::read(&copy).ok(), fs::read(file.path()).ok(), "{copy:?}");
    }
    scratch.write("demo/pipelines/augmentations/intra.sql", "-- mine");
    fs::remove_file(scratch.path("demo/pipelines/augmentations/inter.sql")).unwrap();
    let (_, said) = scratch.ok(&["init", "demo"]);
    assert!(said.contains("1 file →") && said.contains("1 (pipelines/augmentations/intra.sql)"), "{said}");
    assert_eq!(fs::read_to_string(scratch.path("demo/pipelines/augmentations/intra.sql")).unwrap(), "-- mine");
    scratch.refuses(&["init", "demo/pipelines/augmentations/intra.sql"], &["this is a file"]);
}

#[test]
fn every_shells_completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let (script, _) = Scratch::new().ok(&["completions", shell]);
        assert!(script.contains("robustness") && script.contains("batch-tokens"), "{shell}");
    }
    let typed =
        "COMP_WORDS=(gner-pipe extract --mo); COMP_CWORD=2; _gner__pipe gner-pipe --mo extract; echo ${COMPREPLY[@]}";
    let scratch = Scratch::new();
    scratch.write("complete.bash", scratch.ok(&["completions", "bash"]).0 + typed);
    assert_eq!(
        std::process::Command::new("bash").arg(scratch.path("complete.bash")).output().unwrap().stdout,
        b"--model\n"
    );
}
