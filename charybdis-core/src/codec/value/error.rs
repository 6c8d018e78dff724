//! The error of a single value.

use std::borrow::Cow;
use std::fmt;

use crate::error::BoxError;
use crate::spec::CqlType;

/// Why a value could not be made, stored or read. The reason never quotes the value.
pub struct ValueError(Box<(Cow<'static, str>, Option<BoxError>)>);

impl ValueError {
    #[doc(hidden)]
    #[cold]
    pub fn new(reason: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new((reason.into(), None)))
    }

    #[cold]
    pub(crate) fn malformed() -> Self {
        Self::new("the stored bytes are not a value of its type")
    }

    #[cold]
    pub(crate) fn out_of_range(target: &str) -> Self {
        Self::new(format!("the value is outside the range of `{target}`"))
    }

    #[cold]
    pub(crate) fn wrong_type(wanted: &str, ty: &CqlType) -> Self {
        Self::new(format!("the Rust type is {wanted}, but the server's type is {ty}"))
    }

    /// Keeps another library's error, whose message may quote the value, out of the reason.
    pub(crate) fn caused_by(mut self, source: impl Into<BoxError>) -> Self {
        self.0.1 = Some(source.into());
        self
    }

    /// Says in which field of a user-defined type the fault lies.
    #[cold]
    pub(crate) fn in_field(mut self, name: &str) -> Self {
        self.0.0 = format!("field `{name}`: {}", self.0.0).into();
        self
    }

    /// The crate's error for this fault in `subject`, such as "column `age`".
    pub(crate) fn into_error(self, kind: crate::ErrorKind, subject: impl fmt::Display) -> crate::Error {
        let (reason, source) = *self.0;
        let error = crate::Error::new(kind, format!("{subject}: {reason}"));
        match source {
            Some(source) => error.with_source(source),
            None => error,
        }
    }
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.0)
    }
}

// The source is left out, since it may quote the value.
impl fmt::Debug for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ValueError").field(&self.0.0).finish()
    }
}

impl std::error::Error for ValueError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.1.as_deref().map(|source| source as _)
    }
}
