//! Tables of cases for the decision. Each case plays a write against an imagined table, and the snapshots list what it
//! read and sent.

mod batches;
mod scene;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::Bound;
use std::sync::Arc;

use super::{Assigns, Mutation, Requires, Target, Verb, Write};
use crate::codec::{Arg, Cells, CqlValue, Layout};
use crate::cql::ServerInfo;
use crate::cql::write::{EditOp, Test};
use crate::model::pointers::Pointers;
use crate::{Column, Counter, Table, Udt};

#[derive(Table, Default, Clone)]
#[cql(crate = "crate", table = "t", partition_key(k), clustering_key(c))]
struct Item {
    k: i32,
    c: i32,
    a: i32,
    b: Option<i32>,
    tags: BTreeSet<i32>,
}

#[derive(Table, Default)]
#[cql(crate = "crate", table = "t", partition_key(k), never_expires)]
struct Lasting {
    k: i32,
    a: i32,
    #[cql(default = 5)]
    d: i32,
    b: Option<i32>,
}

#[derive(Table, Default, Clone)]
#[cql(crate = "crate", table = "t", partition_key(k), clustering_key(c), default_ttl = 100)]
struct Expiring {
    k: i32,
    c: i32,
    a: i32,
    #[cql(static(never_expires))]
    kept: Option<i32>,
    #[cql(static(expires))]
    shared: Option<i32>,
    #[cql(static(expires))]
    queue: Vec<i32>,
}

/// A table in which no column is required.
#[derive(Table, Default)]
#[cql(crate = "crate", table = "t", partition_key(k))]
struct Sparse {
    k: i32,
    log: Vec<i32>,
    tags: BTreeSet<i32>,
    b: Option<i32>,
}

#[derive(Table, Default)]
#[cql(crate = "crate", table = "t", partition_key(k), clustering_key(c))]
struct KeysOnly {
    k: i32,
    c: i32,
    #[cql(static)]
    s: Option<i32>,
}

#[derive(Table, Default)]
#[cql(crate = "crate", table = "t", partition_key(k), clustering_key(c), never_expires)]
#[cql(lookup(by_pair(x, y), by_z(z), by_c(c)))]
struct Looked {
    k: i32,
    c: i32,
    x: Option<i32>,
    y: Option<i32>,
    z: Option<i32>,
}

#[derive(Udt, Default, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cql(crate = "crate", name = "spot")]
struct Spot {
    n: i32,
}

#[derive(Table, Default)]
#[cql(crate = "crate", table = "t", partition_key(k), never_expires)]
struct Nested {
    k: i32,
    home: Option<Spot>,
    by_id: BTreeMap<i32, Spot>,
    seen: BTreeSet<Spot>,
    path: Vec<Spot>,
    b: Option<i32>,
}

#[derive(Table, Default)]
#[cql(crate = "crate", table = "t", partition_key(k), never_expires)]
struct Awkward {
    k: i32,
    blob: Vec<u8>,
    a: i32,
    ratios: Vec<f32>,
    hosts: Vec<IpAddr>,
    host: Option<IpAddr>,
    #[cql(index)]
    label: Option<String>,
    #[cql(index)]
    words: BTreeSet<String>,
}

#[derive(Table, Default)]
#[cql(crate = "crate", table = "t", partition_key(k))]
struct Counts {
    k: i32,
    n: Counter,
    m: Counter,
}

fn scylla() -> ServerInfo {
    ServerInfo::scylla("WRITETIME_TTL_INDIVIDUAL_ELEMENT")
}

fn target<T: Table>(server: ServerInfo) -> Target {
    let (layout, lookups) = (Layout::of::<T>(T::spec()).unwrap(), Pointers::of_each(&T::spec()).unwrap());
    Target { server, keyspace: "ks".into(), layout: Arc::new(layout), lookups }
}

