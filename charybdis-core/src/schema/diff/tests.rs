//! The diff against ScyllaDB: its `system_schema` rows, its versions' features, and the DDL that it is sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Context, diff};
use crate::cql::ServerInfo;
use crate::model::ColumnKind::{Clustering, PartitionKey, Regular, Static};
use crate::model::CqlType::{Int, Text};
use crate::schema::inspect::{ColumnRow, SystemRows, TableRow, ViewRow};
use crate::schema::stored::Stored;
use crate::schema::wanted::Wanted;
use crate::schema::{BlockerKind, NoteKind, Plan, Schema, Settings};
use crate::spec::{
    ColumnKind, ColumnSpec, CqlType, Datacenter, FieldSpec, IndexSpec, IndexTarget, Order, Replication, TableSpec,
    UdtSpec,
};

const V6_2: &str = "CDC,LWT,TABLETS,UDA";
const V2025_1: &str = "CDC,LWT,TABLETS,TABLET_MERGE,UDA";
const V2025_4: &str = "CDC,CDC_WITH_TABLETS,LWT,LWT_WITH_TABLETS,TABLETS,VIEWS_WITH_TABLETS";
const V2026: &str = "CDC_WITH_TABLETS,COUNTERS_WITH_TABLETS,LWT_WITH_TABLETS,RACK_LIST_RF,TABLETS,VIEWS_WITH_TABLETS";

fn plan_on(server: &ServerInfo, settings: &Settings, schema: &Schema, stored: Stored) -> Plan {
    diff(Context { server, keyspace: "shop", settings }, &Wanted::new(schema).unwrap(), stored)
}

fn plan(schema: &Schema, rows: SystemRows) -> Plan {
    let server = ServerInfo::scylla(V2026);
    plan_on(&server, &Settings::default(), schema, rows.into_stored(&server))
}

