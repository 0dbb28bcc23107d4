//! Finding, loading and running a model. An encoder and a head describe its graphs, and a backend builds and runs them.

pub mod backends;
mod batch;
pub mod device;
pub mod encoders;
pub mod graph;
mod heads;
pub mod hub;
pub mod model;
pub mod model_files;
pub mod onnx;
pub mod options;
pub mod scheduler;
pub mod tensors;
mod weights;

#[cfg(test)]
mod tests;
