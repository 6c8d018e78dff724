//! The statements that writes send, with the reads that some of them need first.

use super::{Effect, Statement, column_list, equalities, join};
use crate::spec::name::{Qualified, Quoted};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, TableSpec, WhenNull};

/// Each variant lists its markers in order. A TTL or timestamp that the call does not give is bound unset, and so is
/// a column that it leaves alone, so that few texts serve every call.
///
/// A statement that is `hinted` names the type of each value, as `(int) ?`. The server prepares it anew after any change
/// to the table, and then refuses it if a column has come back with another type, whose bytes it would otherwise take.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum WriteStatement {
    /// Every column but the static ones, TTL, timestamp.
    Insert {
        hinted: bool,
        stamped: bool,
        guard: Guard,
    },
    /// Key, TTL. Renews the row's own marker, which `UPDATE` leaves with its old lifetime.
    Marker,
    /// TTL, timestamp, each named column of the part that has no edit, each edit, key, guard. On counters, only edits
    /// and key.
    Update {
        part: Part,
        named: Named,
        edits: Vec<(usize, EditOp)>,
        hinted: bool,
        stamped: bool,
        guard: Guard,
    },
    /// No markers, and no row. Has the hints for a statement in the same batch that cannot have them.
    TypeCheck(Part),
    /// The key of the column's part. Gives a collection a tombstone that is older than any of its elements.
    OldTombstone {
        column: usize,
    },
    /// Timestamp, the first `key_len` key columns, the bounds on the next one, guard.
    Delete {
        key_len: usize,
        bounds: Vec<Test>,
        stamped: bool,
        guard: Guard,
    },
    Truncate,
    /// Key. Gives the server's clock, then the TTL and write time of each of [`lifetime_columns`].
    ReadLifetime,
    /// The element twice, if it reads one, then the key. Gives what `ReadLifetime` gives, for that column or element.
    ReadCellLifetime {
        column: usize,
        of_element: bool,
    },
    /// Key. Gives every column, then, if asked, what `ReadLifetime` gives.
    ReadRow {
        lifetime: bool,
    },
    /// Key. Gives every column that the table has now, in the server's order.
    ReadAll,
    /// Partition key. Gives every column of the first row, for the sake of the static ones.
    ReadStatics,
}

/// The columns that one `UPDATE` sets. Each has a TTL of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Row,
    /// The static columns that never expire.
    Statics,
    ExpiringStatics,
}

/// Which of sixteen groups of neighbouring columns an `UPDATE` names. The server pays even for a column that is bound
/// unset, so a small change leaves most out; naming at most two groups, or all, keeps the texts few.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Named(u16);

impl Named {
    pub(crate) const ALL: Self = Self(u16::MAX);

    fn group_of(table: &TableSpec, column: usize) -> u16 {
        1 << (column * 16 / table.columns.len())
    }

    pub(crate) fn covering(table: &TableSpec, columns: impl Iterator<Item = usize>) -> Self {
        let groups = columns.fold(0, |groups, column| groups | Self::group_of(table, column));
        if matches!(groups.count_ones(), 1 | 2) { Self(groups) } else { Self::ALL }
    }

    pub(crate) fn includes(self, table: &TableSpec, column: usize) -> bool {
        self == Self::ALL || self.0 & Self::group_of(table, column) != 0
    }
}

/// A statement's `IF` clause.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Guard {
    None,
    Exists,
    NotExists,
    Columns(Vec<(usize, Test)>),
}

/// A test of one column. Each takes one marker, but for `NotNull` and `Always`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    In,
    NotNull,
    /// Holds for any list, and for none.
    Always,
}

/// A change to part of a column's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum EditOp {
    /// Adds to a set or puts in a map.
    Add,
    Append,
    Prepend,
    Increment,
    /// Takes elements from a set or list, or keys from a map.
    Remove,
}

impl Part {
    /// The part that holds a column outside the key.
    pub(crate) fn of(column: &ColumnSpec) -> Self {
        match (column.kind, column.expires) {
            (ColumnKind::Static, Some(true)) => Self::ExpiringStatics,
            (ColumnKind::Static, _) => Self::Statics,
            _ => Self::Row,
        }
    }

