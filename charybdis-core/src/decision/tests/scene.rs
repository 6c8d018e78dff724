//! An imagined table that answers a write's reads, and a transcript of the exchange.

use std::fmt::Write as _;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::codec::cells::Cell;
use crate::codec::wire::Reader;
use crate::codec::{Cells, Layout};
use crate::cql::write::WriteStatement;
use crate::cql::{Statement, join};
use crate::decision::{
    Context, FoundRow, Lifetime, Observed, Read, RowRead, SidePlan, Statements, Step, Values, Write, decide,
};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, TableFacts};
use crate::{Error, Table};

#[derive(Clone, Copy, Default)]
pub(super) enum Life {
    #[default]
    Endless,
    Unknown,
    /// The seconds that are left, and the milliseconds until the server's next second.
    Left(i32, u64),
}

#[derive(Clone, Default)]
pub(super) struct Scene {
    pub row: Option<Cells>,
    /// What a quorum read finds, if that is not what a serial read does.
    pub stale_row: Option<Option<Cells>>,
    pub life: Life,
    /// What a read of one cell's lifetime finds.
    pub cell_life: Life,
    /// The value of a column `newer` that the struct does not declare.
    pub newer: Option<Option<i32>>,
    pub catalog: Arc<TableFacts>,
    pub has_default_ttl: bool,
    pub in_doubt: bool,
    /// The server has rejected the write once, perhaps with this row in its reply.
    pub rejection: Option<Option<Cells>>,
    pub in_conditional_batch: bool,
    /// The milliseconds until the deadline, if it is near.
    pub time_left: Option<u64>,
}

pub(super) fn cells<T: Table>(row: T) -> Cells {
    Layout::of::<T>(T::spec()).unwrap().encode_row(&row).unwrap()
}

impl Scene {
    pub(super) fn with(row: impl Table) -> Self {
        Self { row: Some(cells(row)), ..Self::default() }
    }

    /// One line for each step of the write.
    pub(super) fn play(mut self, mut write: Write<'_>) -> String {
        let (mut lines, mut now) = (Vec::new(), Instant::now());
        let deadline = now + Duration::from_millis(self.time_left.unwrap_or(30_000));
        let mut observed = Observed { lifetime_in_doubt: self.in_doubt, ..Observed::default() };
        (observed.was_rejected, observed.rejecting_row) = (self.rejection.is_some(), self.rejection.clone().flatten());
        let is_conditional = self.in_conditional_batch || write.is_conditional();
        while lines.len() < 12 {
            match write.check().and_then(|()| decide(&write, &observed, &Context { is_conditional, now, deadline })) {
                Ok(Step::Read(read)) => lines.push(self.answer(&write, read, now, &mut observed)),
                Ok(Step::Compute) => {
                    write.computed_from = self.row.clone().or(Some(Cells::new()));
                    lines.push("compute".to_owned());
                }
                Ok(Step::WaitUntil(time)) => lines.push(format!("wait {:?}", time - std::mem::replace(&mut now, time))),
                Ok(Step::Send(statements)) => {
                    return indented(lines.into_iter().chain(sent(&write, &observed, statements)));
                }
                Err(error) => return indented(lines.into_iter().chain([failure(&error)])),
            }
        }
        panic!("the decision does not end: {lines:?}");
    }

    fn answer(&mut self, write: &Write<'_>, read: Read, now: Instant, observed: &mut Observed) -> String {
        match read {
            Read::Catalog => observed.catalog = Some(Arc::clone(&self.catalog)),
            Read::DefaultTtl => observed.has_default_ttl = Some(self.has_default_ttl),
            Read::CellLifetime { column, element } => {
                observed.record_cell_lifetime(self.cell_life.at(now));
                return format!(
                    "read the lifetime of column {column} {}",
                    element.as_deref().map(shown).unwrap_or_default()
                );
            }
            Read::Row(read @ RowRead { values, lifetime, serial }) => {
                // A quorum sees what a serial read has seen.
                self.stale_row.take_if(|_| serial);
                let row = self.stale_row.clone().unwrap_or(self.row.clone());
                observed.record_row(read, row.map(|row| self.found(write, read, row, now)));
                assert!(observed.extent().serial >= serial && observed.extent().values >= values);
                // A row in its last second is gone by the next read.
                if lifetime && matches!(self.life, Life::Left(1, ..=10)) {
                    self.row = None;
                }
                let parts = [(values != Values::None, format!("{values:?}")), (lifetime, "lifetime".to_owned())];
                let parts = join(parts.into_iter().filter(|(is_read, _)| *is_read).map(|(_, part)| part), " and ");
                return format!("read {}{}", parts.to_lowercase(), if serial { ", serially" } else { "" });
            }
        }
        format!("read {read:?}")
    }

