//! Reads a query's rows in order, one page of the server's at a time.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::options::ReadOptions;
use super::output::{Decode, Picks, or_skip};
use super::page_size::PageSize;
use super::query::filter::{Filter, Sent};
use super::query::markers;
use super::query::slice::{Block, Slice};
use super::query::token_range::{Position, TokenRange};
use crate::codec::{Cells, Layout};
use crate::cql::read::{Leading, Relation, Select, Selection};
use crate::error::Result;
use crate::exec::{Call, Operation, PagingState, Rows, token_of};
use crate::spec::ColumnKind;
use crate::table::core::TableCore;

/// Takes the cells of a row.
pub(crate) type Visit<'a> = &'a mut (dyn FnMut(&[Option<&[u8]>]) -> Result<()> + Send);

/// What all statements of a read share.
#[derive(Default)]
pub(crate) struct CheckedQuery {
    pub options: ReadOptions,
    pub picks: Picks,
    /// Each filter, and the position of its column in a row of the result.
    pub filters: Vec<(Filter, usize)>,
    /// The position in the spec of the index that answers the first filter.
    pub index: Option<usize>,
    /// Whether the read names a partition.
    pub in_partition: bool,
}

impl CheckedQuery {
    /// Decodes a row for a stream, in which a row that does not decode is an item too, unless the reader is to skip it.
    #[inline]
    pub(crate) fn stream_item<R>(
        &self,
        layout: &Layout,
        cells: &[Option<&[u8]>],
        decode: Decode<R>,
        operation: Operation<'_>,
    ) -> Result<Result<R>> {
        match self.picks.decode(layout, cells, decode) {
            Err(error) if self.options.skips_undecodable => Err(error),
            row => Ok(row.map_err(|error| operation.failed(error))),
        }
    }
}

/// What is left to read. The next step is the last.
#[derive(Clone, Default)]
pub(crate) struct Steps(SmallVec<Step, 1>);

#[derive(Clone)]
enum Step {
    Block(Block),
    /// The partitions that have the same token as this one and come after it. There are hardly ever any.
    TokenCollisions(Cells, i64),
    /// The partitions whose token is above the first and at most the second.
    Tokens(i64, i64),
    Started(Box<PagedStatement>),
}

/// A statement, and how far it has been read.
#[derive(Clone)]
struct PagedStatement {
    shape: Select,
    values: Cells,
    state: PagingState,
    /// Rows up to this token are to be dropped.
    floor: Option<i64>,
    /// The one partition whose rows are wanted, if the statement names only its token.
    partition: Option<Cells>,
    /// Whether an index answers it.
    searches: bool,
    /// How far a read of an index has come in earlier pages.
    reached: Option<Position>,
}

impl PagedStatement {
    /// Whether the rows with this partition key come although they are not wanted.
    fn passes_over<'a>(&self, key: impl ExactSizeIterator<Item = Option<&'a [u8]>> + Clone) -> bool {
        self.floor.is_some_and(|floor| token_of(key.clone()) <= floor)
            || self.partition.as_ref().is_some_and(|partition| partition.iter().zip(key).any(|(a, b)| a != b))
    }
}

impl Steps {
    pub(crate) fn read_slice_first(&mut self, layout: &Layout, slice: Slice) {
        slice.into_blocks(layout, |block| self.0.push(Step::Block(block)));
    }

    pub(crate) fn read_range_first(&mut self, layout: &Layout, range: TokenRange) {
        let token = range.after.token();
        if token < range.end {
            self.0.push(Step::Tokens(token, range.end));
        }
        if let Position::Row(key, _) = range.after {
            self.0.push(Step::TokenCollisions(key.iter().take(layout.partition_len).collect(), token));
            self.read_rest_of_partition_first(layout, &key);
        }
    }

