//! A read of many rows as data, with no trace of its Rust types.

pub(crate) mod bounds;
pub(crate) mod filter;
pub(crate) mod markers;
pub(crate) mod predicate;
pub(crate) mod slice;
pub(crate) mod token_range;

use self::predicate::refusal;
use super::options::ReadOptions;
use super::output::Picks;
use super::page_size::PageSize;
use super::query::filter::Filter;
use super::query::slice::Slice;
use super::query::token_range::TokenRange;
use super::reader::{CheckedQuery, Reader, Steps};
use crate::codec::Layout;
use crate::cql::read::Selector;
use crate::error::{Error, Result};
use crate::spec::IndexSpec;
use crate::spec::IndexTarget;
use crate::table::core::TableCore;

/// Takes the cells of a row, and how to find the chosen columns in them.
pub(crate) type Collect<'a> = &'a mut (dyn FnMut(&Picks, &[Option<&[u8]>]) -> Result<()> + Send);

pub(crate) struct Query {
    pub verb: &'static str,
    pub options: ReadOptions,
    pub source: Source,
    pub filters: Vec<Filter>,
    /// The kind of index that answers the first filter.
    pub index: Option<IndexTarget>,
    pub limit: Option<usize>,
    /// How many requests a scan runs at once; `None` scales with the cluster.
    pub concurrency: Option<usize>,
    /// The first mistake in the call's arguments, which waits for the await.
    pub fault: Option<Error>,
}

pub(crate) enum Source {
    Partition(Slice),
    Ring(TokenRange),
}

impl Query {
    pub(crate) fn new(verb: &'static str, source: Result<Source>) -> Self {
        let (source, fault) = match source {
            Ok(source) => (source, None),
            Err(fault) => (Source::Ring(TokenRange::WHOLE), Some(fault)),
        };
        let options = ReadOptions::default();
        Self { verb, options, source, filters: Vec::new(), index: None, limit: None, concurrency: None, fault }
    }

    /// Changes the query, and keeps an error for the await.
    pub(crate) fn change(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) {
        if self.fault.is_none() {
            self.fault = change(self).err();
        }
    }

    /// Whether it reads the table itself, not a partition or an index.
    pub(crate) fn is_scan(&self) -> bool {
        self.index.is_none() && matches!(self.source, Source::Ring(_))
    }

    /// Checks the query, and parts what all its statements share from where they read.
    pub(crate) fn check(mut self, layout: &Layout, mut picks: Picks) -> Result<(CheckedQuery, Source)> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        if self.options.is_serial() && (self.index.is_some() || self.is_scan()) {
            return Err(Error::invalid("a serial read names its partition and uses no index; use `get` or `select`"));
        }
        let sought = self.filters.first().zip(self.index);
        let index = sought.map(|(filter, target)| usable_index(layout, filter, target, &self.source)).transpose()?;
        let with_position = |filter: Filter| {
            let position = picks.selection.include(&layout.spec, Selector::Value(filter.column));
            (filter, position)
        };
        let filters = self.filters.into_iter().map(with_position).collect();
        let in_partition = matches!(self.source, Source::Partition(_));
        Ok((CheckedQuery { options: self.options, picks, filters, index, in_partition }, self.source))
    }
}

impl Source {
    pub(crate) fn into_steps(self, layout: &Layout) -> Steps {
        let mut steps = Steps::default();
        match self {
            Self::Partition(slice) => steps.read_slice_first(layout, slice),
            Self::Ring(range) => steps.read_range_first(layout, range),
        }
        steps
    }
}

impl TableCore {
    /// Hands out all rows of a query in order, under one deadline.
    pub(crate) async fn read_all(&self, query: Query, picks: Picks, collect: Collect<'_>) -> Result<()> {
        let limit = query.limit;
        let (query, source) = query.check(&self.layout, picks)?;
        let mut reader = Reader::new(
            self,
            &query,
            source.into_steps(&self.layout),
            PageSize::collected(&self.executor.server),
            limit,
        );
        reader.read_all(&query.options.start(&self.executor), &mut |cells| collect(&query.picks, cells)).await
    }
}

/// The position in the spec of the index that gives every row that the filter accepts.
fn usable_index(layout: &Layout, filter: &Filter, target: IndexTarget, source: &Source) -> Result<usize> {
    let column = layout.column(filter.column)?;
    if filter.accepts_null {
        let reason = "a null reads as this value, and an index holds no nulls; add `.stored_only()` to leave such rows \
                      out, or use `scan()`";
        return Err(refusal(column, reason));
    }
    let find = |local: bool| {
        let fits = |index: &IndexSpec| index.column == column.name && index.target == target && index.local == local;
        layout.spec.indexes.iter().position(fits)
    };
    let in_partition = matches!(source, Source::Partition(_));
    find(true).filter(|_| in_partition).or_else(|| find(false)).ok_or_else(|| {
        let reason = match target {
            _ if find(true).is_some() => "its index is local; name the partition with `.within(..)`",
            IndexTarget::Whole => "its index is on its elements; search for one of them",
            _ => "it is frozen, so its index is on its whole value; search for that",
        };
        refusal(column, reason)
    })
}
