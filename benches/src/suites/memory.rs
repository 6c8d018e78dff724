//! The peak memory of the whole process while ten million rows go in and come out.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::arena::Arena;
use crate::digest::Digest;
use crate::models::{Model, Narrow, keys, sorted};
use crate::race::Side;
use crate::table::Table;

pub async fn run(arena: &Arena) -> Result<()> {
    let table = arena.db.table::<Narrow>().await?;
    let count = arena.scaled(10_000_000);
    // A partition for each row is what takes the most memory, so a tenth of the rows are like that.
    let rows = || keys(0, count * 9 / 1000, 100).chain(keys(1, count / 10, 1)).map(|key| Narrow::new(key, 0, 0));
    println!("\n### Memory\n\n| After | Rows | Seconds | Peak resident MiB |\n|---|---|---|---|");
    print_peak("connecting", 0, Instant::now())?;

    let started = Instant::now();
    let count = table.upsert_all(rows()).await?;
    print_peak("`upsert_all`", count, started)?;

    let started = Instant::now();
    let read = Digest::of_stream(table.scan().stream()).await?;
    print_peak("`scan`", count, started)?;
    ensure!(read == Digest::of(rows()), "the scan gave other rows than those written");
    Ok(table.truncate().await?)
}

/// Starts 100,000 upserts at once, by the contestant that is profiled. A process has only one peak.
pub async fn crowd(arena: &Arena) -> Result<()> {
    let (table, rows) = (&Table::<Narrow>::open(arena).await?, sorted::<Narrow>(0, 100_000, 1, 0));
    println!("\n### Calls at once\n\n| After | Rows | Seconds | Peak resident MiB |\n|---|---|---|---|");
    print_peak("making the rows", rows.len(), Instant::now())?;
    let started = Instant::now();
    let upsert = async |row| match arena.rules.profile {
        Some(Side::Driver) => table.upsert(row).boxed_local().await.is_ok(),
        _ => table.ours.upsert(row).await.is_ok(),
    };
    let outcomes: Vec<_> = FuturesUnordered::from_iter(rows.iter().map(upsert)).collect().await;
    print_peak("upserting", outcomes.into_iter().filter(|succeeded| *succeeded).count(), started)
}

fn print_peak(step: &str, rows: usize, started: Instant) -> Result<()> {
    // Not `getrusage`, whose peak includes that of `cargo run` before it became this program.
    let status = std::fs::read_to_string("/proc/self/status").context("the memory suite needs Linux")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let peak = kibibytes.context("no peak in /proc/self/status")?.trim().parse::<f64>()? / 1024.0;
    println!("| {step} | {rows} | {:.0} | {peak:.1} |", started.elapsed().as_secs_f64());
    Ok(())
}
