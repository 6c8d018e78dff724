//! Schema commands for your own program: `plan`, `check`, `apply`, `ddl`, `snapshot` and `introspect`.
//!
//! ```no_run
//! use charybdis_core::prelude::*;
//!
//! #[derive(Table)]
//! #[cql(partition_key(name))]
//! struct User {
//!     name: String,
//! }
//!
//! #[tokio::main]
//! async fn main() -> std::process::ExitCode {
//!     charybdis_core::cli::run(Schema::new().table::<User>()).await
//! }
//! ```
//!
//! The exit code is 0 in sync, 1 could not check, 2 changes pending, 3 blocked.

mod args;
mod output;

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
pub use output::Output;
use serde_json::json;

use self::args::{Arguments, Command, Connection, Standalone, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::{Database, DatabaseBuilder, Schema, SchemaMode};

/// Runs the command that the process's arguments name, and prints its output. Return the result from `main`.
pub async fn run(schema: Schema) -> ExitCode {
    Cli::new(schema).run().await
}

/// The `charybdis` binary.
#[doc(hidden)]
pub async fn run_standalone() -> ExitCode {
    let output = match Standalone::try_parse() {
        Ok(Standalone::Introspect(connection)) => {
            Cli::new(Schema::new()).execute(Arguments { json: false, command: Command::Introspect(connection) }).await
        }
        Err(usage) => Output::of_usage(&usage),
    };
    output.print()
}

type Configure = Box<dyn Fn(DatabaseBuilder) -> DatabaseBuilder + Send + Sync>;

/// The commands of [`run`], with settings of your own.
#[must_use = "nothing runs until `run` or `output` is awaited"]
pub struct Cli {
    schema: Schema,
    configure: Option<Configure>,
}

impl Cli {
    /// Starts the commands for a schema.
    pub fn new(schema: Schema) -> Self {
        Self { schema, configure: None }
    }

    /// Applies your service's settings, such as its replication or TLS, to the connection. Flags override them:
    /// a URL replaces their nodes, and their keyspace, login and datacenter if it has its own.
    pub fn configure(mut self, change: impl Fn(DatabaseBuilder) -> DatabaseBuilder + Send + Sync + 'static) -> Self {
        self.configure = Some(Box::new(change));
        self
    }

    /// Runs the command that the process's arguments name, and prints its output. Return the result from `main`.
    pub async fn run(&self) -> ExitCode {
        let parsed = Arguments::try_parse();
        self.respond(parsed).await.print()
    }

    /// As [`run`](Self::run), with these arguments: for a `schema` subcommand of a program that has others.
    pub async fn run_from(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        self.respond(Self::parse(arguments)).await.print()
    }

    /// Runs the command that `arguments` name, such as `["check", "--json"]`, and gives what it would print.
    pub async fn output(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Output {
        self.respond(Self::parse(arguments)).await.without_colour()
    }

    fn parse(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Arguments, clap::Error> {
        Arguments::try_parse_from(["schema".into()].into_iter().chain(arguments.into_iter().map(Into::into)))
    }

    async fn respond(&self, parsed: Result<Arguments, clap::Error>) -> Output {
        match parsed {
            Ok(arguments) => self.execute(arguments).await,
            Err(usage) => Output::of_usage(&usage),
        }
    }

    async fn execute(&self, Arguments { json, command }: Arguments) -> Output {
        Box::pin(self.try_execute(command, json)).await.unwrap_or_else(|error| Output::of_error(&error, json))
    }

    async fn try_execute(&self, command: Command, json: bool) -> Result<Output> {
        let schema = |target: &Target| target.named.added_to(self.schema.clone());
        Ok(match command {
            Command::Check { against: Some(snapshot), target } => {
                Output::of_plan(&schema(&target).check_against(snapshot)?, json)
            }
            Command::Check { against: None, target } | Command::Plan { cql: false, target } => {
                Output::of_plan(&self.open(&target).await?.plan(&schema(&target)).await?, json)
            }
            Command::Plan { cql: true, target } => {
                let plan = self.open(&target).await?.plan(&schema(&target)).await?;
                Output { stdout: plan.to_cql(), ..Output::of_plan(&plan, false) }
            }
            Command::Apply(target) => {
                // An option that an operator or a newer version has changed must not fail a deploy.
                Output { code: 0, ..Output::of_plan(&self.open(&target).await?.migrate(&schema(&target)).await?, json) }
            }
            Command::Ddl { keyspace, dialect } => {
                let plan = self.schema.creation(keyspace.as_deref(), dialect)?;
                let statements: Vec<_> = plan.changes().iter().map(|change| &change.cql).collect();
                if json { Output::json(&json!({ "statements": statements })) } else { Output::text(plan.to_cql()) }
            }
            Command::Snapshot { file: None } => Output::text(self.schema.snapshot()?),
            Command::Snapshot { file: Some(file) } => {
                std::fs::write(&file, self.schema.snapshot()?).map_err(|error| file_error("write", &file, &error))?;
                let file = file.display().to_string();
                if json { Output::json(&json!({ "file": file })) } else { Output::text(format!("Wrote {file}.\n")) }
            }
            Command::Introspect(connection) => {
                let source = self.builder(&connection)?.await?.migrator()?.introspect().await?;
                if json { Output::json(&json!({ "source": source })) } else { Output::text(source) }
            }
        })
    }

    async fn open(&self, target: &Target) -> Result<Database> {
        let builder = self.builder(&target.connection)?.schema_mode(SchemaMode::Apply);
        let builder = target.replication.clone().into_iter().fold(builder, DatabaseBuilder::replication);
        target.tablets.into_iter().fold(builder, DatabaseBuilder::tablets).await
    }

    fn builder(&self, connection: &Connection) -> Result<DatabaseBuilder> {
        if connection.url.is_none() && self.configure.is_none() {
            return Err(Error::new(ErrorKind::Connect, "name the cluster with `--url` or CHARYBDIS_URL"));
        }
        let builder = self.configure.iter().fold(Database::builder(), |builder, change| change(builder));
        let builder = connection.url.iter().fold(builder, |builder, url| builder.with_url(url));
        #[cfg(feature = "rustls")]
        let builder = with_tls(builder, connection)?;
        Ok(connection.keyspace.iter().fold(builder, DatabaseBuilder::keyspace).allow_missing_keyspace())
    }
}

#[cfg(feature = "rustls")]
fn with_tls(mut builder: DatabaseBuilder, connection: &Connection) -> Result<DatabaseBuilder> {
    let read = |file: &Path| std::fs::read(file).map_err(|error| file_error("read", file, &error));
    if let Some(authorities) = &connection.tls_ca {
        builder = builder.tls_ca_pem(read(authorities)?);
    }
    if let (Some(certificates), Some(key)) = (&connection.tls_cert, &connection.tls_key) {
        builder = builder.tls_identity_pem(read(certificates)?, read(key)?);
    }
    Ok(builder)
}

fn file_error(verb: &str, file: &Path, error: &std::io::Error) -> Error {
    Error::invalid(format!("cannot {verb} {}: {error}", file.display()))
}

impl fmt::Debug for Cli {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cli").field("schema", &self.schema).finish_non_exhaustive()
    }
}
