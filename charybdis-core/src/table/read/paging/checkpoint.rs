//! What is left of a scan.

use bytes::{Buf, BufMut};

use super::envelope;
use super::envelope::{CheckKey, Envelope, Fingerprint, Format, envelope_text};
use crate::codec::Layout;
use crate::error::Result;
use crate::table::read::query::token_range::{Position, TokenRange};

/// The limit leaves room for a very long key in each range that was being read.
const CHECKPOINT: Format = Format { name: "checkpoint", tag: 2, max_chars: 16 << 20 };

/// What one scan has yet to read. Store its text, through `Display` and `FromStr` or serde.
///
/// It stays valid when nodes join or leave, and with another concurrency. It holds the keys of some rows. Parsing one
/// that is damaged, or resuming a scan with other filters, shard or table, fails with
/// [`InvalidCursor`](crate::ErrorKind::InvalidCursor).
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Checkpoint(Envelope);

envelope_text!(Checkpoint, CHECKPOINT);

impl Checkpoint {
    /// Whether the scan had reached its end, so that resuming it reads nothing.
    pub fn is_finished(&self) -> bool {
        self.0.body.is_empty()
    }

    pub(crate) fn new(query: Fingerprint, left: impl Iterator<Item = TokenRange>) -> Self {
        let mut body = Vec::new();
        let mut left = left.peekable();
        while let Some(mut range) = left.next() {
            while let Some(adjacent) = left.next_if(|next| next.after == Position::Token(range.end)) {
                range.end = adjacent.end;
            }
            envelope::put_position(&mut body, &range.after);
            body.put_i64(range.end);
        }
        Self(Envelope { query, body })
    }

    /// The ranges that are left, which lie in order within `whole`.
    pub(crate) fn open(
        &self,
        layout: &Layout,
        query: Fingerprint,
        whole: &TokenRange,
        check: CheckKey,
    ) -> Result<Vec<TokenRange>> {
        let mut body = CHECKPOINT.open(&self.0, query)?;
        let (mut left, mut room) = (Vec::new(), whole.clone());
        while !body.is_empty() {
            let ends = envelope::take_position(&mut body, layout, check).zip(body.try_get_i64().ok());
            let range = ends.map(|(after, end)| TokenRange { after, end }).filter(|range| room.covers(range));
            let range = range.ok_or_else(|| CHECKPOINT.damaged())?;
            room.after = Position::Token(range.end);
            left.push(range);
        }
        Ok(left)
    }
}
