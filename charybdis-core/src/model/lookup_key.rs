//! A lookup together with values for its columns.

use std::marker::PhantomData;

use super::column::Lookup;
use super::pointers::Pointers;
use crate::codec::{Cells, Key, RowEncoder};
use crate::error::Result;

type Encode<'a> = Box<dyn Fn(&mut RowEncoder<'_>) -> Result<()> + Send + Sync + 'a>;

/// A lookup of table `T` and values for its columns, as a [`Repository`](crate::Repository) takes them.
pub struct LookupKey<'a, T> {
    index: usize,
    encode: Encode<'a>,
    table: PhantomData<fn() -> T>,
}

impl<T, C> Lookup<T, C> {
    /// Pairs the lookup with values for its columns.
    pub fn key<'a>(self, values: impl Key<C> + Send + Sync + 'a) -> LookupKey<'a, T> {
        LookupKey { index: self.index, encode: Box::new(move |out| values.put_key(out)), table: PhantomData }
    }
}

#[doc(hidden)]
impl<T> LookupKey<'_, T> {
    /// The lookup's index in the table's spec.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Encodes the values for the lookup's columns.
    pub fn encode(&self, pointers: &Pointers) -> Result<Cells> {
        let mut cells = Cells::default();
        (self.encode)(&mut RowEncoder::new(pointers.layout.columns(), &mut cells))?;
        pointers.check(&cells).map(|()| cells)
    }
}
