//! One server for many processes, from its installation to its exit.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use charybdis_core::Database;
use tokio::process::Command;

use crate::user::{self, User, eventually, is_listening};
use crate::{Result, keyspaces, subfolders};

async fn start_user(cache: &Path) -> Result<User> {
    // A group of its own, as a shell gives each command.
    User::start(user::command(cache).env("JAVA_HOME", cache.join("no-jdk-here")).process_group(0)).await
}

async fn kill(arguments: &str) -> Result {
    assert!(Command::new("sh").args(["-c", &format!("kill {arguments}")]).status().await?.success());
    Ok(())
}

/// As Ctrl-C does, but by a signal that a run in the background does not ignore.
async fn signal_group(mut user: User) -> Result {
    let group = user.child.id().ok_or("the user has ended")?;
    kill(&format!("-TERM -{group}")).await?;
    assert!(!user.child.wait().await?.success());
    Ok(())
}

/// Where the one server in `cache` keeps a folder for each launch.
fn home(cache: &Path) -> PathBuf {
    subfolders(&cache.join("servers-v2"))[0].join("shared")
}

fn data_folders(cache: &Path) -> usize {
    subfolders(&home(cache)).len()
}

#[tokio::test]
async fn one_server_lives_as_long_as_any_of_its_users() -> Result {
    let folder = tempfile::Builder::new().prefix("cache with spaces #").tempdir()?;
    let cache = folder.path();
    let product = if charybdis_testkit::has_native_scylla()? { "ScyllaDB" } else { "Apache Cassandra" };

    let (first, second) = tokio::try_join!(start_user(cache), start_user(cache))?;
    let node = first.node;
    assert!(node.ip().is_loopback());
    assert_eq!(second.node, node, "processes that start together share one server");
    assert_eq!(data_folders(cache), 1);

    // One of the two launched the server.
    let survivor = start_user(cache).await?;
    let interrupted = [first.keyspace.clone(), second.keyspace.clone()];
    signal_group(first).await?;
    signal_group(second).await?;
    tokio::time::sleep(Duration::from_secs(3)).await;

    let mut last = start_user(cache).await?;
    assert_eq!(last.node, node, "the server outlives its launcher and the idle time while it has a user");
    let left = keyspaces(&Database::connect(format!("scylla://{node}")).await?).await?;
    assert!(interrupted.iter().all(|keyspace| !left.contains(keyspace)), "{left:?}");
    let output = survivor.finish().await?;
    assert!(
        output.contains(&format!("using {product} ")) && output.contains(&format!("(shared) at {node}")),
        "{output}"
    );

    last.child.kill().await?;
    eventually("the server and its data went", async || data_folders(cache) == 0 && !is_listening(node).await).await;

    // The launcher's pipes close when it ends, though the server that it launched runs on.
    let left_by_a_reboot = home(cache).join("run-old");
    fs::create_dir(&left_by_a_reboot)?;
    let (launcher, holder) = (user::with_inherited_pipes(cache).env("CHARYBDIS_IDLE_SECONDS", "0").spawn()?, async {
        eventually("a new server replaced the old", async || !left_by_a_reboot.exists() && data_folders(cache) == 1)
            .await;
        start_user(cache).await
    });
    let (output, holder) = tokio::try_join!(user::output(launcher, true), holder)?;
    assert!(!output.contains("installing"), "{output}");
    holder.finish().await?;

    // With no idle time that server is now about to exit, and a newcomer must keep it or get another.
    start_user(cache).await?.finish().await?;
    eventually("the last server went", async || data_folders(cache) == 0).await;
    Ok(())
}

#[tokio::test]
async fn a_frozen_node_and_its_data_go_with_a_killed_keeper() -> Result {
    let server = charybdis_testkit::private_server().await?;
    let folder = server.log_files()[0].ancestors().nth(2).ok_or("the log is in no folder")?;
    server.freeze(0).await?;

    kill(&format!("-KILL {}", fs::read_to_string(folder.join("keeper.pid"))?)).await?;

    eventually("the node and its data went", async || !folder.exists() && !is_listening(server.nodes()[0]).await).await;
    Ok(())
}