    fn found(&self, write: &Write<'_>, read: RowRead, mut cells: Cells, now: Instant) -> FoundRow {
        let spec = self.newer.filter(|_| read.values == Values::All).map(|value| {
            cells.push(value.map(i32::to_be_bytes).as_ref().map(|bytes| &bytes[..]));
            Arc::new(write.spec().clone().column(ColumnSpec::new("newer", CqlType::Int, ColumnKind::Regular)))
        });
        let cells = if read.values == Values::None { Cells::new() } else { cells };
        FoundRow { cells, spec, lifetime: read.lifetime.then(|| self.life.at(now)) }
    }
}

impl Life {
    fn at(self, now: Instant) -> Lifetime {
        match self {
            Self::Endless => Lifetime::Endless,
            Self::Unknown => Lifetime::Unknown,
            Self::Left(left, millis) => Lifetime::Seconds {
                left,
                next_second: now + Duration::from_millis(millis),
                margin: Duration::from_millis(20),
            },
        }
    }
}

fn indented(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("    {}\n", line.trim_end())).collect()
}

fn failure(error: &Error) -> String {
    format!("{error:?}{}", if error.rejecting_row_size() > 0 { " (with the row)" } else { "" })
}

/// The statements with their values in place of the markers, `_` for an unset one, and without quotes.
fn sent(write: &Write<'_>, observed: &Observed, statements: Statements) -> Vec<String> {
    let spec = observed.row.spec.as_deref().unwrap_or(write.spec());
    let value = |cell| match cell {
        Cell::Value(bytes) => shown(bytes),
        Cell::Null => "null".to_owned(),
        Cell::Unset => "_".to_owned(),
    };
    let side_rows = statements.side.rows.iter();
    let mut lines: Vec<_> = side_rows
        .map(|row| format!("store in side table {}: {}", row.table, join(row.cells.bound().map(value), ", ")))
        .collect();
    let SidePlan { replaces, may_expire, .. } = &statements.side;
    lines.extend((!replaces.is_empty()).then(|| format!("replace in side tables {replaces:?}")));
    lines.extend((*may_expire && !statements.side.rows.is_empty()).then(|| "let them expire".to_owned()));
    let mut row = statements.starts_with_row.then_some(&write.cells);
    for (statement, values) in &statements.list {
        let mut values = row.take().into_iter().flat_map(Cells::bound).chain(values.bound()).map(value);
        let text = statement.render("ks", spec).replace('"', "").replace("ks.", "");
        let (last, with_markers) =
            text.rsplit_once('?').map_or((&*text, Vec::new()), |(a, b)| (b, a.split('?').collect()));
        let filled = with_markers.iter().fold(String::new(), |mut line, part| {
            write!(line, "{part}{}", values.next().expect("a marker has no value")).unwrap();
            line
        });
        assert_eq!(values.next(), None, "a value has no marker");
        lines.push(filled + last);
    }
    lines.extend(statements.unhinted.iter().map(|part| format!("{:?}", WriteStatement::TypeCheck(*part))));
    lines
}

/// A value by the look of its bytes: a number, a collection in braces, or the fields of a struct in parentheses.
fn shown(bytes: &[u8]) -> String {
    let parts = |bytes| {
        let (mut reader, mut parts) = (Reader(bytes), Vec::new());
        while !reader.0.is_empty() {
            parts.push(reader.field().ok()?.map_or("null".to_owned(), shown));
        }
        Some(parts)
    };
    match bytes {
        [flag] => (*flag == 1).to_string(),
        &[a, b, c, d] => i32::from_be_bytes([a, b, c, d]).to_string(),
        _ if bytes.len() > 200 => format!("<{} bytes>", bytes.len()),
        [0, 0, 0, 0, rest @ ..] if rest.len() == 4 => shown(rest),
        [0, 0, 0, 1..=3, rest @ ..] if let Some(parts) = parts(rest) => format!("{{{}}}", parts.join(", ")),
        _ => parts(bytes).map_or_else(|| format!("<{} bytes>", bytes.len()), |parts| format!("({})", parts.join(", "))),
    }
}
