//! What each server and release allows in a schema, and how it stores one.

use std::collections::BTreeMap;

use super::{ServerInfo, short_class};
use crate::cql::ddl::OptionValue;
use crate::spec::IndexSpec;
use crate::spec::name::{Literal, MAX_NAME_LENGTH, PORTABLE_NAME_LENGTH};

/// What some versions of ScyllaDB cannot do in a keyspace with tablets.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Capability {
    Conditions,
    Counters,
    Cdc,
    /// Materialized views, and so indexes.
    Views,
}

impl ServerInfo {
    pub(super) fn has_feature(&self, name: &str) -> bool {
        self.scylla_features.as_ref().is_some_and(|features| features.contains(name))
    }

    /// What `CREATE KEYSPACE` says about tablets. Unless the user has chosen, they are on where they rule nothing out:
    /// from 2026.1, which brought counters, under a replication that `allows_views`.
    pub(crate) fn tablets_option(&self, asked: Option<bool>, allows_views: bool) -> Option<bool> {
        match asked.unwrap_or(allows_views && self.needed_for_tablets(Capability::Counters).is_none()) {
            true => self.is_scylla().then_some(true),
            false => self.has_feature("TABLETS").then_some(false),
        }
    }

    /// Whether the server's message refuses a keyspace without tablets, as its operator can make it do.
    pub(crate) fn says_tablets_are_enforced(message: &str) -> bool {
        message.contains("tablets are enforced")
    }

