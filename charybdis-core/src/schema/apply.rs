//! Carries out plans, safely from any number of processes at once.
//!
//! DDL has no transactions, so every step ends in a new plan: that finishes what a killed run began, and tells an
//! error that someone else's change caused from one that will stay.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{Either, select};

use super::declared::Schema;
use super::diff::{Context, diff};
use super::lease::Lease;
use super::open::SchemaAt;
use super::plan::{Change, ChangeKind, NoteKind, Plan};
use super::wanted::{Bookkeeping, Wanted};
use super::{SchemaMode, Settings, inspect, lease};
use crate::cql::ddl::Ddl;
use crate::cql::{Effect, ServerInfo};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Call, Executor, Options, agreement, backoff, polling};

/// Reading the schema is given this long even where calls have a tighter deadline.
const SHORTEST_READ_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a process with nothing to apply waits for another's change to reach every node.
const SETTLING_TIME: Duration = Duration::from_secs(5);
const BOOKKEEPING_TIMEOUT: Duration = Duration::from_secs(20);

/// Plans and migrates one keyspace.
#[derive(Clone, Copy)]
pub(crate) struct Migrator<'a> {
    pub executor: &'a Arc<Executor>,
    pub keyspace: &'a str,
    pub settings: &'a Settings,
}

/// A plan, and the schema that it was made for.
pub(super) struct Survey {
    pub plan: Plan,
    pub schema: Arc<SchemaAt>,
}

/// How one try at a plan ended, short of an error.
enum Attempt {
    Ran,
    /// Another process had the lease, or a notice up.
    Waited,
}

/// Makes sure that the keyspace exists.
pub(crate) async fn ensure_keyspace(executor: &Arc<Executor>, keyspace: &str, settings: &Settings) -> Result<()> {
    let migrator = Migrator { executor, keyspace, settings };
    if settings.keyspace_may_be_missing || inspect::replication(&migrator.reading(), keyspace).await?.is_some() {
        return Ok(());
    }
    Box::pin(migrator.migrate(&Schema::new())).await.map(drop)
}

impl<'a> Migrator<'a> {
    pub(crate) async fn plan(self, schema: &Schema) -> Result<Plan> {
        Ok(self.diff(&Wanted::new(schema)?, &*self.read().await?))
    }

    /// Gives the changes that this call made, and the notes that remain.
    pub(crate) async fn migrate(self, schema: &Schema) -> Result<Plan> {
        let wanted = Wanted::new(schema)?;
        let (Survey { plan, schema }, applied) = self.converge(&wanted).await?;
        let tables: Vec<_> = wanted.tables.iter().map(|table| table.spec.name.as_str()).collect();
        self.executor.learn_replicas(self.keyspace, &tables).await;
        Box::pin(self.record_migration(&wanted, &schema.stored, &applied)).await;
        Box::pin(self.await_builds(&wanted, &schema.stored)).await;
        self.executor.note_migration();
        for note in plan.notes.iter().filter(|note| !matches!(note.kind, NoteKind::Kept | NoteKind::AlreadyGone)) {
            tracing::warn!(object = note.object, "{}", note.detail);
        }
        Ok(Plan { applied: !applied.is_empty(), changes: applied, ..plan })
    }

    pub(crate) async fn mark_lookup_filled(self, table: &str, base: &str) -> Result<()> {
        self.apply_bookkeeping(vec![Bookkeeping::FilledLookup { table: table.to_owned(), base: base.to_owned() }]).await
    }

    /// Makes changes of our own that a service can start without, so they get little time.
    pub(super) async fn keep_books(self, items: Vec<Bookkeeping>) -> Result<()> {
        let settings = &Settings { timeout: self.settings.timeout.min(BOOKKEEPING_TIMEOUT), ..self.settings.clone() };
        Migrator { settings, ..self }.apply_bookkeeping(items).await
    }

    async fn apply_bookkeeping(self, items: Vec<Bookkeeping>) -> Result<()> {
        let nothing = Schema::new();
        let mut wanted = Wanted::new(&nothing)?;
        wanted.bookkeeping = items;
        Box::pin(self.converge(&wanted)).await.map(drop)
    }

    /// Plans and applies until the plan is empty. All DDL is sent from here. Gives the last survey, and the changes made.
    async fn converge(self, wanted: &Wanted<'_>) -> Result<(Survey, Vec<Change>)> {
        let mut survey = self.actionable_survey(wanted).await?;
        let (had_changes, mut applied, mut patience) = (!survey.plan.is_empty(), Vec::new(), Patience::new(self));
        while !survey.plan.is_empty() {
            let attempt = Box::pin(self.attempt(wanted, &survey, patience.failures > 0, &mut applied)).await;
            let next = self.actionable_survey(wanted).await?;
            if next.plan.changes == survey.plan.changes {
                patience.endure(attempt, &next.plan).await?;
            } else {
                patience = Patience::new(self);
            }
            survey = next;
        }
        self.settle(&survey).await;
        if had_changes {
            self.executor.forget_schema();
            self.executor.note_migration();
        }
        Ok((survey, applied))
    }

