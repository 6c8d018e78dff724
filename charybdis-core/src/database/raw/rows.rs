//! The typed rows of a raw statement.

use crate::codec::{CqlValue, Layout, RawRow, Sealed};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Rows;
use crate::model::Table;
use crate::spec::{ColumnKind, ColumnSpec, CqlType, TableSpec, WhenNull};

/// A row of a raw statement's result: a tuple of up to twelve values, matched to its columns by position, or a
/// [`Table`]'s struct, matched by name.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a row",
    note = "use a struct that derives `Table`, or a tuple such as `({Self},)` for a single column"
)]
pub trait FromRow: Sized + Send + 'static {
    #[doc(hidden)]
    const SEALED: Sealed;

    /// Checks the result's columns. Gives those that the row is made of, and the index of each in the result.
    #[doc(hidden)]
    fn arrange(columns: &[(String, CqlType)]) -> Result<(Layout, Vec<usize>)>;

    #[doc(hidden)]
    fn from_cells(layout: &Layout, cells: &[Option<&[u8]>]) -> Result<Self>;
}

fn misfit(message: String) -> Error {
    Error::new(ErrorKind::Decode, message)
}

fn check(ours: &CqlType, (name, theirs): &(String, CqlType)) -> Result<()> {
    ours.check_against(theirs).map_err(|reason| misfit(format!("column `{name}`: {reason}")))
}

fn by_name(spec: &mut TableSpec, columns: &[(String, CqlType)]) -> Result<Vec<usize>> {
    let find = |ours: &mut ColumnSpec| {
        let found = columns.iter().enumerate().find(|(_, (name, _))| *name == ours.name);
        let (index, theirs) = found.ok_or_else(|| misfit(format!("the result has no column `{}`", ours.name)))?;
        check(&ours.ty, theirs)?;
        ours.ty = theirs.1.clone();
        Ok(index)
    };
    spec.columns.iter_mut().map(find).collect()
}

/// `fields` has the type of each of a tuple's values, and whether it can be null.
fn by_position(fields: &[(CqlType, bool)], columns: &[(String, CqlType)]) -> Result<(Layout, Vec<usize>)> {
    if fields.len() != columns.len() {
        return Err(misfit(format!("the result has {} columns, and the tuple has {}", columns.len(), fields.len())));
    }
    let mut spec = TableSpec::new("");
    for ((ours, is_nullable), theirs) in fields.iter().zip(columns) {
        check(ours, theirs)?;
        let when_null = if *is_nullable { WhenNull::Empty } else { WhenNull::Error };
        spec.columns
            .push(ColumnSpec { when_null, ..ColumnSpec::new(&theirs.0, theirs.1.clone(), ColumnKind::Regular) });
    }
    Ok((Layout::untyped(spec)?, (0..columns.len()).collect()))
}

fn field<V: CqlValue>() -> (CqlType, bool) {
    let ty = V::cql_type();
    let is_nullable = V::decode(&ty, None).is_ok();
    (ty, is_nullable)
}

#[diagnostic::do_not_recommend]
impl<T: Table> FromRow for T {
    const SEALED: Sealed = Sealed;

    fn arrange(columns: &[(String, CqlType)]) -> Result<(Layout, Vec<usize>)> {
        let mut spec = T::spec();
        let indexes = by_name(&mut spec, columns)?;
        Ok((Layout::of::<T>(spec)?, indexes))
    }

    fn from_cells(layout: &Layout, cells: &[Option<&[u8]>]) -> Result<Self> {
        layout.decode_row(cells)
    }
}

macro_rules! tuple_rows {
    ($($v:ident $i:tt)+;) => {
        #[diagnostic::do_not_recommend]
        impl<$($v: CqlValue),+> FromRow for ($($v,)+) {
            const SEALED: Sealed = Sealed;

            fn arrange(columns: &[(String, CqlType)]) -> Result<(Layout, Vec<usize>)> {
                by_position(&[$(field::<$v>()),+], columns)
            }

            fn from_cells(layout: &Layout, cells: &[Option<&[u8]>]) -> Result<Self> {
                Ok(($(layout.decode_value::<$v>($i, cells.get($i).copied().flatten())?,)+))
            }
        }
    };
    ($($v:ident $i:tt)+; $next_v:ident $next_i:tt $($rest:tt)*) => {
        tuple_rows!($($v $i)+;);
        tuple_rows!($($v $i)+ $next_v $next_i; $($rest)*);
    };
}

tuple_rows!(V0 0; V1 1 V2 2 V3 3 V4 4 V5 5 V6 6 V7 7 V8 8 V9 9 V10 10 V11 11);

/// Decodes a page by the types that it gives itself, since a table may change between two pages.
pub(super) fn decode<R: FromRow>(page: &Rows) -> Result<Vec<Result<R>>> {
    let (layout, indexes) = R::arrange(&page.columns()?)?;
    let mut rows = Vec::new();
    page.for_each(|cells| {
        let arranged: RawRow<'_> = indexes.iter().map(|index| cells.get(*index).copied().flatten()).collect();
        rows.push(R::from_cells(&layout, &arranged));
        Ok(())
    })?;
    Ok(rows)
}
