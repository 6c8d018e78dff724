//! Asks a server what it is.

use charybdis_core::Database;

#[derive(Clone)]
pub(crate) struct Release {
    pub(crate) is_scylla: bool,
    pub(crate) description: String,
}

impl Release {
    /// Leaves the version out if the role may not read it.
    pub(crate) async fn of(db: &Database) -> Self {
        let is_scylla = db.server().is_scylla();
        let (product, select) = match is_scylla {
            true => ("ScyllaDB", "SELECT version FROM system.versions WHERE key = 'local'"),
            false => ("Apache Cassandra", "SELECT release_version FROM system.local WHERE key = 'local'"),
        };
        let description = match db.cql(select).first::<(String,)>().await {
            // After the dash ScyllaDB names its build.
            Ok(Some((version,))) => format!("{product} {}", version.split('-').next().unwrap_or_default()),
            _ => product.to_owned(),
        };
        Self { is_scylla, description }
    }
}
