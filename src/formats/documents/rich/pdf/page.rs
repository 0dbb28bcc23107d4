//! Follows a page's drawing instructions as far as they place text.

use std::collections::HashMap;
use std::rc::Rc;

use hayro_syntax::content::TypedIter;
use hayro_syntax::content::ops::TypedInstruction as Op;
use hayro_syntax::object::{Array, Dict, Name, Number, Object, ObjectIdentifier, Stream};
use hayro_syntax::page::{Page, Resources};

use super::WHAT;
use super::fonts::Font;
use super::layout::{Layout, Place};
use super::streams::Streams;
use crate::formats::documents::document::{Converted, too_large};
use crate::formats::documents::rich::flaws::{damaged, too_deep};

/// Viewers keep no more saved states than this either.
const MOST_SAVED_STATES: usize = 4096;

/// PDF's `[a b c d e f]`.
#[derive(Clone, Copy)]
struct Matrix([f64; 6]);

impl Default for Matrix {
    fn default() -> Self {
        Self::shift(0.0, 0.0)
    }
}

impl Matrix {
    fn of(numbers: [Number; 6]) -> Self {
        Self(numbers.map(|number| number.as_f64()))
    }

    fn shift(x: f64, y: f64) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    fn then(self, Self([a, b, c, d, e, f]): Self) -> Self {
        let [p, q, r, s, x, y] = self.0;
        Self([p * a + q * c, p * b + q * d, r * a + s * c, r * b + s * d, x * a + y * c + e, x * b + y * d + f])
    }
}

#[derive(Clone, Default)]
struct State {
    to_page: Matrix,
    font: Option<Rc<Font>>,
    font_size: f64,
    letter_spacing: f64,
    word_spacing: f64,
    /// How much wider than usual the letters are: 0 for not at all.
    stretch: f64,
    leading: f64,
    /// Where the line starts, and where the next glyph goes.
    line: Matrix,
    pen: Matrix,
}

impl State {
    fn start_line(&mut self, at: Matrix) {
        (self.line, self.pen) = (at, at);
    }

    fn next_line(&mut self, x: f64, y: f64) {
        self.start_line(Matrix::shift(x, y).then(self.line));
    }

    /// The way in which the pen moves, in the text's own space.
    fn forward(&self) -> [f64; 2] {
        if self.font.as_ref().is_some_and(|font| font.is_vertical()) { [0.0, -1.0] } else { [1.0 + self.stretch, 0.0] }
    }

    fn advance(&mut self, distance: f64) {
        let [x, y] = self.forward();
        self.pen = Matrix::shift(x * distance, y * distance).then(self.pen);
    }
}

/// Keeps the fonts and forms that pages share.
pub struct PageReader<'a> {
    streams: Streams<'a>,
    fonts: HashMap<Vec<u8>, Rc<Font>>,
    forms: HashMap<ObjectIdentifier, Rc<[u8]>>,
    open_forms: Vec<ObjectIdentifier>,
    layout: Layout,
    has_graphics: bool,
}

impl<'a> PageReader<'a> {
    pub fn new(streams: Streams<'a>) -> Self {
        let (fonts, forms, open_forms, layout) = Default::default();
        Self { streams, fonts, forms, open_forms, layout, has_graphics: false }
    }

    fn font(&mut self, font: &Dict) -> Converted<Rc<Font>> {
        if let Some(known) = self.fonts.get(font.data()) {
            return Ok(known.clone());
        }
        let loaded = Rc::new(Font::load(font, &mut self.streams)?);
        self.fonts.insert(font.data().to_vec(), loaded.clone());
        Ok(loaded)
    }

    fn show(&mut self, bytes: &[u8], state: &mut State) -> Converted<()> {
        let font = state.font.clone().map_or_else(|| self.font(&Dict::empty()), Ok)?;
        let size = state.font_size;
        let Matrix([a, b, c, d, x, y]) = state.pen.then(state.to_page);
        let [forward_x, forward_y] = state.forward();
        let step = [forward_x * a + forward_y * c, forward_x * b + forward_y * d];
        let scale = step[0].hypot(step[1]);
        let direction = step.map(|it| it / scale * size.signum());
        let em = size.abs() * c.hypot(d);
        // Some writers part words with the letter spacing of a string of two letters.
        let is_gap = state.letter_spacing > if bytes.len() == 2 { 0.2 * size } else { size };
        let spacing_in_word = if is_gap { 0.0 } else { state.letter_spacing.max(0.0) };
        let mut distance = 0.0;
        font.for_each_glyph(bytes, |glyph| {
            let origin = [x + step[0] * distance, y + step[1] * distance];
            let width = (glyph.width * size.abs() + spacing_in_word) * scale;
            self.layout.add(glyph.text, Place { origin, direction, width, em });
            distance += glyph.width * size + state.letter_spacing;
            distance += if glyph.is_word_space { state.word_spacing } else { 0.0 };
            self.streams.limits().check_document(self.layout.size()).map_err(too_large)
        })?;
        state.advance(distance);
        Ok(())
    }

    fn show_spaced(&mut self, items: &Array, state: &mut State) -> Converted<()> {
        let sign = if state.font.as_ref().is_some_and(|font| font.is_vertical()) { 1.0 } else { -1.0 };
        for item in items.iter::<Object>() {
            match item {
                Object::String(text) => self.show(&text, state)?,
                Object::Number(gap) => state.advance(sign * gap.as_f64() / 1000.0 * state.font_size),
                _ => {}
            }
        }
        Ok(())
    }

    fn content(&mut self, stream: &Stream) -> Converted<Vec<u8>> {
        self.streams.decode(stream)?.ok_or_else(|| damaged(WHAT, "a page's content cannot be read"))
    }

