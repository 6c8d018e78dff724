//! Reads of many rows by their keys.

use std::marker::PhantomData;

use crate::codec::Key;
use crate::error::Result;
use crate::model::Table;
use crate::table::builder::Pending;
use crate::table::core::TableCore;
use crate::table::manager::TableManager;
use crate::table::read::multi_get::keys::Keys;
use crate::table::read::options::{ReadOptions, read_options};
use crate::table::read::output::{Output, or_skip, output_options};

/// A read of many rows by their keys. Awaiting it gives a `Vec<Option<R>>`.
#[must_use = "a read does nothing until it is awaited"]
pub struct GetAll<'a, T, R = T> {
    core: &'a TableCore,
    keys: Result<Keys<'a>>,
    options: ReadOptions,
    output: Output<R>,
    table: PhantomData<fn() -> T>,
}

impl<T: Table> TableManager<T> {
    /// Reads the rows with these primary keys. Awaiting gives one entry for each key, in the keys' order: `None` where
    /// there is no such row. Keys may repeat, and there may be any number of them.
    ///
    /// Keys of one partition share a `SELECT .. WHERE partition = ? AND clustering IN ?`, and partitions on one replica
    /// share a `SELECT .. WHERE partition IN ?`. A bounded number of these run at once, under one deadline.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let found: Vec<Option<Message>> = messages.get_all([("lobby", 7), ("help", 1)]).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The first failure fails the whole call.
    pub fn get_all(&self, keys: impl IntoIterator<Item = impl Key<T::KeyColumns>>) -> GetAll<'_, T> {
        let (layout, mut packed) = (&self.core.layout, Keys::new(&self.core.layout));
        let keys = keys.into_iter().try_for_each(|key| layout.encode_key(&key).map(|key| packed.push(&key)));
        let keys = keys.map(|()| packed);
        GetAll { core: &self.core, keys, options: ReadOptions::default(), output: Output::row(), table: PhantomData }
    }
}

impl<'a, T, R> GetAll<'a, T, R> {
    fn giving<Q>(self, output: Output<Q>) -> GetAll<'a, T, Q> {
        GetAll { core: self.core, keys: self.keys, options: self.options, output, table: PhantomData }
    }

    read_options!(options);

    /// Gives `None` for a row that does not fit its struct, and logs a warning, where otherwise it fails the call.
    pub fn skip_undecodable(mut self) -> Self {
        self.options.skips_undecodable = true;
        self
    }
}

impl<'a, T: Table> GetAll<'a, T> {
    output_options!(GetAll<'a, T>);
}

impl<'a, T, R: Send + 'static> IntoFuture for GetAll<'a, T, R> {
    type Output = Result<Vec<Option<R>>>;
    type IntoFuture = Pending<'a, Vec<Option<R>>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { core, keys, options, output: Output { picks, decode }, .. } = self;
        Box::pin(core.operation("get_all").run(async move {
            let keys = keys?;
            let mut rows: Vec<_> = (0..keys.len()).map(|_| None).collect();
            let mut found = |position: usize, cells: &[Option<&[u8]>]| {
                if let Some(row) = rows.get_mut(position) {
                    *row = or_skip(picks.decode(&core.layout, cells, decode), options.skips_undecodable)?;
                }
                Ok(())
            };
            core.multi_get(&options.start(&core.executor), &options, &picks.selection, &keys, &mut found).await?;
            Ok(rows)
        }))
    }
}
