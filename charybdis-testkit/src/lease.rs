//! A claim on a running server.
//!
//! Beside each server runs a keeper, which starts its nodes and outlives the process that launched it. A lease is a
//! TCP connection to the keeper, so the operating system ends it however its holder dies. When no lease has been
//! open for the idle time, the keeper ends the nodes, deletes their data and exits.
//!
//! A connection opens with the line `join TOKEN OWNER`. A keeper that is about to exit, or has another token, hangs
//! up. Each request is then one line, answered by `ok [VALUE]` or `error REASON`: `users` (the owners of all leases),
//! `state NODE` (`running`, `frozen` or `down`), `start NODE`, `stop NODE`, `kill NODE`, `freeze NODE` and `quit`.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crate::error::{Context, Result};
use crate::keyspaces::Owner;
use crate::{keeper, layout};

/// Longer than the keeper lets a node take to stop.
const REPLY_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NodeState {
    Running,
    Frozen,
    Down,
}

/// The stream is a blocking one because it must outlive the runtime of the test that opened it.
#[derive(Clone)]
pub(crate) struct Lease(Arc<Mutex<BufReader<TcpStream>>>);

impl Lease {
    pub(crate) async fn take(keeper: &keeper::Address, owner: Owner) -> Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, keeper.port))
            .and_then(|stream| stream.set_read_timeout(Some(REPLY_TIMEOUT)).map(|()| stream))
            .context("cannot reach the process that keeps the test server")?;
        let lease = Self(Arc::new(Mutex::new(BufReader::new(stream))));
        lease.request(format!("join {} {owner}", keeper.token)).await?;
        Ok(lease)
    }

    pub(crate) async fn owners(&self) -> Result<Vec<Owner>> {
        Ok(self.request("users".to_owned()).await?.split(' ').filter_map(Owner::parse).collect())
    }

    pub(crate) async fn state(&self, node: usize) -> Result<NodeState> {
        Ok(match self.request_for(node, "state").await?.as_str() {
            "running" => NodeState::Running,
            "frozen" => NodeState::Frozen,
            _ => NodeState::Down,
        })
    }

    /// Launches the node's process if it is down, and thaws it if it is frozen.
    pub(crate) async fn start(&self, node: usize) -> Result<()> {
        self.request_for(node, "start").await.map(drop)
    }

    pub(crate) async fn stop(&self, node: usize) -> Result<()> {
        self.request_for(node, "stop").await.map(drop)
    }

    pub(crate) async fn kill(&self, node: usize) -> Result<()> {
        self.request_for(node, "kill").await.map(drop)
    }

    pub(crate) async fn freeze(&self, node: usize) -> Result<()> {
        self.request_for(node, "freeze").await.map(drop)
    }

    /// Ends a server that is of no use to anyone.
    pub(crate) async fn quit(&self) {
        // The keeper may be gone already, or exit before it has replied.
        let _ = self.request("quit".to_owned()).await;
    }

    async fn request_for(&self, node: usize, verb: &str) -> Result<String> {
        self.request(format!("{verb} {}", layout::folder_name(node))).await
    }

    async fn request(&self, line: String) -> Result<String> {
        let lease = self.clone();
        tokio::task::spawn_blocking(move || lease.exchange(&line))
            .await
            .map_err(io::Error::from)
            .flatten()
            .context("the process that keeps the test server failed")
    }

    fn exchange(&self, line: &str) -> io::Result<String> {
        let mut stream = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        stream.get_mut().write_all(format!("{line}\n").as_bytes())?;
        let mut reply = String::new();
        if stream.read_line(&mut reply)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match reply.strip_prefix("ok") {
            Some(value) => Ok(value.trim().to_owned()),
            None => Err(io::Error::other(reply.trim())),
        }
    }
}
