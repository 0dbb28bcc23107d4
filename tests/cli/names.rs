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

const ENGLISH: &str =
    "Maria Lopez said that she would leave Lima for the north in the morning, with all of her things.";
const POLISH: &str = "Anna Kowalska powiedziała, że jutro rano wyjedzie z Krakowa na północ ze wszystkimi rzeczami.";

#[test]
fn it_is_the_default_for_its_own_labels_outside_english() {
    let scratch = Scratch::new();
    let cases = [
        (ENGLISH, "--labels=PER", "starter"),
        (POLISH, "--labels=PER", "names"),
        (POLISH, "--labels=LOC,PER,email", "names"),
        (POLISH, "--labels=PER,date", "starter"),
        (POLISH, "--nested", "starter"),
    ];
    for (text, flag, model) in cases {
        let rows = |more: &[&str]| scratch.ok(&[&["extract", "--text", text, flag], more].concat()).0;
        assert_eq!(rows(&[]), rows(&["--model", model]), "{text} {flag}");
    }
    scratch.refuses(&["extract", "--text=a", "--model=names", "--labels=date"], &["\"date\"", "LOC, ORG, PER"]);
}

#[test]
fn rows_of_mixed_languages_keep_their_order_over_many_turns() {
    let scratch = Scratch::new();
    let is_english = |row: usize| row % 7 < 3 || (1500..1600).contains(&row);
    let lines = (0..3000).map(|row| if is_english(row) { ENGLISH } else { POLISH });
    scratch.write("mixed.txt", Vec::from_iter(lines).join("\n"));
    let rows = scratch.json_lines(&["extract", "mixed.txt", "--from=lines", "--threads=1"]);
    assert_eq!(rows.len(), 3000);
    for (number, row) in rows.iter().enumerate() {
        let (text, person) = if is_english(number) { (ENGLISH, "Maria Lopez") } else { (POLISH, "Anna Kowalska") };
        assert_eq!((row["text"].as_str(), row["entities"][0]["text"].as_str()), (Some(text), Some(person)));
    }
}

#[test]
fn a_script_that_it_never_learned_is_an_error() {
    let row = Scratch::new().json_lines(&["extract", "--text=დღეს თბილისში კარგი ამინდია"]).remove(0);
    assert!(row["error"].as_str().unwrap().contains("cannot spell"));
}
