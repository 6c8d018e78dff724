//! Lookup tables: a table's rows under another key.
//!
//! A lookup's table holds pointers, not copies. A writer stores the pointer before the row, so no row is ever without
//! one. A reader checks each pointer against its row, so a stale one is never followed. Only a sweep removes pointers.

mod fill;
mod pointer;
mod read;
mod sweep;

pub use fill::FillLookup;
pub(crate) use pointer::{LookupCore, write_pointers};
pub use read::LookUp;
pub use sweep::SweepLookup;
