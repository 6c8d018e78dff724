//! The rows of a lookup's table, and how they relate to the rows that they point at.

use std::sync::Arc;

use crate::codec::{Cells, Layout};
use crate::error::Result;
use crate::spec::{LookupSpec, TableSpec};

/// The value of a pointer's two columns of our own.
const TRUE: Option<&[u8]> = Some(&[1]);

/// The form of one lookup's pointers.
pub struct Pointers {
    /// The lookup's name.
    pub(crate) name: String,
    pub(super) layout: Arc<Layout>,
    /// The indexes in the base table of the lookup's columns.
    pub(crate) columns: Vec<usize>,
    /// The indexes in the base table of the key columns that are not among them.
    rest_of_key: Vec<usize>,
}

impl Pointers {
    pub(crate) fn new(spec: &LookupSpec, base: &TableSpec, layout: Arc<Layout>) -> Self {
        let columns: Vec<usize> = spec.columns.iter().filter_map(|name| base.position(name)).collect();
        let rest_of_key = (0..base.primary_key().len()).filter(|column| !columns.contains(column)).collect();
        Self { name: spec.name.clone(), layout, columns, rest_of_key }
    }

    /// Those of each lookup of a table that is on no server.
    pub fn of_each(base: &TableSpec) -> Result<Vec<Self>> {
        let of = |lookup: &LookupSpec| Ok(Self::new(lookup, base, Layout::untyped(lookup.table(base))?.into()));
        base.lookups.iter().map(of).collect()
    }

    /// Refuses a pointer whose key is too long.
    pub fn check(&self, pointer: &Cells) -> Result<()> {
        self.layout.check_key(pointer)
    }

    /// The pointer to a row that stores `cell(column)` in each column; none if a lookup column is null.
    pub fn pointer_to<'a>(&self, cell: impl Fn(usize) -> Option<&'a [u8]>) -> Option<Cells> {
        let mut pointer = Cells::with_capacity(64);
        for &column in &self.columns {
            pointer.push(Some(cell(column)?));
        }
        pointer.push(TRUE);
        pointer.extend(self.rest_of_key.iter().map(|&column| cell(column)));
        pointer.push(TRUE);
        Some(pointer)
    }

    /// The partition that holds the pointers under these values of the lookup's columns.
    pub(crate) fn partition_of(mut values: Cells) -> Cells {
        values.push(TRUE);
        values
    }

    /// The key of the row that a pointer points at.
    pub(crate) fn target(&self, base: &Layout, pointer: &Cells) -> Cells {
        let index = |column| match self.columns.iter().position(|ours| *ours == column) {
            Some(index) => Some(index),
            None => Some(self.columns.len() + 1 + self.rest_of_key.iter().position(|ours| *ours == column)?),
        };
        (0..base.key_len).map(|column| pointer.get(index(column)?)).collect()
    }

    /// Whether a row still has the values that a pointer begins with.
    pub fn matches(&self, base: &Layout, pointer: &Cells, row: &[Option<&[u8]>]) -> bool {
        self.columns.iter().zip(pointer.iter()).all(|(&column, wanted)| {
            let stored = row.get(column).copied().flatten();
            stored.zip(wanted).is_some_and(|(stored, wanted)| base.columns()[column].ty.compare(stored, wanted).is_eq())
        })
    }
}
