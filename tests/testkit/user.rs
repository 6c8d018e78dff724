//! Another process that uses the test kit, for tests of what happens between processes.

use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::{Result, keyspace_of, run, texts};

const HOLD: &str = "HOLD_UNTIL_INPUT_ENDS";

/// A test in its own right, and the program that [`User`] runs.
#[tokio::test]
async fn a_fresh_database_stores_a_row() -> Result {
    let db = charybdis_testkit::database().await?;
    let keyspace = keyspace_of(&db);
    run(&db, format!("CREATE TABLE {keyspace}.notes (text text PRIMARY KEY)")).await?;
    if std::env::var_os(HOLD).is_some() {
        // Past the harness's capture, which stays on so that the kit's own messages must pass it too.
        writeln!(std::io::stdout(), "\nready {} {keyspace}", charybdis_testkit::server().await?.nodes()[0])?;
        tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    }
    run(&db, format!("INSERT INTO {keyspace}.notes (text) VALUES ('hello')")).await?;
    assert_eq!(texts(&db, &format!("SELECT text FROM {keyspace}.notes")).await?, ["hello"]);
    Ok(())
}

/// That test in a new process, on a machine whose cache is `cache` and that has no nodes and no container engine.
pub fn command(cache: &Path) -> Command {
    configure(Command::new(this_program()), cache)
}

/// Like [`command`], on a machine that has no `scylla` program and no Maven either.
pub fn on_a_bare_machine(cache: &Path) -> Command {
    let mut command = command(cache);
    command.env("PATH", "").env_remove("CHARYBDIS_SCYLLA").env_remove("CHARYBDIS_SERVER");
    command
}

/// Like [`command`], with its output also open under two more descriptors, as a build tool leaves its own.
#[cfg(unix)]
pub fn with_inherited_pipes(cache: &Path) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-c", r#"exec "$0" "$@" 7>&1 42>&1"#]).arg(this_program());
    configure(shell, cache)
}

fn this_program() -> PathBuf {
    std::env::current_exe().expect("the test program has a path")
}

fn configure(mut command: Command, cache: &Path) -> Command {
    command
        .args(["--exact", "user::a_fresh_database_stores_a_row"])
        .env_remove("RUST_TEST_NOCAPTURE")
        .env_remove("CHARYBDIS_NODES")
        .env("DOCKER_HOST", format!("unix://{}/engine.sock", cache.display()))
        .env("CHARYBDIS_CACHE_DIR", cache)
        .env("CHARYBDIS_IDLE_SECONDS", "2")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    command
}

/// What the process printed, once it has ended as expected and all holders of its pipes have let go.
pub async fn output(child: Child, should_pass: bool) -> Result<String> {
    let output = child.wait_with_output().await?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    assert_eq!(output.status.success(), should_pass, "{text}");
    Ok(text)
}

/// A process that has its database, and holds it until told to finish.
pub struct User {
    pub child: Child,
    pub node: SocketAddr,
    pub keyspace: String,
}

impl User {
    pub async fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.env(HOLD, "1").spawn()?;
        let mut lines = BufReader::new(child.stdout.take().ok_or("no stdout")?).lines();
        let mut printed = String::new();
        while let Some(line) = lines.next_line().await? {
            if let Some((node, keyspace)) = line.strip_prefix("ready ").and_then(|rest| rest.split_once(' ')) {
                child.stdout = Some(lines.into_inner().into_inner());
                return Ok(Self { child, node: node.parse()?, keyspace: keyspace.to_owned() });
            }
            printed += &format!("{line}\n");
        }
        panic!("the user got no database:\n{printed}{}", output(child, false).await?);
    }

    /// Lets it write and read its row, and returns what it printed.
    pub async fn finish(self) -> Result<String> {
        output(self.child, true).await
    }
}

pub async fn is_listening(address: SocketAddr) -> bool {
    TcpStream::connect(address).await.is_ok()
}

pub async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    assert!(tokio::time::timeout(Duration::from_secs(120), wait).await.is_ok(), "it never happened that {what}");
}
