//! CQL that you write yourself, with bound values and typed rows.

mod rows;
mod values;

use std::sync::Arc;

pub use rows::FromRow;
pub use values::Bind;

use super::Database;
use crate::codec::Cells;
use crate::cql::raw::RawStatement;
use crate::cql::{Effect, ServerInfo};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Call, Operation, Options, PagingState, Prepared, Rows};
use crate::table::RowStream;
use crate::table::builder::{Pending, call_options};
use crate::table::read::page_size::PageSize;

/// A statement of your own. Await it to run it, or ask for its [`rows`](Self::rows).
#[must_use = "a statement does nothing until it is awaited"]
pub struct Cql {
    database: Database,
    statement: Result<RawStatement>,
    values: Vec<Box<dyn values::Unencoded>>,
    options: Options,
}

impl Database {
    /// Starts a statement that you write yourself, for whatever the typed calls do not cover.
    ///
    /// Write `{keyspace}.table` for a table of this database's keyspace, and `?` for each value. The statement is
    /// prepared once, so keep values out of its text. Reads are retried within the deadline. A write is sent again only
    /// if it surely was not applied, unless it is marked [`idempotent`](Cql::idempotent). Writes sent this way bypass
    /// hooks and lookups.
    ///
    /// # Errors
    /// [`InvalidRequest`](ErrorKind::InvalidRequest) if the server refuses the statement or a value does not have its
    /// marker's type, and [`ConditionFailed`](ErrorKind::ConditionFailed) if its `IF` does not hold.
    pub fn cql(&self, text: impl AsRef<str>) -> Cql {
        let statement = RawStatement::new(text.as_ref(), || self.required_keyspace().map(|keyspace| &**keyspace));
        Cql { database: self.clone(), statement, values: Vec::new(), options: Options::default() }
    }
}

impl Cql {
    call_options!(options);

    /// Gives the next `?` its value.
    pub fn bind<const IS_BORROWED: bool>(mut self, value: impl Bind<IS_BORROWED>) -> Self {
        self.values.push(Box::new(value.into_owned()));
        self
    }

    /// Declares that this write leaves the same state if it runs twice, so that it is retried as an `upsert` is.
    /// Counter updates and list appends do not. It has no effect on a conditional write.
    pub fn idempotent(mut self) -> Self {
        if let Ok(RawStatement { effect: effect @ Effect::WriteOnce, .. }) = &mut self.statement {
            *effect = Effect::Write;
        }
        self
    }

    /// Runs a read, and gives the rows of all its pages.
    ///
    /// # Errors
    /// [`Decode`](ErrorKind::Decode) if the result's columns do not fit `R`.
    pub fn rows<R: FromRow>(self) -> Pending<'static, Vec<R>> {
        Box::pin(self.run(async |run| run.collect(usize::MAX).await))
    }

    /// Runs a read, and gives its first row.
    pub fn first<R: FromRow>(self) -> Pending<'static, Option<R>> {
        Box::pin(self.run(async |run| Ok(run.collect(1).await?.pop())))
    }

    /// Runs a read, and gives its rows one by one. The deadline applies to each request.
    pub fn stream<R: FromRow>(self) -> RowStream<R> {
        RowStream::new(|pages| {
            self.run(async move |run| {
                let mut read = run.start_read(&run.call(), PageSize::streamed).await?;
                while let Some(page) = read.next(&run.call(), usize::MAX).await? {
                    let named = |row: Result<R>| row.map_err(|error| operation(&run.database).failed(error));
                    pages.send(rows::decode(&page)?.into_iter().map(named).collect()).await.ok();
                }
                Ok(())
            })
        })
    }

    async fn run<T>(self, work: impl AsyncFnOnce(Run) -> Result<T>) -> Result<T> {
        let Self { database, statement, values, options } = self;
        let named = database.clone();
        operation(&named).run(async move { work(Run { database, statement: statement?, values, options }).await }).await
    }
}

impl IntoFuture for Cql {
    type Output = Result<()>;
    type IntoFuture = Pending<'static, ()>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run(async |run| run.execute().await))
    }
}

