//! What is written is what is read, for every type.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use charybdis_core::prelude::*;
use charybdis_core::{Ascii, BoxError, CqlDuration, Date, Decimal, Time, Varint, VecMap, VecSet};
use fastrand::Rng;
use secrecy::{ExposeSecret, SecretBox, SecretSlice, SecretString};

use crate::codec::{decode, encode, run};
use crate::sample::{Letter, Point, Route, Sample, Status, Wrapper, any};

macro_rules! every_type {
    ($($(#[$attr:meta])* $field:ident: $ty:ty,)+) => {
        #[derive(Table)]
        #[cql(partition_key(id))]
        struct Everything {
            id: i32,
            $($(#[$attr])* $field: $ty,)+
        }

        impl Sample for Everything {
            fn sample(rng: &mut Rng) -> Self {
                Self { id: rng.i32(0..3), $($field: any(rng),)+ }
            }
        }

        fn assert_same(read: &Everything, written: &Everything) {
            $(assert_eq!(read.$field, written.$field, stringify!($field));)+
        }

        fn damage_each(row: &Everything, rng: &mut Rng) -> usize {
            0 $(+ usize::from(damaged_is_refused(&row.$field, rng)))+
        }
    };
}

every_type! {
    boolean: bool,
    tinyint: i8,
    smallint: i16,
    int: i32,
    bigint: i64,
    i128: i128,
    u8: u8,
    u16: u16,
    u32: u32,
    u64: u64,
    u128: u128,
    float: f32,
    double: f64,
    varint: Varint,
    decimal: Decimal,
    text: String,
    boxed_text: Box<str>,
    shared_text: Arc<str>,
    ascii: Ascii,
    blob: Vec<u8>,
    bytes: bytes::Bytes,
    array: [u8; 3],
    inet: IpAddr,
    ipv4: Ipv4Addr,
    ipv6: Ipv6Addr,
    uuid: Uuid,
    timeuuid: Timeuuid,
    timestamp: SystemTime,
    date: Date,
    time: Time,
    duration: CqlDuration,
    std_duration: Duration,
    optional_text: Option<String>,
    optional_blob: Option<Vec<u8>>,
    status: Status,
    newtype: Wrapper<Vec<u64>>,
    mapped: Letter,
    json: Json<BTreeMap<String, Option<i64>>>,
    list: Vec<String>,
    deque: VecDeque<u8>,
    blobs: Vec<Vec<u8>>,
    durations: Vec<CqlDuration>,
    set: BTreeSet<Uuid>,
    hash_set: HashSet<i64>,
    float_set: VecSet<f32>,
    map: BTreeMap<Timeuuid, Varint>,
    hash_map: HashMap<String, Vec<HashSet<i16>>>,
    point_map: VecMap<Point, BTreeMap<i8, Point>>,
    #[cql(frozen)]
    frozen: Option<HashMap<i32, Decimal>>,
    single: (u64,),
    tuple: (i32, Option<String>, Option<Vec<i8>>),
    udt: Route,
    optional_udt: Option<Point>,
    #[cql(unfrozen)]
    unfrozen: Route,
    embedding: Vector<f32, 1536>,
    uuid_vector: Vector<Uuid, 2>,
    text_vector: Vector<String, 3>,
    short_vector: Vector<i16, 2>,
    matrix: Vector<Vector<f64, 2>, 2>,
    big_int: num_bigint::BigInt,
    big_decimal: bigdecimal::BigDecimal,
    rust_decimal: rust_decimal::Decimal,
    chrono_timestamp: chrono::DateTime<chrono::Utc>,
    chrono_date: chrono::NaiveDate,
    chrono_time: chrono::NaiveTime,
    chrono_duration: chrono::TimeDelta,
    time_timestamp: time::OffsetDateTime,
    time_utc: time::UtcDateTime,
    time_date: time::Date,
    time_time: time::Time,
    time_duration: time::Duration,
    jiff_timestamp: jiff::Timestamp,
    jiff_date: jiff::civil::Date,
    jiff_time: jiff::civil::Time,
    jiff_duration: jiff::SignedDuration,
}

#[tokio::test]
async fn every_type_comes_back_from_the_server() -> Result<(), BoxError> {
    let db = charybdis_testkit::database().await?;
    let (table, mut rng) = (db.table::<Everything>().await?, Rng::with_seed(1));
    for id in 0..150 {
        let mut row = Everything { id, ..any(&mut rng) };
        if db.server().is_scylla() && row.text_vector.iter().any(String::is_empty) {
            assert!(table.upsert(&row).await.unwrap_err().to_string().contains("no empty text or blob as an element"));
            row.text_vector = ["a", "b", "c"].map(str::to_owned).into();
        }
        table.upsert(&row).await?;
        assert_same(&table.get(id).await?.unwrap(), &row);
    }
    Ok(())
}

/// Decodes and compares a damaged copy of the value, neither of which may panic.
fn damaged_is_refused<V: CqlValue>(value: &V, rng: &mut Rng) -> bool {
    let intact = encode(value);
    let mut damaged = intact.clone();
    match rng.usize(..=intact.len()) {
        place if rng.bool() => damaged.truncate(place),
        place if place < intact.len() => damaged[place] = any(rng),
        _ => damaged.push(any(rng)),
    }
    let compare = |a, b| charybdis_core::__private::compare(&V::cql_type(), a, b);
    assert_eq!(compare(&intact, &damaged), compare(&damaged, &intact).reverse());
    decode::<V>(&damaged).is_err()
}

#[test]
fn damaged_bytes_never_panic() {
    let mut rng = Rng::with_seed(2);
    let refused: usize = (0..300).map(|_| damage_each(&any(&mut rng), &mut rng)).sum();
    assert!(refused > 3000, "only {refused} damaged values were refused");
}

#[derive(Table, Debug)]
#[cql(table = "Order", partition_key(tags, r#where), clustering_key(point = desc))]
struct Unusual {
    tags: HashSet<i32>,
    r#where: HashMap<Uuid, u64>,
    point: Point,
    floats: Vec<f64>,
    password: SecretString,
    seed: SecretSlice<u8>,
    pin: Option<SecretBox<u32>>,
}

#[tokio::test]
async fn collections_are_keys_floats_keep_their_bits_and_secrets_stay_hidden() -> Result<(), BoxError> {
    let table = charybdis_testkit::database().await?.table::<Unusual>().await?;
    let (mut rng, floats) = (Rng::with_seed(3), [f64::NAN, -0.0, 0.0]);
    let row = Unusual {
        tags: (-20..20).collect(),
        r#where: (0..20).map(|_| any(&mut rng)).collect(),
        point: any(&mut rng),
        floats: floats.into(),
        password: "hunter2".into(),
        seed: vec![1, 2].into(),
        pin: Some(SecretBox::new(Box::new(987_654))),
    };
    table.insert(&row).await?;
    // Rebuilt, they iterate in another order.
    let key: <Unusual as Table>::Key = (row.tags.into_iter().collect(), row.r#where.into_iter().collect(), row.point);
    let read = table.get(&key).await?.unwrap();
    assert_eq!(read.key(), key);
    assert!(read.floats.iter().map(|float| float.to_bits()).eq(floats.map(f64::to_bits)));
    assert_eq!((read.password.expose_secret(), read.seed.expose_secret()), ("hunter2", &[1, 2][..]));
    assert_eq!(read.pin.as_ref().map(|pin| *pin.expose_secret()), Some(987_654));
    let rejection = table.insert(&read).await.unwrap_err();
    let shown = format!("{read:?} {rejection} {rejection:?}");
    assert!(!shown.contains("hunter2") && !shown.contains("987654"), "{shown}");
    Ok(())
}

#[tokio::test]
async fn a_null_frozen_collection_is_empty_to_reads_and_conditions() -> Result<(), BoxError> {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(id))]
    struct Trip {
        id: i32,
        name: String,
        #[cql(frozen)]
        stops: Vec<i32>,
        #[cql(frozen)]
        detours: Option<Vec<i32>>,
    }

    let db = charybdis_testkit::database().await?;
    let trips = db.table::<Trip>().await?;
    run(&db, "INSERT INTO $ks.trip (id, name) VALUES (1, 'a')", &[]).await?;
    let rename = || trips.patch(1).set(Trip::NAME, "b");
    assert_eq!(rename().if_ne(Trip::STOPS, vec![]).await.unwrap_err().kind(), ErrorKind::ConditionFailed);
    assert_eq!(rename().if_eq(Trip::DETOURS, vec![]).await.unwrap_err().kind(), ErrorKind::ConditionFailed);
    rename().if_eq(Trip::STOPS, vec![]).if_eq(Trip::DETOURS, None).await?;
    assert_eq!(trips.get(1).await?, Some(Trip { id: 1, name: "b".into(), stops: vec![], detours: None }));
    Ok(())
}
