//! Times Charybdis against the raw driver and the `charybdis` crate by nodecosmos. See `docs/performance.md`.

mod arena;
mod chart;
mod cpu;
mod digest;
mod embedding;
mod models;
mod race;
mod relay;
mod report;
mod suites;
mod table;
mod warm_up;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::arena::{Arena, Layout};
use crate::race::Rules;

/// Runs against the nodes in CHARYBDIS_NODES, or else against local nodes that it starts.
#[derive(Parser)]
struct Arguments {
    /// What to measure [default: all]
    suites: Vec<Suite>,
    /// The layouts to run on [default: all for `bulk`, `single` and `latency`, else the first]
    #[arg(long, value_delimiter = ',')]
    layout: Vec<Layout>,
    /// Draws the ratios of `bulk` into this SVG file
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Seconds of untimed work for local nodes, on each layout; Cassandra needs about 40
    #[arg(long, default_value_t = 2)]
    warm_up: u64,
    #[command(flatten)]
    rules: Rules,
}

/// In the order in which they run. `Memory` is first, since a process has only one peak.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// Peak memory of ten million rows through `upsert_all` and `scan`
    Memory,
    /// Peak memory of 100,000 calls at once; only if named, and alone
    Crowd,
    /// `upsert_all`, `get_all` and `scan`
    Bulk,
    /// Single calls, one at a time and 256 at once
    Single,
    /// Percentiles at a fixed rate, also beside a frozen node
    Latency,
    /// Every other feature, on small, large and wide rows
    Features,
    /// Inputs that are awkward for the bulk verbs
    Awkward,
    /// `migrate` and `plan` with nothing to do
    Schema,
    /// An incremental `cargo check` of 50 tables
    Compile,
}

// One thread leaves the other cores to a local server, and makes the client's processor time exact.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments { suites, layout, chart, warm_up, rules } = Arguments::parse();
    let wanted = |suite: &Suite| suites.is_empty() || suites.contains(suite);
    let layouts = if layout.is_empty() { Layout::available() } else { layout };
    let mut charted = Vec::new();
    for (index, layout) in layouts.into_iter().enumerate() {
        let runs_here = |suite: &&Suite| match suite {
            Suite::Bulk | Suite::Single | Suite::Latency => wanted(suite),
            Suite::Crowd => suites == [Suite::Crowd] && index == 0,
            Suite::Compile => false,
            _ => wanted(suite) && index == 0,
        };
        let here: Vec<_> = Suite::value_variants().iter().filter(runs_here).collect();
        if here.is_empty() {
            continue;
        }
        let arena = Arena::open(layout, rules.clone()).await?;
        println!("\n## {}", arena.name);
        let mut is_cold = arena.is_local();
        for suite in here {
            if !matches!(suite, Suite::Memory | Suite::Crowd) && std::mem::take(&mut is_cold) {
                warm_up::run(&arena, Duration::from_secs(warm_up)).await?;
            }
            match suite {
                Suite::Memory => suites::memory::run(&arena).await?,
                Suite::Bulk => charted.push((arena.name.clone(), suites::bulk::run(&arena).await?)),
                Suite::Single => suites::single::run(&arena).await?,
                Suite::Crowd => suites::memory::crowd(&arena).await?,
                Suite::Latency => suites::latency::run(&arena).await?,
                Suite::Features => suites::features::run(&arena).await?,
                Suite::Awkward => suites::awkward::run(&arena).await?,
                Suite::Schema => suites::schema::run(&arena).await?,
                Suite::Compile => {}
            }
        }
        arena.close().await?;
    }
    if let Some(path) = chart {
        std::fs::write(path, chart::draw(&charted)?)?;
    }
    if wanted(&Suite::Compile) {
        suites::compile::run(&rules)?;
    }
    Ok(())
}
