//! Cursors for a table that is held in memory, as the test kit's is.

use super::envelope;
use super::envelope::Envelope;
use super::envelope::check_key;
use super::page::{CURSOR, Cursor};
use crate::codec::{Cells, Layout};
use crate::error::Result;
use crate::exec::token_of;
use crate::model::Table;

/// The cursor of the page that follows this row in its partition.
pub fn cursor_after(layout: &Layout, row: &Cells) -> Cursor {
    let mut body = Vec::new();
    envelope::put_key(&mut body, row.iter().take(layout.key_len).skip(layout.partition_len));
    Cursor(Envelope { query: partition_fingerprint(layout, row), body })
}

/// The key of the row that [`cursor_after`] made a cursor of.
pub fn key_before<T: Table>(layout: &Layout, partition: Cells, cursor: &Cursor) -> Result<Cells> {
    let mut body = CURSOR.open(&cursor.0, partition_fingerprint(layout, &partition))?;
    envelope::take_key(&mut body, layout, partition, check_key::<T>).ok_or_else(|| CURSOR.damaged())
}

fn partition_fingerprint(layout: &Layout, key: &Cells) -> envelope::Fingerprint {
    (token_of(key.iter().take(layout.partition_len)) as u32).to_be_bytes()
}
