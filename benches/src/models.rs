//! The rows that are timed. Each struct serves all contestants.

use std::hash::Hash;

use charybdis::macros::charybdis_model;
use charybdis::types::{BigInt, Text};
use charybdis_core::model::RowTable;
use charybdis_core::{Diff, Result, Table, TableManager};
use scylla::deserialize::row::DeserializeRow;
use scylla::serialize::row::SerializeRow;

/// A row with the key `(room, seq)`.
pub trait Model:
    RowTable<Key = (i64, i64), KeyColumns = (i64, i64), PartitionColumns = (i64,)>
    + SerializeRow
    + for<'frame, 'metadata> DeserializeRow<'frame, 'metadata>
    + Hash
    + Clone
{
    /// Makes a row. `version` changes only the column of that name; `padding` is shared out among the texts.
    fn new(key: (i64, i64), version: i64, padding: usize) -> Self;
}

/// `rooms` partitions of `each` rows, sorted. Each `run` has partitions of its own.
pub fn sorted<M: Model>(run: i64, rooms: usize, each: usize, padding: usize) -> Vec<M> {
    keys(run, rooms, each).map(|key| M::new(key, 0, padding)).collect()
}

pub fn keys(run: i64, rooms: usize, each: usize) -> impl Iterator<Item = (i64, i64)> + Send {
    (0..rooms as i64).flat_map(move |room| (0..each as i64).map(move |seq| ((run << 32) + room, seq)))
}

/// The first row of every partition, then the second of each, and so on.
pub fn interleaved<M: Model>(mut rows: Vec<M>) -> Vec<M> {
    rows.sort_by_key(|row| row.key().1);
    rows
}

pub fn shuffled<M>(mut rows: Vec<M>) -> Vec<M> {
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    rows
}

pub fn random_for((room, seq): (i64, i64)) -> fastrand::Rng {
    fastrand::Rng::with_seed(room.wrapping_mul(1_000_003).wrapping_add(seq).cast_unsigned())
}

fn text(random: &mut fastrand::Rng, padding: usize) -> String {
    let mut text: String = (0..12).map(|_| random.alphanumeric()).collect();
    text.push_str(&text.repeat(padding / 12));
    text
}

/// Declares a struct of `room`, `seq`, `version`, two numbers, and texts.
macro_rules! model {
    ($(#[$attribute:meta])* $name:ident $(#[$option:meta])* { $($(#[$on_number:meta])* $number:ident),+; $($text:ident)+ }) => {
        $(#[$attribute])*
        #[derive(Table, Clone, Hash)]
        #[cql(partition_key(room), clustering_key(seq))]
        $(#[$option])*
        pub struct $name {
            pub room: BigInt,
            pub seq: BigInt,
            pub version: BigInt,
            $($(#[$on_number])* pub $number: BigInt,)+
            $(pub $text: Text,)+
        }

        impl Model for $name {
            fn new(key: (i64, i64), version: i64, padding: usize) -> Self {
                let (mut random, padding) = (random_for(key), padding / [$(stringify!($text)),+].len());
                Self { room: key.0, seq: key.1, version, $($number: random.i64(..),)+ $($text: text(&mut random, padding),)+ }
            }
        }
    };
}

/// The calls that name a column, on a table that can expire and has an index and a lookup.
pub trait Searchable: Model {
    fn version(&self) -> i64;
    fn bump_version(&mut self);
    fn indexed(&self) -> i64;
    fn looked_up(&self) -> i64;
    async fn look_up(&self, table: &TableManager<Self>) -> Result<Vec<Self>>;
    async fn apply_diff(&self, old: &Self, table: &TableManager<Self>) -> Result<()>;
    async fn find_by_index(&self, table: &TableManager<Self>) -> Result<Vec<Self>>;
    async fn patch_version(&self, table: &TableManager<Self>, blind: bool) -> Result<()>;
}

macro_rules! searchable {
    ($name:ident { $($text:ident)+ }) => {
        model! {
            #[derive(Diff, scylla::SerializeRow, scylla::DeserializeRow)]
            $name { #[cql(index)] indexed, #[cql(lookup)] looked_up; $($text)+ }
        }

        impl Searchable for $name {
            fn version(&self) -> i64 {
                self.version
            }

            fn bump_version(&mut self) {
                self.version += 1;
            }

            fn indexed(&self) -> i64 {
                self.indexed
            }

            fn looked_up(&self) -> i64 {
                self.looked_up
            }

            async fn look_up(&self, table: &TableManager<Self>) -> Result<Vec<Self>> {
                table.lookup(Self::BY_LOOKED_UP, self.looked_up).await
            }

            async fn apply_diff(&self, old: &Self, table: &TableManager<Self>) -> Result<()> {
                table.patch(self.key()).apply(&Self::diff(old, self)).await
            }

            async fn find_by_index(&self, table: &TableManager<Self>) -> Result<Vec<Self>> {
                table.find_by(Self::INDEXED, self.indexed).await
            }

            async fn patch_version(&self, table: &TableManager<Self>, blind: bool) -> Result<()> {
                let patch = table.patch(self.key()).set(Self::VERSION, self.version);
                if blind { patch.blind().await } else { patch.await }
            }
        }
    };
}

model! {
    #[charybdis_model(table_name = narrow, partition_keys = [room], clustering_keys = [seq])]
    Narrow #[cql(never_expires)] { a, b; t0 t1 t2 t3 t4 }
}
searchable!(NarrowSearchable { t0 t1 t2 t3 t4 });

macro_rules! wide {
    ($($text:ident)+) => {
        model! {
            #[derive(scylla::SerializeRow, scylla::DeserializeRow)]
            Wide #[cql(never_expires)] { a, b; $($text)+ }
        }
        searchable!(WideSearchable { $($text)+ });
    };
}

wide! {
    t0 t1 t2 t3 t4 t5 t6 t7 t8 t9 t10 t11 t12 t13 t14 t15 t16 t17 t18 t19 t20 t21 t22 t23 t24 t25
    t26 t27 t28 t29 t30 t31 t32 t33 t34 t35 t36 t37 t38 t39 t40 t41 t42 t43 t44 t45 t46 t47 t48 t49
    t50 t51 t52 t53 t54 t55 t56 t57 t58 t59 t60 t61 t62 t63 t64 t65 t66 t67 t68 t69 t70 t71 t72 t73
    t74 t75 t76 t77 t78 t79 t80 t81 t82 t83 t84 t85 t86 t87 t88 t89 t90 t91 t92 t93 t94
}

/// A row with a `None`, which `insert` and `skip_nulls` leave unset and the driver writes as a null.
#[derive(Table, Clone, Hash, scylla::SerializeRow, scylla::DeserializeRow)]
#[cql(partition_key(room), clustering_key(seq))]
pub struct Sparse {
    pub room: i64,
    pub seq: i64,
    pub version: i64,
    pub body: String,
    pub note: Option<String>,
}

impl Model for Sparse {
    fn new(key: (i64, i64), version: i64, padding: usize) -> Self {
        Self { room: key.0, seq: key.1, version, body: text(&mut random_for(key), padding), note: None }
    }
}
