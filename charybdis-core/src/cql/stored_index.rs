//! A secondary index as `system_schema.indexes` describes it.

use std::collections::BTreeMap;

use super::ServerInfo;
use crate::spec::{IndexSpec, IndexTarget};

/// `table_name, index_name, options`
pub(crate) type IndexRow = (String, String, Option<BTreeMap<String, String>>);

/// An index that exists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StoredIndex {
    pub name: String,
    pub table: String,
    /// What it covers, under its name; `None` if the server describes that in a form unknown here.
    pub spec: Option<IndexSpec>,
    /// Whether it finds exactly the rows that hold a value, unlike a vector index or one that ignores letter case.
    pub is_exact: bool,
}

impl StoredIndex {
    pub(crate) const SELECT: &'static str = "SELECT table_name, index_name, options FROM system_schema.indexes";

    pub(crate) fn new(server: &ServerInfo, (table, name, options): IndexRow) -> Self {
        let options = options.unwrap_or_default();
        let spec = options.get("target").and_then(|target| parse_target(target));
        let spec = spec.map(|spec| IndexSpec { name: Some(name.clone()), ..spec });
        Self { name, table, spec, is_exact: server.is_exact_index(&options) }
    }

    /// ScyllaDB lists an index on a set's elements as one on its keys.
    pub(crate) fn given_sets(mut self, is_set: impl Fn(&str, &str) -> bool) -> Self {
        if let Some(spec) =
            self.spec.as_mut().filter(|it| it.target == IndexTarget::Keys && is_set(&self.table, &it.column))
        {
            spec.target = IndexTarget::Values;
        }
        self
    }

    /// Whether this index answers the queries that `wanted` is declared for, whatever its name.
    pub(crate) fn serves(&self, server: &ServerInfo, table: &str, wanted: &IndexSpec) -> bool {
        self.is_exact && self.table == table && self.spec.as_ref().is_some_and(|spec| server.same_index(spec, wanted))
    }
}

fn parse_target(text: &str) -> Option<IndexSpec> {
    if text.starts_with('{') {
        let parts: BTreeMap<String, Vec<String>> = serde_json::from_str(text).ok()?;
        let [column] = parts.get("ck")?.as_slice() else { return None };
        return Some(IndexSpec { local: true, ..IndexSpec::new(column, IndexTarget::Whole) });
    }
    let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
    let (target, column) = match call {
        None => (IndexTarget::Whole, text),
        Some(("full", column)) => (IndexTarget::Whole, column),
        Some(("values", column)) => (IndexTarget::Values, column),
        Some(("keys", column)) => (IndexTarget::Keys, column),
        Some(("entries", column)) => (IndexTarget::Entries, column),
        Some(_) => return None,
    };
    let quoted = column.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Some(IndexSpec::new(quoted.map_or_else(|| column.to_owned(), |name| name.replace("\"\"", "\"")), target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_of_both_servers_are_understood() {
        let parsed = |text| parse_target(text).map(|index| (index.column, index.target, index.local));
        assert_eq!(parsed("v"), Some(("v".into(), IndexTarget::Whole, false)));
        assert_eq!(parsed("full(f)"), Some(("f".into(), IndexTarget::Whole, false)));
        assert_eq!(parsed(r#""keys(m)""#), Some(("keys(m)".into(), IndexTarget::Whole, false)));
        assert_eq!(parsed(r#"keys("A ""(m)")"#), Some(("A \"(m)".into(), IndexTarget::Keys, false)));
        assert_eq!(parsed(r#"{"pk":["a","b"],"ck":["V"]}"#), Some(("V".into(), IndexTarget::Whole, true)));
        assert_eq!(parsed(r#"{"tc":"v"}"#), None);
    }
}
