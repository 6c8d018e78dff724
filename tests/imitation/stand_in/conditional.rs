//! The reply to a conditional write: a row for each statement, with the values from before the write, in table order.

use bytes::Bytes;
use charybdis_test_support::wire::{Cell, Kind, Reply, Request, ResultColumn, Rows, Statement, Upstream, Value};

use super::{StandIn, StoredColumn, quoted, table_in};

fn condition(statement: &Statement) -> &str {
    statement.text.split_once(" IF ").map_or("", |(_, condition)| condition)
}

fn tests_existence(statement: &Statement) -> bool {
    condition(statement).contains("EXISTS")
}

/// Whether a collection that is not frozen is compared with an empty one.
fn compares_with_empty(statement: &Statement, columns: &[StoredColumn]) -> bool {
    let operands = statement.named_values().skip(statement.values.len() - condition(statement).matches('?').count());
    let mut empty = operands.filter(|(_, value)| **value == Value::Set(Bytes::from_static(&[0; 4])));
    empty.any(|(name, _)| columns.iter().any(|column| column.name == name && column.is_unfrozen_collection()))
}

impl StandIn {
    pub(super) async fn write_conditionally(&self, request: &Request, server: &Upstream) -> Result<Reply, Reply> {
        let (statements, columns) = (&request.statements, self.columns_of(request.text(), server).await);
        let is_shown = |column: &StoredColumn| {
            (matches!(request.kind, Kind::Batch(_)) && column.is_key())
                || statements.iter().any(|it| tests_existence(it) || quoted(condition(it)).contains(&&*column.name))
        };
        let mut before = Vec::new();
        for statement in statements {
            before.push(self.row_before(statement, &columns, server).await);
        }

        // To ScyllaDB an empty collection never equals a null one.
        let reply = match statements.iter().any(|statement| compares_with_empty(statement, &columns)) {
            true => Rows::new(vec![ResultColumn::boolean("[applied]")], vec![vec![Some(vec![0].into())]]).into(),
            false => server.send(request).await,
        };
        let Some(verdict) = reply.rows() else { return Err(reply) };
        let shown: Vec<usize> = (0..columns.len()).filter(|place| is_shown(&columns[*place])).collect();
        let names = [verdict.columns[0].clone()].into_iter().chain(shown.iter().map(|i| before[0].columns[*i].clone()));
        let row = |found: &Rows| -> Vec<Cell> {
            let cells = shown.iter().map(|place| found.rows.first()?[*place].clone());
            [verdict.rows[0][0].clone()].into_iter().chain(cells).collect()
        };
        Ok(Rows::new(names.collect(), before.iter().map(row).collect()).into())
    }

    /// The statement's row; if that is missing, the partition's static cells, unless it tests for existence.
    async fn row_before(&self, statement: &Statement, columns: &[StoredColumn], server: &Upstream) -> Rows {
        let read = async |restricts: fn(&StoredColumn) -> bool| {
            let is_restricted = |name: &str| columns.iter().any(|column| column.name == name && restricts(column));
            let key = statement.named_values().filter(|(name, _)| is_restricted(name));
            let (key, values): (Vec<_>, _) = key.map(|(name, it)| (format!("\"{name}\" = ?"), it.clone())).unzip();
            let all: Vec<_> = columns.iter().map(|column| format!("\"{}\"", column.name)).collect();
            let from = format!("\"{}\".\"{}\"", self.keyspace, table_in(&statement.text));
            let text = format!("SELECT {} FROM {from} WHERE {} LIMIT 1", all.join(", "), key.join(" AND "));
            server.send(&Request::query(text, values)).await.rows().unwrap()
        };
        let exact = read(StoredColumn::is_key).await;
        if !exact.rows.is_empty() || tests_existence(statement) {
            return exact;
        }
        let mut any = read(|column| column.kind == "partition_key").await;
        for (cell, column) in any.rows.iter_mut().flatten().zip(columns) {
            cell.take_if(|_| column.kind == "clustering" || column.kind == "regular");
        }
        any
    }
}
