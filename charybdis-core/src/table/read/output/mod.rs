//! What a read makes of each row: the whole struct, some of its columns, or the struct with its metadata.

pub(crate) mod metadata;

use std::slice;

use super::output::metadata::WithMetadata;
use crate::codec::{CqlValue, Layout, Sealed};
use crate::cql::read::{Leading, Selection, Selector};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Column, StaticColumn, Table};

/// Some columns of table `T`: one, such as `Message::BODY`, or a tuple of up to twelve.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a choice of columns of `{T}`",
    label = "expected one of the table's column constants, or a tuple of them"
)]
pub trait Columns<T> {
    #[doc(hidden)]
    const SEALED: Sealed;

    /// The column's type, or the tuple of their types.
    type Values: Send + 'static;

    #[doc(hidden)]
    fn pick(&self, picker: &mut Picker<'_>);

    #[doc(hidden)]
    fn decode(row: &mut Picked<'_>) -> Result<Self::Values>;
}

/// [`Columns`] that are all `#[cql(static)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a choice of static columns of `{T}`",
    note = "use `get` or `first` to read the columns of a row"
)]
pub trait StaticColumns<T>: Columns<T> {}

/// A struct with some of a table's fields, for `only_as`. Derive it, with `#[cql(of = TheTable)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a projection of `{T}`",
    note = "add `#[derive(Projection)]` and `#[cql(of = {T})]` to it"
)]
pub trait Projection<T>: Sized + Send + 'static {
    #[doc(hidden)]
    fn pick(picker: &mut Picker<'_>);

    #[doc(hidden)]
    fn decode(row: &mut Picked<'_>) -> Result<Self>;
}

impl<T, V: CqlValue, M> Columns<T> for Column<T, V, M> {
    const SEALED: Sealed = Sealed;

    type Values = V;

    fn pick(&self, picker: &mut Picker<'_>) {
        picker.add(*self);
    }

    fn decode(row: &mut Picked<'_>) -> Result<V> {
        row.take()
    }
}

#[diagnostic::do_not_recommend]
impl<T, V: CqlValue, M: StaticColumn> StaticColumns<T> for Column<T, V, M> {}

macro_rules! tuple_columns {
    ($($c:ident $i:tt)+;) => {
        #[diagnostic::do_not_recommend]
        impl<T, $($c: Columns<T>),+> Columns<T> for ($($c,)+) {
            const SEALED: Sealed = Sealed;

            type Values = ($($c::Values,)+);

            fn pick(&self, picker: &mut Picker<'_>) {
                $(self.$i.pick(picker);)+
            }

            fn decode(row: &mut Picked<'_>) -> Result<Self::Values> {
                Ok(($($c::decode(row)?,)+))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, $($c: StaticColumns<T>),+> StaticColumns<T> for ($($c,)+) {}
    };
    ($($c:ident $i:tt)+; $next_c:ident $next_i:tt $($rest:tt)*) => {
        tuple_columns!($($c $i)+;);
        tuple_columns!($($c $i)+ $next_c $next_i; $($rest)*);
    };
}

tuple_columns!(C0 0; C1 1 C2 2 C3 3 C4 4 C5 5 C6 6 C7 7 C8 8 C9 9 C10 10 C11 11);

/// What to select, and where the chosen columns will be found.
#[derive(Default)]
pub(crate) struct Picks {
    pub selection: Selection,
    /// Each chosen column, and its position in a row of the result.
    positions: Vec<(usize, usize)>,
}

impl Picks {
    pub(crate) fn of(selection: Selection) -> Self {
        Self { selection, positions: Vec::new() }
    }

    #[inline]
    pub(crate) fn decode<R>(&self, layout: &Layout, cells: &[Option<&[u8]>], decode: Decode<R>) -> Result<R> {
        let row = decode(&mut Picked { layout, cells, positions: self.positions.iter() });
        if self.selection.leading == Leading::Key { row.map_err(|error| layout.name_row(error, cells)) } else { row }
    }
}

/// Gives `None` for a row that does not decode, if the call skips those.
#[inline]
pub(crate) fn or_skip<R>(row: Result<R>, skips_undecodable: bool) -> Result<Option<R>> {
    match row {
        Err(error) if skips_undecodable && error.kind() == ErrorKind::Decode => {
            tracing::warn!(%error, "skipped a row that does not decode");
            Ok(None)
        }
        row => row.map(Some),
    }
}

/// Takes the columns to read.
pub struct Picker<'a> {
    layout: &'a Layout,
    picks: Picks,
}

impl Picker<'_> {
    /// Chooses the next column.
    pub fn add<T, V, M>(&mut self, column: Column<T, V, M>) {
        let position = self.picks.selection.include(&self.layout.spec, Selector::Value(column.index));
        self.picks.positions.push((column.index, position));
    }
}

/// One row of a result.
pub struct Picked<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) cells: &'a [Option<&'a [u8]>],
    positions: slice::Iter<'a, (usize, usize)>,
}

