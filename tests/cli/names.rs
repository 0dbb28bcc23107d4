//! The built-in model for people, places and organisations, and when it is the default.

use crate::support::{Scratch, mentions};

fn found(text: &str, flags: &[&str]) -> Vec<String> {
    let rows = Scratch::new().json_lines(&[&["extract", "--text", text], flags].concat());
    assert!(rows[0]["error"].is_null(), "{}", rows[0]);
    mentions(&rows[0]).into_iter().map(|(label, text)| format!("{label}: {text}")).collect()
}

#[test]
fn with_no_flags_names_are_found_in_any_of_its_scripts_without_their_particles() {
    let cases = [
        ("Gestern traf Jonas Weber in Hamburg ein.", ["PER: Jonas Weber", "LOC: Hamburg"]),
        ("Вчера Анна Петрова приехала в Москву.", ["PER: Анна Петрова", "LOC: Москву"]),
        ("山田太郎は昨日、大阪に着いた。", ["PER: 山田太郎", "LOC: 大阪"]),
        ("김민수는 어제 서울에서 친구를 만났다.", ["PER: 김민수", "LOC: 서울"]),
        ("วันนี้นายสมชายเดินทางไปประเทศญี่ปุ่นกับเพื่อน", ["PER: นายสมชาย", "LOC: ประเทศญี่ปุ่น"]),
        ("وصل محمد عبد الله إلى القاهرة أمس.", ["PER: محمد عبد الله", "LOC: القاهرة"]),
    ];
    cases.iter().for_each(|(text, right)| assert_eq!(found(text, &[]), right));
}

#[test]
fn it_is_the_default_for_its_own_labels_alone() {
    let scratch = Scratch::new();
    let rows = |flags: &[&str]| scratch.ok(&[&["extract", "--text=Maria Lopez left Lima."], flags].concat()).0;
    let cases = [("PER", "names"), ("LOC,PER,email", "names"), ("PER,date", "starter"), ("person", "starter")];
    for (labels, model) in cases {
        assert_eq!(rows(&["--labels", labels]), rows(&["--labels", labels, "--model", model]), "{labels}");
    }
    assert_eq!(rows(&["--nested"]), rows(&["--nested", "--model=starter"]));
    scratch.refuses(&["extract", "--text=a", "--model=names", "--labels=date"], &["\"date\"", "LOC, ORG, PER"]);
}

#[test]
fn a_script_that_it_never_learned_is_an_error() {
    let row = Scratch::new().json_lines(&["extract", "--text=დღეს თბილისში კარგი ამინდია"]).remove(0);
    assert!(row["error"].as_str().unwrap().contains("cannot spell"));
}
