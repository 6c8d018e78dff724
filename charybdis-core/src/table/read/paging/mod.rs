//! Reads that stop and go on later: pages with their cursors, and the checkpoints of scans.

pub(crate) mod checkpoint;
pub(crate) mod envelope;
pub(crate) mod memory_cursor;
pub(crate) mod page;
