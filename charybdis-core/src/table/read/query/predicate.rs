//! What a read asks of one column, in a form that both the server and the client can check.

use std::cmp::Ordering;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use smallvec::SmallVec;

use super::bounds::Bounds;
use super::markers;
use crate::codec::layout::{MAX_KEY_BYTES, unencodable};
use crate::codec::{Arg, Cells, Encoded, elements};
use crate::cql::read::{Operator, Relation, Select};
use crate::error::{Error, Result};
use crate::spec::{ColumnSpec, CqlType};

/// An encoded value.
pub(crate) type Operand = Vec<u8>;

#[derive(Clone)]
pub(crate) enum Predicate {
    /// The values are distinct and ascending.
    OneOf {
        values: SmallVec<Operand, 1>,
        or_null: bool,
    },
    Between(Bound<Operand>, Bound<Operand>),
    /// An element of a list or set, or a value of a map.
    Contains(Operand),
    ContainsKey(Operand),
    HasEntry(Operand, Operand),
}

pub(crate) fn refusal(column: &ColumnSpec, reason: impl std::fmt::Display) -> Error {
    Error::invalid(format!("column `{}`: {reason}", column.name))
}

/// Encodes a value of type `ty`, which is the column's or that of a part of it. `None` is null.
pub(crate) fn operand<V>(column: &ColumnSpec, ty: &CqlType, value: &dyn Arg<V>) -> Result<Option<Operand>> {
    let mut bytes = Vec::new();
    let encoded = value.encode_arg(ty, &mut bytes).map_err(|fault| unencodable(column, fault))?;
    Ok((encoded == Encoded::Value).then_some(bytes))
}

/// Encodes a value that cannot be null: the end of a range, or a part of a collection.
fn required_operand<V>(column: &ColumnSpec, ty: &CqlType, value: &dyn Arg<V>) -> Result<Operand> {
    let null = || refusal(column, "only `eq` and `is_in` can look for `None`");
    operand(column, ty, value)?.ok_or_else(null)
}

/// The types of a map's keys and values, or twice that of the elements of a list or set.
fn part_types(ty: &CqlType) -> (&CqlType, &CqlType) {
    match ty {
        CqlType::Map(key, value) => (key, value),
        CqlType::List(item) | CqlType::Set(item) => (item, item),
        other => (other, other),
    }
}

/// Whether a collection has an entry with this key and this element, as far as they are given.
fn holds(ty: &CqlType, collection: &[u8], key: Option<&Operand>, element: Option<&Operand>) -> bool {
    let (key_type, element_type) = part_types(ty);
    let fits = |ty: &CqlType, wanted: Option<&Operand>, part: Option<&&[u8]>| {
        wanted.is_none_or(|wanted| part.is_some_and(|part| ty.compare(part, wanted).is_eq()))
    };
    let parts = elements::split(ty, collection).unwrap_or_default();
    let mut entries = parts.chunks(elements::entry_len(ty));
    entries.any(|entry| fits(key_type, key, entry.first()) && fits(element_type, element, entry.last()))
}

impl Predicate {
    pub(crate) fn equal(value: &[u8]) -> Self {
        Self::OneOf { values: [value.to_vec()].into(), or_null: false }
    }

    pub(crate) fn one_of<V>(column: &ColumnSpec, args: impl IntoIterator<Item = impl Arg<V>>) -> Result<Self> {
        let (mut values, mut or_null) = (SmallVec::<Operand, 1>::new(), false);
        for arg in args {
            // The server stores an empty unfrozen collection as null.
            let is_stored = |value: &Operand| column.frozen || !column.ty.is_collection() || value != elements::EMPTY;
            match operand(column, &column.ty, &arg)?.filter(is_stored) {
                Some(value) => values.push(value),
                None => or_null = true,
            }
        }
        values.sort_by(|a, b| column.ty.compare(a, b));
        values.dedup_by(|a, b| column.ty.compare(a, b).is_eq());
        Ok(Self::OneOf { values, or_null })
    }

    pub(crate) fn between<V>(column: &ColumnSpec, range: &impl Bounds<V>) -> Result<Self> {
        let encode = |end: Bound<&dyn Arg<V>>| {
            Result::<_>::Ok(match end {
                Included(value) => Included(required_operand(column, &column.ty, value)?),
                Excluded(value) => Excluded(required_operand(column, &column.ty, value)?),
                Unbounded => Unbounded,
            })
        };
        let (low, high) = range.ends();
        Ok(Self::Between(encode(low)?, encode(high)?))
    }

    pub(crate) fn contains<V>(column: &ColumnSpec, element: &dyn Arg<V>) -> Result<Self> {
        required_operand(column, part_types(&column.ty).1, element).map(Self::Contains)
    }

