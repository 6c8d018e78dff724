//! A row's lifetime.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::spec::MAX_TTL_SECONDS;

/// How long a row lives. A `Duration` converts into it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ttl {
    /// The row expires after this long, rounded up to whole seconds. Zero, and more than twenty years, are errors.
    After(Duration),
    /// The row never expires, even in a table with a default TTL.
    Never,
}

impl From<Duration> for Ttl {
    fn from(lifetime: Duration) -> Self {
        Self::After(lifetime)
    }
}

impl Ttl {
    /// The TTL as CQL takes it, where 0 is never.
    pub(crate) fn seconds(self) -> Result<i32> {
        let Self::After(lifetime) = self else { return Ok(0) };
        match lifetime.as_secs().saturating_add(u64::from(lifetime.subsec_nanos() > 0)) {
            0 => Err(Error::invalid("a TTL of zero would mean that the row never expires; say `Ttl::Never` for that")),
            seconds if seconds <= MAX_TTL_SECONDS.into() => Ok(seconds as i32),
            _ => Err(Error::invalid(format!("the TTL is over the limit of {MAX_TTL_SECONDS} seconds (20 years)"))),
        }
    }
}
