//! What the server has for a table beyond what a struct declares.

/// What the server keeps for one table.
#[derive(Debug, Default)]
pub(crate) struct TableFacts {
    /// Its materialized views, those that hold its indexes included.
    pub views: Vec<ViewKey>,
    /// How many of those hold an index.
    pub index_views: usize,
    /// The unfrozen collections that have an index.
    pub indexed_collections: Vec<String>,
    pub has_cdc: bool,
    /// The column that holds the moment at which a row expires, under per-row TTL.
    pub expiry_column: Option<String>,
}

/// The columns of a view's primary key, in no order.
#[derive(Debug)]
pub(crate) struct ViewKey {
    pub view: String,
    pub partition: Vec<String>,
    pub clustering: Vec<String>,
}
