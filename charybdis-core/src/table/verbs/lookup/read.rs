//! Reads rows through a lookup.

use std::marker::PhantomData;

use super::OpenLookup;
use crate::codec::{Cells, Key};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Options;
use crate::model::pointers::Pointers;
use crate::model::{Lookup, Table};
use crate::table::builder::{Pending, call_options};
use crate::table::manager::TableManager;
use crate::table::read::multi_get::Found;
use crate::table::read::output::or_skip;

impl<T: Table> TableManager<T> {
    /// Reads every row that has these values in a lookup's columns, in ascending order of primary key.
    ///
    /// Sends a `SELECT` for the pointers and then a multi-get for their rows, and keeps the rows that still match. A
    /// lookup does not make its key unique, and `None` matches no row.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let found: Vec<Message> = messages.lookup(Message::BY_SLUG, "welcome").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`LookupNotFilled`](crate::ErrorKind::LookupNotFilled) until a lookup that was added to an existing table has
    /// been [filled](Self::fill_lookup).
    pub fn lookup<C>(&self, lookup: Lookup<T, C>, values: impl Key<C>) -> LookUp<'_, T> {
        let lookup = OpenLookup { base: &self.core, index: lookup.index };
        LookUp::new(lookup, lookup.table().layout.encode_key(&values))
    }
}

/// The builder of [`TableManager::lookup`]. Awaiting it gives a `Vec<T>`.
#[must_use = "a read does nothing until it is awaited"]
pub struct LookUp<'a, T> {
    lookup: OpenLookup<'a>,
    values: Result<Cells>,
    options: Options,
    skips_undecodable: bool,
    row: PhantomData<fn() -> T>,
}

impl<'a, T> LookUp<'a, T> {
    pub(crate) fn new(lookup: OpenLookup<'a>, values: Result<Cells>) -> Self {
        Self { lookup, values, options: Options::default(), skips_undecodable: false, row: PhantomData }
    }

    call_options!(options);

    /// Leaves out the rows that do not fit `T`, and logs a warning for each, where otherwise the first fails the call.
    pub fn skip_undecodable(mut self) -> Self {
        self.skips_undecodable = true;
        self
    }
}

impl<'a, T: Table> IntoFuture for LookUp<'a, T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pending<'a, Vec<T>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { lookup, values, options, skips_undecodable, .. } = self;
        let base = lookup.base;
        Box::pin(base.operation("lookup").run(async move {
            let mut rows = Vec::new();
            let mut found = |index, cells: &[Option<&[u8]>]| {
                let row = or_skip(base.layout.decode_row(cells), skips_undecodable)?;
                rows.extend(row.map(|row| (index, row)));
                Ok(())
            };
            lookup.find(values?, &options, &mut found).await?;
            rows.sort_unstable_by_key(|(index, _)| *index);
            Ok(rows.into_iter().map(|(_, row)| row).collect())
        }))
    }
}

impl OpenLookup<'_> {
    /// Gives `found` each matching row, with its pointer's index among the pointers.
    async fn find(self, values: Cells, options: &Options, found: Found<'_>) -> Result<()> {
        let (base, call) = (self.base, self.base.executor.call(options));
        if !base.is_lookup_filled(&call, self.index).await? {
            let message = format!(
                "lookup `{}` was added to an existing table and may miss older rows; run `fill_lookup` once every writer has it",
                self.pointers().name
            );
            return Err(Error::new(ErrorKind::LookupNotFilled, message));
        }
        if values.iter().any(|value| value.is_none()) {
            return Ok(());
        }
        let (mut pages, mut passed) = (self.table().partition_cells(Pointers::partition_of(values.clone())), 0);
        while let Some(pointers) = pages.next(&call).await? {
            let keys: Vec<Cells> =
                pointers.iter().map(|pointer| self.pointers().target(&base.layout, pointer)).collect();
            let mut check = |index, row: &[Option<&[u8]>]| match self.pointers().matches(&base.layout, &values, row) {
                true => found(passed + index, row),
                false => Ok(()),
            };
            base.get_cells(&call, &keys, &mut check).await?;
            passed += keys.len();
        }
        Ok(())
    }
}
