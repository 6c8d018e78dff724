//! Reads and writes a delta as a map of field names, refusing what a patch must not hold.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::codec::Shape;
use crate::codec::json_check::RequireReadable;

/// The part of a delta's `Deserialize` that depends on its fields.
pub trait ReadDelta<'de>: Default {
    /// The names of the fields that a patch may hold.
    const NAMES: &'static [&'static str];
    /// The names of the key's fields.
    const KEYS: &'static [&'static str];

    /// Reads the value of the field at this index in `NAMES`.
    fn read<A: MapAccess<'de>>(&mut self, field: usize, map: &mut A) -> Result<(), A::Error>;
}

/// One field's change, as it is written.
pub struct WrittenChange<'a, C> {
    pub name: &'static str,
    pub shape: Shape,
    pub change: &'a C,
}

impl<C: Serialize> Serialize for WrittenChange<'_, C> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // JSON writes a NaN or an infinity as `null`, which in a delta clears the field.
        if (self.shape.has_float || self.shape.has_json) && serializer.is_human_readable() {
            let refusal =
                |reason| ser::Error::custom(format_args!("field `{}` would not read back: {reason}", self.name));
            self.change.serialize(RequireReadable::default()).map_err(refusal)?;
        }
        // It is read as an `Option`, which some formats store differently.
        serializer.serialize_some(self.change)
    }
}

/// Reads a delta.
pub fn deserialize_delta<'de, T: ReadDelta<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_map(DeltaVisitor(PhantomData))
}

/// Reads one field's change. `cleared` gives what a null stands for, unless the field is required.
pub fn read_change<'de, C: Deserialize<'de>, A: MapAccess<'de>>(
    map: &mut A,
    name: &str,
    cleared: impl FnOnce() -> Option<C>,
) -> Result<C, A::Error> {
    let change = map.next_value::<Option<C>>()?.or_else(cleared);
    change.ok_or_else(|| Error::custom(format_args!("field `{name}` is required, so it cannot be null")))
}

struct DeltaVisitor<T>(PhantomData<T>);

impl<'de, T: ReadDelta<'de>> Visitor<'de> for DeltaVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with the fields to change")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let (mut delta, mut seen) = (T::default(), Vec::new());
        while let Some(name) = map.next_key::<String>()? {
            if T::KEYS.contains(&name.as_str()) {
                return Err(Error::custom(format_args!("field `{name}` is part of the key, so it cannot be changed")));
            }
            let field = T::NAMES.iter().position(|known| *known == name);
            let field = field.ok_or_else(|| Error::unknown_field(&name, T::NAMES))?;
            if seen.contains(&field) {
                return Err(Error::duplicate_field(T::NAMES[field]));
            }
            seen.push(field);
            delta.read(field, &mut map)?;
        }
        Ok(delta)
    }
}
