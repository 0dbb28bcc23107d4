//! Batches that are read one at a time, and may fail.

use crate::base::cancellation::Cancellation;
use crate::base::error::Result;

pub type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Joins streams end to end, opening each only when it is reached.
pub fn chained<S: Send + 'static, T: Send + 'static>(
    unopened: Vec<S>,
    mut open: impl FnMut(S) -> Result<Stream<T>> + Send + 'static,
    cancellation: Cancellation,
) -> Stream<T> {
    let open = move |next| open(next).unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
    Box::new(unopened.into_iter().flat_map(open).map(move |item| cancellation.check().and(item)))
}
