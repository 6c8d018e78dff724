//! What a bulk write takes its rows from.

use futures::stream::{self, BoxStream, Stream, StreamExt};

use crate::error::{Error, Result};
use crate::model::Table;

/// Any iterator or any stream. `Form` only tells the two apart, and is inferred.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an iterator nor a stream, or it is not `Send`")]
pub trait Source<'a, Form> {
    /// What it yields.
    type Item;

    #[doc(hidden)]
    fn into_items(self) -> BoxStream<'a, Self::Item>;
}

#[doc(hidden)]
pub enum FromIterator {}
#[doc(hidden)]
pub enum FromStream {}

impl<'a, I: IntoIterator<IntoIter: Send + 'a>> Source<'a, FromIterator> for I {
    type Item = I::Item;

    fn into_items(self) -> BoxStream<'a, I::Item> {
        stream::iter(self).boxed()
    }
}

impl<'a, S: Stream + Send + 'a> Source<'a, FromStream> for S {
    type Item = S::Item;

    fn into_items(self) -> BoxStream<'a, S::Item> {
        self.boxed()
    }
}

/// A row for a bulk write: a `T`, a `&T`, or a `Result<T>`, whose error counts as that row's failure.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a row of `{T}`")]
pub trait RowItem<T> {
    #[doc(hidden)]
    fn with_row<R>(self, visit: impl FnOnce(&T) -> R) -> Result<R>;
}

impl<T: Table> RowItem<T> for T {
    fn with_row<R>(self, visit: impl FnOnce(&T) -> R) -> Result<R> {
        Ok(visit(&self))
    }
}

impl<T: Table> RowItem<T> for &T {
    fn with_row<R>(self, visit: impl FnOnce(&T) -> R) -> Result<R> {
        Ok(visit(self))
    }
}

impl<T: Table> RowItem<T> for Result<T, Error> {
    fn with_row<R>(self, visit: impl FnOnce(&T) -> R) -> Result<R> {
        self.map(|row| visit(&row))
    }
}
