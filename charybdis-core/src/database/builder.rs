//! The settings of a [`Database`], and connecting with them.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::errors::{
    BrokenConnectionErrorKind, ConnectionError, ConnectionPoolError, ConnectionSetupRequestErrorKind, DbError,
    MetadataError, NewSessionError,
};
use scylla::statement::{Consistency, SerialConsistency};

use super::url::Address;
use super::{Database, url};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Defaults, Executor};
use crate::schema;
use crate::spec::{Replication, name};
use crate::table::Pending;

/// A node that freezes or loses power closes no connection, and the driver waits for it when it connects and when it
/// prepares. These give up on it within ten seconds, where the driver's own take a minute.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(1);
const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(8);
/// Enough for a frozen node to be given up on twice: as the first contact, and as a member of the cluster.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

type Configure = Box<dyn FnOnce(SessionBuilder) -> SessionBuilder + Send>;

/// The settings of a [`Database`]. Awaiting it connects, and creates the keyspace if it is missing and a
/// [`replication`](Self::replication) is given.
///
/// # Errors
/// - [`Connect`](ErrorKind::Connect) for a bad URL, an unknown datacenter, an untrusted certificate, or if no node
///   answers within ten seconds.
/// - [`Unauthorized`](ErrorKind::Unauthorized) if the login is refused or missing.
/// - [`Schema`](ErrorKind::Schema) if the keyspace is missing and may not be created.
#[derive(Default)]
#[must_use = "nothing connects until this is awaited"]
pub struct DatabaseBuilder {
    address: Address,
    session: Option<Arc<Session>>,
    configure: Vec<Configure>,
    #[cfg(feature = "rustls")]
    tls: super::tls::Tls,
    defaults: Defaults,
    pub(super) evolution: schema::Settings,
    fault: Option<Error>,
}

impl DatabaseBuilder {
    /// Replaces the nodes with those of a URL, and the other parts of the address that the URL has.
    pub(crate) fn with_url(mut self, url: &str) -> Self {
        match Address::parse(url) {
            Ok(address) => self.address = address.or(self.address),
            Err(fault) => self.fault = Some(fault),
        }
        self
    }

    pub(super) fn around(session: Arc<Session>) -> Self {
        Self { session: Some(session), ..Self::default() }
    }

    /// Adds a node to contact first, as `host` or `host:port`. The others are found through it.
    pub fn node(mut self, node: impl AsRef<str>) -> Self {
        match url::node(node.as_ref()) {
            Ok(node) => self.address.nodes.push(node),
            Err(fault) => self.fault = self.fault.or(Some(fault)),
        }
        self
    }

    /// Adds several nodes to contact first.
    pub fn nodes(self, nodes: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        nodes.into_iter().fold(self, Self::node)
    }

    /// Names the keyspace. Letter case counts.
    pub fn keyspace(mut self, keyspace: impl Into<String>) -> Self {
        self.address.keyspace = Some(keyspace.into());
        self
    }

    /// Logs in with a password.
    pub fn credentials(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        self.address.credentials = Some((user.into(), password.into()));
        self
    }

    /// Names the local datacenter. A cluster with several requires it, since a read in one datacenter need not see a
    /// write just made in another.
    pub fn datacenter(mut self, datacenter: impl Into<String>) -> Self {
        self.address.datacenter = Some(datacenter.into());
        self
    }

    /// Creates the keyspace with this replication if it is missing. An existing keyspace is never changed.
    pub fn replication(mut self, replication: Replication) -> Self {
        self.evolution.replication = Some(replication);
        self
    }

    /// Decides whether a keyspace created on ScyllaDB uses tablets. By default it does from 2026.1, if each
    /// datacenter's replication factor is 1 or its number of racks. Cassandra has none.
    pub fn tablets(mut self, enabled: bool) -> Self {
        self.evolution.tablets = Some(enabled);
        self
    }

    /// Sets the consistency of reads that give none. The default is `LocalQuorum`.
    pub fn read_consistency(mut self, consistency: Consistency) -> Self {
        self.defaults.read = consistency;
        self
    }

    /// Sets the consistency of writes that give none. The default is `LocalQuorum`.
    pub fn write_consistency(mut self, consistency: Consistency) -> Self {
        self.defaults.write = consistency;
        self
    }

    /// Sets the consistency of Paxos rounds. The default, `Serial`, orders conditional writes across datacenters, and
    /// needs a majority of all replicas. `LocalSerial` is safe only if one datacenter writes each row.
    pub fn serial_consistency(mut self, consistency: SerialConsistency) -> Self {
        self.defaults.serial = consistency;
        self
    }

