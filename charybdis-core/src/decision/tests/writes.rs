//! Single writes.

use std::net::Ipv4Addr;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::scene::{Life, Scene, cells};
use super::*;
use crate::Timeuuid;
use crate::codec::layout::MAX_KEY_BYTES;
use crate::cql::write::EditOp::{Add, Append, Prepend, Remove};
use crate::cql::write::Test::{Eq, Ge, Gt, In, Le, Lt, Ne};
use crate::decision::{Lifetime, SidePlan, SideView, SideWrite, Stamps};
use crate::spec::{TableFacts, ViewKey};

macro_rules! cases {
    ($($name:literal: $scene:expr, $write:expr;)+) => {
        let transcripts = [$(format!("{}\n{}", $name, Scene::clone(&$scene).play($write))),+];
        insta::assert_snapshot!(transcripts.concat());
    };
}

fn item() -> Item {
    Item { k: 1, c: 2, a: 3, b: None, tags: [4].into() }
}

fn none() -> Scene {
    Scene::default()
}

fn left(seconds: i32, scene: Scene) -> Scene {
    Scene { life: Life::Left(seconds, 500), ..scene }
}

fn rejected(reply: Option<Cells>, scene: Scene) -> Scene {
    Scene { rejection: Some(reply), ..scene }
}

#[test]
fn plain_writes_read_nothing() {
    let (t, on_cassandra, counts) =
        (target::<Item>(scylla()), target::<Item>(ServerInfo::cassandra()), target::<Counts>(scylla()));
    let lasting = target::<Lasting>(scylla());
    cases! {
        "upsert": none(), t.upsert(item());
        "upsert with options": none(), t.upsert(item()).ttl(60).at(7);
        "upsert without nulls": none(), t.upsert_non_null(item());
        "upsert without nulls, on Cassandra": none(), on_cassandra.upsert_non_null(item());
        "upsert in a conditional batch": Scene { in_conditional_batch: true, ..none() }, t.upsert(item());
        "upsert where rows never expire": none(), lasting.upsert(Lasting::default());
        "blind patch": none(), t.plain_edit(&[1, 2]).set(Item::B, 9).ttl(60);
        "blind patch where rows never expire": none(), lasting.plain_edit(&[1]).set(Lasting::B, 9);
        "delete": none(), t.delete(&[1, 2]).at(7);
        "delete a range": none(), t.delete_range(&[1], Included(2), Excluded(5));
        "delete another range": none(), t.delete_range(&[1], Excluded(2), Included(5));
        "delete a partition": none(), t.delete_range(&[1], Unbounded, Unbounded);
        "truncate": none(), t.of_key("truncate", Mutation::Truncate, Requires::Nothing, &[]);
        "increment": none(), counts.plain_edit(&[1]).increment(Counts::M, 2);
        "retire": none(), counts.delete(&[1]);
    }
}

#[test]
fn mistakes_are_refused_before_any_read() {
    let (t, sparse, looked) = (target::<Item>(scylla()), target::<Sparse>(scylla()), target::<Looked>(scylla()));
    let mut view = target::<Item>(scylla());
    Arc::get_mut(&mut view.layout).unwrap().spec.base = Some(Item::spec().into());
    cases! {
        "an empty patch": none(), t.patch(&[1, 2]);
        "a write to a view": none(), view.upsert(item());
        "a blind patch with a condition": none(), t.plain_edit(&[1, 2]).set(Item::A, 1).when(Item::A, Eq, [1]);
        "a blind patch that needs its row": none(), t.plain_edit(&[1, 2]).set(Item::A, 1).if_exists();
        "a timestamp on a conditional write": none(), t.delete(&[1, 2]).if_exists().at(7);
        "a timestamp on an append": none(), sparse.plain_edit(&[1]).edit(Sparse::LOG, Append, 1).at(7);
        "a timestamp on a prepend": none(), sparse.plain_edit(&[1]).edit(Sparse::LOG, Prepend, 1).at(7);
        "a timestamp on another edit is fine": none(), sparse.plain_edit(&[1]).edit(Sparse::TAGS, Add, 1).at(7);
        "a condition that holds for a missing row": none(), sparse.delete(&[1]).when(Sparse::B, Ne, [1]);
        "part of a lookup's key, blindly": none(), looked.plain_edit(&[1, 2]).set(Looked::X, 5);
    }
}

