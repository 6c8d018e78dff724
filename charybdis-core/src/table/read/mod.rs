//! Carries out reads.
//!
//! A verb describes its rows as a `query` and its result as an `output`. A `reader` turns the query into statements and
//! follows their pages; `paging`, `stream` and `scan` deliver its rows in different ways. `multi_get` reads by keys.

pub(crate) mod cells;
pub(crate) mod multi_get;
pub(crate) mod options;
pub(crate) mod output;
pub(crate) mod page_size;
pub(crate) mod paging;
pub(crate) mod query;
pub(crate) mod reader;
pub(crate) mod scan;
pub(crate) mod stream;