    fn draw_form(&mut self, form: &Stream, outer: &Resources, mut state: State) -> Converted<()> {
        let id = form.obj_id();
        if self.open_forms.contains(&id) {
            return Ok(());
        }
        let content = match self.forms.get(&id).cloned() {
            Some(content) => self.streams.count(content.len() as u64).map(|()| content)?,
            None => self.content(form)?.into(),
        };
        self.forms.insert(id, content.clone());
        self.open_forms.push(id);
        self.streams.limits().check_nesting(self.open_forms.len() as u32).map_err(too_deep)?;
        state.to_page = form.dict().get("Matrix").map_or_else(Matrix::default, Matrix).then(state.to_page);
        let own = form.dict().get::<Dict>("Resources").map(Resources::new);
        self.draw(&content, own.as_ref().unwrap_or(outer), state)?;
        self.open_forms.pop();
        Ok(())
    }

    fn draw(&mut self, content: &[u8], resources: &Resources, mut state: State) -> Converted<()> {
        let mut saved = Vec::new();
        let mut fonts_by_name: HashMap<Vec<u8>, Rc<Font>> = HashMap::new();
        let mut instructions = TypedIter::new(content);
        while let Some(instruction) = instructions.next() {
            match instruction {
                Op::SaveState(_) if saved.len() < MOST_SAVED_STATES => saved.push(state.clone()),
                Op::RestoreState(_) => state = saved.pop().unwrap_or(state),
                Op::Transform(it) => {
                    state.to_page = Matrix::of([it.0, it.1, it.2, it.3, it.4, it.5]).then(state.to_page)
                }
                Op::BeginText(_) => state.start_line(Matrix::default()),
                Op::SetTextMatrix(it) => state.start_line(Matrix::of([it.0, it.1, it.2, it.3, it.4, it.5])),
                Op::NextLine(it) => state.next_line(it.0.as_f64(), it.1.as_f64()),
                Op::NextLineAndSetLeading(it) => {
                    state.leading = -it.1.as_f64();
                    state.next_line(it.0.as_f64(), it.1.as_f64());
                }
                Op::NextLineUsingLeading(_) => state.next_line(0.0, -state.leading),
                Op::TextLeading(it) => state.leading = it.0.as_f64(),
                Op::CharacterSpacing(it) => state.letter_spacing = it.0.as_f64(),
                Op::WordSpacing(it) => state.word_spacing = it.0.as_f64(),
                Op::HorizontalScaling(it) => state.stretch = it.0.as_f64() / 100.0 - 1.0,
                Op::TextFont(it) => {
                    if !fonts_by_name.contains_key(&**it.0) {
                        fonts_by_name.insert(it.0.to_vec(), self.font(&resources.get_font(it.0).unwrap_or_default())?);
                    }
                    (state.font, state.font_size) = (fonts_by_name.get(&**it.0).cloned(), it.1.as_f64());
                }
                Op::ShowText(it) => self.show(it.0, &mut state)?,
                Op::ShowTexts(it) => self.show_spaced(it.0, &mut state)?,
                Op::NextLineAndShowText(it) => {
                    state.next_line(0.0, -state.leading);
                    self.show(it.0, &mut state)?;
                }
                Op::ShowTextWithParameters(it) => {
                    (state.word_spacing, state.letter_spacing) = (it.0.as_f64(), it.1.as_f64());
                    state.next_line(0.0, -state.leading);
                    self.show(it.2, &mut state)?;
                }
                Op::XObject(it) => match resources.get_x_object(it.0).filter(|it| has_subtype(it.dict(), &["Form"])) {
                    Some(form) => self.draw_form(&form, resources, state.clone())?,
                    None => self.streams.count(0).map(|()| self.has_graphics = true)?,
                },
                Op::InlineImage(_) | Op::CubicTo(_) => self.has_graphics = true,
                _ => {}
            }
        }
        Ok(())
    }

    /// What was typed into a form's fields, or onto the page.
    fn draw_annotations(&mut self, page: &Page) -> Converted<()> {
        let annotations = page.raw().get::<Array>("Annots").unwrap_or_default();
        for annotation in annotations.filter_iter::<Dict>() {
            self.streams.count(0)?;
            let form = annotation.get::<Dict>("AP").and_then(|appearances| appearances.get::<Stream>("N"));
            if let Some(form) = form.filter(|_| has_subtype(&annotation, &["Widget", "FreeText"])) {
                let [x, y, ..] = annotation.get::<[f64; 4]>("Rect").unwrap_or_default();
                self.draw_form(&form, page.resources(), State { to_page: Matrix::shift(x, y), ..State::default() })?;
            }
        }
        Ok(())
    }

    /// The page's text, and whether it has pictures or curves.
    pub fn read(&mut self, page: &Page) -> Converted<(String, bool)> {
        let parts = match page.raw().get::<Object>("Contents") {
            Some(Object::Stream(stream)) => vec![stream],
            Some(Object::Array(streams)) => streams.filter_iter::<Stream>().take(usize::from(u16::MAX)).collect(),
            _ if page.raw().get_ref("Contents").is_some() => return Err(damaged(WHAT, "a page's content is missing")),
            _ => Vec::new(),
        };
        let mut content = Vec::new();
        for part in parts {
            content.append(&mut self.content(&part)?);
            content.push(b'\n');
            self.streams.check_piece(content.len() as u64)?;
        }
        self.draw(&content, page.resources(), State::default())?;
        self.draw_annotations(page)?;
        Ok((std::mem::take(&mut self.layout).finish(), std::mem::take(&mut self.has_graphics)))
    }
}

fn has_subtype(dictionary: &Dict, among: &[&str]) -> bool {
    dictionary.get::<Name>("Subtype").is_some_and(|subtype| among.contains(&subtype.as_str()))
}