impl Picked<'_> {
    /// Decodes the next of the chosen columns.
    pub fn take<V: CqlValue>(&mut self) -> Result<V> {
        let next = self.positions.next().and_then(|(column, position)| Some((*column, *self.cells.get(*position)?)));
        let (column, stored) = next.ok_or_else(|| Error::new(ErrorKind::Decode, "the reply lacks a column"))?;
        self.layout.decode_value(column, stored)
    }
}

pub(crate) type Decode<R> = fn(&mut Picked<'_>) -> Result<R>;

/// How a read gets an `R` from each row.
pub(crate) struct Output<R> {
    pub picks: Picks,
    pub decode: Decode<R>,
}

impl<T: Table> Output<T> {
    pub(crate) fn row() -> Self {
        Self { picks: Picks::default(), decode: |row| row.layout.decode_row(row.cells) }
    }
}

impl<T: Table> Output<WithMetadata<T>> {
    pub(crate) fn with_metadata(layout: &Layout) -> Self {
        Self { picks: Picks::of(metadata::selection(layout)), decode: metadata::decode }
    }
}

impl Output<()> {
    /// For a read that only counts its rows.
    pub(crate) fn nothing() -> Self {
        Self { picks: Picks::of(Selection::of(Leading::Key)), decode: |_| Ok(()) }
    }
}

impl<R> Output<R> {
    /// Some columns. They follow the key, which every read needs to know where it stands.
    pub(crate) fn some(layout: &Layout, key: Leading, pick: impl FnOnce(&mut Picker<'_>), decode: Decode<R>) -> Self {
        let mut picker = Picker { layout, picks: Picks::of(Selection::of(key)) };
        pick(&mut picker);
        Self { picks: picker.picks, decode }
    }
}

/// Gives a builder of whole rows of `T`, with a `core` field and a `giving` method, the ways to get something else.
macro_rules! output_options {
    ($builder:ident<$($parameter:tt),+>) => {
        /// Reads only these columns, and gives their values in place of the struct: `only(Message::BODY)` gives a
        /// `String`, and `only((Message::SEQ, Message::BODY))` an `(i64, String)`.
        pub fn only<C: $crate::table::read::output::Columns<T>>(self, columns: C) -> $builder<$($parameter),+, C::Values> {
            let key = $crate::cql::read::Leading::Key;
            let output = Output::some(&self.core.layout, key, |picker| columns.pick(picker), C::decode);
            self.giving(output)
        }

        /// Reads only the columns of a smaller struct that derives `Projection`, and gives that struct.
        pub fn only_as<P: $crate::table::read::output::Projection<T>>(self) -> $builder<$($parameter),+, P> {
            let output = Output::some(&self.core.layout, $crate::cql::read::Leading::Key, P::pick, P::decode);
            self.giving(output)
        }

        /// Gives each row with its remaining TTL and the time of its last write.
        pub fn with_metadata(self) -> $builder<$($parameter),+, $crate::table::read::output::metadata::WithMetadata<T>> {
            let output = Output::with_metadata(&self.core.layout);
            self.giving(output)
        }
    };
}
pub(crate) use output_options;
