//! The changes that a patch makes to single columns.

use std::borrow::Cow;
use std::cmp::Ordering;

use crate::codec::layout::unencodable;
use crate::codec::{Arg, AsRead, Cells, CqlValue, Encoded, Layout, ValueError, elements};
use crate::cql::write::EditOp;
use crate::error::{Error, Result};
use crate::spec::{ColumnSpec, CqlType};

/// At most one whole value, or one edit of each kind, for each column.
#[derive(Debug, Default)]
pub(crate) struct Edits {
    /// The columns that get a whole value, each with its one cell.
    assigned: Vec<(usize, Cells)>,
    /// Sorted, so that the order of the calls makes no new statement text.
    partial: Vec<Edit>,
    /// Whether the changes came from data, such as a delta or an iterator, so that having none is no mistake.
    pub may_be_empty: bool,
}

#[derive(Debug)]
pub(crate) struct Edit {
    pub column: usize,
    pub op: EditOp,
    /// A collection, or a counter's step.
    pub operand: Vec<u8>,
    /// For the elements of a list or set, or the keys of a map.
    as_read: AsRead,
}

fn conflict(column: &ColumnSpec, what: &str) -> Error {
    Error::invalid(format!("column `{}`: one write cannot {what}", column.name))
}

/// The type of an edit's operand, and how many of its parts make one element.
fn operand_type(ty: &CqlType, op: EditOp) -> (CqlType, usize) {
    match ty {
        CqlType::Map(key, _) if op == EditOp::Remove => (CqlType::Set(key.clone()), 1),
        CqlType::Map(..) => (ty.clone(), 2),
        _ => (ty.clone(), 1),
    }
}

/// The type by which a collection's elements are told apart.
fn identity_type(ty: &CqlType) -> &CqlType {
    match ty {
        CqlType::List(item) | CqlType::Set(item) | CqlType::Map(item, _) => item,
        other => other,
    }
}

impl Edit {
    fn parts(&self, ty: &CqlType) -> Result<Vec<&[u8]>, ValueError> {
        elements::split(&operand_type(ty, self.op).0, &self.operand)
    }

    pub(crate) fn removes_from_list(&self, ty: &CqlType) -> bool {
        self.op == EditOp::Remove && matches!(ty, CqlType::List(_))
    }

    pub(crate) fn has_mapped_address(&self, ty: &CqlType) -> bool {
        operand_type(ty, self.op).0.has_mapped_address(&self.operand)
    }

    /// Whether the server could miss an element or key that reads as equal. In a list it goes by the bytes.
    fn needs_stored(&self, ty: &CqlType) -> bool {
        (self.as_read.may_differ() && matches!(self.op, EditOp::Add | EditOp::Remove))
            || (self.removes_from_list(ty) && ty.has_several_encodings())
    }

    /// The operand to send to a column that stores `stored`. It names each element or key by the bytes that are stored
    /// for it, and keeps the undeclared fields of the map values that it replaces.
    pub(crate) fn operand_for(&self, layout: &Layout, stored: Option<&[u8]>) -> Result<Cow<'_, [u8]>> {
        let (spec, mut operand) = (&layout.columns()[self.column], Cow::Borrowed(&self.operand[..]));
        let Some(stored) = stored else { return Ok(operand) };
        if self.needs_stored(&spec.ty) {
            operand = self.in_stored_encodings(&spec.ty, stored).map_err(|fault| unencodable(spec, fault))?.into();
        }
        if self.op == EditOp::Add && matches!(&spec.ty, CqlType::Map(_, value) if value.holds_udt()) {
            operand = layout.keep_unknown_fields(self.column, &operand, stored)?.into();
        }
        Ok(operand)
    }

    fn in_stored_encodings(&self, collection: &CqlType, stored: &[u8]) -> Result<Vec<u8>, ValueError> {
        let (identity, (ty, width)) = (identity_type(collection), operand_type(collection, self.op));
        let stored = elements::split(collection, stored)?.into_iter().step_by(elements::entry_len(collection));
        let mut known: Vec<_> = stored.map(|encoding| (self.as_read.apply(identity, encoding), encoding)).collect();
        known.sort_by(|a, b| identity.compare(&a.0, &b.0).then(a.1.cmp(b.1)));
        known.dedup_by_key(|(_, encoding)| *encoding);
        let mut parts = Vec::new();
        for entry in self.parts(collection)?.chunks_exact(width) {
            let before = |side| known.partition_point(|(read, _)| identity.compare(read, entry[0]) <= side);
            let equal = &known[before(Ordering::Less)..before(Ordering::Equal)];
            let given = (equal.is_empty() || self.op == EditOp::Remove).then_some(entry[0]);
            for encoding in equal.iter().map(|(_, encoding)| *encoding).chain(given) {
                parts.push(encoding);
                parts.extend(&entry[1..]);
            }
        }
        Ok(elements::join(&ty, parts))
    }
}