#[test]
fn a_row_keeps_its_lifetime_and_expires_whole() {
    let (t, sparse, keys) = (target::<Item>(scylla()), target::<Sparse>(scylla()), target::<KeysOnly>(scylla()));
    let (lasting, older) = (target::<Lasting>(scylla()), target::<Sparse>(ServerInfo::scylla("")));
    let (row, patch) = (Scene::with(item()), || t.patch(&[1, 2]).set(Item::B, 9));
    let newer = Scene { newer: Some(Some(8)), ..row.clone() };
    let untold = |row| Scene { life: Life::Unknown, cell_life: Life::Left(40, 500), ..Scene::with(row) };
    let only_collections = || untold(Sparse { k: 1, log: vec![6], tags: [4].into(), b: None });
    let lasting_row = Scene::with(Lasting { k: 1, a: 3, d: 4, b: None });
    cases! {
        "insert": none(), t.insert(item()).ttl(60);
        "insert of every column": none(), t.insert(Item { b: Some(9), ..item() });
        "update of an endless row": row, t.update(item());
        "update of an expiring row": left(50, row.clone()), t.update(item());
        "update with a TTL": row, t.update(item()).ttl(60);
        "patch of an endless row": row, patch();
        "patch of an expiring row": left(50, row.clone()), patch();
        "edit of an expiring row": left(50, row.clone()), t.patch(&[1, 2]).edit(Item::TAGS, Add, 7);
        "edit of an expiring row's empty set": left(50, Scene::with(Item { tags: [].into(), ..item() })), t.patch(&[1, 2]).edit(Item::TAGS, Add, 7);
        "touch": row, t.touch(&[1, 2], 60);
        "touch of a missing row": none(), t.touch(&[1, 2], 60);
        "touch of a row that a quorum lacks": Scene { stale_row: Some(None), ..row.clone() }, t.touch(&[1, 2], 60);
        "touch of a row of nulls": Scene::with(Sparse { k: 1, ..Sparse::default() }), sparse.touch(&[1], 60);
        "touch of a row of keys": Scene::with(KeysOnly { k: 1, c: 2, s: None }), keys.touch(&[1, 2], 60);
        "touch carries a newer column": newer, t.touch(&[1, 2], 60);
        "touch carries a newer column of a row of keys": Scene { newer: Some(Some(8)), ..Scene::with(KeysOnly { k: 1, c: 2, s: None }) }, keys.touch(&[1, 2], 60);
        "update carries a newer column": left(50, newer.clone()), t.update(item());
        "update guards a newer column that is null": Scene { newer: Some(None), ..row.clone() }, t.update(item()).ttl(60);
        "modify of an endless row": newer, t.modify(item(), &[2]);
        "modify of an expiring row": left(50, newer.clone()), t.modify(item(), &[2]);
        "modify of a row of nulls": Scene::with(Sparse { k: 1, ..Sparse::default() }), sparse.modify(Sparse { k: 1, b: Some(2), ..Sparse::default() }, &[3]);
        "just before the next second": Scene { life: Life::Left(50, 19), ..row.clone() }, t.update(item());
        "not quite just before it": Scene { life: Life::Left(50, 20), ..row.clone() }, t.update(item());
        "just before it and the deadline": Scene { life: Life::Left(50, 10), time_left: Some(30), ..row.clone() }, t.update(item());
        "just before the last second": Scene { life: Life::Left(2, 10), ..row.clone() }, t.update(item());
        "at the end of the last second": Scene { life: Life::Left(1, 10), ..row.clone() }, t.update(item());
        "after an unanswered touch": Scene { in_doubt: true, ..row.clone() }, patch();
        "a touch after an unanswered touch": Scene { in_doubt: true, ..row.clone() }, t.touch(&[1, 2], 60);
        "only a set tells the lifetime": only_collections(), sparse.patch(&[1]).set(Sparse::B, 9);
        "Cassandra can ask a list": Scene { cell_life: Life::Left(40, 500), ..only_collections() }, target::<Sparse>(ServerInfo::cassandra()).patch(&[1]).set(Sparse::B, 9);
        "the server cannot ask a set": only_collections(), older.patch(&[1]).set(Sparse::B, 9);
        "only a newer column tells the lifetime": Scene { newer: Some(Some(8)), ..untold(Sparse { k: 1, ..Sparse::default() }) }, sparse.patch(&[1]).set(Sparse::B, 9);
        "nothing tells the lifetime": Scene { cell_life: Life::Unknown, ..only_collections() }, sparse.patch(&[1]).set(Sparse::B, 9);
        "rows never expire": lasting_row, lasting.patch(&[1]).set(Lasting::B, 9);
        "rows never expire, but for an operator's TTL": Scene { has_default_ttl: true, ..left(50, lasting_row.clone()) }, lasting.patch(&[1]).set(Lasting::B, 9);
    }
}

