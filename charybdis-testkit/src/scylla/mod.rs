//! ScyllaDB from a program on this machine, kept apart from the folders and settings of its installation.

mod options;
mod program;

pub(crate) use self::program::Program;
use crate::error::Result;
use crate::layout::Layout;
use crate::topology::Location;

pub(crate) const HOW_TO_GET: &str = "install ScyllaDB, or set CHARYBDIS_SCYLLA to the path of its `scylla` program";

/// ScyllaDB reads its own settings from the first folder, and those of Seastar from below the second.
const ENVIRONMENT: &[&str] = &["SCYLLA_CONF=.", "HOME=."];

pub(crate) fn lay_out(program: &Program, layout: &Layout, node: usize) -> Result<()> {
    if let Some(Location { datacenter, rack }) = layout.profile.topology.locations().nth(node) {
        layout.write(node, "cassandra-rackdc.properties", &format!("dc={datacenter}\nrack={rack}\n"))?;
    }
    layout.write(node, "scylla.yaml", &options::configuration(layout, node).to_yaml())?;
    let mut command = vec![program.path().display().to_string()];
    command.extend(options::arguments(&layout.profile));
    layout.set_command(node, &command, ENVIRONMENT)
}
