//! A node's YAML file, and the settings in it that ScyllaDB and Cassandra share.

use serde_json::{Map, Value, json};

use crate::layout::{self, Layout};

/// Size limits and timeouts are never set, so that tests meet those of a real installation.
pub(crate) struct Configuration(Map<String, Value>);

impl Configuration {
    /// `seed` names node 0 in the way that the database wants.
    pub(crate) fn new(layout: &Layout, node: usize, seed: String) -> Self {
        let mut configuration = Self(Map::new());
        configuration.set(json!({
            "cluster_name": format!("charybdis-{}", layout.profile.name),
            "num_tokens": 16,
            "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
            "seed_provider": [{
                "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                "parameters": [{ "seeds": seed }],
            }],
            "listen_address": layout::address(node),
            "rpc_address": layout::address(node),
            "storage_port": layout.ports.internode,
            "native_transport_port": layout.ports.cql,
            "commitlog_sync": if layout.profile.logs_before_acknowledging() { "batch" } else { "periodic" },
            "auto_snapshot": false,
        }));
        if layout.profile.secured {
            configuration.set(json!({ "authenticator": "PasswordAuthenticator", "authorizer": "CassandraAuthorizer" }));
        }
        configuration
    }

    /// Takes over each member of a JSON object.
    pub(crate) fn set(&mut self, settings: Value) {
        if let Value::Object(settings) = settings {
            self.0.extend(settings);
        }
    }

    /// The values stay JSON, which YAML includes.
    pub(crate) fn to_yaml(&self) -> String {
        self.0.iter().map(|(key, value)| format!("{key}: {value}\n")).collect()
    }
}