/// The verbs, as the table's methods define them.
impl Target {
    fn of_row(&self, name: &'static str, assigns: Assigns, requires: Requires, row: impl Table) -> Write<'_> {
        Write::new(
            self,
            Verb { name, mutation: Mutation::Row(assigns), requires },
            self.layout.encode_row(&row).unwrap(),
        )
    }

    fn of_key(&self, name: &'static str, mutation: Mutation, requires: Requires, key: &[i32]) -> Write<'_> {
        Write::new(self, Verb { name, mutation, requires }, ints(key))
    }

    fn insert(&self, row: impl Table) -> Write<'_> {
        self.of_row("insert", Assigns::NonNull, Requires::NoRow, row)
    }

    fn upsert(&self, row: impl Table) -> Write<'_> {
        self.of_row("upsert", Assigns::All, Requires::Nothing, row)
    }

    fn upsert_non_null(&self, row: impl Table) -> Write<'_> {
        self.of_row("upsert", Assigns::NonNull, Requires::Nothing, row)
    }

    fn update(&self, row: impl Table) -> Write<'_> {
        self.of_row("update", Assigns::All, Requires::Row, row)
    }

    /// A `modify` whose function will give this row, with these columns changed.
    fn modify(&self, row: impl Table, changed: &[usize]) -> Write<'_> {
        Write { is_computed: true, ..self.of_row("modify", Assigns::Listed(changed.to_vec()), Requires::Row, row) }
    }

    fn patch(&self, key: &[i32]) -> Write<'_> {
        self.of_key("patch", Mutation::Edit, Requires::Row, key)
    }

    /// A blind patch, an increment, or for a partition's key a `patch_static`.
    fn plain_edit(&self, key: &[i32]) -> Write<'_> {
        self.of_key("patch", Mutation::Edit, Requires::Nothing, key)
    }

    fn touch(&self, key: &[i32], ttl: i32) -> Write<'_> {
        let mut write = self.patch(key).ttl(ttl);
        write.edits.may_be_empty = true;
        write
    }

    fn delete(&self, key: &[i32]) -> Write<'_> {
        self.of_key("delete", Mutation::Delete, Requires::Nothing, key)
    }

    fn delete_range(&self, prefix: &[i32], start: Bound<i32>, end: Bound<i32>) -> Write<'_> {
        let [start, end] = [start, end].map(|end| end.map(|value| value.to_be_bytes().to_vec()));
        self.of_key("delete_range", Mutation::DeleteRange { start, end }, Requires::Nothing, prefix)
    }
}

/// The builders' options.
impl Write<'_> {
    fn ttl(self, seconds: i32) -> Self {
        Self { ttl: Some(seconds), ..self }
    }

    fn at(self, micros: i64) -> Self {
        Self { timestamp: Some(micros), ..self }
    }

    fn if_exists(self) -> Self {
        Self { if_exists: true, ..self }
    }

    fn when<T, V: CqlValue, M, const N: usize>(
        mut self,
        column: Column<T, V, M>,
        test: Test,
        values: [impl Arg<V>; N],
    ) -> Self {
        self.add_condition(column.index, test, values).unwrap();
        self
    }

    fn set<T, V, M>(mut self, column: Column<T, V, M>, value: impl Arg<V>) -> Self {
        self.edits.set(self.layout(), column.index, &value).unwrap();
        self
    }

    fn edit<T, V, M, E: CqlValue>(mut self, column: Column<T, V, M>, op: EditOp, element: E) -> Self {
        self.edits.edit(self.layout(), column.index, op, |out| out.element::<E>(&element)).unwrap();
        self
    }

    fn put<T, V, M, K: CqlValue>(mut self, column: Column<T, V, M>, key: K, value: Spot) -> Self {
        let layout = self.layout();
        self.edits
            .edit(layout, column.index, EditOp::Add, |out| {
                out.element::<K>(&key).and_then(|()| out.value::<Spot>(&value))
            })
            .unwrap();
        self
    }

    fn increment<T, M>(mut self, column: Column<T, Counter, M>, step: i64) -> Self {
        self.edits.increment(self.layout(), column.index, step).unwrap();
        self
    }
}

fn ints(values: &[i32]) -> Cells {
    let mut cells = Cells::new();
    values.iter().for_each(|value| cells.push(Some(&value.to_be_bytes())));
    cells
}
