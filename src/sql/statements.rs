//! Splits SQL text into statements.

use datafusion::sql::sqlparser::dialect::DuckDbDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

use crate::base::error::Fault;

/// Each can add a level to the tree that the planner walks by recursion.
const MOST_OPERATORS: usize = 10_000;
/// The planner's time grows with the square of a chain's length.
const MOST_LINKS: usize = 512;

fn is_any_of(token: &Token, words: &[&str]) -> bool {
    matches!(token, Token::Word(word) if words.iter().any(|it| word.value.eq_ignore_ascii_case(it)))
}

/// Whether the token is an operator of which a chain can be made.
fn is_link(token: &Token) -> bool {
    matches!(token, Token::Plus | Token::Minus | Token::Mul | Token::Div | Token::Mod | Token::StringConcat)
        || is_any_of(token, &["AND", "OR", "UNION", "INTERSECT", "EXCEPT", "JOIN"])
}

fn is_operator(token: &Token) -> bool {
    match token {
        Token::Word(_) => is_link(token) || is_any_of(token, &["IS", "LIKE", "AT"]),
        Token::Comma | Token::LParen | Token::RParen | Token::Period => false,
        other => !matches!(other, Token::Number(..) | Token::SingleQuotedString(_)),
    }
}

/// Values, with their signs, names and commas do not count, so a list after `IN` may have any length.
pub fn check_length(statement: &str) -> Result<(), Fault> {
    let mut tokens = Tokenizer::new(&DuckDbDialect {}, statement).tokenize().unwrap_or_default();
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let is_sign = |it: &&[Token]| matches!(it, [Token::Comma | Token::LParen, Token::Minus, Token::Number(..)]);
    let signs = tokens.windows(3).filter(is_sign).count();
    let count = |is_counted: fn(&Token) -> bool| tokens.iter().filter(|token| is_counted(token)).count() - signs;
    let (count, what, most) = match (count(is_link), count(is_operator)) {
        (..=MOST_LINKS, ..=MOST_OPERATORS) => return Ok(()),
        (..=MOST_LINKS, all) => (all, "operators", MOST_OPERATORS),
        (links, _) => (links, "operators such as AND, OR, UNION and +", MOST_LINKS),
    };
    let problem = format!("the query has {count} {what}, and the limit is {most}");
    Err(Fault::new(problem, "use IN with a list, or join a table of the values"))
}

/// Returns the statements that end with `;`, and the unfinished text after them, unless that is blank or a comment.
pub fn split_statements(text: &str) -> (Vec<&str>, Option<&str>) {
    // An unclosed quote or comment is an error, but the tokens before it are still returned.
    let mut tokens = Vec::new();
    let is_open = Tokenizer::new(&DuckDbDialect {}, text).tokenize_with_location_into_buf(&mut tokens).is_err();
    // Tokens are placed by line and column, which count from 1.
    let mut places = text.char_indices().scan((1, 0), |(line, column), (byte, character)| {
        *column += 1;
        let place = (*line, *column);
        if character == '\n' {
            (*line, *column) = (*line + 1, 0);
        }
        Some((place, byte))
    });
    let mut ended = Vec::new();
    let mut start = 0;
    let mut has_content = false;
    for token in tokens {
        if token.token != Token::SemiColon {
            has_content |= !matches!(token.token, Token::Whitespace(_));
            continue;
        }
        let wanted = (token.span.start.line, token.span.start.column);
        let Some((_, end)) = places.find(|&(place, _)| place == wanted) else { break };
        if has_content {
            ended.push(text[start..end].trim());
        }
        has_content = false;
        start = end + 1;
    }
    (ended, (has_content || is_open).then(|| text[start..].trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_in_a_string_or_a_comment_ends_nothing() {
        let text = "SELECT 'é;' -- no;\n, 2;; SELECT 3; -- done";
        assert_eq!(split_statements(text), (vec!["SELECT 'é;' -- no;\n, 2", "SELECT 3"], None));
        assert_eq!(split_statements("SELECT 1; SELECT 'a;"), (vec!["SELECT 1"], Some("SELECT 'a;")));
    }
}
