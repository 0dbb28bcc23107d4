//! A model's tokenizer, from whichever files it was published with.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{ModelFiles, TOKENIZER};
use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result};
use crate::method::vocabulary::{self, TokenizerSettings, Vocabulary};

const SETTINGS: &str = "tokenizer_config.json";
const WORD_PIECES: &str = "vocab.txt";
const BYTE_PIECES: &str = "vocab.json";
const MERGES: &str = "merges.txt";
const ADDED_TOKENS: &str = "added_tokens.json";
const WORD_PIECE_CLASSES: [&str; 3] = ["BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer"];
const BYTE_PIECE_CLASSES: [&str; 1] = ["RobertaTokenizer"];
const REMEDY: &str = "load its tokenizer in transformers and add the tokenizer.json that `save_pretrained` writes";

/// A `tokenizer.json` with transformers' defaults. The `special` tokens begin with those that start and end a source.
fn assembled(model: Value, special: [&str; 5], added: BTreeMap<String, u32>) -> Vec<u8> {
    let id = |token: &str| model["vocab"][token].clone();
    let token = |content: &str, id: Value, special: bool| {
        json!({"id": id, "content": content, "special": special, "normalized": !special,
               "single_word": false, "lstrip": false, "rstrip": false})
    };
    let mut added = Vec::from_iter(added);
    added.sort_by_key(|&(_, id)| id);
    let special_tokens = special.iter().filter(|it| !id(it).is_null()).map(|it| token(it, id(it), true));
    let tokens = Vec::from_iter(special_tokens.chain(added.iter().map(|(it, id)| token(it, json!(id), false))));
    let (normalizer, pre_tokenizer) = match model["type"] == "WordPiece" {
        true => (
            json!({"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true}),
            json!({"type": "BertPreTokenizer"}),
        ),
        false => (Value::Null, json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true})),
    };
    let frame =
        json!({"type": "BertProcessing", "cls": [special[0], id(special[0])], "sep": [special[1], id(special[1])]});
    json!({"added_tokens": tokens, "normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "post_processor": frame, "model": model})
        .to_string()
        .into_bytes()
}

impl ModelFiles {
    /// Those that `vocabulary` reads, for a model that is no T5.
    pub(super) fn tokenizer_files(&self, context: &Context) -> Result<Vec<&'static str>> {
        let names: &[_] = match self.has(TOKENIZER, context)? {
            true => &[TOKENIZER, SETTINGS],
            false if self.has(WORD_PIECES, context)? => &[WORD_PIECES, ADDED_TOKENS, SETTINGS],
            false => &[BYTE_PIECES, MERGES, ADDED_TOKENS, SETTINGS],
        };
        names.iter().filter_map(|&name| self.has(name, context).map(|has| has.then_some(name)).transpose()).collect()
    }

    fn tokenizer_settings(&self, context: &Context) -> Result<TokenizerSettings> {
        self.find(SETTINGS, context)?.map_or(Ok(TokenizerSettings::default()), |bytes| self.json(SETTINGS, &bytes))
    }

    /// For a checkpoint that has no `tokenizer.json`.
    fn older_tokenizer(&self, context: &Context) -> Result<Vec<u8>> {
        let (model, classes, special): (_, &[_], _) = if let Some(lines) = self.find(WORD_PIECES, context)? {
            let lines = String::from_utf8_lossy(&lines);
            let pieces = Map::from_iter(lines.lines().zip(0u32..).map(|(piece, id)| (piece.to_owned(), id.into())));
            let model = json!({"type": "WordPiece", "vocab": pieces, "unk_token": "[UNK]",
                               "continuing_subword_prefix": "##", "max_input_chars_per_word": 100});
            (model, &WORD_PIECE_CLASSES, ["[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"])
        } else if let Some(pieces) = self.find(BYTE_PIECES, context)? {
            let merges = self.read(MERGES, context)?;
            let merges = String::from_utf8_lossy(&merges);
            let merges =
                Vec::from_iter(merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version")));
            let model = json!({"type": "BPE", "vocab": self.json::<Value>(BYTE_PIECES, &pieces)?, "merges": merges});
            (model, &BYTE_PIECE_CLASSES, ["<s>", "</s>", "<unk>", "<pad>", "<mask>"])
        } else {
            return Err(self.lacks(format!("not a model: it has no {TOKENIZER}, nor {WORD_PIECES}"), REMEDY));
        };
        let class = self.tokenizer_settings(context)?.tokenizer_class;
        if let Some(class) = class.filter(|class| !classes.contains(&class.trim_end_matches("Fast"))) {
            let problem = format!("its tokenizer is a {}, which only Python can run", class.escape_debug());
            return Err(Error::invalid(
                self.place(SETTINGS),
                problem,
                format!("choose a model that has a {TOKENIZER}"),
            ));
        }
        if let Some(token) = special[..3].iter().find(|&&token| model["vocab"][token].is_null()) {
            return Err(Error::invalid(self.name(), format!("its vocabulary has no {token}"), REMEDY));
        }
        let added = self.find(ADDED_TOKENS, context)?.map(|bytes| self.json(ADDED_TOKENS, &bytes)).transpose()?;
        Ok(assembled(model, special, added.unwrap_or_default()))
    }

    pub fn vocabulary(&self, context: &Context) -> Result<Vocabulary> {
        let in_file = |fault: Fault| fault.at(self.place(TOKENIZER));
        let mut vocabulary = match self.find(TOKENIZER, context)? {
            Some(json) => Vocabulary::from_json(&json).map_err(in_file)?,
            None => Vocabulary::from_json(&self.older_tokenizer(context)?).map_err(|fault| fault.at(self.name()))?,
        };
        if vocabulary.reads_sentences() {
            vocabulary.apply(&self.tokenizer_settings(context)?).map_err(in_file)?;
        }
        Ok(vocabulary)
    }

    /// The vocabulary with more pieces, and its `tokenizer.json`.
    pub fn vocabulary_with(&self, pieces: &[String], context: &Context) -> Result<(Vocabulary, Vec<u8>)> {
        let json = vocabulary::with_pieces(&self.read(TOKENIZER, context)?, pieces);
        json.and_then(|json| Ok((Vocabulary::from_json(&json)?, json))).map_err(|fault| fault.at(self.place(TOKENIZER)))
    }
}
