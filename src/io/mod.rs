//! Reading and writing files, text and tables, and finding the installed Python.

pub mod python_environment;
pub mod storage;
pub mod syntax;
pub mod table;
