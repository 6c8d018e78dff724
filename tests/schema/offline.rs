//! Snapshots and printed DDL, neither of which needs a server.

use std::collections::BTreeMap;

use charybdis_core::prelude::*;
use charybdis_core::schema::{BlockerKind, Dialect, HazardKind, NoteKind, Plan, Status};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Result, hazards, notes, summaries};

/// Written in format 1. Every later version must go on reading it.
const FORMAT_1: &str = include_str!("format_1.json");

#[derive(Udt, Debug, Clone, PartialEq)]
struct Address {
    city: String,
    zip: Option<String>,
}

#[derive(Table)]
#[cql(table = "users", partition_key(team), clustering_key(name = desc), default_ttl = 60)]
#[cql(compression(class = "LZ4Compressor"))]
struct User {
    team: i32,
    name: String,
    #[cql(lookup)]
    email: String,
    #[cql(index(local))]
    age: Option<i32>,
    #[cql(index(keys))]
    homes: BTreeMap<String, Address>,
    #[cql(static(never_expires))]
    motto: Option<String>,
}

#[derive(View)]
#[cql(base = User, partition_key(name), clustering_key(team))]
struct Names {
    name: String,
    team: i32,
}

fn released() -> Schema {
    Schema::new().view::<Names>()
}

fn check(schema: &Schema, snapshot: &str) -> charybdis_core::Result<Plan> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, snapshot).unwrap();
    schema.check_against(&file)
}

#[test]
fn the_format_is_stable() -> Result {
    assert_eq!(released().snapshot()?, FORMAT_1.replace("\r\n", "\n"));
    assert_eq!(Schema::new().table::<User>().view::<Names>().snapshot()?, released().snapshot()?);
    for text in [FORMAT_1.to_owned(), format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"))] {
        assert_eq!(check(&released(), &text)?.to_string(), "In sync: nothing to do.");
    }
    Ok(())
}

/// Declares a version of the table `accounts`, and gives its schema.
macro_rules! accounts {
    ($($fields:tt)*) => {{
        #[derive(Table)]
        #[cql(partition_key(id))]
        struct Accounts { id: i32, $($fields)* }
        Schema::new().table::<Accounts>()
    }};
}

