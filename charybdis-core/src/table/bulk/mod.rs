//! Writes any number of rows, in bounded memory and in few requests.

pub(crate) mod batch;
pub(crate) mod outcome;
pub(crate) mod pipeline;
mod window;

pub use outcome::{Outcomes, Progress, Unwritten};
pub(crate) use pipeline::Pipeline;
