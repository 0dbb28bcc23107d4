//! How much of a GPU's memory a batch takes.

use super::target::{Engine, padded_length};
use crate::inference::tensors::Config;

/// Most windows finish within this many steps. The target's caches double for those that do not.
pub const FIRST_ROOM: usize = 32;
/// Batch sizes and reservations are multiples of this, so that every full batch fits the first one's reservation.
const STEP_PIECES: usize = 8192;
/// Larger batches would save next to nothing, and take long to fill.
const MOST_BATCH_PIECES: usize = 8 * STEP_PIECES;

/// The pieces that each window counts for, in a batch whose longest has `longest`.
pub fn row_pieces(longest: usize) -> usize {
    padded_length(longest).max(FIRST_ROOM)
}

/// In bytes for each piece.
#[derive(Clone, Copy)]
pub struct Footprint {
    /// The keys and values of source and target.
    caches: usize,
    activations: usize,
}

/// In bytes.
pub struct Reservation {
    pub encoder: usize,
    pub selector: usize,
}

impl Footprint {
    pub fn new(config: &Config, engine: Engine) -> Self {
        let element_bytes = if engine.is_fp16 { 2 } else { 4 };
        Self {
            caches: 4 * config.decoder_layers() * config.inner() * element_bytes,
            activations: (3 * config.d_ff + 6 * config.d_model) * size_of::<f32>(),
        }
    }

    /// A third of the memory is left for the weights, the steps and other programs.
    pub fn batch_pieces(self, memory_bytes: u64) -> usize {
        let pieces = memory_bytes as usize / 3 * 2 / (2 * self.caches + self.activations);
        (pieces - pieces % STEP_PIECES).clamp(STEP_PIECES, MOST_BATCH_PIECES)
    }

    /// Nothing for a batch so small that its waste does not matter.
    pub fn reservation(self, rows: usize, longest: usize) -> Reservation {
        let pieces = rows * row_pieces(longest);
        let pieces = if pieces <= STEP_PIECES / 2 { 0 } else { pieces.next_multiple_of(STEP_PIECES) };
        Reservation { encoder: pieces * (self.caches + self.activations), selector: pieces * self.caches }
    }
}
