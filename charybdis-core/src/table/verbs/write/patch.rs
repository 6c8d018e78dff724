//! The verbs that change some columns.

use crate::codec::{Arg, CqlValue, Key, ListValue, MapValue, SetValue};
use crate::cql::write::EditOp;
use crate::decision::{Mutation, Requires, Verb};
use crate::error::Error;
use crate::model::{Column, Editable, RowTable, Settable, StaticColumn, Table};
use crate::spec::WhenNull;
use crate::table::manager::TableManager;

const PATCH: Verb = Verb { name: "patch", mutation: Mutation::Edit, requires: Requires::Row };
const PATCH_STATIC: Verb = Verb { name: "patch_static", mutation: Mutation::Edit, requires: Requires::Nothing };

impl<T: Table> TableManager<T> {
    /// Changes some columns of an existing row, and never creates one.
    ///
    /// Sends `UPDATE .. IF EXISTS`, or `IF` with the call's conditions, which costs a Paxos round. Unless the table is
    /// `#[cql(never_expires)]` it first reads the row's lifetime; a row that has one is rewritten whole, by
    /// compare-and-set, so that it still expires whole and on time.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.patch(("lobby", 7)).set(Message::BODY, "hello").add_to(Message::TAGS, ["edited"]).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`update`](Self::update), and [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if the patch names no
    /// column, sets one twice, or adds and removes one element.
    pub fn patch(&self, key: impl Key<T::KeyColumns>) -> Patch<'_, T>
    where
        T: RowTable,
    {
        Patch::new(self.write(PATCH, self.core.layout.encode_key(&key)))
    }

    /// Changes static columns of a partition, which need not have any row. A `static(expires)` column lives for the
    /// table's default TTL, and any other never expires.
    ///
    /// Sends a plain `UPDATE`; with conditions, `UPDATE .. IF`, which costs a Paxos round.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.patch_static("lobby").set(Message::TOPIC, "Rust").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`patch`](Self::patch), but never `NotFound`.
    pub fn patch_static(&self, partition: impl Key<T::PartitionColumns>) -> Patch<'_, T, Statics>
    where
        T: RowTable,
    {
        Patch::new(self.write(PATCH_STATIC, self.core.layout.encode_key(&partition)))
    }
}

/// The scope of [`TableManager::patch`]: any column outside the key.
#[derive(Debug)]
pub enum OneRow {}

/// The scope of [`TableManager::patch_static`]: the static columns.
#[derive(Debug)]
pub enum Statics {}

/// Marks a column that a patch of this scope can change and test.
#[diagnostic::on_unimplemented(
    message = "column `{Self}` cannot be changed or tested here",
    label = "`patch` takes columns outside the primary key, and `patch_static` only static ones",
    note = "to move a row to another key, insert it there and delete the old one"
)]
pub trait Assignable<Scope> {}

#[diagnostic::do_not_recommend]
impl<M: Settable> Assignable<OneRow> for M {}

#[diagnostic::do_not_recommend]
impl<M: StaticColumn> Assignable<Statics> for M {}

write_builder! {
    /// The builder of [`TableManager::patch`] and [`TableManager::patch_static`].
    ///
    /// Its type does not change as it is built, so the columns can be chosen at run time:
    /// `if let Some(name) = name { patch = patch.set(User::NAME, name); }`
    Patch<T, Scope = OneRow>
}

