//! The processes of the nodes. Each runs in its own folder, which names it and holds its command.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

const STOP_PATIENCE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Nodes(HashMap<String, Node>);

struct Node {
    process: Child,
    frozen: bool,
}

impl Nodes {
    fn alive(&mut self, name: &str) -> Option<&mut Node> {
        self.0.get_mut(name).and_then(|node| node.is_alive().then_some(node))
    }

    pub fn state(&mut self, name: &str) -> &'static str {
        match self.alive(name) {
            Some(Node { frozen: true, .. }) => "frozen",
            Some(_) => "running",
            None => "down",
        }
    }

    /// Launches a node that is down, and thaws one that is frozen.
    pub fn start(&mut self, name: &str) -> io::Result<()> {
        if let Some(node) = self.alive(name) {
            return node.set_frozen(false);
        }
        self.0.insert(name.to_owned(), Node::launch(Path::new(name))?);
        Ok(())
    }

    pub fn freeze(&mut self, name: &str) -> io::Result<()> {
        self.alive(name).map_or(Ok(()), |node| node.set_frozen(true))
    }

    pub fn stop(&mut self, name: &str) -> io::Result<()> {
        if cfg!(unix)
            && let Some(node) = self.alive(name)
        {
            node.set_frozen(false)?;
            node.signal("TERM")?;
            let deadline = Instant::now() + STOP_PATIENCE;
            while node.is_alive() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(20));
            }
        }
        self.kill(name)
    }

    pub fn kill(&mut self, name: &str) -> io::Result<()> {
        self.0.remove(name).map_or(Ok(()), Node::kill)
    }

    pub fn kill_all(&mut self) {
        for (_, node) in self.0.drain() {
            // One that resists must not shield the others.
            let _ = node.kill();
        }
    }
}

impl Node {
    fn launch(home: &Path) -> io::Result<Self> {
        let (command, environment) =
            (fs::read_to_string(home.join("command"))?, fs::read_to_string(home.join("environment"))?);
        let mut words = command.split('\0');
        let log = File::options().create(true).append(true).open(home.join("server.log"))?;
        let process = Command::new(words.next().unwrap_or_default())
            .args(words)
            .envs(environment.split('\0').filter_map(|variable| variable.split_once('=')))
            .current_dir(home)
            // Never written to: its end tells the node that the keeper is gone.
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        Ok(Self { process, frozen: false })
    }

    fn is_alive(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    fn set_frozen(&mut self, frozen: bool) -> io::Result<()> {
        if self.frozen != frozen {
            self.signal(if frozen { "STOP" } else { "CONT" })?;
            self.frozen = frozen;
        }
        Ok(())
    }

    /// Through the shell, since the standard library sends no signal but `KILL`.
    fn signal(&self, name: &str) -> io::Result<()> {
        match Command::new("/bin/sh").arg("-c").arg(format!("kill -s {name} {}", self.process.id())).status() {
            Ok(status) if status.success() => Ok(()),
            _ => Err(io::Error::other(format!("cannot send SIG{name} to the node with /bin/sh"))),
        }
    }

    fn kill(mut self) -> io::Result<()> {
        self.process.kill()?;
        self.process.wait().map(drop)
    }
}
