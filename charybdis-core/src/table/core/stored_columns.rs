//! The columns that a table has now, which a newer version of the service may have added to.

use std::sync::{Arc, PoisonError};

use super::TableCore;
use crate::codec::Cells;
use crate::cql::write::WriteStatement;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Call, Prepared, Rows, StatementCache, polling};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, TableSpec};

/// How often to look again for a column that one node has and another does not have yet.
const LOOKS: usize = 12;

/// The columns of a reply to `SELECT *`.
pub(crate) struct StoredColumns {
    /// The struct's table, followed by the regular columns that it does not declare.
    pub spec: Arc<TableSpec>,
    in_reply: Vec<(String, CqlType)>,
    /// For each column of the spec, its index in the reply.
    positions: Vec<usize>,
    statements: StatementCache<WriteStatement>,
}

impl StoredColumns {
    /// The prepared form of a statement that names these columns.
    pub(crate) async fn statement(
        &self,
        call: &Call<'_>,
        keyspace: &str,
        shape: &WriteStatement,
    ) -> Result<Arc<Prepared>> {
        self.statements.get(call, shape, keyspace, &self.spec).await
    }
}

impl TableCore {
    /// Reads every column of a row, in the order of the spec that comes with it.
    pub(crate) async fn read_all_columns(
        &self,
        call: &Call<'_>,
        key: &Cells,
    ) -> Result<Option<(Cells, Arc<StoredColumns>)>> {
        let statement = self.write_statement(call, &WriteStatement::ReadAll).await?;
        let mut pauses = polling().take(LOOKS);
        loop {
            let reply = call.execute(&statement, key).await?;
            match self.stored_columns(call, &reply).await? {
                Ok(columns) => {
                    let cell = |row: &[Option<&[u8]>]| Ok(columns.positions.iter().map(|i| *row.get(*i)?).collect());
                    return Ok(reply.single(cell)?.map(|cells| (cells, columns)));
                }
                Err(_) if call.pause(&mut pauses).await => {}
                Err(name) => {
                    let message =
                        format!("column `{name}` is missing on the server or on some of its nodes; run `migrate`");
                    return Err(Error::new(ErrorKind::Schema, message));
                }
            }
        }
    }

    /// The columns of a reply, or else the name of one that the reply or `system_schema` lacks.
    async fn stored_columns(&self, call: &Call<'_>, reply: &Rows) -> Result<Result<Arc<StoredColumns>, String>> {
        let (in_reply, declared) = (reply.columns()?, self.spec());
        let known = self.stored_columns.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(known) = known.filter(|known| known.in_reply == in_reply) {
            return Ok(Ok(known));
        }
        let declared_type = |name| Some(declared.columns[declared.position(name)?].ty.clone());
        reply.check_types(&in_reply.iter().map(|(name, _)| declared_type(name)).collect::<Vec<_>>())?;

        // A reply does not say which columns are static or frozen.
        let undeclared: Vec<_> = in_reply.iter().filter(|(name, _)| declared.position(name).is_none()).collect();
        let listed: Vec<(String, String, String)> = match undeclared.is_empty() {
            true => Vec::new(),
            false => {
                self.schema_rows(call, "SELECT column_name, kind, type FROM system_schema.columns").await?.typed()?
            }
        };
        let mut spec = declared.clone();
        for (name, ty) in undeclared {
            let Some((_, kind, type_text)) = listed.iter().find(|(listed, ..)| listed == name) else {
                return Ok(Err(name.clone()));
            };
            let frozen = ty.is_freezable() && type_text.starts_with("frozen<");
            let column = ColumnSpec { frozen, ..ColumnSpec::new(name, ty.clone(), ColumnKind::Regular) };
            spec.columns.extend((kind == "regular").then_some(column));
        }
        let positions =
            spec.columns.iter().map(|column| reply.position(&column.name).ok_or_else(|| column.name.clone()));
        Ok(positions.collect::<Result<_, _>>().map(|positions| {
            let columns =
                StoredColumns { spec: Arc::new(spec), in_reply, positions, statements: StatementCache::new() };
            let mut known = self.stored_columns.write().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(known.insert(Arc::new(columns)))
        }))
    }
}
