//! The settings of a ScyllaDB node.
//!
//! A release logs and ignores a key that it does not know, but refuses to start with an unknown argument. So only
//! Seastar's options, which the file cannot hold, are arguments.

use serde_json::json;

use crate::configuration::Configuration;
use crate::endpoint::SUPERUSER;
use crate::layout::{self, Layout};
use crate::profile::{Profile, Purpose};

/// From `openssl passwd -6 -salt 'rounds=1000$charybdis' cassandra`: few rounds make a login fast.
const SUPERUSER_PASSWORD_HASH: &str =
    "$6$rounds=1000$charybdis$cgxgW2p1hcdUz5Mq9UW9Zk/cwL5xKpcadiBIPUOp/jssFEYZHatz3Vtcn3C93EoSiFXRvERn9IRNffV6I1f3x1";

pub(super) fn arguments(profile: &Profile) -> Vec<String> {
    let mut arguments = vec![
        format!("--smp={}", profile.topology.shards),
        format!("--memory={}M", profile.memory_mb),
        // Shards neither pin nor spin, since they share the processor with the tests.
        "--overprovisioned".to_owned(),
        // By default one node takes all that the kernel allows the whole machine.
        "--max-networking-io-control-blocks=1000".to_owned(),
    ];
    if profile.purpose != Purpose::Benchmark {
        // What the kernel has cached survives the kill of a node.
        arguments.extend(["--unsafe-bypass-fsync=1", "--kernel-page-cache=1"].map(str::to_owned));
    }
    arguments
}

pub(super) fn configuration(layout: &Layout, node: usize) -> Configuration {
    let Layout { profile, ports, .. } = layout;
    let mut configuration = Configuration::new(layout, node, layout::address(0).to_string());
    configuration.set(json!({
        "developer_mode": true,
        "workdir": layout.home(node).join("storage").display().to_string(),
        "endpoint_snitch": "GossipingPropertyFileSnitch",
        "native_shard_aware_transport_port": ports.shard_aware,
        "api_address": layout::address(node),
        "api_port": ports.rest_api,
        "prometheus_address": layout::address(node),
        "prometheus_port": ports.prometheus,
        // The path of a Unix socket in the cache folder could be too long.
        "maintenance_socket": "ignore",
        "audit": "none",
        "commitlog_use_o_dsync": false,
        "ring_delay_ms": 0,
        "skip_wait_for_gossip_to_settle": 0,
        "shutdown_announce_in_ms": 0,
        "flush_schema_tables_after_modification": false,
    }));
    // As in the file that comes with ScyllaDB, where that differs from the built-in defaults.
    configuration.set(json!({
        "commitlog_segment_size_in_mb": 32,
        "strict_is_not_null_in_views": true,
        "enable_tablets": true,
        "tablets_mode_for_new_keyspaces": "enabled",
    }));
    configuration.set(match profile.purpose {
        // Every tablet adds to the time that creating and dropping a table takes.
        Purpose::Throwaway => json!({ "tablets_initial_scale_factor": 2 }),
        // Tablets move to an added node only once its load is known.
        Purpose::Faults => json!({ "tablet_load_stats_refresh_interval_in_seconds": 1 }),
        Purpose::Benchmark => json!({}),
    });
    if profile.secured {
        configuration.set(json!({
            "auth_superuser_name": SUPERUSER,
            "auth_superuser_salted_password": SUPERUSER_PASSWORD_HASH,
            // So that a GRANT holds at once. With no cache at all, ScyllaDB 6.2 aborts.
            "permissions_validity_in_ms": 1,
            "permissions_update_interval_in_ms": 1,
            "native_transport_port_ssl": ports.cql,
            "native_shard_aware_transport_port_ssl": ports.shard_aware,
            "client_encryption_options": {
                "enabled": true,
                "require_client_auth": true,
                "certificate": "../keystore.pem",
                "keyfile": "../keystore.pem",
                "truststore": "../ca.pem",
            },
        }));
    }
    configuration
}
