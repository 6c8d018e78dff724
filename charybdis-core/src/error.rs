//! The one error type.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// A `Result` whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, as hooks and value mappings return it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong, sorted by what a caller does next.
///
/// A write that fails with any kind but [`OutcomeUnknown`](Self::OutcomeUnknown) did not change the row. A bulk
/// write says what it did in [`Error::unwritten`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The row to change does not exist.
    NotFound,
    /// `insert` found a row under its key.
    AlreadyExists,
    /// A condition did not hold, or its row does not exist.
    ConditionFailed,
    /// The write may or may not have happened, and may still land.
    OutcomeUnknown,
    /// The deadline passed during a read, or before a write was accepted. Trying again is safe.
    Timeout,
    /// Too few nodes could be reached, or they were overloaded or failing. Trying again is safe.
    Unavailable,
    /// No connection could be set up: a bad URL, host, datacenter or certificate.
    Connect,
    /// The login was refused, or the role lacks a permission.
    Unauthorized,
    /// The call cannot work as written: a value, name or option is out of bounds, or the server refused the statement.
    InvalidRequest,
    /// A cursor is damaged, or belongs to another query.
    InvalidCursor,
    /// What the server returned does not fit the Rust type. [`Error::key`] tells the row.
    Decode,
    /// The keyspace is missing, or its schema does not fit the structs and cannot or may not be changed.
    Schema,
    /// The index or view is still being built, so its answer would be partial.
    IndexBuilding,
    /// The lookup was added to an existing table and has not been filled yet.
    LookupNotFilled,
    /// A hook refused the change. Its error is the [`source`](std::error::Error::source).
    Vetoed,
}

/// The error of every operation. Clones are cheap.
///
/// Neither `Display` nor `Debug` shows a bound value or a password. The driver's error is the
/// [`source`](std::error::Error::source); it holds the server's own message, which may quote a value.
#[derive(Clone)]
pub struct Error(Arc<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: Cow<'static, str>,
    operation: Option<&'static str>,
    table: Option<String>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    detail: Option<Arc<dyn Any + Send + Sync>>,
}

impl Error {
    /// Makes an error, for test doubles and wrappers that stand in for a table.
    pub fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        let message = message.into();
        Self(Arc::new(Inner { kind, message, operation: None, table: None, source: None, detail: None }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the cause may pass: a [`Timeout`](ErrorKind::Timeout), [`Unavailable`](ErrorKind::Unavailable) or
    /// [`OutcomeUnknown`](ErrorKind::OutcomeUnknown).
    ///
    /// The write may have happened all the same, so repeat only work that does no harm when it is done twice.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind(), ErrorKind::Timeout | ErrorKind::Unavailable | ErrorKind::OutcomeUnknown)
    }

    /// The verb that failed, such as `insert`.
    pub fn operation(&self) -> Option<&'static str> {
        self.0.operation
    }

    /// The table that it failed on, as `keyspace.table`.
    pub fn table(&self) -> Option<&str> {
        self.0.table.as_deref()
    }

    pub(crate) fn invalid(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::InvalidRequest, message)
    }

    /// The message alone, without the operation and table that `Display` puts before it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        Arc::make_mut(&mut self.0).kind = kind;
        self
    }

    pub(crate) fn with_message(mut self, message: impl Into<Cow<'static, str>>) -> Self {
        Arc::make_mut(&mut self.0).message = message.into();
        self
    }

    pub(crate) fn with_source(mut self, source: impl Into<BoxError>) -> Self {
        Arc::make_mut(&mut self.0).source = Some(Arc::from(source.into()));
        self
    }

    /// Whether the two are clones of one error.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Attaches data that the module which raised the error hands out through an accessor of its own.
    pub(crate) fn with_detail(mut self, detail: impl Any + Send + Sync) -> Self {
        Arc::make_mut(&mut self.0).detail = Some(Arc::new(detail));
        self
    }

    pub(crate) fn detail<D: Any>(&self) -> Option<&D> {
        self.0.detail.as_ref()?.downcast_ref()
    }

    /// Names the call that the user made. The outermost name wins, since that is the one in the user's code.
    pub(crate) fn during(mut self, operation: &'static str, table: Option<String>) -> Self {
        let inner = Arc::make_mut(&mut self.0);
        (inner.operation, inner.table) = (Some(operation), table.or(inner.table.take()));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.operation(), self.table()) {
            (Some(operation), Some(table)) => write!(f, "{operation} on {table}: ")?,
            (Some(operation), None) => write!(f, "{operation}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print this form, so it is the readable one. It leaves out the source, which may quote a value.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_one_word_and_keeps_its_source_out_of_sight() {
        assert_eq!(size_of::<Result<()>>(), size_of::<usize>());
        let error = Error::invalid("too long").with_source("secret").during("insert", Some("shop.users".into()));
        assert_eq!(format!("{error:?}"), "InvalidRequest: insert on shop.users: too long");
        assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "secret");
    }

    #[test]
    fn a_rejection_is_not_transient() {
        use ErrorKind::*;
        let is_transient = |kind| Error::new(kind, "").is_transient();
        assert!([Timeout, Unavailable, OutcomeUnknown].into_iter().all(is_transient));
        assert!(![NotFound, AlreadyExists, ConditionFailed, InvalidRequest, Decode].into_iter().any(is_transient));
    }
}
