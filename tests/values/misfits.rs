//! A value that does not fit is an error that does not quote it, and is never wrapped or rounded.

use std::error::Error;
use std::fmt::Debug;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use charybdis_core::__private::Layout;
use charybdis_core::prelude::*;
use charybdis_core::{Ascii, CqlDuration, Date, Decimal, Time, VecMap};

use crate::codec::{decode, encode, try_encode};
use crate::sample::{Letter, Status};

#[track_caller]
fn unreadable<V: CqlValue + Debug>(stored: impl CqlValue, reason: &str) {
    let error = decode::<V>(&encode(&stored)).unwrap_err();
    assert!(error.to_string().contains(reason), "{error}");
}

#[track_caller]
fn unwritable(value: impl CqlValue, reason: &str) {
    let error = try_encode(&value).unwrap_err();
    assert!(error.to_string().contains(reason), "{error}");
}

#[derive(CqlValue, Debug)]
enum Colour {
    Red,
}

#[test]
fn stored_values_that_do_not_fit() {
    unreadable::<u8>(256_i16, "outside the range of `u8`");
    unreadable::<u16>(-1, "outside the range of `u16`");
    unreadable::<u32>(1_i64 << 32, "outside the range of `u32`");
    unreadable::<u64>(-1_i128, "outside the range of `u64`");
    unreadable::<u128>(-1_i128, "outside the range of `u128`");
    unreadable::<i128>(u128::MAX, "too large");
    unreadable::<i32>([], "has 0 bytes, not 4");
    unreadable::<[u8; 2]>([1, 2, 3], "has 3 bytes, not 2");
    unreadable::<String>([0xff], "not UTF-8");
    unreadable::<Ascii>(String::from("é"), "outside ASCII");
    unreadable::<Timeuuid>(Uuid::new_v4(), "not version 4");
    unreadable::<Time>(86_400_000_000_000_i64, "outside the range");
    unreadable::<Duration>(CqlDuration { days: 1, ..CqlDuration::default() }, "months or days");
    unreadable::<Duration>(time::Duration::seconds(-1), "outside the range");
    unreadable::<chrono::NaiveDate>(Date::from_unix_days(i32::MAX), "outside the range");
    unreadable::<time::Date>(Date::from_unix_days(i32::MIN), "outside the range");
    unreadable::<jiff::civil::Date>(Date::new(65_536 + 2000, 1, 1).unwrap(), "outside the range");
    unreadable::<jiff::Timestamp>(i64::MAX, "outside the range");
    unreadable::<rust_decimal::Decimal>(Decimal::new(1, 29), "outside the range");
    unreadable::<rust_decimal::Decimal>(Decimal::new(1, i32::MIN), "outside the range");
    unreadable::<Vector<f32, 2>>(1.0_f32, "has 1 elements, not 2");
    unreadable::<Vec<i32>>([0, 0, 0, 1, 0xff, 0xff, 0xff, 0xff], "null element");
    unreadable::<Vec<i32>>(i32::MAX, "not a value of its type");
    unreadable::<(i32, i32)>((1, None::<i32>), "it is null");
    unreadable::<Colour>(String::from("red"), "no variant of `Colour`");
}

#[test]
fn values_that_cannot_be_stored() {
    let instant = |nanos| UNIX_EPOCH + Duration::from_nanos(nanos);
    unwritable(UNIX_EPOCH + Duration::from_secs(1 << 60), "outside the range of `timestamp`");
    let behind_utc = time::UtcOffset::from_hms(-5, 0, 0).unwrap();
    unwritable(time::PrimitiveDateTime::MAX.assume_offset(behind_utc), "in UTC it is outside");
    unwritable(Duration::MAX, "292 years");
    unwritable(chrono::TimeDelta::MIN, "292 years");
    unwritable(CqlDuration { months: 1, days: -1, nanoseconds: 0 }, "same sign");
    unwritable(chrono::NaiveTime::from_hms_milli_opt(23, 59, 59, 1500).unwrap(), "outside the range of `time`");
    unwritable(bigdecimal::BigDecimal::new(1.into(), i64::MAX), "outside the range of `decimal`");
    unwritable(vec![None::<i32>], "cannot hold a null");
    unwritable(VecMap(vec![(instant(1), 1), (instant(2), 2)]), "two keys of the map are equal");
    unwritable(Status::Other("on-hold".into()), "another variant's text");
}

#[test]
fn timestamps_are_cut_towards_the_past() {
    let millis = |bytes: Vec<u8>| decode::<i64>(&bytes).unwrap();
    assert_eq!(millis(encode(&(UNIX_EPOCH + Duration::from_nanos(1_999_999)))), 1);
    let just_before: SystemTime = UNIX_EPOCH - Duration::from_nanos(1);
    assert_eq!(millis(encode(&just_before)), -1);
    assert_eq!(millis(encode(&chrono::DateTime::<chrono::Utc>::from(just_before))), -1);
    assert_eq!(millis(encode(&time::OffsetDateTime::from(just_before))), -1);
    assert_eq!(millis(encode(&jiff::Timestamp::try_from(just_before).unwrap())), -1);
}

#[test]
fn a_decimal_of_another_scale_is_read_if_it_fits_exactly() {
    for (stored, expected) in [("12E3", "12000"), ("0E99", "0"), ("1.50000000000000000000000000000000", "1.5")] {
        let read: rust_decimal::Decimal = decode(&encode(&stored.parse::<Decimal>().unwrap())).unwrap();
        assert_eq!(read, expected.parse().unwrap());
    }
}

#[test]
fn another_librarys_message_is_only_in_the_source() {
    #[derive(Table, Debug)]
    #[cql(partition_key(letter))]
    struct Note {
        letter: Letter,
        body: Json<i32>,
    }

    let layout = Layout::of::<Note>(Note::spec()).unwrap();
    for (letter, column, value) in [(55_296_u32, "column `letter`", "55296"), (65, "column `body`", "hunter2")] {
        let error = layout.decode_row::<Note>(&[Some(&encode(&letter)), Some(b"\"hunter2\"")]).unwrap_err();
        let shown = format!("{error} {error:?}");
        assert_eq!(error.kind(), ErrorKind::Decode);
        assert!(shown.starts_with(column) && !shown.contains(value), "{shown}");
        assert!(error.source().unwrap().to_string().contains(value));
    }
}
