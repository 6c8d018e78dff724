//! Schema evolution, on one real server.

#[rustfmt::skip]
mod adopted;
mod changes;
mod cli;
mod introspect;
mod lease;
mod lifetimes;
mod named;
mod offline;
mod older_version;
mod refusals;
mod roles;
mod side_by_side;
mod startup;

use charybdis_core::model::{ColumnKind, ColumnSpec, CqlType, TableSpec};
use charybdis_core::prelude::*;
use charybdis_core::schema::{HazardKind, NoteKind, Plan};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

async fn database() -> Result<Database> {
    Ok(charybdis_testkit::database().await?)
}

/// Runs statements as a person would, with `$ks` for the keyspace.
async fn by_hand(db: &Database, statements: &[&str]) -> Result {
    for statement in statements {
        db.session().query_unpaged(statement.replace("$ks", db.keyspace().unwrap()), ()).await?;
    }
    Ok(())
}

/// The keyspace as `system_schema` has it, sorted, and read without any of the code under test.
async fn describe(db: &Database) -> Result<Vec<String>> {
    let options = "default_time_to_live, gc_grace_seconds, comment, compaction, compression, caching";
    let mut lines = Vec::new();
    for (columns, table) in [
        (format!("table_name, {options}"), "tables"),
        (format!("view_name, base_table_name, {options}"), "views"),
        ("table_name, column_name, kind, position, clustering_order, type".into(), "columns"),
        ("table_name, index_name, options".into(), "indexes"),
        ("type_name, field_names, field_types".into(), "types"),
    ] {
        let select = format!("SELECT JSON {columns} FROM system_schema.{table} WHERE keyspace_name = ?");
        let rows = db.session().query_unpaged(select, (db.keyspace(),)).await?.into_rows_result()?;
        for row in rows.rows::<(String,)>()? {
            let mut line = row?.0.replace(db.keyspace().unwrap(), "ks");
            // The mark of a built view ends in the view's id.
            if let Some(start) = line.find("[charybdis: built ") {
                line.replace_range(start..start + line[start..].find(']').unwrap(), "[built");
            }
            lines.push(line);
        }
    }
    lines.retain(|line| !line.contains("$paxos"));
    lines.sort();
    Ok(lines)
}

/// A table keyed by `id`, for tests that need many.
fn keyed(name: impl Into<String>) -> TableSpec {
    TableSpec::new(name).column(ColumnSpec::new("id", CqlType::Int, ColumnKind::PartitionKey))
}

fn summaries(plan: &Plan) -> Vec<&str> {
    plan.changes().iter().map(|change| change.summary.as_str()).collect()
}

fn hazards(plan: &Plan) -> Vec<HazardKind> {
    plan.hazards().map(|hazard| hazard.kind).collect()
}

fn notes(plan: &Plan, kind: NoteKind) -> Vec<&str> {
    plan.notes().iter().filter(|note| note.kind == kind).map(|note| note.detail.as_str()).collect()
}

/// A plan's text, with `ks` for the test's keyspace.
fn shown(db: &Database, plan: &Plan) -> String {
    plan.to_string().replace(db.keyspace().unwrap(), "ks")
}

/// Polls for up to a minute.
async fn eventually<T>(probe: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(found) = probe().await {
            return found;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    panic!("it never happened");
}
