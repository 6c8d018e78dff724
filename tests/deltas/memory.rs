use charybdis_core::MapDelta;
use charybdis_core::prelude::*;
use fastrand::Rng;

use crate::quote::{Quote, QuoteDelta, prices, random_quote};

#[test]
fn applying_a_diff_gives_the_new_row() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let (mut old, new) = (random_quote(&mut rng), random_quote(&mut rng));
        assert!(Quote::diff(&old, &old).is_empty());
        let delta = Quote::diff(&old, &new);
        assert_eq!(delta.is_empty(), old == new);
        delta.apply_to(&mut old);
        assert_eq!(old, new);
    }
}

#[test]
fn a_delta_holds_only_what_changed() {
    let old =
        Quote { note: Some("x".into()), prices: prices([("a", 1.0), ("b", 2.0), ("c", 3.0)]), ..Quote::default() };
    let new = Quote { id: 9, is_cached: true, prices: prices([("a", 1.0), ("b", 5.0)]), ..Quote::default() };
    let entries = MapDelta::Entries(prices([("b", Some(5.0)), ("c", None)]));
    let delta = Quote::diff(&old, &new);
    assert_eq!(delta, QuoteDelta { note: Some(None), prices: Some(entries), ..QuoteDelta::default() });
    assert_eq!(format!("{delta:?}"), r#"QuoteDelta { note: None, prices: Entries({"b": Some(5.0), "c": None}) }"#);
}

#[test]
fn fields_need_neither_serde_nor_debug() {
    #[derive(CqlValue, Clone, PartialEq)]
    struct Token(String);

    #[derive(Table, Diff)]
    #[cql(partition_key(id))]
    struct Login {
        id: i32,
        token: Token,
    }

    #[derive(Table, Diff)]
    #[cql(partition_key(id))]
    struct OnlyKey {
        id: i32,
    }

    let delta = Login::diff(&Login { id: 1, token: Token("a".into()) }, &Login { id: 1, token: Token("b".into()) });
    assert_eq!(delta.token.unwrap().0, "b");
    assert!(OnlyKey::diff(&OnlyKey { id: 1 }, &OnlyKey { id: 2 }).is_empty());
}

#[test]
fn floats_differ_when_their_stored_values_do() {
    let with = |value: f64| Quote { price: value, prices: prices([("a", value)]), ..Quote::default() };
    assert!(Quote::diff(&with(f64::NAN), &with(f64::NAN)).is_empty());
    let mut row = with(0.0);
    Quote::diff(&row, &with(-0.0)).apply_to(&mut row);
    assert!(row.price.is_sign_negative() && row.prices["a"].is_sign_negative());
}
