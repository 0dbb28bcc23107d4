//! Finds words, lines and paragraphs from where glyphs lie, since a PDF need not have spaces or line breaks.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::compose;

use crate::formats::documents::rich::prose::{Gap, Prose};

// All in ems.
const WORD_GAP: f64 = 0.11;
/// What lies further apart on one line is in another cell or column.
const CELL_GAP: f64 = 3.0;
/// More than a superscript is raised.
const LINE_STEP: f64 = 0.6;
const PARAGRAPH_STEP: f64 = 2.1;

/// Where a glyph is on the page.
#[derive(Clone, Copy)]
pub struct Place {
    pub origin: [f64; 2],
    /// The direction of writing, with a length of 1.
    pub direction: [f64; 2],
    /// With the letter spacing after it.
    pub width: f64,
    pub em: f64,
}

fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{65f}' | '\u{66a}'..='\u{6ef}' | '\u{6fa}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}')
        && !matches!(character, '\u{fe00}'..='\u{fe6f}')
}

/// TeX draws an accent as a glyph of its own, and then steps back to draw the letter.
fn combining_form(accent: char) -> Option<char> {
    let index = "`´ˆ˜¯˘˙¨˚˝ˇ¸".chars().position(|it| it == accent)?;
    "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{327}".chars().nth(index)
}

#[derive(Default)]
pub struct Layout {
    page: Prose,
    line: Prose,
    last: Option<Place>,
    /// How many more of the line's Hebrew or Arabic glyphs were drawn rightwards than leftwards.
    drawn_backwards: i64,
}

impl Layout {
    pub fn size(&self) -> u64 {
        (self.page.text.len() + self.line.text.len()) as u64
    }

    /// Such a line is drawn from its end. Its numbers and Latin words keep their own order.
    fn in_reading_order(line: &str) -> String {
        let is_leftward = |word: &&str| word.contains(is_right_to_left);
        let is_rightward = |word: &&str| !is_leftward(word) && word.contains(char::is_alphabetic);
        let words = Vec::from_iter(line.split(' '));
        let mut runs = Vec::from_iter(words.chunk_by(|a, b| is_rightward(a) == is_rightward(b)).map(|run| {
            let turned =
                |word: &&str| if is_leftward(word) { word.chars().rev().collect() } else { (*word).to_owned() };
            if run.iter().any(is_leftward) {
                Vec::from_iter(run.iter().rev().map(turned)).join(" ")
            } else {
                run.join(" ")
            }
        }));
        if words.iter().filter(|it| is_leftward(it)).count() > words.iter().filter(|it| is_rightward(it)).count() {
            runs.reverse();
        }
        // Arabic is often stored in the shapes that its letters take when they join.
        runs.join(" ").nfkc().collect()
    }

    fn end_line(&mut self, gap: Gap) {
        let line = std::mem::take(&mut self.line).text;
        match std::mem::take(&mut self.drawn_backwards) > 0 {
            true => self.page.push(&Self::in_reading_order(&line)),
            false => self.page.push(&line),
        }
        self.page.gap(gap);
    }

    /// Puts the separator before a glyph. Returns how far it starts after the last one does, if on its line.
    fn separate(&mut self, last: Place, next: Place) -> Option<f64> {
        let [x, y] = [next.origin[0] - last.origin[0], next.origin[1] - last.origin[1]];
        let [along_x, along_y] = last.direction;
        let (along, across) = (x * along_x + y * along_y, (y * along_x - x * along_y).abs());
        let em = last.em.max(next.em);
        let is_turned = along_x * next.direction[0] + along_y * next.direction[1] < 0.9;
        let gap = (along - last.width).max(-along - next.width);
        if is_turned || across > PARAGRAPH_STEP * last.em.min(next.em) {
            self.end_line(Gap::Paragraph);
        } else if across > LINE_STEP * em || gap > CELL_GAP * em {
            self.end_line(Gap::Line);
        } else {
            if gap > WORD_GAP * em {
                self.line.gap(Gap::Space);
            }
            return Some(along);
        }
        None
    }

    fn accented(&self, text: &str) -> Option<char> {
        let letter = text.chars().next().filter(|letter| letter.len_utf8() == text.len())?;
        compose(if letter == 'ı' { 'i' } else { letter }, combining_form(self.line.text.chars().next_back()?)?)
    }

    pub fn add(&mut self, text: &str, place: Place) {
        let last = self.last.replace(place);
        let along = last.and_then(|last| self.separate(last, place));
        let is_drawn_over = along.zip(last).is_some_and(|(along, last)| along < last.width / 2.0);
        if is_drawn_over && let Some(letter) = self.accented(text) {
            self.line.text.pop();
            self.line.text.push(letter);
        } else if text.starts_with(is_right_to_left) {
            self.drawn_backwards += along.map_or(0, |along| along.signum() as i64);
            // A ligature's letters are in reading order already, and the line will be turned.
            self.line.push(&text.chars().rev().collect::<String>());
        } else if text.starts_with(|c| ('ﬀ'..='ﬆ').contains(&c)) {
            self.line.push(&text.nfkc().collect::<String>());
        } else if text == "\u{ad}" {
            // A soft hyphen that is drawn is a hyphen.
            self.line.push("-");
        } else if text.starts_with(char::is_control) {
            self.line.gap(Gap::Space);
        } else {
            self.line.push_words(text);
        }
    }

    pub fn finish(mut self) -> String {
        self.end_line(Gap::None);
        self.page.text
    }
}
