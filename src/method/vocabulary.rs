//! Words to pieces. The only file that knows the tokenizers library.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use tokenizers::{ModelWrapper, NormalizerWrapper, PreTokenizerWrapper, Tokenizer};
use xxhash_rust::xxh3::Xxh3;

use super::letter_case::parted;
use super::memo::Memo;
use crate::base::error::Fault;
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

/// An index into the model's vocabulary.
pub type Piece = u32;

const SENTINELS: u32 = 100;
const REMEDY: &str = "use the tokenizer.json that was published with the model";

pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// Pieces that text must never turn into.
    reserved: HashSet<Piece>,
    known_words: Memo<Arc<[Piece]>>,
    pub padding: Piece,
    /// `[CLS]` or `<s>`. T5 has none.
    pub start_of_source: Option<Piece>,
    pub end_of_source: Piece,
    pub unknown: Piece,
    /// The bare `▁` or `Ġ`.
    pub space: Option<Piece>,
}

/// The keys of `tokenizer_config.json` with which transformers overrules `tokenizer.json`.
#[derive(Default, Deserialize)]
pub struct TokenizerSettings {
    pub tokenizer_class: Option<String>,
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    add_prefix_space: Option<bool>,
}

fn unknown_token(tokenizer: &Tokenizer) -> &str {
    match tokenizer.get_model() {
        ModelWrapper::WordPiece(model) => &model.unk_token,
        _ if tokenizer.token_to_id("<unk>").is_none() && tokenizer.token_to_id("[UNK]").is_some() => "[UNK]",
        _ => "<unk>",
    }
}

impl Vocabulary {
    pub fn from_json(json: &[u8]) -> Result<Self, Fault> {
        let unreadable = |error| Fault::new(format!("not a readable tokenizer ({error})"), REMEDY);
        let mut tokenizer = Tokenizer::from_bytes(json).map_err(unreadable)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(unreadable)?;
        let added = tokenizer.get_added_tokens_decoder();
        let required = |token: &str| required_piece(&tokenizer, token);
        let special = added.iter().filter(|(_, token)| token.special).map(|(&piece, _)| piece);
        // mT5's sentinels are ordinary pieces.
        let sentinels = (0..SENTINELS).filter_map(|number| required(&format!("<extra_id_{number}>")).ok());
        let reserved = special.chain(sentinels).collect();
        let (padding, start_of_source, end_of_source) = match *tokenizer.encode("", true).map_err(unreadable)?.get_ids()
        {
            [start, end] if required("<extra_id_0>").is_err() => (end, Some(start), end),
            _ => (required("<pad>")?, None, required("</s>")?),
        };
        let unknown = required(unknown_token(&tokenizer))?;
        let is_byte_level = matches!(tokenizer.get_pre_tokenizer(), Some(PreTokenizerWrapper::ByteLevel(_)));
        let space = tokenizer.token_to_id(if is_byte_level { "Ġ" } else { "▁" });
        let space = space.filter(|_| !matches!(tokenizer.get_model(), ModelWrapper::WordPiece(_)));
        // A "[SEP]" in the text is then spelled like any other.
        tokenizer.set_encode_special_tokens(start_of_source.is_some());
        let known_words = Memo::new();
        Ok(Self { tokenizer, reserved, known_words, padding, start_of_source, end_of_source, unknown, space })
    }

    /// Whether it reads whole sentences, as BERT does, and not a word at a time, as our T5 models do.
    pub fn reads_sentences(&self) -> bool {
        self.start_of_source.is_some()
    }

    /// Call it before any text is encoded.
    pub fn apply(&mut self, settings: &TokenizerSettings) -> Result<(), Fault> {
        if let Some(&NormalizerWrapper::BertNormalizer(own)) = self.tokenizer.get_normalizer() {
            let mut normalizer = own;
            normalizer.lowercase = settings.do_lower_case.unwrap_or(own.lowercase);
            normalizer.strip_accents = settings.strip_accents.or(own.strip_accents);
            normalizer.handle_chinese_chars = settings.tokenize_chinese_chars.unwrap_or(own.handle_chinese_chars);
            self.tokenizer.with_normalizer(Some(normalizer)).map_err(|error| Fault::new(error.to_string(), REMEDY))?;
        }
        if let Some(&PreTokenizerWrapper::ByteLevel(own)) = self.tokenizer.get_pre_tokenizer() {
            let adds_space = settings.add_prefix_space.unwrap_or(own.add_prefix_space);
            self.tokenizer.with_pre_tokenizer(Some(own.add_prefix_space(adds_space)));
        }
        Ok(())
    }

    pub fn to_json(&self) -> Result<Vec<u8>, Fault> {
        self.tokenizer.to_string(false).map(String::into_bytes).map_err(|error| Fault::new(error.to_string(), REMEDY))
    }

    pub fn is_uncased(&self) -> bool {
        self.encode_word("The") == self.encode_word("the")
    }

    /// Two tokens that no text turns into, for marking the labels of a prompt. `None` for T5, which has sentinels.
    pub fn spare_tokens(&self) -> Option<[String; 2]> {
        let mask = ["[MASK]", "<mask>"].into_iter().find_map(|token| self.tokenizer.token_to_id(token));
        let token = |piece| self.tokenizer.id_to_token(piece);
        Some([token(mask.unwrap_or(self.unknown))?, token(self.start_of_source?)?])
    }

