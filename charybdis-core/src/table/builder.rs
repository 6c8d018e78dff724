//! What the builders of all verbs share.

use crate::error::Result;

/// The future of an awaited builder.
pub type Pending<'a, T> = futures::future::BoxFuture<'a, Result<T>>;

/// Gives a builder with an `exec::Options` at the given field path the setters that every call has.
macro_rules! call_options {
    ($($field:ident).+) => {
        /// Sets how many replicas must answer, in place of the database's default.
        pub fn consistency(mut self, consistency: $crate::Consistency) -> Self {
            self.$($field).+.consistency = Some(consistency);
            self
        }

        /// Sets the deadline, which covers every step and retry, in place of the database's default.
        pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
            self.$($field).+.timeout = Some(timeout);
            self
        }
    };
}
pub(crate) use call_options;
