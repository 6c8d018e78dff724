//! Prepared statements, and the values bound to them.

use std::sync::{Arc, OnceLock};

use scylla::frame::response::result::{CollectionType, ColumnSpec, ColumnType, NativeType};
use scylla::routing::Token;
use scylla::serialize::SerializationError;
use scylla::serialize::row::{RowSerializationContext, SerializeRow};
use scylla::serialize::writers::RowWriter;
use scylla::statement::prepared::PreparedStatement;
use smallvec::SmallVec;

use crate::codec::Cells;
use crate::codec::cells::Cell;
use crate::cql::Effect;
use crate::error::{Error, ErrorKind, Result};
use crate::spec::{CqlType, FieldSpec, UdtSpec};

/// A prepared statement that knows what it does.
#[derive(Debug)]
pub(crate) struct Prepared {
    form: Form,
    pub effect: Effect,
    /// The type that the caller decodes each column of the result by, where it is one of a table's.
    pub(super) expected: Vec<Option<CqlType>>,
    /// Whether it names only what a migration has found in the schema, unlike a user's own statement.
    pub(super) is_declared: bool,
    /// Whether the result has a column that holds a user-defined type.
    pub(super) reads_udts: bool,
    /// Takes over when the server starts to give the same text another id.
    successor: OnceLock<Box<Prepared>>,
}

#[derive(Debug)]
enum Form {
    Prepared(PreparedStatement),
    /// The driver prepares on every node and waits for all of them. While one is silent, a statement is sent as text, which
    /// the driver prepares on the one connection that it uses.
    Text(String),
}

/// A prepared statement with its values.
#[derive(Debug)]
pub(crate) struct Bound<'a> {
    pub statement: Arc<Prepared>,
    /// Cells that are bound before `values`, which saves copying a row.
    pub row: Option<&'a Cells>,
    pub values: Cells,
}

/// The statements of one request.
pub(crate) type Members<'a> = SmallVec<Bound<'a>, 1>;

impl Bound<'_> {
    pub(super) fn all_values(&self) -> Values<'_> {
        Values([self.row, Some(&self.values)])
    }
}

impl Prepared {
    pub(super) fn new(statement: PreparedStatement, effect: Effect, is_declared: bool) -> Self {
        let reads_udts = statement.get_current_result_set_col_specs().get().iter().any(|it| holds_udt(it.typ()));
        Self { form: Form::Prepared(statement), reads_udts, is_declared, ..Self::as_text(String::new(), effect) }
    }

    /// A statement on a declared table that is not prepared yet.
    pub(super) fn as_text(text: String, effect: Effect) -> Self {
        let (expected, successor) = Default::default();
        Self { form: Form::Text(text), effect, expected, is_declared: true, reads_udts: true, successor }
    }

    fn newest(&self) -> &Self {
        self.successor.get().map_or(self, |successor| successor.newest())
    }

    pub(super) fn driver(&self) -> Option<&PreparedStatement> {
        if let Form::Prepared(statement) = &self.newest().form { Some(statement) } else { None }
    }

    pub(super) fn replace_with(&self, fresh: Prepared) {
        if fresh.driver().map(PreparedStatement::get_id) != self.driver().map(PreparedStatement::get_id) {
            self.newest().successor.get_or_init(|| Box::new(fresh));
        }
    }

    pub(crate) fn text(&self) -> &str {
        match &self.form {
            Form::Prepared(statement) => statement.get_statement(),
            Form::Text(text) => text,
        }
    }

    /// The keyspace and the token that these values give it, which decide the replicas.
    pub(super) fn partition(&self, values: Values<'_>) -> Option<(&str, Token)> {
        let statement = self.driver()?;
        statement.get_keyspace_name().zip(statement.calculate_token(&values).ok().flatten())
    }

    /// The name and type of each column of the statement's result.
    pub(crate) fn result_columns(&self) -> Result<Vec<(String, CqlType)>> {
        self.driver().map_or(Ok(Vec::new()), |it| described(it.get_current_result_set_col_specs().get().as_slice()))
    }

    /// The name and type of each bind marker.
    pub(crate) fn markers(&self) -> Result<Vec<(String, CqlType)>> {
        self.driver().map_or(Ok(Vec::new()), |it| described(it.get_variable_col_specs().as_slice()))
    }
}

