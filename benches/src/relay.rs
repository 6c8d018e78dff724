//! Stands in for a network: relays each node's connections, and holds every request back for a millisecond.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use charybdis_core::DatabaseBuilder;
use scylla::cluster::KnownNode;
use scylla::errors::TranslationError;
use scylla::policies::address_translator::{AddressTranslator, UntranslatedPeer};

const DELAY: Duration = Duration::from_millis(1);

/// Each node's address, and that of its relay.
pub struct Relays(Vec<(SocketAddr, SocketAddr)>);

#[async_trait::async_trait]
impl AddressTranslator for Relays {
    async fn translate_address(&self, peer: &UntranslatedPeer) -> Result<SocketAddr, TranslationError> {
        let found = self.0.iter().find(|(node, _)| node.ip() == peer.untranslated_address().ip());
        found.map(|(_, relay)| *relay).ok_or(TranslationError::NoRuleForAddress(peer.untranslated_address()))
    }
}

impl Relays {
    pub fn start(nodes: &[SocketAddr]) -> Result<Arc<Self>> {
        let start = |&node: &SocketAddr| {
            let listener = TcpListener::bind("127.0.0.1:0")?;
            let address = listener.local_addr()?;
            thread::spawn(move || listener.incoming().for_each(|client| drop(client.and_then(|it| relay(it, node)))));
            Ok((node, address))
        };
        Ok(Arc::new(Self(nodes.iter().map(start).collect::<Result<_>>()?)))
    }

    pub fn route(self: &Arc<Self>, builder: DatabaseBuilder) -> DatabaseBuilder {
        let relays = Arc::clone(self);
        builder.configure_session(move |mut session| {
            session.config.known_nodes = relays.0.iter().map(|(_, relay)| KnownNode::Address(*relay)).collect();
            session.address_translator(relays).disallow_shard_aware_port(true)
        })
    }
}

fn relay(mut to_client: TcpStream, node: SocketAddr) -> io::Result<()> {
    let mut to_node = TcpStream::connect(node)?;
    to_client.set_nodelay(true).and(to_node.set_nodelay(true))?;
    let (mut from_client, mut from_node) = (to_client.try_clone()?, to_node.try_clone()?);
    let (hold, held) = mpsc::channel();
    thread::spawn(move || io::copy(&mut from_node, &mut to_client));
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(read @ 1..) = from_client.read(&mut buffer)
            && hold.send((Instant::now() + DELAY, buffer[..read].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        for (due, bytes) in held {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to_node.write_all(&bytes)?;
        }
        to_node.shutdown(std::net::Shutdown::Both)
    });
    Ok(())
}
