//! The ways from a [`Database`] to its tables and its schema.

use std::time::Duration;

use super::{Database, DatabaseBuilder};
use crate::error::Result;
use crate::exec::Operation;
use crate::model::{Table, View};
use crate::schema::{Migrator, Plan, Schema, SchemaMode};
use crate::spec::TableSpec;
use crate::table::TableManager;

impl Database {
    /// Gives the manager of a table or a view that exists as `T` declares it. It never sends DDL, so it suits a request's
    /// path and a tenant's keyspace.
    ///
    /// It prepares one statement. It reads the schema only if this database has not done so in the last minute, as
    /// [`migrate`](Self::migrate) does, or if `T` does not fit what was read then.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// db.migrate(&Schema::new().table::<Message>()).await?;
    /// let messages = db.open::<Message>().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Schema`](crate::ErrorKind::Schema) if the keyspace is missing, or if `migrate` would have anything to do or to
    /// refuse; [`Error::plan`](crate::Error::plan) then has that.
    pub async fn open<T: Table>(&self) -> Result<TableManager<T>> {
        self.manager("open", T::spec(), false).await
    }

    /// Like [`open`](Self::open), under a name given at run time.
    ///
    /// # Errors
    /// Those of [`open`](Self::open), and as for [`table_named`](Self::table_named) if the name is not valid.
    pub async fn open_named<T: Table>(&self, name: impl AsRef<str>) -> Result<TableManager<T>> {
        self.manager("open", Schema::renamed(T::spec(), name.as_ref().to_owned()), false).await
    }

    /// [Migrates](Self::migrate) `T`'s table and then [opens](Self::open) it. Call it at startup: it reads the whole
    /// schema, and creates whatever is missing, the keyspace included.
    ///
    /// # Errors
    /// Those of [`migrate`](Self::migrate).
    pub async fn table<T: Table>(&self) -> Result<TableManager<T>> {
        self.manager("table", T::spec(), true).await
    }

    /// Like [`table`](Self::table), under a name given at run time, so that one struct serves several tables.
    ///
    /// # Errors
    /// Also [`InvalidRequest`](crate::ErrorKind::InvalidRequest) unless the name is 1 to 192 of `a-z`, `A-Z`, `0-9` and
    /// `_`.
    pub async fn table_named<T: Table>(&self, name: impl AsRef<str>) -> Result<TableManager<T>> {
        self.manager("table", Schema::renamed(T::spec(), name.as_ref().to_owned()), true).await
    }

    /// Like [`table`](Self::table), for a materialized view and its base table. The manager can only read.
    ///
    /// # Errors
    /// Those of [`migrate`](Self::migrate).
    pub async fn view<V: View>(&self) -> Result<TableManager<V>> {
        self.manager("view", V::spec(), true).await
    }

    /// Compares a schema with the keyspace, which may be missing, and changes nothing.
    ///
    /// Reads `system_schema` in the same few queries however many tables there are. A blocked plan is not an error here.
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if a spec is not valid, or two of them conflict.
    pub async fn plan(&self, schema: &Schema) -> Result<Plan> {
        let migrator = self.migrator()?;
        Operation { verb: "plan", keyspace: migrator.keyspace, table: "" }.run(Box::pin(migrator.plan(schema))).await
    }

    /// Applies the schema's [`plan`](Self::plan), and gives the changes that this call made.
    ///
    /// Any number of processes may do so at once, and the next run finishes one that was cut short. With nothing to do,
    /// it only reads.
    ///
    /// # Errors
    /// - [`Schema`](crate::ErrorKind::Schema), before any DDL, if the plan is blocked, if a struct newly declares a
    ///   lifetime that its table lacks, or if there are changes under
    ///   [`SchemaMode::Verify`]; [`Error::plan`](crate::Error::plan) has it. Also if the server refuses a statement.
    /// - [`Timeout`](crate::ErrorKind::Timeout) if another process's migration, or the nodes' agreement, takes longer
    ///   than [`schema_timeout`](DatabaseBuilder::schema_timeout).
    /// - [`Unauthorized`](crate::ErrorKind::Unauthorized) if there are changes that the role may not make.
    pub async fn migrate(&self, schema: &Schema) -> Result<Plan> {
        let migrator = self.migrator()?;
        let operation = Operation { verb: "migrate", keyspace: migrator.keyspace, table: "" };
        operation.run(Box::pin(migrator.migrate(schema))).await
    }

    pub(crate) fn migrator(&self) -> Result<Migrator<'_>> {
        Ok(Migrator { executor: &self.executor, keyspace: self.required_keyspace()?, settings: &self.evolution })
    }

    async fn manager<T: Table>(&self, verb: &'static str, spec: TableSpec, migrates: bool) -> Result<TableManager<T>> {
        let migrator = self.migrator()?;
        let work = async {
            if migrates {
                migrator.migrate(&Schema::new().spec(spec.clone())).await?;
            }
            TableManager::open(migrator, &spec).await
        };
        Operation { verb, keyspace: migrator.keyspace, table: &spec.name }.run(Box::pin(work)).await
    }
}

impl DatabaseBuilder {
    /// Connects even if the keyspace is missing, and without creating it.
    #[cfg(feature = "cli")]
    pub(crate) fn allow_missing_keyspace(mut self) -> Self {
        self.evolution.keyspace_may_be_missing = true;
        self
    }

    /// Decides whether the schema may be changed, or only checked. The default is [`SchemaMode::Apply`].
    pub fn schema_mode(mut self, mode: SchemaMode) -> Self {
        self.evolution.mode = mode;
        self
    }

    /// Bounds each wait of a migration: for another process's migration, for one statement, and for the nodes to agree.
    /// The default is two minutes.
    pub fn schema_timeout(mut self, timeout: Duration) -> Self {
        self.evolution.timeout = timeout;
        self
    }

    /// Sets how long a migration waits for the declared indexes and views to be built before it returns anyway. The default
    /// is ten seconds. Reading an unfinished one fails with [`IndexBuilding`](crate::ErrorKind::IndexBuilding).
    pub fn build_wait(mut self, wait: Duration) -> Self {
        self.evolution.build_wait = wait;
        self
    }
}