fn operation(database: &Database) -> Operation<'_> {
    Operation { verb: "cql", keyspace: database.keyspace().unwrap_or_default(), table: "" }
}

/// A statement that is ready to be sent.
struct Run {
    database: Database,
    statement: RawStatement,
    values: Vec<Box<dyn values::Unencoded>>,
    options: Options,
}

/// A read, and how far it has come.
struct Read {
    statement: Arc<Prepared>,
    values: Cells,
    size: PageSize,
    state: Option<PagingState>,
}

impl Run {
    fn call(&self) -> Call<'_> {
        self.database.executor.call(&self.options)
    }

    async fn bind(&self, call: &Call<'_>) -> Result<(Arc<Prepared>, Cells)> {
        let (cache, key) =
            (&self.database.executor.raw_statements, (self.statement.text.clone(), self.statement.effect));
        let encode = |statement: Arc<Prepared>| {
            values::encode(&self.values, &statement.markers()?).map(|values| (statement, values))
        };
        // Markers keep the types that they had when they were prepared, so a misfit may only mean an older schema.
        if let Some(Ok(bound)) = cache.get(&key).map(encode) {
            return Ok(bound);
        }
        let statement = Arc::new(Box::pin(call.prepare_raw(&key.0, key.1)).await?);
        cache.insert(key, Arc::clone(&statement));
        encode(statement)
    }

    async fn execute(&self) -> Result<()> {
        let (call, RawStatement { text, effect, is_data, has_password, .. }) = (self.call(), &self.statement);
        if *effect == Effect::Read {
            return self.start_read(&call, PageSize::collected).await?.next(&call, self.room_for(1)).await.map(drop);
        }
        if !is_data && self.values.is_empty() {
            let outcome = call.unprepared(text, *effect).await;
            self.database.executor.forget_schema();
            self.database.evolution.last_read.forget();
            return outcome.map(drop).map_err(|error| match has_password {
                true => error.with_message("the statement failed; the error's source has the reason"),
                false => error,
            });
        }
        if !is_data {
            return Err(Error::invalid("only reads and writes of data take bound values"));
        }
        let (statement, values) = self.bind(&call).await?;
        let reply = call.execute(&statement, &values).await?;
        match *effect != Effect::Conditional || reply.applied()? {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::ConditionFailed, "the statement's condition does not hold")),
        }
    }

    async fn start_read(&self, call: &Call<'_>, size: fn(&ServerInfo) -> PageSize) -> Result<Read> {
        if self.statement.effect != Effect::Read {
            return Err(Error::invalid("only a read gives rows; await the statement itself to run a write"));
        }
        let (statement, values) = self.bind(call).await?;
        let size = size(self.database.server()).for_any_statement(self.database.server());
        Ok(Read { statement, values, size, state: Some(PagingState::start()) })
    }

    /// The largest page worth asking for. Cassandra aggregates in steps of the page's size, however few rows result.
    fn room_for(&self, rows: usize) -> usize {
        if self.statement.may_aggregate { usize::MAX } else { rows }
    }

    async fn collect<R: FromRow>(&self, most: usize) -> Result<Vec<R>> {
        let (call, mut all) = (self.call(), Vec::new());
        let mut read = self.start_read(&call, PageSize::collected).await?;
        let mut size = self.room_for(most);
        while all.len() < most
            && let Some(page) = read.next(&call, size).await?
        {
            // One row at a time would crawl over the rows that a filter drops, and a read's pages must not grow.
            if size < usize::MAX && page.len() == 0 && read.state.is_some() {
                (read.state, size) = (Some(PagingState::start()), usize::MAX);
            }
            for row in rows::decode(&page)?.into_iter().take(most - all.len()) {
                all.push(row?);
            }
        }
        Ok(all)
    }
}

impl Read {
    async fn next(&mut self, call: &Call<'_>, most: usize) -> Result<Option<Rows>> {
        let Some(state) = self.state.take() else { return Ok(None) };
        let (page, next) = self.size.read(call, &self.statement, &self.values, most, &state).await?;
        self.state = next;
        Ok(Some(page))
    }
}
