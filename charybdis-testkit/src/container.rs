//! ScyllaDB in a container.

use std::path::PathBuf;
use std::time::Duration;

use testcontainers::bollard::models::{HostConfig, PortBinding};
use testcontainers::core::IntoContainerPort;
use testcontainers::core::client::docker_client_instance;
use testcontainers::runners::AsyncRunner;
use testcontainers::{GenericImage, ImageExt};

use crate::error::{Context, Error, Result};
use crate::layout::{Layout, Ports};
use crate::{keeper, progress, settings};

const PING_TIMEOUT: Duration = Duration::from_secs(10);

/// The container's first process. When the keeper's lines stop coming it exits, which ends all the others, and the
/// engine removes the container.
const RUN_WHILE_KEPT: &str = r#""$@" & while read -r -t 20; do :; done"#;

/// A release of `scylladb/scylla`.
#[derive(Clone)]
pub(crate) struct Image {
    pub(crate) tag: String,
}

impl Image {
    /// Succeeds if a container engine answers and runs Linux containers.
    pub(crate) async fn find() -> Result<Self> {
        const SILENT: &str = "no container engine answers";
        let ask = async { docker_client_instance().await.context(SILENT)?.version().await.context(SILENT) };
        let version = tokio::time::timeout(PING_TIMEOUT, ask).await.context(SILENT)??;
        if version.os.as_deref() == Some("windows") {
            return Err(Error::new("the container engine runs Windows containers"));
        }
        Ok(Self { tag: settings::variable("CHARYBDIS_SCYLLA_TAG")?.unwrap_or_else(|| "2026.2".to_owned()) })
    }

    /// Starts the container. To the keeper, the node is the process that attaches to it.
    pub(crate) async fn lay_out(&self, layout: &Layout) -> Result<()> {
        let Ports { cql, shard_aware, .. } = layout.ports;
        // The node has the same address and ports inside and outside, so a plain URL reaches it with no translation.
        let scylla = format!(
            "/docker-entrypoint.py --smp {} --memory {}M --overprovisioned 1 --developer-mode 1 \
             --broadcast-rpc-address 127.0.0.1 --native-transport-port {cql} \
             --native-shard-aware-transport-port {shard_aware} --auto-snapshot 0 --disable-version-check",
            layout.profile.topology.shards, layout.profile.memory_mb
        );
        let request = GenericImage::new("scylladb/scylla", &self.tag)
            .with_exposed_port(cql.tcp())
            .with_exposed_port(shard_aware.tcp())
            .with_entrypoint("bash")
            .with_cmd(["-c", RUN_WHILE_KEPT, "bash"].into_iter().chain(scylla.split(' ')))
            .with_open_stdin(true)
            .with_host_config_modifier(move |host| publish_on_loopback(host, &[cql, shard_aware]));
        let activity = format!("pulling and starting scylladb/scylla:{}", self.tag);
        let container = progress::while_waiting(&activity, request.start()).await.context(
            "cannot start a ScyllaDB container: set CHARYBDIS_SERVER=cassandra or CHARYBDIS_NODES to do without",
        )?;

        let keeper = keeper::program(&layout.folder).display().to_string();
        layout.set_command(0, &[keeper, "attach".to_owned(), engine_address()?, container.id().to_owned()], &[])?;
        // Dropping the handle would remove the container under its other users.
        std::mem::forget(container);
        Ok(())
    }
}

fn publish_on_loopback(host: &mut HostConfig, ports: &[u16]) {
    let binding = |port: &u16| PortBinding { host_ip: Some("127.0.0.1".to_owned()), host_port: Some(port.to_string()) };
    host.port_bindings = Some(ports.iter().map(|port| (format!("{port}/tcp"), Some(vec![binding(port)]))).collect());
    host.publish_all_ports = Some(false);
    host.auto_remove = Some(true);
}

/// Looks where `testcontainers` does, which does not tell what it found.
fn engine_address() -> Result<String> {
    if let Some(address) = settings::variable("DOCKER_HOST")? {
        return Ok(address);
    }
    if cfg!(windows) {
        return Ok("npipe:////./pipe/docker_engine".to_owned());
    }
    let sockets = [
        (Some(PathBuf::from("/var/run")), "docker.sock"),
        (dirs::runtime_dir(), ".docker/run/docker.sock"),
        (dirs::home_dir(), ".docker/run/docker.sock"),
        (dirs::home_dir(), ".docker/desktop/docker.sock"),
        (dirs::runtime_dir(), "docker.sock"),
    ];
    (sockets.into_iter().filter_map(|(folder, name)| Some(folder?.join(name))))
        .find(|socket| socket.exists())
        .map(|socket| format!("unix://{}", socket.display()))
        .ok_or_else(|| Error::new("cannot find the container engine's socket: set DOCKER_HOST"))
}
