//! Reads that give cells rather than structs, for the table's own upkeep.

use std::ops::Bound;
use std::sync::Arc;

use super::multi_get::Found;
use super::multi_get::keys::Keys;
use super::options::ReadOptions;
use super::output::{Output, Picks};
use super::page_size::PageSize;
use super::query::predicate::Predicate;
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
        self.get_selected(call, &Selection::default(), keys, found).await
    }

    /// The same for other cells.
    pub(crate) async fn get_selected(
        &self,
        call: &Call<'_>,
        selection: &Selection,
        keys: &[Cells],
        found: Found<'_>,
    ) -> Result<()> {
        let mut packed = Keys::new(&self.layout);
        keys.iter().for_each(|key| packed.push(key));
        self.multi_get(call, &ReadOptions::default(), selection, &packed, found).await
    }

    /// Reads the first rows whose key begins with `prefix`, and whose next column lies within the bounds.
    pub(crate) async fn range_cells(
        &self,
        call: &Call<'_>,
        selection: &Selection,
        prefix: &Cells,
        [start, end]: [&Bound<Vec<u8>>; 2],
        limit: usize,
        found: &mut (dyn FnMut(Cells) + Send),
    ) -> Result<()> {
        let mut slice = Slice::of(prefix.iter().take(self.layout.partition_len).collect());
        let is = |value: &[u8]| Predicate::OneOf { values: [value.to_vec()].into(), or_null: false };
        slice.predicates.extend(prefix.iter().skip(self.layout.partition_len).flatten().map(is));
        if [start, end] != [&Bound::Unbounded; 2] {
            slice.predicates.push(Predicate::Between(start.clone(), end.clone()));
        }
        let mut query = Query { limit: Some(limit), ..Query::new("delete", Ok(Source::Partition(slice))) };
        query.options.call = Options { consistency: call.consistency, serial: None, timeout: Some(call.remaining()) };
        let mut collect = |_: &Picks, cells: &[Option<&[u8]>]| {
            found(cells.iter().copied().collect());
            Ok(())
        };
        self.read_all(query, Picks::of(selection.clone()), &mut collect).await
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
