//! Typed tables for ScyllaDB: derive a table from a struct, read and write it in one line, and let the schema evolve by
//! itself at startup.
//!
//! ```no_run
//! use charybdis_core::prelude::*;
//!
//! #[derive(Table, Debug)]
//! #[cql(table = "messages", partition_key(room), clustering_key(seq = desc))]
//! struct Message {
//!     room: String,
//!     seq: i64,
//!     body: String,
//!     #[cql(default)]
//!     likes: i32,
//! }
//!
//! #[tokio::main]
//! async fn main() -> charybdis_core::Result<()> {
//!     let db = Database::connect("scylla://127.0.0.1/chat").replication(Replication::factor(1)).await?;
//!     let messages: TableManager<Message> = db.table().await?; // creates the table, or adds what it lacks
//!
//!     messages.insert(&Message { room: "lobby".into(), seq: 1, body: "hi".into(), likes: 0 }).await?;
//!     messages.modify(("lobby", 1), |message| message.likes += 1).await?;
//!     println!("{:?}", messages.select("lobby").limit(50).await?);
//!     Ok(())
//! }
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | connect | [`Database`], [`DatabaseBuilder`] |
//! | describe a table | the derives [`Table`](derive@Table), [`Udt`], [`CqlValue`](derive@CqlValue), [`View`](derive@View) |
//! | read and write | [`TableManager`], [`Database::batch`], [`Database::cql`] |
//! | handle a failure | [`Error`], [`ErrorKind`] |
//! | evolve the schema | [`Schema`], [`Database::plan`], [`Database::migrate`] |
//! | test | [`Repository`], and the `charybdis-testkit` crate |
//!
//! The manual is in the repository's `docs` folder.

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

#[macro_use]
mod example;

#[cfg(feature = "cli")]
pub mod cli;
mod codec;
mod cql;
mod database;
mod decision;
mod error;
mod exec;
pub mod model;
pub mod schema;
mod spec;
pub mod table;

pub use bytes;
pub use charybdis_derive::{CqlValue, Diff, Projection, Table, Udt, View};
pub use scylla;
pub use scylla::statement::{Consistency, SerialConsistency};
pub use uuid;

pub use cql::ServerInfo;
pub use database::{Bind, Cql, FromRow};
pub use database::{Database, DatabaseBuilder};
pub use error::{BoxError, Error, ErrorKind, Result};
#[cfg(feature = "json")]
pub use model::Json;
pub use model::{Ascii, Counter, CqlDuration, Date, Decimal, Time, Timeuuid, Varint, VecMap, VecSet, Vector};
pub use model::{Column, CqlValue, Delta, Diff, MapDelta, Replication, StoredAs, Table, View};
pub use model::{CounterTable, ExpiringTable, RowTable};
pub use schema::{Schema, SchemaMode};
pub use table::{Change, Hook, Repository, TableManager, Ttl};
pub use table::{Checkpoint, Cursor, Expiry, Page, Projection};

/// The names that most programs need: `use charybdis_core::prelude::*;`.
pub mod prelude {
    #[cfg(feature = "json")]
    pub use crate::Json;
    pub use crate::{Change, Hook, Repository, Ttl};
    pub use crate::{Checkpoint, Cursor, Page, Projection};
    pub use crate::{Consistency, SerialConsistency};
    pub use crate::{Counter, Timeuuid, Vector, uuid::Uuid};
    pub use crate::{CounterTable, ExpiringTable, RowTable};
    pub use crate::{CqlValue, Delta, Diff, Table, Udt, View};
    pub use crate::{Database, Replication};
    pub use crate::{ErrorKind, TableManager};
    pub use crate::{Schema, SchemaMode};
}

/// What generated code and the test kit need. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::codec::value::ListItem;
    pub use crate::codec::{Cells, Encoded, Layout, RawRow, RowDecoder, RowEncoder, Shape};
    pub use crate::decision::rejection::{already_exists, not_found};
    pub use crate::model::column::{
        Clustering, Editable, EntriesIndexed, Indexed, KeysIndexed, Settable, StaticColumn,
    };
    pub use crate::model::declared::*;
    pub use crate::model::delta::field::*;
    pub use crate::model::delta::serde_support::*;
    pub use crate::model::pointers::Pointers;
    pub use crate::model::table::{Kind, kinds};
    pub use crate::model::udt::*;
    pub use crate::table::read::output::{Picked, Picker};
    pub use crate::table::read::paging::memory_cursor::{cursor_after, key_before};
    pub use crate::table::read::paging::page::check_page_size;
    pub use serde;

    /// Compares two encoded values of type `ty` as the server does.
    pub fn compare(ty: &crate::model::CqlType, a: &[u8], b: &[u8]) -> std::cmp::Ordering {
        ty.compare(a, b)
    }
}
