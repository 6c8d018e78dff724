//! The test kit: which server it chooses, how long that lives, and what it sweeps.

mod choice;
#[cfg(unix)]
mod container;
#[cfg(unix)]
mod lifetime;
mod nodes;
#[cfg(unix)]
mod programs;
mod shared;
mod user;

use charybdis_core::Database;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

async fn run(db: &Database, cql: String) -> Result {
    db.session().query_unpaged(cql, ()).await?;
    Ok(())
}

async fn texts(db: &Database, cql: &str) -> Result<Vec<String>> {
    let rows = db.session().query_unpaged(cql, ()).await?.into_rows_result()?;
    rows.rows::<(String,)>()?.map(|row| Ok(row?.0)).collect()
}

async fn keyspaces(db: &Database) -> Result<Vec<String>> {
    texts(db, "SELECT keyspace_name FROM system_schema.keyspaces").await
}

fn keyspace_of(db: &Database) -> String {
    db.keyspace().expect("a test database has a keyspace").to_owned()
}

#[cfg(unix)]
fn subfolders(folder: &std::path::Path) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(folder).expect("the folder exists");
    entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}
