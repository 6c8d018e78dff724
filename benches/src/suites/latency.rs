//! Latency at a fixed rate of calls, also while one of three replicas is frozen.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::Result;
use charybdis_core::Table as _;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until};

use crate::arena::Arena;
use crate::digest::{Digest, written};
use crate::models::{Narrow, sorted};
use crate::table::Table;

const CALLS_A_SECOND: u32 = 1000;
const SECONDS: u32 = 6;
const FROZEN_AFTER: Duration = Duration::from_secs(1);

pub async fn run(arena: &Arena) -> Result<()> {
    let (table, rows) = (&Table::<Narrow>::open(arena).await?, &sorted::<Narrow>(0, 1000, 1, 0));
    table.reset(rows).await?;
    println!("\n### Latency\n\nMilliseconds, at {CALLS_A_SECOND} calls a second, of which half read and half write.\n");
    println!("| Nodes | Client | Median | 99% | 99.9% | Slowest | Failed |\n|---|---|---|---|---|---|---|");
    let ours = async |row: &Narrow, reads| match reads {
        true => Ok(Digest::of(table.ours.get(row.key()).await?)),
        false => written(table.ours.upsert(row).await),
    };
    let driver = async |row: &Narrow, reads| if reads { table.get(row).await } else { table.upsert(row).await };
    measure(rows, ours).await;
    print("healthy | Charybdis", measure(rows, ours).await);
    print("healthy | driver", measure(rows, driver).await);
    let Some(cluster) = arena.replicated_cluster() else { return Ok(()) };
    for is_ours in [true, false] {
        let call = async |row: &Narrow, reads| if is_ours { ours(row, reads).await } else { driver(row, reads).await };
        let outage = async {
            sleep(FROZEN_AFTER).await;
            cluster.freeze(1).await?;
            sleep(Duration::from_secs(SECONDS.into()) - FROZEN_AFTER).await;
            cluster.thaw(1).await
        };
        let (calls, thawed) = tokio::join!(measure(rows, call), outage);
        thawed?;
        let (frozen, noticed) = (CALLS_A_SECOND as usize, 2 * CALLS_A_SECOND as usize);
        let client = if is_ours { "Charybdis" } else { "driver" };
        print(&format!("one frozen | {client}"), calls[frozen..].to_vec());
        print(&format!("one frozen, after the first second | {client}"), calls[noticed..].to_vec());
        sleep(Duration::from_secs(3)).await;
    }
    Ok(())
}

/// The time that each call took, and whether it succeeded. Calls start on schedule, however slow the earlier ones are.
async fn measure(rows: &[Narrow], call: impl AsyncFn(&Narrow, bool) -> Result<Digest>) -> Vec<(Duration, bool)> {
    let (start, count) = (Instant::now(), CALLS_A_SECOND * SECONDS);
    let calls = RefCell::new(vec![(Duration::ZERO, false); count as usize]);
    let due = stream::iter(0..count).then(async |nth| {
        sleep_until(start + Duration::from_secs(nth.into()) / CALLS_A_SECOND).await;
        nth as usize
    });
    let time = async |nth: usize| {
        let started = Instant::now();
        let succeeded = call(&rows[nth / 2 % rows.len()], nth.is_multiple_of(2)).await.is_ok();
        calls.borrow_mut()[nth] = (started.elapsed(), succeeded);
    };
    due.for_each_concurrent(None, time).await;
    calls.into_inner()
}

fn print(label: &str, mut calls: Vec<(Duration, bool)>) {
    calls.sort();
    let at = |share: f64| format!("{:.2}", calls[((calls.len() - 1) as f64 * share) as usize].0.as_secs_f64() * 1e3);
    let failed = calls.iter().filter(|(_, succeeded)| !succeeded).count();
    println!("| {label} | {} | {failed} |", [0.5, 0.99, 0.999, 1.0].map(at).join(" | "));
}
