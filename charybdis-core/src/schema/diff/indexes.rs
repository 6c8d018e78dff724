//! Secondary indexes.

use super::Planner;
use super::tables::BUILD_HAZARD;
use crate::cql::stored_index::StoredIndex;
use crate::schema::plan::{BlockerKind, ChangeKind, HazardKind, NoteKind};
use crate::schema::stored::Stored;
use crate::spec::TableSpec;

impl Planner<'_> {
    /// Each planned index joins `stored`, where later ones meet its name.
    pub(super) fn indexes(&mut self, table: &TableSpec, stored: &mut Stored) {
        let (object, server) = (&self.object(&table.name), self.server);
        for index in stored.indexes_of(&table.name) {
            if !table.indexes.iter().any(|wanted| index.serves(server, &table.name, wanted)) {
                self.note(object, NoteKind::Kept, format!("keep index {}: not declared", index.name));
            }
        }
        for index in &table.indexes {
            if stored.indexes.iter().any(|existing| existing.serves(server, &table.name, index)) {
                continue;
            }
            let name = index.name_on(&table.name);
            if self.is_too_long(object, &name, server.longest_name()) {
                continue;
            }
            if let Some(holder) = self.holder_of(&name, &table.name, stored) {
                let problem = format!("the index on `{}` would be named `{name}`, which {holder}", index.column);
                self.block(object, BlockerKind::NameTaken, problem, "name it with `#[cql(index(name = \"..\"))]`");
                continue;
            }
            let summary = format!("add index {name} on {}", index.column);
            let change = self.change(object, ChangeKind::CreateIndex, summary, self.ddl.create_index(table, index));
            if stored.tables.contains_key(&table.name) {
                change.hazard(HazardKind::IndexBuild, BUILD_HAZARD);
            }
            stored.indexes.push(StoredIndex {
                name,
                table: table.name.clone(),
                spec: Some(index.clone()),
                is_exact: true,
            });
        }
    }

    /// Says what keeps an index from having this name.
    fn holder_of(&self, name: &str, table: &str, stored: &Stored) -> Option<String> {
        if let Some(other) = stored.indexes.iter().find(|index| index.name == name) {
            return Some(format!("is a different index of `{}`", other.table));
        }
        let view = self.server.index_view(name)?;
        // Another process may be creating this very index, whose view can show before the index itself.
        let may_be_its_own = stored.views_of(table).any(|(name, _)| *name == view);
        let is_taken = (stored.tables.contains_key(&view) && !may_be_its_own) || self.wanted.table(&view).is_some();
        is_taken.then(|| format!("clashes with `{view}`, the name that ScyllaDB gives its hidden view"))
    }
}
