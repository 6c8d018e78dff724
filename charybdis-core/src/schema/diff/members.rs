//! What the columns of a table and the fields of a type have in common.

use super::Planner;
use crate::schema::plan::{BlockerKind, Hazard, HazardKind, NoteKind};
use crate::schema::stored::StoredColumn;
use crate::spec::{ColumnKind, ColumnSpec, CqlType, WhenNull};

/// How alike two names must be, from 0 to 1, to suggest a rename among several candidates.
const LIKE_NAMES: f64 = 0.75;

const MAKE_OPTIONAL: &str = "make it an `Option` or `#[cql(default)]`";

/// Whose members are compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Table,
    /// Its columns follow its base table's, and nothing writes to them.
    View,
    /// Its fields are frozen with it.
    Type,
}

impl Owner {
    fn member(self) -> &'static str {
        if self == Self::Type { "field" } else { "column" }
    }
}

/// A member that is not stored yet.
pub(super) struct Addition<'a> {
    pub spec: &'a ColumnSpec,
    pub possible_rename: Option<Hazard>,
}

impl Planner<'_> {
    /// Blocks what cannot change, notes what is kept, and gives what can be added.
    pub(super) fn members<'a>(
        &mut self,
        object: &str,
        owner: Owner,
        wanted: &'a [ColumnSpec],
        removed: &[String],
        stored: &[StoredColumn],
    ) -> Vec<Addition<'a>> {
        let mut new = Vec::new();
        for spec in wanted {
            match stored.iter().find(|stored| stored.name == spec.name) {
                Some(stored) => self.existing_member(object, owner, spec, stored),
                None if spec.is_key() => {}
                None => new.push(spec),
            }
        }
        let is_left_over = |stored: &&StoredColumn| !stored.is_key() && wanted.iter().all(|it| it.name != stored.name);
        let mut left_over: Vec<_> = stored.iter().filter(is_left_over).collect();
        left_over.iter().for_each(|stored| self.left_over_member(object, owner, stored));
        left_over.retain(|stored| !removed.contains(&stored.name));

        let mut additions = Vec::new();
        for &spec in &new {
            let (member, name) = (owner.member(), &spec.name);
            let rename = former_name(spec, &new, &left_over).map(|former| {
                format!("if `{name}` is `{former}` renamed, keep its data with `#[cql(rename = {former:?})]`")
            });
            if spec.when_null == WhenNull::Error && owner != Owner::View {
                let problem = format!("new {member} `{name}` is required, but stored rows have no value for it");
                let remedy = rename.map_or(MAKE_OPTIONAL.to_owned(), |rename| format!("{MAKE_OPTIONAL}; or, {rename}"));
                self.block(object, BlockerKind::NotFillable, problem, remedy);
            } else if owner == Owner::View || !self.may_be_renamed(object, member, spec, &left_over) {
                let possible_rename = rename.map(|detail| Hazard { kind: HazardKind::PossibleRename, detail });
                additions.push(Addition { spec, possible_rename });
            }
        }
        additions
    }

    /// Blocks a new member that has the type of one which the snapshot's version had and this one lacks. On a server, a
    /// left-over member may have been given up long ago, or belong to another struct.
    fn may_be_renamed(&mut self, object: &str, member: &str, spec: &ColumnSpec, left_over: &[&StoredColumn]) -> bool {
        let is_candidate = |stored: &&&StoredColumn| stored.required == Some(false) && stored.ty.is(&spec.ty);
        let candidates: Vec<_> = left_over.iter().filter(is_candidate).collect();
        for StoredColumn { name: former, .. } in &candidates {
            let problem = format!("{member} `{former}` was removed, and `{}` is new and has its type", spec.name);
            let remedy = format!(
                "if it was renamed, keep its data with `#[cql(rename = {former:?})]`; if not, put `#[cql(removed({former:?}))]` \
                 on the struct"
            );
            self.block(object, BlockerKind::PossibleRename, problem, remedy);
        }
        !candidates.is_empty()
    }

    fn existing_member(&mut self, object: &str, owner: Owner, spec: &ColumnSpec, stored: &StoredColumn) {
        let subject = format!("{} `{}`", owner.member(), spec.name);
        let same_type = stored.ty.is(&spec.ty);
        if !same_type || (owner == Owner::Table && stored.ty.frozen != spec.frozen) {
            let remedy = match (same_type, &spec.ty, stored.ty.frozen) {
                (false, ..) if stored.is_key() => "restore the type, or create a new table and copy the rows",
                (false, ..) => "restore the type, or use a new name and copy the values",
                (true, CqlType::Udt(_), true) => "remove `#[cql(unfrozen)]`",
                (true, CqlType::Udt(_), false) => "add `#[cql(unfrozen)]`",
                (true, _, true) => "add `#[cql(frozen)]`",
                (true, _, false) => "remove `#[cql(frozen)]`",
            };
            let problem = format!("{subject} is stored as {} and declared as {}", stored.ty.text, spec.type_text());
            self.block(object, BlockerKind::TypeChanged, problem, remedy);
        }
        if spec.is_key() || stored.is_key() {
            return;
        }
        if spec.kind != stored.kind {
            let (problem, fix) = match stored.kind {
                ColumnKind::Static => ("stored as static and declared as regular", "add"),
                _ => ("stored as regular and declared as static", "remove"),
            };
            let remedy = format!("{fix} `#[cql(static)]`, or use a new name and copy the values");
            self.block(object, BlockerKind::StaticChanged, format!("{subject} is {problem}"), remedy);
        }
        match (stored.required, spec.when_null) {
            (Some(false), WhenNull::Error) => {
                let problem = format!("{subject} was optional and is now required, but stored rows may have no value");
                self.block(object, BlockerKind::NotFillable, problem, MAKE_OPTIONAL);
            }
            (Some(true), WhenNull::Empty) if owner != Owner::View => {
                let detail = format!("{subject} is now optional: write no null to it until the older version is gone");
                self.note(object, NoteKind::NowOptional, detail);
            }
            _ => {}
        }
    }

    fn left_over_member(&mut self, object: &str, owner: Owner, stored: &StoredColumn) {
        let (member, name) = (owner.member(), &stored.name);
        if stored.required == Some(true) && owner != Owner::View {
            let problem = format!("required {member} `{name}` was removed, so the older version cannot read new rows");
            let remedy = format!("{MAKE_OPTIONAL} in one release, and remove it in the next");
            self.block(object, BlockerKind::RequiredRemoved, problem, remedy);
        } else {
            self.note(object, NoteKind::Kept, format!("keep {member} {name} {}: not declared", stored.ty.text));
        }
    }
}

/// The left-over member that a new one may be under another name: one of its type that has a like name, or the only one
/// where it is the only newcomer.
fn former_name<'a>(spec: &ColumnSpec, new: &[&ColumnSpec], left_over: &[&'a StoredColumn]) -> Option<&'a str> {
    let alike: Vec<_> = left_over.iter().filter(|stored| stored.kind == spec.kind && stored.ty.is(&spec.ty)).collect();
    let is_only_pair = alike.len() == 1 && new.iter().filter(|other| other.ty == spec.ty).count() == 1;
    let name = spec.name.to_lowercase();
    let likeness = |former: String| match former.contains(&name) || name.contains(&former) {
        true => LIKE_NAMES.max(strsim::jaro_winkler(&former, &name)),
        false => strsim::jaro_winkler(&former, &name),
    };
    let scored = alike.into_iter().map(|stored| (likeness(stored.name.to_lowercase()), stored.name.as_str()));
    let (score, former) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (is_only_pair || score >= LIKE_NAMES).then_some(former)
}
