//! Compiles the keeper, which the library embeds: Cargo builds no program of a dependency.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=keeper");
    let mut for_target = rustc(&env::var("TARGET")?)?;
    for_target.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    // `cargo check --target` needs no linker for that target, so there may be none.
    if for_target.status()?.success() || rustc(&env::var("HOST")?)?.status()?.success() {
        return Ok(());
    }
    Err("cannot compile the keeper".into())
}

fn rustc(target: &str) -> Result<Command, env::VarError> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["keeper/main.rs", "--edition=2024", "--cap-lints=allow", "-Cstrip=symbols", "--target", target]);
    rustc.arg("-o").arg(PathBuf::from(env::var("OUT_DIR")?).join("keeper"));
    Ok(rustc)
}
