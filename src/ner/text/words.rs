//! The rule that splits text into words. Trained models depend on it, so never change it: add a new version
//! beside this one.

use unicode_general_category::{GeneralCategory as Category, get_general_category};

use super::Span;

pub const RULE: &str = "letters-and-digits";
pub const RULE_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// Letters and digits, which form runs.
    Joining,
    /// Punctuation, symbols and CJK characters, each of which is a word by itself.
    Single,
    /// A combining mark, which stays with the character before it.
    Mark,
    /// White space and control characters, which separate words.
    Invisible,
}

pub fn is_cjk(c: char) -> bool {
    matches!(c as u32,
        0x2E80..=0x2FDF | 0x3005..=0x3007 | 0x3040..=0x31FF | 0x3400..=0x4DBF | 0x4E00..=0x9FFF
        | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x20000..=0x3FFFF)
}

fn classify(c: char) -> Class {
    if c.is_ascii_alphanumeric() {
        return Class::Joining;
    }
    match get_general_category(c) {
        Category::NonspacingMark | Category::SpacingMark | Category::EnclosingMark => Class::Mark,
        Category::Control
        | Category::Format
        | Category::SpaceSeparator
        | Category::LineSeparator
        | Category::ParagraphSeparator => Class::Invisible,
        Category::UppercaseLetter
        | Category::LowercaseLetter
        | Category::TitlecaseLetter
        | Category::ModifierLetter
        | Category::OtherLetter
        | Category::DecimalNumber
        | Category::LetterNumber
        | Category::OtherNumber
            if !is_cjk(c) =>
        {
            Class::Joining
        }
        _ => Class::Single,
    }
}

/// Whether it combines with the character before it.
pub fn is_mark(c: char) -> bool {
    classify(c) == Class::Mark
}

/// Whether `split_words` would leave no word across the byte offset `at`.
pub fn is_word_boundary(text: &str, at: usize) -> bool {
    let mut before = text[..at].chars().rev().map(classify);
    match text[at..].chars().next().map(classify) {
        Some(Class::Joining) => before.find(|&class| class != Class::Mark) != Some(Class::Joining),
        Some(Class::Mark) => before.next().is_none_or(|class| class == Class::Invisible),
        _ => true,
    }
}

/// A word is a run of letters and digits, or any other single visible character, with the combining marks
/// that follow it.
pub fn split_words(text: &str) -> Vec<Span> {
    let mut words: Vec<Span> = Vec::new();
    let mut open = Class::Invisible;
    for (offset, c) in (0..).zip(text.chars()) {
        let class = classify(c);
        let continues = match class {
            Class::Joining => open == Class::Joining,
            Class::Mark => open != Class::Invisible,
            Class::Single | Class::Invisible => false,
        };
        match words.last_mut() {
            Some(word) if continues => word.end += 1,
            _ => {
                open = class;
                if class != Class::Invisible {
                    words.push(Span::new(offset, offset + 1));
                }
            }
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ner::text::CharText;

    fn words(text: &str) -> Vec<&str> {
        let chars = CharText::new(text);
        split_words(text).into_iter().map(|word| chars.slice(word)).collect()
    }

    #[test]
    fn tokenized_and_plain_text_give_the_same_words() {
        assert_eq!(words("Smith's dog, Rex"), ["Smith", "'", "s", "dog", ",", "Rex"]);
        assert_eq!(words("Smith 's dog , Rex"), words("Smith's dog, Rex"));
    }

    #[test]
    fn marks_stay_with_their_base_and_invisible_characters_separate() {
        assert_eq!(words("cafe\u{301}s ❤\u{fe0f}a\u{200b}b\0c"), ["cafe\u{301}s", "❤\u{fe0f}", "a", "b", "c"]);
    }

    #[test]
    fn each_cjk_character_is_a_word() {
        assert_eq!(words("東京はIL2서울"), ["東", "京", "は", "IL2", "서", "울"]);
    }
}
