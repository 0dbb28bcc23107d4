//! ONNX Runtime: loading it, building graphs for it, and making sessions from them.

pub mod builder;
pub mod runtime;
pub mod session;
pub mod wheels;
