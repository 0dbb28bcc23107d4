//! Finding, loading and running a model.

pub mod device;
pub mod hub;
pub mod model;
pub mod model_files;
pub mod onnx;
pub mod scheduler;
pub mod t5;
