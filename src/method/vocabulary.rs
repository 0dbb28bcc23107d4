//! Words to pieces. The only file that knows the tokenizers library.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, PoisonError, RwLock};

use tokenizers::Tokenizer;
use xxhash_rust::xxh3::Xxh3;

use crate::base::error::Fault;
use crate::ner::text::CharText;
use crate::ner::text::words::split_words;

/// An index into the model's vocabulary.
pub type Piece = u32;

/// Holds the frequent words of any collection in a few megabytes.
const CACHED_WORDS: usize = 100_000;
const SENTINELS: u32 = 100;
const T5_REMEDY: &str = "use the tokenizer.json of a T5 model, such as google-t5/t5-small";

pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// Pieces that text must never turn into.
    reserved: HashSet<Piece>,
    cache: RwLock<HashMap<Box<str>, Arc<[Piece]>>>,
    pub padding: Piece,
    pub end_of_source: Piece,
    pub unknown: Piece,
    /// The bare `▁`.
    pub space: Option<Piece>,
}

impl Vocabulary {
    pub fn from_json(json: &[u8]) -> Result<Self, Fault> {
        let unreadable = |error| Fault::new(format!("not a readable tokenizer ({error})"), T5_REMEDY);
        let mut tokenizer = Tokenizer::from_bytes(json).map_err(unreadable)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(unreadable)?;
        let added = tokenizer.get_added_tokens_decoder();
        let required = |token: &str| required_piece(&tokenizer, token);
        let special = added.iter().filter(|(_, token)| token.special).map(|(&piece, _)| piece);
        // mT5's sentinels are ordinary pieces.
        let sentinels = (0..SENTINELS).filter_map(|number| required(&format!("<extra_id_{number}>")).ok());
        Ok(Self {
            reserved: special.chain(sentinels).collect(),
            cache: RwLock::default(),
            padding: required("<pad>")?,
            end_of_source: required("</s>")?,
            unknown: required("<unk>")?,
            space: tokenizer.token_to_id("▁"),
            tokenizer,
        })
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
        let token = self.tokenizer.id_to_token(piece).filter(|_| piece != self.unknown);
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
        split_words(text).into_iter().all(|word| self.missing_pieces(chars.slice(word)).is_empty())
    }

    /// At least one piece, and never a marker.
    pub fn encode_word(&self, word: &str) -> Arc<[Piece]> {
        if let Some(pieces) = self.cache.read().unwrap_or_else(PoisonError::into_inner).get(word) {
            return pieces.clone();
        }
        let pieces: Arc<[Piece]> = match self.tokenizer.encode_fast(word, false) {
            Ok(encoding) if !encoding.is_empty() => {
                let as_text = |piece| if self.reserved.contains(piece) { self.unknown } else { *piece };
                encoding.get_ids().iter().map(as_text).collect()
            }
            _ => Arc::new([self.unknown]),
        };
        let mut cache = self.cache.write().unwrap_or_else(PoisonError::into_inner);
        if cache.len() >= CACHED_WORDS {
            cache.clear();
        }
        cache.insert(word.into(), pieces.clone());
        pieces
    }
}

/// A `tokenizer.json` with more pieces after its last. They score lowest, so that no other word is split differently.
pub fn with_pieces(json: &[u8], pieces: &[String]) -> Result<Vec<u8>, Fault> {
    let size = Vocabulary::from_json(json)?.size();
    let mut file: serde_json::Value = serde_json::from_slice(json).unwrap_or_default();
    let scored = file.pointer_mut("/model/vocab").and_then(|it| it.as_array_mut()).filter(|it| it.len() == size);
    let scored = scored.ok_or_else(|| Fault::new("no pieces can be added to this kind of tokenizer", T5_REMEDY))?;
    let lowest = scored.iter().filter_map(|entry| entry[1].as_f64()).fold(0.0, f64::min);
    scored.extend(pieces.iter().map(|piece| serde_json::json!([piece, lowest])));
    Ok(file.to_string().into_bytes())
}

/// mT5 spells its sentinels `▁<extra_id_0>`.
fn required_piece(tokenizer: &Tokenizer, token: &str) -> Result<Piece, Fault> {
    let piece = tokenizer.token_to_id(token).or_else(|| tokenizer.token_to_id(&format!("▁{token}")));
    piece.ok_or_else(|| Fault::new(format!("the tokenizer has no {token}"), T5_REMEDY))
}