    /// Gives a value, even 0, for a keyspace with tablets; `None` if this server has none.
    pub(crate) fn tablets_query(&self) -> Option<&'static str> {
        self.has_feature("TABLETS").then_some("SELECT initial_tablets FROM system_schema.scylla_keyspaces")
    }

    /// The version that this server would have to be to do something on tablets; `None` if it can.
    pub(crate) fn needed_for_tablets(&self, capability: Capability) -> Option<&'static str> {
        let (feature, version) = match capability {
            Capability::Conditions => ("LWT_WITH_TABLETS", "2025.4"),
            Capability::Counters => ("COUNTERS_WITH_TABLETS", "2026.1"),
            Capability::Cdc => ("CDC_WITH_TABLETS", "2025.4"),
            Capability::Views => ("VIEWS_WITH_TABLETS", "2025.4"),
        };
        (!self.has_feature(feature)).then_some(version)
    }

    /// Whether a keyspace's replication can list racks, in `system_schema.keyspaces.replication_v2`.
    pub(crate) fn has_rack_lists(&self) -> bool {
        self.has_feature("RACK_LIST_RF")
    }

    /// The longest name of a table, a view or an index. ScyllaDB raised it in 2025.2, which also brought tablet options.
    pub(crate) fn longest_name(&self) -> usize {
        if self.has_feature("TABLETS") && !self.has_feature("TABLET_OPTIONS") {
            PORTABLE_NAME_LENGTH
        } else {
            MAX_NAME_LENGTH
        }
    }

    pub(crate) fn longest_keyspace_name(&self) -> usize {
        if self.is_scylla() { self.longest_name() } else { PORTABLE_NAME_LENGTH }
    }

    /// Whether refused DDL will be taken in a few seconds. Under CDC, that holds for adding a column just dropped.
    pub(crate) fn says_retry_later(message: &str) -> bool {
        message.contains("dropped too recently")
    }

    /// Whether racing DDL is safe. ScyllaDB orders it through Raft; Cassandra can acknowledge a change and lose it.
    pub(crate) fn serialises_ddl(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a replica may have failed for not yet knowing a new column. On Cassandra that hits even statements that
    /// do not name the column, and mostly has the reason `UNKNOWN`. ScyllaDB's replicas fetch the schema instead.
    pub(crate) fn may_be_schema_lag(message: &str) -> bool {
        message.contains("INCOMPATIBLE_SCHEMA from") || message.contains("UNKNOWN from")
    }

    /// Whether `system_schema.dropped_columns` has a `kind`.
    pub(crate) fn records_dropped_kind(&self) -> bool {
        !self.is_scylla()
    }

    pub(crate) fn drops_unfrozen_udts(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a view keeps a column of its base table from being dropped. On Cassandra any view does. On ScyllaDB a
    /// view keyed by its base's key alone has hidden copies of the columns that it does not select.
    pub(crate) fn view_pins_column(&self, selects_it: bool, has_base_key_only: bool) -> bool {
        !self.is_scylla() || selects_it || has_base_key_only
    }

    /// Whether ScyllaDB made this table for itself, in a user's keyspace.
    pub(crate) fn is_internal_table(&self, name: &str) -> bool {
        self.is_scylla() && (name.ends_with("_scylla_cdc_log") || name.ends_with("$paxos"))
    }

    /// Reads an option that ScyllaDB keeps in `extensions`: a count, then each key and value after its length.
    pub(crate) fn decode_extension(mut bytes: &[u8]) -> Option<BTreeMap<String, String>> {
        fn number(bytes: &mut &[u8]) -> Option<usize> {
            usize::try_from(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?)).ok()
        }
        fn text(bytes: &mut &[u8]) -> Option<String> {
            let length = number(bytes)?;
            String::from_utf8(bytes.split_off(..length)?.to_vec()).ok()
        }
        (0..number(&mut bytes)?).map(|_| Some((text(&mut bytes)?, text(&mut bytes)?))).collect()
    }

    /// Whether a table's `extensions` turn its CDC log on.
    pub(crate) fn has_cdc(extensions: &BTreeMap<String, Vec<u8>>) -> bool {
        let options = extensions.get("cdc").and_then(|bytes| Self::decode_extension(bytes));
        options.is_some_and(|options| options.get("enabled").is_some_and(|enabled| enabled == "true"))
    }

    /// The column that a table's `extensions` name for per-row TTL.
    pub(crate) fn expiry_column(extensions: &BTreeMap<String, Vec<u8>>) -> Option<String> {
        Self::decode_extension(extensions.get("scylla_tags")?)?.remove("system:ttl_attribute")
    }

    /// A declared table option in this server's syntax; `None` if it has no such thing.
    pub(crate) fn translate_option(&self, name: &str, value: OptionValue) -> Option<OptionValue> {
        let OptionValue::Map(mut entries) = value else { return Some(value) };
        let class = entries.get("class").map_or("", |class| short_class(class));
        match (name, self.is_scylla()) {
            ("cdc", false) => return None,
            ("compaction", true) if class == "UnifiedCompactionStrategy" => return None,
            ("compaction", false) if class == "IncrementalCompactionStrategy" => return None,
            ("compression", false) if class.ends_with("WithDictsCompressor") => return None,
            ("compression", false)
                if entries.is_empty() || entries.get("enabled").is_some_and(|on| on.eq_ignore_ascii_case("false")) =>
            {
                entries = [("enabled".into(), "false".into())].into();
            }
            ("compression", true) if entries.remove("enabled").is_some_and(|on| on.eq_ignore_ascii_case("false")) => {
                entries.clear();
            }
            ("compression", true) => {
                let class = entries.remove("class");
                entries.extend(class.map(|class| ("sstable_compression".to_owned(), class)));
            }
            ("caching", false) => {
                entries.remove("enabled");
                if entries.is_empty() {
                    return None;
                }
            }
            ("cdc", true) => drop(entries.entry("enabled".into()).or_insert_with(|| "true".into())),
            _ => {}
        }
        Some(OptionValue::Map(entries))
    }

    /// A stored map option as a struct would declare it; `None` if it is this server's default.
    #[cfg(feature = "cli")]
    pub(crate) fn declare_option(
        &self,
        name: &str,
        stored: &BTreeMap<String, String>,
    ) -> Option<BTreeMap<String, String>> {
        let respelt = stored.iter().map(|(key, value)| match key.as_str() {
            "class" | "sstable_compression" if value.starts_with("org.apache.cassandra.") => {
                ("class", short_class(value))
            }
            "sstable_compression" => ("class", value.as_str()),
            other => (other, value.as_str()),
        });
        let mut entries: BTreeMap<_, _> = respelt.collect();
        let (rows, chunk) = if self.is_scylla() { ("ALL", "4") } else { ("NONE", "16") };
        let defaults = [("min_threshold", "4"), ("max_threshold", "32"), ("chunk_length_in_kb", chunk)];
        entries.retain(|key, value| !defaults.contains(&(key, value)));
        let (class, enabled) = (entries.get("class").copied().unwrap_or_default(), entries.get("enabled").copied());
        let is_default = match name {
            "compression" if class.is_empty() || enabled == Some("false") => return Some(BTreeMap::new()),
            "compression" => entries.len() == 1 && class.starts_with("LZ4"),
            "compaction" => {
                class.is_empty()
                    || entries.len() == 1
                        && matches!(class, "SizeTieredCompactionStrategy" | "IncrementalCompactionStrategy")
            }
            "caching" => {
                entries.iter().all(|entry| [(&"keys", &"ALL"), (&"rows_per_partition", &rows)].contains(&entry))
            }
            _ => enabled != Some("true"),
        };
        (!is_default).then(|| entries.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    /// Whether the index is a local one here. Cassandra has one kind, which also serves searches in a partition.
    pub(crate) fn is_local(&self, index: &IndexSpec) -> bool {
        index.local && self.is_scylla()
    }

    /// Whether two indexes of a table are the same but for their names.
    pub(crate) fn same_index(&self, a: &IndexSpec, b: &IndexSpec) -> bool {
        a.column == b.column && a.target == b.target && self.is_local(a) == self.is_local(b)
    }

    /// Whether an index with these options matches values exactly. Of the custom kinds, only Cassandra's
    /// storage-attached index does, and only without an analyzer.
    pub(in crate::cql) fn is_exact_index(&self, options: &BTreeMap<String, String>) -> bool {
        let Some(class) = options.get("class_name").map(|class| short_class(class).to_lowercase()) else { return true };
        let is_plain = |(key, value): (&String, &String)| match key.as_str() {
            "class_name" | "target" => true,
            "case_sensitive" => value.eq_ignore_ascii_case("true"),
            _ => value.eq_ignore_ascii_case("false"),
        };
        !self.is_scylla() && matches!(class.as_str(), "sai" | "storageattachedindex") && options.iter().all(is_plain)
    }

    /// The hidden view in which ScyllaDB keeps an index.
    pub(crate) fn index_view(&self, index: &str) -> Option<String> {
        self.is_scylla().then(|| format!("{index}_index"))
    }

    /// Gives a row if the node that answers has built the view.
    pub(crate) fn built_view_query(keyspace: &str, view: &str) -> String {
        let (keyspace, view) = (Literal(keyspace), Literal(view));
        format!("SELECT view_name FROM system.built_views WHERE keyspace_name = {keyspace} AND view_name = {view}")
    }

    /// Gives a row if the Cassandra node that answers has built the index. Its `table_name` holds the keyspace.
    pub(crate) fn built_index_query(keyspace: &str, index: &str) -> String {
        let (keyspace, index) = (Literal(keyspace), Literal(index));
        format!("SELECT index_name FROM system.\"IndexInfo\" WHERE table_name = {keyspace} AND index_name = {index}")
    }
}
