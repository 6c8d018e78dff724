//! Carries out plans, safely from any number of processes at once.
//!
//! DDL has no transactions, so every step ends in a new plan: that finishes what a killed run began, and tells an
//! error that someone else's change caused from one that will stay.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{Either, select};

use super::declared::Schema;
use super::diff::{Context, diff};
use super::lease::Lease;
use super::plan::{Change, ChangeKind, NoteKind, Plan};
use super::stored::Stored;
use super::wanted::Wanted;
use super::{SchemaMode, Settings, agreement, builds, inspect, lease};
use crate::cql::ddl::Ddl;
use crate::cql::{Effect, ServerInfo};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::readiness::Build;
use crate::exec::{Call, Executor, Options, Route, backoff};
use crate::spec::TableSpec;

/// Reading the schema is given this long even where calls have a tighter deadline.
const SHORTEST_READ_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a process with nothing to apply waits for another's change to reach every node.
const SETTLING_TIME: Duration = Duration::from_secs(5);

/// Plans and migrates one keyspace.
#[derive(Clone, Copy)]
pub(crate) struct Migrator<'a> {
    pub executor: &'a Arc<Executor>,
    pub keyspace: &'a str,
    pub settings: &'a Settings,
}

/// A plan, and the comment of the lease's table if that existed when the plan was made.
struct Survey {
    plan: Plan,
    lease_comment: Option<String>,
    builds: Vec<(Build, TableSpec)>,
}