    pub fn piece(&self, token: &str) -> Result<Piece, Fault> {
        required_piece(&self.tokenizer, token)
    }

    /// Words are tokenized one by one, so each begins with a piece that has a `▁`.
    pub fn starts_word(&self, piece: Piece) -> bool {
        self.tokenizer.id_to_token(piece).is_some_and(|token| token.starts_with('▁'))
    }

    /// `<unk>` may stand for anything, and so is not known to have one.
    pub fn has_letter_or_digit(&self, piece: Piece) -> bool {
        let token = self.tokenizer.id_to_token(parted(piece).0 as Piece).filter(|_| piece != self.unknown);
        token.is_some_and(|token| token.chars().any(char::is_alphanumeric))
    }

    /// One more than the highest piece.
    pub fn size(&self) -> usize {
        self.tokenizer.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1)
    }

    /// Identifies the pieces and their numbers, however the file was formatted.
    pub fn fingerprint(&self) -> String {
        let mut entries: Vec<_> = self.tokenizer.get_vocab(true).into_iter().map(|(token, id)| (id, token)).collect();
        entries.sort_unstable();
        let mut hash = Xxh3::new();
        for (id, token) in entries {
            hash.update(&id.to_le_bytes());
            hash.update(token.as_bytes());
        }
        format!("{:016x}", hash.digest())
    }

    /// The pieces that `word` needs so as to have no `<unk>`: one for each character that is lacking.
    pub fn missing_pieces(&self, word: &str) -> Vec<String> {
        if !self.encode_word(word).contains(&self.unknown) {
            return Vec::new();
        }
        let Ok(encoding) = self.tokenizer.encode(word, false) else { return Vec::new() };
        // The token of an `<unk>` is the normalised text that it stands for.
        let tokens = encoding.get_ids().iter().zip(encoding.get_tokens());
        let characters = tokens.filter(|&(&piece, _)| piece == self.unknown).flat_map(|(_, token)| token.chars());
        // A word of one character, as each is in Chinese, then takes one piece and not two.
        let spelled = |c: char| if word.chars().eq([c]) { format!("▁{c}") } else { c.to_string() };
        characters.map(spelled).filter(|piece| self.tokenizer.token_to_id(piece).is_none()).collect()
    }

    /// Whether it lacks none of the text's characters.
    pub fn can_spell(&self, text: &str) -> bool {
        let chars = CharText::new(text);
        split_words(text).into_iter().all(|word| self.can_spell_word(chars.slice(word)))
    }

    pub fn can_spell_word(&self, word: &str) -> bool {
        match self.reads_sentences() {
            true => !self.encode_word(word).contains(&self.unknown),
            false => self.missing_pieces(word).is_empty(),
        }
    }

    fn as_text(&self, piece: Piece) -> Piece {
        if self.reserved.contains(&piece) { self.unknown } else { piece }
    }

    /// Each piece with the characters that it stands for, and never a marker.
    pub fn encode_text(&self, text: &str) -> Vec<(Piece, Span)> {
        let Ok(encoding) = self.tokenizer.encode_char_offsets(text, false) else {
            return vec![(self.unknown, Span::new(0, text.chars().count() as u32))];
        };
        let pieces = encoding.get_ids().iter().zip(encoding.get_offsets());
        pieces
            .map(|(&piece, &(start, end))| (self.as_text(piece), Span { start: start as u32, end: end as u32 }))
            .collect()
    }

    /// At least one piece, and never a marker.
    pub fn encode_word(&self, word: &str) -> Arc<[Piece]> {
        self.known_words.get_or_make(word, || {
            let space = if self.reads_sentences() { " " } else { "" };
            match self.tokenizer.encode_fast([space, word].concat(), false) {
                Ok(encoding) if !encoding.is_empty() => encoding.get_ids().iter().map(|&it| self.as_text(it)).collect(),
                _ => Arc::from([self.unknown]),
            }
        })
    }
}

/// A `tokenizer.json` with more pieces after its last. They score lowest, so that no other word is split differently.
pub fn with_pieces(json: &[u8], pieces: &[String]) -> Result<Vec<u8>, Fault> {
    let size = Vocabulary::from_json(json)?.size();
    let mut file: serde_json::Value = serde_json::from_slice(json).unwrap_or_default();
    let scored = file.pointer_mut("/model/vocab").and_then(|it| it.as_array_mut()).filter(|it| it.len() == size);
    let scored = scored.ok_or_else(|| Fault::new("no pieces can be added to this kind of tokenizer", REMEDY))?;
    let lowest = scored.iter().filter_map(|entry| entry[1].as_f64()).fold(0.0, f64::min);
    scored.extend(pieces.iter().map(|piece| serde_json::json!([piece, lowest])));
    Ok(file.to_string().into_bytes())
}

/// mT5 spells its sentinels `▁<extra_id_0>`.
fn required_piece(tokenizer: &Tokenizer, token: &str) -> Result<Piece, Fault> {
    let piece = tokenizer.token_to_id(token).or_else(|| tokenizer.token_to_id(&format!("▁{token}")));
    piece.ok_or_else(|| Fault::new(format!("the tokenizer has no {token}"), REMEDY))
}
