//! Settles which datacenter is the local one.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use scylla::client::session::Session;
use scylla::cluster::{ClusterState, NodeRef};
use scylla::policies::load_balancing::{DefaultPolicy, FallbackPlan, LoadBalancingPolicy, RoutingInfo};
use scylla::routing::Shard;
use scylla::statement::Statement;

use crate::cql::ServerInfo;
use crate::error::{Error, ErrorKind, Result};

/// Enough picks that a policy with no preference is sure to choose nodes of two datacenters.
const PICKS: usize = 512;

/// The local datacenter, if the driver knows any, and a policy that keeps to it: the session's own, if that does.
pub(super) async fn settle(
    session: &Session,
    balancer: Arc<dyn LoadBalancingPolicy>,
    named: Option<String>,
) -> Result<(Option<Arc<str>>, Arc<dyn LoadBalancingPolicy>)> {
    let cluster = session.get_cluster_state();
    let known = cluster.replica_locator().datacenter_names();
    let preferred = if known.len() > 1 { preference(session, &balancer).await } else { known.first().cloned() };
    let local = choose(known, named.or(preferred.clone()))?;
    let balancer = match &local {
        Some(local) if preferred.as_ref() != Some(local) => {
            DefaultPolicy::builder().prefer_datacenter(local.clone()).build()
        }
        _ => balancer,
    };
    Ok((local.map(Arc::from), balancer))
}

fn choose(known: &[String], local: Option<String>) -> Result<Option<String>> {
    let problem = match &local {
        Some(local) if !known.is_empty() && !known.contains(local) => format!("there is no datacenter `{local}`"),
        None if known.len() > 1 => {
            "name the local datacenter, by `?datacenter=` in the URL or `.datacenter(..)`".into()
        }
        _ => return Ok(local),
    };
    Err(Error::new(ErrorKind::Connect, format!("{problem}; the cluster has {}", known.join(", "))))
}

/// The one datacenter that a session sends requests to. A session tells its preference only to the policy that routes
/// a request, so this routes one.
async fn preference(session: &Session, balancer: &Arc<dyn LoadBalancingPolicy>) -> Option<String> {
    let probe = Arc::new(Probe { balancer: Arc::clone(balancer), picked: OnceLock::new() });
    let mut statement = Statement::new(ServerInfo::SCHEMA_VERSION);
    statement.set_load_balancing_policy(Some(Arc::clone(&probe) as _));
    // The probe offers no node, so the request fails unsent.
    session.query_unpaged(statement, ()).await.ok();
    probe.picked.get().filter(|picked| picked.len() == 1)?.first().cloned()
}

#[derive(Debug)]
struct Probe {
    balancer: Arc<dyn LoadBalancingPolicy>,
    picked: OnceLock<BTreeSet<String>>,
}

impl LoadBalancingPolicy for Probe {
    fn pick<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> Option<(NodeRef<'a>, Option<Shard>)> {
        let first = || self.balancer.pick(request, cluster).or_else(|| self.balancer.fallback(request, cluster).next());
        self.picked.get_or_init(|| (0..PICKS).filter_map(|_| first()?.0.datacenter.clone()).collect());
        None
    }

    fn fallback<'a>(&'a self, _: &'a RoutingInfo, _: &'a ClusterState) -> FallbackPlan<'a> {
        Box::new(std::iter::empty())
    }

    fn name(&self) -> String {
        "DatacenterProbe".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_with_several_datacenters_needs_one_named() {
        let (one, two) = (["eu".to_owned()], ["eu".to_owned(), "us".to_owned()]);
        assert_eq!(choose(&two, Some("us".into())).unwrap().as_deref(), Some("us"));
        assert!(choose(&two, None).unwrap_err().to_string().contains("the cluster has eu, us"));
        assert!(choose(&one, Some("EU".into())).unwrap_err().to_string().contains("no datacenter `EU`"));
    }
}
