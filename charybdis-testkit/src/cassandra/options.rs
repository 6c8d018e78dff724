//! The settings of a Cassandra node.

use std::net::SocketAddr;

use serde_json::json;

use crate::configuration::Configuration;
use crate::layout::{self, Layout};
use crate::profile::{Profile, Purpose};

const OPENED_PACKAGES: &[&str] = &[
    "java.base/java.io",
    "java.base/java.lang",
    "java.base/java.lang.reflect",
    "java.base/java.net",
    "java.base/java.nio",
    "java.base/java.util",
    "java.base/java.util.concurrent",
    "java.base/java.util.concurrent.atomic",
    "java.base/jdk.internal.misc",
    "java.base/jdk.internal.ref",
    "java.base/sun.nio.ch",
    "java.rmi/sun.rmi.registry",
    "java.rmi/sun.rmi.server",
    "jdk.management/com.sun.management.internal",
];

/// Paths are relative to the node's folder, so that none needs escaping.
const COMMON_OPTIONS: &[&str] = &[
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    "-XX:+UseParallelGC",
    "-XX:-UsePerfData",
    "-Djava.io.tmpdir=.",
    "-Dlogback.configurationFile=logback.xml",
    "-Dcassandra-foreground=yes",
    "-Dcassandra.config=file:cassandra.yaml",
    "-Dcassandra.storagedir=storage",
    "-Dcassandra.triggers_dir=triggers",
    "-Dcassandra.skip_wait_for_gossip_to_settle=0",
    "-Dcassandra.ring_delay_ms=1000",
    // Skips a check for address collisions, which gives peers only the ring delay to answer and so fails under load.
    "-Dcassandra.allow_unsafe_join=true",
    "-Dcassandra.superuser_setup_delay_ms=0",
    "-Dcassandra.auth_bcrypt_gensalt_log2_rounds=4",
];

/// Tests run too briefly for the optimising compiler to earn back the processor time that it takes.
const TEST_JVM: &[&str] = &["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=128m"];

/// Most of the time of a schema change goes into making it durable.
const THROWAWAY_SCHEMA: &[&str] =
    &["-Dcassandra.test.flush_local_schema_changes=false", "-Dcassandra.unsafesystem=true"];

pub(super) fn jvm_options(profile: &Profile) -> Vec<String> {
    let tuning = match profile.purpose {
        Purpose::Throwaway => [TEST_JVM, THROWAWAY_SCHEMA].concat(),
        Purpose::Faults => TEST_JVM.to_vec(),
        Purpose::Benchmark => Vec::new(),
    };
    let heap = ["-Xms", "-Xmx"].map(|limit| format!("{limit}{}m", profile.memory_mb));
    let opened = OPENED_PACKAGES.iter().map(|package| format!("--add-opens={package}=ALL-UNNAMED"));
    COMMON_OPTIONS.iter().chain(&tuning).map(|&option| option.to_owned()).chain(heap).chain(opened).collect()
}

pub(super) fn configuration(layout: &Layout, node: usize) -> Configuration {
    let Layout { profile, ports, .. } = layout;
    let seed = SocketAddr::new(layout::address(0), ports.internode);
    let mut configuration = Configuration::new(layout, node, seed.to_string());
    configuration.set(json!({
        "endpoint_snitch": "SimpleSnitch",
        "auto_bootstrap": false,
        "materialized_views_enabled": true,
        // Otherwise an expiry after 2038 is refused.
        "storage_compatibility_mode": "NONE",
    }));
    if !profile.logs_before_acknowledging() {
        configuration.set(json!({ "commitlog_sync_period": "10s" }));
    }
    if profile.purpose != Purpose::Benchmark {
        // The default takes a megabyte for each table that holds a row.
        configuration.set(json!({ "memtable_allocation_type": "unslabbed_heap_buffers" }));
    }
    if profile.secured {
        configuration.set(json!({
            // No caches, so that a GRANT or a new password holds for the very next statement.
            "roles_validity": "0ms",
            "permissions_validity": "0ms",
            "credentials_validity": "0ms",
            "client_encryption_options": {
                "enabled": true,
                "optional": false,
                "require_client_auth": true,
                "ssl_context_factory": { "class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory" },
                "keystore": "../keystore.pem",
                "truststore": "../ca.pem",
            },
        }));
    }
    configuration
}