#[test]
fn static_columns_have_lifetimes_of_their_own() {
    let (t, keys) = (target::<Expiring>(scylla()), target::<KeysOnly>(scylla()));
    let on_cassandra = target::<Expiring>(ServerInfo::cassandra());
    let row = Expiring { k: 1, c: 2, a: 3, kept: Some(4), shared: Some(5), queue: vec![] };
    let stored = left(50, Scene::with(row.clone()));
    cases! {
        "upsert": none(), t.upsert(row.clone());
        "upsert without static values": none(), t.upsert(Expiring::default());
        "upsert for the default TTL": none(), t.upsert(row.clone()).ttl(100);
        "upsert for longer": none(), t.upsert(row.clone()).ttl(101);
        "upsert for ever": none(), t.upsert(row.clone()).ttl(0);
        "upsert whose static value is superseded": none(), Write { superseded: vec![2, 3], ..t.upsert(row.clone()) };
        "update": stored, t.update(row.clone());
        "patch of a static column alone": stored, t.patch(&[1, 2]).set(Expiring::SHARED, 9);
        "modify of a static column alone": stored, t.modify(row.clone(), &[4]);
        "touch": stored, t.touch(&[1, 2], 60);
        "patch_static": none(), t.plain_edit(&[1]).set(Expiring::SHARED, 9);
        "patch_static with a condition": stored, t.plain_edit(&[1]).set(Expiring::SHARED, 9).when(Expiring::SHARED, Eq, [5]);
        "patch_static, rejected": rejected(Some(cells(Expiring::default())), none()), t.plain_edit(&[1]).set(Expiring::SHARED, 9).when(Expiring::SHARED, Eq, [5]);
        "patch_static of a missing partition, rejected": rejected(None, none()), t.plain_edit(&[1]).set(Expiring::KEPT, 9).when(Expiring::KEPT, Eq, [None]);
        "a removal from a static list, on Cassandra": stored, on_cassandra.patch(&[1, 2]).edit(Expiring::QUEUE, Remove, 6);
        "an append to it, on Cassandra": stored, on_cassandra.patch(&[1, 2]).edit(Expiring::QUEUE, Append, 6);
        "a plain removal, on Cassandra": none(), on_cassandra.plain_edit(&[1]).edit(Expiring::QUEUE, Remove, 6);
        "a removal, on ScyllaDB": stored, t.patch(&[1, 2]).edit(Expiring::QUEUE, Remove, 6);
        "insert, rejected": rejected(Some(cells(row.clone())), stored.clone()), t.insert(row.clone());
        "update of a row of keys": Scene::with(KeysOnly::default()), keys.update(KeysOnly { k: 1, c: 2, s: Some(3) });
    }
}

