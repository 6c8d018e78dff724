//! Reads of one row by its key, and of one partition's static columns.

use std::marker::PhantomData;

use crate::codec::{Cells, Key};
use crate::cql::read::{Leading, Select};
use crate::error::Result;
use crate::model::Table;
use crate::table::builder::Pending;
use crate::table::core::TableCore;
use crate::table::manager::TableManager;
use crate::table::read::options::{ReadOptions, read_options};
use crate::table::read::output::{Output, StaticColumns, output_options};

/// A read of one row. Awaiting it gives an `Option<R>`.
#[must_use = "a read does nothing until it is awaited"]
pub struct Get<'a, T, R = T> {
    core: &'a TableCore,
    verb: &'static str,
    key: Result<Cells>,
    options: ReadOptions,
    output: Output<R>,
    table: PhantomData<fn() -> T>,
}

impl<T: Table> TableManager<T> {
    /// Reads the row with this primary key. Awaiting gives `None` if there is none.
    ///
    /// Sends one `SELECT .. WHERE key = ?`, to a replica of the row.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let found: Option<Message> = messages.get(("lobby", 7)).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Decode`](crate::ErrorKind::Decode) if a stored value does not fit its field, such as a null in one that is
    /// required; [`Timeout`](crate::ErrorKind::Timeout) or [`Unavailable`](crate::ErrorKind::Unavailable) if no attempt
    /// succeeds by the deadline.
    pub fn get(&self, key: impl Key<T::KeyColumns>) -> Get<'_, T> {
        Get::new(&self.core, "get", self.core.layout.encode_key(&key), Output::row())
    }

    /// Reads static columns of a partition, whether or not it has rows. Awaiting gives `None` if it has neither rows
    /// nor static values.
    ///
    /// Sends `SELECT DISTINCT .. WHERE partition = ?`.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let topic: Option<Option<String>> = messages.get_static("lobby", Message::TOPIC).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn get_static<C: StaticColumns<T>>(
        &self,
        partition: impl Key<T::PartitionColumns>,
        columns: C,
    ) -> Get<'_, T, C::Values> {
        let layout = &self.core.layout;
        let output = Output::some(layout, Leading::Partition, |picker| columns.pick(picker), C::decode);
        Get::new(&self.core, "get_static", layout.encode_key(&partition), output)
    }
}

impl<'a, T, R> Get<'a, T, R> {
    fn new(core: &'a TableCore, verb: &'static str, key: Result<Cells>, output: Output<R>) -> Self {
        Self { core, verb, key, options: ReadOptions::default(), output, table: PhantomData }
    }

    fn giving<Q>(self, output: Output<Q>) -> Get<'a, T, Q> {
        Get { options: self.options, ..Get::new(self.core, self.verb, self.key, output) }
    }

    read_options!(options);
}

impl<'a, T: Table> Get<'a, T> {
    output_options!(Get<'a, T>);
}

impl<'a, T, R: Send + 'static> IntoFuture for Get<'a, T, R> {
    type Output = Result<Option<R>>;
    type IntoFuture = Pending<'a, Option<R>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { core, verb, key, options, output: Output { picks, decode }, .. } = self;
        Box::pin(core.operation(verb).run(async move {
            let mut values = key?;
            let call = options.start(&core.executor);
            let mut shape =
                Select { selection: picks.selection.clone(), equal_keys: values.len(), ..Select::default() };
            options.finish(&core.executor.server, &mut shape, &mut values);
            let statement = core.read_statement(&call, &shape).await?;
            call.shared_read(&statement, &values, None)
                .await?
                .0
                .single(|cells| picks.decode(&core.layout, cells, decode))
        }))
    }
}
