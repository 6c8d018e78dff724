//! What is measured.

pub mod awkward;
pub mod bulk;
pub mod compile;
pub mod features;
pub mod latency;
pub mod memory;
pub mod schema;
pub mod single;