    pub(super) fn briefly(self) -> Call<'a> {
        self.within(SETTLING_TIME)
    }

    pub(super) fn within(self, timeout: Duration) -> Call<'a> {
        self.executor.call(&Options { timeout: Some(timeout), ..Options::system() })
    }

    pub(super) fn ddl(self) -> Ddl<'a> {
        Ddl { server: &self.executor.server, keyspace: self.keyspace }
    }

    pub(super) fn reading(self) -> Call<'a> {
        self.within(self.executor.defaults.timeout.max(SHORTEST_READ_TIMEOUT))
    }

    pub(super) async fn read(self) -> Result<Arc<SchemaAt>> {
        let read_at = Instant::now();
        let schema =
            Arc::new(SchemaAt { stored: Box::pin(inspect::read(&self.reading(), self.keyspace)).await?, read_at });
        self.settings.last_read.remember(self.keyspace, Arc::clone(&schema));
        Ok(schema)
    }

    fn diff(self, wanted: &Wanted<'_>, schema: &SchemaAt) -> Plan {
        let context = Context { server: &self.executor.server, keyspace: self.keyspace, settings: self.settings };
        diff(context, wanted, schema.stored.clone())
    }

    /// The plan for a schema that was read, with all that keeps a service from starting on it among the blockers.
    pub(super) async fn survey_of(self, wanted: &Wanted<'_>, schema: Arc<SchemaAt>) -> Result<Survey> {
        let mut plan = self.diff(wanted, &schema);
        plan.blockers.extend(self.new_lifetimes(wanted, &schema.stored).await?);
        Ok(Survey { plan, schema })
    }

    async fn survey(self, wanted: &Wanted<'_>) -> Result<Survey> {
        self.survey_of(wanted, self.read().await?).await
    }

    /// A survey that is made again if it would end in an error, since the node that answered may be behind the others.
    pub(super) async fn settled_survey(self, wanted: &Wanted<'_>, may_apply: bool) -> Result<Survey> {
        let survey = self.survey(wanted).await?;
        if survey.plan.is_empty() || (may_apply && !survey.plan.is_blocked()) {
            return Ok(survey);
        }
        self.settle(&survey).await;
        self.survey(wanted).await
    }

    /// A survey whose plan is empty or may be applied.
    async fn actionable_survey(self, wanted: &Wanted<'_>) -> Result<Survey> {
        let may_apply = self.settings.mode == SchemaMode::Apply;
        let Survey { plan, schema } = self.settled_survey(wanted, may_apply).await?;
        let plan = match may_apply {
            true => plan.unblocked()?,
            false => plan.require_empty("`SchemaMode::Verify` changes nothing, so apply these first")?,
        };
        Ok(Survey { plan, schema })
    }

    async fn attempt(
        self,
        wanted: &Wanted<'_>,
        survey: &Survey,
        after_failure: bool,
        applied: &mut Vec<Change>,
    ) -> Result<Attempt> {
        let changes = &survey.plan.changes;
        if let Some(change) = changes.first().filter(|change| change.kind == ChangeKind::CreateKeyspace) {
            applied.push(self.create_keyspace(change.clone()).await?);
            return Ok(Attempt::Ran);
        }
        if self.executor.server.serialises_ddl() {
            return self.run_all(changes, None, applied).await;
        }
        survey.schema.stored.lease_comment.iter().try_for_each(|comment| lease::check_format(comment))?;
        // A table is listed a moment before it can be used; creating it again waits for that.
        if survey.schema.stored.lease_comment.is_none() || after_failure {
            self.send(&lease::create_table(self.keyspace)).await?;
            agreement::of_filtered_nodes(&self.briefly()).await;
        }
        let in_context = |error: Error| prefixed(error, "cannot take the schema lease");
        if lease::await_free(&self.within(self.settings.timeout), self.keyspace).await.map_err(in_context)? {
            return Ok(Attempt::Waited);
        }
        let Some(lease) = Lease::take(self.executor, self.keyspace).await.map_err(in_context)? else {
            return Ok(Attempt::Waited);
        };
        let outcome = async {
            let plan_again = async {
                agreement::of_connected_nodes(&self.within(self.settings.timeout)).await?;
                self.survey(wanted).await?.plan.unblocked()
            };
            let plan = holding(Some(&lease), 0, plan_again).await?;
            self.run_all(&plan.changes, Some(&lease), applied).await
        };
        let outcome = outcome.await;
        // The next holder may see other nodes than we do, and must not plan on an older schema.
        holding(Some(&lease), 0, agreement::of_filtered_nodes(&self.briefly())).await;
        lease.release().await;
        outcome
    }

    async fn create_keyspace(self, mut change: Change) -> Result<Change> {
        match (self.run(&change).await, &self.settings.replication, self.settings.tablets) {
            (Err(error), Some(replication), None) if ServerInfo::says_tablets_are_enforced(error.message()) => {
                change.cql = self.ddl().create_keyspace(replication, None);
                self.run(&change).await
            }
            (outcome, ..) => outcome,
        }?;
        Ok(change)
    }

    async fn run_all(self, changes: &[Change], lease: Option<&Lease>, applied: &mut Vec<Change>) -> Result<Attempt> {
        for (step, change) in (1..).zip(changes) {
            if let Some(lease) = lease {
                lease.renew(step).await?;
            }
            if !change.needs_notice() || !self.executor.server.needs_catalog() {
                holding(lease, step, self.run(change)).await?;
            } else if self.await_notices().await? {
                return Ok(Attempt::Waited);
            } else {
                Box::pin(self.with_notice(self.run(change))).await?;
            }
            applied.push(change.clone());
        }
        Ok(Attempt::Ran)
    }

    async fn run(self, change: &Change) -> Result<()> {
        tracing::info!(object = change.object, "{}", change.summary);
        for hazard in &change.hazards {
            tracing::warn!(object = change.object, hazard = %hazard.kind, "{}", hazard.detail);
        }
        self.send(&change.cql).await.map_err(|error| prefixed(error, &format!("cannot {}", change.summary)))
    }

    /// Sends one statement, and waits until the nodes have it.
    pub(super) async fn send(self, ddl: &str) -> Result<()> {
        let route = self.executor.cluster().ddl_coordinator();
        Call { route, ..self.within(self.settings.timeout) }.unprepared(ddl, Effect::Unordered).await?;
        // A user's own session may not wait by itself.
        agreement::of_connected_nodes(&self.within(self.settings.timeout)).await
    }

    /// `system_schema` shows a change before every node can serve it, so this briefly waits for one that is under way.
    /// A cluster in trouble must not keep a service from starting, so it cannot fail.
    async fn settle(self, survey: &Survey) {
        let outcome = async {
            if survey.schema.stored.lease_comment.is_some() {
                lease::await_current_step(&self.briefly(), self.keyspace).await?;
            }
            agreement::of_connected_nodes(&self.briefly()).await
        };
        if let Err(error) = outcome.await {
            tracing::debug!(%error, "going on without knowing that every node has the schema");
        }
    }
}

