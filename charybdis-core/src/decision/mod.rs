//! Decides what a write does next, from the write and what has been observed so far. Nothing here does I/O.
//!
//! [`decide`] answers "read this" until it knows enough, and then "send these statements". Where the server's own
//! conditions cannot express the call, the row is read, the call is checked against it here, and the statements require
//! the bytes that were read. If the server rejects them, the caller records that and asks again.

pub(crate) mod batch;
mod condition;
mod edits;
mod guard;
mod lifetime;
mod limits;
mod observed;
mod reads;
pub(crate) mod rejection;
mod side_tables;
mod statements;
#[cfg(test)]
mod tests;
mod write;

use std::time::Instant;

pub(crate) use edits::Edits;
pub(crate) use lifetime::Lifetime;
pub(crate) use observed::{FoundRow, Observed, Read, RowRead, Values};
pub(crate) use side_tables::{SidePlan, SideRow, SideView, SideWrite, Stamps};
pub(crate) use statements::Statements;
pub(crate) use write::{Assigns, Mutation, Requires, Target, Verb, Write};

use crate::error::Result;

/// What to do next for a write.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "`Send` is the usual step, and is not worth an allocation")]
pub(crate) enum Step {
    /// Read this, and record the result.
    Read(Read),
    /// Run the verb's function on the row that was read, to get the values to write.
    Compute,
    /// Wait for the server's next second, since a TTL that is sent now could arrive too late to be exact.
    WaitUntil(Instant),
    Send(Statements),
}

/// The request that a write will be part of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Context {
    /// Whether any of its writes is conditional. No statement may then mention a timestamp.
    pub is_conditional: bool,
    pub now: Instant,
    pub deadline: Instant,
}

/// The next step of a write that has passed [`Write::check`].
///
/// # Errors
/// The write's rejection, if what was observed rules it out, or a value that the server would not store as it is.
pub(crate) fn decide(write: &Write<'_>, observed: &Observed, context: &Context) -> Result<Step> {
    let decision = Decision { write, observed, context };
    if let Some(read) = decision.next_read()? {
        return Ok(Step::Read(read));
    }
    if decision.needs_computing() {
        return Ok(Step::Compute);
    }
    decision.check_limits()?;
    match decision.renewal() {
        Ok(renewal) => decision.statements(renewal).map(Step::Send),
        Err(step_first) => Ok(step_first.into()),
    }
}

/// The inputs of [`decide`]. Each file of this module adds the methods for its topic.
#[derive(Clone, Copy)]
struct Decision<'a> {
    write: &'a Write<'a>,
    observed: &'a Observed,
    context: &'a Context,
}

impl Decision<'_> {
    /// Whether the write's values are computed from its row, and not yet from the row as it was last read.
    fn needs_computing(self) -> bool {
        let is_current = |from: &crate::codec::Cells| from.iter().eq(self.observed.declared_cells(self.write.layout()));
        self.write.is_computed && !self.write.computed_from.as_ref().is_some_and(is_current)
    }
}