#[test]
fn conditions_see_what_a_read_sees() {
    let (t, sparse, awkward) = (target::<Lasting>(scylla()), target::<Sparse>(scylla()), target::<Awkward>(scylla()));
    let items = target::<Item>(scylla());
    let lasting = |a, b| Lasting { k: 1, a, d: 4, b };
    let (row, delete) = (Scene::with(lasting(3, None)), || t.delete(&[1]));
    let raw = |values: [Option<&[u8]>; 4]| Cells::from_iter(values);
    let (one, three) = (Some(&[0, 0, 0, 1][..]), Some(&[0, 0, 0, 3][..]));
    let null_default = Scene { row: Some(raw([one, three, None, None])), ..none() };
    let reread = rejected(None, row.clone());
    let mapped = IpAddr::from(Ipv4Addr::LOCALHOST.to_ipv6_mapped());
    let stored_awkward = Scene::with(Awkward { k: 1, a: 3, host: Some(mapped), ..Awkward::default() });
    let sparse_row =
        |tags: &[i32], b| Scene::with(Sparse { k: 1, log: vec![], tags: tags.iter().copied().collect(), b });
    cases! {
        "if it exists": none(), delete().if_exists();
        "on a required column": none(), delete().when(Lasting::A, Eq, [3]);
        "on an optional column": none(), delete().when(Lasting::B, Gt, [3]);
        "one that holds for a null": none(), delete().when(Lasting::A, Ne, [3]);
        "one that a null's default fails": none(), delete().when(Lasting::D, Ne, [5]).when(Lasting::D, Ne, [6]);
        "a list": none(), delete().when(Lasting::B, In, [Some(1), None]);
        "an empty list": row, delete().when(Lasting::A, In, [0; 0]);
        "no required column, but the test rules out a null": none(), sparse.delete(&[1]).when(Sparse::B, Eq, [3]);
        "the smallest required column shows that the row exists": none(), awkward.delete(&[1]).when(Awkward::LABEL, Eq, [None]);
        "a list of sets": sparse_row(&[4], None), sparse.delete(&[1]).when(Sparse::TAGS, In, [[4]]);
        "a null set is the least": rejected(None, sparse_row(&[], Some(2))), sparse.delete(&[1]).when(Sparse::TAGS, Lt, [[4]]).when(Sparse::B, Eq, [2]);
        "a null set is not greater": rejected(None, sparse_row(&[], Some(2))), sparse.delete(&[1]).when(Sparse::TAGS, Gt, [[4]]);
        "a null set equals an empty one": rejected(None, sparse_row(&[], Some(2))), sparse.delete(&[1]).when(Sparse::TAGS, Eq, [BTreeSet::new()]).when(Sparse::B, Eq, [2]);
        "a null number is in no order": reread, delete().when(Lasting::B, Lt, [4]);
        "an address that Cassandra would change in a list": stored_awkward, awkward.delete(&[1]).when(Awkward::HOST, In, [mapped]);
        "that address alone": none(), awkward.delete(&[1]).when(Awkward::HOST, Eq, [mapped]);
        "that address in a collection": stored_awkward, awkward.delete(&[1]).when(Awkward::HOSTS, Ne, [[mapped]]);
        "the reply shows why": rejected(Some(cells(lasting(4, None))), none()), delete().when(Lasting::A, Eq, [3]);
        "the reply shows no row": rejected(Some(raw([one, None, None, None])), none()), delete().when(Lasting::A, Eq, [3]);
        "the reply to if_exists": rejected(Some(Cells::new()), none()), delete().if_exists();
        "the reply has a null that reads as the default": rejected(null_default.row.clone(), null_default.clone()), delete().when(Lasting::D, Eq, [5]);
        "the reply has a null that reads as another default": rejected(null_default.row.clone(), none()), delete().when(Lasting::D, Eq, [6]);
        "the reply has a value where a null would pass": rejected(row.row.clone(), none()), delete().when(Lasting::D, Eq, [5]);
        "the reply has a null that rightly passes": rejected(row.row.clone(), none()), delete().when(Lasting::B, Eq, [None]).when(Lasting::A, Eq, [4]);
        "the reply has a null that a list allows": rejected(row.row.clone(), row.clone()), delete().when(Lasting::B, In, [Some(1), None]);
        "the reply has a value of no bytes": rejected(Some(raw([one, three, None, Some(&[])])), row.clone()), delete().when(Lasting::B, Eq, [None]);
        "the reply to an insert": rejected(row.row.clone(), none()), t.insert(lasting(3, None));
        "the reply to an insert has no row": rejected(Some(Cells::new()), none()), t.insert(lasting(3, None));
        "an insert whose batch was rejected for another write": rejected(None, none()), t.insert(lasting(3, None));
        "a plain write whose batch was rejected": Scene { in_conditional_batch: true, ..reread.clone() }, delete();
        "each test holds at its edge": reread, delete().when(Lasting::A, Le, [3]).when(Lasting::A, Ge, [3]).when(Lasting::A, Lt, [4]).when(Lasting::A, Gt, [2]).when(Lasting::A, Ne, [4]);
        "not less": reread, delete().when(Lasting::A, Lt, [3]);
        "not greater": reread, delete().when(Lasting::A, Gt, [3]);
        "not different": reread, delete().when(Lasting::A, Ne, [3]);
        "a quorum's refusal is checked serially": Scene { stale_row: Some(Some(cells(Item { a: 0, ..item() }))), ..Scene::with(item()) }, items.touch(&[1, 2], 60).when(Item::A, Eq, [3]);
        "a row that has only nulls by now": rejected(None, Scene { row: Some(raw([one, None, None, None])), ..none() }), delete().when(Lasting::B, Eq, [None]);
    }
}

