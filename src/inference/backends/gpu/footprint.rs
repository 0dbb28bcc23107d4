//! How much of a GPU's memory a batch takes.

use super::graph::padded_length;
use crate::inference::graph::Shape;

/// Most windows finish within this many steps. The target's caches double for those that do not.
pub const FIRST_ROOM: usize = 32;
/// Batch sizes and reservations are multiples of this, so that every full batch fits the first one's reservation.
const STEP_PIECES: usize = 8192;
/// A batch so small that its waste does not matter.
const UNRESERVED_PIECES: usize = STEP_PIECES / 2;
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
    pub fn new(shape: Shape, is_fp16: bool) -> Self {
        let element_bytes = if is_fp16 { 2 } else { 4 };
        Self {
            caches: 4 * shape.decoder_layers * shape.attention_heads * shape.head_width * element_bytes,
            activations: (3 * shape.feed_forward_width + 6 * shape.width) * size_of::<f32>(),
        }
    }

    /// From the memory that is free beside the weights. A quarter of it is left for the steps.
    pub fn batch_pieces(self, free_bytes: usize) -> usize {
        match free_bytes / 4 * 3 / (2 * self.caches + self.activations) {
            pieces @ ..STEP_PIECES => pieces.clamp(FIRST_ROOM, UNRESERVED_PIECES),
            pieces => (pieces - pieces % STEP_PIECES).min(MOST_BATCH_PIECES),
        }
    }

    pub fn reservation(self, rows: usize, longest: usize) -> Reservation {
        let pieces = rows * row_pieces(longest);
        let pieces = if pieces <= UNRESERVED_PIECES { 0 } else { pieces.next_multiple_of(STEP_PIECES) };
        Reservation { encoder: pieces * (self.caches + self.activations), selector: pieces * self.caches }
    }
}
