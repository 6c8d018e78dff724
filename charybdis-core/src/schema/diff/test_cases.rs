//! Tables of cases for the diff. Each has a stored schema and a declared one, and the snapshots list the plan.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::sync::Arc;

use super::{Context, diff};
use crate::cql::ServerInfo;
use crate::cql::ddl::OptionValue;
use crate::exec::readiness::BuildRecord;
use crate::schema::stored::{DroppedColumn, Stored, StoredKeyspace, StoredType};
use crate::schema::wanted::{Bookkeeping, Wanted};
use crate::schema::{Schema, Settings, snapshot, type_text};
use crate::spec::{
    ColumnKind, ColumnSpec, CqlType, Datacenter, FieldSpec, IndexSpec, IndexTarget, LookupSpec, Order, Replication,
    TableSpec, UdtSpec, WhenNull,
};

/// A table of columns such as `"id int key, n int desc, a text required, b int static"`.
fn table(name: &str, columns: &str) -> TableSpec {
    columns.split(", ").fold(TableSpec::new(name), |table, column| {
        let parts: Vec<_> = column.split(' ').collect();
        let (ty, frozen) = type_text::parse(parts[1]).unwrap();
        let kind = match parts.get(2).copied() {
            Some("key") => ColumnKind::PartitionKey,
            Some("asc") => ColumnKind::Clustering(Order::Asc),
            Some("desc") => ColumnKind::Clustering(Order::Desc),
            Some("static") => ColumnKind::Static,
            _ => ColumnKind::Regular,
        };
        let mut column = ColumnSpec { frozen, ..ColumnSpec::new(parts[0], ty, kind) };
        if parts.contains(&"required") {
            column.when_null = WhenNull::Error;
        }
        table.column(column)
    })
}

/// The table `t`, with a key and these columns.
fn t(columns: &str) -> TableSpec {
    table("t", format!("id int key, n int asc, {columns}").trim_end_matches(", "))
}

fn view(base: TableSpec, columns: &str) -> TableSpec {
    TableSpec { base: Some(base.into()), ..table("v", columns) }
}

fn udt(name: &str, fields: &[(&str, CqlType)]) -> CqlType {
    CqlType::Udt(Arc::new(UdtSpec::new(name, fields.iter().map(|(name, ty)| FieldSpec::new(*name, ty.clone())))))
}

fn spot(fields: &[&str]) -> CqlType {
    udt("spot", &fields.iter().map(|name| (*name, CqlType::Int)).collect::<Vec<_>>())
}

fn holding(ty: CqlType, kind: ColumnKind, frozen: bool) -> TableSpec {
    t("").column(ColumnSpec { frozen, ..ColumnSpec::new("u", ty, kind) })
}

fn indexed(table: TableSpec, column: &str) -> TableSpec {
    table.index(IndexSpec::new(column, IndexTarget::Whole))
}

fn with(mut table: TableSpec, change: impl FnOnce(&mut TableSpec)) -> TableSpec {
    change(&mut table);
    table
}