pub(super) fn described(columns: &[ColumnSpec<'_>]) -> Result<Vec<(String, CqlType)>> {
    let unknown = |name| Error::new(ErrorKind::Decode, format!("column `{name}` has a type that is not supported"));
    columns
        .iter()
        .map(|column| Ok((column.name().to_owned(), cql_type(column.typ()).ok_or_else(|| unknown(column.name()))?)))
        .collect()
}

pub(super) fn holds_udt(ty: &ColumnType<'_>) -> bool {
    match ty {
        ColumnType::UserDefinedType { .. } => true,
        ColumnType::Collection { typ: CollectionType::List(item) | CollectionType::Set(item), .. } => holds_udt(item),
        ColumnType::Collection { typ: CollectionType::Map(key, value), .. } => holds_udt(key) || holds_udt(value),
        ColumnType::Vector { typ, .. } => holds_udt(typ),
        ColumnType::Tuple(items) => items.iter().any(holds_udt),
        _ => false,
    }
}

/// Whether values of the type that a reply gives can be decoded as `expected`. A user-defined type may have grown.
pub(super) fn decodes_as(given: &ColumnType<'_>, expected: &CqlType) -> bool {
    match (given, expected) {
        (ColumnType::Native(native), _) => native_type(native).as_ref() == Some(expected),
        (ColumnType::Collection { typ, .. }, _) => match (typ, expected) {
            (CollectionType::List(given), CqlType::List(item)) | (CollectionType::Set(given), CqlType::Set(item)) => {
                decodes_as(given, item)
            }
            (CollectionType::Map(given_key, given_value), CqlType::Map(key, value)) => {
                decodes_as(given_key, key) && decodes_as(given_value, value)
            }
            _ => false,
        },
        (ColumnType::Vector { typ, dimensions }, CqlType::Vector(item, n)) => dimensions == n && decodes_as(typ, item),
        (ColumnType::Tuple(given), CqlType::Tuple(items)) => {
            given.len() == items.len() && given.iter().zip(items).all(|(given, item)| decodes_as(given, item))
        }
        // A node that has not heard of a new field yet gives fewer.
        (ColumnType::UserDefinedType { definition, .. }, CqlType::Udt(udt)) => {
            let mut fields = definition.field_types.iter().zip(&udt.fields);
            fields.all(|((name, given), field)| *name == field.name && decodes_as(given, &field.ty))
        }
        _ => false,
    }
}

fn cql_type(ty: &ColumnType<'_>) -> Option<CqlType> {
    let boxed = |ty| cql_type(ty).map(Box::new);
    Some(match ty {
        ColumnType::Native(native) => native_type(native)?,
        ColumnType::Collection { typ: CollectionType::List(item), .. } => CqlType::List(boxed(item)?),
        ColumnType::Collection { typ: CollectionType::Set(item), .. } => CqlType::Set(boxed(item)?),
        ColumnType::Collection { typ: CollectionType::Map(key, value), .. } => CqlType::Map(boxed(key)?, boxed(value)?),
        ColumnType::Vector { typ, dimensions } => CqlType::Vector(boxed(typ)?, *dimensions),
        ColumnType::Tuple(items) => CqlType::Tuple(items.iter().map(cql_type).collect::<Option<_>>()?),
        ColumnType::UserDefinedType { definition, .. } => {
            let fields = definition.field_types.iter().map(|(name, ty)| Some(FieldSpec::new(&**name, cql_type(ty)?)));
            CqlType::Udt(Arc::new(UdtSpec::new(&*definition.name, fields.collect::<Option<Vec<_>>>()?)))
        }
        _ => return None,
    })
}

fn native_type(native: &NativeType) -> Option<CqlType> {
    Some(match native {
        NativeType::Ascii => CqlType::Ascii,
        NativeType::BigInt => CqlType::BigInt,
        NativeType::Blob => CqlType::Blob,
        NativeType::Boolean => CqlType::Boolean,
        NativeType::Counter => CqlType::Counter,
        NativeType::Date => CqlType::Date,
        NativeType::Decimal => CqlType::Decimal,
        NativeType::Double => CqlType::Double,
        NativeType::Duration => CqlType::Duration,
        NativeType::Float => CqlType::Float,
        NativeType::Inet => CqlType::Inet,
        NativeType::Int => CqlType::Int,
        NativeType::SmallInt => CqlType::SmallInt,
        NativeType::Text => CqlType::Text,
        NativeType::Time => CqlType::Time,
        NativeType::Timestamp => CqlType::Timestamp,
        NativeType::Timeuuid => CqlType::TimeUuid,
        NativeType::TinyInt => CqlType::TinyInt,
        NativeType::Uuid => CqlType::Uuid,
        NativeType::Varint => CqlType::VarInt,
        _ => return None,
    })
}

/// Hands cells to the driver as they are.
#[derive(Clone, Copy)]
pub(super) struct Values<'a>([Option<&'a Cells>; 2]);

impl<'a> Values<'a> {
    pub(super) fn of(cells: &'a Cells) -> Self {
        Self([Some(cells), None])
    }

    fn parts(self) -> impl Iterator<Item = &'a Cells> {
        self.0.into_iter().flatten()
    }

    /// Each value in order; `None` if it is null or unset.
    pub(super) fn iter(self) -> impl Iterator<Item = Option<&'a [u8]>> {
        self.parts().flat_map(Cells::iter)
    }

    pub(super) fn byte_len(self) -> usize {
        self.parts().map(Cells::byte_len).sum()
    }
}

impl SerializeRow for Values<'_> {
    fn serialize(&self, _: &RowSerializationContext<'_>, writer: &mut RowWriter) -> Result<(), SerializationError> {
        for cells in self.parts() {
            for cell in cells.bound() {
                let writer = writer.make_cell_writer();
                match cell {
                    Cell::Value(bytes) => writer.set_value(bytes).map_err(SerializationError::new)?,
                    Cell::Null => writer.set_null(),
                    Cell::Unset => writer.set_unset(),
                };
            }
        }
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.parts().all(|cells| cells.len() == 0)
    }
}