#[test]
fn side_rows_go_first() {
    let t = target::<Looked>(scylla());
    let row = |x, y, z| Looked { k: 1, c: 2, x, y, z };
    let stored = Scene::with(row(Some(3), Some(4), Some(5)));
    cases! {
        "upsert": none(), t.upsert(row(Some(3), Some(4), Some(5)));
        "insert with nulls": none(), t.insert(row(Some(3), None, None));
        "upsert without nulls": none(), t.upsert_non_null(row(None, None, None));
        "update": stored, t.update(row(Some(3), Some(4), None));
        "patch of a whole key": stored, t.patch(&[1, 2]).set(Looked::Z, 9);
        "patch of part of a key": stored, t.patch(&[1, 2]).set(Looked::X, 9);
        "patch of part of a key, in a row of nulls": Scene::with(row(None, None, None)), t.patch(&[1, 2]).set(Looked::X, 9);
        "patch that clears part of a key": stored, t.patch(&[1, 2]).set(Looked::X, None);
        "blind patch": none(), t.plain_edit(&[1, 2]).set(Looked::Z, 9);
        "delete": none(), t.delete(&[1, 2]);
        "upsert with a TTL": none(), t.upsert(row(None, None, Some(5))).ttl(60);
        "touch": Scene { has_default_ttl: true, ..stored }, t.touch(&[1, 2], 60);
    }
    let blamed = |kind| t.delete(&[1, 2]).side_table_failed(1, crate::Error::new(kind, "why"));
    assert_eq!(
        format!("{:?}", blamed(crate::ErrorKind::OutcomeUnknown)),
        "Unavailable: the row was not written, since lookup `by_z` failed (why)"
    );
    assert_eq!(blamed(crate::ErrorKind::Timeout).kind(), crate::ErrorKind::Timeout);
}

#[derive(Udt, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cql(crate = "crate", name = "spot")]
struct NewerSpot {
    n: i32,
    newer: Option<i32>,
}

#[derive(Table)]
#[cql(crate = "crate", table = "t", partition_key(k))]
struct NewerNested {
    k: i32,
    home: Option<NewerSpot>,
    by_id: BTreeMap<i32, NewerSpot>,
    seen: BTreeSet<NewerSpot>,
    path: Vec<NewerSpot>,
    b: Option<i32>,
}

#[test]
fn newer_fields_are_carried_over() {
    let t = target::<Nested>(scylla());
    let (spot, newer) = (|n| Spot { n }, |n| NewerSpot { n, newer: Some(10 * n) });
    let (by_id, seen, path) = ([(1, newer(6))].into(), [newer(6), newer(7)].into(), vec![newer(6), newer(7)]);
    let stored = Scene::with(NewerNested { k: 1, home: Some(newer(5)), by_id, seen, path, b: None });
    let (patch, row) = (|| t.patch(&[1]), || Nested { k: 1, home: Some(spot(8)), ..Nested::default() });
    cases! {
        "update": stored, t.update(row());
        "update of a row of nulls": Scene::with(Nested { k: 1, ..Nested::default() }), t.update(row());
        "upsert cannot": none(), t.upsert(row());
        "insert has nothing to carry": none(), t.insert(row());
        "another column": stored, patch().set(Nested::B, 9);
        "clearing": stored, patch().set(Nested::HOME, None);
        "a map's values, by key": stored, patch().set(Nested::BY_ID, BTreeMap::from([(1, spot(8)), (2, spot(9))]));
        "put": stored, patch().put(Nested::BY_ID, 1, spot(8));
        "a blind put cannot": none(), t.plain_edit(&[1]).put(Nested::BY_ID, 1, spot(8));
        "removing a key": stored, patch().edit(Nested::BY_ID, Remove, 1);
        "a set's elements, by their declared fields": stored, patch().set(Nested::SEEN, [spot(7), spot(8)]);
        "adding an element that is there": stored, patch().edit(Nested::SEEN, Add, spot(7));
        "adding one that is not": stored, patch().edit(Nested::SEEN, Add, spot(8));
        "removing an element": stored, patch().edit(Nested::SEEN, Remove, spot(7));
        "removing it blindly": none(), t.plain_edit(&[1]).edit(Nested::SEEN, Remove, spot(7));
        "a list with one element changed and one more": stored, patch().set(Nested::PATH, [spot(6), spot(8), spot(9)]);
        "a list that has moved": stored, patch().set(Nested::PATH, [spot(7), spot(8)]);
        "a list that has shrunk": stored, patch().set(Nested::PATH, [spot(8)]);
        "removing from a list": stored, patch().edit(Nested::PATH, Remove, spot(6)).edit(Nested::PATH, Prepend, spot(9));
        "appending to a list": stored, patch().edit(Nested::PATH, Append, spot(9));
        "a condition on the declared fields": stored, t.delete(&[1]).when(Nested::HOME, Eq, [spot(5)]);
    }
}

