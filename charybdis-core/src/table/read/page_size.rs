//! Chooses how many rows to ask for, so that a page has about a given size in bytes. Cassandra cuts pages by rows only.

use std::sync::Arc;

use crate::codec::Cells;
use crate::cql::ServerInfo;
use crate::error::Result;
use crate::exec::{Call, PagingState, Prepared, Rows, met_too_many_tombstones};

/// The driver's own page size.
pub(crate) const MOST_ROWS: usize = 5000;
/// A page has at most this many times the rows seen so far, since a few rows say little about the rest.
const GROWTH: usize = 32;
/// A page with too many tombstones is asked for again, this many times shorter.
const SHRINKAGE: usize = 8;
/// The rows of the first page and the bytes of later pages of a stream, of which about three are in memory.
const STREAMED: (usize, usize) = (128, 1 << 20);
/// The same for a read whose rows all stay in memory anyway.
const COLLECTED: (usize, usize) = (1024, 4 << 20);
/// The size of a page counts the rows that the filter drops too.
const FEWEST_FILTERED_ROWS: usize = 500;
/// How large a scan takes a row to be until it has seen some.
const ASSUMED_ROW_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) struct PageSize {
    rows: usize,
    /// Lowered when a page has had too many tombstones.
    ceiling: usize,
    target_bytes: usize,
    rows_seen: usize,
    /// `None` keeps the size as it is.
    growth: Option<usize>,
}

impl PageSize {
    fn new(rows: usize, target_bytes: usize) -> Self {
        Self { rows, ceiling: MOST_ROWS, target_bytes, rows_seen: 0, growth: Some(GROWTH) }
    }

    fn starting(server: &ServerInfo, (first_rows, target_bytes): (usize, usize)) -> Self {
        Self::new(if server.caps_page_bytes() { MOST_ROWS } else { first_rows }, target_bytes)
    }

    /// For a read that must stay in bounded memory.
    pub(crate) fn streamed(server: &ServerInfo) -> Self {
        Self::starting(server, STREAMED)
    }

    /// For a read that is usually over after one request.
    pub(crate) fn collected(server: &ServerInfo) -> Self {
        Self::starting(server, COLLECTED)
    }

    /// For one of many readers, which may hold about this many bytes.
    pub(crate) fn sharing(server: &ServerInfo, bytes: usize) -> Self {
        let target_bytes = bytes.min(STREAMED.1);
        let first_rows = if server.caps_page_bytes() { COLLECTED.0 } else { (target_bytes / ASSUMED_ROW_BYTES).max(2) };
        Self::new(first_rows, target_bytes)
    }

    /// For a statement that the server filters, and whose pages must not grow. The server bounds their bytes. The rows
    /// that are still wanted only fall, so the size never rises from one page to the next.
    pub(crate) fn filtered(wanted: usize) -> Self {
        Self { growth: None, ..Self::new(wanted.clamp(FEWEST_FILTERED_ROWS, MOST_ROWS), 0) }
    }

    /// For one statement that may filter, and whose `LIMIT` is not known. Cassandra starts again from the first row when
    /// a later page has room for the whole limit, so its pages grow only to the number of rows already sent.
    pub(crate) fn for_any_statement(self, server: &ServerInfo) -> Self {
        Self { growth: (!server.loses_rows_if_filtered_pages_grow()).then_some(1), ..self }
    }

    /// How many rows the next page is asked for, if at most this many are wanted.
    pub(crate) fn next(&self, most: usize) -> usize {
        self.rows.min(self.ceiling).min(most)
    }

    /// Reads a page of at most `most` rows, and adapts to it.
    pub(crate) async fn read(
        &mut self,
        call: &Call<'_>,
        statement: &Arc<Prepared>,
        values: &Cells,
        most: usize,
        state: &PagingState,
    ) -> Result<(Rows, Option<PagingState>)> {
        let (page, next) = loop {
            match call.page(statement, values, self.next(most), state).await {
                Err(error) if self.next(most) > 1 && met_too_many_tombstones(&error) => {
                    self.ceiling = self.next(most).div_ceil(SHRINKAGE);
                }
                outcome => break outcome?,
            }
        };
        self.learn_from(page.len(), page.byte_len());
        // Only ScyllaDB sends such a page, and it caps pages at 1 MiB itself. Small ones would crawl over dropped rows.
        if next.is_some() && page.len() == 0 && self.growth.is_some() {
            self.rows = MOST_ROWS;
        }
        Ok((page, next))
    }

    fn learn_from(&mut self, rows: usize, bytes: usize) {
        let Some((each, growth)) = bytes.checked_div(rows).zip(self.growth) else { return };
        self.rows_seen = self.rows_seen.saturating_add(rows);
        let fitting = self.target_bytes / each.max(1);
        self.rows = fitting.min(self.rows_seen.saturating_mul(growth).max(self.rows)).clamp(1, MOST_ROWS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(row_bytes: &[usize]) -> Vec<usize> {
        let mut size = PageSize::sharing(&ServerInfo::cassandra(), 1 << 20);
        let mut next = |bytes: &usize| {
            let asked = size.rows;
            size.learn_from(asked, asked * bytes);
            asked
        };
        row_bytes.iter().map(&mut next).collect()
    }

    #[test]
    fn follows_the_size_of_the_rows() {
        assert_eq!(sizes(&[100, 100, 100, 100]), [16, 512, 5000, 5000]);
        assert_eq!(sizes(&[100_000, 100_000, 100, 100]), [16, 10, 10, 1152]);
        assert_eq!(sizes(&[8 << 20, 8 << 20]), [16, 1]);
    }
}
