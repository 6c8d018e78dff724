use charybdis_core::prelude::*;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::quote::{Quote, QuoteDelta, prices, random_quote};

#[test]
fn a_delta_survives_json() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..1000 {
        let (mut old, new) = (random_quote(&mut rng), random_quote(&mut rng));
        let delta = Quote::diff(&old, &new);
        let read: QuoteDelta = serde_json::from_str(&serde_json::to_string(&delta).unwrap()).unwrap();
        assert_eq!(read, delta);
        read.apply_to(&mut old);
        assert_eq!(old, new);
    }
}

#[test]
fn absent_is_unchanged_and_null_is_cleared() {
    let old = Quote {
        price: 2.0,
        note: Some("x".into()),
        history: vec![1],
        prices: prices([("a", 1.0), ("b", 2.0)]),
        hours: prices([("mon", 9)]),
        ..Quote::default()
    };
    let body = json!({"note": null, "lot": null, "history": null, "hours": null, "prices": {"b": null, "c": 3.0}});
    let mut row = old.clone();
    serde_json::from_value::<QuoteDelta>(body).unwrap().apply_to(&mut row);
    assert_eq!(row, Quote { price: 2.0, lot: 100, prices: prices([("a", 1.0), ("c", 3.0)]), ..Quote::default() });
    assert_eq!(
        serde_json::to_value(Quote::diff(&old, &row)).unwrap(),
        json!({"note": null, "lot": 100, "history": [], "hours": {"mon": null}, "prices": {"b": null, "c": 3.0}})
    );
    assert_eq!(Quote::diff(&old, &row).len(), 6);
    for body in ["{}", r#"{"prices": {}}"#] {
        assert!(serde_json::from_str::<QuoteDelta>(body).unwrap().is_empty());
    }
}

#[test]
fn a_bad_body_names_its_fault() {
    for (body, fault) in [
        (r#"{"id": 2}"#, "field `id` is part of the key, so it cannot be changed"),
        (r#"{"price": null}"#, "field `price` is required, so it cannot be null"),
        (r#"{"type": null}"#, "field `type` is required"),
        (r#"{"prise": 1}"#, "unknown field `prise`, expected one of `price`, `note`"),
        (r#"{"is_cached": true}"#, "unknown field `is_cached`"),
        (r#"{"lot": 1, "lot": 2}"#, "duplicate field `lot`"),
        (r#"{"lot": -1}"#, "expected u32"),
        ("[]", "expected an object with the fields to change"),
        ("null", "expected an object with the fields to change"),
    ] {
        let error = serde_json::from_str::<QuoteDelta>(body).unwrap_err().to_string();
        assert!(error.contains(fault), "{body}: {error}");
    }
}

mod as_text {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(number)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[derive(Table, Diff, Debug, Default, Serialize, Deserialize)]
#[cql(partition_key(user_id))]
#[serde(rename_all = "camelCase")]
struct Account {
    user_id: i32,
    display_name: String,
    #[serde(default, rename(serialize = "mail", deserialize = "email"))]
    email_address: String,
    #[serde(with = "as_text")]
    balance: u64,
    #[serde(skip)]
    password_hash: String,
    #[serde(skip_deserializing)]
    is_admin: bool,
}

#[test]
fn a_delta_has_its_rows_json_and_hides_what_the_row_hides() {
    let new = Account {
        user_id: 0,
        display_name: "Ada".into(),
        email_address: "a@b".into(),
        balance: 7,
        password_hash: "secret".into(),
        is_admin: true,
    };
    let delta = Account::diff(&Account::default(), &new);
    assert_eq!(delta.password_hash.as_deref(), Some("secret"));
    let mut expected = serde_json::to_value(&new).unwrap();
    expected.as_object_mut().unwrap().remove("userId");
    assert_eq!(serde_json::to_value(&delta).unwrap(), expected);

    let read = serde_json::from_value::<AccountDelta>;
    let delta = read(json!({"displayName": "Ada", "email": "a@b", "balance": "7"})).unwrap();
    assert_eq!((delta.balance, delta.email_address.as_deref()), (Some(7), Some("a@b")));
    for (body, fault) in [
        (json!({"isAdmin": true}), "unknown field"),
        (json!({"passwordHash": "x"}), "unknown field"),
        (json!({"userId": 1}), "part of the key"),
    ] {
        assert!(read(body).unwrap_err().to_string().contains(fault));
    }
}

#[test]
fn a_delta_renames_as_serde_does() {
    macro_rules! check {
        ($($case:literal)+) => {$({
            #[derive(Table, Diff, Default, Serialize)]
            #[cql(partition_key(id))]
            #[serde(rename_all = $case)]
            struct Page {
                #[serde(skip)]
                id: i32,
                _version: i32,
                type_: i32,
                top_10_pages: i32,
            }
            let new = Page { id: 0, _version: 1, type_: 2, top_10_pages: 3 };
            assert_eq!(json!(Page::diff(&Page::default(), &new)), json!(new), $case);
        })+};
    }
    check!("lowercase" "UPPERCASE" "PascalCase" "camelCase" "snake_case" "SCREAMING_SNAKE_CASE");
    check!("kebab-case" "SCREAMING-KEBAB-CASE");
}

#[test]
fn a_float_that_json_lacks_does_not_become_a_removal() {
    for value in [f64::NAN, f64::INFINITY] {
        for new in
            [Quote { price: value, ..Quote::default() }, Quote { prices: prices([("a", value)]), ..Quote::default() }]
        {
            let error = serde_json::to_string(&Quote::diff(&Quote::default(), &new)).unwrap_err();
            assert!(error.to_string().contains(&value.to_string()), "{error}");
        }
    }
}