    pub(crate) fn contains_key<K>(column: &ColumnSpec, key: &dyn Arg<K>) -> Result<Self> {
        required_operand(column, part_types(&column.ty).0, key).map(Self::ContainsKey)
    }

    pub(crate) fn has_entry<K, V>(column: &ColumnSpec, key: &dyn Arg<K>, value: &dyn Arg<V>) -> Result<Self> {
        let (key_type, value_type) = part_types(&column.ty);
        Ok(Self::HasEntry(required_operand(column, key_type, key)?, required_operand(column, value_type, value)?))
    }

    /// Refuses values that are too long for a key, and with that for an index.
    pub(crate) fn check_fits_key(&self, column: &ColumnSpec) -> Result<()> {
        let end = |end: &Bound<Operand>| if let Included(value) | Excluded(value) = end { value.len() } else { 0 };
        let longest = match self {
            Self::OneOf { values, .. } => values.iter().map(Vec::len).max().unwrap_or(0),
            Self::Between(low, high) => end(low).max(end(high)),
            Self::Contains(value) | Self::ContainsKey(value) => value.len(),
            Self::HasEntry(key, value) => key.len() + value.len(),
        };
        match longest <= MAX_KEY_BYTES {
            true => Ok(()),
            false => Err(refusal(column, format_args!("the value is over the limit of {MAX_KEY_BYTES} bytes"))),
        }
    }

    /// Whether a value of type `ty` passes.
    pub(crate) fn accepts(&self, ty: &CqlType, value: Option<&[u8]>) -> bool {
        let Some(value) = value else {
            return matches!(self, Self::OneOf { or_null: true, .. } | Self::Between(Unbounded, Unbounded));
        };
        match self {
            Self::OneOf { values, .. } => values.binary_search_by(|each| ty.compare(each, value)).is_ok(),
            Self::Between(low, high) => ty.lies_between(value, low, high),
            Self::Contains(element) => holds(ty, value, None, Some(element)),
            Self::ContainsKey(key) => holds(ty, value, Some(key), None),
            Self::HasEntry(key, element) => holds(ty, value, Some(key), Some(element)),
        }
    }

    /// The same as a range, if it is one or a single value.
    pub(crate) fn to_range(&self) -> Option<Self> {
        match self {
            Self::OneOf { values, or_null: false } if let [only] = &values[..] => {
                Some(Self::Between(Included(only.clone()), Included(only.clone())))
            }
            Self::Between(..) => Some(self.clone()),
            _ => None,
        }
    }

    /// What passes both this list or range and lies strictly between two values.
    pub(crate) fn narrowed(mut self, ty: &CqlType, above: Option<&[u8]>, below: Option<&[u8]>) -> Self {
        for (limit, side) in [(above, Ordering::Greater), (below, Ordering::Less)] {
            let Some(limit) = limit else { continue };
            match &mut self {
                Self::OneOf { values, .. } => values.retain(|value| ty.compare(value, limit) == side),
                Self::Between(low, high) => {
                    let end = if side == Ordering::Greater { low } else { high };
                    if !matches!(end, Included(own) | Excluded(own) if ty.compare(own, limit) == side) {
                        *end = Excluded(limit.to_vec());
                    }
                }
                Self::Contains(_) | Self::ContainsKey(_) | Self::HasEntry(..) => {}
            }
        }
        self
    }

    /// Adds the predicate to a statement. It must not accept null.
    pub(crate) fn send(&self, column: usize, shape: &mut Select, bound: &mut Cells) {
        let mut relate = |operator, operands: &[&Operand]| {
            shape.relations.push(Relation::Column(column, operator));
            bound.extend(operands.iter().map(|operand| Some(operand.as_slice())));
        };
        match self {
            Self::OneOf { values, .. } => send_one_of(column, values, shape, bound),
            Self::Between(low, high) => {
                for (end, inclusive, exclusive) in
                    [(low, Operator::Ge, Operator::Gt), (high, Operator::Le, Operator::Lt)]
                {
                    match end {
                        Included(value) => relate(inclusive, &[value]),
                        Excluded(value) => relate(exclusive, &[value]),
                        Unbounded => {}
                    }
                }
            }
            Self::Contains(element) => relate(Operator::Contains, &[element]),
            Self::ContainsKey(key) => relate(Operator::ContainsKey, &[key]),
            Self::HasEntry(key, value) => relate(Operator::Entry, &[key, value]),
        }
    }
}

/// Adds `column = ?` for one value, and `column IN ?` for several.
pub(crate) fn send_one_of(column: usize, values: &[Operand], shape: &mut Select, bound: &mut Cells) {
    if let [only] = values {
        shape.relations.push(Relation::Column(column, Operator::Eq));
        bound.push(Some(only));
        return;
    }
    shape.relations.push(Relation::Column(column, Operator::In));
    markers::push_list(bound, values.iter().map(Vec::as_slice));
}
