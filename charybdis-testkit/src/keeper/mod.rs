//! Launches the keeper, the program in `keeper/` that runs a server's nodes and outlives this process.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::error::{Context, Error, Result};
use crate::{files, random};

const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/keeper"));

/// How to reach a running keeper.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Address {
    pub(crate) port: u16,
    /// Tells this keeper from a later one on the same port, and keeps other users of the machine out.
    pub(crate) token: String,
}

/// Where `launch` puts the program.
pub(crate) fn program(folder: &Path) -> PathBuf {
    folder.join(format!("keeper{}", std::env::consts::EXE_SUFFIX))
}

/// The keeper owns `folder` from here on, and starts the nodes in it on request.
pub(crate) async fn launch(folder: &Path, idle_seconds: u32) -> Result<Address> {
    const FAILED: &str = "the process that keeps the test server did not start";
    let token = format!("{:032x}", random::generator().u128(..));
    files::write(&folder.join("token"), &token)?;
    let program = program(folder);
    install(&program).context(files::cannot_write(&program))?;

    let mut command = detached(&program, folder);
    command.args(["keep", &idle_seconds.to_string()]).current_dir(folder);
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().context(FAILED)?;
    if let Some(output) = child.stdout.take()
        && let Ok(Some(line)) = BufReader::new(output).lines().next_line().await
    {
        return Ok(Address { port: line.parse().context(FAILED)?, token });
    }
    let reason = files::last_lines(&child.wait_with_output().await.context(FAILED)?.stderr);
    Err(Error::new(format!("{FAILED}; CHARYBDIS_CACHE_DIR must be a folder from which programs may run:\n{reason}")))
}

fn install(program: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);
    let mut file = options.write(true).create_new(true).open(program)?;
    file.write_all(PROGRAM)?;
    // A program cannot run while it is open for writing, as it is for a moment in a child that another thread has just
    // forked. The lock lasts as long as any such copy.
    file.lock()?;
    drop(file);
    File::open(program)?.lock_shared()
}

/// In a process group of its own, so that Ctrl-C of this process does not take the server from the others.
#[cfg(unix)]
fn detached(program: &Path, folder: &Path) -> Command {
    // Debian's `sh` cannot close a descriptor above 9.
    let mut shell = Command::new(if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" });
    shell.args(["-c", include_str!("detach.sh"), "detach"]).args([folder, program]).process_group(0);
    shell.env_remove("BASH_ENV").env_remove("SHELLOPTS");
    shell
}

#[cfg(windows)]
fn detached(program: &Path, _folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.creation_flags(0x0800_0200); // CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP
    command
}
