//! The kinds of request that go to the driver.

use scylla::response::PagingState;
use scylla::statement::batch::BatchType;

use super::prepared::{Bound, Prepared, Values};
use super::redact::redact;

#[derive(Clone, Copy)]
pub(super) enum Request<'a> {
    Unpaged(&'a Prepared, Values<'a>),
    Page(&'a Prepared, Values<'a>, i32, &'a PagingState),
    Batch(BatchType, &'a [Bound<'a>]),
    Unprepared(&'a str),
}

impl<'a> Request<'a> {
    pub(super) fn page(statement: &'a Prepared, values: Values<'a>, size: usize, state: &'a PagingState) -> Self {
        Self::Page(statement, values, i32::try_from(size).unwrap_or(i32::MAX).max(1), state)
    }

    /// Whether the server can refuse some of the request after it has carried out the rest. Cassandra takes the
    /// partitions of a batch that is not logged one at a time.
    pub(super) fn applies_piecemeal(self) -> bool {
        let mut partitions = self.writes().map(|(statement, values)| statement.partition(values));
        let first = partitions.next();
        matches!(self, Self::Batch(BatchType::Unlogged | BatchType::Counter, _))
            && partitions.any(|other| other.is_none() || Some(other) != first)
    }

    /// The statements that write. In a batch, one without values only checks types.
    pub(super) fn writes(self) -> impl Iterator<Item = (&'a Prepared, Values<'a>)> {
        self.statements().filter(move |(_, values)| !matches!(self, Self::Batch(..)) || values.iter().next().is_some())
    }

    /// Each prepared statement, with its values.
    pub(super) fn statements(self) -> impl Iterator<Item = (&'a Prepared, Values<'a>)> {
        let (single, members) = match self {
            Self::Unpaged(statement, values) | Self::Page(statement, values, ..) => {
                (Some((statement, values)), &[][..])
            }
            Self::Batch(_, members) => (None, members),
            Self::Unprepared(_) => (None, &[][..]),
        };
        single.into_iter().chain(members.iter().map(|member| (&*member.statement, member.all_values())))
    }

    pub(super) fn first(self) -> Option<(&'a Prepared, Values<'a>)> {
        self.statements().next()
    }

    /// The statement to show in a span: a batch's first, and no text that may hold a literal.
    pub(super) fn text(self) -> Option<&'a str> {
        self.first().map(|(statement, _)| statement.text())
    }

    /// The server's message about this request, without what could be one of its values.
    pub(super) fn redact(self, message: &str) -> String {
        let values = self.statements().flat_map(|(_, values)| values.iter().flatten());
        redact(message, self.text().unwrap_or_default(), values)
    }
}
