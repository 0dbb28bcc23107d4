//! Takes from the tokenizer only the names of tags and the text between them. Its own emitters keep attributes and
//! check every character, which takes longer than all the rest.

use std::convert::Infallible;

use html5gum::{Emitter, Error, State, Tokenizer, naive_next_state};

pub enum Token<'a> {
    /// With its name in lower case.
    Start(&'a [u8]),
    End(&'a [u8]),
    /// In UTF-8, with its entities decoded.
    Text(&'a [u8]),
}

struct Tokens<F> {
    visit: F,
    text: Vec<u8>,
    tag: Vec<u8>,
    is_end_tag: bool,
    last_start_tag: Vec<u8>,
}

pub fn for_each(html: &str, visit: impl FnMut(Token)) {
    let tokens = Tokens { visit, text: Vec::new(), tag: Vec::new(), is_end_tag: false, last_start_tag: Vec::new() };
    let Ok(()) = Tokenizer::new_with_emitter(html, tokens).finish();
}

impl<F: FnMut(Token)> Tokens<F> {
    fn end_text(&mut self) {
        if !self.text.is_empty() {
            (self.visit)(Token::Text(&self.text));
            self.text.clear();
        }
    }
}

impl<F: FnMut(Token)> Emitter for Tokens<F> {
    type Token = Infallible;

    fn emit_string(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    fn init_start_tag(&mut self) {
        self.tag.clear();
        self.is_end_tag = false;
    }

    fn init_end_tag(&mut self) {
        self.tag.clear();
        self.is_end_tag = true;
    }

    fn push_tag_name(&mut self, letters: &[u8]) {
        self.tag.extend_from_slice(letters);
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        self.end_text();
        if self.is_end_tag {
            (self.visit)(Token::End(&self.tag));
            return None;
        }
        (self.visit)(Token::Start(&self.tag));
        std::mem::swap(&mut self.last_start_tag, &mut self.tag);
        naive_next_state(&self.last_start_tag)
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.is_end_tag && self.tag == self.last_start_tag
    }

    fn emit_eof(&mut self) {
        self.end_text();
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn pop_token(&mut self) -> Option<Infallible> {
        None
    }

    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn emit_error(&mut self, _: Error) {}
    fn set_self_closing(&mut self) {}
    fn init_attribute(&mut self) {}
    fn push_attribute_name(&mut self, _: &[u8]) {}
    fn push_attribute_value(&mut self, _: &[u8]) {}
    fn init_comment(&mut self) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn emit_current_comment(&mut self) {}
    fn init_doctype(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_force_quirks(&mut self) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn emit_current_doctype(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
