//! What each server's error messages mean.

use super::ServerInfo;

const NO_TABLE: &[&str] = &["unconfigured table", "does not exist", "doesn't exist"];
const NO_COLUMN: &[&str] = &["undefined column", "unknown identifier", "unrecognized name"];

impl ServerInfo {
    /// Whether an error that ScyllaDB reports as its own failure is in fact a refusal, made before anything is written.
    pub(crate) fn is_refusal(message: &str) -> bool {
        message.contains("could not find any CDC streams for table") || message.contains("is greater than maximum")
    }

    /// Whether a statement was refused since one of its type hints does not fit its column.
    pub(crate) fn refuses_type_hint(message: &str) -> bool {
        message.contains("Cannot assign value (")
    }

    /// Says why either server refused a statement, with the limit or remedy that its own message lacks.
    pub(crate) fn explain_refusal(server_message: &str) -> &'static str {
        const KNOWN: [(&[&str], &str); 11] = [
            (
                &["cdc: attempted to get a stream", "could not find any cdc stream"],
                "the table has CDC, whose log takes no timestamp over 5 seconds ahead or from before its streams began; \
                 leave the timestamp to the server",
            ),
            (&["is greater than maximum"], "the `IN` lists are over ScyllaDB's limit (100 keys by default)"),
            (NO_TABLE, "the table or its keyspace does not exist"),
            (NO_COLUMN, "the table lacks one of the columns"),
            (
                &["batch too large"],
                "the batch is over the server's limit for several partitions (by default 1 MiB on ScyllaDB and 50 KiB \
                 on Cassandra); split it, or use `upsert_all`",
            ),
            (
                &["oversized mutation", "too big", "too large for the maximum", "request size too large"],
                "the write is over the server's size limit (16 MiB by default)",
            ),
            (&["key length of"], "a key or an indexed value is over the limit of 65533 bytes"),
            (&["supported with tablets"], "this ScyllaDB version cannot do that on a keyspace with tablets"),
            (&["not supported inside vectors"], "ScyllaDB takes no empty text or blob as an element of a vector"),
            (&["into the future"], "the timestamp is over ScyllaDB's limit of 3 days ahead"),
            (&["consistency"], "the server does not allow this consistency level for this statement"),
        ];
        let message = server_message.to_lowercase();
        KNOWN
            .iter()
            .find(|(phrases, _)| phrases.iter().any(|phrase| message.contains(phrase)))
            .map_or("the server refused", |(_, ours)| ours)
    }

    /// Whether a statement was refused for a keyspace, table, column or type that the node does not have.
    pub(crate) fn misses_object(server_message: &str) -> bool {
        let message = server_message.to_lowercase();
        [NO_TABLE, NO_COLUMN, &["unknown type"]].concat().iter().any(|phrase| message.contains(phrase))
    }

    /// Whether a statement was refused for a name without its keyspace.
    pub(crate) fn misses_keyspace(server_message: &str) -> bool {
        server_message.contains("No keyspace has been specified")
    }
}
