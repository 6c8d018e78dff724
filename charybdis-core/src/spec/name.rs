//! Names of keyspaces, tables and columns: their limits and their quoting.

use std::fmt;

use crate::error::{Error, Result};

/// The longest keyspace, table, view or index name that ScyllaDB accepts. A plan checks the server at hand.
pub(crate) const MAX_NAME_LENGTH: usize = 192;
/// The longest that every supported server accepts.
pub(crate) const PORTABLE_NAME_LENGTH: usize = 48;

/// Shows a name as a quoted CQL identifier.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.replace('"', "\"\""))
    }
}

/// Shows `keyspace.name` with both parts quoted.
pub(crate) struct Qualified<'a>(pub &'a str, pub &'a str);

impl fmt::Display for Qualified<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", Quoted(self.0), Quoted(self.1))
    }
}

/// Shows text as a CQL string literal, for DDL, where nothing can be bound.
pub(crate) struct Literal<'a>(pub &'a str);

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}'", self.0.replace('\'', "''"))
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Checks the name of a keyspace, table, view or index; `what` says which.
pub(crate) fn validate(what: &str, name: &str) -> Result<()> {
    if name.is_empty() || !name.chars().all(is_name_character) {
        return Err(Error::invalid(format!("{what} name {name:?} must be one or more of a-z, A-Z, 0-9 and _")));
    }
    if name.len() > MAX_NAME_LENGTH {
        return Err(Error::invalid(format!("{what} name {name:?} is over the limit of {MAX_NAME_LENGTH} characters")));
    }
    Ok(())
}

/// Makes a valid name for an object that we name ourselves. One that had to be cut or cleaned ends in a hash of the
/// whole, so that it stays unique. Stored schemas depend on the result.
pub(crate) fn derived(wanted: &str) -> String {
    if wanted.len() <= PORTABLE_NAME_LENGTH && wanted.chars().all(is_name_character) {
        return wanted.to_owned();
    }
    let stem: String = wanted.chars().filter(|c| is_name_character(*c)).take(PORTABLE_NAME_LENGTH - 9).collect();
    format!("{stem}_{:08x}", xxhash_rust::xxh3::xxh3_64(wanted.as_bytes()) >> 32)
}