impl<T, Scope> Patch<'_, T, Scope> {
    /// Gives a column a new value.
    pub fn set<V, M: Assignable<Scope>>(mut self, column: Column<T, V, M>, value: impl Arg<V>) -> Self {
        self.write.build(|write| write.edits.set(write.layout(), column.index, &value));
        self
    }

    /// Makes a column null, so that it reads as `None`, as empty, or as its default. A required column cannot be cleared.
    pub fn clear<V, M: Assignable<Scope>>(mut self, column: Column<T, V, M>) -> Self {
        self.write.build(|write| {
            if write.layout().columns()[column.index].when_null == WhenNull::Error {
                return Err(Error::invalid(format!("column `{}` is required, so it cannot be cleared", column.name())));
            }
            write.edits.clear(write.layout(), column.index)
        });
        self
    }

    /// Adds elements to a set.
    pub fn add_to<V: SetValue, M: Editable + Assignable<Scope>>(
        self,
        column: Column<T, V, M>,
        elements: impl IntoIterator<Item: Arg<V::Item>>,
    ) -> Self {
        self.edit(column.index, EditOp::Add, elements)
    }

    /// Removes elements from a set.
    pub fn remove_from<V: SetValue, M: Editable + Assignable<Scope>>(
        self,
        column: Column<T, V, M>,
        elements: impl IntoIterator<Item: Arg<V::Item>>,
    ) -> Self {
        self.edit(column.index, EditOp::Remove, elements)
    }

    /// Adds elements at the end of a list. A write that does so is never sent twice.
    pub fn append<V: ListValue, M: Editable + Assignable<Scope>>(
        self,
        column: Column<T, V, M>,
        elements: impl IntoIterator<Item: Arg<V::Item>>,
    ) -> Self {
        self.edit(column.index, EditOp::Append, elements)
    }

    /// Adds elements at the start of a list, in the order given. A write that does so is never sent twice.
    pub fn prepend<V: ListValue, M: Editable + Assignable<Scope>>(
        self,
        column: Column<T, V, M>,
        elements: impl IntoIterator<Item: Arg<V::Item>>,
    ) -> Self {
        self.edit(column.index, EditOp::Prepend, elements)
    }

    /// Removes every occurrence of these elements from a list.
    pub fn remove_all<V: ListValue, M: Editable + Assignable<Scope>>(
        self,
        column: Column<T, V, M>,
        elements: impl IntoIterator<Item: Arg<V::Item>>,
    ) -> Self {
        self.edit(column.index, EditOp::Remove, elements)
    }

    /// Puts entries in a map.
    pub fn put<V: MapValue, M: Editable + Assignable<Scope>, K: Arg<V::Key>, W: Arg<V::Value>>(
        mut self,
        column: Column<T, V, M>,
        entries: impl IntoIterator<Item = (K, W)>,
    ) -> Self {
        self.write.build(|write| {
            write.edits.edit(write.layout(), column.index, EditOp::Add, |out| {
                entries.into_iter().try_for_each(|(key, value)| out.element(&key).and_then(|()| out.value(&value)))
            })
        });
        self
    }

    /// Removes the entries with these keys from a map.
    pub fn remove_keys<V: MapValue, M: Editable + Assignable<Scope>>(
        self,
        column: Column<T, V, M>,
        keys: impl IntoIterator<Item: Arg<V::Key>>,
    ) -> Self {
        self.edit(column.index, EditOp::Remove, keys)
    }

    fn edit<E: CqlValue>(mut self, column: usize, op: EditOp, elements: impl IntoIterator<Item: Arg<E>>) -> Self {
        self.write.build(|write| {
            write.edits.edit(write.layout(), column, op, |out| elements.into_iter().try_for_each(|e| out.element(&e)))
        });
        self
    }

    timestamp_setter!();
    condition_setters!(Assignable<Scope>);
}

impl<T> Patch<'_, T> {
    ttl_setter! {
        /// Renews the whole row for this long. On a [`blind`](Self::blind) patch, it is the TTL of the written cells only.
    }
    if_exists_setter! {
        /// Requires the row to exist, as every patch does unless it is `blind`.
    }

    /// Sends CQL's bare `UPDATE`: one plain write, with no read and no Paxos round.
    ///
    /// It gives up two guarantees. If the row is missing it creates one with only these columns, which may not fit the
    /// struct. And the written cells get a lifetime of their own, so an expiring row no longer expires whole.
    pub fn blind(mut self) -> Self {
        self.write.verb.requires = Requires::Nothing;
        self
    }
}
