//! Turns rows, keys and values into cells and back, for one table as the server has it.

use std::any::TypeId;
use std::cmp::Ordering;
use std::slice;
use std::sync::RwLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::arg::Arg;
use super::cells::{Cells, RawRow};
use super::elements;
use super::key::{Key, KeyColumns};
use super::value::{CqlValue, ValueError};
use crate::error::{Error, ErrorKind, Result};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, TableSpec, WhenNull};

/// The longest key that both servers accept.
pub(crate) const MAX_KEY_BYTES: usize = 65_533;

/// A table's spec with the server's own types in it, and the encoded defaults of its columns.
#[derive(Debug)]
pub struct Layout {
    pub(crate) spec: TableSpec,
    /// The struct that its rows are read as.
    pub(crate) row_type: TypeId,
    /// How many columns the partition key has.
    pub(crate) partition_len: usize,
    /// How many columns the primary key has.
    pub(crate) key_len: usize,
    /// Each column's type as the struct declares it. Its user-defined types may lack fields that the server's have.
    pub(crate) declared_types: Vec<CqlType>,
    pub(crate) has_statics: bool,
    pub(crate) has_counters: bool,
    /// The indexes of the collections that hold addresses.
    pub(crate) address_collections: Vec<usize>,
    /// The indexes of the columns that are stored element by element.
    pub(crate) multi_cell: Vec<usize>,
    /// Whether any column holds a user-defined type.
    pub(crate) has_udts: bool,
    /// The column that says when a row expires under per-row TTL, as of the last read that asked for lifetimes.
    pub(crate) expiry_column: RwLock<Option<String>>,
    defaults: Cells,
    /// The room to give the next row, so that a large one is not copied as it grows.
    row_bytes: AtomicUsize,
}

impl Layout {
    /// Lays out a table that has no struct.
    pub(crate) fn untyped(spec: TableSpec) -> Result<Self> {
        Self::new(spec, TypeId::of::<()>(), |_| Ok(()))
    }