    /// The part's columns and their indexes in the table.
    pub(crate) fn columns(self, table: &TableSpec) -> impl Iterator<Item = (usize, &ColumnSpec)> + Clone {
        table.columns.iter().enumerate().filter(move |(_, column)| !column.is_key() && Self::of(column) == self)
    }

    /// The key columns that address the part.
    pub(crate) fn key(self, table: &TableSpec) -> &[ColumnSpec] {
        if self == Self::Row { table.primary_key() } else { table.partition_key() }
    }
}

/// The columns to ask for a row's lifetime: one that is never null if there is one, else all that can tell.
/// ScyllaDB gives no TTL for a collection.
fn lifetime_columns(table: &TableSpec) -> Vec<&ColumnSpec> {
    let single_cells = || Part::Row.columns(table).map(|(_, column)| column).filter(|column| !column.is_multi_cell());
    match single_cells().find(|column| column.when_null == WhenNull::Error) {
        Some(required) => vec![required],
        None => single_cells().collect(),
    }
}

/// Far before any time that a write can be given.
const OLD_TIMESTAMP: i64 = i64::MIN / 2;

/// A marker, or a literal, for a value of the column. A key's type cannot change, and a hint would hide it from routing.
fn hinted_term(column: &ColumnSpec, term: &str, hinted: bool) -> String {
    if hinted && !column.is_key() { format!("({}) {term}", column.type_text()) } else { term.to_owned() }
}

impl Statement for WriteStatement {
    fn render(&self, keyspace: &str, table: &TableSpec) -> String {
        let name = Qualified(keyspace, &table.name);
        let using = |stamped| if stamped { " USING TTL ? AND TIMESTAMP ?" } else { " USING TTL ?" };
        let insert = |columns: Vec<&ColumnSpec>, hinted| {
            let markers = join(columns.iter().map(|column| hinted_term(column, "?", hinted)), ", ");
            format!("INSERT INTO {name} ({}) VALUES ({markers})", column_list(columns))
        };
        let read = |selectors: String, key| format!("SELECT {selectors} FROM {name} WHERE {}", equalities(key));
        let lifetime = || {
            let pairs =
                lifetime_columns(table).into_iter().map(|c| format!("TTL({0}), WRITETIME({0})", Quoted(&c.name)));
            join(["now()".to_owned()].into_iter().chain(pairs), ", ")
        };
        match self {
            Self::Insert { hinted, stamped, guard } => {
                let columns = table.columns.iter().filter(|column| column.kind != ColumnKind::Static).collect();
                format!("{}{}{}", insert(columns, *hinted), guard.render(table), using(*stamped))
            }
            Self::Marker => format!("{}{}", insert(table.primary_key().iter().collect(), false), using(false)),
            Self::Update { part, named, edits, hinted, stamped, guard } => {
                let counters = table.is_counter_table();
                let whole = part.columns(table).filter(|(i, _)| named.includes(table, *i));
                let whole = whole.filter(|(i, _)| !counters && edits.iter().all(|(edited, _)| edited != i));
                let whole = whole
                    .map(|(_, column)| format!("{} = {}", Quoted(&column.name), hinted_term(column, "?", *hinted)));
                let edits = edits.iter().map(|(column, op)| op.render(&table.columns[*column], *hinted));
                let (using, set) = (if counters { "" } else { using(*stamped) }, join(whole.chain(edits), ", "));
                format!("UPDATE {name}{using} SET {set} WHERE {}{}", equalities(part.key(table)), guard.render(table))
            }
            Self::TypeCheck(part) => {
                let set = part
                    .columns(table)
                    .map(|(_, it)| format!("{} = {}", Quoted(&it.name), hinted_term(it, "null", true)));
                let no_row = part.key(table).iter().map(|column| format!("{} IN ()", Quoted(&column.name)));
                format!("UPDATE {name} SET {} WHERE {}", join(set, ", "), join(no_row, " AND "))
            }
            Self::OldTombstone { column } => {
                let column = &table.columns[*column];
                let row = equalities(Part::of(column).key(table));
                format!("DELETE {} FROM {name} USING TIMESTAMP {OLD_TIMESTAMP} WHERE {row}", Quoted(&column.name))
            }
            Self::Delete { key_len, bounds, stamped, guard } => {
                let using = if *stamped { " USING TIMESTAMP ?" } else { "" };
                let bounds = bounds.iter().map(|bound| bound.render(&table.columns[*key_len]));
                let rows = join([equalities(&table.columns[..*key_len])].into_iter().chain(bounds), " AND ");
                format!("DELETE FROM {name}{using} WHERE {rows}{}", guard.render(table))
            }
            Self::Truncate => format!("TRUNCATE {name}"),
            Self::ReadLifetime => read(lifetime(), table.primary_key()),
            Self::ReadCellLifetime { column, of_element } => {
                let column = &table.columns[*column];
                let cell = format!("{}{}", Quoted(&column.name), if *of_element { "[?]" } else { "" });
                read(format!("now(), TTL({cell}), WRITETIME({cell})"), table.primary_key())
            }
            Self::ReadAll => read("*".to_owned(), table.primary_key()),
            Self::ReadRow { lifetime: false } => read(column_list(&table.columns), table.primary_key()),
            Self::ReadRow { lifetime: true } => {
                read(format!("{}, {}", column_list(&table.columns), lifetime()), table.primary_key())
            }
            Self::ReadStatics => read(column_list(&table.columns), table.partition_key()) + " LIMIT 1",
        }
    }

