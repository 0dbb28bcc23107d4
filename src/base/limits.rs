//! Limits on input, so that one huge or malformed record cannot exhaust memory.

use serde::{Deserialize, Serialize};

use super::error::Fault;

const MIB: u64 = 1 << 20;
/// No size limit can be raised past this, because offsets are 32-bit integers.
pub const LARGEST_SIZE: u64 = 1 << 30;
/// The limit on the compression ratio applies only past this many decompressed bytes.
const FREE_EXPANSION_BYTES: u64 = 256 * MIB;
/// A PDF, a Word file or a message is mostly pictures and markup, so it may be this many times as large as a text.
const STORED_PER_TEXT_BYTE: u64 = 8;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub document_bytes: u64,
    /// The longest line, or record that spans several lines.
    pub line_bytes: u64,
    /// The deepest nesting of JSON or XML.
    pub nesting: u32,
    /// The highest ratio of decompressed to compressed size.
    pub expansion: u64,
}

pub fn size_text(bytes: u64) -> String {
    if bytes.is_multiple_of(MIB) { format!("{} MiB", bytes / MIB) } else { format!("{bytes} bytes") }
}

/// Reads a size such as `64MB`. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Option<f64> {
    let lower = text.to_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit)?;
    Some(number.trim().parse::<f64>().ok()? * 1024_f64.powi(power as i32))
}

impl Limits {
    pub const DEFAULT: Self = Self { document_bytes: 32 * MIB, line_bytes: 64 * MIB, nesting: 32, expansion: 500 };

    pub fn check_document(&self, bytes: u64) -> Result<(), Fault> {
        if bytes <= self.document_bytes {
            return Ok(());
        }
        let problem = format!("the document is larger than {}", size_text(self.document_bytes));
        Err(Fault::new(problem, "split it, or raise --max-document-size"))
    }

    /// The largest file or record that is converted to text.
    pub fn stored_bytes(&self) -> u64 {
        self.document_bytes * STORED_PER_TEXT_BYTE
    }

    pub fn check_stored(&self, bytes: u64) -> Result<(), Fault> {
        if bytes <= self.stored_bytes() {
            return Ok(());
        }
        let problem = format!("the document is larger than {} with its markup", size_text(self.stored_bytes()));
        Err(Fault::new(
            problem,
            format!("split it, or raise --max-document-size, of which that is {STORED_PER_TEXT_BYTE} times"),
        ))
    }

    /// For a stream of a PDF, or a tag or text of the XML in a zip file.
    #[cfg(feature = "documents")]
    pub fn long_piece(&self) -> Fault {
        let problem = format!("one piece of the file expands to more than {}", size_text(self.line_bytes));
        Fault::new(problem, "if that is right, raise --max-line-size")
    }

    pub fn long_line(&self) -> Fault {
        let problem = format!("the line or record is longer than {}", size_text(self.line_bytes));
        Fault::new(problem, "check that its quotes and brackets close, or raise --max-line-size")
    }

    pub fn check_nesting(&self, depth: u32) -> Result<(), Fault> {
        if depth <= self.nesting {
            return Ok(());
        }
        Err(Fault::new(format!("values nest more than {} deep", self.nesting), "flatten them, or raise --max-nesting"))
    }

    /// The most that a file of this size may expand to.
    pub fn expanded_bytes(&self, compressed: u64) -> u64 {
        FREE_EXPANSION_BYTES.max(compressed.saturating_mul(self.expansion))
    }

    pub fn check_expansion(&self, compressed: u64, expanded: u64) -> Result<(), Fault> {
        if expanded <= self.expanded_bytes(compressed) {
            return Ok(());
        }
        let problem = format!("the file expands to more than {} times its size", self.expansion);
        Err(Fault::new(problem, "if that is right, raise --max-expansion"))
    }
}
