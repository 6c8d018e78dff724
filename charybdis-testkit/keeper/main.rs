//! The keeper runs the nodes of one test server while anyone holds a lease on it, then deletes their data.
//!
//! It uses only the standard library, since `build.rs` compiles it with a bare `rustc`.

mod attach;
mod leases;
mod nodes;

use std::time::Duration;
use std::{env, io};

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["keep", idle_seconds] => leases::keep(Duration::from_secs(idle_seconds.parse().map_err(io::Error::other)?)),
        ["attach", engine, container] => attach::attach(engine, container),
        _ => Err(io::Error::other("this program is run by charybdis-testkit")),
    }
}