fn map(entries: &[(&str, &str)]) -> Option<BTreeMap<String, String>> {
    Some(entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

fn with_columns(table: TableSpec, columns: &[(&str, CqlType, ColumnKind)]) -> TableSpec {
    columns.iter().fold(table, |table, (name, ty, kind)| table.column(ColumnSpec::new(*name, ty.clone(), *kind)))
}

fn address(fields: &[&str]) -> CqlType {
    CqlType::Udt(Arc::new(UdtSpec::new("Addr", fields.iter().map(|name| FieldSpec::new(*name, Text)))))
}

fn events() -> TableSpec {
    let mut events = with_columns(
        TableSpec::new("events"),
        &[
            ("tenant", Int, PartitionKey),
            ("day", Int, PartitionKey),
            ("seq", Int, Clustering(Order::Desc)),
            ("owner", Text, Static),
            ("Kind", Text, Regular),
            ("home", address(&["city"]), Regular),
            ("labels", CqlType::Map(Text.into(), Int.into()), Regular),
            ("pair", CqlType::Tuple(vec![Int, Text]), Regular),
            ("shape", CqlType::Vector(CqlType::Float.into(), 3), Regular),
        ],
    )
    .column(ColumnSpec { frozen: true, ..ColumnSpec::new("path", CqlType::List(Int.into()), Regular) })
    .index(IndexSpec::new("Kind", IndexTarget::Whole))
    .index(IndexSpec { local: true, ..IndexSpec::new("Kind", IndexTarget::Whole) })
    .index(IndexSpec::new("path", IndexTarget::Whole))
    .index(IndexSpec::new("labels", IndexTarget::Values))
    .index(IndexSpec::new("labels", IndexTarget::Keys))
    .index(IndexSpec::new("labels", IndexTarget::Entries));
    events.options.default_ttl = Some(60);
    events.options.gc_grace = Some(3600);
    events.options.comment = Some("it's".into());
    events.options.compaction = map(&[("class", "org.apache.cassandra.db.compaction.LeveledCompactionStrategy")]);
    events.options.compression = map(&[("class", "ZstdCompressor")]);
    events.options.caching = map(&[("enabled", "true"), ("keys", "ALL")]);
    events.options.cdc = map(&[("preimage", "full")]);
    events
}

fn by_kind() -> TableSpec {
    let clustering = ["tenant", "day", "seq"].map(|name| (name, Int, Clustering(Order::Asc)));
    let view = with_columns(TableSpec::new("by_kind"), &[("Kind", Text, PartitionKey)]);
    TableSpec { base: Some(events().into()), ..with_columns(view, &clustering) }
}

fn extension(entries: &[(&str, &str)]) -> Vec<u8> {
    let sized = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let entries_bytes = entries.iter().flat_map(|(key, value)| [sized(key), sized(value)].concat());
    (entries.len() as u32).to_le_bytes().into_iter().chain(entries_bytes).collect()
}

fn table_row(name: &str) -> TableRow {
    let cdc = [("delta", "full"), ("enabled", "true"), ("postimage", "false"), ("preimage", "full"), ("ttl", "86400")];
    let extensions = [("cdc".into(), extension(&cdc)), ("tombstone_gc".into(), extension(&[("mode", "repair")]))];
    (
        name.into(),
        Some(vec!["compound".into()]),
        Some("it's".into()),
        Some(60),
        Some(3600),
        map(&[("class", "LeveledCompactionStrategy")]),
        map(&[("sstable_compression", "org.apache.cassandra.io.compress.ZstdCompressor")]),
        map(&[("keys", "ALL"), ("rows_per_partition", "ALL")]),
        Some(extensions.into()),
    )
}

fn view_row(name: &str) -> ViewRow {
    let (compaction, compression) =
        (map(&[("class", "IncrementalCompactionStrategy")]), map(&[("sstable_compression", "LZ4WithDictsCompressor")]));
    (
        name.into(),
        "events".into(),
        Some(false),
        None,
        Some(0),
        Some(864_000),
        compaction,
        compression,
        None,
        None,
        None,
        None,
    )
}

/// Each line has a column's name, kind, position, order and type.
fn column_rows(table: &str, lines: &str) -> Vec<ColumnRow> {
    let row = |line: &str| {
        let cells: Vec<_> = line.trim().splitn(5, ' ').map(str::to_owned).collect();
        let [name, kind, position, order, ty] = cells.try_into().unwrap();
        (table.to_owned(), name, kind, position.parse().unwrap(), order, ty)
    };
    lines.lines().map(row).collect()
}

/// `events` and `by_kind` as ScyllaDB lists them, with all that it adds.
fn scylla_rows() -> SystemRows {
    let mut rows = SystemRows {
        tables: ["events", "events$paxos", "events_scylla_cdc_log"].map(table_row).into(),
        views: vec![view_row("by_kind")],
        columns: column_rows(
            "events",
            r#"Kind regular -1 NONE text
               day partition_key 1 NONE int
               home regular -1 NONE frozen<"Addr">
               labels regular -1 NONE map<text, int>
               owner static -1 NONE text
               pair regular -1 NONE frozen<tuple<int, text>>
               path regular -1 NONE frozen<list<int>>
               seq clustering 0 DESC int
               shape regular -1 NONE vector<float, 3>
               tenant partition_key 0 NONE int"#,
        ),
        types: vec![("Addr".into(), Some(vec!["city".into()]), Some(vec!["text".into()]))],
        dropped: vec![("events".into(), "old".into(), "int".into(), None)],
        ..SystemRows::default()
    };
    let view = "Kind partition_key 0 NONE text\nday clustering 1 ASC int\nseq clustering 2 ASC int\ntenant clustering 0 ASC int";
    rows.columns.extend(column_rows("by_kind", view));
    rows.columns.extend(column_rows("events$paxos", "row_key partition_key 0 NONE blob"));
    rows.columns.extend(column_rows("events_scylla_cdc_log", "cdc$stream_id partition_key 0 NONE blob"));
    for (name, target) in [
        ("events_Kind_idx", r#""Kind""#),
        ("events_Kind_idx_1", r#"{"pk":["tenant","day"],"ck":["Kind"]}"#),
        ("events_path_idx", "path"),
        ("events_labels_idx", "values(labels)"),
        ("events_labels_idx_1", "keys(labels)"),
        ("events_labels_idx_2", "entries(labels)"),
    ] {
        let hidden = format!("{name}_index");
        rows.indexes.push(("events".into(), name.into(), map(&[("target", target)])));
        rows.views.push(view_row(&hidden));
        rows.columns.extend(column_rows(&hidden, "idx_token clustering 0 ASC bigint\nv partition_key 0 NONE text"));
    }
    rows
}

#[test]
fn scyllas_syntax_and_hidden_objects_are_not_drift() {
    assert_eq!(plan(&Schema::new().spec(by_kind()), scylla_rows()).to_string(), "In sync: nothing to do.");
}

#[test]
fn real_differences_show_through_scyllas_syntax() {
    let mut rows = scylla_rows();
    rows.indexes.retain(|(_, name, _)| name != "events_Kind_idx_1");
    rows.views.retain(|view| view.0 != "events_Kind_idx_1_index");
    let vector_index = map(&[("class_name", "vector_index"), ("target", r#"{"tc":"shape"}"#)]);
    rows.indexes.push(("events".into(), "nearest".into(), vector_index));
    let mut changed = events().column(ColumnSpec::new("old", Text, Regular));
    changed.columns[2].kind = Clustering(Order::Asc);
    changed.options.cdc = map(&[("enabled", "false")]);
    changed.options.compression = map(&[]);
    let clash = with_columns(TableSpec::new("events_path_idx_index"), &[("id", Int, PartitionKey)]);
    insta::assert_snapshot!(plan(&Schema::new().spec(changed).spec(clash), rows));
}

#[test]
fn a_table_seen_half_way_through_its_creation_is_not_a_conflict() {
    let rows = SystemRows { columns: Vec::new(), ..scylla_rows() };
    let plan = plan(&Schema::new().spec(events()), rows);
    assert_eq!(plan.changes().iter().map(|change| &*change.summary).collect::<Vec<_>>(), ["create table events"]);
    assert_eq!(plan.blockers(), []);
}

#[test]
fn an_index_seen_half_way_through_its_creation_is_not_a_conflict() {
    let mut rows = scylla_rows();
    rows.indexes.retain(|(_, name, _)| name != "events_path_idx");
    let plan = plan(&Schema::new().spec(events()), rows);
    assert_eq!((plan.changes().len(), plan.blockers()), (1, &[][..]), "{plan}");
}

#[test]
fn a_type_cannot_grow_under_an_index() {
    let mut grown = events();
    grown.columns.iter_mut().filter(|it| it.name == "home").for_each(|it| it.ty = address(&["city", "zip"]));
    let blockers = |schema: Schema, target: &str| {
        let mut rows = scylla_rows();
        rows.columns.extend(column_rows("events", r#"sites regular -1 NONE map<text, frozen<"Addr">>"#));
        rows.indexes.push(("events".into(), "near".into(), map(&[("target", target)])));
        plan(&schema.spec(grown.clone()), rows).blockers().iter().map(|it| it.kind).collect::<Vec<_>>()
    };
    for target in ["home", "values(sites)", "entries(sites)", r#"{"pk":["tenant","day"],"ck":["home"]}"#] {
        assert_eq!(blockers(Schema::new(), target), [BlockerKind::InUse]);
        assert_eq!(blockers(Schema::new().drop_index("near"), target), []);
    }
    assert_eq!(blockers(Schema::new(), "keys(sites)"), []);
}

#[test]
fn a_type_cannot_grow_in_a_vector() {
    let mut grown = events();
    grown.columns.iter_mut().filter(|it| it.name == "home").for_each(|it| it.ty = address(&["city", "zip"]));
    let mut rows = scylla_rows();
    rows.columns.extend(column_rows("events", r#"route regular -1 NONE list<vector<frozen<"Addr">, 2>>"#));
    assert!(plan(&Schema::new().spec(grown), rows).blockers()[0].problem.contains("the vector in `route`"));
}

#[test]
fn a_damaged_extension_is_no_option() {
    let whole = extension(&[("enabled", "true")]);
    assert_eq!(ServerInfo::decode_extension(&whole), map(&[("enabled", "true")]));
    (0..whole.len()).for_each(|length| assert_eq!(ServerInfo::decode_extension(&whole[..length]), None));
    assert_eq!(ServerInfo::decode_extension(&[0xff; 9]), None);
}

#[test]
fn every_statement_for_scylla() {
    let (server, replication) = (ServerInfo::scylla(V2026), Some(Replication::datacenters([("eu", 3), ("u's", 2)])));
    let settings = Settings { replication, ..Settings::default() };
    let counters = [("id", Int, PartitionKey), ("n", CqlType::Counter, Regular)];
    let everything = Schema::new().spec(by_kind()).spec(with_columns(TableSpec::new("hits"), &counters));
    let creating = plan_on(&server, &settings, &everything, Stored::default());

    let mut grown = with_columns(events(), &[("a", Int, Regular), ("b", Text, Static)]).lookup("by_a", ["a"]);
    grown.columns.iter_mut().filter(|it| it.name == "home").for_each(|it| it.ty = address(&["city", "zip"]));
    grown.options.compression = map(&[]);
    grown.options.cdc = map(&[("ttl", "5")]);
    let mut view = TableSpec { base: Some(grown.into()), ..by_kind() };
    view.options.gc_grace = Some(1);
    let altering = Schema::new().spec(view).alter_option("by_kind", "gc_grace");
    let altering = plan(&altering.alter_option("events", "compression").alter_option("events", "cdc"), scylla_rows());

    let trimming = plan(&Schema::new().drop_index("events_path_idx").drop_column("events", "path"), scylla_rows());
    let dropping = plan(&Schema::new().drop_view("by_kind").drop_table("events").drop_type("Addr"), scylla_rows());
    insta::assert_snapshot!([creating, altering, trimming, dropping].map(|plan| plan.to_cql()).join("\n"));
}

#[test]
fn a_new_keyspace_has_tablets_where_they_rule_nothing_out() {
    let ending_in = |racks: &[usize], server: ServerInfo, tablets| {
        let datacenters = racks.iter().map(|&racks| (format!("dc{racks}"), Datacenter { nodes: 3, racks })).collect();
        let settings = Settings { replication: Some(Replication::factor(3)), tablets, ..Settings::default() };
        let cql = plan_on(&server, &settings, &Schema::new(), Stored { datacenters, ..Stored::default() }).to_cql();
        cql.split_once("'replication_factor': 3}").unwrap().1.trim().to_owned()
    };
    let ending = |server, tablets| ending_in(&[3], server, tablets);
    assert_eq!(ending_in(&[3, 2], ServerInfo::scylla(V2026), None), "AND tablets = {'enabled': false};");
    for features in [V6_2, V2025_1, V2025_4, V2026] {
        let by_default = format!("AND tablets = {{'enabled': {}}};", features == V2026);
        assert_eq!(ending(ServerInfo::scylla(features), None), by_default);
        assert_eq!(ending(ServerInfo::scylla(features), Some(false)), "AND tablets = {'enabled': false};");
        assert_eq!(ending(ServerInfo::scylla(features), Some(true)), "AND tablets = {'enabled': true};");
    }
    assert_eq!(ending(ServerInfo::scylla("CDC,LWT"), None), ";");
    assert_eq!(ending(ServerInfo::cassandra(), Some(true)), ";");
}

#[test]
fn each_version_says_what_it_cannot_do_on_tablets() {
    let counters = with_columns(TableSpec::new("hits"), &[("id", Int, PartitionKey), ("n", CqlType::Counter, Regular)]);
    let schema = Schema::new().spec(by_kind()).spec(counters);
    let everything = ["conditions", "no CDC", "no indexes", "no views", "no counters"];
    for (features, lacks) in
        [(V6_2, &everything[..]), (V2025_1, &everything), (V2025_4, &["no counters"]), (V2026, &[])]
    {
        let server = ServerInfo::scylla(features);
        let keyspace = |initial_tablets| SystemRows { initial_tablets, ..SystemRows::default() }.into_stored(&server);
        assert_eq!(plan_on(&server, &Settings::default(), &schema, keyspace(None)).blockers(), []);

        let plan = plan_on(&server, &Settings::default(), &schema, keyspace(Some(0)));
        assert_eq!(plan.blockers().len(), lacks.len(), "{plan}");
        for (blocker, lack) in plan.blockers().iter().zip(lacks) {
            assert!(blocker.kind == BlockerKind::Unsupported && blocker.problem.contains(lack), "{plan}");
        }
    }
}

#[test]
fn asking_for_tablets_accepts_the_loss_of_conditions() {
    let (server, settings) = (ServerInfo::scylla(V2025_1), Settings { tablets: Some(true), ..Settings::default() });
    let stored = SystemRows { initial_tablets: Some(8), ..SystemRows::default() }.into_stored(&server);
    let schema = Schema::new().spec(with_columns(TableSpec::new("t"), &[("id", Int, PartitionKey)]));
    let plan = plan_on(&server, &settings, &schema, stored);
    assert!(!plan.is_blocked() && matches!(plan.notes(), [note] if note.kind == NoteKind::Unsupported), "{plan}");
}

#[cfg(feature = "cli")]
#[test]
fn structs_for_scyllas_rows() {
    let server = ServerInfo::scylla(V2026);
    insta::assert_snapshot!(crate::schema::introspect::source(&server, "shop", &scylla_rows().into_stored(&server)));
}