#[test]
fn newer_fields_of_keys_and_static_values_are_carried_over() {
    #[derive(Table, Default)]
    #[cql(crate = "crate", table = "t", partition_key(k), clustering_key(c), never_expires)]
    struct Older {
        k: i32,
        c: i32,
        by_spot: BTreeMap<Spot, Spot>,
        #[cql(static)]
        home: Option<Spot>,
    }
    #[derive(Table)]
    #[cql(crate = "crate", table = "t", partition_key(k), clustering_key(c))]
    struct Newer {
        k: i32,
        c: i32,
        by_spot: BTreeMap<NewerSpot, NewerSpot>,
        #[cql(static)]
        home: Option<NewerSpot>,
    }
    let (t, spot, newer) = (target::<Older>(scylla()), |n| Spot { n }, |n| NewerSpot { n, newer: Some(10 * n) });
    let stored = Scene::with(Newer { k: 1, c: 2, by_spot: [(newer(6), newer(7))].into(), home: Some(newer(5)) });
    cases! {
        "a put under a stored key": stored, t.patch(&[1, 2]).put(Older::BY_SPOT, spot(6), spot(8));
        "the last of two puts": stored, t.plain_edit(&[1, 2]).put(Older::BY_SPOT, spot(2), spot(9)).put(Older::BY_SPOT, spot(1), spot(3)).put(Older::BY_SPOT, spot(2), spot(4));
        "removing that key": stored, t.patch(&[1, 2]).edit(Older::BY_SPOT, Remove, spot(6));
        "a static value": stored, t.patch(&[1, 2]).set(Older::HOME, spot(8));
        "a plain `patch_static` cannot": stored, t.plain_edit(&[1]).set(Older::HOME, spot(8));
    }
}

#[test]
fn the_servers_faults_and_limits_are_avoided() {
    let (t, on_cassandra) = (target::<Awkward>(scylla()), target::<Awkward>(ServerInfo::cassandra()));
    let (items, sparse) = (target::<Item>(scylla()), target::<Sparse>(scylla()));
    let indexed =
        |has_cdc| Arc::new(TableFacts { indexed_collections: vec!["tags".into()], has_cdc, ..TableFacts::default() });
    let with_index = Scene { catalog: indexed(false), ..Scene::with(item()) };
    let under_cdc = Scene { catalog: indexed(true), ..with_index.clone() };
    let blind_edit = || items.plain_edit(&[1, 2]).edit(Item::TAGS, Add, 7).edit(Item::TAGS, Remove, 8);
    let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    let view = ViewKey { view: "v".into(), partition: names(&["k"]), clustering: names(&["idx_token", "blob", "a"]) };
    let with_view = Scene { catalog: Arc::new(TableFacts { views: vec![view], ..TableFacts::default() }), ..none() };
    let blob = |len| Awkward { blob: vec![7; len], ..Awkward::default() };
    let (long, mapped) = ("x".repeat(MAX_KEY_BYTES + 1), IpAddr::from(Ipv4Addr::LOCALHOST.to_ipv6_mapped()));
    let stored = Scene::with(Awkward { k: 1, ratios: vec![f32::NAN], ..Awkward::default() });
    cases! {
        "a conditional edit of an indexed set": with_index, items.patch(&[1, 2]).edit(Item::TAGS, Add, 7).edit(Item::TAGS, Remove, 4);
        "the same under CDC": under_cdc, items.patch(&[1, 2]).edit(Item::TAGS, Add, 7);
        "a plain edit of it": with_index, blind_edit();
        "a plain edit of it under CDC": under_cdc, blind_edit();
        "a plain edit of it in a conditional batch": Scene { in_conditional_batch: true, ..with_index.clone() }, blind_edit();
        "a plain edit of another collection under CDC": under_cdc, sparse.plain_edit(&[1]).edit(Sparse::LOG, Append, 7);
        "removing a NaN from a list": stored, t.patch(&[1]).edit(Awkward::RATIOS, Remove, f32::NAN);
        "the same on Cassandra": stored, on_cassandra.patch(&[1]).edit(Awkward::RATIOS, Remove, f32::NAN);
        "appending a NaN": stored, t.patch(&[1]).edit(Awkward::RATIOS, Append, f32::NAN);
        "the longest key of a view": with_view, t.upsert(blob(65_517));
        "a longer one": with_view, t.upsert(blob(65_518));
        "a longer one by a patch": with_view, t.plain_edit(&[1]).set(Awkward::BLOB, vec![7; 65_518]).set(Awkward::A, 1);
        "a row that is far from that": with_view, t.upsert(blob(32_758));
        "a row that is not so far": with_view, t.upsert(blob(32_759));
        "a long indexed value": none(), on_cassandra.upsert(Awkward { label: Some(long.clone()), ..Awkward::default() });
        "a long indexed element": none(), on_cassandra.plain_edit(&[1]).edit(Awkward::WORDS, Add, long.clone());
        "removing one": none(), on_cassandra.plain_edit(&[1]).edit(Awkward::WORDS, Remove, long.clone());
        "a mapped address in a list, on Cassandra": none(), on_cassandra.upsert(Awkward { hosts: vec![mapped], ..Awkward::default() });
        "appending one, on Cassandra": none(), on_cassandra.plain_edit(&[1]).edit(Awkward::HOSTS, Append, mapped);
        "appending another, on Cassandra": none(), on_cassandra.plain_edit(&[1]).edit(Awkward::HOSTS, Append, IpAddr::from(Ipv4Addr::BROADCAST));
        "appending one, on ScyllaDB": none(), t.plain_edit(&[1]).edit(Awkward::HOSTS, Append, mapped);
    }
}

