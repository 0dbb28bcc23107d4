//! Which encoding a text file has, and whether all its bytes are valid in it.

use std::io::{self, BufRead, BufReader, Read};

use compact_enc_det::{DetectHints, detect_encoding};
use encoding_rs::{DecoderResult, Encoding, UTF_8};

use super::options::Charset;
use crate::base::error::Fault;

const BLOCK_BYTES: usize = 1 << 16;
/// As much as the detector looks at.
const SAMPLE_BYTES: usize = 256 << 10;

pub fn is_plain_ascii(bytes: &[u8]) -> bool {
    bytes.is_ascii() && memchr::memchr(0, bytes).is_none()
}

/// Names the encoding of a file that has no byte-order mark. `block` is its start, and `rest` what follows.
pub fn detect(mut block: Vec<u8>, mut rest: impl Read) -> io::Result<Result<&'static Encoding, Fault>> {
    // Plain ASCII reads alike in every encoding, so the sample starts where it ends.
    while !block.is_empty() && is_plain_ascii(&block) {
        block.clear();
        rest.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block)?;
    }
    let mut sample = block;
    rest.take(SAMPLE_BYTES.saturating_sub(sample.len()) as u64).read_to_end(&mut sample)?;
    // As in a browser, the commonest legacy encoding breaks the ties that a few accents leave.
    let hints = DetectHints { encoding_hint: Some(compact_enc_det::Encoding::MSFT_CP1252), ..DetectHints::default() };
    let name = detect_encoding(&sample, hints).mime_name;
    // The detector misnames UTF-8 that has few accents, and no encoding but UTF-16 passes for it through a whole line.
    let valid = &sample[Encoding::ascii_valid_up_to(&sample)..Encoding::utf8_valid_up_to(&sample)];
    let cut_character = if sample.len() < SAMPLE_BYTES { 0 } else { 3 };
    let is_valid = valid.contains(&b'\n') || Encoding::utf8_valid_up_to(&sample) + cut_character >= sample.len();
    if is_valid && !name.starts_with("UTF-16") {
        return Ok(Ok(UTF_8));
    }
    Ok(Charset::try_from(name.clone()).map(|Charset(encoding)| encoding).map_err(|_| {
        let problem = format!("this is no text in an encoding that we read (it looks like {name})");
        Fault::new(problem, "save it as UTF-8, or name its encoding with --encoding")
    }))
}

/// The line number and value of the first byte that is invalid in `encoding`.
pub fn first_invalid(encoding: &'static Encoding, bytes: impl Read) -> io::Result<Option<(usize, u8)>> {
    let mut bytes = BufReader::with_capacity(BLOCK_BYTES, bytes);
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text = vec![0; BLOCK_BYTES];
    let mut line = 1;
    let mut last_byte = 0;
    loop {
        let block = bytes.fill_buf()?;
        let has_ended = block.is_empty();
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(block, &mut text, has_ended);
        line += memchr::memchr_iter(b'\n', &text[..written]).count();
        if let DecoderResult::Malformed(length, after) = result {
            // The bad bytes may have begun in the block before.
            let start = read.checked_sub(usize::from(length + after));
            return Ok(Some((line, start.map_or(last_byte, |start| block[start]))));
        }
        if has_ended {
            return Ok(None);
        }
        last_byte = block[..read].last().copied().unwrap_or(last_byte);
        bytes.consume(read);
    }
}
