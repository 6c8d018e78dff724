//! Encoded values in a row. Generic code ends here: everything after it works on bytes.

use std::fmt;

use smallvec::SmallVec;

use super::value::{Encoded, ValueError};

/// The cells of one row, borrowed from where they were read. A null is `None`.
pub type RawRow<'a> = SmallVec<Option<&'a [u8]>, 16>;

/// A sequence of encoded values: a row, a key, or what is bound to a statement.
#[derive(Clone, Default)]
pub struct Cells {
    bytes: Vec<u8>,
    /// Where each cell ends in the bytes, and its marks. It starts where the one before it ends.
    slots: SmallVec<u32, 14>,
}

const NULL: u32 = 1 << 31;
const UNSET: u32 = 1 << 30;
const OFFSET: u32 = UNSET - 1;

/// The most that a server takes in one request. Below it, offsets also fit a slot.
pub(crate) const MAX_REQUEST_BYTES: usize = 16 << 20;

/// One cell as it is bound to a statement.
#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Value(&'a [u8]),
    Null,
    /// Leaves the column as it is.
    Unset,
}

impl Cells {
    pub(crate) const fn new() -> Self {
        Self { bytes: Vec::new(), slots: SmallVec::new() }
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), slots: SmallVec::new() }
    }

    pub(crate) fn with_room(cells: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), slots: SmallVec::with_capacity(cells) }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    /// The size of all values together.
    pub(crate) fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    /// The value at `index`; `None` if it is null, unset or past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let start = self.slots.get(index.wrapping_sub(1)).map_or(0, |before| before & OFFSET);
        // A mark puts the end out of range.
        self.bytes.get(start as usize..*self.slots.get(index)? as usize)
    }

    /// Each value in order; `None` if it is null or unset.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub(crate) fn bound(&self) -> impl Iterator<Item = Cell<'_>> {
        let mut start = 0;
        self.slots.iter().map(move |&slot| {
            match self.bytes.get(std::mem::replace(&mut start, slot & OFFSET) as usize..slot as usize) {
                Some(value) => Cell::Value(value),
                None if slot & UNSET != 0 => Cell::Unset,
                None => Cell::Null,
            }
        })
    }

    #[inline]
    pub(crate) fn push(&mut self, value: Option<&[u8]>) {
        self.bytes.extend_from_slice(value.unwrap_or_default());
        self.end_cell(if value.is_some() { 0 } else { NULL });
    }

    /// Adds a value, or for `None` a cell that leaves its column as it is.
    pub(crate) fn push_or_unset(&mut self, value: Option<&[u8]>) {
        match value {
            Some(_) => self.push(value),
            None => self.end_cell(UNSET),
        }
    }

    /// Adds the value that `encode` appends.
    #[inline]
    pub(crate) fn push_with(
        &mut self,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<Encoded, ValueError>,
    ) -> Result<(), ValueError> {
        let marks = match encode(&mut self.bytes)? {
            _ if self.bytes.len() > MAX_REQUEST_BYTES => return Err(too_large()),
            Encoded::Value => 0,
            Encoded::Null => NULL,
        };
        self.end_cell(marks);
        Ok(())
    }

    /// Whether any cell from this one on leaves its column as it is.
    pub(crate) fn has_unset_from(&self, first: usize) -> bool {
        self.slots.iter().skip(first).any(|slot| slot & UNSET != 0)
    }

    /// Turns the cell at `index` into a null.
    pub(crate) fn clear(&mut self, index: usize) {
        if let Some(slot) = self.slots.get_mut(index) {
            *slot |= NULL;
        }
    }

    #[inline]
    fn end_cell(&mut self, marks: u32) {
        self.slots.push(self.bytes.len() as u32 | marks);
    }
}

#[cold]
fn too_large() -> ValueError {
    ValueError::new("the row is over the limit of 16 MiB; split the value over several rows")
}

impl<'a> Extend<Option<&'a [u8]>> for Cells {
    fn extend<I: IntoIterator<Item = Option<&'a [u8]>>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl<'a> FromIterator<Option<&'a [u8]>> for Cells {
    fn from_iter<I: IntoIterator<Item = Option<&'a [u8]>>>(values: I) -> Self {
        let mut cells = Self::with_capacity(64);
        cells.extend(values);
        cells
    }
}

impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Cells {}

impl std::hash::Hash for Cells {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.iter().for_each(|value| value.hash(state));
    }
}

// Bound values stay out of logs.
impl fmt::Debug for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cells({})", self.len())
    }
}
