//! Collects text, with one separator wherever any were asked for.

/// Weakest first. A sentence may go on after a line, but never after a paragraph.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

#[derive(Default)]
pub struct Prose {
    pub text: String,
    pending: Gap,
}

impl Prose {
    pub fn gap(&mut self, gap: Gap) {
        self.pending = self.pending.max(gap);
    }

    pub fn push(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        match std::mem::take(&mut self.pending) {
            _ if self.text.is_empty() => {}
            Gap::None => {}
            Gap::Space => self.text.push(' '),
            Gap::Line => self.text.push('\n'),
            Gap::Paragraph => self.text.push_str("\n\n"),
        }
        self.text.push_str(text);
    }

    /// Each run of white space counts as one space.
    pub fn push_words(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            self.push(word);
        }
    }

    pub fn push_paragraph(&mut self, text: &str) {
        self.gap(Gap::Paragraph);
        self.push(text.trim());
        self.gap(Gap::Paragraph);
    }

    /// Two in a row make a paragraph.
    pub fn break_line(&mut self) {
        self.gap(if self.pending >= Gap::Line { Gap::Paragraph } else { Gap::Line });
    }
}
