//! The exceptions of `gner_pipe._errors`.

use pyo3::prelude::*;

use crate::base::error;

pyo3::import_exception!(gner_pipe._errors, Error);
pyo3::import_exception!(gner_pipe._errors, InputError);
pyo3::import_exception!(gner_pipe._errors, FileError);

pub fn exception(error: error::Error) -> PyErr {
    let message = error.to_string();
    match error {
        error::Error::Invalid { .. } => InputError::new_err(message),
        error::Error::Io { .. } => FileError::new_err(message),
        error::Error::Engine { .. } | error::Error::Interrupted => Error::new_err(message),
    }
}
