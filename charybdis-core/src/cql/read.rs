//! The statements that reads send.

use smallvec::SmallVec;

use super::{Effect, Statement, column_list, join};
use crate::spec::name::{Qualified, Quoted};
use crate::spec::{ColumnKind, ColumnSpec, Order, TableSpec};

/// The most keys that ScyllaDB takes in one statement, counted as the product of its `IN` lists.
pub(crate) const MAX_IN_KEYS: usize = 100;

/// A `SELECT`. Its values are bound in the order of these fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Select {
    pub selection: Selection,
    /// How many of the leading key columns are restricted by `= ?`.
    pub equal_keys: usize,
    pub relations: SmallVec<Relation, 3>,
    pub reversed: bool,
    /// `LIMIT ?`
    pub limited: bool,
    /// `ALLOW FILTERING`
    pub filtering: bool,
    pub clauses: ScyllaClauses,
}

/// What each row of the result holds. Columns are named by their index in the spec.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    pub leading: Leading,
    pub extra: Vec<Selector>,
}

/// The cells that a row of the result begins with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Leading {
    /// Every column.
    #[default]
    Row,
    /// The primary key.
    Key,
    /// The partition key, in one row for each partition.
    Partition,
    /// The number of rows, in a single row.
    Count,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Selector {
    Value(usize),
    Ttl(usize),
    WriteTime(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Column(usize, Operator),
    /// The whole clustering key is in a list of tuples.
    ClusteringIn,
    /// The partition's token is above one value and at most another.
    Tokens,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Eq,
    In,
    Gt,
    Ge,
    Lt,
    Le,
    Contains,
    ContainsKey,
    /// Takes a map's key, then its value.
    Entry,
}

/// The clauses that only ScyllaDB knows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct ScyllaClauses {
    /// `BYPASS CACHE`
    pub bypass_cache: bool,
    /// `USING TIMEOUT ?`
    pub timeout: bool,
}

impl Selection {
    pub(crate) fn of(leading: Leading) -> Self {
        Self { leading, extra: Vec::new() }
    }

    fn leading_columns<'a>(&self, table: &'a TableSpec) -> &'a [ColumnSpec] {
        match self.leading {
            Leading::Row => &table.columns,
            Leading::Key => table.primary_key(),
            Leading::Partition => table.partition_key(),
            Leading::Count => &[],
        }
    }

    /// Selects one more thing unless it is there already, and gives its index in a row of the result.
    pub(crate) fn include(&mut self, table: &TableSpec, selector: Selector) -> usize {
        let leading = self.leading_columns(table).len();
        match selector {
            Selector::Value(column) if column < leading => column,
            _ => {
                let known = self.extra.iter().position(|extra| *extra == selector);
                let index = known.unwrap_or(self.extra.len());
                self.extra.extend(known.is_none().then_some(selector));
                leading + index
            }
        }
    }

    fn render(&self, table: &TableSpec) -> String {
        if self.leading == Leading::Count {
            // `COUNT(*)` would take a partition that has only static cells, declared or not, for a row.
            return match table.clustering_key().first() {
                Some(column) => format!("COUNT({})", Quoted(&column.name)),
                None => "COUNT(*)".to_owned(),
            };
        }
        let extra = self.extra.iter().map(|selector| match *selector {
            Selector::Value(column) => name(table, column).to_string(),
            Selector::Ttl(column) => format!("TTL({})", name(table, column)),
            Selector::WriteTime(column) => format!("WRITETIME({})", name(table, column)),
        });
        let distinct = if self.leading == Leading::Partition { "DISTINCT " } else { "" };
        format!("{distinct}{}", join([column_list(self.leading_columns(table))].into_iter().chain(extra), ", "))
    }
}

fn name(table: &TableSpec, column: usize) -> Quoted<'_> {
    Quoted(table.columns.get(column).map_or("", |column| &column.name))
}

impl Relation {
    fn render(self, table: &TableSpec) -> String {
        match self {
            Self::Column(column, operator) => {
                let rest = match operator {
                    Operator::Eq => " = ?",
                    Operator::In => " IN ?",
                    Operator::Gt => " > ?",
                    Operator::Ge => " >= ?",
                    Operator::Lt => " < ?",
                    Operator::Le => " <= ?",
                    Operator::Contains => " CONTAINS ?",
                    Operator::ContainsKey => " CONTAINS KEY ?",
                    Operator::Entry => "[?] = ?",
                };
                format!("{}{rest}", name(table, column))
            }
            Self::ClusteringIn => format!("({}) IN ?", column_list(table.clustering_key())),
            Self::Tokens => format!("TOKEN({0}) > ? AND TOKEN({0}) <= ?", column_list(table.partition_key())),
        }
    }
}

impl Statement for Select {
    fn render(&self, keyspace: &str, table: &TableSpec) -> String {
        let keys = (0..self.equal_keys).map(|column| Relation::Column(column, Operator::Eq));
        let relations = join(keys.chain(self.relations.iter().copied()).map(|each| each.render(table)), " AND ");
        let order = table.clustering_key().first().filter(|_| self.reversed).map(|first| {
            let opposite = if first.kind == ColumnKind::Clustering(Order::Asc) { "DESC" } else { "ASC" };
            format!("ORDER BY {} {opposite}", Quoted(&first.name))
        });
        let clauses = [
            Some(format!("SELECT {} FROM {}", self.selection.render(table), Qualified(keyspace, &table.name))),
            (!relations.is_empty()).then(|| format!("WHERE {relations}")),
            order,
            self.limited.then(|| "LIMIT ?".to_owned()),
            self.filtering.then(|| "ALLOW FILTERING".to_owned()),
            self.clauses.bypass_cache.then(|| "BYPASS CACHE".to_owned()),
            self.clauses.timeout.then(|| "USING TIMEOUT ?".to_owned()),
        ];
        join(clauses.into_iter().flatten(), " ")
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn result_columns(&self, table: &TableSpec) -> Vec<Option<usize>> {
        let extra = self.selection.extra.iter().map(|selector| match selector {
            Selector::Value(column) => Some(*column),
            Selector::Ttl(_) | Selector::WriteTime(_) => None,
        });
        (0..self.selection.leading_columns(table).len()).map(Some).chain(extra).collect()
    }
}
