//! Finds the `scylla` program.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result};
use crate::settings;

#[derive(Clone)]
pub(crate) struct Program(PathBuf);

impl Program {
    /// The one that `CHARYBDIS_SCYLLA` names, or else one on the `PATH`.
    pub(crate) fn find() -> Result<Option<Self>> {
        let found = match settings::scylla_program()? {
            Some(named) => Some(Self::at(&named)?),
            None => which::which("scylla").ok(),
        };
        // The node runs in another working folder.
        found.map(|path| std::path::absolute(path).map(Self).context("cannot locate the `scylla` program")).transpose()
    }

    fn at(named: &Path) -> Result<PathBuf> {
        let paths = [named.to_owned(), named.join("scylla"), named.join("bin/scylla")];
        paths.iter().find_map(|path| which::which(path).ok()).ok_or_else(|| {
            let problem = if named.is_file() { "may not be run" } else { "is no program" };
            let named = named.display();
            Error::new(format!("CHARYBDIS_SCYLLA is `{named}`, which {problem}: give the absolute path of `scylla`"))
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// The same through every link to the program, and another once it has been upgraded in place.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let file = self.0.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        (self.0.canonicalize().ok(), file).hash(&mut hasher);
        hasher.finish()
    }
}
