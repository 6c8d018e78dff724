//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::schema::{Dialect, Schema};
use crate::spec::Replication;

const EXIT_CODES: &str = "Exit codes: 0 in sync, 1 could not check, 2 changes pending, 3 blocked.";

/// Compare this program's tables with a keyspace, and apply what is missing
#[derive(Parser)]
#[command(after_help = EXIT_CODES)]
pub(super) struct Arguments {
    /// Print JSON, for programs
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

/// Tools for ScyllaDB keyspaces
///
/// `plan`, `check` and `apply` need your structs, so they live in your own program: call
/// `charybdis_core::cli::run` from its `main`.
#[derive(Parser)]
#[command(name = "charybdis", version)]
pub(super) enum Standalone {
    /// Print Rust structs for the tables, views and types of a keyspace
    Introspect(Connection),
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show what `apply` would do; changes nothing
    #[command(after_help = EXIT_CODES)]
    Plan {
        /// Print only the statements
        #[arg(long, conflicts_with = "json")]
        cql: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Fail unless a keyspace, or a snapshot, is in sync; changes nothing
    #[command(after_help = EXIT_CODES)]
    Check {
        /// Compare with a snapshot file, with no server
        #[arg(long, value_name = "FILE")]
        against: Option<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Create what is missing, unless the plan is blocked
    #[command(after_help = EXIT_CODES)]
    Apply(Target),
    /// Print the statements that create everything, with no server
    Ddl {
        /// Qualify the names with this keyspace
        #[arg(long, value_name = "NAME")]
        keyspace: Option<String>,
        /// The server to write them for
        #[arg(long, value_enum, ignore_case = true, default_value_t)]
        dialect: Dialect,
    },
    /// Write the schema to a file for `check --against`, with no server
    Snapshot {
        /// Where to write it [default: standard output]
        file: Option<PathBuf>,
    },
    /// Print Rust structs for the tables, views and types of a keyspace
    Introspect(Connection),
}

#[derive(Args)]
pub(super) struct Target {
    #[command(flatten)]
    pub connection: Connection,
    /// Create a missing keyspace with this many copies: `3`, or `eu=3,us=2`
    #[arg(long, value_name = "COPIES", value_parser = replication, help_heading = "Keyspace")]
    pub replication: Option<Replication>,
    /// Whether the keyspace uses ScyllaDB's tablets
    #[arg(long, value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new(), help_heading = "Keyspace")]
    pub tablets: Option<bool>,
    #[command(flatten)]
    pub named: NamedChanges,
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct Connection {
    /// scylla://user:password@host:9042/keyspace
    #[arg(long, env = "CHARYBDIS_URL", hide_env_values = true)]
    pub url: Option<String>,
    /// The keyspace, in place of the URL's
    #[arg(long, value_name = "NAME")]
    pub keyspace: Option<String>,
    /// Connect by TLS, trusting the authorities in this PEM file
    #[cfg(feature = "rustls")]
    #[arg(long, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// Present the client certificate in this PEM file
    #[cfg(feature = "rustls")]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The PEM file with that certificate's private key
    #[cfg(feature = "rustls")]
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Changes made only when named (each may be repeated)")]
pub(super) struct NamedChanges {
    /// Set a table option to its declared value
    #[arg(long, value_name = "TABLE.OPTION", value_parser = in_table)]
    alter_option: Vec<(String, String)>,
    /// Drop a column, with its data
    #[arg(long, value_name = "TABLE.COLUMN", value_parser = in_table)]
    drop_column: Vec<(String, String)>,
    /// Drop a secondary index
    #[arg(long, value_name = "NAME")]
    drop_index: Vec<String>,
    /// Drop a materialized view
    #[arg(long, value_name = "NAME")]
    drop_view: Vec<String>,
    /// Drop a table, with its data
    #[arg(long, value_name = "NAME")]
    drop_table: Vec<String>,
    /// Drop a user-defined type
    #[arg(long, value_name = "NAME")]
    drop_type: Vec<String>,
}

impl NamedChanges {
    pub(super) fn added_to(&self, mut schema: Schema) -> Schema {
        schema = self.alter_option.iter().fold(schema, |schema, (table, option)| schema.alter_option(table, option));
        schema = self.drop_column.iter().fold(schema, |schema, (table, column)| schema.drop_column(table, column));
        schema = self.drop_index.iter().fold(schema, Schema::drop_index);
        schema = self.drop_view.iter().fold(schema, Schema::drop_view);
        schema = self.drop_table.iter().fold(schema, Schema::drop_table);
        self.drop_type.iter().fold(schema, Schema::drop_type)
    }
}

fn in_table(text: &str) -> Result<(String, String), &'static str> {
    let (table, name) = text.trim().split_once('.').ok_or("expected a table's name, a dot and a name")?;
    Ok((table.to_owned(), name.to_owned()))
}

fn replication(text: &str) -> Result<Replication, &'static str> {
    let in_datacenter = |part: &str| {
        let (datacenter, copies) = part.split_once('=')?;
        Some((datacenter.trim().to_owned(), copies.trim().parse().ok()?))
    };
    let each = || text.split(',').map(in_datacenter).collect::<Option<_>>().map(Replication::Datacenters);
    text.trim().parse().ok().map(Replication::Factor).or_else(each).ok_or("expected a number, or `eu=3,us=2`")
}
