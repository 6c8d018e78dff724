//! A struct's fields as the derives describe them, and the rules that depend on their types.

use super::table::kinds;
use super::udt::StoredField;
use crate::codec::{CqlValue, Encoded, RowDecoder, RowEncoder, Shape, ValueError};
use crate::error::Result;
use crate::spec::{ColumnKind, ColumnSpec, CqlType, FieldSpec, IndexSpec, IndexTarget, TableSpec, WhenNull};

/// All that generated code asks of a field's type. Going through one trait makes a type without it one error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no CQL type",
    label = "a column cannot hold this type",
    note = "derive `CqlValue` for a newtype or an enum, derive `Udt` for a struct, or implement `StoredAs`",
    note = "types of other crates need that crate's feature of `charybdis-core`; `#[cql(skip)]` leaves a field out"
)]
pub trait Field: Sized {
    const SHAPE: Shape;
    const DECLARED: Declared;

    fn cql_type() -> CqlType;
    fn put(&self, row: &mut RowEncoder<'_>) -> Result<()>;
    /// Puts what a null reads as, if it reads at all.
    fn put_for_null(row: &mut RowEncoder<'_>) -> Result<()>;
    fn take(row: &mut RowDecoder<'_>) -> Result<Self>;
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError>;
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError>;
    fn decode_field(field: StoredField<'_>) -> Result<Self, ValueError>;
}

#[diagnostic::do_not_recommend]
impl<V: CqlValue> Field for V {
    const SHAPE: Shape = <V as CqlValue>::SHAPE;
    const DECLARED: Declared = Declared {
        name: "",
        shape: <V as CqlValue>::SHAPE,
        cql_type: <V as CqlValue>::cql_type,
        kind: ColumnKind::Regular,
        frozen: None,
        expires: None,
        default: Fallback::None,
        indexes: &[],
        is_in_lookup: false,
    };

    fn cql_type() -> CqlType {
        <V as CqlValue>::cql_type()
    }

    #[inline]
    fn put(&self, row: &mut RowEncoder<'_>) -> Result<()> {
        row.put::<V>(self)
    }

    fn put_for_null(row: &mut RowEncoder<'_>) -> Result<()> {
        row.put::<Option<V>>(&<V as CqlValue>::decode(&<V as CqlValue>::cql_type(), None).ok())
    }

    #[inline]
    fn take(row: &mut RowDecoder<'_>) -> Result<Self> {
        row.take()
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        CqlValue::encode(self, ty, out)
    }

    #[inline]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        CqlValue::decode(ty, bytes)
    }

    #[inline]
    fn decode_field(field: StoredField<'_>) -> Result<Self, ValueError> {
        field.decode()
    }
}

/// A field: its type's facts and its attributes.
#[derive(Clone, Copy)]
pub struct Declared {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    cql_type: fn() -> CqlType,
    kind: ColumnKind,
    frozen: Option<bool>,
    expires: Option<bool>,
    default: Fallback,
    indexes: &'static [DeclaredIndex],
    is_in_lookup: bool,
}

#[derive(Clone, Copy)]
enum Fallback {
    None,
    TypeDefault,
    Expression,
}

/// An `index` attribute. With no target, the column's type decides it.
pub struct DeclaredIndex {
    pub name: Option<&'static str>,
    pub target: Option<IndexTarget>,
    pub local: bool,
}

impl Declared {
    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub const fn kind(self, kind: ColumnKind) -> Self {
        Self { kind, ..self }
    }

    pub const fn frozen(self, frozen: bool) -> Self {
        Self { frozen: Some(frozen), ..self }
    }

    pub const fn expires(self, expires: bool) -> Self {
        Self { expires: Some(expires), ..self }
    }

    pub const fn with_default(self, is_expression: bool) -> Self {
        Self { default: if is_expression { Fallback::Expression } else { Fallback::TypeDefault }, ..self }
    }

    pub const fn indexed(self, indexes: &'static [DeclaredIndex]) -> Self {
        Self { indexes, ..self }
    }

    pub const fn in_lookup(self) -> Self {
        Self { is_in_lookup: true, ..self }
    }

    const fn is_key(&self) -> bool {
        matches!(self.kind, ColumnKind::PartitionKey | ColumnKind::Clustering(_))
    }

    const fn is_frozen(&self) -> bool {
        match self.frozen {
            Some(frozen) => frozen,
            None => self.shape.is_udt() || (self.is_key() && self.shape.is_collection()),
        }
    }

    const fn is_unfrozen_collection(&self) -> bool {
        self.shape.is_collection() && !self.is_frozen()
    }

    /// Whether some value of the field is stored as a null.
    const fn stores_null(&self) -> bool {
        self.shape.is_optional || self.shape.is_counter() || self.is_unfrozen_collection()
    }

    fn when_null(&self) -> WhenNull {
        match self.default {
            _ if self.is_key() => WhenNull::Error,
            Fallback::TypeDefault | Fallback::Expression if !self.stores_null() => WhenNull::Default,
            _ if self.shape.reads_null() => WhenNull::Empty,
            _ => WhenNull::Error,
        }
    }

    pub(crate) fn field(&self) -> FieldSpec {
        FieldSpec { name: self.name.to_owned(), ty: (self.cql_type)(), when_null: self.frozen(true).when_null() }
    }

    fn column(&self) -> ColumnSpec {
        let column = ColumnSpec::new(self.name, (self.cql_type)(), self.kind);
        ColumnSpec { frozen: self.is_frozen(), when_null: self.when_null(), expires: self.expires, ..column }
    }

    fn index_specs(&self) -> impl Iterator<Item = IndexSpec> {
        let plain = if self.is_unfrozen_collection() { IndexTarget::Values } else { IndexTarget::Whole };
        self.indexes.iter().map(move |index| IndexSpec {
            name: index.name.map(str::to_owned),
            local: index.local,
            ..IndexSpec::new(self.name, index.target.unwrap_or(plain))
        })
    }
}

/// The table with these columns, which are in the spec's order.
pub fn table_spec(name: &str, columns: &[Declared]) -> TableSpec {
    TableSpec {
        columns: columns.iter().map(Declared::column).collect(),
        indexes: columns.iter().flat_map(Declared::index_specs).collect(),
        ..TableSpec::new(name)
    }
}

/// Makes `view` a view of `base`, which decides how each column is stored.
pub fn set_base(view: &mut TableSpec, base: TableSpec) {
    for column in view.columns.iter_mut().filter(|column| !column.is_key()) {
        if let Some(stored) = base.columns.iter().find(|stored| stored.name == column.name) {
            column.frozen = stored.frozen;
        }
    }
    view.never_expires = base.never_expires;
    view.base = Some(Box::new(base));
}

/// The sub-options of a table option.
pub fn option_map(entries: &[(&str, &str)]) -> Option<std::collections::BTreeMap<String, String>> {
    Some(entries.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect())
}

/// Goes by the first column outside the key; [`check_column`] holds the others to it.
const fn has_counters(mut columns: &[Declared]) -> bool {
    while let [column, later @ ..] = columns {
        if !column.is_key() {
            return column.shape.is_counter();
        }
        columns = later;
    }
    false
}

/// One of [`kinds`], for a table that is not a view.
pub const fn table_kind(columns: &[Declared], never_expires: bool) -> u8 {
    match (has_counters(columns), never_expires) {
        (true, _) => kinds::COUNTERS,
        (false, true) => kinds::NEVER_EXPIRES,
        (false, false) => kinds::EXPIRING,
    }
}

// The checks below run at compile time. `track_caller` puts the error on the user's field.

/// Checks a field of a user-defined type.
#[track_caller]
pub const fn check_field(field: &Declared) {
    check_type(&field.frozen(true), Shape::UDT.with_field(field.shape));
}

#[track_caller]
const fn check_type(field: &Declared, shape: Shape) {
    #[expect(clippy::panic, reason = "this runs at compile time")]
    if let Some(flaw) = shape.flaw {
        panic!("{}", flaw);
    }
    assert!(
        !(matches!(field.default, Fallback::Expression) && field.stores_null()),
        "`None`, an empty collection or a zero counter is a null, and would read back as this default; remove it"
    );
}

/// Checks a column of a table or a view.
#[track_caller]
pub const fn check_column(columns: &[Declared], index: usize) {
    let column = &columns[index];
    let shape = column.shape;
    check_type(column, shape);
    if column.is_key() {
        assert!(!shape.is_optional, "a key column cannot be null; remove the `Option`");
        assert!(!shape.is_counter(), "a key column cannot be a `Counter`; use `i64`");
        assert!(!shape.has_duration, "a duration has no order, so it cannot be in a key; store a number instead");
    } else {
        assert!(
            shape.is_counter() == has_counters(columns),
            "a table cannot mix counters with other columns; move the counters to a table of their own"
        );
    }
    assert!(
        !(shape.is_optional && column.is_unfrozen_collection()),
        "an empty collection is stored as null, so it would read back as `None`; remove the `Option` or add `#[cql(frozen)]`"
    );
    assert!(
        !(shape.has_json && (column.is_key() || column.is_in_lookup || indexes_values(column.indexes))),
        "equal values can have different JSON, so `Json` cannot be in a key, an index or a lookup; store a `String`"
    );
    match column.frozen {
        Some(true) => assert!(
            shape.is_collection() || shape.is_udt(),
            "only a list, a set, a map or a user-defined type can be `frozen`; remove the attribute"
        ),
        Some(false) => assert!(shape.is_udt(), "only a user-defined type can be `unfrozen`; remove the attribute"),
        None => {}
    }
    assert!(
        !matches!(column.kind, ColumnKind::Static) || shape.reads_null(),
        "a static column is null until it is written; make it an `Option` or a collection"
    );
    if column.is_in_lookup {
        assert!(!has_counters(columns), "a counter table cannot have a lookup; remove it");
        assert!(
            !(shape.is_collection() || shape.is_udt() || shape.has_duration),
            "a lookup's column cannot be a collection, a user-defined type or a duration"
        );
        assert!(
            matches!(column.default, Fallback::None),
            "a lookup cannot find the nulls that read as a `default`; make the field required, or an `Option`"
        );
    }
    let mut indexes = column.indexes;
    while let [index, later @ ..] = indexes {
        assert!(!has_counters(columns), "a counter table cannot have an index; remove it");
        check_index(column, index);
        indexes = later;
    }
}

/// Whether any index covers more than a map's keys.
const fn indexes_values(indexes: &[DeclaredIndex]) -> bool {
    match indexes {
        [] => false,
        [first, later @ ..] => !matches!(first.target, Some(IndexTarget::Keys)) || indexes_values(later),
    }
}

#[track_caller]
const fn check_index(column: &Declared, index: &DeclaredIndex) {
    assert!(!column.shape.has_duration, "a duration cannot be indexed; store a number instead");
    assert!(
        !column.shape.is_udt() || column.is_frozen(),
        "an `unfrozen` value cannot be indexed; remove one of the two"
    );
    assert!(
        index.target.is_none() || (column.shape.is_map() && !column.is_frozen()),
        "only a map that is not frozen has `keys` or `entries` to index; use plain `index`"
    );
    assert!(
        !(index.local && column.is_unfrozen_collection()),
        "a local index cannot cover a collection's elements; remove `local`"
    );
}

/// Checks a table that declares a default TTL.
#[track_caller]
pub const fn check_default_ttl(columns: &[Declared]) {
    assert!(!has_counters(columns), "counters never expire; remove `default_ttl`");
}
