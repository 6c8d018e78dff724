//! The environment variables that the test kit reads.

use std::env::{self, VarError};
use std::path::PathBuf;

use crate::error::{Context, Error, Result};

/// The database that `CHARYBDIS_SERVER` insists on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    ScyllaDb,
    Cassandra,
}

/// A blank variable counts as unset, as CI systems write it for a missing value.
pub(crate) fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(Error::new(format!("{name} is not valid UTF-8"))),
    }
}

/// Expands a leading `~`, which quotes and CI files keep from the shell.
fn path(name: &str) -> Result<Option<PathBuf>> {
    Ok(variable(name)?.map(PathBuf::from).map(|path| match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }))
}

pub(crate) fn nodes() -> Result<Option<String>> {
    variable("CHARYBDIS_NODES")
}

pub(crate) fn product() -> Result<Option<Product>> {
    let Some(name) = variable("CHARYBDIS_SERVER")? else { return Ok(None) };
    match name.to_lowercase().as_str() {
        "scylladb" | "scylla" => Ok(Some(Product::ScyllaDb)),
        "cassandra" => Ok(Some(Product::Cassandra)),
        _ => Err(Error::new(format!("CHARYBDIS_SERVER is `{name}`: use `scylladb` or `cassandra`, or unset it"))),
    }
}

pub(crate) fn scylla_program() -> Result<Option<PathBuf>> {
    path("CHARYBDIS_SCYLLA")
}

pub(crate) fn tablets() -> Result<Option<bool>> {
    let Some(text) = variable("CHARYBDIS_TABLETS")? else { return Ok(None) };
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(Some(true)),
        "false" | "no" | "off" | "0" => Ok(Some(false)),
        _ => Err(Error::new(format!("CHARYBDIS_TABLETS is `{text}`: use `true` or `false`, or unset it"))),
    }
}

pub(crate) fn idle_seconds() -> Result<u32> {
    let Some(text) = variable("CHARYBDIS_IDLE_SECONDS")? else { return Ok(60) };
    text.parse().context(format!("CHARYBDIS_IDLE_SECONDS is `{text}`: give a whole number of seconds"))
}

pub(crate) fn cache_folder() -> Result<PathBuf> {
    let folder = match path("CHARYBDIS_CACHE_DIR")? {
        Some(folder) => folder,
        None => dirs::cache_dir()
            .ok_or_else(|| Error::new("this user has no cache folder: set CHARYBDIS_CACHE_DIR"))?
            .join("charybdis"),
    };
    std::path::absolute(folder).context("cannot locate the cache folder: set CHARYBDIS_CACHE_DIR to an absolute path")
}
