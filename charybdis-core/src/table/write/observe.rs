//! What a write reads of its row before it is planned.

use tokio::time::Instant;

use super::lifetime::Lifetime;
use super::{Action, Write};
use crate::codec::Cells;
use crate::cql::write::{Part, WriteStatement};
use crate::error::Result;
use crate::exec::{Call, Route, Rows};
use crate::table::core::TableCore;

/// A row as the server stores it.
#[derive(Debug)]
pub(crate) struct Stored {
    pub cells: Cells,
    pub lifetime: Lifetime,
}

/// What a write knows of its row.
#[derive(Debug)]
pub(crate) enum Basis {
    Unread,
    Lifetime(Lifetime),
    Stored(Stored),
}

impl TableCore {
    /// Reads the row with this key, or for a partition key the static columns.
    pub(crate) async fn read_stored(&self, call: &Call<'_>, key: &Cells) -> Result<Option<Stored>> {
        let whole_key = key.len() == self.layout.key_len;
        let shape = if whole_key { WriteStatement::ReadRow } else { WriteStatement::ReadStatics };
        let (rows, asked) = self.timed_read(call, &shape, key).await?;
        rows.single(|row| {
            let (cells, times) = row.split_at(self.layout.columns().len().min(row.len()));
            let lifetime = if self.spec().never_expires { Lifetime::Endless } else { Lifetime::of(times, asked) };
            Ok(Stored { cells: cells.iter().copied().collect(), lifetime })
        })
    }

    async fn read_lifetime(&self, call: &Call<'_>, key: &Cells) -> Result<Option<Lifetime>> {
        let (rows, asked) = self.timed_read(call, &WriteStatement::ReadLifetime, key).await?;
        rows.single(|times| Ok(Lifetime::of(times, asked)))
    }

    /// Reads through the node that will coordinate the write, since it is that node's clock that counts.
    async fn timed_read(&self, call: &Call<'_>, shape: &WriteStatement, key: &Cells) -> Result<(Rows, Instant)> {
        let statement = self.write_statement(call, shape).await?;
        let asked = Instant::now();
        Ok((Call { route: Route::FirstReplica, ..call.clone() }.execute(&statement, key).await?, asked))
    }
}

/// How much of its row a write must read.
#[derive(PartialEq, Eq)]
enum Need {
    Nothing,
    Lifetime,
    Row,
    /// The answer rests on the read alone, so it must see every conditional write.
    RowSerially,
}

impl Write<'_> {
    fn need(&self) -> Need {
        let spec = self.table.spec();
        if !self.conditions.iter().all(|condition| condition.can_be_sent(self.layout())) {
            return Need::RowSerially;
        }
        let edit_reads = (self.edits.need_stored(self.layout())
            && !matches!(self.action, Action::Patch { blind: true }))
            || (self.edits.endanger_an_index() && self.is_conditional());
        if !self.needs_row() || matches!(self.action, Action::Delete) {
            return if edit_reads { Need::Row } else { Need::Nothing };
        }
        if Part::Row.columns(spec).next().is_none() {
            return Need::RowSerially;
        }
        match (&self.action, self.ttl) {
            _ if edit_reads || self.table.lookups.iter().any(|lookup| lookup.needs_stored(self)) => Need::Row,
            _ if spec.never_expires => Need::Nothing,
            (Action::Update, Some(_)) => Need::Nothing,
            (Action::Update, None) => Need::Lifetime,
            (_, Some(_)) => Need::Row,
            (_, None) if !self.changes_part(Part::Row) => Need::Nothing,
            (_, None) if spec.options.default_ttl.is_some_and(|ttl| ttl > 0) => Need::Row,
            (_, None) => Need::Lifetime,
        }
    }

    pub(crate) fn changes_part(&self, part: Part) -> bool {
        (part == Part::Row || self.layout().has_statics)
            && part.columns(self.table.spec()).any(|(column, _)| self.changes(column))
    }

    pub(crate) fn may_meet_false_nulls(&self) -> bool {
        self.layout().has_udts && self.table.executor.server.hides_growing_udts()
    }

    pub(crate) fn reads_first(&self) -> bool {
        self.need() != Need::Nothing
    }

    /// Whether the write reads its row, or changes the lifetime that another write of this process may be reading.
    pub(crate) fn takes_turns(&self) -> bool {
        let sets_lifetime = self.ttl.is_some() || matches!(self.action, Action::Insert | Action::Delete);
        self.is_conditional() && ((sets_lifetime && !self.table.spec().never_expires) || self.reads_first())
    }

    /// Reads what the write needs. After a rejection, `careful` has it read its whole row serially.
    ///
    /// # Errors
    /// The write's own rejection, if what was read rules it out.
    pub(crate) async fn observe(&self, call: &Call<'_>, careful: bool) -> Result<Basis> {
        let need = if careful && self.is_conditional() { Need::RowSerially } else { self.need() };
        if need == Need::Nothing {
            return Ok(Basis::Unread);
        }
        Box::pin(self.read(call, need)).await
    }

    async fn read(&self, call: &Call<'_>, mut need: Need) -> Result<Basis> {
        let key: Cells = self.key(self.layout().key_len).collect();
        let quorum = call.at_quorum();
        if need == Need::Lifetime {
            need = match self.table.read_lifetime(&quorum, &key).await? {
                // Only a read of the values is repeated if a null may be false.
                Some(Lifetime::Unknown) if self.may_meet_false_nulls() => Need::Row,
                Some(lifetime) if lifetime == Lifetime::Endless || matches!(self.action, Action::Update) => {
                    return Ok(Basis::Lifetime(lifetime));
                }
                Some(_) => Need::Row,
                None => Need::RowSerially,
            };
        }
        // A quorum read is enough to go ahead on, since the statement is guarded by it. It is not enough to refuse on.
        if need == Need::Row
            && let Ok(basis) = self.judge(self.table.read_stored(&quorum, &key).await?)
        {
            return Ok(basis);
        }
        self.judge(self.table.read_stored(&call.serially(), &key).await?)
    }

    fn judge(&self, stored: Option<Stored>) -> Result<Basis> {
        let stored = match stored {
            Some(stored) if matches!(self.action, Action::Insert) => return Err(self.rejected_by(Some(&stored.cells))),
            Some(stored) => stored,
            None if self.needs_row() => return Err(self.rejected_by(None)),
            None if matches!(self.action, Action::Insert) => return Ok(Basis::Unread),
            None => Stored { cells: Cells::default(), lifetime: Lifetime::Endless },
        };
        if self.conditions.iter().all(|condition| condition.holds(self.layout(), stored.cells.get(condition.column))) {
            return Ok(Basis::Stored(stored));
        }
        Err(self.rejected_by(Some(&stored.cells)))
    }
}
