//! Stands for a node that runs in a container, which lives for as long as lines arrive on its standard input.
//!
//! This process sends those lines, prints the container's output, and exits when the container does.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;
use std::{process, thread};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// `engine` is an address as in `DOCKER_HOST`.
pub fn attach(engine: &str, container: &str) -> io::Result<()> {
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1);
    });
    match engine.split_once("://") {
        #[cfg(unix)]
        Some(("unix", path)) => relay(&std::os::unix::net::UnixStream::connect(path)?, container),
        Some(("tcp" | "http", address)) => relay(&TcpStream::connect(address.trim_end_matches('/'))?, container),
        Some(("npipe", path)) => {
            // A read that waits on a Windows pipe holds up every write, so the output is left with the engine.
            let mut pipe = File::options().read(true).write(true).open(path)?;
            request(&mut pipe, container, "stdin=1")?;
            beat(pipe)
        }
        _ => Err(io::Error::other(format!("cannot reach a container engine at {engine}"))),
    }
}

fn relay<S: Sync>(stream: &S, container: &str) -> io::Result<()>
where
    for<'a> &'a S: Read + Write,
{
    let output = request(stream, container, "stdin=1&stdout=1&stderr=1&logs=1")?;
    thread::scope(|scope| {
        scope.spawn(|| beat(stream));
        print_frames(output)
    })
}

/// Turns the connection into the container's streams.
fn request<S: Read + Write>(mut stream: S, container: &str, streams: &str) -> io::Result<BufReader<S>> {
    let request = format!(
        "POST /containers/{container}/attach?stream=1&{streams} HTTP/1.1\r\n\
         Host: localhost\r\nConnection: Upgrade\r\nUpgrade: tcp\r\nContent-Length: 0\r\n\r\n"
    );
    stream.write_all(request.as_bytes())?;
    let (mut reply, mut head) = (BufReader::new(stream), String::new());
    while reply.read_line(&mut head)? > "\r\n".len() {}
    match head.split(' ').nth(1) {
        Some("101" | "200") => Ok(reply),
        _ => Err(io::Error::other(format!("cannot attach to the container: {}", head.lines().next().unwrap_or("")))),
    }
}

fn beat(mut input: impl Write) -> io::Result<()> {
    loop {
        input.write_all(b"\n")?;
        thread::sleep(HEARTBEAT_INTERVAL);
    }
}

/// Each frame has eight bytes of header, of which the last four are its length.
fn print_frames(mut output: impl Read) -> io::Result<()> {
    let mut header = [0; 8];
    while output.read_exact(&mut header).is_ok() {
        let [_, _, _, _, length @ ..] = header;
        io::copy(&mut output.by_ref().take(u32::from_be_bytes(length).into()), &mut io::stdout())?;
    }
    Ok(())
}
