//! One attempt at a request: sends it through the driver, and a copy to another node if it is slow and may be repeated.

use std::borrow::Cow;
use std::pin::{Pin, pin};

use futures::future::{Either, select};
use scylla::errors::ExecutionError;
use scylla::response::query_result::QueryResult;
use scylla::response::{PagingState, PagingStateResponse};
use scylla::statement::batch::{Batch, BatchStatement};
use scylla::statement::{Consistency, Statement};
use tokio::task::coop::{cooperative, unconstrained};
use tokio::time::{Instant, timeout_at};

use super::failure::Failure;
use super::prepared::{Bound, Prepared};
use super::request::Request;
use super::routing::Route;
use super::rows::Rows;
use super::{Call, Executor, hedge};
use crate::cql::Effect;
use crate::cql::raw::sets_timeout;
use crate::error::Result;

type Reply = Result<(QueryResult, PagingStateResponse), ExecutionError>;

/// Attempts go round this many coordinators.
const COORDINATORS: usize = 3;

/// What all attempts at a request share.
pub(super) struct Attempt<'a> {
    pub call: &'a Call<'a>,
    pub request: Request<'a>,
    pub effect: Effect,
    pub consistency: Consistency,
    pub timestamp: Option<i64>,
}

impl Attempt<'_> {
    /// Makes one more attempt, after `made` have failed.
    pub(super) async fn make(&self, made: usize) -> Result<Result<(Rows, Option<PagingState>)>, Box<Failure>> {
        let Call { executor, deadline, .. } = *self.call;
        let _slot = match executor.in_flight.try_acquire() {
            Ok(slot) => Some(slot),
            Err(_) => Box::pin(timeout_at(deadline, executor.in_flight.acquire())).await.ok().and_then(Result::ok),
        };
        let sent = Instant::now();
        if sent >= deadline {
            return Err(Failure::not_sent_in_time().into());
        }
        executor.hedge_budget.note_request();
        // Boxed only now, so that a call which waits for a slot stays small.
        let exchange = Box::pin(async move {
            let mut first = pin!(self.send(made));
            let (reply, was_copied) = match timeout_at(deadline.min(sent + hedge::SLOW), &mut first).await {
                Ok(reply) => (reply, false),
                Err(_) => {
                    let hedged = Box::pin(timeout_at(deadline, self.hedged(first, sent, made)));
                    hedged.await.map_err(|_| Failure::unanswered())?
                }
            };
            match reply {
                Ok((reply, paging)) => {
                    let next = paging.into_paging_control_flow().continue_value();
                    Ok(Rows::new(reply).map(|rows| (rows, next)))
                }
                Err(error) => Err(Box::pin(self.failure(error, was_copied)).await),
            }
        });
        // A request takes one unit of its task's budget, not one for each of the driver's channels. Otherwise a task
        // with many requests polls most of them in vain.
        cooperative(unconstrained(exchange)).await
    }

    /// The first reply to a slow request or to its copy, and whether a copy was sent.
    async fn hedged(&self, first: Pin<&mut impl Future<Output = Reply>>, sent: Instant, made: usize) -> (Reply, bool) {
        match select(first, pin!(self.call.until_hedge(self.effect, sent))).await {
            Either::Left((reply, _)) => (reply, false),
            Either::Right(((), first)) => {
                let (Either::Left((reply, _)) | Either::Right((reply, _))) =
                    select(first, Box::pin(self.send(made + 1))).await;
                (reply, true)
            }
        }
    }

    async fn failure(&self, error: ExecutionError, was_copied: bool) -> Box<Failure> {
        let request = self.request;
        let mut failure = Box::new(Failure::of(error, self.effect, &|message| request.redact(message)));
        if failure.is_server_timeout() && request.text().is_some_and(sets_timeout) {
            failure.blame_own_timeout();
        }
        failure.uncertain |= was_copied || (failure.lacks_replicas() && request.applies_piecemeal());
        if failure.needs_new_id() {
            self.prepare_again().await;
        }
        failure
    }

    #[expect(clippy::result_large_err, reason = "it is the driver's, and is boxed once it is sorted")]
    async fn send(&self, made: usize) -> Reply {
        let Self { call, effect, consistency, timestamp, .. } = *self;
        let (Executor { session, router, .. }, skip) = (&**call.executor, made % COORDINATORS);
        let policy = match call.route {
            Route::Usual if skip == 0 || effect == Effect::Read => None,
            _ => Some(call.route.policy(router, skip)),
        };
        // The driver's three kinds of request have the same setters and no trait for them.
        macro_rules! configure {
            ($request:expr) => {{
                $request.set_execution_profile_handle(Some(call.executor.profile_for(effect).clone()));
                $request.set_consistency(consistency);
                $request.set_serial_consistency(Some(call.serial));
                $request.set_load_balancing_policy(policy.clone());
                $request.set_timestamp(timestamp);
            }};
        }
        let as_text = |text: &str| {
            let mut statement = Statement::new(text);
            configure!(statement);
            statement
        };
        let last = |reply| (reply, PagingStateResponse::NoMorePages);
        match self.request {
            Request::Unpaged(prepared, values) | Request::Page(prepared, values, ..) => {
                let page = if let Request::Page(_, _, size, state) = self.request { Some((size, state)) } else { None };
                let Some(mut statement) = prepared.driver().map(Cow::Borrowed) else {
                    let statement = as_text(prepared.text());
                    return match page {
                        None => Box::pin(session.query_unpaged(statement, values)).await.map(last),
                        Some((size, state)) => {
                            Box::pin(session.query_single_page(statement.with_page_size(size), values, state.clone()))
                                .await
                        }
                    };
                };
                let as_prepared = statement.get_consistency() == Some(consistency)
                    && statement.get_serial_consistency() == Some(call.serial);
                if policy.is_some() || !as_prepared {
                    configure!(statement.to_mut());
                } else if timestamp.is_some() {
                    statement.to_mut().set_timestamp(timestamp);
                }
                let Some((size, state)) = page else {
                    return session.execute_unpaged(&statement, values).await.map(last);
                };
                if statement.get_page_size() != size {
                    statement.to_mut().set_page_size(size);
                }
                session.execute_single_page(&statement, values, state.clone()).await
            }
            Request::Batch(kind, members) => {
                let statements = members.iter().map(|Bound { statement, .. }| match statement.driver() {
                    Some(prepared) => BatchStatement::from(prepared.clone()),
                    None => statement.text().into(),
                });
                let mut batch = Batch::new_with_statements(kind, statements.collect());
                configure!(batch);
                let values: Vec<_> = members.iter().map(Bound::all_values).collect();
                session.batch(&batch, values).await.map(last)
            }
            Request::Unprepared(text) => session.query_unpaged(as_text(text), ()).await.map(last),
        }
    }

    /// Gives the request's statements the ids that the server now uses. If that fails, so does the next attempt.
    async fn prepare_again(&self) {
        let mut statements: Vec<&Prepared> = self.request.statements().map(|(statement, _)| statement).collect();
        statements.dedup_by(|a, b| std::ptr::eq(*a, *b));
        for stale in statements {
            if let Ok(fresh) = self.call.prepare_as(stale.text(), stale.effect, stale.is_declared).await {
                stale.replace_with(fresh);
            }
        }
    }
}
