//! [`TableManager`] and the builders that its verbs return.

// Each module uses only those above it: `builder` and `core`; `read` and `write`; `bulk`; `manager` and `hook`; `verbs`;
// `repository`. Those before `manager` work on cells, without a table's Rust type.
pub(crate) mod builder;
mod bulk;
pub(crate) mod core;
mod hook;
mod manager;
pub(crate) mod read;
mod repository;
mod ttl;
mod verbs;
pub(crate) mod write;

pub use builder::Pending;
pub use bulk::{Outcomes, Progress, Unwritten};
pub use hook::{Change, DeletedRange, Hook};
pub use manager::TableManager;
pub use read::output::metadata::{Expiry, WithMetadata};
pub use read::output::{Columns, Projection};
pub use read::paging::checkpoint::Checkpoint;
pub use read::paging::page::{Cursor, Page};
pub use read::query::bounds::Bounds;
pub use read::scan::ScanStream;
pub use read::stream::RowStream;
pub use repository::{Repository, RowChange};
pub use ttl::Ttl;
pub use verbs::bulk::{DeleteAll, InsertAll, UpsertAll};
pub use verbs::lookup::{FillLookup, LookUp, SweepLookup};
pub use verbs::read::{ByIndex, Count, Exists, First, Get, GetAll, InPartition, Select, WholeTable};
pub use verbs::write::{
    Batch, BatchWrite, CounterBatch, Delete, DeletePartition, DeleteRange, Increment, Insert, Modify, Patch, Reset,
    Retire, Statics, Touch, Truncate, TryModify, Update, Upsert,
};