    /// Sets the deadline of calls that give none, which covers all their steps and retries. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.defaults.timeout = timeout;
        self
    }

    /// Sets how many requests may be unanswered at once; further calls queue. The default is 1024 for each
    /// node, up to 16384.
    pub fn max_in_flight(mut self, requests: usize) -> Self {
        self.defaults.max_in_flight = Some(requests);
        self
    }

    /// Changes the driver's settings, after ours are made: compression, pool size, address translation.
    pub fn configure_session(mut self, change: impl FnOnce(SessionBuilder) -> SessionBuilder + Send + 'static) -> Self {
        self.configure.push(Box::new(change));
        self
    }

    async fn open(mut self) -> Result<Database> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let keyspace = self.address.keyspace.take();
        keyspace.iter().try_for_each(|keyspace| name::validate("keyspace", keyspace))?;
        let session = match self.session.take() {
            Some(_) if self.has_session_settings() => {
                return Err(Error::invalid(
                    "nodes, credentials and TLS cannot be set on a session that is already built",
                ));
            }
            Some(session) => session,
            None => Arc::new(self.new_session().await?),
        };
        let executor = Executor::new(session, self.defaults, self.address.datacenter).await?;
        if let Some(keyspace) = &keyspace {
            schema::ensure_keyspace(&executor, keyspace, &self.evolution).await?;
        }
        Ok(Database { executor, keyspace: keyspace.map(Arc::from), evolution: self.evolution })
    }

    fn has_session_settings(&self) -> bool {
        #[cfg(feature = "rustls")]
        if self.tls.is_set() {
            return true;
        }
        !self.address.nodes.is_empty() || self.address.credentials.is_some() || !self.configure.is_empty()
    }

    async fn new_session(&mut self) -> Result<Session> {
        let Address { nodes, credentials, datacenter, .. } = &self.address;
        // Routing needs only the keyspaces; evolution reads the rest of the schema for itself.
        let mut builder = SessionBuilder::new()
            .known_nodes(nodes)
            .keepalive_interval(KEEPALIVE_INTERVAL)
            .keepalive_timeout(KEEPALIVE_TIMEOUT)
            .fetch_full_schema_metadata(false)
            .refresh_metadata_on_auto_schema_agreement(false)
            .schema_agreement_interval(Duration::from_millis(25));
        if let Some((user, password)) = credentials {
            builder = builder.user(user, password);
        }
        if let Some(datacenter) = datacenter {
            builder = builder.prefer_datacenter(datacenter.clone());
        }
        #[cfg(feature = "rustls")]
        let builder = builder.tls_context(std::mem::take(&mut self.tls).into_config()?);
        let builder = self.configure.drain(..).fold(builder, |builder, change| change(builder));
        match tokio::time::timeout(CONNECT_TIMEOUT, builder.build()).await {
            Ok(built) => built.map_err(|error| connect_error(nodes, error)),
            Err(_) => {
                let message = format!("no answer from {} in 30 seconds", nodes.join(", "));
                Err(Error::new(ErrorKind::Connect, message))
            }
        }
    }
}

#[cfg(feature = "rustls")]
impl DatabaseBuilder {
    /// Connects by TLS with your own configuration. A node's certificate must name its IP address.
    pub fn tls(mut self, config: Arc<rustls::ClientConfig>) -> Self {
        self.tls.config = Some(config);
        self
    }

    /// Connects by TLS, trusting only the authorities in this PEM text. A node's certificate must name its IP address.
    pub fn tls_ca_pem(mut self, authorities: impl AsRef<[u8]>) -> Self {
        self.tls.authorities = Some(authorities.as_ref().to_vec());
        self
    }

    /// Presents a client certificate, from the PEM text of its chain and of its private key.
    pub fn tls_identity_pem(mut self, certificates: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        self.tls.identity = Some((certificates.as_ref().to_vec(), key.as_ref().to_vec()));
        self
    }
}

fn connect_error(nodes: &[String], error: NewSessionError) -> Error {
    use ConnectionSetupRequestErrorKind as Setup;
    let nodes = nodes.join(", ");
    let unreachable = |cause: &dyn fmt::Display| (ErrorKind::Connect, format!("cannot connect to {nodes}: {cause}"));
    let (kind, message) = match &error {
        NewSessionError::EmptyKnownNodesList => (ErrorKind::Connect, "no node was named".to_owned()),
        NewSessionError::FailedToResolveAnyHostname(_) => unreachable(&"the host name does not resolve"),
        NewSessionError::MetadataError(MetadataError::ConnectionPoolError(ConnectionPoolError::Broken {
            last_connection_error: cause,
        })) => match cause {
            ConnectionError::ConnectionSetupRequestError(setup) => match &setup.error {
                Setup::DbError(DbError::AuthenticationError, _) => {
                    (ErrorKind::Unauthorized, "the server refused the user name or the password".to_owned())
                }
                Setup::MissingAuthentication => {
                    (ErrorKind::Unauthorized, "the server requires a user name and a password".to_owned())
                }
                Setup::BrokenConnection(broken)
                    if let Some(BrokenConnectionErrorKind::KeepaliveTimeout(_)) = broken.downcast_ref() =>
                {
                    unreachable(&"it does not answer; is that a CQL port?")
                }
                Setup::BrokenConnection(broken) => {
                    unreachable(&format_args!("{broken} (does it need TLS, or a client certificate?)"))
                }
                _ => unreachable(cause),
            },
            _ => unreachable(cause),
        },
        other => unreachable(other),
    };
    Error::new(kind, message).with_source(error)
}

impl IntoFuture for DatabaseBuilder {
    type Output = Result<Database>;
    type IntoFuture = Pending<'static, Database>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.open().await.map_err(|error| error.during("connect", None)) })
    }
}

impl fmt::Debug for DatabaseBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Address { nodes, keyspace, .. } = &self.address;
        f.debug_struct("DatabaseBuilder").field("nodes", nodes).field("keyspace", keyspace).finish_non_exhaustive()
    }
}