/// How one try at a plan ended, short of an error.
enum Turn {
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
        Ok(self.survey(&Wanted::new(schema)?).await?.plan)
    }

    /// Gives the changes that this call made, and the notes that remain.
    pub(crate) async fn migrate(self, schema: &Schema) -> Result<Plan> {
        let wanted = Wanted::new(schema)?;
        let mut survey = self.actionable_survey(&wanted).await?;
        let (had_changes, mut applied, mut patience) = (!survey.plan.is_empty(), Vec::new(), Patience::new(self));
        while !survey.plan.is_empty() {
            let turn = Box::pin(self.take_turn(&wanted, &survey, patience.failures > 0, &mut applied)).await;
            let next = self.actionable_survey(&wanted).await?;
            if next.plan.changes == survey.plan.changes {
                patience.endure(turn, &next.plan).await?;
            } else {
                patience = Patience::new(self);
            }
            survey = next;
        }
        self.settle(&survey).await;
        if had_changes {
            self.executor.forget_schema();
        }
        self.await_builds(&survey.builds).await;
        self.executor.note_migration();
        for note in survey.plan.notes.iter().filter(|note| !matches!(note.kind, NoteKind::Kept | NoteKind::AlreadyGone))
        {
            tracing::warn!(object = note.object, "{}", note.detail);
        }
        Ok(Plan { applied: !applied.is_empty(), changes: applied, ..survey.plan })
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

    pub(super) async fn read(self) -> Result<Stored> {
        Box::pin(inspect::read(&self.reading(), self.keyspace)).await
    }

    async fn survey(self, wanted: &Wanted<'_>) -> Result<Survey> {
        let mut stored = self.read().await?;
        let context = Context { server: &self.executor.server, keyspace: self.keyspace, settings: self.settings };
        let builds = builds::declared(context.server, wanted, &stored);
        Ok(Survey { lease_comment: stored.lease_comment.take(), builds, plan: diff(context, wanted, stored) })
    }

    /// A survey whose plan is empty or may be applied.
    async fn actionable_survey(self, wanted: &Wanted<'_>) -> Result<Survey> {
        let may_apply = self.settings.mode == SchemaMode::Apply;
        let mut survey = self.survey(wanted).await?;
        if survey.plan.is_blocked() || !(may_apply || survey.plan.is_empty()) {
            // The node that answered may be behind the others.
            self.settle(&survey).await;
            survey = self.survey(wanted).await?;
        }
        let plan = survey.plan.unblocked()?;
        if may_apply || plan.is_empty() {
            return Ok(Survey { plan, ..survey });
        }
        let pending = crate::cql::join(plan.changes.iter().map(|it| format!("{}: {}", it.object, it.summary)), "; ");
        Err(plan.into_error(format!("`SchemaMode::Verify` changes nothing, so apply these first: {pending}")))
    }

    async fn take_turn(
        self,
        wanted: &Wanted<'_>,
        survey: &Survey,
        after_failure: bool,
        applied: &mut Vec<Change>,
    ) -> Result<Turn> {
        let changes = &survey.plan.changes;
        if let Some(change) = changes.first().filter(|change| change.kind == ChangeKind::CreateKeyspace) {
            applied.push(self.create_keyspace(change.clone()).await?);
            return Ok(Turn::Ran);
        }
        if self.executor.server.serialises_ddl() {
            return self.run_all(changes, None, applied).await;
        }
        survey.lease_comment.iter().try_for_each(|comment| lease::check_format(comment))?;
        // A table is listed a moment before it can be used; creating it again waits for that.
        if survey.lease_comment.is_none() || after_failure {
            self.send(&lease::create_table(self.keyspace)).await?;
            agreement::of_filtered_nodes(&self.within(SETTLING_TIME)).await;
        }
        let in_context = |error: Error| prefixed(error, "cannot take the schema lease");
        if lease::await_free(&self.within(self.settings.timeout), self.keyspace).await.map_err(in_context)? {
            return Ok(Turn::Waited);
        }
        let Some(lease) = Lease::take(self.executor, self.keyspace).await.map_err(in_context)? else {
            return Ok(Turn::Waited);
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
        holding(Some(&lease), 0, agreement::of_filtered_nodes(&self.within(SETTLING_TIME))).await;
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

    async fn run_all(self, changes: &[Change], lease: Option<&Lease>, applied: &mut Vec<Change>) -> Result<Turn> {
        for (step, change) in (1..).zip(changes) {
            if let Some(lease) = lease {
                lease.renew(step).await?;
            }
            if !change.needs_notice() || !self.executor.server.needs_catalog() {
                holding(lease, step, self.run(change)).await?;
            } else if self.await_notices().await? {
                return Ok(Turn::Waited);
            } else {
                Box::pin(self.with_notice(self.run(change))).await?;
            }
            applied.push(change.clone());
        }
        Ok(Turn::Ran)
    }

    async fn run(self, change: &Change) -> Result<()> {
        tracing::info!(object = change.object, "{}", change.summary);
        for hazard in &change.hazards {
            tracing::warn!(object = change.object, hazard = %hazard.kind, "{}", hazard.detail);
        }
        self.send(&change.cql).await.map_err(|error| prefixed(error, &format!("cannot {}", change.summary)))
    }

    /// Sends DDL to the node that every process picks, which puts in order whatever no lease covers.
    pub(super) async fn send(self, ddl: &str) -> Result<()> {
        let cluster = self.executor.session.get_cluster_state();
        let first = cluster.get_nodes_info().iter().filter(|node| node.is_connected()).min_by_key(|node| node.host_id);
        let route = first.map_or(Route::Usual, |node| Route::To((Arc::clone(node), None)));
        Call { route, ..self.within(self.settings.timeout) }.unprepared(ddl, Effect::WriteOnce).await?;
        // A user's own session may not wait by itself.
        agreement::of_connected_nodes(&self.within(self.settings.timeout)).await
    }

    /// `system_schema` shows a change before every node can serve it, so this briefly waits for one that is under way.
    /// A cluster in trouble must not keep a service from starting, so it cannot fail.
    async fn settle(self, survey: &Survey) {
        let outcome = async {
            if survey.lease_comment.is_some() {
                lease::await_current_step(&self.within(SETTLING_TIME), self.keyspace).await?;
            }
            agreement::of_connected_nodes(&self.within(SETTLING_TIME)).await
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

    /// Pauses before the next turn, or gives the error to end with.
    async fn endure(&mut self, turn: Result<Turn>, plan: &Plan) -> Result<()> {
        let error = match turn {
            Ok(Turn::Waited) if self.call.pause(&mut super::polling()).await => {
                return Ok(());
            }
            Ok(Turn::Waited) => {
                let message = format!(
                    "another process has held the schema lease, or kept changing the schema, for {:?}; try again, or raise `schema_timeout`",
                    self.timeout
                );
                return Err(Error::new(ErrorKind::Timeout, message));
            }
            Ok(Turn::Ran) => {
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