fn map(entries: &[(&str, &str)]) -> BTreeMap<String, String> {
    entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn of(tables: impl IntoIterator<Item = TableSpec>) -> Schema {
    tables.into_iter().fold(Schema::new(), Schema::spec)
}

/// A keyspace, the server that has it, and the settings of the program that meets it.
#[derive(Clone)]
struct Keyspace {
    stored: Stored,
    server: ServerInfo,
    settings: Settings,
}

fn released(tables: impl IntoIterator<Item = TableSpec>) -> Keyspace {
    let server = ServerInfo::scylla("TABLETS,TABLET_OPTIONS,LWT_WITH_TABLETS,VIEWS_WITH_TABLETS");
    let stored = snapshot::parse(&of(tables).snapshot().unwrap(), &server).unwrap();
    Keyspace { stored, server, settings: Settings::default() }
}

/// As a server has the tables: it does not know what a struct required.
fn live(tables: impl IntoIterator<Item = TableSpec>) -> Keyspace {
    released(tables).and(|it| {
        it.stored.is_snapshot = false;
        it.stored.tables.values_mut().for_each(|table| table.never_expires = None);
        let members = it.stored.tables.values_mut().map(|table| &mut table.columns).chain(it.stored.types.values_mut());
        members.flatten().for_each(|member| member.required = None);
    })
}

impl Keyspace {
    fn and(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn on_cassandra(self) -> Self {
        Self { server: ServerInfo::cassandra(), ..self }
    }

    fn option(self, table: &str, name: &str, value: OptionValue) -> Self {
        self.and(|it| drop(it.stored.tables.get_mut(table).unwrap().options.insert(name.into(), value)))
    }

    fn dropped(self, ty: &str, was_static: Option<bool>) -> Self {
        let column = DroppedColumn { name: "a".into(), ty: StoredType::new(ty.into()), was_static };
        self.and(|it| it.stored.tables.get_mut("t").unwrap().dropped.push(column))
    }

    fn replicated(self, class: &str, copies: &[(&str, &str)], tablets: bool) -> Self {
        let replication = map(&[copies, &[("class", class)]].concat());
        self.and(|it| it.stored.keyspace = Some(StoredKeyspace { replication, tablets, ..StoredKeyspace::default() }))
    }

    fn declaring(self, replication: Replication) -> Self {
        self.and(|it| it.settings.replication = Some(replication))
    }

    /// One line for each change, hazard, blocker and note.
    fn plan(self, schema: &Schema, bookkeeping: Vec<Bookkeeping>) -> String {
        let mut wanted = Wanted::new(schema).unwrap();
        wanted.bookkeeping = bookkeeping;
        let plan =
            diff(Context { server: &self.server, keyspace: "ks", settings: &self.settings }, &wanted, self.stored);
        let mut lines = String::new();
        for change in plan.changes() {
            writeln!(lines, "    {}: {}", change.object, change.summary).unwrap();
            change.hazards.iter().for_each(|it| writeln!(lines, "        {:?}: {}", it.kind, it.detail).unwrap());
        }
        plan.blockers()
            .iter()
            .for_each(|it| writeln!(lines, "    {:?}: {}; {}", it.kind, it.problem, it.remedy).unwrap());
        plan.notes().iter().for_each(|it| writeln!(lines, "    {:?}: {}", it.kind, it.detail).unwrap());
        lines
    }
}

macro_rules! cases {
    ($($name:literal: $keyspace:expr, $schema:expr $(, $bookkeeping:expr)?;)+) => {
        let plans = [$(format!("{}\n{}", $name, $keyspace.plan(&$schema, vec![$($bookkeeping)?]))),+];
        insta::assert_snapshot!(plans.concat());
    };
}

#[test]
fn columns() {
    let (regular, lasting) = (ColumnKind::Regular, |table| with(table, |it| it.never_expires = true));
    let counters = |columns| table("t", &format!("id int key, {columns}"));
    cases! {
        "the same": live([t("a int")]), of([t("a int")]);
        "two are new": live([t("")]), of([t("a int, s text static")]);
        "a static one is new": live([t("")]), of([t("s text static")]);
        "one is new where rows never expire": live([t("")]), of([lasting(t("a int"))]);
        "a required one is new": live([t("")]), of([t("a int required")]);
        "a counter is new": live([counters("a counter")]), of([counters("a counter, b counter")]);
        "a counter beside other columns": live([counters("a int")]), of([counters("b counter")]);
        "another column beside counters": live([counters("a counter")]), of([counters("b int")]);
        "another type": live([t("a int")]), of([t("a text")]);
        "another type in the key": live([t("")]), of([table("t", "id text key, n int asc")]);
        "another key": live([t("a int")]), of([table("t", "id int key, a int key, n int desc, b int asc")]);
        "a key column becomes static": live([t("")]), of([table("t", "id int key, m int asc, n int static")]);
        "frozen": live([t("a list<int>")]), of([t("a frozen<list<int>>")]);
        "no longer frozen": live([t("a frozen<list<int>>")]), of([t("a list<int>")]);
        "a frozen struct": live([holding(spot(&["x"]), regular, false)]), of([holding(spot(&["x"]), regular, true)]);
        "an unfrozen struct": live([holding(spot(&["x"]), regular, true)]), of([holding(spot(&["x"]), regular, false)]);
        "static": live([t("a int")]), of([t("a int static")]);
        "no longer static": live([t("a int static")]), of([t("a int")]);
        "it returns": live([t("")]).dropped("int", Some(false)), of([lasting(t("a int, b text"))]);
        "it returns, and the server does not say what it was": live([t("")]).dropped("int", None), of([t("a int static")]);
        "it returns as static": live([t("")]).dropped("int", Some(false)), of([t("a int static")]);
        "it returns as regular": live([t("")]).dropped("int", Some(true)), of([t("a int")]);
        "it returns with another type": live([t("")]).dropped("text", None), of([t("a int")]);
        "it returns frozen": live([t("")]).dropped("list<int>", None), of([t("a frozen<list<int>>")]);
        "a counter returns": live([counters("b counter")]).dropped("counter", None), of([counters("a counter, b counter")]);
        "now required": released([t("a int")]), of([t("a int required")]);
        "now optional": released([t("a int required")]), of([t("a int")]);
        "a required one is removed": released([t("a int required, b text")]), of([t("")]);
    }
}

#[test]
fn renames() {
    let lasting = |columns| with(t(columns), |it| it.never_expires = true);
    let not_from = |table, name: &str| with(table, |it| it.removed.push(name.into()));
    let regular = ColumnKind::Regular;
    cases! {
        "the only pair": live([t("fax text")]), of([lasting("city text")]);
        "to a required column": live([t("fax text")]), of([lasting("city text required")]);
        "another type": live([t("fax text")]), of([lasting("fax2 int")]);
        "another kind": live([t("fax text static")]), of([lasting("fax2 text")]);
        "two newcomers": live([t("surname text")]), of([lasting("city text, surnames text, age int")]);
        "two left over": live([t("fax text, colour text")]), of([lasting("color text")]);
        "two left over, neither alike": live([t("fax text, zip text")]), of([lasting("city text")]);
        "a name within the former": live([t("fax text, the_users_Own_URL text")]), of([lasting("url text")]);
        "a name around the former": live([t("fax text, url text")]), of([lasting("the_users_own_url text")]);
        "said to be no rename": live([t("fax text")]), of([not_from(lasting("city text"), "fax")]);
        "against a snapshot": released([lasting("fax text, age int")]), of([lasting("city text, born bigint")]);
        "against a snapshot, from a required one": released([lasting("fax text required")]), of([lasting("city text")]);
        "against a snapshot, said to be none": released([lasting("fax text")]), of([not_from(lasting("city text"), "fax")]);
        "a field": released([holding(spot(&["x"]), regular, true)]), of([holding(spot(&["y"]), regular, true)]);
        "a table in another case": live([table("T", "k int key")]), of([t("")]);
        "both cases are declared": live([table("T", "k int key")]), of([t(""), table("T", "k int key")]);
        "a table of one shape": live([t("a int")]), of([t("a int").named("u")]);
        "a table, against a snapshot": released([t("a int")]), of([t("a int, b int").named("u")]);
        "another table, against a snapshot": released([t("a int")]), of([t("b int").named("u")]);
        "a table said to be no rename": released([t("a int")]), of([not_from(t("a int").named("u"), "t")]);
        "a view is no former table": released([view(t(""), "n int key, id int asc")]), of([t(""), t("").named("u")]);
        "a view is no renamed table": released([t(""), t("").named("u")]), of([view(t(""), "n int key, id int asc")]);
    }
}

#[test]
fn views_lookups_and_indexes() {
    let base = || t("a int, b int, c list<int>");
    let by_a = |more| view(base(), &format!("a int key, id int asc, n int asc{more}"));
    let filtered = |filter: &str| with(by_a(""), |it| it.filter = Some(filter.into()));
    let selecting_all =
        |it: &mut Keyspace| it.stored.tables.get_mut("v").unwrap().view.as_mut().unwrap().selects_all = true;
    let looked_up = || t("a int").lookup("by_a", ["a"]);
    let marked = |comment: String| live([looked_up()]).option("t_by_a", "comment", OptionValue::Text(comment));
    let named = |table: TableSpec, column, name: &str| {
        table.index(IndexSpec { name: Some(name.into()), ..IndexSpec::new(column, IndexTarget::Whole) })
    };
    let short_names = |it: &mut Keyspace| it.server = ServerInfo::scylla("TABLETS");
    cases! {
        "a view of a new table": live([]), of([by_a("")]);
        "a view of a stored table": live([base()]), of([by_a("")]);
        "a view's key": live([by_a("")]), of([view(base(), "b int key, id int asc, n int asc")]);
        "a view's base": live([by_a("")]), of([view(base().named("u"), "a int key, id int asc, n int asc")]);
        "a view's column": live([by_a("")]), of([by_a(", b int required")]);
        "a column of a view that selects all": live([by_a("")]).and(selecting_all), of([by_a(", b int required")]);
        "a view's columns, against a snapshot": released([by_a(", b int required")]), of([by_a(", c list<int>")]);
        "a view's optional column": released([by_a(", b int required")]), of([by_a(", b int")]);
        "a view's frozen column": live([by_a(", c list<int>")]).and(|it| {
            it.stored.tables.get_mut("v").unwrap().columns.last_mut().unwrap().ty.frozen = true;
        }), of([by_a(", c list<int>")]);
        "a view's filter": live([filtered("a IS NOT NULL AND n > 1")]), of([by_a("")]);
        "the same filter": live([filtered("a IS NOT NULL AND n > 1 AND id = 2")]), of([filtered("ID=2 and \"n\">1")]);
        "a view for a table": live([base(), t("").named("v")]), of([by_a("")]);
        "a table for a view": live([by_a("")]), of([base(), t("").named("v")]);
        "a lookup for a view": live([view(t("a int"), "a int key, id int asc, n int asc").named("t_by_a")]), of([looked_up()]);
        "a lookup of a new table": live([]), of([looked_up()]);
        "a lookup of a stored table": live([t("a int")]), of([looked_up()]);
        "a filled lookup": marked(LookupSpec::comment("t", true)), of([looked_up()]);
        "an unfilled lookup": marked(LookupSpec::comment("t", false)), of([looked_up()]);
        "a lookup with an operator's comment": marked("mine".into()), of([looked_up()]);
        "another table's lookup": marked(LookupSpec::comment("u", true)), of([looked_up()]);
        "a lookup, against a snapshot": released([looked_up()]), of([looked_up()]);
        "a lookup's key": released([looked_up()]), of([t("a int").lookup("by_a", ["a", "n"])]);
        "a lookup is left over": live([looked_up(), t("").named("u")]), of([t("a int")]);
        "an index of a new table": live([]), of([indexed(t("a int"), "a")]);
        "another index": live([indexed(base(), "a")]), of([indexed(base(), "b")]);
        "an index's name is taken": live([named(base(), "a", "i")]), of([named(base(), "b", "i")]);
        "a stored table has its view's name": live([base(), t("").named("i_index")]), of([named(base(), "b", "i")]);
        "a new table has its view's name": live([base()]), of([named(base(), "b", "i"), t("").named("i_index")]);
        "its own view is there already": live([by_a("").named("i_index")]), of([named(base(), "a", "i")]);
        "a hidden table's name": live([]).and(|it| _ = it.stored.hidden.insert("t".into())), of([t("")]);
        "the longest name": live([]).and(short_names), of([t("").named("t".repeat(48))]);
        "a longer name": live([]).and(short_names), of([named(t("a int"), "a", &"i".repeat(49)).named("t".repeat(49))]);
    }
}

#[test]
fn types_and_drops() {
    let (regular, partition, clustering) =
        (ColumnKind::Regular, ColumnKind::PartitionKey, ColumnKind::Clustering(Order::Asc));
    let grows = |kind| (live([holding(spot(&["x"]), kind, true)]), of([holding(spot(&["x", "y"]), kind, true)]));
    let [column, partition, clustering] = [regular, partition, clustering].map(grows);
    let nested = || holding(udt("a_outer", &[("held", udt("b_middle", &[("held", spot(&["x"]))]))]), regular, true);
    let with_field = |field| {
        let spot = UdtSpec::new("spot", [FieldSpec::new("x", CqlType::Int), field]);
        of([holding(CqlType::Udt(spot.into()), regular, true)])
    };
    let unfrozen = || holding(spot(&["x"]), regular, false);
    let base = || t("a int, b int, c int");
    let by_a = || view(base(), "a int key, id int asc, n int asc, b int");
    let drop_column = |name| Schema::new().drop_column("t", name);
    cases! {
        "a field": column.0, column.1;
        "a list as a field": grows(regular).0, with_field(FieldSpec::new("y", CqlType::List(CqlType::Int.into())));
        "a required field": grows(regular).0, with_field(FieldSpec { when_null: WhenNull::Error, ..FieldSpec::new("y", CqlType::Int) });
        "a field of a partition key": partition.0, partition.1;
        "a field of a clustering key": clustering.0, clustering.1;
        "nothing is there": live([t("")]), drop_column("a").drop_column("u", "a").drop_index("i").drop_view("v").drop_type("spot");
        "a table and its index": live([indexed(base(), "a"), indexed(base().named("u"), "a")]),
            of([indexed(base().named("u"), "a")]).drop_table("t");
        "a table with a view": live([by_a()]), Schema::new().drop_table("t");
        "a view as a table": live([by_a()]), Schema::new().drop_table("v");
        "a key column": live([base()]), drop_column("n");
        "a view's column": live([by_a()]), Schema::new().drop_column("v", "b");
        "a column that a view selects": live([by_a()]), drop_column("b");
        "one that it does not": live([by_a()]), drop_column("c");
        "the same on Cassandra": live([by_a()]).on_cassandra(), drop_column("c");
        "beside a view of the key alone": live([view(base(), "n int key, id int asc")]), drop_column("c");
        "an indexed column": live([indexed(base(), "a")]), drop_column("a");
        "beside an index": live([indexed(base(), "a")]), of([indexed(t("a int, c int"), "a")]).drop_column("t", "b");
        "beside an index of the key": live([indexed(base(), "n")]), drop_column("b");
        "the same on Cassandra": live([indexed(base(), "n")]).on_cassandra(), drop_column("b");
        "an unfrozen struct": live([unfrozen()]), drop_column("u");
        "the same on Cassandra": live([unfrozen()]).on_cassandra(), drop_column("u");
        "a frozen struct on Cassandra": live([holding(spot(&["x"]), regular, true)]).on_cassandra(), drop_column("u");
        "a list on Cassandra": live([t("u list<int>")]).on_cassandra(), drop_column("u");
        "a type in a column": live([nested()]), Schema::new().drop_type("spot");
        "a type in a type": live([nested()]), drop_column("u").drop_type("spot");
        "types, outermost first": live([nested()]), drop_column("u").drop_type("spot").drop_type("a_outer").drop_type("b_middle");
    }
}

#[test]
fn options() {
    let ttl = |seconds| with(t(""), |it| it.options.default_ttl = Some(seconds));
    let lasting = || with(t(""), |it| it.never_expires = true);
    let decided = || with(t("s int static"), |it| it.columns[2].expires = Some(true));
    let stored = |name, entries: &[_]| live([t("")]).option("t", name, OptionValue::Map(map(entries)));
    let caching = |entries: &[_]| of([with(t(""), |it| it.options.caching = Some(map(entries)))]);
    let compaction = |entries: &[_]| of([with(t(""), |it| it.options.compaction = Some(map(entries)))]);
    let compression = |entries: &[_]| of([with(t(""), |it| it.options.compression = Some(map(entries)))]);
    let cdc = |entries: &[_]| of([with(t(""), |it| it.options.cdc = Some(map(entries)))]);
    let (rows, tiered) = ("rows_per_partition", ("class", "SizeTieredCompactionStrategy"));
    let mut view = view(t(""), "n int key, id int asc");
    let view_as_stored = live([view.clone()]);
    view.options.gc_grace = Some(1);
    cases! {
        "another TTL": live([ttl(60)]), of([ttl(5)]);
        "another TTL, named": live([ttl(60)]), of([ttl(5)]).alter_option("t", "default_ttl");
        "a TTL is new": released([t("")]), of([ttl(5)]);
        "a TTL where rows never expire": live([ttl(60)]), of([lasting()]);
        "`never_expires` is new": released([t("")]), of([lasting()]);
        "`never_expires` is gone": released([lasting()]), of([t("")]);
        "a static column under an operator's TTL": live([t("s int static")]).option("t", "default_time_to_live", OptionValue::Number(9)),
            of([t("s int static")]);
        "one that has chosen": live([decided()]).option("t", "default_time_to_live", OptionValue::Number(9)), of([decided()]);
        "a view's option": view_as_stored, of([view]).alter_option("v", "gc_grace");
        "no rows cached": stored("caching", &[(rows, "NONE")]), caching(&[(rows, "0")]);
        "all rows cached": stored("caching", &[(rows, "ALL")]), caching(&[(rows, "2147483647")]);
        "some rows cached": stored("caching", &[(rows, "5")]), caching(&[(rows, "6")]);
        "on by default": stored("caching", &[("keys", "ALL")]), caching(&[("keys", "all"), ("enabled", "true")]);
        "off by default": stored("cdc", &[("ttl", "5")]), cdc(&[("ttl", "5")]);
        "no such sub-option": stored("caching", &[]), caching(&[("keys", "true")]);
        "an equal number": stored("compaction", &[tiered, ("bucket_low", "0.50")]), compaction(&[tiered, ("bucket_low", ".5")]);
        "another number": stored("compaction", &[tiered, ("bucket_low", "0.4")]), compaction(&[tiered, ("bucket_low", ".5")]);
        "another class": stored("compaction", &[("class", "LeveledCompactionStrategy")]), compaction(&[tiered]);
        "no compression": stored("compression", &[("sstable_compression", "")]), compression(&[]);
        "compression that should be off": stored("compression", &[("sstable_compression", "LZ4Compressor")]), compression(&[]);
        "what the server lacks": live([t("")]).on_cassandra(), cdc(&[("ttl", "5")]);
    }
}

#[test]
fn keyspaces() {
    const TOPOLOGY: &str = "org.apache.cassandra.locator.NetworkTopologyStrategy";
    let missing = || live([]).and(|it| it.stored.keyspace = None);
    let (three, each) =
        (Replication::factor(3), |copies: [_; 2]| Replication::datacenters(["eu", "us"].into_iter().zip(copies)));
    let vnodes = |copies| live([]).replicated(TOPOLOGY, copies, false);
    let in_eu = |keyspace: Keyspace, nodes, racks| {
        keyspace.and(|it| _ = it.stored.datacenters.insert("eu".into(), Datacenter { nodes, racks }))
    };
    let tablets = |tables: &[TableSpec], copies, nodes, racks| {
        in_eu(live(tables.to_vec()).replicated(TOPOLOGY, &[("eu", copies)], true), nodes, racks)
    };
    let new_tablets =
        |replication| in_eu(missing().declaring(replication), 2, 1).and(|it| it.settings.tablets = Some(true));
    let racks_listed = |it: &mut Keyspace| it.stored.keyspace.as_mut().unwrap().rack_lists = map(&[("eu:0", "a")]);
    let before_views = |it: &mut Keyspace| it.server = ServerInfo::scylla("TABLETS,LWT_WITH_TABLETS");
    let (by_n, index) = (|| view(t(""), "n int key, id int asc"), || indexed(t(""), "n"));
    let cdc = |enabled| with(t(""), |it| it.options.cdc = Some(map(&[("enabled", enabled)])));
    cases! {
        "missing": missing(), of([]);
        "missing, in another case": missing().declaring(three.clone()).and(|it| it.stored.namesake = Some("KS".into())), of([]);
        "created": missing().declaring(each([1, 0])), of([]);
        "no copy": missing().declaring(Replication::factor(0)), of([]);
        "no copy anywhere": missing().declaring(each([0, 0])), of([]);
        "the same factor": vnodes(&[("eu", "3"), ("us", "0")]).declaring(three.clone()), of([]);
        "another factor": vnodes(&[("eu", "3"), ("us", "1")]).declaring(three.clone()), of([]);
        "the same datacenters": vnodes(&[("eu", "1")]).declaring(each([1, 0])), of([]);
        "other datacenters": vnodes(&[("eu", "1")]).declaring(each([1, 2])), of([]);
        "another strategy": live([]).replicated("SimpleStrategy", &[("replication_factor", "3")], false).declaring(three.clone()), of([]);
        "tablets are off": vnodes(&[]).and(|it| it.settings.tablets = Some(true)), of([]);
        "the same on Cassandra": vnodes(&[]).on_cassandra().and(|it| it.settings.tablets = Some(true)), of([]);
        "tablets are on": tablets(&[], "1", 1, 1).and(|it| it.settings.tablets = Some(false)), of([]);
        "as many copies as nodes": tablets(&[], "3", 3, 1), of([t("")]);
        "more copies than nodes": tablets(&[], "3", 2, 1), of([t("")]);
        "the same, for a stored table": tablets(&[t("")], "3", 2, 1), of([t("")]);
        "the same, with racks listed": tablets(&[], "3", 2, 1).and(racks_listed), of([t("")]);
        "the same, in a new keyspace": new_tablets(three.clone()), of([t("")]);
        "the same, by datacenter": new_tablets(each([3, 1])), of([t("")]);
        "a view with one copy": tablets(&[t("")], "1", 3, 3), of([by_n()]);
        "a view with a copy in each rack": tablets(&[t("")], "3", 3, 3), of([by_n()]);
        "a view with other racks": tablets(&[t("")], "2", 3, 3), of([by_n()]);
        "an index with other racks": tablets(&[t("")], "2", 3, 3), of([index()]);
        "a stored view and index with other racks": tablets(&[view(index(), "n int key, id int asc")], "2", 3, 3).and(before_views),
            of([view(index(), "n int key, id int asc")]);
        "CDC is turned on": tablets(&[cdc("false")], "1", 1, 1), of([cdc("true")]).alter_option("t", "cdc");
        "CDC is not named": tablets(&[cdc("false")], "1", 1, 1), of([cdc("true")]);
        "CDC is off": tablets(&[], "1", 1, 1), of([cdc("false")]);
    }
}

#[test]
fn bookkeeping() {
    let record = |view: &str| BuildRecord { view: view.into(), id: uuid::Uuid::nil(), comment: String::new() };
    let recorded = |record| live([]).and(|it| it.stored.build_records.push(record));
    let built = BuildRecord { comment: record("v").comment_once_built(), ..record("v") };
    let lookup =
        |is_filled| live([t("")]).option("t", "comment", OptionValue::Text(LookupSpec::comment("u", is_filled)));
    let filled = || Bookkeeping::FilledLookup { table: "t".into(), base: "u".into() };
    cases! {
        "no ledger": live([]), of([]), Bookkeeping::Ledger;
        "a ledger": live([]).and(|it| it.stored.has_ledger = true), of([]), Bookkeeping::Ledger;
        "an unmarked view": recorded(record("v")), of([]), Bookkeeping::BuiltView("v".into());
        "another view": recorded(record("w")), of([]), Bookkeeping::BuiltView("v".into());
        "a marked view": recorded(built), of([]), Bookkeeping::BuiltView("v".into());
        "an unmarked lookup": lookup(false), of([t("")]), filled();
        "a marked lookup": lookup(true), of([t("")]), filled();
    }
}
