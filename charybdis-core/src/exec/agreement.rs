//! Waits for the nodes to have the same schema.

use uuid::Uuid;

use super::{Call, polling};
use crate::cql::{Effect, ServerInfo};
use crate::error::{Error, ErrorKind, Result};

/// Waits until every node that the session is connected to reports one version.
pub(crate) async fn of_connected_nodes(call: &Call<'_>) -> Result<()> {
    let mut pauses = polling();
    while !matches!(call.within_deadline(call.executor.session.check_schema_agreement()).await, Ok(Ok(Some(_)))) {
        if !call.pause(&mut pauses).await {
            let message = "the nodes did not agree on the schema in time; check that all of them are healthy";
            return Err(Error::new(ErrorKind::Timeout, message));
        }
    }
    Ok(())
}

/// Waits for the nodes that a host filter keeps the session from asking, by what their peers have heard from them.
/// One that is down never catches up, so running out of time is no error.
pub(crate) async fn of_filtered_nodes(call: &Call<'_>) {
    let cluster = call.executor.session.get_cluster_state();
    let filtered: Vec<_> = cluster.get_nodes_info().iter().filter(|it| !it.is_enabled()).map(|it| it.host_id).collect();
    let mut pauses = polling();
    while !filtered.is_empty() && !caught_up(call, &filtered).await.unwrap_or(false) && call.pause(&mut pauses).await {}
}

async fn caught_up(call: &Call<'_>, nodes: &[Uuid]) -> Result<bool> {
    let ours = call.unprepared(ServerInfo::SCHEMA_VERSION, Effect::Read).await?;
    let ours = ours.typed::<(Option<Uuid>,)>()?.pop().and_then(|(version,)| version);
    let peers = call.unprepared("SELECT host_id, schema_version FROM system.peers", Effect::Read).await?;
    let peers = peers.typed::<(Option<Uuid>, Option<Uuid>)>()?;
    Ok(peers.into_iter().all(|(node, version)| version == ours || node.is_none_or(|node| !nodes.contains(&node))))
}
