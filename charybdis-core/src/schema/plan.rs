//! The difference between a declared schema and a stored one, as data.

use serde::Serialize;

use crate::cql::join;
use crate::error::{Error, ErrorKind, Result};

/// What it takes to bring a keyspace in line with a [`Schema`](super::Schema).
///
/// `Display` shows it for people; [`to_cql`](Self::to_cql) and [`to_json`](Self::to_json) show it for programs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    pub(super) changes: Vec<Change>,
    pub(super) blockers: Vec<Blocker>,
    pub(super) notes: Vec<Note>,
    pub(super) applied: bool,
}

/// A plan in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The keyspace is as declared.
    InSync,
    /// There are changes to apply, or a declared option differs and is changed only when it is named.
    Pending,
    /// Something cannot be done safely, so nothing will be.
    Blocked,
}

/// One DDL statement.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The keyspace, table, view or type that it concerns, such as `shop.users` or `type shop.address`.
    pub object: String,
    /// What it does.
    pub kind: ChangeKind,
    /// The same as a sentence.
    pub summary: String,
    /// The statement, without a semicolon.
    pub cql: String,
    /// What to know before it runs.
    pub hazards: Vec<Hazard>,
}

/// What a [`Change`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the statement of that name")]
pub enum ChangeKind {
    CreateKeyspace,
    CreateType,
    AddField,
    CreateTable,
    AddColumns,
    CreateIndex,
    CreateView,
    AlterOption,
    Drop,
}

/// A risk of a change. It does not stop the change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hazard {
    /// Which risk.
    pub kind: HazardKind,
    /// What can happen, and what to do about it.
    pub detail: String,
}

/// The risks that a plan names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HazardKind {
    /// Building an index or a view reads the whole of an existing table.
    IndexBuild,
    /// An older version's plain write, such as `upsert`, replaces the value without the new field.
    FieldOverwritten,
    /// An older version's `upsert` gives the row a new lifetime, and leaves the new column with its old one.
    ColumnLeftBehind,
    /// A column that returns after a drop ignores every write whose timestamp is before the drop.
    DroppedBefore,
    /// Something new resembles something left over, so it may be a rename that leaves the data behind.
    PossibleRename,
    /// A lookup on an existing table finds nothing until it is filled.
    LookupNotFilled,
    /// What is dropped cannot be brought back, and a version that still uses it fails.
    Destructive,
}

/// A difference that cannot be removed safely.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Blocker {
    /// The keyspace, table, view or type that it concerns.
    pub object: String,
    /// Which rule it breaks.
    pub kind: BlockerKind,
    /// What is stored and what is declared.
    pub problem: String,
    /// What to do instead.
    pub remedy: String,
}

/// Why a plan is blocked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BlockerKind {
    /// The keyspace is missing and cannot be created.
    MissingKeyspace,
    /// A column or a field has another type.
    TypeChanged,
    /// The primary key has other columns, or the same in another order or direction.
    KeyChanged,
    /// A column is static on one side only.
    StaticChanged,
    /// A required column or field may be null in stored rows.
    NotFillable,
    /// A column that the snapshot's version requires would no longer be written.
    RequiredRemoved,
    /// A dropped column's name returns as something else.
    DroppedName,
    /// Something else already has the name.
    NameTaken,
    /// A view has another base table or another filter, or lacks a column.
    ViewChanged,
    /// Something depends on what would be dropped or extended.
    InUse,
    /// This server cannot do it in this keyspace.
    Unsupported,
    /// The struct declares a lifetime that its table lacks and has never had. Only starting a service or migrating is
    /// blocked by it: a plan notes it as [`Drift`](NoteKind::Drift).
    NewLifetime,
    /// Against a snapshot, something new may be something removed under another name, and the struct does not say.
    PossibleRename,
}

/// A difference that is left as it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The keyspace, table, view or type that it concerns.
    pub object: String,
    /// Which sort of difference.
    pub kind: NoteKind,
    /// The difference as a sentence.
    pub detail: String,
}

/// What a [`Note`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoteKind {
    /// Something stored is not declared, and stays.
    Kept,
    /// The replication or a table option differs from what is declared, so the plan is not in sync.
    Drift,
    /// This server or keyspace lacks something, and the rest works without it.
    Unsupported,
    /// A lookup has not been filled yet.
    LookupNotFilled,
    /// A field that the snapshot's version requires may now be written as null.
    NowOptional,
    /// `never_expires` was added or removed since the snapshot.
    ExpiryChanged,
    /// Something to drop does not exist.
    AlreadyGone,
}

impl Plan {
    /// Whether anything is left to do, and whether it can be done.
    pub fn status(&self) -> Status {
        match (self.is_blocked(), (self.applied || self.changes.is_empty()) && self.drifts() == 0) {
            (true, _) => Status::Blocked,
            (false, true) => Status::InSync,
            (false, false) => Status::Pending,
        }
    }

    /// Whether it has neither changes nor blockers. It may have notes, and so not be [in sync](Self::status).
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.blockers.is_empty()
    }

    /// Whether it has a blocker, so that none of it would be applied.
    pub fn is_blocked(&self) -> bool {
        !self.blockers.is_empty()
    }

    /// The statements to run, in order. In the plan that `migrate` returns, those that this call ran.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The differences that cannot be removed safely.
    pub fn blockers(&self) -> &[Blocker] {
        &self.blockers
    }

    /// The differences that are left as they are.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The hazards of all its changes.
    pub fn hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.changes.iter().flat_map(|change| &change.hazards)
    }

    /// How many declared options differ and are left as they are.
    pub(super) fn drifts(&self) -> usize {
        self.notes.iter().filter(|note| note.kind == NoteKind::Drift).count()
    }

    /// The plan itself if it is empty, or else the error that lists its blockers, or its changes after `remedy`.
    pub(super) fn require_empty(self, remedy: &str) -> Result<Self> {
        let plan = self.unblocked()?;
        if plan.is_empty() {
            return Ok(plan);
        }
        let pending = join(plan.changes.iter().map(|it| format!("{}: {}", it.object, it.summary)), "; ");
        Err(plan.into_error(format!("{remedy}: {pending}")))
    }

    /// The plan itself, or the error that explains its blockers.
    pub(super) fn unblocked(self) -> Result<Self> {
        if !self.is_blocked() {
            return Ok(self);
        }
        let each = self.blockers.iter().map(|Blocker { object, kind, problem, remedy }| match kind {
            BlockerKind::MissingKeyspace => format!("{problem}; {remedy}"),
            _ => format!("{object}: {problem}; {remedy}"),
        });
        let message = match self.blockers.len() {
            1 => join(each, ""),
            count => format!("the schema has {count} conflicts:\n  {}", join(each, "\n  ")),
        };
        Err(self.into_error(message))
    }

    pub(super) fn into_error(self, message: String) -> Error {
        Error::new(ErrorKind::Schema, message).with_detail(self)
    }
}

impl Change {
    /// Whether a running service can go wrong on ScyllaDB unless it knows of the change beforehand.
    pub(super) fn needs_notice(&self) -> bool {
        self.kind == ChangeKind::AddField || self.hazards.iter().any(|hazard| hazard.kind == HazardKind::IndexBuild)
    }

    pub(super) fn hazard(&mut self, kind: HazardKind, detail: impl Into<String>) -> &mut Self {
        self.hazards.push(Hazard { kind, detail: detail.into() });
        self
    }
}

impl Error {
    /// The plan that was blocked, or that [`SchemaMode::Verify`](super::SchemaMode::Verify) found pending.
    pub fn plan(&self) -> Option<&Plan> {
        self.detail()
    }
}