impl Edits {
    pub(crate) fn is_empty(&self) -> bool {
        self.assigned.is_empty() && self.partial.is_empty()
    }

    pub(crate) fn assigned(&self, column: usize) -> Option<Option<&[u8]>> {
        self.assigned.iter().find(|(assigned, _)| *assigned == column).map(|(_, value)| value.get(0))
    }

    pub(crate) fn assigned_bytes(&self) -> usize {
        self.assigned.iter().map(|(_, value)| value.byte_len()).sum()
    }

    pub(crate) fn lengthen_a_list(&self) -> bool {
        self.partial.iter().any(|edit| matches!(edit.op, EditOp::Append | EditOp::Prepend))
    }

    pub(crate) fn change_a_collection(&self) -> bool {
        self.partial.iter().any(|edit| edit.op != EditOp::Increment)
    }

    /// Whether any edit must name its elements by the bytes that are stored.
    pub(crate) fn need_stored(&self, layout: &Layout) -> bool {
        self.partial.iter().any(|edit| edit.needs_stored(&layout.columns()[edit.column].ty))
    }

    pub(crate) fn of(&self, column: usize) -> impl Iterator<Item = &Edit> + Clone {
        self.partial.iter().filter(move |edit| edit.column == column)
    }

    /// Gives a column a whole value.
    pub(crate) fn set<V>(&mut self, layout: &Layout, column: usize, value: &impl Arg<V>) -> Result<()> {
        let mut cell = Cells::default();
        layout.encode_value(column, value, &mut cell)?;
        self.assign(layout, column, cell)
    }

    /// Makes a column null.
    pub(crate) fn clear(&mut self, layout: &Layout, column: usize) -> Result<()> {
        self.assign(layout, column, Cells::from_iter([None]))
    }

    fn assign(&mut self, layout: &Layout, column: usize, cell: Cells) -> Result<()> {
        if self.assigned(column).is_some() || self.of(column).next().is_some() {
            return Err(conflict(&layout.columns()[column], "set it and change it again"));
        }
        self.assigned.push((column, cell));
        Ok(())
    }

    /// Adds to a counter.
    pub(crate) fn increment(&mut self, layout: &Layout, column: usize, step: i64) -> Result<()> {
        if self.of(column).next().is_some() {
            return Err(conflict(&layout.columns()[column], "increment it twice"));
        }
        let operand = step.to_be_bytes().to_vec();
        self.insert(Edit { column, op: EditOp::Increment, operand, as_read: AsRead::default() });
        Ok(())
    }

