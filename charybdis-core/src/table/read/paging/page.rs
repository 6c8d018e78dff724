//! Reads by page, and the cursors between pages.

use std::cmp::Ordering;

use bytes::{Buf, BufMut};

use super::envelope;
use super::envelope::{CheckKey, Envelope, Format, envelope_text};
use crate::codec::Layout;
use crate::error::{Error, Result};
use crate::exec::token_of;
use crate::table::core::TableCore;
use crate::table::read::output::Picks;
use crate::table::read::page_size::PageSize;
use crate::table::read::query::token_range::{Position, TokenRange};
use crate::table::read::query::{Collect, Query, Source};
use crate::table::read::reader::Reader;

/// The size of a page often comes from a request, and all its rows are held in memory.
const MAX_PAGE_ROWS: usize = 10_000;

/// The limit leaves room for the longest primary key.
pub(crate) const CURSOR: Format = Format { name: "cursor", tag: 1, max_chars: 180_000 };

/// One page of a read.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Page<R> {
    /// As many rows as were asked for, unless this is the last page or has skipped 10,000.
    pub rows: Vec<R>,
    /// Where the next page starts; `None` if no row follows.
    pub next: Option<Cursor>,
    /// The error of each row that [`skip_undecodable`](crate::table::Select::skip_undecodable) left out, with its
    /// [`key`](Error::key). Neither serde nor `==` looks at these.
    #[serde(skip)]
    pub skipped: Vec<Error>,
}

impl<R> Page<R> {
    /// Makes a page, for test doubles and for rows that were converted.
    pub fn new(rows: Vec<R>, next: Option<Cursor>) -> Self {
        Self { rows, next, skipped: Vec::new() }
    }
}

impl<R: PartialEq> PartialEq for Page<R> {
    fn eq(&self, other: &Self) -> bool {
        (&self.rows, &self.next) == (&other.rows, &other.next)
    }
}

impl<R: Eq> Eq for Page<R> {}

/// Where the next page of one query starts. Its text, through `Display`, `FromStr` and serde, is safe in a URL.
///
/// It can be handed to clients that are not trusted. The partition and all restrictions come from the call, so that a
/// forged cursor can only choose where among the query's rows a page starts. It is not encrypted, and may hold the key
/// of the last row served. Parsing one that is damaged, or using it on another query, fails with
/// [`InvalidCursor`](crate::ErrorKind::InvalidCursor).
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cursor(pub(crate) Envelope);

envelope_text!(Cursor, CURSOR);

pub(crate) struct PageRequest {
    pub size: usize,
    pub cursor: Option<Cursor>,
    pub check_key: CheckKey,
}

impl TableCore {
    /// Hands out the rows of one page, and gives the cursor of the next and the errors of the rows that it skipped.
    pub(crate) async fn read_page(
        &self,
        query: Query,
        picks: Picks,
        PageRequest { size, cursor, check_key }: PageRequest,
        collect: Collect<'_>,
    ) -> Result<(Option<Cursor>, Vec<Error>)> {
        let layout = &*self.layout;
        let (fingerprint, limit, operation) =
            (envelope::fingerprint(self, &query), query.limit, self.operation(query.verb));
        let (query, mut source) = query.check(layout, picks)?;
        check_page_size(size)?;
        let in_partition = matches!(source, Source::Partition(_));
        let mut served = 0;
        if let Some(Cursor(cursor)) = &cursor {
            let body = CURSOR.open(cursor, fingerprint)?;
            served = advance(layout, &mut source, body, limit.is_some(), check_key).ok_or_else(|| CURSOR.damaged())?;
        }
        // One row more than the page tells whether another page follows.
        let wanted = limit.map_or(usize::MAX, |limit| limit.saturating_sub(served)).min(size + 1);
        let (mut collected, mut skipped, mut last, mut next_token) = (0, Vec::new(), None, None);
        let mut visit = |cells: &[Option<&[u8]>]| {
            if last.is_some() {
                next_token.get_or_insert_with(|| token_of(cells.iter().copied().take(layout.partition_len)));
                return Ok(());
            }
            let row = collect(&query.picks, cells);
            match &row {
                Ok(()) => collected += 1,
                Err(error) => skipped.push(operation.named(error.clone())),
            }
            if collected == size || skipped.len() == MAX_PAGE_ROWS {
                last = Some(Position::of_row(layout, cells.iter().copied()));
            }
            row
        };
        let mut reader = Reader::new(
            self,
            &query,
            source.into_steps(layout),
            PageSize::collected(&self.executor.server),
            Some(wanted),
        );
        reader.read_all(&query.options.start(&self.executor), &mut visit).await?;

        let next = last.zip(next_token).map(|(last, next_token)| {
            let mut body = Vec::new();
            match &last {
                Position::Row(key, _) if in_partition => {
                    envelope::put_key(&mut body, key.iter().skip(layout.partition_len))
                }
                _ if next_token == last.token() => envelope::put_position(&mut body, &last),
                _ => envelope::put_position(&mut body, &Position::Token(last.token())),
            }
            if limit.is_some() {
                body.put_u64((served + collected) as u64);
            }
            Cursor(Envelope { query: fingerprint, body })
        });
        Ok((next, skipped))
    }
}

/// Refuses a page size that is out of bounds.
pub fn check_page_size(size: usize) -> Result<()> {
    if !(1..=MAX_PAGE_ROWS).contains(&size) {
        return Err(Error::invalid(format!("a page has from 1 row up to the limit of {MAX_PAGE_ROWS} rows")));
    }
    Ok(())
}

/// Narrows the source to the rows after a cursor, and gives the number of rows that count against the limit.
fn advance(layout: &Layout, source: &mut Source, mut body: &[u8], limited: bool, check: CheckKey) -> Option<usize> {
    match source {
        Source::Partition(slice) => {
            let key = envelope::take_key(&mut body, layout, slice.partition.clone(), check)?;
            let side = if slice.reversed { Ordering::Less } else { Ordering::Greater };
            slice.keep(layout, side, key.iter().skip(layout.partition_len).collect());
        }
        Source::Ring(range) => {
            let rest = TokenRange { after: envelope::take_position(&mut body, layout, check)?, end: range.end };
            *range = Some(rest).filter(|rest| range.covers(rest))?;
        }
    }
    let served = if limited { body.try_get_u64().ok()?.try_into().ok()? } else { 0 };
    body.is_empty().then_some(served)
}
