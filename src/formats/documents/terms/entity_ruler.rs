//! Reads the patterns of spaCy's EntityRuler as terms: `{"label": "ORG", "pattern": "Norvik"}`, or with a list of tokens
//! such as `[{"LOWER": "fjell"}, {"LOWER": "tourer"}]`.

use serde_json::Value;

use crate::base::error::{Fault, Result, quoted};
use crate::io::syntax::json::{self, Object, Parsed};
use crate::io::syntax::text::TextFile;
use crate::ner::rules::{TermList, Token};
use crate::ner::text::folded::Case;

/// Spelling a term out takes longer with each token.
const MOST_TOKENS: usize = 100;

fn token(value: &Value) -> Result<Token<'_>, Fault> {
    let literal = || {
        let (attribute, text) = value.as_object().filter(|object| object.len() == 1)?.iter().next()?;
        let case = match attribute.to_uppercase().as_str() {
            "ORTH" | "TEXT" => Case::Exact,
            "LOWER" => Case::Ignored,
            _ => return None,
        };
        Some(Token { text: text.as_str().filter(|text| !text.trim().is_empty())?, case })
    };
    literal().ok_or_else(|| {
        let remedy =
            "give each token one string as its ORTH, TEXT or LOWER, or write the rule as --pattern LABEL=REGEX";
        Fault::new(format!("the token {} is no literal text", quoted(&value.to_string()).replace("\\\"", "'")), remedy)
    })
}

fn add(rule: &Object, terms: &mut TermList) -> Result<(), Fault> {
    let remedy = r#"write each rule like {"label": "ORG", "pattern": "Norvik"}"#;
    let label = rule.get("label").and_then(Value::as_str).map(str::trim).filter(|label| !label.is_empty());
    let label = label.ok_or_else(|| Fault::new("the rule has no `label`", remedy))?;
    match rule.get("pattern") {
        Some(Value::String(phrase)) => {
            terms.add(phrase, Some(label));
            Ok(())
        }
        Some(Value::Array(tokens)) if tokens.len() > MOST_TOKENS => {
            Err(Fault::new(format!("the pattern has more than {MOST_TOKENS} tokens"), "write it as one string"))
        }
        Some(Value::Array(tokens)) => {
            terms.add_tokens(&tokens.iter().map(token).collect::<Result<Vec<_>, _>>()?, label)
        }
        _ => Err(Fault::new("the rule's `pattern` is neither a string nor a list of tokens", remedy)),
    }
}

pub fn read(file: &TextFile, terms: &mut TermList) -> Result<()> {
    for record in json::records(file)? {
        let record = record?;
        let Parsed { object, fault, .. } = record.parse();
        let added = fault.map_or_else(|| add(&object, terms), |(_, fault)| Err(fault));
        added.map_err(|fault| fault.at(file.place(record.line)))?;
    }
    Ok(())
}
