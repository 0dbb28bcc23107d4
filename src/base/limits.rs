//! Bounds on what one piece of input may cost. They hold for the whole process.

use std::sync::{PoisonError, RwLock};

use super::error::Fault;

const MIB: u64 = 1 << 20;
/// Small files may expand as far as they like.
const FREE_EXPANSION_BYTES: u64 = 256 * MIB;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub document_bytes: u64,
    /// Of a line, or of a record that spans several.
    pub line_bytes: u64,
    pub nesting: u32,
    /// Bytes that one compressed byte may give.
    pub expansion: u64,
}

static CURRENT: RwLock<Limits> = RwLock::new(Limits::DEFAULT);

pub fn size_text(bytes: u64) -> String {
    if bytes.is_multiple_of(MIB) { format!("{} MiB", bytes / MIB) } else { format!("{bytes} bytes") }
}

impl Limits {
    pub const DEFAULT: Self = Self { document_bytes: 32 * MIB, line_bytes: 64 * MIB, nesting: 32, expansion: 500 };

    pub fn current() -> Self {
        *CURRENT.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn apply(self) {
        *CURRENT.write().unwrap_or_else(PoisonError::into_inner) = self;
    }

    pub fn check_document(&self, bytes: u64) -> Result<(), Fault> {
        if bytes <= self.document_bytes {
            return Ok(());
        }
        let problem = format!("the document is larger than {}", size_text(self.document_bytes));
        Err(Fault::new(problem, "split it, or raise --max-document-size"))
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

    pub fn check_expansion(&self, compressed: u64, expanded: u64) -> Result<(), Fault> {
        if expanded <= FREE_EXPANSION_BYTES.max(compressed.saturating_mul(self.expansion)) {
            return Ok(());
        }
        let problem = format!("the file expands to more than {} times its size", self.expansion);
        Err(Fault::new(problem, "if that is right, raise --max-expansion"))
    }
}