    /// Edits a collection. `encode` supplies the elements; for a put in a map, each key and then its value.
    pub(crate) fn edit(
        &mut self,
        layout: &Layout,
        column: usize,
        op: EditOp,
        encode: impl FnOnce(&mut ElementEncoder<'_>) -> Result<(), ValueError>,
    ) -> Result<()> {
        let spec = &layout.columns()[column];
        let mut encoder = ElementEncoder { collection: &spec.ty, parts: Cells::default(), as_read: AsRead::default() };
        encode(&mut encoder).map_err(|fault| unencodable(spec, fault))?;
        self.may_be_empty = true;
        if encoder.parts.len() == 0 {
            return Ok(());
        }
        if self.assigned(column).is_some() {
            return Err(conflict(spec, "set it and change it again"));
        }
        let earlier = self.partial.iter().position(|edit| (edit.column, edit.op) == (column, op));
        let earlier = earlier.map(|index| self.partial.remove(index));
        let (ty, _) = operand_type(&spec.ty, op);
        let mut parts =
            earlier.as_ref().map_or(Ok(Vec::new()), |edit| edit.parts(&spec.ty)).map_err(|f| unencodable(spec, f))?;
        let index = if op == EditOp::Prepend { 0 } else { parts.len() };
        parts.splice(index..index, encoder.parts.iter().flatten());
        self.insert(Edit { column, op, operand: elements::join(&ty, parts), as_read: encoder.as_read });
        self.check_overlap(spec, column)
    }

    fn insert(&mut self, edit: Edit) {
        let index = self.partial.partition_point(|other| (other.column, other.op) < (edit.column, edit.op));
        self.partial.insert(index, edit);
    }

    /// One statement has one timestamp, so it cannot say whether an element was added or removed first.
    fn check_overlap(&self, spec: &ColumnSpec, column: usize) -> Result<()> {
        let Some(removal) = self.of(column).find(|edit| edit.op == EditOp::Remove) else { return Ok(()) };
        let removed = Removed::new(&spec.ty, removal.parts(&spec.ty).map_err(|fault| unencodable(spec, fault))?);
        for addition in self.of(column).filter(|edit| edit.op != EditOp::Remove) {
            let parts = addition.parts(&spec.ty).map_err(|fault| unencodable(spec, fault))?;
            if parts.iter().step_by(operand_type(&spec.ty, addition.op).1).any(|part| removed.contains(part)) {
                return Err(conflict(spec, "add and remove the same element"));
            }
        }
        Ok(())
    }

    /// What the server would make of a stored collection under this column's edits.
    pub(crate) fn applied_to(&self, layout: &Layout, column: usize, stored: &[u8]) -> Result<Vec<u8>> {
        let spec = &layout.columns()[column];
        let operands = self.of(column).map(|edit| Ok((edit.op, edit.operand_for(layout, Some(stored))?)));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let apply = || {
            let mut parts = elements::split(&spec.ty, stored)?;
            for (op, operand) in &operands {
                let given = elements::split(&operand_type(&spec.ty, *op).0, operand)?;
                match op {
                    EditOp::Prepend => drop(parts.splice(0..0, given)),
                    EditOp::Remove => {
                        let (removed, entries) =
                            (Removed::new(&spec.ty, given), parts.chunks_exact(elements::entry_len(&spec.ty)));
                        parts = entries.filter(|entry| !removed.contains(entry[0])).flatten().copied().collect();
                    }
                    _ => parts.extend(given),
                }
            }
            Ok(elements::join(&spec.ty, parts))
        };
        apply().map_err(|fault| unencodable(spec, fault))
    }
}

/// The elements that an edit removes, sorted for searching.
struct Removed<'a>(&'a CqlType, Vec<&'a [u8]>);

impl<'a> Removed<'a> {
    fn new(collection: &'a CqlType, mut parts: Vec<&'a [u8]>) -> Self {
        let identity = identity_type(collection);
        parts.sort_by(|a, b| identity.compare(a, b));
        Self(identity, parts)
    }

    fn contains(&self, element: &[u8]) -> bool {
        self.1.binary_search_by(|removed| self.0.compare(removed, element)).is_ok()
    }
}

/// Takes the elements of one edit.
pub(crate) struct ElementEncoder<'a> {
    collection: &'a CqlType,
    parts: Cells,
    as_read: AsRead,
}

impl ElementEncoder<'_> {
    /// Takes an element of a list or set, or a key of a map.
    pub(crate) fn element<V: CqlValue>(&mut self, element: &impl Arg<V>) -> Result<(), ValueError> {
        self.as_read = AsRead::of::<V>(identity_type(self.collection));
        self.push(identity_type(self.collection), element)
    }

    /// Takes the value for the map key before it.
    pub(crate) fn value<V>(&mut self, value: &impl Arg<V>) -> Result<(), ValueError> {
        let CqlType::Map(_, ty) = self.collection else { return Err(ValueError::new("it is not a map")) };
        self.push(ty, value)
    }

    /// Refuses a map's entries if two of the keys are stored as one.
    pub(crate) fn require_distinct_keys(&self) -> Result<(), ValueError> {
        elements::join_distinct(self.collection, &self.parts.iter().flatten().collect::<Vec<_>>()).map(drop)
    }

    fn push<V>(&mut self, ty: &CqlType, part: &impl Arg<V>) -> Result<(), ValueError> {
        self.parts.push_with(|out| match part.encode_arg(ty, out)? {
            Encoded::Null => Err(ValueError::new("a collection cannot hold a null")),
            Encoded::Value => Ok(Encoded::Value),
        })
    }
}