#[test]
fn breaking_changes_are_caught_with_no_server() -> Result {
    #[derive(Udt, Debug, Clone, PartialEq)]
    #[cql(name = "address")]
    struct ZipRequired {
        city: String,
        zip: String,
    }
    #[derive(Udt, Debug, Clone, PartialEq)]
    #[cql(name = "address")]
    struct NoCity {
        zip: Option<String>,
    }
    let snapshot =
        accounts!(name: String, age: Option<i32>, #[cql(default)] level: i32, home: Option<Address>).snapshot()?;
    for (next, kind, phrase) in [
        (accounts!(age: Option<i32>), BlockerKind::RequiredRemoved, "required column `name` was removed"),
        (accounts!(name: String, age: i32), BlockerKind::NotFillable, "`age` was optional and is now required"),
        (accounts!(name: String, level: i32), BlockerKind::NotFillable, "`level` was optional"),
        (accounts!(name: String, born: i64), BlockerKind::NotFillable, "new column `born`"),
        (accounts!(name: i32), BlockerKind::TypeChanged, "stored as text and declared as int"),
        (accounts!(name: String, home: Option<ZipRequired>), BlockerKind::NotFillable, "field `zip` was optional"),
        (accounts!(name: String, home: Option<NoCity>), BlockerKind::RequiredRemoved, "required field `city`"),
    ] {
        let error = check(&next, &snapshot).expect_err(phrase);
        assert!(error.kind() == ErrorKind::Schema && error.to_string().contains(phrase), "{error}");
        assert_eq!(error.plan().unwrap().blockers().iter().map(|it| it.kind).collect::<Vec<_>>(), [kind]);
    }

    let safe = check(&accounts!(name: Option<String>, #[cql(default)] age: i32, born: Option<i64>), &snapshot)?;
    assert_eq!((safe.status(), summaries(&safe)), (Status::Pending, vec!["add column born bigint"]));
    assert_eq!((notes(&safe, NoteKind::NowOptional).len(), notes(&safe, NoteKind::Kept).len()), (1, 2), "{safe}");
    Ok(())
}

#[test]
fn a_renamed_struct_is_noticed() -> Result {
    #[derive(Table)]
    #[cql(partition_key(id))]
    struct Customers {
        id: i32,
        name: String,
    }
    #[derive(Table)]
    #[cql(partition_key(id), removed("accounts"))]
    struct Unrelated {
        id: i32,
        name: String,
    }
    let snapshot = accounts!(name: String).snapshot()?;
    let error = check(&Schema::new().table::<Customers>(), &snapshot).unwrap_err();
    assert!(error.to_string().contains(r#"#[cql(table = "accounts")]"#), "{error}");
    assert_eq!(summaries(&check(&Schema::new().table::<Unrelated>(), &snapshot)?), ["create table unrelated"]);
    Ok(())
}

#[test]
fn a_renamed_field_fails_until_the_struct_says_what_was_meant() -> Result {
    #[derive(Table)]
    #[cql(table = "accounts", partition_key(id), removed("phone"))]
    struct Replaced {
        id: i32,
        city: Option<String>,
    }
    let snapshot = accounts!(phone: Option<String>).snapshot()?;
    let error = check(&accounts!(mobile: Option<String>), &snapshot).unwrap_err();
    assert_eq!(error.plan().unwrap().blockers()[0].kind, BlockerKind::PossibleRename);
    assert!([r#"rename = "phone""#, r#"removed("phone")"#].iter().all(|it| error.to_string().contains(it)), "{error}");

    assert!(check(&accounts!(#[cql(rename = "phone")] mobile: Option<String>), &snapshot)?.is_empty());
    let replaced = check(&Schema::new().table::<Replaced>(), &snapshot)?;
    assert!(
        summaries(&replaced) == ["add column city text"] && !hazards(&replaced).contains(&HazardKind::PossibleRename)
    );
    assert_eq!(summaries(&check(&accounts!(age: Option<i32>), &snapshot)?), ["add column age int"]);
    Ok(())
}

#[test]
fn a_change_of_never_expires_is_noticed() -> Result {
    let (expiring, mut lasting) = (crate::keyed("t"), crate::keyed("t"));
    lasting.never_expires = true;
    let [expiring, lasting] = [expiring, lasting].map(|table| Schema::new().spec(table));
    for (old, new, phrase) in [(&expiring, &lasting, "was added"), (&lasting, &expiring, "was removed")] {
        assert!(notes(&check(new, &old.snapshot()?)?, NoteKind::ExpiryChanged)[0].contains(phrase));
    }
    Ok(())
}

#[test]
fn a_bad_file_is_named_with_its_fault() {
    for (text, phrase) in [
        (String::new(), "EOF"),
        ("{}".to_owned(), "charybdis_snapshot"),
        (r#"{"charybdis_snapshot": 2, "new": 1}"#.to_owned(), "it has format 2"),
        (FORMAT_1.replace("\"required\"", "\"requierd\""), "unknown field `requierd`"),
        (FORMAT_1.replace("\"int\"", "\"list<\""), "unknown type \"list<\""),
        (FORMAT_1.replace("\"team\": {", "\"squad\": {"), "key `team` is not among the columns"),
    ] {
        let error = check(&released(), &text).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidRequest && error.to_string().contains(phrase), "{phrase}: {error}");
    }
    assert!(released().check_against("no/such.json").unwrap_err().to_string().contains("no/such.json"));
}

#[test]
fn ddl_is_printed_for_either_server() -> Result {
    insta::assert_snapshot!(released().to_cql(Some("shop"), Dialect::Scylla)?);
    let cassandra = released().to_cql(None, Dialect::Cassandra)?;
    assert!(
        cassandra.contains(r#"ON "users" ("age");"#) && cassandra.contains("{'class': 'LZ4Compressor'}"),
        "{cassandra}"
    );
    assert_eq!(released().to_cql(Some("a b"), Dialect::Scylla).unwrap_err().kind(), ErrorKind::InvalidRequest);
    Ok(())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn arbitrary_text_is_not_a_snapshot(text in any::<String>()) {
        prop_assert_eq!(check(&released(), &text).unwrap_err().kind(), ErrorKind::InvalidRequest);
    }

    #[test]
    fn a_damaged_snapshot_is_a_plan_or_an_error(
        edits in prop::collection::vec((any::<prop::sample::Index>(), r#"users|team|frozen<address>|counter|.{0,4}"#), 1..4),
    ) {
        // Every other part is the inside of a JSON string, so most edits get past the syntax.
        let mut parts: Vec<_> = FORMAT_1.split('"').collect();
        for (index, text) in &edits {
            let index = index.index(parts.len() / 2) * 2 + 1;
            parts[index] = text;
        }
        if let Err(error) = check(&released().drop_type("gone"), &parts.join("\"")) {
            prop_assert!(error.kind() == ErrorKind::InvalidRequest || error.plan().is_some_and(Plan::is_blocked));
        }
    }
}
