//! Whether an index or a view is built. Until then, reading it would silently miss rows.

use std::fmt;

use futures::future::try_join_all;
use scylla::statement::Consistency;
use uuid::Uuid;

use super::{Call, Route};
use crate::cql::stored_index::{IndexRow, StoredIndex};
use crate::cql::{Effect, ServerInfo};
use crate::error::{Error, ErrorKind, Result};
use crate::spec::name::Literal;
use crate::spec::{CqlType, IndexSpec, TableSpec};

const MARK_START: &str = "[charybdis: built ";

/// Something that the server builds from a table's rows, by name.
pub(crate) enum Build {
    Index(String),
    View(String),
}

impl Build {
    /// The view that holds it, if one does.
    pub(crate) fn view(&self, server: &ServerInfo) -> Option<String> {
        match self {
            Self::Index(name) => server.index_view(name),
            Self::View(name) => Some(name.clone()),
        }
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(name) => write!(f, "index `{name}`"),
            Self::View(name) => write!(f, "view `{name}`"),
        }
    }
}

/// A view's comment, at the end of which a migration marks it as built. Every role can read that, unlike the server's own
/// record. The mark names the view's id, so that a view made from a copy of its DDL does not pass for built.
#[derive(Debug, Clone)]
pub(crate) struct BuildRecord {
    pub view: String,
    pub id: Uuid,
    pub comment: String,
}

impl BuildRecord {
    async fn read_all(call: &Call<'_>, keyspace: &str) -> Result<Vec<Self>> {
        let rows = call.schema_rows("SELECT view_name, id, comment FROM system_schema.views", keyspace).await?;
        let record = |(view, id, comment): (_, Option<_>, Option<_>)| {
            Some(Self { view, id: id?, comment: comment.unwrap_or_default() })
        };
        Ok(rows.into_iter().filter_map(record).collect())
    }

    pub(crate) fn says_built(&self) -> bool {
        self.comment == self.comment_once_built()
    }

    pub(crate) fn comment_once_built(&self) -> String {
        let own = Self::without_mark(&self.comment);
        format!("{own}{}{MARK_START}{}]", if own.is_empty() { "" } else { " " }, self.id)
    }

    /// A view's comment as its owner wrote it.
    pub(crate) fn without_mark(comment: &str) -> &str {
        let marked = comment
            .rsplit_once(MARK_START)
            .filter(|(_, rest)| rest.strip_suffix(']').is_some_and(|id| Uuid::try_parse(id).is_ok()));
        marked.map_or(comment, |(own, _)| own.strip_suffix(' ').unwrap_or(own))
    }
}

/// Fails with `IndexBuilding` until every reachable node has built this index, or an equal one under another name.
pub(crate) async fn require_index(call: &Call<'_>, keyspace: &str, table: &TableSpec, index: &IndexSpec) -> Result<()> {
    let server = &call.executor.server;
    let is_set =
        |_: &str, name: &str| table.columns.iter().any(|it| it.name == name && matches!(it.ty, CqlType::Set(_)));
    let (select, table) = (StoredIndex::SELECT, &table.name);
    let text = format!("{select} WHERE keyspace_name = {} AND table_name = {}", Literal(keyspace), Literal(table));
    let mut names = Vec::new();
    // A node that has not heard of a new index yet must not make it look dropped.
    for node in each_node(call) {
        let rows = node.unprepared(&text, Effect::Read).await?.typed::<IndexRow>()?;
        let stored = rows.into_iter().map(|row| StoredIndex::new(server, row).given_sets(is_set));
        names.extend(
            stored.filter(|stored| stored.serves(server, table, index)).map(|stored| Build::Index(stored.name)),
        );
        if !names.is_empty() {
            break;
        }
    }
    if names.is_empty() {
        let message = format!("column `{}` has no index; `migrate` creates it", index.column);
        return Err(Error::new(ErrorKind::Schema, message));
    }
    // The server may use any of several equal indexes.
    try_join_all(names.iter().map(|index| require_built(call, keyspace, index))).await.map(drop)
}

/// Fails with `IndexBuilding` until every reachable node has built it, or, for a role that may not ask them, until a
/// migration has recorded that.
pub(crate) async fn require_built(call: &Call<'_>, keyspace: &str, build: &Build) -> Result<()> {
    match ask_nodes(call, keyspace, build).await {
        Err(error) if error.kind() == ErrorKind::Unauthorized => {
            let (view, records) =
                (build.view(&call.executor.server), BuildRecord::read_all(&call.at(Consistency::One), keyspace).await?);
            if records.iter().any(|record| Some(&record.view) == view.as_ref() && record.says_built()) {
                return Ok(());
            }
            Err(error.with_kind(ErrorKind::IndexBuilding).with_message(format!(
                "{build} is not recorded as built, and an unfinished one misses rows; once it is, run `migrate` as a role \
                 that can read `system.built_views`, or run `GRANT SELECT ON system.built_views TO <role>`"
            )))
        }
        answer => answer,
    }
}

/// Fails with `IndexBuilding` until every reachable node has built it, and with `Unauthorized` if they may not be asked.
pub(crate) async fn ask_nodes(call: &Call<'_>, keyspace: &str, build: &Build) -> Result<()> {
    if let Some(view) = build.view(&call.executor.server) {
        return require_row(call, &ServerInfo::built_view_query(keyspace, &view), build).await;
    }
    let (Build::Index(name) | Build::View(name)) = build;
    match require_row(call, &ServerInfo::built_index_query(keyspace, name), build).await {
        // Cassandra itself refuses to read an unfinished index.
        Err(error) if error.kind() == ErrorKind::Unauthorized => Ok(()),
        other => other,
    }
}

async fn require_row(call: &Call<'_>, query: &str, what: &Build) -> Result<()> {
    let nodes = each_node(call);
    let answers = try_join_all(nodes.iter().map(|node| node.unprepared(query, Effect::Read))).await?;
    match answers.iter().filter(|rows| rows.len() == 0).count() {
        0 => Ok(()),
        behind => {
            let message = format!("{what} is still being built on {behind} of {} nodes; try again later", nodes.len());
            Err(Error::new(ErrorKind::IndexBuilding, message))
        }
    }
}

/// A call to each connected node that holds data, or else one to whichever node comes up.
fn each_node<'a>(call: &Call<'a>) -> Vec<Call<'a>> {
    let mut routes: Vec<_> = call.executor.cluster().data_nodes().collect();
    if routes.is_empty() {
        routes.push(Route::Usual);
    }
    routes.into_iter().map(|route| Call { route, ..call.at(Consistency::One) }).collect()
}
