//! Finding, loading and running a model.

pub mod backends;
pub mod device;
mod encoders;
mod graph;
mod heads;
pub mod hub;
pub mod model;
pub mod model_files;
pub mod onnx;
pub mod scheduler;
pub mod tensors;

#[cfg(test)]
mod tests;
