//! Carries the fields of user-defined types that a struct does not declare from a stored value into its replacement.

use super::layout::{Layout, unencodable};
use super::wire::{self, Reader};
use super::{ValueError, elements};
use crate::error::Result;
use crate::spec::CqlType;

impl Layout {
    /// A column's new value, with the undeclared fields of the stored one at every depth.
    pub(crate) fn keep_unknown_fields(&self, column: usize, new: &[u8], stored: &[u8]) -> Result<Vec<u8>> {
        let spec = self.column(column)?;
        let types = Types { declared: &self.declared_types[column], server: &spec.ty };
        types.merge(new, Some(stored)).map_err(|fault| unencodable(spec, fault))
    }
}

/// One type as the struct declares it, and as the server had it when the table was opened.
#[derive(Clone, Copy)]
struct Types<'a> {
    declared: &'a CqlType,
    server: &'a CqlType,
}

type Merged = Result<Vec<u8>, ValueError>;

impl<'a> Types<'a> {
    fn parts(self) -> Vec<Self> {
        let pairs = self.declared.parts().into_iter().zip(self.server.parts());
        pairs.map(|(declared, server)| Self { declared, server }).collect()
    }

    /// The declared fields of `new` and the other fields of `stored`. With nothing stored, the others are null.
    fn merge(self, new: &[u8], stored: Option<&[u8]>) -> Merged {
        match (self.declared, self.server) {
            (CqlType::Udt(declared), CqlType::Udt(server)) => {
                let fields = server.fields.iter().map(|field| {
                    let declared = declared.fields.iter().find(|declared| declared.name == field.name)?;
                    Some(Self { declared: &declared.ty, server: &field.ty })
                });
                merge_fields(fields, new, stored)
            }
            _ if !self.declared.holds_udt() => Ok(new.to_vec()),
            (CqlType::Tuple(_), _) => merge_fields(self.parts().into_iter().map(Some), new, stored),
            (CqlType::List(_) | CqlType::Set(_) | CqlType::Map(..), _) => self.merge_collection(new, stored),
            // A type in a vector cannot gain fields.
            _ => Ok(new.to_vec()),
        }
    }

    fn merge_collection(self, new: &[u8], stored: Option<&[u8]>) -> Merged {
        let parts = self.parts();
        let Some(&identity) = parts.first() else { return Ok(new.to_vec()) };
        let (new, stored) =
            (elements::split(self.server, new)?, elements::split(self.server, stored.unwrap_or(elements::EMPTY))?);
        let (new, stored): (Vec<_>, Vec<_>) = (new.chunks(parts.len()).collect(), stored.chunks(parts.len()).collect());
        let mut sources = identity.equal_entries(&new, &stored)?;
        if matches!(self.server, CqlType::List(_)) {
            pair_list_elements(&mut sources, stored.len());
        }
        let mut merged = Vec::new();
        for (entry, sources) in new.iter().zip(sources) {
            let unmatched = sources.is_empty().then_some(None);
            for source in sources.into_iter().map(|index| Some(stored[index])).chain(unmatched) {
                for (part, types) in parts.iter().enumerate() {
                    merged.push(types.merge(entry[part], source.map(|source| source[part]))?);
                }
            }
        }
        Ok(elements::join(self.server, merged))
    }

    /// For each new entry, the indexes of the stored ones whose element or key has the same declared fields.
    fn equal_entries(self, new: &[&[&[u8]]], stored: &[&[&[u8]]]) -> Result<Vec<Vec<usize>>, ValueError> {
        let declared_part = |entry: &&[&[u8]]| self.merge(entry[0], None);
        let mut known: Vec<_> =
            stored.iter().map(declared_part).collect::<Result<Vec<_>, _>>()?.into_iter().zip(0..).collect();
        known.sort_by(|a, b| self.server.compare(&a.0, &b.0));
        let equal_to = |entry| {
            let sought = declared_part(entry)?;
            let from = known.partition_point(|(value, _)| self.server.compare(value, &sought).is_lt());
            let equal = known[from..].iter().take_while(|(value, _)| self.server.compare(value, &sought).is_eq());
            Ok(equal.map(|(_, index)| *index).collect())
        };
        new.iter().map(equal_to).collect()
    }
}

/// Narrows each new element's equal stored elements to one that no other has. If nothing was removed or moved, an
/// element without an equal was changed in its position, and takes the stored element there.
fn pair_list_elements(sources: &mut [Vec<usize>], stored_len: usize) {
    let mut is_taken = vec![false; stored_len];
    let in_position: Vec<_> = sources.iter().enumerate().map(|(index, equal)| equal.contains(&index)).collect();
    is_taken.iter_mut().zip(&in_position).for_each(|(taken, in_position)| *taken = *in_position);
    let mut has_moved = sources.len() < stored_len;
    for (index, equal) in sources.iter_mut().enumerate() {
        let moved_from = equal.iter().copied().find(|source| !in_position[index] && !is_taken[*source]);
        if let Some(source) = moved_from {
            (is_taken[source], has_moved) = (true, true);
        }
        *equal = moved_from.or(in_position[index].then_some(index)).into_iter().collect();
    }
    if !has_moved {
        sources.iter_mut().zip(0..stored_len).for_each(|(source, index)| *source = vec![index]);
    }
}

/// Merges a tuple or a user-defined type. `fields` has `None` for each field that the struct does not declare.
fn merge_fields<'a>(fields: impl Iterator<Item = Option<Types<'a>>>, new: &[u8], stored: Option<&[u8]>) -> Merged {
    let (mut new, mut stored, mut out) = (Reader(new), Reader(stored.unwrap_or_default()), Vec::new());
    for types in fields {
        let (new, stored) = (new.field()?, stored.field()?);
        let merged = match types {
            Some(types) => new.map(|new| types.merge(new, stored)).transpose()?,
            None => stored.map(<[u8]>::to_vec),
        };
        out.extend(merged.as_ref().map_or(Ok((-1_i32).to_be_bytes()), |bytes| wire::length(bytes.len()))?);
        out.extend(merged.unwrap_or_default());
    }
    // The fields that were added since the table was opened.
    out.extend_from_slice(stored.0);
    Ok(out)
}
