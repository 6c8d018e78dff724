//! Conditions and removals on values that read the same and are stored differently.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use charybdis_core::Decimal;
use charybdis_core::prelude::*;

use crate::{kind, open, refused};

macro_rules! version {
    ($version:ident { $($more_fields:tt)* }) => {
        mod $version {
            use super::*;

            #[derive(Udt, Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
            pub struct Item {
                pub sku: String,
                $($more_fields)*
            }

            #[derive(Table, Debug, Clone, PartialEq)]
            #[cql(partition_key(id), clustering_key(n))]
            pub struct Cart {
                pub id: i32,
                pub n: i32,
                pub best: Item,
                pub list: Vec<Item>,
                pub set: BTreeSet<Item>,
                pub map: BTreeMap<Item, i32>,
                #[cql(static)]
                pub shared: Vec<Item>,
            }

            pub fn item(sku: &str) -> Item {
                let mut item = Item::default();
                item.sku.push_str(sku);
                item
            }

            pub fn cart(id: i32, skus: &[&str]) -> Cart {
                let items = || skus.iter().map(|sku| item(sku));
                let map = items().map(|item| (item, 1)).collect();
                let (list, set, shared) = (items().collect(), items().collect(), items().collect());
                Cart { id, n: 0, best: item("a"), list, set, map, shared }
            }
        }
    };
}

version!(old {});
version!(new {
    pub note: Option<String>,
    #[cql(default)]
    pub count: i32,
    pub tags: Vec<String>,
});

#[tokio::test]
async fn a_value_from_before_its_type_grew_matches_what_it_reads_as() {
    use new::{Cart, cart, item};

    let (db, before) = open::<old::Cart>().await;
    for (id, ttl) in [(0, Ttl::Never), (1, Duration::from_secs(3600).into())] {
        before.upsert(&old::cart(id, &["a", "b", "c"])).ttl(ttl).await.unwrap();
    }
    let carts = db.table::<Cart>().await.unwrap();
    assert_eq!(carts.scan().eq(Cart::BEST, item("a")).contains(Cart::SET, item("b")).count().await.unwrap(), 2);

    for id in 0..2 {
        let (read, patch) = (cart(id, &["a", "b", "c"]), || carts.patch((id, 0)));
        assert_eq!(kind(patch().clear(Cart::LIST).if_ne(Cart::BEST, item("a")).await), ErrorKind::ConditionFailed);
        let removal = patch()
            .remove_all(Cart::LIST, [item("a"), item("c")])
            .remove_from(Cart::SET, [item("a"), item("c")])
            .remove_keys(Cart::MAP, [item("a"), item("c")])
            .remove_all(Cart::SHARED, [item("a")]);
        removal.if_eq(Cart::BEST, &read.best).if_in(Cart::SET, [&read.set]).await.unwrap();
        carts.patch_static(id).remove_all(Cart::SHARED, [item("c")]).await.unwrap();
        assert_eq!(carts.get((id, 0)).await.unwrap(), Some(cart(id, &["b"])));
        patch().remove_from(Cart::SET, [item("b")]).await.unwrap();
        assert_eq!(carts.get((id, 0)).await.unwrap().unwrap().set, BTreeSet::new());
    }

    // The older version, still running, does not see the new fields.
    carts.upsert(&cart(2, &["a", "b"])).await.unwrap();
    let removal = before.patch((2, 0)).remove_all(old::Cart::LIST, [old::item("a")]);
    removal.if_eq(old::Cart::BEST, old::item("a")).await.unwrap();
    assert_eq!(carts.get((2, 0)).await.unwrap().unwrap().list, [item("b")]);
    for (count, ttl) in [(2, None), (3, Some(Duration::from_secs(3600)))] {
        let put = before.patch((2, 0)).put(old::Cart::MAP, [(old::item("a"), count), (old::item("c"), count)]);
        ttl.into_iter().fold(put, |put, ttl| put.ttl(ttl)).await.unwrap();
        let expected = [(item("a"), count), (item("b"), 1), (item("c"), count)];
        assert_eq!(carts.get((2, 0)).await.unwrap().unwrap().map, expected.into());
    }
}

#[derive(Table, Debug, Default, PartialEq)]
#[cql(partition_key(id), never_expires)]
struct Mixed {
    id: i32,
    prices: Vec<Decimal>,
    readings: Vec<f64>,
    address: Option<IpAddr>,
    peers: BTreeSet<IpAddr>,
    sockets: Vec<(IpAddr, i32)>,
}

#[tokio::test]
async fn a_list_loses_the_equal_numbers_however_they_are_written() {
    let (_db, table) = open::<Mixed>().await;
    let price = |text: &str| text.parse::<Decimal>().unwrap();
    let row = Mixed { prices: vec![price("1.50"), price("2")], readings: vec![-f64::NAN, 2.0], ..Mixed::default() };
    table.upsert(&row).await.unwrap();
    assert_eq!(table.scan().contains(Mixed::PRICES, price("1.5")).count().await.unwrap(), 1);
    table.patch(0).remove_all(Mixed::PRICES, [price("1.5")]).remove_all(Mixed::READINGS, [f64::NAN]).await.unwrap();
    let left = table.get(0).await.unwrap().unwrap();
    assert_eq!((left.prices, left.readings), (vec![price("2")], vec![2.0]));

    table.upsert(&row).await.unwrap();
    table.modify(0, |row| row.prices.clear()).await.unwrap();
    table.patch(0).remove_all(Mixed::READINGS, [-f64::NAN]).await.unwrap();
    assert_eq!(table.get(0).only(Mixed::READINGS).await.unwrap(), Some(vec![2.0]));
}

#[tokio::test]
async fn a_mapped_address_is_never_changed_into_another() {
    let (db, table) = open::<Mixed>().await;
    let [mapped, alike]: [IpAddr; 2] = ["::ffff:10.0.0.1", "2001::ffff:1"].map(|text| text.parse().unwrap());
    table.upsert(&Mixed { address: Some(mapped), peers: [alike].into(), ..Mixed::default() }).await.unwrap();
    table.patch(0).append(Mixed::READINGS, [1.0]).if_in(Mixed::ADDRESS, [mapped, alike]).await.unwrap();

    table.patch(0).append(Mixed::SOCKETS, [(mapped, 80)]).await.unwrap();
    assert_eq!(table.get(0).await.unwrap().unwrap().sockets, [(mapped, 80)]);

    let row = Mixed { id: 1, peers: [mapped].into(), ..Mixed::default() };
    let outcomes = [table.upsert(&row).await, table.patch(0).add_to(Mixed::PEERS, [mapped]).await];
    if db.server().is_scylla() {
        assert_eq!(table.scan().contains(Mixed::PEERS, mapped).count().await.unwrap(), 2);
    } else {
        outcomes.into_iter().for_each(|outcome| refused(outcome, "`to_canonical`"));
    }
}