    pub(crate) fn new(
        spec: TableSpec,
        row_type: TypeId,
        encode_defaults: fn(&mut RowEncoder<'_>) -> Result<()>,
    ) -> Result<Self> {
        let mut defaults = Cells::default();
        encode_defaults(&mut RowEncoder::new(&spec.columns, &mut defaults))?;
        let indexes =
            |test: fn(&ColumnSpec) -> bool| (0..spec.columns.len()).filter(|i| test(&spec.columns[*i])).collect();
        Ok(Self {
            partition_len: spec.partition_key().len(),
            key_len: spec.primary_key().len(),
            declared_types: spec.columns.iter().map(|column| column.ty.clone()).collect(),
            has_counters: spec.is_counter_table(),
            has_statics: spec.columns.iter().any(|column| column.kind == ColumnKind::Static),
            address_collections: indexes(|it| it.ty.is_collection() && it.ty.holds(&|ty| *ty == CqlType::Inet)),
            multi_cell: indexes(ColumnSpec::is_multi_cell),
            has_udts: spec.columns.iter().any(|column| column.ty.holds_udt()),
            expiry_column: RwLock::default(),
            spec,
            row_type,
            defaults,
            row_bytes: AtomicUsize::new(0),
        })
    }

    #[inline]
    pub(crate) fn columns(&self) -> &[ColumnSpec] {
        &self.spec.columns
    }

    pub(crate) fn column(&self, index: usize) -> Result<&ColumnSpec> {
        self.columns().get(index).ok_or_else(more_fields_than_columns)
    }

    /// What a read sees in a column that stores `stored`: a null `default` column has its default.
    #[inline]
    pub fn seen<'a>(&'a self, column: usize, stored: Option<&'a [u8]>) -> Option<&'a [u8]> {
        self.columns().get(column)?.ty.present(stored).or_else(|| self.defaults.get(column))
    }

    /// Encodes the row whose values `put` gives. Its cells begin with its key.
    pub(crate) fn encode_with(&self, put: impl FnOnce(&mut RowEncoder<'_>) -> Result<()>) -> Result<Cells> {
        let mut cells = Cells::with_room(self.columns().len(), self.row_bytes.load(Relaxed));
        put(&mut RowEncoder::new(self.columns(), &mut cells))?;
        self.expect_rows_of(cells.byte_len());
        self.check_key(&cells)?;
        Ok(cells)
    }

    /// Rows of about one size change nothing here, so that threads do not contend.
    fn expect_rows_of(&self, bytes: usize) {
        if !(bytes..=2 * bytes).contains(&self.row_bytes.load(Relaxed)) {
            self.row_bytes.store(bytes + bytes / 4, Relaxed);
        }
    }

    /// Encodes a primary key or a partition key.
    pub fn encode_key<C>(&self, key: &impl Key<C>) -> Result<Cells> {
        let mut cells = Cells::with_capacity(64);
        key.put_key(&mut RowEncoder::new(self.columns(), &mut cells))?;
        self.check_key(&cells)?;
        Ok(cells)
    }

    /// Adds a value of one column to `cells`.
    pub(crate) fn encode_value<V>(
        &self,
        column: usize,
        value: &(impl Arg<V> + ?Sized),
        cells: &mut Cells,
    ) -> Result<()> {
        RowEncoder::new(self.columns().get(column..).unwrap_or_default(), cells).put(value)
    }

    /// Starts decoding a row from its first column.
    pub(crate) fn decoder<'a>(&'a self, row: &'a [Option<&'a [u8]>]) -> RowDecoder<'a> {
        RowDecoder { layout: self, row, next: 0 }
    }

    /// Decodes a primary key or a partition key from the cells that a row begins with.
    pub(crate) fn decode_key<C: KeyColumns>(&self, cells: &Cells) -> Result<C::Value> {
        C::decode_key(&mut self.decoder(&cells.iter().collect::<RawRow<'_>>()))
    }

    /// Decodes what one column stores.
    #[inline]
    pub(crate) fn decode_value<V: CqlValue>(&self, column: usize, stored: Option<&[u8]>) -> Result<V> {
        let spec = self.columns().get(column).ok_or_else(more_fields_than_columns)?;
        let seen = self.seen(column, stored);
        V::decode(&spec.ty, seen).map_err(|fault| undecodable(spec, seen.is_none(), fault))
    }

    /// Orders two keys of one partition, ascending, by as much of the clustering key as both have.
    #[inline]
    pub(crate) fn compare_clustering<'a, 'b>(
        &self,
        one: impl Fn(usize) -> Option<&'a [u8]>,
        other: impl Fn(usize) -> Option<&'b [u8]>,
    ) -> Ordering {
        let compare = |column: usize| Some(self.columns().get(column)?.ty.compare(one(column)?, other(column)?));
        let mut orders = (self.partition_len..self.key_len).map_while(compare);
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Refuses the keys that the server would, and says why.
    pub(crate) fn check_key(&self, cells: &Cells) -> Result<()> {
        if self.partition_len == 1 && self.spec.base.is_none() && cells.get(0).is_some_and(<[u8]>::is_empty) {
            let name = self.columns().first().map_or("", |column| &column.name);
            return Err(Error::invalid(format!("column `{name}`: a partition key of one column cannot be empty")));
        }
        if cells.byte_len() + 3 * self.key_len <= MAX_KEY_BYTES {
            return Ok(());
        }
        for (key, columns) in [("partition", 0..self.partition_len), ("clustering", self.partition_len..self.key_len)] {
            // Each part of a composite key is stored with three more bytes.
            let overhead = if columns.len() > 1 { 3 } else { 0 };
            if columns.filter_map(|i| cells.get(i)).map(|part| part.len() + overhead).sum::<usize>() > MAX_KEY_BYTES {
                return Err(Error::invalid(format!("the {key} key is over the limit of {MAX_KEY_BYTES} bytes")));
            }
        }
        Ok(())
    }
}

/// Takes the values of consecutive columns.
pub struct RowEncoder<'a> {
    columns: slice::Iter<'a, ColumnSpec>,
    cells: &'a mut Cells,
}

impl<'a> RowEncoder<'a> {
    pub(crate) fn new(columns: &'a [ColumnSpec], cells: &'a mut Cells) -> Self {
        Self { columns: columns.iter(), cells }
    }

    /// Encodes the next column's value.
    #[inline]
    pub fn put<V>(&mut self, value: &(impl Arg<V> + ?Sized)) -> Result<()> {
        let column = self.columns.next().ok_or_else(more_fields_than_columns)?;
        self.cells.push_with(|out| value.encode_arg(&column.ty, out)).map_err(|fault| unencodable(column, fault))?;
        if column.is_multi_cell() { self.settle_multi_cell(column) } else { Ok(()) }
    }

    /// The server stores a collection with no elements, or an unfrozen struct with only nulls, as a null.
    fn settle_multi_cell(&mut self, column: &ColumnSpec) -> Result<()> {
        let last = self.cells.len() - 1;
        match self.cells.get(last) {
            // ScyllaDB's conditions match it only as null.
            Some(elements::EMPTY) if column.ty.is_collection() => self.cells.clear(last),
            // A null field is a length of -1.
            Some(bytes) if bytes.iter().all(|byte| *byte == 0xff) => {
                let reason = "an `unfrozen` value whose fields are all `None` would be stored as null; set a field";
                return Err(unencodable(column, ValueError::new(reason)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Leaves the next column null.
    pub fn skip(&mut self) {
        self.columns.next();
        self.cells.push(None);
    }
}

/// Hands out the values of consecutive columns.
pub struct RowDecoder<'a> {
    layout: &'a Layout,
    row: &'a [Option<&'a [u8]>],
    next: usize,
}

impl RowDecoder<'_> {
    /// Decodes the next column's value. A null in a `default` column reads as its default.
    #[inline]
    pub fn take<V: CqlValue>(&mut self) -> Result<V> {
        let column = self.next;
        self.next += 1;
        self.layout.decode_value(column, *self.row.get(column).ok_or_else(more_fields_than_columns)?)
    }
}

#[cold]
fn more_fields_than_columns() -> Error {
    Error::new(ErrorKind::Decode, "the row has fewer columns than the struct has fields")
}

#[cold]
pub(crate) fn unencodable(column: &ColumnSpec, fault: ValueError) -> Error {
    fault.into_error(ErrorKind::InvalidRequest, format_args!("column `{}`", column.name))
}

#[cold]
fn undecodable(column: &ColumnSpec, is_null: bool, fault: ValueError) -> Error {
    if is_null && column.when_null == WhenNull::Error {
        let message = format!("column `{}` is null; make its field an `Option` or `#[cql(default)]`", column.name);
        return Error::new(ErrorKind::Decode, message);
    }
    fault.into_error(ErrorKind::Decode, format_args!("column `{}`", column.name))
}
