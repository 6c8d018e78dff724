//! Single calls against the raw driver, which sends the same statements.

use anyhow::Result;

use crate::arena::Arena;
use crate::digest::{Digest, written};
use crate::embedding::Embedding;
use crate::models::{Model, Narrow, Sparse, keys, shuffled, sorted};
use crate::race::{Race, Side};
use crate::report::print_heading;
use crate::suites::bulk::scan;
use crate::table::Table;

pub async fn run(arena: &Arena) -> Result<()> {
    print_heading("Single calls");
    let table = &Table::<Narrow>::open(arena).await?;
    let insert = &table.prepare(format!("{} IF NOT EXISTS", table.insert.get_statement())).await?;
    let update = &table.prepare_update(&table.columns[2..], "IF EXISTS").await?;
    let select = &table.prepare_select("WHERE room = ?").await?;

    for (calls, at_once, pace) in [(arena.scaled(2400), 1, "one at a time"), (arena.scaled(30_000), 256, "256 at once")]
    {
        let rows = shuffled(sorted(0, calls, 1, 0));
        get(&format!("get, {pace}"), table, &rows, at_once).run().await?;

        let rows = sorted(0, calls / 2, 10, 0);
        Race::reading(format!("select of 10 rows, {pace}"), table, &rows)
            .enter(Side::Ours, "", async |rows| {
                let select = async |rows: &[Narrow]| Ok(Digest::of(table.ours.select(rows[0].room).await?));
                Digest::of_calls(rows.chunks(10), at_once, select).await
            })
            .enter(Side::Driver, "", async |rows| {
                Digest::of_calls(rows.chunks(10), at_once, async |rows| table.collect(select, (rows[0].room,)).await)
                    .await
            })
            .run()
            .await?;

        upsert(&format!("upsert, {pace}"), table, |run| sorted(run, calls, 1, 0), at_once).run().await?;

        Race::writing(format!("insert, {pace}"), table, |run| sorted(run, calls / 5, 1, 0))
            .enter_calls(Side::Ours, &[at_once], async |row| written(table.ours.insert(row).await))
            .enter_calls(Side::Driver, &[at_once], async |row| table.apply(insert, row).await)
            .run()
            .await?;

        let version = |version| keys(0, calls / 5, 1).map(|key| Narrow::new(key, version, 0)).collect::<Vec<_>>();
        Race::writing(format!("update, {pace}"), table, version)
            .starting_with(&version(0))
            .enter_calls(Side::Ours, &[at_once], async |row| written(table.ours.update(row).await))
            .enter_calls(Side::Driver, &[at_once], async |row| table.apply(update, row).await)
            .run()
            .await?;
    }

    let hot: Vec<_> = sorted::<Narrow>(0, 8, 1, 0).into_iter().cycle().take(arena.scaled(60_000)).collect();
    for at_once in [32, 256] {
        get(&format!("get of 8 hot keys, {at_once} at once"), table, &hot, at_once).run().await?;
    }

    let table = &Table::<Sparse>::open(arena).await?;
    let insert = &table.prepare(format!("{} IF NOT EXISTS", table.insert.get_statement())).await?;
    Race::writing("insert with a None, 256 at once", table, |run| sorted(run, arena.scaled(6000), 1, 0))
        .enter_calls(Side::Ours, &[256], async |row| written(table.ours.insert(row).await))
        .enter_calls(Side::Driver, &[256], async |row| table.apply(insert, row).await)
        .run()
        .await?;
    Race::writing("upsert with skip_nulls, 256 at once", table, |run| sorted(run, arena.scaled(30_000), 1, 0))
        .enter_calls(Side::Ours, &[256], async |row| written(table.ours.upsert(row).skip_nulls().await))
        .enter_calls(Side::Driver, &[256], async |row| table.upsert(row).await)
        .run()
        .await?;

    let table = &Table::<Embedding>::open(arena).await?;
    let rows = sorted(0, arena.scaled(6000), 1, 0);
    get("get of 1536 floats, 256 at once", table, &rows, 256).run().await?;
    scan("scan of 1536 floats", table, &rows, &[100, 1000]).await?.run().await?;
    Ok(())
}

pub fn get<'a, M: Model>(name: &str, table: &'a Table<'a, M>, rows: &'a [M], at_once: usize) -> Race<'a, M> {
    Race::reading(name, table, rows)
        .enter_calls(Side::Ours, &[at_once], async |row| Ok(Digest::of(table.ours.get(row.key()).await?)))
        .enter_calls(Side::Driver, &[at_once], async |row| table.get(row).await)
}

pub fn upsert<'a, M: Model>(
    name: &str,
    table: &'a Table<'a, M>,
    rows: impl Fn(i64) -> Vec<M> + 'a,
    at_once: usize,
) -> Race<'a, M> {
    Race::writing(name, table, rows)
        .enter_calls(Side::Ours, &[at_once], async |row| written(table.ours.upsert(row).await))
        .enter_calls(Side::Driver, &[at_once], async |row| table.upsert(row).await)
}
