//! Which columns hold the words and the tags.

use super::{converted, refused, sample};

#[test]
fn parts_of_speech_are_never_the_words() {
    assert_eq!(converted(sample("pos.conll"), &[]), ["The Volga flows .: LOC Volga", "Ivan swam .: PER Ivan"]);
    assert_eq!(converted("propn Ivan B-PER\nverb swam O\n", &[]), ["Ivan swam: PER Ivan"]);
}

#[test]
fn a_word_column_in_doubt_is_refused() {
    for content in [
        "NE Ivan B-PER\nVVFIN schwamm O\n",
        "nr 张三 B-PER\nvi 游泳 O\n",
        "the The O\nvolga Volga B-LOC\nflow flows O\n",
    ] {
        refused(content, &["--word-column", "column 2"]);
        assert_eq!(converted(content, &["--word-column=2"]).len(), 1);
    }
}

#[test]
fn words_before_lemmas_codes_or_offsets_need_no_flag() {
    for content in [
        "The the DT O\nVolga Volga NNP B-LOC\nflows flow VBZ O\n",
        "The ART O\nVolga NE B-LOC\nflows VVFIN O\n",
        "The 0 3 O\nVolga 4 9 B-LOC\nflows 10 15 O\n",
    ] {
        assert_eq!(converted(content, &[]), ["The Volga flows: LOC Volga"], "{content}");
    }
}

#[test]
fn conll_u_gives_entities_and_not_chunks() {
    let content = String::from_utf8(sample("chunk.conllu")).unwrap();
    assert_eq!(converted(&content, &[]), ["The Volga flows: LOC Volga"; 3]);
    assert_eq!(converted(&content, &["--tag-columns=Chunk"])[0], "The Volga flows: NP The Volga, VP flows");
    let unclear = content.replace("Chunk", "Role").replace("NP", "AGENT").replace("VP", "ACT").replace("NE=", "Kind=");
    refused(unclear, &["\"Kind\", \"Role\"", "--tag-columns"]);
}

#[test]
fn two_taggings_of_the_same_words_are_neither_merged_nor_guessed_between() {
    let two_annotators = "Ada B-PER B-PER\nleft O O\nLima B-LOC B-ORG\n";
    refused(two_annotators, &["columns 2 and 3", "--tag-columns"]);
    assert_eq!(converted(two_annotators, &["--tag-columns=2"]), ["Ada left Lima: PER Ada, LOC Lima"]);
    refused("word,label,gold\nLima,B-ORG,B-LOC\nsleeps,O,O\n", &["\"gold\"", "--tag-columns"]);
    assert_eq!(converted("word,label,predicted\nLima,B-LOC,B-ORG\nsleeps,O,O\n", &[]), ["Lima sleeps: LOC Lima"]);
}

#[test]
fn a_line_of_data_is_no_header_and_a_position_no_part_of_a_character() {
    assert_eq!(converted("Ada\tB-PER\nWord\tB-PLAYER\nwon\tO\n", &[]), ["Ada Word won: PER Ada, PLAYER Word"]);
    assert_eq!(converted("在0\tO\n东0\tB-LOC\n京1\tI-LOC\n", &[]), ["在东京: LOC 东京"]);
}
