//! The public error, which keeps the libraries that we drive out of the API.

use crate::base::error;

/// A failure. Its message gives the place, the value and a remedy, as the command line's does.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) error::Error);

/// What an [`Error`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option, a model or a table that the caller can put right.
    Invalid,
    /// A file that could not be read or written.
    Io,
    /// Anything else, such as a failure inside ONNX Runtime.
    Other,
}

impl Error {
    /// For callers that treat some failures apart.
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            error::Error::Invalid { .. } => ErrorKind::Invalid,
            error::Error::Io { .. } => ErrorKind::Io,
            error::Error::Engine { .. } | error::Error::Interrupted => ErrorKind::Other,
        }
    }
}
