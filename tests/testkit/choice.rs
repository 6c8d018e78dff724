//! Settings as people type them, and what the test kit says when it cannot go on.

use std::time::SystemTime;

use charybdis_core::Replication;
use charybdis_testkit::Topology;

use crate::user::{self, User};
use crate::{Result, keyspaces, run};

async fn run_with(settings: &[(&str, &str)], should_pass: bool) -> Result<String> {
    let cache = tempfile::tempdir()?;
    user::output(user::on_a_bare_machine(cache.path()).envs(settings.iter().copied()).spawn()?, should_pass).await
}

#[tokio::test]
async fn own_nodes_are_a_list_of_hosts_or_a_url() -> Result {
    let server = charybdis_testkit::private_server().await?;
    let node = server.nodes()[0];
    let spellings = [
        node.to_string(),
        format!(" {node} , localhost:{},\r\n", node.port()),
        format!("SCYLLA://ada:p%40ss@{node}/not_for_tests?datacenter=datacenter1"),
    ];
    for nodes in spellings {
        let output = run_with(&[("CHARYBDIS_NODES", &nodes)], true).await?;
        assert!(output.contains(&format!("using {} (CHARYBDIS_NODES) at {node}", server.description())), "{output}");
    }
    assert!(!keyspaces(&server.builder().await?).await?.contains(&"not_for_tests".to_owned()));
    Ok(())
}

#[tokio::test]
async fn on_own_nodes_only_old_test_keyspaces_are_swept() -> Result {
    let server = charybdis_testkit::private_server().await?;
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let (yesterday, an_hour_ago) = (now - 86_400, now - 3_600);
    let swept = [format!("charybdis_test_{yesterday}_0badcafe_1"), format!("charybdis_test_{yesterday}_0badcafe_2_b")];
    let kept = [
        format!("charybdis_test_{an_hour_ago}_0badcafe_3"),
        format!("charybdis_test_{yesterday}_orders_1"),
        format!("my_charybdis_test_{yesterday}_0badcafe_4"),
        "charybdis_test_2020_0badcafe_5".to_owned(),
    ];
    for name in swept.iter().chain(&kept) {
        server.builder().keyspace(name.as_str()).replication(Replication::factor(1)).await?;
    }

    run_with(&[("CHARYBDIS_NODES", &server.nodes()[0].to_string())], true).await?;

    let db = server.builder().await?;
    let left = keyspaces(&db).await?;
    assert!(swept.iter().all(|name| !left.contains(name)), "{left:?}");
    for name in kept {
        assert!(left.contains(&name), "{name} was dropped");
        run(&db, format!("DROP KEYSPACE {name}")).await?;
    }
    Ok(())
}

#[tokio::test]
async fn unreachable_own_nodes_are_an_error_that_keeps_the_password() -> Result {
    // Bound but not listening, so the port is ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let nodes = format!("scylla://ada:hunter2@{}", socket.local_addr()?);
    let output = run_with(&[("CHARYBDIS_NODES", &nodes)], false).await?;
    assert!(output.contains("cannot use the nodes in CHARYBDIS_NODES"), "{output}");
    assert!(!output.contains("hunter2"), "{output}");
    Ok(())
}

#[tokio::test]
async fn a_setting_turns_tablets_on_or_off_where_there_are_any() -> Result {
    let (server, cache) = (charybdis_testkit::private_server().await?, tempfile::tempdir()?);
    let (db, node) = (server.builder().await?, server.nodes()[0].to_string());
    for (setting, wanted) in [(" TRUE ", true), ("off", false)] {
        let settings = [("CHARYBDIS_NODES", node.as_str()), ("CHARYBDIS_TABLETS", setting)];
        let user = User::start(user::command(cache.path()).envs(settings)).await?;
        let rows = db.session().query_unpaged(format!("DESCRIBE ONLY KEYSPACE {}", user.keyspace), ()).await?;
        let (_, _, _, definition) = rows.into_rows_result()?.first_row::<(String, String, String, String)>()?;
        assert_eq!(definition.contains("'enabled': true"), wanted && server.is_scylla(), "{definition}");
        user.finish().await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_topology_that_cannot_be_built_is_refused_with_the_reason() {
    for (topology, reason) in [
        (Topology::new(), "has 0 nodes"),
        (Topology::new().datacenter("east", &["r1"; 255]), "has 255 nodes"),
        (Topology::new().datacenter("east", &["r1"]).datacenter("west", &[]), "`west` has no nodes"),
        (Topology::new().datacenter("east", &["rack=1"]), "`rack=1` cannot name"),
        (Topology::new().datacenter("", &["r1"]), "`` cannot name"),
        (Topology::new().datacenter("east", &["r1"]).shards(0), "at least one shard"),
    ] {
        let error = charybdis_testkit::scylla_cluster(topology).await.unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[tokio::test]
async fn a_topology_runs_on_a_native_scylladb_or_says_how_to_get_one() -> Result {
    let outcome = charybdis_testkit::scylla_cluster(Topology::new().datacenter("east", &["r1"])).await;
    if charybdis_testkit::has_native_scylla()? {
        assert!(outcome?.is_scylla());
    } else {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains("set CHARYBDIS_SCYLLA") || error.contains("CHARYBDIS_SERVER asks for"), "{error}");
    }
    Ok(())
}

#[tokio::test]
async fn a_bad_setting_is_named() -> Result {
    for (name, value, remedy) in [
        ("CHARYBDIS_SERVER", "postgres", "use `scylladb` or `cassandra`"),
        ("CHARYBDIS_SERVER", " ScyllaDB ", "start Docker or Podman"),
        ("CHARYBDIS_SCYLLA", "no/such/scylla", "give the absolute path of `scylla`"),
        ("CHARYBDIS_TABLETS", "maybe", "use `true` or `false`"),
        ("CHARYBDIS_IDLE_SECONDS", "1m", "give a whole number of seconds"),
    ] {
        let output = run_with(&[(name, value)], false).await?;
        assert!(output.contains(name) && output.contains(remedy), "{output}");
    }
    Ok(())
}

#[tokio::test]
async fn with_no_way_to_a_server_the_error_says_what_to_install() -> Result {
    let output = run_with(&[("CHARYBDIS_NODES", " ")], false).await?;
    for advice in ["CHARYBDIS_NODES", "CHARYBDIS_SCYLLA", "Docker", "JDK 25", "Maven", "caused by: "] {
        assert!(output.contains(advice), "{output}");
    }
    Ok(())
}
