//! File operations whose errors name the file.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{Context, Result};

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}: CHARYBDIS_CACHE_DIR chooses another folder", path.display())
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).context(cannot_write(path))
}

/// A new folder that only this user can enter, since it may hold private keys.
pub(crate) fn temporary_folder(parent: &Path, prefix: &str) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent).context(cannot_write(parent))
}

/// Also creates the file's folder.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), create_folder)?;
    fs::write(path, text).context(cannot_write(path))
}

/// Takes a machine-wide lock if it is free. It ends when the file is dropped or the process dies.
pub(crate) fn try_lock(folder: &Path, name: &str) -> Result<Option<File>> {
    create_folder(folder)?;
    let path = folder.join(format!("{name}.lock"));
    let file = File::create(&path).context(cannot_write(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause).context(format!("cannot lock {}", path.display())),
    }
}

/// Polls, since a blocking wait could not be cancelled and would keep a finished test's runtime from closing.
pub(crate) async fn lock(folder: &Path, name: &str) -> Result<File> {
    loop {
        match try_lock(folder, name)? {
            Some(file) => return Ok(file),
            None => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// The end of a program's output, which is where it says why it failed.
pub(crate) fn last_lines(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let is_stack_frame =
        |line: &str| line.trim_start().starts_with("at ") || line.starts_with("  ") && line.contains("0x");
    let lines: Vec<&str> = text.lines().filter(|line| !is_stack_frame(line)).collect();
    lines.rchunks(15).next().unwrap_or_default().join("\n")
}
