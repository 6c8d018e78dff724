//! Tables, columns and types as data, and the rules that they must keep. Nothing here does I/O.

mod cql_type;
mod facts;
pub(crate) mod name;
mod replication;
mod table;
mod validate;

pub(crate) use cql_type::MAX_DIMENSIONS;
pub use cql_type::{CqlType, FieldSpec, UdtSpec};
pub(crate) use facts::{TableFacts, ViewKey};
pub(crate) use replication::Datacenter;
pub use replication::Replication;
pub use table::{ColumnKind, ColumnSpec, IndexSpec, IndexTarget, LookupSpec, Order, TableOptions, TableSpec, WhenNull};
pub(crate) use validate::MAX_TTL_SECONDS;
