//! The tests that only ScyllaDB can run. Where there is none they are counted as ignored, and the last line says so.

mod datacenters;
mod evolution;
mod history;
mod indexes;
mod reads;
mod tablets;
mod topologies;
mod views;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use charybdis_core::prelude::*;
use libtest_mimic::{Arguments, Trial};
use tokio::runtime::Builder;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

macro_rules! trials {
    ($($module:ident: $($test:ident),+;)+) => {
        vec![$($(Trial::test(concat!(stringify!($module), "::", stringify!($test)), || Ok(block_on($module::$test())?)),)+)+]
    };
}

/// These run on the server that all tests share.
fn on_any_scylla() -> Vec<Trial> {
    trials! {
        evolution:
            a_schema_with_hidden_tables_and_other_syntax_is_in_sync,
            names_that_only_scylla_reserves_work,
            a_ttl_and_a_time_window_change_together,
            a_column_returns_under_cdc_preimages,
            a_type_that_grows_never_reads_as_null,
            a_notice_from_a_dead_process_expires,
            a_timestamp_that_cdc_refuses_names_cdc;
        indexes:
            edits_keep_every_element_in_its_index,
            an_edit_that_cannot_be_made_safe_is_refused,
            a_search_outlasts_a_new_local_index,
            the_key_limit_covers_the_whole_primary_key;
        reads:
            a_filtered_scan_gives_every_match,
            a_server_timeout_is_not_retried,
            metadata_follows_a_per_row_ttl;
        tablets:
            racing_starters_all_insert_and_search,
            a_new_process_sends_batches_from_its_first_request,
            a_slow_first_paxos_round_puts_no_write_in_doubt;
        views:
            bulk_writes_leave_no_stale_row,
            a_batch_that_would_leave_stale_rows_is_refused,
            an_empty_text_is_a_partition_key,
            a_value_too_long_for_a_view_is_refused;
    }
}

/// These start nodes of their own.
fn on_a_scylla_program() -> Vec<Trial> {
    trials! {
        datacenters:
            conditional_writes_have_one_winner_across_datacenters,
            a_session_keeps_to_the_named_datacenter,
            a_session_without_metadata_keeps_one_coordinator;
        history:
            no_acknowledged_write_is_undone_while_nodes_freeze_die_and_join;
        tablets:
            a_factor_that_the_racks_rule_out_blocks_the_plan,
            tablets_are_used_where_the_operator_enforces_them;
        topologies:
            a_single_node_has_two_shards,
            the_cluster_has_three_racks_and_so_allows_an_index_on_tablets,
            two_datacenters_have_a_copy_in_each_rack,
            an_added_node_serves_and_is_not_passed_on;
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::from_args();
    let server = block_on(charybdis_testkit::server())?;
    let groups =
        [(on_any_scylla(), server.is_scylla()), (on_a_scylla_program(), charybdis_testkit::has_native_scylla()?)];
    let trials =
        groups.into_iter().flat_map(|(group, can_run)| group.into_iter().map(move |it| it.with_ignored_flag(!can_run)));
    let trials: Vec<_> = trials.collect();
    let left_out = trials.iter().filter(|trial| trial.has_ignored_flag()).count();
    let conclusion = libtest_mimic::run(&arguments, trials);
    let server = server.description();
    match left_out {
        _ if arguments.list => {}
        0 => println!("The server was {server}. No test was left out; those that need Cassandra start their own."),
        _ => println!("The server was {server}. {left_out} tests need ScyllaDB and did not run; see docs/testing.md."),
    }
    Ok(conclusion.exit_code())
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// A fresh keyspace on the shared server, with tablets or without, whatever the run's own choice.
async fn keyspace_with(tablets: bool) -> Result<Database> {
    let server = charybdis_testkit::server().await?;
    let builder = server.builder().keyspace(server.fresh_keyspace_name()).replication(Replication::factor(1));
    Ok(builder.tablets(tablets).await?)
}

/// The same keyspace as another process has it.
async fn connect_again(db: &Database) -> Result<Database> {
    Ok(charybdis_testkit::server().await?.builder().keyspace(db.keyspace().unwrap()).await?)
}

/// Runs CQL behind the library's back; `{ks}` stands for the keyspace.
async fn raw(db: &Database, cql: &str) -> Result {
    db.session().query_unpaged(cql.replace("{ks}", db.keyspace().unwrap()), ()).await?;
    Ok(())
}

/// Requires a read to come to this answer, as one of a view or a global index does a moment after the write.
async fn settles_on<T: PartialEq + std::fmt::Debug>(expected: T, read: impl AsyncFn() -> Result<T>) -> Result {
    let deadline = Instant::now() + Duration::from_secs(20);
    while read().await? != expected && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_eq!(read().await?, expected);
    Ok(())
}

#[track_caller]
fn fails_with<T: std::fmt::Debug>(outcome: charybdis_core::Result<T>, kind: ErrorKind, phrase: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(phrase), "{error:?}");
}
