//! Every other feature, in four shapes of row, against the statements that a user of the raw driver would write.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use scylla::response::PagingState;
use scylla::statement::Consistency;
use scylla::statement::batch::BatchType;

use crate::arena::Arena;
use crate::digest::{Digest, written};
use crate::models::{Model, Narrow, NarrowSearchable, Searchable, Wide, WideSearchable, keys, sorted};
use crate::race::{Race, Side};
use crate::report::print_heading;
use crate::suites::{bulk, single};
use crate::table::{Table, applied};

const AT_ONCE: usize = 32;

struct Shape {
    name: &'static str,
    padding: usize,
    /// How many rows a run of single calls takes.
    rows: usize,
}

impl Shape {
    fn label(&self, work: &str) -> String {
        format!("{work}; {}", self.name)
    }

    /// Bulk work needs more rows to take as long, unless bytes are what it waits for.
    fn bulk_rooms(&self) -> usize {
        (self.rows / if self.padding == 0 { 10 } else { 50 }).max(1)
    }
}

pub async fn run(arena: &Arena) -> Result<()> {
    print_heading("Features");
    let shape = |name, padding, rows| Shape { name, padding, rows: arena.scaled(rows) };
    for shape in [shape("10 columns, small", 0, 10_000), shape("10 columns, 100 KB", 100_000, 500)] {
        plain::<Narrow>(arena, &shape).await?;
        searchable::<NarrowSearchable>(arena, &shape).await?;
    }
    for shape in [shape("100 columns, small", 0, 4000), shape("100 columns, 100 KB", 100_000, 500)] {
        plain::<Wide>(arena, &shape).await?;
        searchable::<WideSearchable>(arena, &shape).await?;
    }
    Ok(())
}

async fn plain<M: Model>(arena: &Arena, shape: &Shape) -> Result<()> {
    let table = &Table::<M>::open(arena).await?;
    let spread = |run| sorted(run, shape.rows, 1, shape.padding);
    let grouped = |run| sorted(run, shape.bulk_rooms(), 50, shape.padding);

    single::upsert(&shape.label("upsert"), table, spread, AT_ONCE).run().await?;
    bulk::bulk_write(&shape.label("upsert_all"), table, grouped, &[64]).run().await?;
    Race::writing(shape.label("batch of 5"), table, |run| sorted(run, shape.rows / 5, 5, shape.padding))
        .enter(Side::Ours, "", async |rows| {
            let batch = |rows: &[M]| arena.db.batch().with_all(rows.iter().map(|row| table.ours.upsert(row)));
            Digest::of_calls(rows.chunks(5), AT_ONCE, async |rows| written(batch(rows).await)).await
        })
        .enter(Side::Driver, "", async |rows| {
            Digest::of_calls(rows.chunks(5), AT_ONCE, async |rows| table.batch(BatchType::Logged, rows).await).await
        })
        .run()
        .await?;

    single::get(&shape.label("get"), table, &spread(0), AT_ONCE).run().await?;
    let rows = grouped(0);
    bulk::multi_get(&shape.label("get_all"), table, &rows, &[64]).run().await?;
    let page_size = if shape.padding == 0 { 5000 } else { 20 };
    bulk::scan(&shape.label("scan"), table, &rows, &[page_size]).await?.run().await?;
    paging(shape, table, &rows).await
}

async fn paging<M: Model>(shape: &Shape, table: &Table<'_, M>, rows: &[M]) -> Result<()> {
    let mut select = table.prepare_select("WHERE room = ?").await?;
    select.set_page_size(20);
    let ours = async |rows: &[M]| {
        let (mut digest, mut cursor) = (Digest::default(), None);
        loop {
            let page = table.ours.select(rows[0].key().0).page(20, cursor).await?;
            (digest, cursor) = (digest + Digest::of(page.rows), page.next);
            if cursor.is_none() {
                return Ok(digest);
            }
        }
    };
    let driver = async |rows: &[M]| {
        let (mut digest, mut state) = (Digest::default(), PagingState::start());
        loop {
            let (page, next) = table.arena.driver.execute_single_page(&select, (rows[0].key().0,), state).await?;
            digest = digest + Digest::of(page.into_rows_result()?.rows::<M>()?.collect::<Result<Vec<_>, _>>()?);
            match next.into_paging_control_flow() {
                ControlFlow::Continue(next) => state = next,
                ControlFlow::Break(()) => return Ok(digest),
            }
        }
    };
    Race::reading(shape.label("pages of 20"), table, rows)
        .enter(Side::Ours, "", async |rows| Digest::of_calls(rows.chunks(50), AT_ONCE, ours).await)
        .enter(Side::Driver, "", async |rows| Digest::of_calls(rows.chunks(50), AT_ONCE, driver).await)
        .run()
        .await?;
    Ok(())
}

