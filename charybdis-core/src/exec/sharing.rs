//! Lets identical reads share a request, so that many readers of one row do not overload its shard.
//!
//! A read only ever joins a request that has not been sent yet, so it sees every write that ended before it began. The
//! first goes out by itself. Those that come while it is unanswered gather and go out as one: as soon as their task runs,
//! or if too many requests are unanswered, when a reply comes.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use quick_cache::DefaultHashBuilder;
use scylla::response::PagingState;
use scylla::statement::Consistency;
use tokio::sync::{Notify, SetOnce};
use tokio::time::{Instant, timeout};
use tracing::Instrument;

use super::prepared::Values;
use super::request::Request;
use super::{Call, Executor, Prepared, Rows};
use crate::codec::Cells;
use crate::cql::Effect;
use crate::error::Result;

/// With one, the readers of a row would each wait out another's round trip.
const MOST_IN_FLIGHT: usize = 2;
/// The longest that gathered reads wait for a reply to the earlier ones.
const LONGEST_GATHERING: Duration = Duration::from_millis(10);
const LOCKS: usize = 16;

type Page = (Rows, Option<PagingState>);

/// The reads that are unanswered, by their hashes.
#[derive(Default)]
pub(super) struct SharedReads {
    hasher: DefaultHashBuilder,
    reads: [Mutex<HashMap<u64, Unanswered, DefaultHashBuilder>>; LOCKS],
}

#[derive(Default)]
struct Unanswered {
    in_flight: usize,
    gathering: Option<Arc<Gathering>>,
}

/// Identical reads that wait to be sent as one.
struct Gathering {
    statement: Arc<Prepared>,
    values: Cells,
    settings: (Option<usize>, Option<Consistency>),
    /// The first reader's.
    deadline: Instant,
    may_go: Notify,
    reply: SetOnce<Option<Result<Page>>>,
}

/// Counts a request as unanswered until it is dropped.
struct InFlight<'a>(&'a SharedReads, u64);

impl SharedReads {
    fn lock(&self, hash: u64) -> MutexGuard<'_, HashMap<u64, Unanswered, DefaultHashBuilder>> {
        self.reads[hash as usize % LOCKS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut reads = self.0.lock(self.1);
        let Some(unanswered) = reads.get_mut(&self.1) else { return };
        unanswered.in_flight -= 1;
        match &unanswered.gathering {
            Some(gathering) => gathering.may_go.notify_one(),
            None if unanswered.in_flight == 0 => drop(reads.remove(&self.1)),
            None => {}
        }
    }
}

/// The task that sends a gathering's request.
struct Sender {
    executor: Arc<Executor>,
    gathering: Arc<Gathering>,
    hash: u64,
}

impl Sender {
    /// Lets no more reads join.
    fn close(&self) -> InFlight<'_> {
        let mut reads = self.executor.shared_reads.lock(self.hash);
        let unanswered = reads.entry(self.hash).or_default();
        unanswered.gathering.take_if(|gathering| Arc::ptr_eq(gathering, &self.gathering));
        unanswered.in_flight += 1;
        InFlight(&self.executor.shared_reads, self.hash)
    }
}

/// If its runtime shuts down first, the readers on other runtimes go on alone.
impl Drop for Sender {
    fn drop(&mut self) {
        if self.gathering.reply.set(None).is_ok() {
            drop(self.close());
        }
    }
}

impl Call<'_> {
    /// Reads the first page of this size, or without one a result that is known to be small.
    pub(crate) async fn shared_read(
        &self,
        statement: &Arc<Prepared>,
        values: &Cells,
        size: Option<usize>,
    ) -> Result<Page> {
        let (shared, settings) = (&self.executor.shared_reads, (size, self.consistency));
        let mut hasher = shared.hasher.build_hasher();
        (Arc::as_ptr(statement).addr(), size, self.consistency.map(|it| it as u16)).hash(&mut hasher);
        values.iter().for_each(|value| value.hash(&mut hasher));
        let hash = hasher.finish();
        let is_same = |it: &Gathering| {
            Arc::ptr_eq(&it.statement, statement) && it.settings == settings && it.values.iter().eq(values.iter())
        };
        let joined = match shared.lock(hash).entry(hash).or_default() {
            Unanswered { gathering: Some(gathering), .. } if is_same(gathering) => Ok((Arc::clone(gathering), false)),
            Unanswered { in_flight: in_flight @ 1.., gathering: none @ None } => {
                let (statement, values, may_go) = (Arc::clone(statement), values.clone(), Notify::new());
                if *in_flight < MOST_IN_FLIGHT {
                    may_go.notify_one();
                }
                let reply = SetOnce::new();
                Ok((
                    Arc::clone(none.insert(Arc::new(Gathering {
                        statement,
                        values,
                        settings,
                        deadline: self.deadline,
                        may_go,
                        reply,
                    }))),
                    true,
                ))
            }
            Unanswered { in_flight, .. } => {
                *in_flight += 1;
                Err(InFlight(shared, hash))
            }
        };
        if let Ok((gathering, is_new)) = &joined {
            if *is_new {
                self.send_when_gathered(Arc::clone(gathering), hash);
            }
            match Box::pin(self.within_deadline(gathering.reply.wait())).await? {
                // That may have been the first reader's deadline, and this one may have more time.
                Some(Err(error)) if error.is_transient() && self.deadline > gathering.deadline + LONGEST_GATHERING => {}
                Some(reply) => return reply.clone(),
                None => {}
            }
        }
        self.first_page(statement, values, size).await
    }

    /// The request has a task of its own, so that no reader can hold it up or cancel it.
    fn send_when_gathered(&self, gathering: Arc<Gathering>, hash: u64) {
        let (route, Self { consistency, serial, started, deadline, .. }) = (self.route.clone(), self.clone());
        let sender = Sender { executor: Arc::clone(self.executor), gathering, hash };
        let send = async move {
            _ = timeout(LONGEST_GATHERING, sender.gathering.may_go.notified()).await;
            let _in_flight = sender.close();
            let (executor, gathering) = (&sender.executor, &sender.gathering);
            let call = Call { executor, consistency, serial, started, deadline, route, timestamp: None };
            let reply = call.first_page(&gathering.statement, &gathering.values, gathering.settings.0).await;
            _ = gathering.reply.set(Some(reply));
        };
        tokio::spawn(send.in_current_span());
    }

    async fn first_page(&self, statement: &Prepared, values: &Cells, size: Option<usize>) -> Result<Page> {
        let (values, start) = (Values::of(values), PagingState::start());
        let page = |size| Request::page(statement, values, size, &start);
        self.run(size.map_or(Request::Unpaged(statement, values), page), Effect::Read).await
    }
}