#[test]
fn edits_that_cannot_share_a_statement_are_refused() {
    let (t, counts, nested) = (target::<Sparse>(scylla()), target::<Counts>(scylla()), target::<Nested>(scylla()));
    let refusal = |mut write: Write<'_>, next: fn(&mut super::super::Edits, &Layout) -> crate::Result<()>| {
        let layout = write.layout();
        next(&mut write.edits, layout).err().map(|error| error.message().split_once("cannot ").unwrap().1.to_owned())
    };
    let (added, set) = (|| t.patch(&[1]).edit(Sparse::TAGS, Add, 7), || t.patch(&[1]).set(Sparse::TAGS, [7]));
    let again = Some("set it and change it again".to_owned());
    assert_eq!(refusal(set(), |edits, layout| edits.clear(layout, 2)), again);
    assert_eq!(refusal(added(), |edits, layout| edits.clear(layout, 2)), again);
    assert_eq!(refusal(set(), |edits, layout| edits.edit(layout, 2, Add, |out| out.element::<i32>(&1))), again);
    assert_eq!(refusal(set(), |edits, layout| edits.edit(layout, 2, Add, |_| Ok(()))), None);
    let same = Some("add and remove the same element".to_owned());
    assert_eq!(refusal(added(), |edits, layout| edits.edit(layout, 2, Remove, |out| out.element::<i32>(&7))), same);
    assert_eq!(refusal(added(), |edits, layout| edits.edit(layout, 2, Remove, |out| out.element::<i32>(&8))), None);
    let put = nested.patch(&[1]).put(Nested::BY_ID, 1, Spot::default()).put(Nested::BY_ID, 2, Spot::default());
    assert_eq!(refusal(put, |edits, layout| edits.edit(layout, 2, Remove, |out| out.element::<i32>(&2))), same);
    let counted = counts.plain_edit(&[1]).increment(Counts::N, 1);
    assert_eq!(refusal(counted, |edits, layout| edits.increment(layout, 1, 1)).unwrap(), "increment it twice");
    let twice = |edits: &mut super::super::Edits| {
        edits.edit(&nested.layout, 2, Add, |out| {
            (0..2).try_for_each(|_| out.element::<i32>(&1).and_then(|()| out.value::<Spot>(&Spot::default())))?;
            out.require_distinct_keys()
        })
    };
    assert!(twice(&mut Default::default()).unwrap_err().message().contains("two keys of the map are equal"));
    assert!(
        t.patch(&[1]).add_condition::<Option<i32>>(3, Lt, [None]).unwrap_err().message().contains("nothing is less")
    );

    let list = || t.plain_edit(&[1]).edit(Sparse::LOG, Remove, 9).edit(Sparse::TAGS, Add, 5);
    cases! {
        "edits of one kind add up, in one order whatever that of the calls": none(), list().edit(Sparse::LOG, Prepend, 1).edit(Sparse::LOG, Append, 3).edit(Sparse::LOG, Prepend, 2).edit(Sparse::LOG, Append, 4);
    }
}

