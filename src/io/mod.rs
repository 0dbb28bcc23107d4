//! Bytes, text and tables, wherever they are stored, and the Python that is installed.

pub mod python_environment;
pub mod storage;
pub mod syntax;
pub mod table;
