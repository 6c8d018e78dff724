//! Which `scylla` program is run. Scripts that only say who they are stand in for it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{Result, subfolders, user};

fn install(prefix: &Path, name: &str, mode: u32) -> Result {
    let program = prefix.join(name).join("bin/scylla");
    fs::create_dir_all(prefix.join(name).join("bin"))?;
    fs::write(&program, format!("#!/bin/sh\necho 'this is {name},' reading $SCYLLA_CONF\nexit 1\n"))?;
    Ok(fs::set_permissions(program, Permissions::from_mode(mode))?)
}

/// What a user in `home` is told, who has one program on the `PATH` and settings of an installed ScyllaDB.
async fn failure(home: &Path, settings: &[(&str, &str)]) -> Result<String> {
    let mut command = user::on_a_bare_machine(home);
    command.current_dir(home).env("HOME", home).env("PATH", home.join("packaged/bin")).env("SCYLLA_CONF", "installed");
    user::output(command.envs(settings.iter().copied()).spawn()?, false).await
}

#[tokio::test]
async fn a_named_program_comes_before_the_path_and_has_servers_of_its_own() -> Result {
    let home = tempfile::tempdir()?;
    let home = home.path();
    install(home, "packaged", 0o755)?;
    install(home, "my build", 0o755)?;

    let output = failure(home, &[]).await?;
    assert!(output.contains("exited while starting") && output.contains("this is packaged, reading ."), "{output}");
    let absolute = format!(" {}/my build/bin/scylla\n", home.display());
    for spelling in [&absolute, "~/my build/bin/scylla", "my build/bin", "~/my build/"] {
        let output = failure(home, &[("CHARYBDIS_SCYLLA", spelling)]).await?;
        assert!(output.contains("this is my build"), "{spelling}: {output}");
    }
    assert_eq!(subfolders(&home.join("servers-v2")).len(), 2);
    Ok(())
}

#[tokio::test]
async fn asking_for_cassandra_passes_over_a_program() -> Result {
    let home = tempfile::tempdir()?;
    install(home.path(), "packaged", 0o755)?;
    let output = failure(home.path(), &[("CHARYBDIS_SERVER", "Cassandra")]).await?;
    assert!(output.contains("Cassandra") && !output.contains("this is packaged"), "{output}");
    Ok(())
}

#[tokio::test]
async fn a_program_that_may_not_be_run_is_named() -> Result {
    let home = tempfile::tempdir()?;
    install(home.path(), "unpacked", 0o644)?;
    let output = failure(home.path(), &[("CHARYBDIS_SCYLLA", "unpacked/bin/scylla")]).await?;
    assert!(output.contains("CHARYBDIS_SCYLLA is `unpacked/bin/scylla`, which may not be run"), "{output}");
    Ok(())
}