/// Runs `work` and keeps the lease, if there is one, from running out meanwhile.
async fn holding<T>(lease: Option<&Lease>, step: usize, work: impl Future<Output = T>) -> T {
    let Some(lease) = lease else { return work.await };
    match select(pin!(work), pin!(lease.keep(step))).await {
        Either::Left((done, _)) => done,
        Either::Right((never, _)) => never,
    }
}

fn prefixed(error: Error, context: &str) -> Error {
    let message = format!("{context}: {}", error.message());
    error.with_message(message)
}

/// Decides how long to go on while the plan stays the same.
struct Patience<'a> {
    call: Call<'a>,
    timeout: Duration,
    failures: usize,
    pauses: Box<dyn Iterator<Item = Duration> + Send>,
}

impl<'a> Patience<'a> {
    fn new(migrator: Migrator<'a>) -> Self {
        let (timeout, pauses) = (migrator.settings.timeout, backoff(Duration::from_millis(25), Duration::from_secs(1)));
        Self { call: migrator.within(timeout), timeout, failures: 0, pauses: Box::new(pauses) }
    }

    /// Pauses before the next attempt, or gives the error to end with.
    async fn endure(&mut self, attempt: Result<Attempt>, plan: &Plan) -> Result<()> {
        let error = match attempt {
            Ok(Attempt::Waited) if self.call.pause(&mut polling()).await => {
                return Ok(());
            }
            Ok(Attempt::Waited) => {
                let message = format!(
                    "another process has held the schema lease, or kept changing the schema, for {:?}; try again, or raise `schema_timeout`",
                    self.timeout
                );
                return Err(Error::new(ErrorKind::Timeout, message));
            }
            Ok(Attempt::Ran) => {
                let message = format!("the server accepted these statements to no effect:\n{}", plan.to_cql());
                plan.clone().into_error(message)
            }
            Err(error) => error,
        };
        self.failures += 1;
        let (tries, kind) = match error.kind() {
            _ if ServerInfo::says_retry_later(error.message()) => (usize::MAX, ErrorKind::Schema),
            ErrorKind::Unauthorized => (1, ErrorKind::Unauthorized),
            ErrorKind::InvalidRequest | ErrorKind::Schema => (4, ErrorKind::Schema),
            // Each of these has already been tried for a while.
            ErrorKind::Unavailable => (2, ErrorKind::Unavailable),
            other => (8, other),
        };
        if self.failures < tries && self.call.pause(&mut self.pauses).await {
            Ok(())
        } else {
            Err(error.with_kind(kind))
        }
    }
}
