//! The `charybdis` binary, as far as it goes with no server.

#![cfg(feature = "cli")]

use std::process::Command;

fn run(arguments: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_charybdis"));
    let output = command.args(arguments).env_remove("CHARYBDIS_URL").env_remove("CLICOLOR_FORCE").output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn it_explains_itself_without_colour_in_a_pipe() {
    for (arguments, code, phrase) in [
        (&["--help"][..], 0, "charybdis_core::cli::run"),
        (&["introspect"], 1, "error: name the cluster with `--url`"),
        (&["apply"], 1, "unrecognized subcommand"),
    ] {
        let (ended, text) = run(arguments);
        assert!(ended == Some(code) && text.contains(phrase) && !text.contains('\u{1b}'), "{ended:?}: {text}");
    }
}
