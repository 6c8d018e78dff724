//! What a bulk write reports.

use std::ops::Deref;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};

/// How far a bulk write has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How many rows the server has acknowledged.
    pub written: usize,
    /// How many rows have failed.
    pub failed: usize,
}

/// The rows of a bulk write that are not known to be written, by their places in its input. Every other row is written.
#[derive(Debug, Default)]
pub struct Unwritten {
    /// Sorted by place once the write has ended. The rows of one request share its error.
    pub(crate) rows: Vec<(usize, Arc<Error>)>,
    pub(crate) unread_from: Option<usize>,
}

impl Unwritten {
    /// Each row that was taken from the input and is not known to be written, in order, with its own error.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (usize, &Error)> {
        self.rows.iter().map(|(place, error)| (*place, &**error))
    }

    /// If the write gave up before the input's end, the place of the first row that it did not take.
    pub fn unread_from(&self) -> Option<usize> {
        self.unread_from
    }

    /// Whether the row at this place is one to write again.
    pub fn contains(&self, place: usize) -> bool {
        self.unread_from.is_some_and(|unread| place >= unread)
            || self.rows.binary_search_by_key(&place, |(place, _)| *place).is_ok()
    }

    /// The bulk write's own result, given how many rows it wrote.
    pub(crate) fn into_result(self, written: usize) -> Result<usize> {
        let unknown = self.rows.iter().find(|(_, error)| error.kind() == ErrorKind::OutcomeUnknown);
        let Some((place, cause)) = unknown.or(self.rows.first()) else { return Ok(written) };
        let unread = self.unread_from.map(|place| format!(", none read from row {place} on")).unwrap_or_default();
        let message = format!(
            "{written} written, {} not known to be written{unread}; row {place}: {}",
            self.rows.len(),
            cause.message()
        );
        let error = cause.shared().with_message(message);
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
#[derive(Debug)]
#[must_use = "a row that already existed is reported here, not as an error"]
pub struct Outcomes(pub(crate) Vec<Result<()>>);

impl Outcomes {
    /// The number of rows, if all were inserted.
    ///
    /// # Errors
    /// The error of the first row that was not.
    pub fn all_inserted(self) -> Result<usize> {
        self.0.into_iter().try_fold(0, |inserted, outcome| outcome.map(|()| inserted + 1))
    }
}

impl Deref for Outcomes {
    type Target = [Result<()>];

    fn deref(&self) -> &[Result<()>] {
        &self.0
    }
}

impl IntoIterator for Outcomes {
    type Item = Result<()>;
    type IntoIter = std::vec::IntoIter<Result<()>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
