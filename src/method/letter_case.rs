//! What a model with an uncased tokenizer is told of each word's capitals. It travels in the high bits of the pieces.

/// Lower case or none, a first capital, all capitals, and any other mix.
pub const CASES: usize = 4;
const PIECE_BITS: u32 = 24;

pub fn case_of(word: &str) -> u32 {
    match (word.starts_with(char::is_uppercase), word.chars().filter(|c| c.is_uppercase()).count()) {
        (_, 0) => 0,
        (true, 1) => 1,
        _ if !word.contains(char::is_lowercase) => 2,
        _ => 3,
    }
}

pub fn with_case(piece: u32, case: u32) -> u32 {
    piece | case << PIECE_BITS
}

/// The bare piece, and its case.
pub fn parted(piece: u32) -> (usize, usize) {
    ((piece & ((1 << PIECE_BITS) - 1)) as usize, (piece >> PIECE_BITS) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_carries_its_case() {
        assert_eq!(["may", "12", "Émile", "I", "NATO", "iPhone", "McCoy"].map(case_of), [0, 0, 1, 1, 2, 3, 3]);
        assert_eq!(parted(with_case(250_001, 3)), (250_001, 3));
    }
}
