//! CQL types as a tree.

use std::fmt;
use std::sync::Arc;

use super::name::Quoted;
use super::table::WhenNull;

/// The most dimensions that ScyllaDB accepts.
pub(crate) const MAX_DIMENSIONS: usize = 16_000;

/// The type of a column or a field.
///
/// Everything nested in another type is frozen, so only a column says whether it is: see
/// [`ColumnSpec::frozen`](super::ColumnSpec::frozen). `Display` gives the type in DDL syntax.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the CQL type of that name")]
pub enum CqlType {
    Ascii,
    BigInt,
    Blob,
    Boolean,
    Counter,
    Date,
    Decimal,
    Double,
    Duration,
    Float,
    Inet,
    Int,
    SmallInt,
    Text,
    Time,
    Timestamp,
    TimeUuid,
    TinyInt,
    Uuid,
    VarInt,
    List(Box<CqlType>),
    Set(Box<CqlType>),
    Map(Box<CqlType>, Box<CqlType>),
    Tuple(Vec<CqlType>),
    Vector(Box<CqlType>, u16),
    Udt(Arc<UdtSpec>),
}

/// A user-defined type.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct UdtSpec {
    /// Its name in the keyspace.
    pub name: String,
    /// Its fields, in the order in which a value stores them.
    pub fields: Vec<FieldSpec>,
    /// The fields that an earlier version had and that no field here is a new name for.
    pub removed: Vec<String>,
}

/// A field of a user-defined type.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldSpec {
    /// Its name in the type.
    pub name: String,
    /// Its type.
    pub ty: CqlType,
    /// What a stored null reads as.
    pub when_null: WhenNull,
}

impl UdtSpec {
    /// Describes a type.
    pub fn new(name: impl Into<String>, fields: impl IntoIterator<Item = FieldSpec>) -> Self {
        Self { name: name.into(), fields: fields.into_iter().collect(), removed: Vec::new() }
    }
}

impl FieldSpec {
    /// Describes a field that may be null.
    pub fn new(name: impl Into<String>, ty: CqlType) -> Self {
        Self { name: name.into(), ty, when_null: WhenNull::Empty }
    }
}

