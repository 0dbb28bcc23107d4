//! How a head runs the graphs that it has described, on any backend.

use crate::base::error::Result;
use crate::method::passage::Source;
use crate::method::vocabulary::Piece;

pub const QUERY_PARTS: usize = 4;

/// A model's graphs, built for a device.
pub trait Backend: Send + Sync {
    /// An empty batch. A GPU has only one, for which other threads wait.
    fn batch(&self) -> Result<Box<dyn Batch + '_>>;
}

/// The windows that one thread is decoding. A window is named by its place among them.
pub trait Batch {
    fn limits(&self) -> StepLimits;
    /// Adds a window for each source, and returns its words' scores if the head has any. On a GPU, the batch must be empty.
    fn encode(&mut self, sources: &[Source]) -> Result<Vec<Vec<f32>>>;
    /// Has each window read more of its target, and scores `choices`. One that reads nothing must not be asked again,
    /// unless on the CPU.
    fn read(&mut self, pieces: &[&[Piece]], choices: &[(usize, Piece)]) -> Result<Vec<f32>>;
    /// A step that has no state. The queries are in the order of their windows.
    fn answer(&mut self, queries: &[Query]) -> Result<Products>;
    /// Drops all but these windows, which are in order.
    fn keep(&mut self, windows: &[usize]) -> Result<()>;
}

/// The most that one step takes.
pub struct StepLimits {
    pub pieces_of_a_window: usize,
    pub queries: usize,
}

/// A question about some of a window's words.
pub struct Query<'a> {
    pub window: usize,
    pub parts: [&'a [usize]; QUERY_PARTS],
    /// For `QUERY_WORDS`.
    pub word: usize,
    /// For `QUERY_KINDS`.
    pub kind: usize,
}

impl Query<'_> {
    /// Those of each part in turn.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.parts.into_iter().flatten().copied()
    }
}

pub struct Products {
    /// The decoder's output: a row for each query.
    pub values: Vec<f32>,
    /// To how many columns a comparison with labels is padded.
    pub label_columns: usize,
}

/// `Batch::keep` for a list with an item for each window.
pub fn keep_only<T>(items: &mut Vec<T>, windows: &[usize]) {
    windows.iter().enumerate().for_each(|(to, &from)| items.swap(to, from));
    items.truncate(windows.len());
}
