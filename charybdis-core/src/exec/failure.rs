//! Sorts the driver's errors: what to tell the caller, whether a write may have applied, and whether to try again.

use std::borrow::Cow;

use scylla::errors::{BadQuery, DbError, ExecutionError, PrepareError, RequestAttemptError};

use crate::cql::{Effect, ServerInfo};
use crate::error::{Error, ErrorKind};

/// One failed attempt.
pub(super) struct Failure {
    kind: ErrorKind,
    message: Cow<'static, str>,
    source: Option<ExecutionError>,
    /// Whether a write may have been applied all the same.
    pub uncertain: bool,
    /// How many attempts in all this kind of failure is worth.
    attempts: usize,
}

/// The failure will not go away.
const ONCE: usize = 1;
/// The failure often lies in the request or the data, so that it comes back every time.
const A_FEW: usize = 3;
/// A few seconds' worth: enough for nodes to agree on who is up, and still a quick error if too few are.
const BRIEFLY: usize = 8;
/// Five to ten seconds' worth: enough for a schema change to reach a busy node.
const WHILE_SCHEMA_SPREADS: usize = 12;
const UNTIL_DEADLINE: usize = usize::MAX;

const TOO_MANY_TOMBSTONES: &str = "the read met more deleted rows and nulls than the server's limit for tombstones \
                                   (100,000 by default); read a narrower range";

pub(super) const RETYPED_REMEDY: &str = "restore the column's type, or deploy a struct that has the new one";

/// Gives a server's message without the values that it may quote.
type Redact<'a> = &'a dyn Fn(&str) -> String;

/// Whether a read failed for its tombstones, of which a shorter page may have few enough.
pub(crate) fn met_too_many_tombstones(error: &Error) -> bool {
    error.message() == TOO_MANY_TOMBSTONES
}

