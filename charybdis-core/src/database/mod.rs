//! The handle on a cluster and one of its keyspaces.

mod batch;
mod builder;
mod evolution;
mod raw;
#[cfg(feature = "rustls")]
mod tls;
mod url;

use std::fmt;
use std::sync::Arc;

use scylla::client::session::Session;

pub use builder::DatabaseBuilder;
pub use raw::{Bind, Cql, FromRow};

use crate::cql::ServerInfo;
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::schema;
use crate::spec::name;

/// Connections to a cluster, and the keyspace to use on it. Clones are cheap and share the connections.
#[derive(Clone)]
pub struct Database {
    executor: Arc<Executor>,
    keyspace: Option<Arc<str>>,
    evolution: schema::Settings,
}

impl Database {
    /// Starts connecting to the cluster that a URL names. Await the result, after any further settings.
    ///
    /// The form is `scylla://user:password@host1:9042,host2/keyspace?datacenter=name`. Only one host is required; the
    /// port defaults to 9042. A `%` in the user or password must be written `%25`.
    pub fn connect(url: impl AsRef<str>) -> DatabaseBuilder {
        DatabaseBuilder::default().with_url(url.as_ref())
    }

    /// Starts connecting without a URL. Give it at least one [`node`](DatabaseBuilder::node), then await it.
    pub fn builder() -> DatabaseBuilder {
        DatabaseBuilder::default()
    }

    /// Starts a database around a driver session of your own. Await the result, after any further settings.
    ///
    /// Reads follow the load balancing of the session's default profile, unless that leaves the
    /// [`datacenter`](DatabaseBuilder::datacenter) that you name. If the session has a timestamp generator, plain writes
    /// are stamped by the client's clock, and may then lose to an earlier conditional write.
    pub fn from_session(session: impl Into<Arc<Session>>) -> DatabaseBuilder {
        DatabaseBuilder::around(session.into())
    }

    /// A handle on another keyspace over the same connections, with the same settings: one for each tenant, say.
    ///
    /// It sends nothing. If the keyspace is missing, [`open`](Self::open) fails, and `table` or `migrate` creates it, given
    /// a replication.
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) unless the name is 1 to 192 of `a-z`, `A-Z`, `0-9` and `_`.
    pub fn with_keyspace(&self, keyspace: &str) -> Result<Self> {
        name::validate("keyspace", keyspace)?;
        Ok(Self { keyspace: Some(keyspace.into()), ..self.clone() })
    }

    /// The keyspace, if one was named.
    pub fn keyspace(&self) -> Option<&str> {
        self.keyspace.as_deref()
    }

    /// The driver's session, for whatever this crate does not do.
    pub fn session(&self) -> &Arc<Session> {
        self.executor.session_for_user()
    }

    /// Which server this is.
    pub fn server(&self) -> &ServerInfo {
        &self.executor.server
    }

    pub(crate) fn required_keyspace(&self) -> Result<&Arc<str>> {
        let missing = || Error::invalid("no keyspace was named; end the URL with `/name`, or use `with_keyspace`");
        self.keyspace.as_ref().ok_or_else(missing)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").field("keyspace", &self.keyspace).finish_non_exhaustive()
    }
}
