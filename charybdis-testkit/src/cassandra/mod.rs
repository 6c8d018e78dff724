//! Apache Cassandra on a plain JDK, for machines that have no ScyllaDB.

mod install;
mod jdk;
mod options;

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use self::jdk::Jdk;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::layout::Layout;

pub(crate) const VERSION: &str = "5.0.9";
/// The oldest that will do.
pub(crate) const JAVA_VERSION: u32 = 25;

const SOURCES: [(&str, &str); 2] = [
    ("Node.java", include_str!("Node.java")),
    ("ThreadAwareSecurityManager.java", include_str!("ThreadAwareSecurityManager.java")),
];

pub(crate) async fn lay_out(layout: &Layout) -> Result<()> {
    let jdk = Jdk::find().await?;
    let jars = install::jars(&jdk).await?;
    // Our classes come first, since one of them replaces one of Cassandra's.
    let class_path = std::env::join_paths([layout.folder.join("classes"), jars.join("*")])
        .context("Java cannot use the cache folder's path: set CHARYBDIS_CACHE_DIR to a plainer one")?;
    let class_path = class_path.display().to_string();
    compile(&jdk, &layout.folder, &class_path).await?;

    let mut command = vec![jdk.tool("java").display().to_string()];
    command.extend(options::jvm_options(&layout.profile));
    command.push(format!("-javaagent:{}", jars.join("jamm-0.4.0.jar").display()));
    command.extend(["-cp".to_owned(), class_path, "Node".to_owned()]);
    for node in layout.nodes() {
        files::create_folder(&layout.home(node).join("triggers"))?;
        layout.write(node, "cassandra.yaml", &options::configuration(layout, node).to_yaml())?;
        layout.write(node, "logback.xml", include_str!("logback.xml"))?;
        layout.set_command(node, &command, &[])?;
    }
    Ok(())
}

async fn compile(jdk: &Jdk, folder: &Path, class_path: &str) -> Result<()> {
    let mut javac = Command::new(jdk.tool("javac"));
    javac.args(["-J-XX:TieredStopAtLevel=1", "-cp", class_path, "-d", "classes"]).current_dir(folder);
    for (name, source) in SOURCES {
        files::write(&folder.join(name), source)?;
        javac.arg(name);
    }
    run(&mut javac).await
}

/// Runs a tool to its end, and fails with the last of its output.
async fn run(command: &mut Command) -> Result<()> {
    let tool = command.as_std().get_program().display().to_string();
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.context(format!("cannot run `{tool}`"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::new(format!("`{tool}` failed:\n{}", files::last_lines(&[output.stdout, output.stderr].concat()))))
}
