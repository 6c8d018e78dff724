//! A user service over HTTP, as one would deploy it.
//!
//! ```sh
//! cargo run --example user_service                       # a tour of the API, on a test server
//! CHARYBDIS_URL=scylla://host/people cargo run --example user_service -- serve
//! cargo run --example user_service -- schema --help      # plan, check, apply, snapshot
//! ```
//!
//! Read `model.rs` first, then `users.rs` for the rules and `http.rs` for the routes.

mod http;
mod model;
mod tour;
mod users;

use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use charybdis_core::BoxError;
use charybdis_core::cli::Cli;
use charybdis_core::prelude::*;
use clap::{Args, Parser, Subcommand};
use tokio::net::TcpListener;
use tokio::signal;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::model::{EmailClaim, User};
use crate::users::Users;

/// A user service. With no command, it gives a tour of its API on a test server.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate the schema, then serve until Ctrl-C or SIGTERM
    Serve(Settings),
    /// Compare the tables with a keyspace or a snapshot
    #[command(disable_help_flag = true)]
    Schema {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

#[derive(Args)]
struct Settings {
    /// scylla://user:password@host/keyspace
    #[arg(long, env = "CHARYBDIS_URL", hide_env_values = true)]
    url: String,
    /// How many copies of each row a new keyspace keeps
    #[arg(long, env = "REPLICATION", default_value_t = 3)]
    replication: u32,
    /// Where to listen
    #[arg(long, env = "LISTEN", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
}

#[tokio::main]
async fn main() -> Result<ExitCode, BoxError> {
    run(Arguments::parse()).await
}

async fn run(arguments: Arguments) -> Result<ExitCode, BoxError> {
    match arguments.command {
        Some(Command::Schema { arguments }) => return Ok(Cli::new(model::schema()).run_from(arguments).await),
        Some(Command::Serve(settings)) => {
            // Each database call logs its span as it closes, with its duration and never with a value.
            tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE).init();
            serve(start(&settings.url, settings.replication).await?, TcpListener::bind(settings.listen).await?).await?;
        }
        None => {
            let server = charybdis_testkit::server().await?;
            give_tour(start(&server.url(&server.fresh_keyspace_name()), 1).await?).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Any number of replicas can run this at once, of this version and the last.
async fn start(url: &str, replication: u32) -> charybdis_core::Result<Users> {
    let db = Database::connect(url).replication(Replication::factor(replication)).await?;
    let applied = db.migrate(&model::schema()).await?;
    tracing::info!("{applied}");
    Ok(Users::new(Arc::new(db.open::<User>().await?), Arc::new(db.open::<EmailClaim>().await?)))
}

/// Serves until the process is told to stop, and then finishes the requests in hand.
async fn serve(users: Users, listener: TcpListener) -> std::io::Result<()> {
    tracing::info!(address = %listener.local_addr()?, "listening");
    #[cfg(unix)]
    let mut stop = signal::unix::signal(signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut stop = signal::windows::ctrl_shutdown()?;
    let stopped = async move {
        tokio::select! { _ = signal::ctrl_c() => {}, _ = stop.recv() => {} }
    };
    axum::serve(listener, http::router(users)).with_graceful_shutdown(stopped).await
}

async fn give_tour(users: Users) -> Result<(), BoxError> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::select! { served = serve(users, listener) => Ok(served?), toured = tour::run(address) => toured }
}

#[tokio::test]
async fn the_tour_holds_on_a_real_server() -> Result<(), BoxError> {
    run(Arguments::try_parse_from(["user_service"])?).await.map(drop)
}

#[tokio::test]
async fn the_schema_commands_give_their_exit_codes() -> Result<(), BoxError> {
    let server = charybdis_testkit::server().await?;
    let url = server.url(&server.fresh_keyspace_name());
    for (command, code) in [("check", 2), ("apply", 0), ("check", 0)] {
        let line = ["user_service", "schema", command, "--url", &url, "--replication", "1"];
        assert_eq!(run(Arguments::try_parse_from(line)?).await?, ExitCode::from(code));
    }
    Ok(())
}

/// The handlers know only `Repository`, so their tests need no server.
#[tokio::test]
async fn the_tour_holds_in_memory() -> Result<(), BoxError> {
    use charybdis_testkit::MemoryRepository;
    give_tour(Users::new(Arc::new(MemoryRepository::new()?), Arc::new(MemoryRepository::new()?))).await
}

/// Fails a pull request that could not run beside the deployed version. After a release, renew the file with
/// `schema snapshot`.
#[test]
fn the_schema_can_replace_the_released_one() -> charybdis_core::Result<()> {
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/user_service/schema.json");
    assert!(!model::schema().check_against(released)?.is_blocked());
    Ok(())
}
