//! Lets contestants take turns at the same work, times them, and checks what they did.

use std::cell::Cell;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures::future::LocalBoxFuture;

use crate::cpu;
use crate::digest::Digest;
use crate::models::Model;
use crate::report::{Score, Standings};
use crate::table::Table;

#[derive(Clone, clap::Args)]
pub struct Rules {
    /// Timed runs of each contestant
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// Multiplies the work of each run
    #[arg(long, default_value_t = 1.0)]
    pub scale: f64,
    /// Runs only the races with one of these texts in their name
    #[arg(long)]
    only: Vec<String>,
    /// For profiling: runs this contestant alone, and does not read back what it wrote
    #[arg(long)]
    pub profile: Option<Side>,
}

impl Rules {
    pub fn include(&self, race: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|text| race.contains(text))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Side {
    Ours,
    Driver,
    Nodecosmos,
    /// The driver under batching that a user wrote. It is shown, but not counted as a peer.
    ByHand,
}

trait Run<M> {
    fn start<'a>(&'a self, rows: &'a [M]) -> LocalBoxFuture<'a, Result<Digest>>;
}

impl<M, F: AsyncFn(&[M]) -> Result<Digest>> Run<M> for F {
    fn start<'a>(&'a self, rows: &'a [M]) -> LocalBoxFuture<'a, Result<Digest>> {
        Box::pin(self(rows))
    }
}

struct Entry<'a, M> {
    side: Side,
    setting: String,
    run: Box<dyn Run<M> + 'a>,
}

enum Work<'a, M> {
    /// Each run must give exactly these rows.
    Read(&'a [M]),
    /// After each run, the table must hold the rows that this makes of the run's number.
    Write(Box<dyn Fn(i64) -> Vec<M> + 'a>),
}

pub struct Race<'a, M: Model> {
    name: String,
    table: &'a Table<'a, M>,
    work: Work<'a, M>,
    /// What the table holds at the start.
    stored: &'a [M],
    entries: Vec<Entry<'a, M>>,
    runs: Cell<i64>,
}

struct Timing {
    rate: f64,
    cpu_micros: f64,
    server_micros: Option<f64>,
    warned: bool,
}

impl<'a, M: Model> Race<'a, M> {
    fn new(name: String, table: &'a Table<'a, M>, work: Work<'a, M>, stored: &'a [M]) -> Self {
        Self { name, table, work, stored, entries: Vec::new(), runs: Cell::new(0) }
    }

    pub fn reading(name: impl Into<String>, table: &'a Table<'a, M>, rows: &'a [M]) -> Self {
        Self::new(name.into(), table, Work::Read(rows), rows)
    }

    pub fn writing(name: impl Into<String>, table: &'a Table<'a, M>, rows: impl Fn(i64) -> Vec<M> + 'a) -> Self {
        Self::new(name.into(), table, Work::Write(Box::new(rows)), &[])
    }

    pub fn starting_with(self, stored: &'a [M]) -> Self {
        Self { stored, ..self }
    }

    /// Enters a contestant. One that enters under several settings races with the fastest.
    pub fn enter(mut self, side: Side, setting: &str, run: impl AsyncFn(&[M]) -> Result<Digest> + 'a) -> Self {
        self.entries.push(Entry { side, setting: setting.to_owned(), run: Box::new(run) });
        self
    }

    /// Enters a contestant that makes one call for each row, under each of these numbers of calls at once.
    pub fn enter_calls(
        self,
        side: Side,
        at_once: &[usize],
        call: impl AsyncFn(&M) -> Result<Digest> + Copy + 'a,
    ) -> Self {
        self.enter_each(side, at_once, async move |rows, calls| Digest::of_calls(rows, calls, call).await)
    }

    /// Enters a contestant under each of these numbers of calls at once.
    pub fn enter_each(
        self,
        side: Side,
        at_once: &[usize],
        run: impl AsyncFn(&[M], usize) -> Result<Digest> + Copy + 'a,
    ) -> Self {
        at_once.iter().fold(self, |race, &calls| {
            let setting = if at_once.len() > 1 { format!("{calls} at once") } else { String::new() };
            race.enter(side, &setting, async move |rows| run(rows, calls).await)
        })
    }

