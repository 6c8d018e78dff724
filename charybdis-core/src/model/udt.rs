//! What the `Udt` and `CqlValue` derives call. A struct's fields are matched to the server's by name.

use std::sync::Arc;

use super::declared::Declared;
use crate::codec::value::{required, scalars};
use crate::codec::wire::Reader;
use crate::codec::{CqlValue, Encoded, Shape, ValueError, wire};
use crate::spec::{CqlType, FieldSpec, UdtSpec};

/// The shape of a struct with these fields. Their flaws are left out, since the derive reports those on the fields.
pub const fn udt_shape(fields: &[Declared]) -> Shape {
    let (mut shape, mut rest) = (Shape::UDT, fields);
    while let [field, later @ ..] = rest {
        shape.has_duration |= field.shape.has_duration;
        shape.has_json |= field.shape.has_json;
        shape.has_float |= field.shape.has_float;
        rest = later;
    }
    shape
}

/// The type of a struct with these fields.
pub fn udt_type(name: &str, fields: &[Declared], removed: &[&str]) -> CqlType {
    let removed = removed.iter().map(|&name| name.to_owned()).collect();
    CqlType::Udt(Arc::new(UdtSpec { removed, ..UdtSpec::new(name, fields.iter().map(Declared::field)) }))
}

#[inline]
fn stored_fields(ty: &CqlType) -> Result<&[FieldSpec], ValueError> {
    if let CqlType::Udt(udt) = ty { Ok(&udt.fields) } else { Err(ValueError::wrong_type("a struct", ty)) }
}

/// Finds the struct's field for the server's field at `stored_index`, which is most often its index too.
#[inline]
fn position(fields: &[Declared], stored_index: usize, stored: &FieldSpec) -> Option<usize> {
    if fields.get(stored_index).is_some_and(|field| field.name == stored.name) {
        return Some(stored_index);
    }
    fields.iter().position(|field| field.name == stored.name)
}

#[cold]
fn not_on_server(fields: &[Declared], ty: &CqlType) -> ValueError {
    let stored = stored_fields(ty).unwrap_or_default();
    let missing = fields.iter().find(|field| stored.iter().all(|stored| stored.name != field.name));
    let name = missing.map_or("", |field| field.name);
    ValueError::new(format!("the server's type {ty} has no field `{name}`; migrate the schema first"))
}

/// Appends a struct. `encode` appends its field of that index. A field that only the server has is null.
#[inline]
pub fn encode_udt(
    fields: &[Declared],
    ty: &CqlType,
    out: &mut Vec<u8>,
    encode: impl Fn(usize, &CqlType, &mut Vec<u8>) -> Result<Encoded, ValueError>,
) -> Result<Encoded, ValueError> {
    let mut written = 0;
    for (stored_index, stored) in stored_fields(ty)?.iter().enumerate() {
        let index = position(fields, stored_index, stored);
        written += usize::from(index.is_some());
        wire::put_part(out, |out| index.map_or(Ok(Encoded::Null), |index| encode(index, &stored.ty, out)))
            .map_err(|fault| fault.in_field(&stored.name))?;
    }
    if written < fields.len() { Err(not_on_server(fields, ty)) } else { Ok(Encoded::Value) }
}

/// What is stored for one field of a struct.
#[derive(Clone, Copy)]
pub struct StoredField<'a> {
    name: &'a str,
    ty: &'a CqlType,
    bytes: Option<&'a [u8]>,
}

impl StoredField<'_> {
    #[inline]
    pub fn is_null(self) -> bool {
        self.bytes.is_none()
    }

    #[inline]
    pub(crate) fn decode<V: CqlValue>(self) -> Result<V, ValueError> {
        V::decode(self.ty, self.bytes).map_err(|fault| fault.in_field(self.name))
    }
}

/// Takes a stored value apart, into the order of the struct's fields.
#[inline]
pub fn split_udt<'a, const N: usize>(
    fields: &[Declared; N],
    ty: &'a CqlType,
    bytes: Option<&'a [u8]>,
) -> Result<[StoredField<'a>; N], ValueError> {
    let mut reader = Reader(required(bytes)?);
    let (mut parts, mut found) = ([StoredField { name: "", ty, bytes: None }; N], 0);
    for (stored_index, stored) in stored_fields(ty)?.iter().enumerate() {
        let bytes = stored.ty.present(reader.field()?);
        if let Some(part) = position(fields, stored_index, stored).and_then(|index| parts.get_mut(index)) {
            *part = StoredField { name: &stored.name, ty: &stored.ty, bytes };
            found += 1;
        }
    }
    if found < N { Err(not_on_server(fields, ty)) } else { Ok(parts) }
}

/// Appends the text of an enum's variant.
#[inline]
pub fn encode_variant(text: &str, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
    scalars::encode_text(text, &CqlType::Text, out)
}

/// Reads the text of an enum's variant.
#[inline]
pub fn decode_variant(bytes: Option<&[u8]>) -> Result<&str, ValueError> {
    scalars::text(required(bytes)?)
}
