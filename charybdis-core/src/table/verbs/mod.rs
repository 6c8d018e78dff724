//! The methods of [`TableManager`](super::TableManager) and their builders. They encode their arguments, and leave the
//! rest to code that does not know the table's Rust type.

pub(crate) mod bulk;
pub(crate) mod lookup;
pub(crate) mod read;
pub(crate) mod write;