    /// Runs the race and prints its line; `None` if the rules leave it out.
    pub async fn run(self) -> Result<Option<Standings>> {
        let rules = &self.table.arena.rules;
        if !rules.include(&self.name) {
            return Ok(None);
        }
        self.table.reset(self.stored).await?;
        let mut field = self.qualify().await.with_context(|| self.name.clone())?;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..rules.rounds {
            for (entry, score) in &mut field {
                let timing = self.time(entry).await.with_context(|| format!("{}: {:?}", self.name, entry.side))?;
                score.rates.push(timing.rate);
                score.cpu_micros.push(timing.cpu_micros);
                score.server_micros.extend(timing.server_micros);
                score.warned |= timing.warned;
            }
            random.shuffle(&mut field);
        }
        field.sort_by_key(|(entry, _)| entry.side as u8);
        let standings =
            Standings { race: self.name.clone(), scores: field.into_iter().map(|(_, score)| score).collect() };
        println!("{standings}");
        Ok(Some(standings))
    }

    /// Runs each side once to warm the server up, then each entry to find each side's best setting.
    async fn qualify(&self) -> Result<Vec<(&Entry<'a, M>, Score)>> {
        let profiled = self.table.arena.rules.profile;
        let entries: Vec<_> =
            self.entries.iter().filter(|entry| profiled.is_none_or(|side| side == entry.side)).collect();
        let has_rival = |entry: &Entry<'a, M>| entries.iter().filter(|other| other.side == entry.side).count() > 1;
        for side in entries.chunk_by(|a, b| a.side == b.side) {
            self.time(side[0]).await?;
        }
        let mut trials = Vec::new();
        for &entry in &entries {
            trials.push((entry, if has_rival(entry) { self.time(entry).await?.rate } else { 0.0 }));
        }
        trials.sort_by(|(a, a_rate), (b, b_rate)| (a.side as u8).cmp(&(b.side as u8)).then(b_rate.total_cmp(a_rate)));
        trials.dedup_by_key(|(entry, _)| entry.side);
        Ok(trials.into_iter().map(|(entry, _)| (entry, Score::new(entry.side, &entry.setting))).collect())
    }

    /// A server that shares its cores can time out. Such a run is reported and repeated; wrong rows end the benchmark.
    async fn time(&self, entry: &Entry<'a, M>) -> Result<Timing> {
        let mut failures = 0;
        loop {
            match self.time_once(entry).await? {
                Err(error) if failures < 3 => eprintln!("{}: {:?} failed: {error}", self.name, entry.side),
                outcome => return outcome,
            }
            failures += 1;
        }
    }

    async fn time_once(&self, entry: &Entry<'a, M>) -> Result<Result<Timing>> {
        self.runs.set(self.runs.get() + 1);
        let rows = match &self.work {
            Work::Read(rows) => *rows,
            Work::Write(make) => &make(self.runs.get()),
        };
        // Otherwise a run pays for flushing and compacting what earlier ones wrote.
        if self.stored.is_empty() {
            self.table.ours.truncate().await?;
        }
        let logs = self.table.arena.watch_logs()?;
        let machine_before = cpu::of_machine().filter(|_| self.table.arena.is_local());
        let (cpu_before, started) = (cpu::of_client()?, Instant::now());
        let read = match entry.run.start(rows).await {
            Ok(read) => read,
            Err(error) => return Ok(Err(error)),
        };
        let (elapsed, cpu) = (started.elapsed(), cpu::of_client()? - cpu_before);
        let others = cpu::of_machine().zip(machine_before).map(|(now, before)| now.saturating_sub(before + cpu));
        match self.work {
            Work::Read(_) => ensure!(read == Digest::of(rows), "it read other rows than those stored"),
            Work::Write(_) if self.table.arena.rules.profile.is_some() => {}
            Work::Write(_) => ensure!(self.table.holds(rows).await?, "the table holds other rows than those given"),
        }
        let count = rows.len() as f64;
        let (rate, cpu_micros) = (count / elapsed.as_secs_f64(), cpu.as_secs_f64() * 1e6 / count);
        let server_micros = others.map(|others| others.as_secs_f64() * 1e6 / count);
        Ok(Ok(Timing { rate, cpu_micros, server_micros, warned: logs.warn_of_a_batch()? }))
    }
}
