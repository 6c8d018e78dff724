//! What the derives say about a struct, with no server.

#![deny(warnings, missing_docs, unreachable_pub, unused_qualifications, clippy::pedantic)]

use std::collections::{BTreeMap, BTreeSet};

use charybdis_core::__private::Layout;
use charybdis_core::model::{
    ColumnKind, CounterTable, ExpiringTable, IndexTarget, Order, RowTable, TableSpec, WhenNull,
};
use charybdis_core::prelude::*;

#[derive(CqlValue, Debug, Clone, PartialEq)]
#[cql(rename_all = "snake_case")]
enum Mood {
    VeryGood,
    #[cql(fallback)]
    Other(String),
}

#[derive(CqlValue, Debug, Clone, PartialEq)]
struct Room(String);

#[derive(Udt, Debug, Clone, PartialEq)]
struct Place {
    city: String,
    #[cql(default = 7)]
    floor: u8,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "messages", partition_key(room, r#type), clustering_key(day, seq = desc))]
#[cql(default_ttl = 60, gc_grace = 3_600, comment = "it's chat", lookup(by_both(author, mood)))]
#[cql(compaction(class = "LeveledCompactionStrategy", sstable_size_in_mb = 80), compression())]
struct Message {
    #[cql(index, lookup, rename = "Author")]
    author: String,
    seq: i64,
    day: i32,
    r#type: i8,
    room: Room,
    #[cql(default = "none")]
    body: String,
    mood: Option<Mood>,
    #[cql(static(never_expires))]
    topic: Option<String>,
    #[cql(index, index(keys, name = "by_reaction"), index(entries))]
    reactions: BTreeMap<String, i32>,
    #[cql(frozen, index(local))]
    tags: Option<BTreeSet<String>>,
    place: Place,
    #[cql(skip)]
    is_cached: bool,
}

#[derive(View)]
#[cql(base = Message, partition_key(author), clustering_key(room, r#type, day, seq))]
struct MessageByAuthor {
    #[cql(rename = "Author")]
    author: String,
    room: Room,
    r#type: i8,
    day: i32,
    seq: i64,
}

fn message() -> Message {
    Message {
        author: "ada".into(),
        seq: 7,
        day: 1,
        r#type: 2,
        room: Room("lobby".into()),
        body: "hi".into(),
        mood: Some(Mood::VeryGood),
        topic: None,
        reactions: BTreeMap::new(),
        tags: Some(BTreeSet::new()),
        place: Place { city: "Oslo".into(), floor: 3 },
        is_cached: false,
    }
}

fn described(spec: &TableSpec) -> Vec<(&str, String, ColumnKind, bool, WhenNull)> {
    spec.columns.iter().map(|c| (c.name.as_str(), c.ty.to_string(), c.kind, c.frozen, c.when_null)).collect()
}

#[test]
fn columns_follow_the_keys_and_not_the_fields() {
    use ColumnKind::{Clustering, PartitionKey, Regular, Static};
    let spec = Message::spec();
    spec.validate().unwrap();
    let expected = [
        ("room", "text", PartitionKey, false, WhenNull::Error),
        ("type", "tinyint", PartitionKey, false, WhenNull::Error),
        ("day", "int", Clustering(Order::Asc), false, WhenNull::Error),
        ("seq", "bigint", Clustering(Order::Desc), false, WhenNull::Error),
        ("Author", "text", Regular, false, WhenNull::Error),
        ("body", "text", Regular, false, WhenNull::Default),
        ("mood", "text", Regular, false, WhenNull::Empty),
        ("topic", "text", Static, false, WhenNull::Empty),
        ("reactions", "map<text, int>", Regular, false, WhenNull::Empty),
        ("tags", "set<text>", Regular, true, WhenNull::Empty),
        ("place", "\"place\"", Regular, true, WhenNull::Error),
    ];
    assert_eq!(described(&spec), expected.map(|(name, ty, kind, frozen, null)| (name, ty.into(), kind, frozen, null)));
    assert_eq!(message().key(), (Room("lobby".into()), 2, 1, 7));
    assert_eq!(message().partition_key(), (Room("lobby".into()), 2));
    assert_eq!([Message::AUTHOR.name(), Message::TYPE.name()], ["Author", "type"]);
}

#[test]
fn indexes_lookups_and_options_reach_the_spec() {
    let spec = Message::spec();
    let indexes: Vec<_> =
        spec.indexes.iter().map(|i| (i.column.as_str(), i.target, i.local, i.name.as_deref())).collect();
    let expected = [
        ("Author", IndexTarget::Whole, false, None),
        ("reactions", IndexTarget::Values, false, None),
        ("reactions", IndexTarget::Keys, false, Some("by_reaction")),
        ("reactions", IndexTarget::Entries, false, None),
        ("tags", IndexTarget::Whole, true, None),
    ];
    assert_eq!(indexes, expected);
    let lookups: Vec<_> = spec.lookups.iter().map(|l| format!("{}({})", l.name, l.columns.join(" "))).collect();
    assert_eq!(lookups, ["by_both(Author mood)", "by_author(Author)"]);
    let options = spec.options;
    assert_eq!((options.default_ttl, options.gc_grace), (Some(60), Some(3600)));
    assert_eq!(options.comment.unwrap(), "it's chat");
    assert_eq!(options.compaction.unwrap()["sstable_size_in_mb"], "80");
    assert_eq!((options.compression, options.caching), (Some(BTreeMap::new()), None));
}

#[test]
fn a_view_carries_its_base() {
    let spec = MessageByAuthor::spec();
    spec.validate().unwrap();
    assert_eq!((spec.name.as_str(), spec.base.as_deref()), ("message_by_author", Some(&Message::spec())));
}

#[test]
fn a_struct_inside_a_function_gets_its_kind_from_its_fields() {
    type Hits = Counter;

    #[derive(Table)]
    #[cql(partition_key(page))]
    struct PageHits {
        page: String,
        hits: Hits,
    }

    fn counter_table<T: CounterTable>() -> String {
        T::spec().name
    }

    fn expiring_table<T: RowTable + ExpiringTable>() -> String {
        T::spec().name
    }

    assert_eq!([counter_table::<PageHits>(), expiring_table::<Message>()], ["page_hits", "messages"]);
}

#[test]
fn a_null_reads_as_its_default_or_names_its_column() {
    let layout = Layout::of::<Message>(Message::spec()).unwrap();
    let cells = layout.encode_row(&message()).unwrap();
    let mut row: Vec<_> = cells.iter().collect();
    assert_eq!(layout.decode_row::<Message>(&row).unwrap(), message());
    row[5] = None;
    assert_eq!(layout.decode_row::<Message>(&row).unwrap().body, "none");
    row[4] = None;
    let error = layout.decode_row::<Message>(&row).unwrap_err();
    assert!(error.to_string().starts_with("column `Author` is null; make its field an `Option` or `#[cql(default)]`"));
}
