//! Counts the users of the server and answers their requests. `src/lease.rs` describes the protocol.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use crate::nodes::Nodes;

const FIRST_USER_PATIENCE: Duration = Duration::from_mins(1);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

struct Keeper {
    token: String,
    idle_time: Duration,
    state: Mutex<State>,
}

struct State {
    users: Vec<String>,
    /// When the server ends, unless it has a user then.
    deadline: Instant,
    closing: bool,
    nodes: Nodes,
}

/// Keeps the server in the working folder, and returns when both are gone.
pub fn keep(idle_time: Duration) -> io::Result<()> {
    let folder = env::current_dir()?;
    let deadline = Instant::now() + FIRST_USER_PATIENCE;
    let state = Mutex::new(State { users: Vec::new(), deadline, closing: false, nodes: Nodes::default() });
    let keeper = Arc::new(Keeper { token: fs::read_to_string("token")?, idle_time, state });
    fs::write("keeper.pid", process::id().to_string())?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    writeln!(io::stdout(), "{}", listener.local_addr()?.port())?;
    let accepting = Arc::clone(&keeper);
    thread::spawn(move || accepting.accept(&listener));

    while !keeper.state().close_if_idle() {
        thread::sleep(POLL_INTERVAL);
    }
    keeper.state().nodes.kill_all();
    // Windows does not delete a working folder.
    env::set_current_dir("..")?;
    fs::remove_dir_all(folder)
}

impl Keeper {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn accept(&self, listener: &TcpListener) {
        thread::scope(|scope| {
            for stream in listener.incoming() {
                match stream {
                    Ok(stream) => drop(scope.spawn(move || self.serve(&stream))),
                    Err(_) => thread::sleep(POLL_INTERVAL),
                }
            }
        });
    }

    /// Returns when the connection ends or breaks, which is how a killed user leaves.
    fn serve(&self, mut stream: &TcpStream) {
        let mut requests = BufReader::new(stream).lines().map_while(Result::ok);
        let greeting = requests.next().unwrap_or_default();
        let Some(user) = greeting.strip_prefix(&format!("join {} ", self.token)) else { return };
        if !self.state().join(user) {
            return;
        }
        let replies = requests.map(|request| match self.state().answer(&request) {
            Ok(value) => format!("ok {value}\n"),
            Err(reason) => format!("error {reason}\n"),
        });
        for reply in std::iter::once("ok\n".to_owned()).chain(replies) {
            if stream.write_all(reply.as_bytes()).is_err() {
                break;
            }
        }
        let mut state = self.state();
        state.users.retain(|other| other != user);
        state.deadline = Instant::now() + self.idle_time;
    }
}

impl State {
    /// Under the same lock as `join`, so a newcomer either keeps the server alive or is turned away.
    fn close_if_idle(&mut self) -> bool {
        self.closing |= self.users.is_empty() && Instant::now() >= self.deadline;
        self.closing
    }

    fn join(&mut self, user: &str) -> bool {
        if !self.closing {
            self.users.push(user.to_owned());
        }
        !self.closing
    }

    fn answer(&mut self, request: &str) -> io::Result<String> {
        if self.closing {
            return Err(io::Error::other("the server is shutting down"));
        }
        match request.split_once(' ').unwrap_or((request, "")) {
            ("users", _) => return Ok(self.users.join(" ")),
            ("state", node) => return Ok(self.nodes.state(node).to_owned()),
            ("start", node) => self.nodes.start(node)?,
            ("stop", node) => self.nodes.stop(node)?,
            ("kill", node) => self.nodes.kill(node)?,
            ("freeze", node) => self.nodes.freeze(node)?,
            ("quit", _) => {
                self.closing = true;
                self.nodes.kill_all();
            }
            _ => return Err(io::Error::other("unknown request")),
        }
        Ok(String::new())
    }
}
