//! What a struct declares: its table, columns, keys and deltas, and the types that its fields can have.

pub(crate) mod column;
#[doc(hidden)]
pub(crate) mod declared;
pub(crate) mod delta;
mod lookup_key;
pub(crate) mod pointers;
mod rows;
pub(crate) mod table;
#[doc(hidden)]
pub(crate) mod udt;

pub(crate) use column::{Clustering, Editable, EntriesIndexed, Indexed, KeysIndexed, Settable, StaticColumn};
pub use column::{Column, Lookup, NoClustering};
pub use delta::{Delta, Diff, MapDelta};
pub use lookup_key::LookupKey;
pub use table::{CounterTable, ExpiringTable, RowTable, Table, View};

#[cfg(feature = "json")]
pub use crate::codec::Json;
pub use crate::codec::{
    Arg, Ascii, Counter, CqlDuration, CqlValue, Date, Decimal, Key, StoredAs, Time, Timeuuid, ValueError, Varint,
    VecMap, VecSet, Vector,
};
pub use crate::spec::{
    ColumnKind, ColumnSpec, CqlType, FieldSpec, IndexSpec, IndexTarget, LookupSpec, Order, Replication, TableOptions,
    TableSpec, UdtSpec, WhenNull,
};