impl CqlType {
    /// The types without parameters, under their CQL names.
    pub(crate) const NATIVE: [(&'static str, CqlType); 20] = [
        ("ascii", Self::Ascii),
        ("bigint", Self::BigInt),
        ("blob", Self::Blob),
        ("boolean", Self::Boolean),
        ("counter", Self::Counter),
        ("date", Self::Date),
        ("decimal", Self::Decimal),
        ("double", Self::Double),
        ("duration", Self::Duration),
        ("float", Self::Float),
        ("inet", Self::Inet),
        ("int", Self::Int),
        ("smallint", Self::SmallInt),
        ("text", Self::Text),
        ("time", Self::Time),
        ("timestamp", Self::Timestamp),
        ("timeuuid", Self::TimeUuid),
        ("tinyint", Self::TinyInt),
        ("uuid", Self::Uuid),
        ("varint", Self::VarInt),
    ];

    /// Whether this is a list, a set or a map.
    #[inline]
    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_) | Self::Map(..))
    }

    /// Whether the type has both a frozen and an unfrozen form.
    #[inline]
    pub(crate) fn is_freezable(&self) -> bool {
        self.is_collection() || matches!(self, Self::Udt(_))
    }

    /// The types directly inside this one.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(item) | Self::Set(item) | Self::Vector(item, _) => vec![item],
            Self::Map(key, value) => vec![key, value],
            Self::Tuple(items) => items.iter().collect(),
            Self::Udt(udt) => udt.fields.iter().map(|field| &field.ty).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the type, or any type inside it, passes a test.
    pub(crate) fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.holds(test))
    }

    pub(crate) fn holds_udt(&self) -> bool {
        self.holds(&|ty| matches!(ty, Self::Udt(_)))
    }

    /// Whether equal values can differ in their bytes: a decimal by its scale, a NaN by its sign, and a user-defined
    /// type by the fields that it had when the value was written.
    pub(crate) fn has_several_encodings(&self) -> bool {
        self.holds(&|ty| matches!(ty, Self::Decimal | Self::Float | Self::Double | Self::Udt(_)))
    }

    /// A stored value, unless it has no bytes and the type has no such value. Old clients wrote that for a null.
    #[inline]
    pub(crate) fn present<'a>(&self, stored: Option<&'a [u8]>) -> Option<&'a [u8]> {
        stored.filter(|bytes| {
            !bytes.is_empty() || matches!(self, Self::Ascii | Self::Blob | Self::Text | Self::Tuple(_) | Self::Udt(_))
        })
    }

    /// Checks that a Rust type whose CQL type is this one can read and write the server's type. The fields of
    /// user-defined types are matched by name, and the server may have more.
    pub(crate) fn check_against(&self, server: &CqlType) -> Result<(), String> {
        match (self, server) {
            (Self::List(ours), Self::List(theirs)) | (Self::Set(ours), Self::Set(theirs)) => ours.check_against(theirs),
            (Self::Vector(ours, n), Self::Vector(theirs, m)) if n == m => ours.check_against(theirs),
            (Self::Map(our_key, our_value), Self::Map(their_key, their_value)) => {
                our_key.check_against(their_key).and_then(|()| our_value.check_against(their_value))
            }
            (Self::Tuple(ours), Self::Tuple(theirs)) if ours.len() == theirs.len() => {
                ours.iter().zip(theirs).try_for_each(|(ours, theirs)| ours.check_against(theirs))
            }
            (Self::Udt(ours), Self::Udt(theirs)) => {
                ours.fields.iter().try_for_each(|FieldSpec { name, ty, .. }| {
                    let stored = theirs.fields.iter().find(|stored| stored.name == *name);
                    let stored = stored.ok_or_else(|| format!("the server's type {server} has no field `{name}`"))?;
                    ty.check_against(&stored.ty).map_err(|reason| format!("field `{name}`: {reason}"))
                })
            }
            _ if self == server => Ok(()),
            _ => Err(format!("the server has {server} where the Rust type needs {self}")),
        }
    }

    /// The type in DDL syntax where it must be frozen.
    pub(crate) fn frozen(&self) -> String {
        if self.is_freezable() { format!("frozen<{self}>") } else { self.to_string() }
    }
}

impl fmt::Display for CqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(item) => write!(f, "list<{}>", item.frozen()),
            Self::Set(item) => write!(f, "set<{}>", item.frozen()),
            Self::Map(key, value) => write!(f, "map<{}, {}>", key.frozen(), value.frozen()),
            Self::Tuple(items) => write!(f, "tuple<{}>", items.iter().map(Self::frozen).collect::<Vec<_>>().join(", ")),
            Self::Vector(item, dimensions) => write!(f, "vector<{}, {dimensions}>", item.frozen()),
            Self::Udt(udt) => Quoted(&udt.name).fmt(f),
            native => f.write_str(Self::NATIVE.iter().find(|(_, ty)| ty == native).map_or("", |(name, _)| name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CqlType::{Int, List, Set, Text, Vector};
    use super::*;

    fn udt(fields: &[(&str, CqlType)]) -> CqlType {
        let field = |(name, ty): &(&str, CqlType)| FieldSpec::new(*name, ty.clone());
        List(CqlType::Udt(Arc::new(UdtSpec::new("u", fields.iter().map(field)))).into())
    }

    #[test]
    fn the_server_may_have_more_fields_but_no_other_types() {
        let ours = udt(&[("a", Int), ("b", Text)]);
        assert_eq!(ours.check_against(&udt(&[("b", Text), ("c", Int), ("a", Int)])), Ok(()));
        assert_eq!(ours.check_against(&udt(&[("a", Int)])).unwrap_err(), "the server's type \"u\" has no field `b`");
        assert_eq!(
            ours.check_against(&udt(&[("a", Text), ("b", Text)])).unwrap_err(),
            "field `a`: the server has text where the Rust type needs int"
        );
        assert!(List(Int.into()).check_against(&Set(Int.into())).is_err());
        assert!(Vector(Int.into(), 2).check_against(&Vector(Int.into(), 3)).is_err());
    }
}
