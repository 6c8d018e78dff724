//! Lets one process at a time change a keyspace on Cassandra, which loses some changes that race.
//!
//! The lease is one row with a TTL, so that a holder which dies blocks the others only until it runs out. Its table and
//! its statements are shared by every version of this crate that runs against the keyspace.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use crate::cql::Effect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Call, Executor, Options, polling};
use crate::spec::name::Qualified;
use crate::{Consistency, SerialConsistency};

pub(super) const TABLE: &str = "charybdis_schema_lease";
const COMMENT_STEM: &str = "charybdis schema lease, format ";
const FORMAT: &str = "1";
const LIFETIME: Duration = Duration::from_secs(15);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(3);

/// The holder, and how many statements it has begun.
type State = (Uuid, i32);

/// The table's id follows from its name, so that processes which race to create it create the same one.
pub(super) fn create_table(keyspace: &str) -> String {
    let id = Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{keyspace}.{TABLE}").as_bytes());
    format!(
        "CREATE TABLE IF NOT EXISTS {} (name text PRIMARY KEY, holder uuid, step int) \
         WITH ID = {id} AND comment = '{COMMENT_STEM}{FORMAT}'",
        Qualified(keyspace, TABLE)
    )
}

/// Refuses a lease whose rules this version does not know, given its table's comment.
pub(super) fn check_format(comment: &str) -> Result<()> {
    match comment.strip_prefix(COMMENT_STEM) {
        Some(format) if format != FORMAT => {
            let message =
                format!("`{TABLE}` has format {format}, from a newer charybdis-core; migrate with that version");
            Err(Error::new(ErrorKind::Schema, message))
        }
        _ => Ok(()),
    }
}

async fn state(call: &Call<'_>, keyspace: &str) -> Result<Option<State>> {
    let text = format!("SELECT holder, step FROM {} WHERE name = 'schema'", Qualified(keyspace, TABLE));
    let rows = call.at(Consistency::LocalQuorum).unprepared(&text, Effect::Read).await?;
    Ok(rows.typed::<(Option<Uuid>, Option<i32>)>()?.pop().and_then(|(holder, step)| holder.zip(step)))
}

/// Waits until nobody holds the lease, and says whether it had to. It only reads, to stay out of the holder's way.
pub(super) async fn await_free(call: &Call<'_>, keyspace: &str) -> Result<bool> {
    let (mut pauses, mut waited) = (polling(), false);
    while state(call, keyspace).await?.is_some() {
        waited = true;
        if !call.pause(&mut pauses).await {
            break;
        }
    }
    Ok(waited)
}

/// Waits until the statement that a holder is running, if any, has reached every node.
pub(super) async fn await_current_step(call: &Call<'_>, keyspace: &str) -> Result<()> {
    let Some(first) = state(call, keyspace).await? else { return Ok(()) };
    let mut pauses = polling();
    while call.pause(&mut pauses).await && state(call, keyspace).await? == Some(first) {}
    Ok(())
}

/// A claim on the lease. Dropping it gives the lease up in the background.
pub(super) struct Lease {
    executor: Arc<Executor>,
    table: String,
    holder: Uuid,
    may_be_held: bool,
}

impl Lease {
    /// Tries to take the lease, once.
    pub(super) async fn take(executor: &Arc<Executor>, keyspace: &str) -> Result<Option<Self>> {
        let table = Qualified(keyspace, TABLE).to_string();
        let mut lease = Self { executor: Arc::clone(executor), table, holder: Uuid::new_v4(), may_be_held: true };
        // Naming ourselves makes it safe to send again after an attempt whose outcome is unknown.
        let taken = lease.write(0, &format!("IN (null, {})", lease.holder)).await?;
        lease.may_be_held = taken;
        Ok(taken.then_some(lease))
    }

    /// Extends the lease and records which statement is next. Fails if it is no longer ours.
    pub(super) async fn renew(&self, step: usize) -> Result<()> {
        match self.write(step, &format!("= {}", self.holder)).await? {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::Timeout, "the schema lease ran out during the migration")),
        }
    }

    /// Keeps the lease for as long as this is polled. A failure here shows at the next `renew`.
    pub(super) async fn keep(&self, step: usize) -> ! {
        loop {
            tokio::time::sleep(RENEWAL_INTERVAL).await;
            if let Err(error) = self.renew(step).await {
                tracing::debug!(%error, "could not renew the schema lease");
            }
        }
    }

    pub(super) async fn release(mut self) {
        release(&self.executor, &self.release_text()).await;
        self.may_be_held = false;
    }

    async fn write(&self, step: usize, condition: &str) -> Result<bool> {
        let (Self { table, holder, .. }, ttl) = (self, LIFETIME.as_secs());
        let text = format!(
            "UPDATE {table} USING TTL {ttl} SET holder = {holder}, step = {step} WHERE name = 'schema' IF holder {condition}"
        );
        conditional(&self.executor, &text).await
    }

    fn release_text(&self) -> String {
        format!("DELETE FROM {} WHERE name = 'schema' IF holder = {}", self.table, self.holder)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.may_be_held, tokio::runtime::Handle::try_current()) {
            let (executor, text) = (Arc::clone(&self.executor), self.release_text());
            runtime.spawn(async move { release(&executor, &text).await });
        }
    }
}

async fn release(executor: &Arc<Executor>, text: &str) {
    if let Err(error) = conditional(executor, text).await {
        tracing::warn!(%error, "could not give up the schema lease; it runs out in {LIFETIME:?}");
    }
}

/// Runs one of the lease's writes, each of which is safe to repeat, in a Paxos round that spans all datacenters.
async fn conditional(executor: &Arc<Executor>, text: &str) -> Result<bool> {
    let call = executor.call(&Options {
        consistency: Some(Consistency::Quorum),
        serial: Some(SerialConsistency::Serial),
        timeout: Some(LIFETIME / 2),
    });
    let mut pauses = polling().take(5);
    loop {
        match call.unprepared(text, Effect::Conditional).await.and_then(|rows| rows.applied()) {
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown && call.pause(&mut pauses).await => {}
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_the_same_in_every_version() {
        assert_eq!(
            create_table("shop"),
            "CREATE TABLE IF NOT EXISTS \"shop\".\"charybdis_schema_lease\" (name text PRIMARY KEY, holder uuid, step int) \
             WITH ID = e443e89f-3fe8-52f8-8e3e-c70c5d9cf00a AND comment = 'charybdis schema lease, format 1'"
        );
        assert!(check_format("charybdis schema lease, format 1").is_ok());
        assert!(check_format("charybdis schema lease, format 2").unwrap_err().to_string().contains("newer"));
    }
}
