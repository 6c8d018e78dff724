//! The commands that `cli::run` gives a program.

use charybdis_core::cli::{Cli, Output};
use charybdis_core::model::{ColumnKind, ColumnSpec, CqlType};
use charybdis_core::prelude::*;
use serde_json::Value;

use crate::{Result, keyed};

fn program(column: &str, ty: CqlType) -> Cli {
    Cli::new(Schema::new().spec(keyed("notes").column(ColumnSpec::new(column, ty, ColumnKind::Regular))))
}

#[track_caller]
fn assert_ends(output: &Output, code: u8, phrase: &str) {
    let text = if code == 1 { &output.stderr } else { &output.stdout };
    assert!(output.code == code && text.contains(phrase) && !text.contains('\u{1b}'), "{output:#?}");
}

#[tokio::test]
async fn exit_codes_follow_a_keyspace_from_missing_to_in_sync() -> Result {
    let server = charybdis_testkit::server().await?;
    let url = server.url(&server.fresh_keyspace_name());
    let run = async |cli: &Cli, line: &str| cli.output(line.split(' ').chain(["--url", &url])).await;
    let (first, retyped) = (program("body", CqlType::Text), program("body", CqlType::Int));

    assert_ends(&run(&first, "check --replication 1").await, 2, "+ create keyspace");
    assert_ends(&run(&first, "check").await, 3, "does not exist");
    assert_ends(&run(&first, "introspect").await, 1, "does not exist");
    let statements = run(&first, "plan --cql --replication 1").await;
    assert!(statements.code == 2 && statements.stdout.lines().all(|line| line.starts_with("CREATE")), "{statements:?}");

    let service = program("body", CqlType::Text)
        .configure(|builder| builder.replication(Replication::factor(1)).schema_mode(SchemaMode::Verify));
    assert_ends(&run(&service, "apply").await, 0, "2 changes, 0 hazards. Applied.");
    assert_ends(&run(&first, "check").await, 0, "In sync");
    assert_ends(&run(&first, "apply").await, 0, "In sync");
    assert_ends(&run(&first, "introspect").await, 0, "pub struct Notes");

    for command in ["plan", "check", "apply"] {
        assert_ends(&run(&retyped, command).await, 3, "! column `body` is stored as text and declared as int");
    }
    let blocked: Value = serde_json::from_str(&run(&retyped, "apply --json").await.stdout)?;
    assert_eq!((&blocked["status"], &blocked["blockers"][0]["kind"]), (&"blocked".into(), &"type-changed".into()));

    let renamed = program("text", CqlType::Text);
    let pending: Value = serde_json::from_str(&run(&renamed, "--json plan").await.stdout)?;
    assert_eq!((&pending["status"], &pending["applied"]), (&"pending".into(), &false.into()));
    assert_eq!(pending["changes"][0]["hazards"][1]["kind"], "possible-rename");
    assert_ends(&run(&renamed, "apply --drop-column notes.body").await, 0, "- drop column notes.body");
    assert_ends(&run(&first, "check").await, 2, "+ add column body text");
    Ok(())
}

#[tokio::test]
async fn snapshots_and_ddl_need_no_server() -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("schema.json").display().to_string();
    let first = program("body", CqlType::Text);
    assert_ends(&first.output(["snapshot", &file]).await, 0, "Wrote");
    assert_eq!(first.output(["snapshot"]).await.stdout, std::fs::read_to_string(&file)?);

    let against = ["check", "--against", &file];
    assert_ends(&first.output(against).await, 0, "In sync");
    assert_ends(&program("title", CqlType::Int).output(against).await, 2, "add column title");
    assert_ends(&program("body", CqlType::Int).output(against).await, 3, "remedy: restore the type");
    assert_ends(&first.output(["ddl", "--keyspace", "shop", "--dialect", "Cassandra"]).await, 0, r#""shop"."notes""#);
    assert_ends(&first.output(["ddl", "--json"]).await, 0, "\"statements\"");
    Ok(())
}

#[tokio::test]
async fn a_mistake_is_never_taken_for_pending_changes() -> Result {
    let cli = program("body", CqlType::Text);
    assert_ends(&cli.output(["--help"]).await, 0, "2 changes pending");
    assert_ends(&cli.output([""; 0]).await, 1, "Usage");
    assert_ends(&cli.output(["chekc"]).await, 1, "check");
    assert_ends(&cli.output(["plan", "--replication", "eu"]).await, 1, "eu=3,us=2");
    assert_ends(&cli.output(["plan", "--drop-column", "body"]).await, 1, "a dot");
    assert_ends(&cli.output(["check", "--against", "missing.json"]).await, 1, "missing.json");

    let closed = tokio::net::TcpListener::bind("127.0.0.1:0").await?.local_addr()?;
    let unreachable = cli.output(["check", "--json", "--url", &format!("scylla://ada:hunter2@{closed}/shop")]).await;
    let json: Value = serde_json::from_str(&unreachable.stdout)?;
    assert!(unreachable.code == 1 && json["status"] == "error" && !unreachable.stdout.contains("hunter2"), "{json}");
    Ok(())
}

#[tokio::test]
async fn a_misplaced_url_is_not_quoted() {
    let cli = program("body", CqlType::Text);
    for line in ["apply URL", "URL", "introspect URL", "apply --tablets URL", "ddl --dialect URL", "check --json=URL"] {
        let output = cli.output(line.replace("URL", "scylla://ada:hunter2@db/shop").split(' ')).await;
        assert_ends(&output, 1, "which goes after --url");
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
}

#[tokio::test]
async fn a_url_overrides_the_programs_own_address() -> Result {
    let (own, named) = (charybdis_testkit::database().await?, charybdis_testkit::database().await?);
    let url = charybdis_testkit::server().await?.url(named.keyspace().unwrap());
    let other_cluster = std::net::TcpListener::bind("127.0.0.1:0")?;
    other_cluster.set_nonblocking(true)?;
    let (node, keyspace) = (other_cluster.local_addr()?.to_string(), own.keyspace().unwrap().to_owned());
    let cli = program("body", CqlType::Text).configure(move |builder| builder.node(&node).keyspace(&keyspace));

    for command in ["apply", "check", "check", "check"] {
        assert_eq!(cli.output([command, "--url", &url]).await.code, 0);
    }
    assert!(other_cluster.accept().is_err());
    let schema = Schema::new().spec(keyed("notes"));
    assert_eq!((own.plan(&schema).await?.changes().len(), named.plan(&schema).await?.changes().len()), (1, 0));
    Ok(())
}
