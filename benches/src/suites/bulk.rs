//! The bulk verbs on a row of ten columns, against both peers.

use anyhow::Result;
use charybdis::batch::ModelBatch;
use charybdis::operations::{Find, Insert};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use scylla::statement::batch::BatchType;

use crate::arena::Arena;
use crate::digest::{Digest, written};
use crate::models::{Model, Narrow, interleaved, shuffled, sorted};
use crate::race::{Race, Side};
use crate::report::{Standings, print_heading};
use crate::table::Table;

/// The numbers of calls at once that the peers try.
pub const AT_ONCE: &[usize] = &[64, 256, 1024];

pub async fn run(arena: &Arena) -> Result<Vec<Standings>> {
    print_heading("Bulk work");
    let table = &Table::<Narrow>::open(arena).await?;
    let rooms = arena.scaled(1000);
    let mut all = Vec::new();

    all.extend(write("bulk write, sorted", table, |run| sorted(run, rooms, 100, 0)).await?);
    all.extend(write("bulk write, interleaved", table, |run| interleaved(sorted(run, rooms, 100, 0))).await?);
    all.extend(write("bulk write, a partition for each row", table, |run| sorted(run, rooms * 50, 1, 0)).await?);

    for (name, rows) in [
        ("multi-get, keys share partitions", shuffled(sorted(0, rooms * 3 / 4, 100, 0))),
        ("multi-get, a partition for each key", shuffled(sorted(0, rooms * 50, 1, 0))),
    ] {
        let race = enter_gets(multi_get(name, table, &rows, AT_ONCE), Side::Nodecosmos, AT_ONCE, async |row| {
            Ok(row.maybe_find_by_primary_key().execute(&arena.peer).await?)
        });
        all.extend(race.run().await?);
    }

    let rows = sorted(0, rooms * 4, 100, 0);
    let mut race = scan("full scan", table, &rows, PAGE_SIZES).await?;
    for &size in PAGE_SIZES {
        race = race.enter(Side::Nodecosmos, &format!("pages of {size}"), async move |_| {
            Digest::of_stream(Narrow::find_all().page_size(size).execute(&arena.peer).await?).await
        });
    }
    all.extend(race.run().await?);
    Ok(all)
}

const PAGE_SIZES: &[i32] = &[5000, 20_000];

async fn write(name: &str, table: &Table<'_, Narrow>, rows: impl Fn(i64) -> Vec<Narrow>) -> Result<Option<Standings>> {
    let peer = &table.arena.peer;
    let mut race = bulk_write(name, table, rows, AT_ONCE)
        .enter_calls(Side::Nodecosmos, &[256], async |row| written(row.insert().execute(peer).await))
        .enter(Side::ByHand, "", async |rows| {
            Digest::of_calls(rows.chunks(100), 32, async |rows| table.batch(BatchType::Unlogged, rows).await).await
        });
    // Cassandra refuses 200 of these rows in one batch, unless they share a partition.
    for size in [100, 150] {
        race = race.enter(Side::Nodecosmos, &format!("chunks of {size}"), async move |rows| {
            written(Narrow::unlogged_batch().chunked_insert(peer, rows, size).await)
        });
    }
    race.run().await
}

pub fn bulk_write<'a, M: Model>(
    name: &str,
    table: &'a Table<'a, M>,
    rows: impl Fn(i64) -> Vec<M> + 'a,
    at_once: &[usize],
) -> Race<'a, M> {
    Race::writing(name, table, rows)
        .enter(Side::Ours, "", async |rows| written(table.ours.upsert_all(rows).await))
        .enter_calls(Side::Driver, at_once, async |row| table.upsert(row).await)
}

pub fn multi_get<'a, M: Model>(name: &str, table: &'a Table<'a, M>, rows: &'a [M], at_once: &[usize]) -> Race<'a, M> {
    let race = Race::reading(name, table, rows).enter(Side::Ours, "", async |rows| {
        Ok(Digest::of(table.ours.get_all(rows.iter().map(M::key)).await?.into_iter().flatten()))
    });
    enter_gets(race, Side::Driver, at_once, async |row| table.find(row.key()).await)
}

/// Enters a peer that gets each row by itself and, as `get_all` does, ends with all of them in the keys' order.
fn enter_gets<'a, M: Model>(
    race: Race<'a, M>,
    side: Side,
    at_once: &[usize],
    get: impl AsyncFn(&M) -> Result<Option<M>> + Copy + 'a,
) -> Race<'a, M> {
    race.enter_each(side, at_once, async move |rows, calls| {
        let mut found = vec![None; rows.len()];
        let gets = stream::iter(rows).enumerate().map(|(index, row)| get(row).map_ok(move |row| (index, row)));
        let mut replies = gets.buffer_unordered(calls);
        while let Some((index, row)) = replies.try_next().await? {
            found[index] = row;
        }
        Ok(Digest::of(found.into_iter().flatten()))
    })
}

pub async fn scan<'a, M: Model>(
    name: &str,
    table: &'a Table<'a, M>,
    rows: &'a [M],
    page_sizes: &[i32],
) -> Result<Race<'a, M>> {
    let mut race = Race::reading(name, table, rows)
        .enter(Side::Ours, "", async |_| Digest::of_stream(table.ours.scan().stream()).await);
    for size in page_sizes {
        let mut select = table.prepare_select("").await?;
        select.set_page_size(*size);
        race = race.enter(Side::Driver, &format!("pages of {size}"), async move |_| table.stream(&select, ()).await);
    }
    Ok(race)
}
