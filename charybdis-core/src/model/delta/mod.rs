//! What changed between two versions of a row.

#[doc(hidden)]
pub(crate) mod field;
#[doc(hidden)]
pub(crate) mod serde_support;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::table::Table;
use crate::error::Result;
use field::{Changes, Tally};

/// A table whose rows can be compared field by field. Derive it beside `Table`.
#[diagnostic::on_unimplemented(message = "`{Self}` has no deltas", note = "add `#[derive(Diff)]` to it")]
pub trait Diff: Table {
    /// The struct that the derive makes: `QuoteDelta` for `Quote`.
    type Delta: Delta<Row = Self>;

    /// The changes that turn `old` into `new`. Key fields and skipped fields are not compared.
    fn diff(old: &Self, new: &Self) -> Self::Delta;
}

/// Changes to some fields of a row, made by [`Diff::diff`], by serde or by hand.
///
/// It has a field for each of the row's stored fields outside the key. `None` leaves that field unchanged.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a delta",
    note = "add `#[derive(Diff)]` to the table's struct, and call its `diff(&old, &new)`"
)]
pub trait Delta: Default {
    /// The table whose rows it changes.
    type Row: Table;

    /// Whether it changes nothing.
    fn is_empty(&self) -> bool;

    /// How many changes it holds: one for each field, except that a map has one for each key that it names.
    fn len(&self) -> usize {
        let mut tally = Tally(0);
        // Only a `Changes` can fail, and this one does not.
        let _ = self.write(&mut tally);
        tally.0
    }

    /// Makes the changes to a row in memory.
    fn apply_to(&self, row: &mut Self::Row);

    /// Hands over each change, under its column's index in the spec.
    #[doc(hidden)]
    fn write(&self, changes: &mut impl Changes) -> Result<()>;
}

/// The change to a map field of a [`Delta`].
///
/// `E` is the field's kind of map with optional values, such as `BTreeMap<String, Option<i32>>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MapDelta<E> {
    /// Removes every entry. In JSON this is `null`.
    Clear,
    /// Puts each key that has a value, removes each that has `None`, and keeps all others.
    Entries(E),
}

impl<E: Serialize> Serialize for MapDelta<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Clear => serializer.serialize_none(),
            Self::Entries(entries) => serializer.serialize_some(entries),
        }
    }
}

impl<'de, E: Deserialize<'de>> Deserialize<'de> for MapDelta<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Clear, Self::Entries))
    }
}
