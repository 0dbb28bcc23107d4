//! The one error type. Each message gives a place, the offending value and a remedy.

use std::fmt::Display;
use std::io;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that the user can put right.
    #[error("{place}: {problem}; {remedy}")]
    Invalid { place: String, problem: String, remedy: String },
    #[error("{place}: {}", describe(cause))]
    Io { place: String, cause: io::Error },
    /// A failure inside a library that we call, such as DataFusion or ONNX Runtime.
    #[error("{engine}: {message}")]
    Engine { engine: &'static str, message: String },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn invalid(place: impl Display, problem: impl Display, remedy: impl Display) -> Self {
        Self::Invalid { place: place.to_string(), problem: problem.to_string(), remedy: remedy.to_string() }
    }

    pub fn engine(engine: &'static str, message: impl Display) -> Self {
        Self::Engine { engine, message: message.to_string() }
    }

    /// Whether the object store was unreachable, in which case the file itself may be fine.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::HostUnreachable)
    }

    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

fn describe(cause: &io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::NotFound => "no such file or folder; check the path".into(),
        io::ErrorKind::PermissionDenied => "permission denied; check who may use it".into(),
        io::ErrorKind::StorageFull => "the disk is full; free some space and run again".into(),
        io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            format!("{cause}; raise the limit or free some space, and run again")
        }
        io::ErrorKind::IsADirectory => "this is a folder; name a file".into(),
        _ => cause.to_string(),
    }
}

/// An error without a place, from code that does not know where its input came from. `at` adds the place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub problem: String,
    pub remedy: String,
}

impl Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}; {}", self.problem, self.remedy)
    }
}

impl Fault {
    pub fn new(problem: impl Display, remedy: impl Display) -> Self {
        Self { problem: problem.to_string(), remedy: remedy.to_string() }
    }

    pub fn at(self, place: impl Display) -> Error {
        Error::invalid(place, self.problem, self.remedy)
    }
}

/// Lets a `Read` implementation return a fault.
impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        io::Error::other(fault.to_string())
    }
}

/// Why one row cannot be processed. Summaries count rows by `reason`.
#[derive(Debug, Clone)]
pub struct RowError {
    pub reason: &'static str,
    pub message: String,
}

impl RowError {
    pub fn new(reason: &'static str, message: impl Display) -> Self {
        Self { reason, message: message.to_string() }
    }
}

/// Turns an I/O error into one that names the file.
pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { place: path.display().to_string(), cause })
    }
}

/// A user's value as a message shows it: quoted, escaped and of bounded length.
pub fn quoted(value: &str) -> String {
    match value.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &value[..end]),
        None => format!("{value:?}"),
    }
}
