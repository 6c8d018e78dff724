//! The traits that the `Table` and `View` derives implement.

use crate::codec::key::Takes;
use crate::codec::{Key, KeyColumns, RowDecoder, RowEncoder, Sealed};
use crate::error::Result;
use crate::spec::TableSpec;

/// A struct whose values are the rows of a table or a view. Derive it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a table", note = "add `#[derive(Table)]` to it")]
pub trait Table: Sized + Send + Sync + 'static {
    /// The primary key: the field's type for a key of one column, else a tuple in the key's order.
    type Key: Key<Self::KeyColumns> + Clone + Send + Sync + 'static;
    /// The partition key, in the same form.
    type PartitionKey: Key<Self::PartitionColumns> + Clone + Send + Sync + 'static;
    /// The types of the primary key's columns, always as a tuple. Calls take an `impl Key<T::KeyColumns>`.
    type KeyColumns: KeyColumns<Value = Self::Key> + for<'a> Takes<&'a Self::Key>;
    /// The types of the partition key's columns, always as a tuple.
    type PartitionColumns: KeyColumns<Value = Self::PartitionKey> + for<'a> Takes<&'a Self::PartitionKey>;
    /// The types of the clustering key's columns, always as a tuple; `()` if there are none.
    type ClusteringColumns;
    /// The marker of the first clustering column, or `NoClustering`.
    #[doc(hidden)]
    type FirstClustering;
    /// A `Kind`, which decides the verbs that the table has.
    #[doc(hidden)]
    type Kind;

    /// Describes the table.
    fn spec() -> TableSpec;

    /// Copies this row's primary key.
    fn key(&self) -> Self::Key;

    /// Copies this row's partition key.
    fn partition_key(&self) -> Self::PartitionKey;

    /// Puts each field, in the order of the spec's columns.
    #[doc(hidden)]
    fn encode(&self, row: &mut RowEncoder<'_>) -> Result<()>;

    /// Takes each field, in the order of the spec's columns.
    #[doc(hidden)]
    fn decode(row: &mut RowDecoder<'_>) -> Result<Self>;

    /// Puts the default of each `#[cql(default)]` field and each frozen collection, and skips the other columns.
    #[doc(hidden)]
    fn encode_defaults(_row: &mut RowEncoder<'_>) -> Result<()> {
        Ok(())
    }
}

/// A struct whose values are the rows of a materialized view. Derive it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a view", note = "add `#[derive(View)]` to it")]
pub trait View: Table {}

/// One of [`kinds`] as a type. It is a constant so that a derive can work it out from its fields' types.
#[derive(Debug)]
pub enum Kind<const KIND: u8> {}

/// The values of [`Kind`].
#[doc(hidden)]
pub mod kinds {
    pub const EXPIRING: u8 = 0;
    pub const NEVER_EXPIRES: u8 = 1;
    pub const COUNTERS: u8 = 2;
    pub const VIEW: u8 = 3;
}

pub trait HoldsRows {}
impl HoldsRows for Kind<{ kinds::EXPIRING }> {}
impl HoldsRows for Kind<{ kinds::NEVER_EXPIRES }> {}

pub trait Expires: HoldsRows {}
impl Expires for Kind<{ kinds::EXPIRING }> {}

pub trait HoldsCounters {}
impl HoldsCounters for Kind<{ kinds::COUNTERS }> {}

/// A table whose rows can be written: neither a counter table nor a view.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is a counter table or a view, so its rows cannot be written or deleted",
    note = "a counter table has `increment`, `reset` and `retire`; a view changes when its base table does",
    note = "generic code that writes rows needs the bound `T: RowTable`"
)]
pub trait RowTable: Table {
    #[doc(hidden)]
    const SEALED: Sealed;
}

#[diagnostic::do_not_recommend]
impl<T: Table<Kind: HoldsRows>> RowTable for T {
    const SEALED: Sealed = Sealed;
}

/// A table whose rows can have a TTL.
#[diagnostic::on_unimplemented(
    message = "rows of `{Self}` cannot have a TTL",
    note = "counters never expire; on another table, remove `#[cql(never_expires)]`",
    note = "generic code that sets a TTL needs the bound `T: ExpiringTable`"
)]
pub trait ExpiringTable: Table {
    #[doc(hidden)]
    const SEALED: Sealed;
}

#[diagnostic::do_not_recommend]
impl<T: Table<Kind: Expires>> ExpiringTable for T {
    const SEALED: Sealed = Sealed;
}

/// A table whose columns outside the key are all [`Counter`](super::Counter)s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a counter table",
    note = "use `modify` to add to a plain number, or make every field outside the key a `Counter`"
)]
pub trait CounterTable: Table {
    #[doc(hidden)]
    const SEALED: Sealed;
}

#[diagnostic::do_not_recommend]
impl<T: Table<Kind: HoldsCounters>> CounterTable for T {
    const SEALED: Sealed = Sealed;
}