impl Failure {
    fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>, uncertain: bool, attempts: usize) -> Self {
        Self { kind, message: message.into(), source: None, uncertain, attempts }
    }

    /// The deadline passed before the request was sent.
    pub(super) fn not_sent_in_time() -> Self {
        Self::new(ErrorKind::Timeout, "timed out before the request could be sent", false, ONCE)
    }

    /// The deadline passed while the call waited for a schema change.
    pub(super) fn held_by_migration() -> Self {
        Self::new(ErrorKind::Timeout, "timed out waiting for a migration of the keyspace", false, ONCE)
    }

    /// The deadline passed with the request unanswered.
    pub(super) fn unanswered() -> Self {
        Self::new(ErrorKind::Timeout, "timed out waiting for the server", true, ONCE)
    }

    /// Sorts a driver error.
    pub(super) fn of(error: ExecutionError, effect: Effect, redact: Redact<'_>) -> Self {
        use ErrorKind::{InvalidRequest, Timeout, Unavailable};
        let failure = match &error {
            ExecutionError::LastAttemptError(attempt) => Self::of_attempt(attempt, effect, redact),
            ExecutionError::PrepareError(PrepareError::AllAttemptsFailed { first_attempt }) => {
                Self { uncertain: false, ..Self::of_attempt(first_attempt, Effect::Read, &str::to_owned) }
            }
            ExecutionError::ConnectionPoolError(_) | ExecutionError::PrepareError(_) | ExecutionError::EmptyPlan => {
                Self::new(Unavailable, "no node can be reached", false, UNTIL_DEADLINE)
            }
            ExecutionError::BadQuery(BadQuery::TooManyQueriesInBatchStatement(_)) => {
                Self::new(InvalidRequest, "the batch is over the limit of 65535 statements", false, ONCE)
            }
            ExecutionError::BadQuery(_) => Self::new(InvalidRequest, "the driver cannot send the values", false, ONCE),
            ExecutionError::RequestTimeout(_) => Self::unanswered(),
            ExecutionError::SchemaAgreementError(_) | ExecutionError::MetadataError(_) => {
                Self::new(Timeout, "the nodes did not confirm the schema change", true, ONCE)
            }
            _ => Self::new(Unavailable, "the driver failed", true, ONCE),
        };
        Self { source: Some(error), ..failure }
    }

    fn of_attempt(error: &RequestAttemptError, effect: Effect, redact: Redact<'_>) -> Self {
        use ErrorKind::{InvalidRequest, Unavailable};
        match error {
            RequestAttemptError::DbError(error, server_message) => {
                Self::of_reply(error, server_message, effect, redact)
            }
            RequestAttemptError::BrokenConnectionError(_) => {
                Self::new(Unavailable, "the connection broke", true, UNTIL_DEADLINE)
            }
            RequestAttemptError::UnableToAllocStreamId => {
                Self::new(Unavailable, "too many requests are unanswered", false, UNTIL_DEADLINE)
            }
            RequestAttemptError::RepreparedIdChanged { .. } | RequestAttemptError::RepreparedIdMissingInBatch => {
                Self::new(Unavailable, "the server changed the statement's id", false, A_FEW)
            }
            RequestAttemptError::SerializationError(_) | RequestAttemptError::CqlRequestSerialization(_) => {
                Self::new(InvalidRequest, "the driver cannot send the values", false, ONCE)
            }
            _ => Self::new(Unavailable, "the server's reply could not be read", true, A_FEW),
        }
    }

    fn of_reply(error: &DbError, server_message: &str, effect: Effect, redact: Redact<'_>) -> Self {
        use ErrorKind::{InvalidRequest, Schema, Timeout, Unauthorized, Unavailable};
        let told = |ours: &str| format!("{ours}: {}", redact(server_message));
        match error {
            // A Paxos round can find too few replicas after some have accepted its proposal, and ScyllaDB counts them
            // only after one has added to a counter.
            DbError::Unavailable { consistency, required, alive } => {
                let message = format!("{consistency} needs {required} live replicas and there are {alive}");
                Self::new(Unavailable, message, effect > Effect::Write, BRIEFLY)
            }
            DbError::IsBootstrapping => Self::new(Unavailable, "the node is still starting", false, UNTIL_DEADLINE),
            DbError::Unprepared { .. } => {
                Self::new(Unavailable, "the server keeps evicting the statement", false, UNTIL_DEADLINE)
            }
            DbError::Overloaded => Self::new(Unavailable, "the server is overloaded", true, UNTIL_DEADLINE),
            DbError::RateLimitReached { rejected_by_coordinator, .. } => {
                Self::new(Unavailable, "the partition's rate limit was reached", !rejected_by_coordinator, BRIEFLY)
            }
            DbError::ReadTimeout { .. } | DbError::WriteTimeout { .. } => {
                Self::new(Timeout, "the replicas did not answer the coordinator in time", true, UNTIL_DEADLINE)
            }
            // A conditional write reads before it proposes anything, so a failed read has changed nothing.
            DbError::ReadFailure { .. } if ServerInfo::met_too_many_tombstones(server_message) => {
                Self::new(InvalidRequest, TOO_MANY_TOMBSTONES, effect != Effect::Conditional, ONCE)
            }
            DbError::ReadFailure { .. } if ServerInfo::may_be_schema_lag(server_message) => {
                Self::new(Unavailable, told("a replica failed"), effect != Effect::Conditional, WHILE_SCHEMA_SPREADS)
            }
            DbError::WriteFailure { .. } if ServerInfo::may_be_schema_lag(server_message) => {
                Self::new(Unavailable, told("a replica failed"), true, WHILE_SCHEMA_SPREADS)
            }
            DbError::ReadFailure { .. } | DbError::WriteFailure { .. } | DbError::TruncateError => {
                Self::new(Unavailable, told("a replica failed"), true, A_FEW)
            }
            // These name a role and a resource, never a value.
            DbError::Unauthorized | DbError::AuthenticationError => {
                Self::new(Unauthorized, server_message.to_owned(), false, ONCE)
            }
            // The server's own remedy is `USE`, which is refused here.
            DbError::Invalid if ServerInfo::misses_keyspace(server_message) => {
                let message = "the statement names no keyspace; write `{keyspace}.` before the table's name";
                Self::new(InvalidRequest, message, false, ONCE)
            }
            DbError::Invalid if ServerInfo::refuses_type_hint(server_message) => {
                Self::new(Schema, format!("{}; {RETYPED_REMEDY}", told("a column has another type now")), false, ONCE)
            }
            DbError::ServerError if ServerInfo::is_refusal(server_message) => {
                Self::new(InvalidRequest, told(ServerInfo::explain_refusal(server_message)), false, ONCE)
            }
            DbError::Invalid
            | DbError::SyntaxError
            | DbError::ConfigError
            | DbError::ProtocolError
            | DbError::FunctionFailure { .. }
            | DbError::AlreadyExists { .. } => {
                Self::new(InvalidRequest, told(ServerInfo::explain_refusal(server_message)), false, ONCE)
            }
            _ => Self::new(Unavailable, told("the server failed"), true, A_FEW),
        }
    }

    /// Whether to try again after `made` attempts.
    pub(super) fn allows_another(&self, made: usize, effect: Effect) -> bool {
        made < self.attempts && (!self.uncertain || effect <= Effect::Write)
    }

    /// Whether the server is saying that it has more work than it can do.
    pub(super) fn is_overload(&self) -> bool {
        use DbError::{Overloaded, RateLimitReached, WriteTimeout};
        matches!(self.reply(), Some(Overloaded | RateLimitReached { .. } | WriteTimeout { .. }))
    }

    fn reply(&self) -> Option<&DbError> {
        let Some(ExecutionError::LastAttemptError(RequestAttemptError::DbError(reply, _))) = &self.source else {
            return None;
        };
        Some(reply)
    }

    /// Whether the node lacks something that the statement names.
    pub(super) fn misses_object(&self) -> bool {
        let Some(
            ExecutionError::LastAttemptError(attempt)
            | ExecutionError::PrepareError(PrepareError::AllAttemptsFailed { first_attempt: attempt }),
        ) = &self.source
        else {
            return false;
        };
        matches!(attempt, RequestAttemptError::DbError(DbError::Invalid, server_message) if ServerInfo::misses_object(server_message))
    }

    pub(super) fn is_server_timeout(&self) -> bool {
        matches!(self.reply(), Some(DbError::ReadTimeout { .. } | DbError::WriteTimeout { .. }))
    }

    /// Makes a timeout final, since the caller chose how long the server may work on the request.
    pub(super) fn blame_own_timeout(&mut self) {
        (self.message, self.attempts) = ("the server gave up after the statement's `USING TIMEOUT`".into(), ONCE);
    }

    /// Whether the server found too few live replicas.
    pub(super) fn lacks_replicas(&self) -> bool {
        matches!(self.reply(), Some(DbError::Unavailable { .. }))
    }

    /// Whether only a fresh preparation of the statement can help.
    pub(super) fn needs_new_id(&self) -> bool {
        use RequestAttemptError::{RepreparedIdChanged, RepreparedIdMissingInBatch};
        matches!(
            self.source,
            Some(ExecutionError::LastAttemptError(RepreparedIdChanged { .. } | RepreparedIdMissingInBatch))
        )
    }

    /// The caller's error. `may_have_applied` covers every attempt, not only this one.
    pub(super) fn into_error(self, may_have_applied: bool) -> Error {
        let error = match may_have_applied {
            true => Error::new(ErrorKind::OutcomeUnknown, format!("{}; the write may have happened", self.message)),
            false => Error::new(self.kind, self.message),
        };
        match self.source {
            Some(source) => error.with_source(source),
            None => error,
        }
    }
}

#[cfg(test)]
mod tests {
    use scylla::statement::Consistency;

    use super::*;

    #[test]
    fn a_replica_that_lacks_a_new_column_is_waited_for() {
        let error = DbError::ReadFailure {
            consistency: Consistency::LocalQuorum,
            received: 1,
            required: 2,
            numfailures: 2,
            data_present: true,
        };
        let goes_on = |reason, effect| {
            let server_message =
                format!("Operation failed - received 1 responses and 2 failures: {reason} from /127.0.0.2:7000");
            Failure::of_reply(&error, &server_message, effect, &str::to_owned).allows_another(BRIEFLY, effect)
        };
        assert!(goes_on("UNKNOWN", Effect::Read) && goes_on("INCOMPATIBLE_SCHEMA", Effect::Conditional));
        assert!(!goes_on("UNKNOWN", Effect::WriteOnce) && !goes_on("READ_TOO_MANY_TOMBSTONES", Effect::Read));

        let refusal =
            Failure::of_reply(&error, "READ_TOO_MANY_TOMBSTONES from /127.0.0.2", Effect::Read, &str::to_owned)
                .into_error(false);
        assert!(!refusal.is_transient() && met_too_many_tombstones(&refusal));
    }
}
