//! Keys that the server would change or merge in the list of an `IN`.

use std::net::IpAddr;

use charybdis_core::Decimal;
use charybdis_core::prelude::*;

use crate::models::*;

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(from), clustering_key(to))]
struct Link {
    from: IpAddr,
    to: IpAddr,
}

#[tokio::test]
async fn a_mapped_address_is_a_key_of_its_own() {
    let addresses: [IpAddr; 3] = ["::1", "::ffff:10.0.0.1", "10.0.0.1"].map(|text| text.parse().unwrap());
    let rows: Vec<_> = addresses.iter().flat_map(|&from| addresses.map(|to| Link { from, to })).collect();
    let (_db, links) = filled(&rows).await;
    for places in [&[0, 1][..], &[0, 3], &[0, 3, 6]] {
        let expected: Vec<_> = places.iter().map(|place| Some(rows[*place].clone())).collect();
        assert_eq!(links.get_all(places.iter().map(|place| rows[*place].key())).await.unwrap(), expected);
    }
    assert_eq!(links.select(addresses[0]).is_in(Link::TO, &addresses[..2]).await.unwrap(), rows[..2]);
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(price))]
struct Level {
    price: Decimal,
    orders: i32,
}

#[tokio::test]
async fn equal_partition_keys_of_another_encoding_are_each_read() {
    let prices: [Decimal; 3] = ["1.5", "1.50", "1.500"].map(|text| text.parse().unwrap());
    let (_db, levels) = filled(&[1, 2].map(|n| Level { price: prices[n].clone(), orders: n as i32 })).await;
    let found = levels.get_all(&prices).await.unwrap();
    assert_eq!(found.into_iter().map(|level| Some(level?.orders)).collect::<Vec<_>>(), [None, Some(1), Some(2)]);
}
