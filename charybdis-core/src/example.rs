//! The hidden lines that the examples of the verbs begin with.

/// Declares the tables of the crate's front page, and opens an `async fn` with their managers. The example closes it.
macro_rules! example_setup {
    () => {
        r#"# use std::collections::BTreeSet;
# use std::time::Duration;
# use charybdis_core::prelude::*;
# #[derive(Table, Debug, Clone)]
# #[cql(table = "messages", partition_key(room), clustering_key(seq = desc))]
# struct Message {
#     room: String, seq: i64, body: String, #[cql(index)] author: String, #[cql(lookup)] slug: Option<String>,
#     #[cql(default)] likes: i32, tags: BTreeSet<String>, #[cql(static)] topic: Option<String>,
#     #[cql(index(keys), index(entries))] votes: std::collections::BTreeMap<String, i32>,
# }
# #[derive(Table)] #[cql(partition_key(page))] struct Stats { page: String, views: Counter, likes: Counter }
# async fn example(
#     db: Database, messages: TableManager<Message>, stats: TableManager<Stats>, message: Message, many: Vec<Message>,
# ) -> charybdis_core::Result<()> {"#
    };
}
