//! User-defined types.

use super::Planner;
use super::members::{Addition, Owner};
use crate::cql::stored_index::StoredIndex;
use crate::schema::plan::{BlockerKind, ChangeKind, HazardKind};
use crate::schema::stored::Stored;
use crate::spec::{ColumnKind, ColumnSpec, CqlType, FieldSpec, UdtSpec};

impl Planner<'_> {
    pub(super) fn udt(&mut self, udt: &UdtSpec, stored: &Stored) {
        let object = self.type_object(&udt.name);
        let Some(stored_fields) = stored.types.get(&udt.name) else {
            self.change(
                &object,
                ChangeKind::CreateType,
                format!("create type {}", udt.name),
                self.ddl.create_type(udt),
            );
            return;
        };
        let fields: Vec<_> = udt.fields.iter().map(as_column).collect();
        for Addition { spec, possible_rename } in
            self.members(&object, Owner::Type, &fields, &udt.removed, stored_fields)
        {
            if let Some(usage) = pinning_use(&udt.name, stored) {
                let problem = format!("field `{}` is new, but the type is in {usage}", spec.name);
                self.block(&object, BlockerKind::InUse, problem, "keep the value in a column, or in another type");
                continue;
            }
            let summary = format!("add field {} {}", spec.name, spec.type_text());
            let cql = self.ddl.add_field(&udt.name, &spec.name, &spec.ty);
            let detail =
                format!("an older version's `upsert`, or other plain write of the value, erases `{}`", spec.name);
            let change = self.change(&object, ChangeKind::AddField, summary, cql);
            change.hazard(HazardKind::FieldOverwritten, detail).hazards.extend(possible_rename);
        }
    }
}

/// A use that keeps a type from growing. In a key or an index, stored values would no longer be found, and in a vector
/// Cassandra keeps the type as it was.
fn pinning_use(udt: &str, stored: &Stored) -> Option<String> {
    let key = stored.tables.iter().find_map(|(name, table)| {
        let column = table.primary_key().find(|column| stored.holds(column, udt))?;
        Some(format!(
            "the {} key of `{name}`",
            if column.kind == ColumnKind::PartitionKey { "partition" } else { "clustering" }
        ))
    });
    let covers_it = |index: &&StoredIndex| {
        let indexed = index.spec.as_ref().and_then(|spec| {
            let column = stored.tables.get(&index.table)?.column(&spec.column)?;
            Some(spec.target.part_of(column.ty.parsed.as_ref()?))
        });
        indexed.is_some_and(|ty| stored.type_holds(ty, udt))
    };
    let index = stored.indexes.iter().find(covers_it).map(|index| format!("the index `{}`", index.name));
    let is_its_vector = |ty: &CqlType| matches!(ty, CqlType::Vector(..)) && stored.type_holds(ty, udt);
    let mut members = stored.tables.values().map(|table| &table.columns).chain(stored.types.values()).flatten();
    let vector = members.find(|member| member.ty.parsed.as_ref().is_some_and(|ty| ty.holds(&is_its_vector)));
    key.or(index).or(vector.map(|member| format!("the vector in `{}`", member.name)))
}

fn as_column(field: &FieldSpec) -> ColumnSpec {
    let column = ColumnSpec::new(&field.name, field.ty.clone(), ColumnKind::Regular);
    ColumnSpec { frozen: field.ty.is_freezable(), when_null: field.when_null, ..column }
}