    fn read_rest_of_partition_first(&mut self, layout: &Layout, after: &Cells) {
        let mut rest = Slice::of(after.iter().take(layout.partition_len).collect());
        rest.keep(layout, Ordering::Greater, after.iter().skip(layout.partition_len).collect());
        self.read_slice_first(layout, rest);
    }
}

pub(crate) struct Reader<'a> {
    core: &'a TableCore,
    query: &'a CheckedQuery,
    pub steps: Steps,
    size: PageSize,
    /// How many more rows to hand out. The client counts, since ScyllaDB's indexes can exceed a `LIMIT`.
    wanted: usize,
    /// Whether a page of `wanted` rows has proved too few.
    has_dropped: bool,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        core: &'a TableCore,
        query: &'a CheckedQuery,
        steps: Steps,
        size: PageSize,
        limit: Option<usize>,
    ) -> Self {
        Self { core, query, steps, size, wanted: limit.unwrap_or(usize::MAX), has_dropped: false }
    }

    pub(crate) fn page_size(&self) -> PageSize {
        self.size
    }

    pub(crate) fn is_at_limit(&self) -> bool {
        self.wanted == 0
    }

    pub(crate) fn is_done(&self) -> bool {
        self.is_at_limit() || self.steps.0.is_empty()
    }

    pub(crate) async fn read_all(&mut self, call: &Call<'_>, visit: Visit<'_>) -> Result<()> {
        while !self.is_done() {
            self.read_page(call, visit).await?;
        }
        Ok(())
    }

    /// Sends one request, and hands out its rows, of which there may be none. After an error the reader is useless.
    pub(crate) async fn read_page(&mut self, call: &Call<'_>, visit: Visit<'_>) -> Result<()> {
        let core = self.core;
        if let Some(index) = self.query.index {
            core.require_index(call, index).await?;
        }
        let mut request = match self.steps.0.pop() {
            None => return Ok(()),
            Some(Step::TokenCollisions(partition, token)) => {
                return Box::pin(self.find_token_collisions(call, partition, token)).await;
            }
            Some(Step::Block(block)) => self.start_block(block),
            Some(Step::Tokens(above, end)) => self.start_tokens(above, end),
            Some(Step::Started(request)) => *request,
        };
        let statement = core.read_statement(call, &request.shape).await?;
        // Cassandra starts again from the first row when a later page has room for the whole `LIMIT`.
        let most = if self.has_dropped && !request.shape.limited { usize::MAX } else { self.wanted };
        let (wanted, size) = (self.wanted, self.size.next(most));
        let mut fixed = PageSize::filtered(wanted);
        let must_not_grow = request.shape.filtering && core.executor.server.loses_rows_if_filtered_pages_grow();
        let (sizer, most) = if must_not_grow { (&mut fixed, usize::MAX) } else { (&mut self.size, most) };
        let (page, next) = sizer.read(call, &statement, &request.values, most, &request.state).await?;
        self.hand_out(&page, &request, visit)?;
        match next {
            _ if self.is_at_limit() => Ok(()),
            None => self.confirm_end(request, &page),
            Some(state) => {
                self.has_dropped |= wanted - self.wanted < size;
                request.state = state;
                self.continue_later(request, &page)
            }
        }
    }

    fn hand_out(&mut self, page: &Rows, request: &PagedStatement, visit: Visit<'_>) -> Result<()> {
        let (layout, query) = (&*self.core.layout, self.query);
        // A partition that has only static cells, even ones that the struct lacks, comes as a row with no clustering key.
        let may_be_rowless = layout.key_len > layout.partition_len && query.picks.selection.leading != Leading::Count;
        page.for_each(|cells| {
            let cell = |position: usize| cells.get(position).copied().flatten();
            let is_dropped = self.wanted == 0
                || (may_be_rowless && cell(layout.partition_len).is_none())
                || request.passes_over(cells.iter().copied().take(layout.partition_len))
                || !query.filters.iter().all(|(filter, position)| filter.accepts(layout, cell(*position)));
            if is_dropped {
                return Ok(());
            }
            self.wanted -= usize::from(or_skip(visit(cells), query.options.skips_undecodable)?.is_some());
            Ok(())
        })
    }

    /// The kind of the column whose index the read uses.
    fn indexed_kind(&self) -> Option<ColumnKind> {
        let (filter, _) = self.query.index.and(self.query.filters.first())?;
        Some(self.core.layout.columns().get(filter.column)?.kind)
    }

    /// The position of a page's last row, unless that was read before.
    fn last_position(&self, request: &PagedStatement, page: &Rows) -> Result<Option<Position>> {
        let (layout, mut left, mut last) = (&*self.core.layout, page.len(), None);
        page.for_each(|cells| {
            left = left.saturating_sub(1);
            let is_wanted = || !request.passes_over(cells.iter().copied().take(layout.partition_len));
            if left == 0 && cells.iter().take(layout.key_len).all(Option::is_some) && is_wanted() {
                last = Some(Position::of_row(layout, cells.iter().copied()));
            }
            Ok(())
        })?;
        Ok(last)
    }

    /// The kind of the column whose index answers this statement.
    fn searched_kind(&self, request: &PagedStatement) -> Option<ColumnKind> {
        self.indexed_kind().filter(|_| request.searches)
    }

    fn continue_later(&mut self, mut request: PagedStatement, page: &Rows) -> Result<()> {
        let kind = self.searched_kind(&request);
        let last = if kind.is_some() { self.last_position(&request, page)? } else { None };
        // An index on a key or static column points at whole partitions. When a page ends inside one, ScyllaDB skips
        // the rest of it, so that is read from the table instead.
        let unfinished = last.clone().filter(|_| kind != Some(ColumnKind::Regular));
        request.floor = unfinished.as_ref().map(Position::token).or(request.floor);
        request.reached = unfinished.as_ref().map(|last| Position::Token(last.token())).or(last).or(request.reached);
        self.steps.0.push(Step::Started(Box::new(request)));
        if let Some(last) = unfinished {
            self.steps.read_range_first(&self.core.layout, TokenRange { end: last.token(), after: last });
        }
        Ok(())
    }

    /// Searches again after the last row of an index read that the server may have ended early. One on the partition
    /// key cannot start anywhere but at the beginning.
    fn confirm_end(&mut self, request: PagedStatement, page: &Rows) -> Result<()> {
        let is_doubtful = match self.searched_kind(&request) {
            Some(ColumnKind::Static) => true,
            Some(ColumnKind::Regular | ColumnKind::Clustering(_)) => request.state.as_bytes_slice().is_some(),
            Some(ColumnKind::PartitionKey) | None => false,
        };
        if !is_doubtful || !self.core.executor.server.may_end_index_reads_early() {
            return Ok(());
        }
        let Some(after) = self.last_position(&request, page)?.or(request.reached) else { return Ok(()) };
        self.steps = Steps::default();
        match &after {
            Position::Row(key, _) if self.query.in_partition => {
                self.steps.read_rest_of_partition_first(&self.core.layout, key)
            }
            _ => self.steps.read_range_first(&self.core.layout, TokenRange { after, ..TokenRange::WHOLE }),
        }
        Ok(())
    }

    fn new_shape(&self) -> Select {
        Select { selection: self.query.picks.selection.clone(), ..Select::default() }
    }

    /// Whether a statement that names a partition could be answered from another index than the read's.
    fn could_switch_index(&self) -> bool {
        let index = self.query.index.and_then(|index| self.core.spec().indexes.get(index));
        index.is_some_and(|index| !index.local) && self.core.executor.server.may_switch_index()
    }

    fn start_block(&mut self, mut block: Block) -> PagedStatement {
        let mut shape = self.new_shape();
        // No index but the global one can answer a search by token.
        if self.could_switch_index()
            && self.indexed_kind() == Some(ColumnKind::Regular)
            && let Some(partition) = block.whole_partition()
        {
            let (token, mut values) = (token_of(partition.iter()), Cells::default());
            restrict_tokens(&mut shape, &mut values, token.saturating_sub(1), token);
            return PagedStatement { partition: Some(partition.clone()), ..self.complete(shape, values, None) };
        }
        let (values, more) = block.next_statement(&self.core.layout, &mut shape);
        if more {
            self.steps.0.push(Step::Block(block));
        }
        self.complete(shape, values, None)
    }

    fn start_tokens(&self, above: i64, end: i64) -> PagedStatement {
        let (mut shape, mut values) = (self.new_shape(), Cells::default());
        let is_whole_index = self.query.index.is_some() && above == i64::MIN;
        // ScyllaDB refuses a relation on the token beside one on a column of the partition key.
        if is_whole_index || self.indexed_kind() == Some(ColumnKind::PartitionKey) {
            return self.complete(shape, values, (!is_whole_index).then_some(above));
        }
        restrict_tokens(&mut shape, &mut values, above, end);
        self.complete(shape, values, None)
    }

    /// Adds what follows the relations on the key.
    fn complete(&self, mut shape: Select, mut values: Cells, floor: Option<i64>) -> PagedStatement {
        let in_partition = shape.equal_keys > 0;
        let on_clustering = in_partition && !shape.relations.is_empty();
        let (avoids_index, mut searches) = (in_partition && self.could_switch_index(), false);
        for (filter, _) in &self.query.filters {
            if filter.sent == Sent::Never || (filter.sent == Sent::AcrossPartitions && in_partition) {
                continue;
            }
            if !avoids_index {
                filter.predicate.send(filter.column, &mut shape, &mut values);
                searches = self.query.index.is_some();
                shape.filtering = !searches || on_clustering;
            } else if let Some(range) = filter.as_range(&self.core.layout) {
                range.send(filter.column, &mut shape, &mut values);
                shape.filtering = true;
            }
        }
        // The server counts rows before the client drops any.
        let drops_rows =
            !self.query.filters.is_empty() || self.query.options.skips_undecodable || self.core.layout.has_statics;
        if in_partition && !drops_rows {
            markers::limit(&mut shape, &mut values, self.wanted);
        }
        self.query.options.finish(&self.core.executor.server, &mut shape, &mut values);
        PagedStatement { shape, values, state: PagingState::start(), floor, partition: None, searches, reached: None }
    }

    async fn find_token_collisions(&mut self, call: &Call<'_>, partition: Cells, token: i64) -> Result<()> {
        let core = self.core;
        let mut shape = Select { selection: Selection::of(Leading::Partition), ..Select::default() };
        let mut values = Cells::default();
        restrict_tokens(&mut shape, &mut values, token.saturating_sub(1), token);
        self.query.options.finish(&core.executor.server, &mut shape, &mut values);
        let mut keys = Vec::new();
        call.execute(&*core.read_statement(call, &shape).await?, &values).await?.for_each(|cells| {
            keys.push(cells.iter().copied().collect::<Cells>());
            Ok(())
        })?;
        for key in keys.into_iter().rev().filter(|key| stored_order(key, &partition).is_gt()) {
            self.steps.read_slice_first(&core.layout, Slice::of(key));
        }
        Ok(())
    }
}

fn restrict_tokens(shape: &mut Select, values: &mut Cells, above: i64, end: i64) {
    shape.relations.push(Relation::Tokens);
    values.extend([Some(&above.to_be_bytes()[..]), Some(&end.to_be_bytes()[..])]);
}

/// Partitions with one token are ordered by their stored keys, in which each of several parts follows its length.
fn stored_order(a: &Cells, b: &Cells) -> Ordering {
    fn parts(key: &Cells) -> impl Iterator<Item = (usize, &[u8])> {
        key.iter().flatten().map(|part| (if key.len() > 1 { part.len() } else { 0 }, part))
    }
    parts(a).cmp(parts(b))
}
