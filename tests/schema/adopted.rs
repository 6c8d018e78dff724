// The keyspace `shop`. CQL cannot say that a column is never null: remove the `Option` where you know it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::SystemTime;

use charybdis_core::{Ascii, Counter, CqlDuration, Date, Decimal, Schema, Table, Time, Timeuuid, Udt, Varint, VecSet, Vector, View};
use charybdis_core::uuid::Uuid;

#[derive(Udt, Debug, Clone, PartialEq)]
#[cql(name = "point")]
pub struct Point {
    pub x: Option<f64>,
    #[cql(rename = "Y")]
    pub y: Option<f64>,
}

#[derive(Udt, Debug, Clone, PartialEq)]
#[cql(name = "user")]
pub struct UserType {
    pub name: Option<String>,
    pub places: BTreeMap<String, Point>,
    pub r#type: Option<i32>,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "Option", partition_key(id))]
pub struct OptionRow {
    pub id: BTreeSet<i16>,
    pub a: Option<Date>,
    pub b: Option<Time>,
    pub c: Option<CqlDuration>,
    pub d: Option<Decimal>,
    pub e: Option<Varint>,
    pub f: Option<i8>,
    pub g: Option<SystemTime>,
    pub h: Option<i64>,
    // "long" is left out: "frozen<tuple<int, int, int, int, int, int, int, int, int, int, int, int, int>>" has no Rust type.
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "hits", partition_key(page), clustering_key(day))]
pub struct Hits {
    pub page: String,
    pub day: i32,
    pub n: Counter,
    #[cql(static)]
    pub total: Counter,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "people", partition_key(id))]
#[cql(lookup(by_name(last, first)))]
pub struct People {
    pub id: i32,
    pub first: Option<String>,
    pub last: Option<String>,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "user", partition_key(user_id, userid), clustering_key(at = desc, self_field))]
#[cql(comment = "it's \"quoted\"")]
#[cql(compaction(class = "LeveledCompactionStrategy", sstable_size_in_mb = "80"))]
#[cql(default_ttl = 60)]
#[cql(gc_grace = 5)]
pub struct User {
    #[cql(rename = "userId")]
    pub user_id: Uuid,
    pub userid: i32,
    pub at: Timeuuid,
    #[cql(rename = "self")]
    pub self_field: String,
    #[cql(rename = "2fa")]
    pub field_2fa: Option<bool>,
    pub corners: VecSet<Point>,
    pub embedding: Option<Vector<f32, 3>>,
    #[cql(rename = "full name")]
    pub full_name: Option<String>,
    pub me: Option<UserType>,
    pub pair: Option<(Option<i32>, Option<Vec<u8>>)>,
    #[cql(frozen, index)]
    pub path: Option<Vec<IpAddr>>,
    #[cql(index(keys, name = "by_subject"), index)]
    pub scores: BTreeMap<String, i32>,
    #[cql(static(expires))]
    pub shared: BTreeSet<String>,
    #[cql(unfrozen)]
    pub spot: Option<Point>,
    #[cql(index)]
    pub r#type: Option<Ascii>,
    pub weights: VecSet<f32>,
}

#[derive(View, Debug, Clone, PartialEq)]
#[cql(view = "by_day", base = OptionRow, partition_key(a), clustering_key(id))]
pub struct ByDay {
    pub a: Date,
    pub id: BTreeSet<i16>,
    pub h: Option<i64>,
}

pub fn schema() -> Schema {
    Schema::new()
        .table::<OptionRow>()
        .table::<Hits>()
        .table::<People>()
        .table::<User>()
        .view::<ByDay>()
}
