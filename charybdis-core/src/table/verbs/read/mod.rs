//! The verbs that read, and their builders.

mod endings;
mod find;
mod get;
mod get_all;
pub(crate) mod partition;
mod scan;
mod select;

pub use endings::{Count, Exists, First};
pub use find::ByIndex;
pub use get::Get;
pub use get_all::GetAll;
pub use partition::InPartition;
pub use scan::WholeTable;
pub use select::Select;
