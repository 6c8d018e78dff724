//! Fetches Cassandra's jars once, through Maven, which knows the user's mirrors and proxies.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::jdk::Jdk;
use super::{VERSION, run};
use crate::error::{Context, Result};
use crate::{files, progress, settings};

/// The folder of jars.
pub(super) async fn jars(jdk: &Jdk) -> Result<PathBuf> {
    let cache = settings::cache_folder()?;
    let jars = cache.join(format!("cassandra-{VERSION}"));
    if !jars.exists() {
        let activity = format!("installing Apache Cassandra {VERSION} (67 MB) into {}", jars.display());
        progress::while_waiting(&activity, install(jdk, &cache, &jars)).await?;
    }
    Ok(jars)
}

async fn install(jdk: &Jdk, cache: &Path, jars: &Path) -> Result<()> {
    let _installing = files::lock(cache, "install").await?;
    if jars.exists() {
        return Ok(());
    }
    // Renamed at the end, so that an interrupted install is never taken for a finished one.
    let unfinished = cache.join("installing");
    let _ = fs::remove_dir_all(&unfinished);
    files::create_folder(&unfinished)?;
    let staging = files::temporary_folder(&unfinished, "maven-")?;
    files::write(&staging.path().join("pom.xml"), &pom())?;
    let mut maven = Command::new(if cfg!(windows) { "mvn.cmd" } else { "mvn" });
    maven
        .args(["-B", "-q", "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"])
        .args(["-DoutputDirectory=lib", "-DincludeScope=runtime"])
        .current_dir(staging.path());
    // Maven refuses to run under a wrong JAVA_HOME, and without one takes the `java` on the PATH.
    match jdk.home() {
        Some(home) => maven.env("JAVA_HOME", home),
        None => maven.env_remove("JAVA_HOME"),
    };
    run(&mut maven).await.context("cannot download Cassandra, which needs Maven (`mvn`) and its repository")?;
    fs::rename(staging.path().join("lib"), jars).context(format!("cannot create {}", jars.display()))
}

fn pom() -> String {
    format!(
        "<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>charybdis</groupId><artifactId>test-server</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.cassandra</groupId><artifactId>cassandra-all</artifactId><version>{VERSION}</version></dependency>
  </dependencies>
</project>"
    )
}
