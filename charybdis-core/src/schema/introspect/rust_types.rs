//! The Rust type for each CQL type, from this crate and the standard library alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::cql::join;
use crate::schema::type_text;
use crate::spec::CqlType;

/// The longest tuple that has the standard traits.
pub(super) const LONGEST_TUPLE: usize = 12;

#[derive(Default)]
pub(super) struct RustTypes {
    /// The struct for each user-defined type that has one.
    pub udts: BTreeMap<String, String>,
    /// The names to import from each module.
    pub imports: BTreeMap<&'static str, BTreeSet<&'static str>>,
}

impl RustTypes {
    pub(super) fn import(&mut self, path: &'static str) -> &'static str {
        let Some((module, name)) = path.rsplit_once("::") else { return path };
        self.imports.entry(module).or_default().insert(name);
        name
    }

    pub(super) fn has_rust_type(&self, ty: &CqlType) -> bool {
        match ty {
            CqlType::Udt(udt) => self.udts.contains_key(&udt.name),
            CqlType::Tuple(items) if items.len() > LONGEST_TUPLE => false,
            _ => type_text::parameters(ty).into_iter().all(|inner| self.has_rust_type(inner)),
        }
    }

    pub(super) fn rust_type(&mut self, ty: &CqlType) -> String {
        let inner: Vec<_> = type_text::parameters(ty).into_iter().map(|inner| self.rust_type(inner)).collect();
        let path = match ty {
            CqlType::Udt(udt) => return self.udts.get(&udt.name).cloned().unwrap_or_default(),
            CqlType::Tuple(items) => {
                let comma = if items.len() == 1 { "," } else { "" };
                return format!("({}{comma})", join(inner.iter().map(|item| format!("Option<{item}>")), ", "));
            }
            CqlType::Vector(_, size) => {
                return format!("{}<{}, {size}>", self.import("charybdis_core::Vector"), inner.concat());
            }
            CqlType::List(_) => "Vec",
            CqlType::Set(item) if is_ordered(item) => "std::collections::BTreeSet",
            CqlType::Set(_) => "charybdis_core::VecSet",
            CqlType::Map(key, _) if is_ordered(key) => "std::collections::BTreeMap",
            CqlType::Map(..) => "charybdis_core::VecMap",
            CqlType::Ascii => "charybdis_core::Ascii",
            CqlType::BigInt => "i64",
            CqlType::Blob => "Vec<u8>",
            CqlType::Boolean => "bool",
            CqlType::Counter => "charybdis_core::Counter",
            CqlType::Date => "charybdis_core::Date",
            CqlType::Decimal => "charybdis_core::Decimal",
            CqlType::Double => "f64",
            CqlType::Duration => "charybdis_core::CqlDuration",
            CqlType::Float => "f32",
            CqlType::Inet => "std::net::IpAddr",
            CqlType::Int => "i32",
            CqlType::SmallInt => "i16",
            CqlType::Text => "String",
            CqlType::Time => "charybdis_core::Time",
            CqlType::Timestamp => "std::time::SystemTime",
            CqlType::TimeUuid => "charybdis_core::Timeuuid",
            CqlType::TinyInt => "i8",
            CqlType::Uuid => "charybdis_core::uuid::Uuid",
            CqlType::VarInt => "charybdis_core::Varint",
        };
        let name = self.import(path);
        if inner.is_empty() { name.to_owned() } else { format!("{name}<{}>", inner.join(", ")) }
    }
}

/// Whether its Rust type is `Ord`.
fn is_ordered(ty: &CqlType) -> bool {
    !matches!(ty, CqlType::Float | CqlType::Double | CqlType::Duration | CqlType::Udt(_) | CqlType::Vector(..))
        && type_text::parameters(ty).into_iter().all(is_ordered)
}
