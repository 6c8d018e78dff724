//! Reads that give cells rather than structs, for the table's own upkeep.

use std::sync::Arc;

use super::multi_get::Found;
use super::multi_get::keys::Keys;
use super::options::ReadOptions;
use super::output::{Output, Picks};
use super::page_size::PageSize;
use super::query::slice::Slice;
use super::query::token_range::TokenRange;
use super::query::{Query, Source};
use super::reader::{CheckedQuery, Reader, Steps};
use super::scan::ScanStream;
use crate::codec::Cells;
use crate::cql::read::{Leading, Selection, Selector};
use crate::error::Result;
use crate::exec::{Call, Options};
use crate::table::core::TableCore;

/// The rows of one partition, page by page.
pub(crate) struct PartitionPages<'a>(Reader<'a>);

impl TableCore {
    /// Gives `found` the cells of all columns of each row that exists, with the position of its key, in any order.
    pub(crate) async fn get_cells(&self, call: &Call<'_>, keys: &[Cells], found: Found<'_>) -> Result<()> {
        let mut packed = Keys::new(&self.layout);
        keys.iter().for_each(|key| packed.push(key));
        self.multi_get(call, &ReadOptions::default(), &Selection::default(), &packed, found).await
    }

    /// Scans the table for the cells of all columns, followed by `extra`. The timeout applies to each request.
    pub(crate) fn scan_cells(
        self: &Arc<Self>,
        verb: &'static str,
        options: Options,
        extra: Vec<Selector>,
    ) -> ScanStream<Cells> {
        let mut query = Query::new(verb, Ok(Source::Ring(TokenRange::WHOLE)));
        query.options.call = options;
        let picks = Picks::of(Selection { leading: Leading::Row, extra });
        ScanStream::new(self, query, Output { picks, decode: |row| Ok(row.cells.iter().copied().collect()) }, None)
    }

    /// Reads a whole partition in order.
    pub(crate) fn partition_cells(&self, partition: Cells) -> PartitionPages<'_> {
        let mut steps = Steps::default();
        steps.read_slice_first(&self.layout, Slice::of(partition));
        PartitionPages(Reader::new(self, &WHOLE_ROWS, steps, PageSize::streamed(&self.executor.server), None))
    }
}

static WHOLE_ROWS: std::sync::LazyLock<CheckedQuery> = std::sync::LazyLock::new(CheckedQuery::default);

impl PartitionPages<'_> {
    /// The cells of all columns of the next rows, of which there may be none; `None` after the last page.
    pub(crate) async fn next(&mut self, call: &Call<'_>) -> Result<Option<Vec<Cells>>> {
        if self.0.is_done() {
            return Ok(None);
        }
        let mut rows = Vec::new();
        let mut visit = |cells: &[Option<&[u8]>]| {
            rows.push(cells.iter().copied().collect());
            Ok(())
        };
        self.0.read_page(call, &mut visit).await?;
        Ok(Some(rows))
    }
}
