//! The stages, a file each. None imports another.

pub mod augment;
pub mod compare;
pub mod convert;
pub mod doctor;
pub mod evaluate;
pub mod export;
pub mod extract;
pub mod init;
pub mod inspect;
pub mod pipeline;
pub mod report;
pub mod robustness;
pub mod sql;
pub mod tokenize;
pub mod train;
