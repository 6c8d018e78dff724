//! Values as bytes, and bytes to and from the server with no codec of ours in between.

use charybdis_core::model::{CqlType, ValueError};
use charybdis_core::prelude::*;
use charybdis_core::scylla::deserialize::row::ColumnIterator;
use charybdis_core::scylla::frame::response::result::ColumnType;
use charybdis_core::scylla::serialize::SerializationError;
use charybdis_core::scylla::serialize::value::SerializeValue;
use charybdis_core::scylla::serialize::writers::{CellWriter, WrittenCellProof};
use charybdis_core::{BoxError, Database};

pub fn try_encode<V: CqlValue>(value: &V) -> Result<Vec<u8>, ValueError> {
    let mut bytes = Vec::new();
    value.encode(&V::cql_type(), &mut bytes).map(|_| bytes)
}

pub fn encode<V: CqlValue>(value: &V) -> Vec<u8> {
    try_encode(value).unwrap()
}

pub fn decode<V: CqlValue>(bytes: &[u8]) -> Result<V, ValueError> {
    V::decode(&V::cql_type(), Some(bytes))
}

/// The type in DDL syntax inside another.
pub fn frozen(ty: &CqlType) -> String {
    if ty.is_collection() || matches!(ty, CqlType::Udt(_)) { format!("frozen<{ty}>") } else { ty.to_string() }
}

/// Bytes that the driver binds as they are.
pub struct Raw(pub Vec<u8>);

impl SerializeValue for Raw {
    fn serialize<'b>(&self, _: &ColumnType, cell: CellWriter<'b>) -> Result<WrittenCellProof<'b>, SerializationError> {
        cell.set_value(&self.0).map_err(SerializationError::new)
    }
}

/// Runs a statement in which `$ks` stands for the keyspace.
pub async fn run(db: &Database, cql: &str, values: &[Raw]) -> Result<(), BoxError> {
    db.session().query_unpaged(cql.replace("$ks", db.keyspace().unwrap()), values).await?;
    Ok(())
}

/// The cells of a query's one row, with a null as no bytes.
pub async fn raw_row(db: &Database, cql: &str) -> Result<Vec<Vec<u8>>, BoxError> {
    let rows = db.session().query_unpaged(cql.replace("$ks", db.keyspace().unwrap()), ()).await?.into_rows_result()?;
    let cells = rows.single_row::<ColumnIterator>()?;
    cells.map(|cell| Ok(cell?.slice.map(|slice| slice.as_slice().to_vec()).unwrap_or_default())).collect()
}
