//! The faults of ScyllaDB's materialized views.

use charybdis_core::prelude::*;

use crate::{Result, connect_again, fails_with, settles_on};

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "orders", partition_key(shop), clustering_key(id))]
struct Order {
    shop: i32,
    id: i32,
    state: String,
    total: i32,
}

#[derive(View, Debug, PartialEq)]
#[cql(base = Order, partition_key(state), clustering_key(shop, id))]
struct OrderByState {
    state: String,
    shop: i32,
    id: i32,
    total: i32,
}

fn order(number: i32, state: &str) -> Order {
    Order { shop: number / 1000, id: number % 1000, state: state.into(), total: 5 }
}

pub async fn bulk_writes_leave_no_stale_row() -> Result {
    let db = charybdis_testkit::database().await?;
    // The writer starts before there is a view, and never declares one.
    let orders = connect_again(&db).await?.table::<Order>().await?;
    orders.upsert_all([order(0, "paid"), order(1, "paid")]).await?;
    let by_state = db.view::<OrderByState>().await?;

    let mut random = fastrand::Rng::with_seed(7);
    orders.upsert_all((0..20_000).filter(|_| random.u8(..4) == 0).map(|number| order(number, "new"))).await?;
    orders.upsert_all((0..20_000).map(|number| order(number, "paid"))).await?;
    let counts = async || Ok([by_state.select("new").count().await?, by_state.select("paid").count().await?]);
    settles_on([0, 20_000], counts).await?;

    orders.delete_all((0..20_000).filter(|n| n % 10 > 0).map(|number| order(number, "").key())).await?;
    settles_on([0, 2000], counts).await
}

pub async fn a_batch_that_would_leave_stale_rows_is_refused() -> Result {
    let db = charybdis_testkit::database().await?;
    let orders = db.table::<Order>().await?;
    let batch = |rows, state| db.batch().with_all((0..rows).map(|number| orders.upsert(&order(number, state))));
    batch(200, "new").await?;

    let by_state = db.view::<OrderByState>().await?;
    fails_with(batch(51, "paid").await, ErrorKind::InvalidRequest, "over 50 rows in one partition");
    batch(50, "paid").await?;
    db.batch().with_all((60..200).map(|id| orders.delete((0, id)))).await?;
    settles_on([10, 50], async || Ok([by_state.select("new").count().await?, by_state.select("paid").count().await?]))
        .await
}

pub async fn an_empty_text_is_a_partition_key() -> Result {
    let db = charybdis_testkit::database().await?;
    let by_state = db.view::<OrderByState>().await?;
    db.table::<Order>().await?.upsert_all([order(1, ""), order(2, "new")]).await?;
    settles_on(2, async || Ok(by_state.scan().await?.len())).await?;
    let expected = OrderByState { state: String::new(), shop: 0, id: 1, total: 5 };
    assert_eq!(by_state.get(("", 0, 1)).await?.as_ref(), Some(&expected));
    assert_eq!(by_state.get_all([("", 0, 1), ("new", 0, 1)]).await?.iter().flatten().count(), 1);
    assert_eq!(by_state.select("").await?, [expected]);
    Ok(())
}

pub async fn a_value_too_long_for_a_view_is_refused() -> Result {
    let db = charybdis_testkit::database().await?;
    let (by_state, orders) = (db.view::<OrderByState>().await?, db.table::<Order>().await?);
    let (longest, too_long) = ("s".repeat(65_533), "s".repeat(65_534));
    orders.upsert(&order(1, &longest)).await?;
    for outcome in [
        orders.upsert(&order(1, &too_long)).await,
        orders.upsert_all([order(1, &too_long), order(2, &longest)]).await.map(drop),
        orders.patch((0, 1)).set(Order::STATE, &too_long).await,
        orders.modify((0, 1), |order| order.state.push('s')).await.map(drop),
    ] {
        fails_with(outcome, ErrorKind::InvalidRequest, "key in `order_by_state` is over the limit of 65533 bytes");
    }
    settles_on(2, async || Ok(by_state.select(&longest).count().await?)).await
}