    fn effect(&self) -> Effect {
        let lengthens_list = |(_, op): &(usize, EditOp)| matches!(op, EditOp::Append | EditOp::Prepend);
        match self {
            Self::ReadLifetime
            | Self::ReadCellLifetime { .. }
            | Self::ReadRow { .. }
            | Self::ReadAll
            | Self::ReadStatics => Effect::Read,
            Self::Insert { guard, .. } | Self::Update { guard, .. } | Self::Delete { guard, .. }
                if *guard != Guard::None =>
            {
                Effect::Conditional
            }
            Self::Update { edits, .. } if edits.iter().any(|(_, op)| *op == EditOp::Increment) => Effect::Unordered,
            Self::Update { edits, .. } if edits.iter().any(lengthens_list) => Effect::WriteOnce,
            // If a second attempt ended first, the first could take the rows that are written next.
            Self::Truncate => Effect::WriteOnce,
            _ => Effect::Write,
        }
    }

    fn result_columns(&self, table: &TableSpec) -> Vec<Option<usize>> {
        match self {
            Self::ReadRow { .. } | Self::ReadStatics => (0..table.columns.len()).map(Some).collect(),
            _ => Vec::new(),
        }
    }
}

impl Guard {
    fn render(&self, table: &TableSpec) -> String {
        match self {
            Self::None => String::new(),
            Self::Exists => " IF EXISTS".to_owned(),
            Self::NotExists => " IF NOT EXISTS".to_owned(),
            Self::Columns(tests) => {
                format!(
                    " IF {}",
                    join(tests.iter().map(|(column, test)| test.render(&table.columns[*column])), " AND ")
                )
            }
        }
    }
}

impl Test {
    /// Whether it asks which of two values is less.
    pub(crate) fn is_of_order(self) -> bool {
        matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    fn render(self, column: &ColumnSpec) -> String {
        let name = Quoted(&column.name);
        let operator = match self {
            Self::Eq => "=",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
            Self::In => return format!("{name} IN ?"),
            Self::NotNull => return format!("{name} != null"),
            Self::Always => return format!("{name} [2147483647] = null"),
        };
        format!("{name} {operator} {}", hinted_term(column, "?", true))
    }
}

impl EditOp {
    // ScyllaDB has no `+=`.
    fn render(self, column: &ColumnSpec, hinted: bool) -> String {
        let name = Quoted(&column.name);
        // Cassandra takes no hint on the keys to remove from a map.
        let removes_keys = self == Self::Remove && matches!(column.ty, CqlType::Map(..));
        let operand = hinted_term(column, "?", hinted && !removes_keys);
        match self {
            Self::Add | Self::Append | Self::Increment => format!("{name} = {name} + {operand}"),
            Self::Prepend => format!("{name} = {operand} + {name}"),
            Self::Remove => format!("{name} = {name} - {operand}"),
        }
    }
}
