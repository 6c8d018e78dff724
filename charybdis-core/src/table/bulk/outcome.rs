//! What a bulk write reports.

use std::ops::Deref;

use crate::error::{Error, ErrorKind, Result};
use crate::exec::Operation;

/// How far a bulk write has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How many rows the server has acknowledged.
    pub written: usize,
    /// How many rows have failed.
    pub failed: usize,
}

/// The rows of a bulk write that are not known to be written, by their indexes in its input. Every other row is written.
#[derive(Debug, Default)]
pub struct Unwritten {
    /// Sorted by index once the write has ended. The rows of one request share its error.
    pub(crate) rows: Vec<(usize, Error)>,
    pub(crate) unread_from: Option<usize>,
}

impl Unwritten {
    /// Each row that was taken from the input and is not known to be written, in order, with its own error.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (usize, &Error)> {
        self.rows.iter().map(|(index, error)| (*index, error))
    }

    /// If the write gave up before the input's end, the index of the first row that it did not take.
    pub fn unread_from(&self) -> Option<usize> {
        self.unread_from
    }

    /// Whether the row at this index is one to write again.
    pub fn contains(&self, index: usize) -> bool {
        self.unread_from.is_some_and(|unread| index >= unread)
            || self.rows.binary_search_by_key(&index, |(index, _)| *index).is_ok()
    }

    /// The bulk write's own result, given how many rows it wrote.
    pub(crate) fn into_result(self, written: usize) -> Result<usize> {
        let unknown = self.rows.iter().find(|(_, error)| error.kind() == ErrorKind::OutcomeUnknown);
        let Some((index, cause)) = unknown.or(self.rows.first()) else { return Ok(written) };
        let unread = self.unread_from.map(|index| format!(", none read from row {index} on")).unwrap_or_default();
        let message = format!(
            "{written} written, {} not known to be written{unread}; row {index}: {}",
            self.rows.len(),
            cause.message()
        );
        let error = cause.clone().with_message(message);
        Err(error.with_detail(self))
    }
}

impl Error {
    /// Which rows of a failed [`upsert_all`](crate::TableManager::upsert_all) or
    /// [`delete_all`](crate::TableManager::delete_all) are not known to be written.
    pub fn unwritten(&self) -> Option<&Unwritten> {
        self.detail()
    }
}

/// The outcome of each row of an [`insert_all`](crate::TableManager::insert_all), in the rows' order.
///
/// It takes one word for each row. The first `AlreadyExists` errors hold the [`existing`](Error::existing) rows, up to
/// 16 MiB of them, and later ones hold none.
#[derive(Debug)]
#[must_use = "a row that already existed is reported here, not as an error"]
pub struct Outcomes {
    rows: Vec<Result<()>>,
    unread_from: Option<usize>,
}

impl Outcomes {
    pub(crate) fn new(operation: Operation<'_>, written: usize, unwritten: Unwritten) -> Self {
        let mut rows = vec![Ok(()); written + unwritten.rows.len()];
        // Rows that share an error go on sharing it once it is named.
        for shared in unwritten.rows.chunk_by(|(_, a), (_, b)| a.is_same(b)) {
            let error = operation.named(shared[0].1.clone());
            shared.iter().for_each(|(index, _)| rows[*index] = Err(error.clone()));
        }
        Self { rows, unread_from: unwritten.unread_from }
    }

    /// If the call gave up before the input's end, the index of the first row that it did not take. Such rows have no
    /// outcome, and at least one earlier row has an error.
    pub fn unread_from(&self) -> Option<usize> {
        self.unread_from
    }

    /// The number of rows, if all were inserted.
    ///
    /// # Errors
    /// The error of the first row that was not.
    pub fn all_inserted(self) -> Result<usize> {
        self.rows.into_iter().try_fold(0, |inserted, outcome| outcome.map(|()| inserted + 1))
    }
}

impl Deref for Outcomes {
    type Target = [Result<()>];

    fn deref(&self) -> &[Result<()>] {
        &self.rows
    }
}

impl IntoIterator for Outcomes {
    type Item = Result<()>;
    type IntoIter = std::vec::IntoIter<Result<()>>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows.into_iter()
    }
}
