//! Converts a table's struct to cells and back, and tells which row a failure to decode is about.

use std::any::TypeId;

use super::table::Table;
use crate::codec::{Cells, Layout};
use crate::error::{Error, Result};
use crate::spec::TableSpec;

/// The key of a row that could not be decoded.
struct UndecodableRow {
    row_type: TypeId,
    /// The table with only its key columns.
    spec: TableSpec,
    key: Cells,
}

impl Layout {
    /// Lays out `T`, whose columns `spec` lists.
    pub fn of<T: Table>(spec: TableSpec) -> Result<Self> {
        Self::new(spec, TypeId::of::<T>(), T::encode_defaults)
    }

    /// Encodes a row. Its cells begin with its key.
    pub fn encode_row<T: Table>(&self, row: &T) -> Result<Cells> {
        self.encode_with(|out| row.encode(out))
    }

    /// Decodes a row from the cells of all its columns.
    pub fn decode_row<T: Table>(&self, row: &[Option<&[u8]>]) -> Result<T> {
        T::decode(&mut self.decoder(row)).map_err(|error| self.name_row(error, row))
    }

    /// Attaches the key that a row begins with to an error about that row.
    #[cold]
    pub(crate) fn name_row(&self, error: Error, row: &[Option<&[u8]>]) -> Error {
        if error.detail::<UndecodableRow>().is_some() {
            return error;
        }
        let spec = TableSpec { columns: self.spec.primary_key().to_vec(), ..TableSpec::new("") };
        let key = row.iter().copied().take(self.key_len).collect();
        let message = format!("{}; `Error::key` gives the row's key", error.message());
        error.with_message(message).with_detail(UndecodableRow { row_type: self.row_type, spec, key })
    }
}

impl Error {
    /// The primary key of the row that failed with [`Decode`](crate::ErrorKind::Decode), to repair or delete it by.
    ///
    /// `None` for any other error, for another table's type, or if the key itself does not fit `T`.
    pub fn key<T: Table>(&self) -> Option<T::Key> {
        let row = self.detail::<UndecodableRow>().filter(|row| row.row_type == TypeId::of::<T>())?;
        Layout::untyped(row.spec.clone()).ok()?.decode_key::<T::KeyColumns>(&row.key).ok()
    }
}
