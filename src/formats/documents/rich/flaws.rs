//! Why a document gives no text.

use std::fmt::Display;

use crate::base::error::{Fault, RowError};

/// `what` is the kind of file, such as "PDF".
pub fn damaged(what: &str, cause: impl Display) -> RowError {
    RowError::new("damaged", Fault::new(format!("the {what} is damaged ({cause})"), "copy or save it again"))
}

pub fn encrypted(what: &str) -> RowError {
    RowError::new(
        "encrypted",
        Fault::new(format!("the {what} is encrypted"), "save a copy without its password or key"),
    )
}

pub fn scanned(what: &str) -> RowError {
    RowError::new("no text", Fault::new(format!("the {what} is a scan or a picture, with no text"), "run OCR on it"))
}

pub fn too_deep(fault: Fault) -> RowError {
    RowError::new("nested too deeply", fault)
}
