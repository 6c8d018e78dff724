//! Finds a JDK that is new enough.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tokio::process::Command;

use super::JAVA_VERSION;
use crate::error::{Error, Result};

/// Folders that hold one JDK in each subfolder.
const SYSTEM_FOLDERS: &[&str] = &[
    "/usr/lib/jvm",
    "/usr/lib64/jvm",
    "/usr/java",
    "/opt/java",
    "/Library/Java/JavaVirtualMachines",
    r"C:\Program Files\Eclipse Adoptium",
    r"C:\Program Files\Java",
    r"C:\Program Files\Microsoft",
];
const HOME_FOLDERS: &[&str] = &[
    ".sdkman/candidates/java",
    ".jdks",
    ".asdf/installs/java",
    ".local/share/mise/installs/java",
    "Library/Java/JavaVirtualMachines",
];
const HOMEBREW: &[&str] = &["/opt/homebrew/opt/openjdk", "/usr/local/opt/openjdk"];

/// The `bin` folder of a JDK.
pub(super) struct Jdk(PathBuf);

impl Jdk {
    pub(super) async fn find() -> Result<Self> {
        for jdk in candidates().map(Self) {
            if jdk.is_new_enough().await {
                return Ok(jdk);
            }
        }
        Err(Error::new(format!(
            "Cassandra needs JDK {JAVA_VERSION}, and none was found: install it, or point JAVA_HOME at it"
        )))
    }

    pub(super) fn tool(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// `None` where `bin` holds mere links or shims, as `/usr/bin` does.
    pub(super) fn home(&self) -> Option<&Path> {
        self.0.parent().filter(|home| home.join("release").exists())
    }

    /// Asks the compiler, which a bare runtime lacks.
    async fn is_new_enough(&self) -> bool {
        let Ok(output) = Command::new(self.tool("javac")).arg("-version").output().await else { return false };
        let major = |line: &str| line.strip_prefix("javac ")?.split(['.', '-']).next()?.parse::<u32>().ok();
        String::from_utf8_lossy(&output.stdout).lines().any(|line| major(line) >= Some(JAVA_VERSION))
    }
}

fn candidates() -> impl Iterator<Item = PathBuf> {
    let java_home = env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin"));
    let path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let in_home = HOME_FOLDERS.iter().filter_map(|folder| Some(dirs::home_dir()?.join(folder)));
    let installed = (SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(in_home))
        .filter_map(|folder| fs::read_dir(folder).ok())
        .flat_map(|entries| entries.flatten().map(|entry| entry.path()))
        .chain(HOMEBREW.iter().map(PathBuf::from))
        .flat_map(|home| [home.join("bin"), home.join("Contents/Home/bin")]);
    java_home.into_iter().chain(path).chain(installed).filter_map(|bin| std::path::absolute(bin).ok())
}