#[test]
fn a_lifetime_is_that_of_the_longest_cell() {
    let (now, margin) = (Instant::now(), Duration::from_millis(30));
    let mut clock = Vec::new();
    Timeuuid::min_at(UNIX_EPOCH + Duration::from_millis(7_300))
        .encode(&crate::spec::CqlType::TimeUuid, &mut clock)
        .unwrap();
    let of = |cells: &[(Option<i32>, bool)], margin| {
        let ttls: Vec<_> = cells.iter().map(|(ttl, _)| ttl.map(i32::to_be_bytes)).collect();
        let pairs = ttls
            .iter()
            .zip(cells)
            .flat_map(|(ttl, (_, is_live))| [ttl.as_ref().map(|it| &it[..]), is_live.then_some(&[0; 8][..])]);
        Lifetime::of(&[Some(&clock[..])].into_iter().chain(pairs).collect::<Vec<_>>(), now, margin)
    };
    let seconds = |left, millis| Lifetime::Seconds {
        left,
        next_second: now + Duration::from_millis(700),
        margin: Duration::from_millis(millis),
    };
    assert_eq!(of(&[(Some(5), true), (None, false), (Some(9), true)], margin), seconds(9, 30));
    assert_eq!(
        [of(&[(Some(0), true)], Duration::ZERO), of(&[(Some(2), true)], Duration::MAX)],
        [seconds(1, 5), seconds(2, 500)]
    );
    assert_eq!(
        [of(&[(Some(5), true), (None, true)], margin), of(&[(None, false)], margin)],
        [Lifetime::Endless, Lifetime::Unknown]
    );
}

#[test]
fn a_list_of_ttls_gives_the_longest() {
    let lifetime = |ttls: &[u8]| Lifetime::of(&[None, Some(ttls), Some(&[1])], Instant::now(), Duration::ZERO);
    let list = |items: &[i32]| items.iter().flat_map(|item| item.to_be_bytes()).collect::<Vec<_>>();
    assert!(matches!(lifetime(&list(&[3, 4, 7, -1, 4, 9])), Lifetime::Seconds { left: 9, .. }));
    assert_eq!(lifetime(&list(&[1, -1])), Lifetime::Endless);
}

#[test]
fn side_rows_follow_the_row_as_it_is_after_the_write() {
    let t = target::<Looked>(scylla());
    let selection = t.side_selection();
    // A row with `z` alone, whose value was written at 700.
    let read = |z: i32, ttl: Option<i32>| {
        let mut cells = ints(&[1, 2]);
        cells.extend([None; 6]);
        cells.extend([
            Some(&z.to_be_bytes()[..]),
            Some(&700_i64.to_be_bytes()),
            ttl.map(i32::to_be_bytes).as_ref().map(|it| &it[..]),
        ]);
        cells
    };
    let (lasting, expiring, other) = (read(5, None), read(5, Some(60)), read(6, Some(60)));
    let view = |cells| Some(SideView { target: &t, selection: &selection, cells });
    let plan = SidePlan { replaces: vec![0, 1], ..SidePlan::default() };
    let [row] = plan.replaced_rows(view(&lasting).unwrap()).try_into().unwrap();
    let (plain, conditional) = (Stamps { before: 500, after: None }, Stamps { before: 500, after: Some(900) });
    let (write, backdated, postdated) = (t.delete(&[1, 2]), t.delete(&[1, 2]).at(100), t.delete(&[1, 2]).at(800));
    let stored = |ttl, at| Some(SideWrite::Store { row: row.clone(), ttl, at });
    let removed = |at| Some(SideWrite::Remove { row: row.clone(), at });

    assert_eq!(Some(backdated.before_row(&row, plain)), stored(0, 500));
    assert_eq!(Some(postdated.before_row(&row, plain)), stored(0, 800));
    assert_eq!(write.renew(&row, view(&expiring), plain), stored(65, 700));
    assert_eq!(write.renew(&row, view(&lasting), plain), None);
    assert_eq!(write.renew(&row, view(&other), conditional), stored(0, 900));
    assert_eq!(write.remove(row.clone(), None, plain), removed(499));
    assert_eq!(backdated.remove(row.clone(), view(&other), plain), removed(99));
    assert_eq!(write.remove(row.clone(), view(&lasting), plain), None);
}