async fn searchable<M: Searchable>(arena: &Arena, shape: &Shape) -> Result<()> {
    let table = &Table::<M>::open(arena).await?;
    let version =
        |version| keys(0, shape.rows / 3, 1).map(|key| M::new(key, version, shape.padding)).collect::<Vec<_>>();
    let stored = &version(0);

    let find = &table.prepare_select("WHERE indexed = ?").await?;
    Race::reading(shape.label("find_by"), table, stored)
        .enter_calls(Side::Ours, &[AT_ONCE], async |row| Ok(Digest::of(row.find_by_index(&table.ours).await?)))
        .enter_calls(Side::Driver, &[AT_ONCE], async |row| table.collect(find, (row.indexed(),)).await)
        .run()
        .await?;

    let set_version = |row: &M| (row.version(), row.key().0, row.key().1);
    let patch = &table.prepare_update(&["version"], "IF EXISTS").await?;
    Race::writing(shape.label("patch"), table, version)
        .starting_with(stored)
        .enter_calls(Side::Ours, &[AT_ONCE], async |row| written(row.patch_version(&table.ours, false).await))
        .enter_calls(Side::Driver, &[AT_ONCE], async |row| table.apply(patch, set_version(row)).await)
        .run()
        .await?;

    let patch = &table.prepare_update(&["version"], "").await?;
    Race::writing(shape.label("blind patch"), table, version)
        .starting_with(stored)
        .enter_calls(Side::Ours, &[AT_ONCE], async |row| written(row.patch_version(&table.ours, true).await))
        .enter_calls(Side::Driver, &[AT_ONCE], async |row| {
            written(arena.driver.execute_unpaged(patch, set_version(row)).await)
        })
        .run()
        .await?;

    let update = &table.prepare_update(&table.columns[2..], "IF EXISTS").await?;
    Race::writing(shape.label("delta of one column, against a whole update"), table, version)
        .starting_with(stored)
        .enter(Side::Ours, "", async |rows| {
            let apply = async |(new, old): (&M, &M)| written(new.apply_diff(old, &table.ours).await);
            Digest::of_calls(rows.iter().zip(stored), AT_ONCE, apply).await
        })
        .enter_calls(Side::Driver, &[AT_ONCE], async |row| table.apply(update, row).await)
        .run()
        .await?;

    lookups(shape, table, stored).await?;
    contended_modify(shape, table).await
}

/// The driver keeps a table of pointers by hand: it writes the pointer before the row, and reads it before the row.
async fn lookups<M: Searchable>(shape: &Shape, table: &Table<'_, M>, stored: &[M]) -> Result<()> {
    let driver = &table.arena.driver;
    let columns = "value bigint, room bigint, seq bigint, PRIMARY KEY (value, room, seq)";
    driver.query_unpaged(format!("CREATE TABLE IF NOT EXISTS pointers ({columns})"), ()).await?;
    let point = &table.prepare("INSERT INTO pointers (value, room, seq) VALUES (?, ?, ?)".into()).await?;
    let follow = &table.prepare("SELECT room, seq FROM pointers WHERE value = ?".into()).await?;
    let point =
        async |row: &M| written(driver.execute_unpaged(point, (row.looked_up(), row.key().0, row.key().1)).await);

    Digest::of_calls(stored, AT_ONCE, point).await?;
    Race::reading(shape.label("lookup"), table, stored)
        .enter_calls(Side::Ours, &[AT_ONCE], async |row| Ok(Digest::of(row.look_up(&table.ours).await?)))
        .enter_calls(Side::Driver, &[AT_ONCE], async |row| {
            let key = driver.execute_unpaged(follow, (row.looked_up(),)).await?.into_rows_result()?.first_row()?;
            Ok(Digest::of(table.find(key).await?))
        })
        .run()
        .await?;

    Race::writing(shape.label("upsert with a lookup"), table, |run| sorted(run, stored.len(), 1, shape.padding))
        .enter_calls(Side::Ours, &[AT_ONCE], async |row| written(table.ours.upsert(row).await))
        .enter_calls(Side::Driver, &[AT_ONCE], async |row| Ok(point(row).await? + table.upsert(row).await?))
        .run()
        .await?;
    Ok(())
}

/// Eight callers add one to the same row. Each item of the work is the row as it must end up.
async fn contended_modify<M: Searchable>(shape: &Shape, table: &Table<'_, M>) -> Result<()> {
    let additions = (shape.rows / 40).max(8);
    let mut read = table.prepare_select("WHERE room = ? AND seq = ?").await?;
    read.set_consistency(Consistency::Serial);
    let swap = table.prepare_update(&["version"], "IF version = ?").await?;
    let driver = &table.arena.driver;
    let by_driver = async |row: &M| loop {
        let (room, seq) = row.key();
        let stored = driver.execute_unpaged(&read, (room, seq)).await?.into_rows_result()?.maybe_first_row::<M>()?;
        let version = stored.context("the row is gone")?.version();
        if applied(driver.execute_unpaged(&swap, (version + 1, room, seq, version)).await?)? {
            return Ok(Digest::default());
        }
    };
    let by_us = async |row: &M| written(table.ours.modify(row.key(), M::bump_version).await);
    let start = async |rows: &[M]| table.ours.insert(&M::new(rows[0].key(), 0, shape.padding)).await;
    let ends = |run| vec![M::new((run, 0), additions as i64, shape.padding); additions];
    Race::writing(shape.label("modify, 8 callers on a row"), table, ends)
        .enter(Side::Ours, "", async |rows| {
            start(rows).await?;
            Digest::of_calls(rows, 8, by_us).await
        })
        .enter(Side::Driver, "", async |rows| {
            start(rows).await?;
            Digest::of_calls(rows, 8, by_driver).await
        })
        .run()
        .await?;
    Ok(())
}
