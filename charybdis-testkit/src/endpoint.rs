//! Where a server is and how to log in to it.

use std::net::SocketAddr;
use std::sync::Arc;

use charybdis_core::scylla::policies::host_filter::AllowListHostFilter;
use charybdis_core::{Database, DatabaseBuilder};
use serde::{Deserialize, Serialize};

/// The name and the password of the role that a server with passwords starts with.
pub(crate) const SUPERUSER: &str = "cassandra";

/// What a client of a secured server needs, as PEM.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientCertificates {
    pub(crate) authority: String,
    pub(crate) certificate: String,
    pub(crate) key: String,
}

/// A connection URL, split where its keyspace goes.
#[derive(Clone)]
pub(crate) struct Endpoint {
    before_keyspace: String,
    options: Option<String>,
    #[cfg_attr(not(feature = "tls"), expect(dead_code))]
    certificates: Option<ClientCertificates>,
}

impl Endpoint {
    /// From a list of hosts or a whole URL, whose own keyspace is left alone. `Database::connect` judges the parts.
    pub(crate) fn parse(text: &str) -> Self {
        let (scheme, rest) = text.split_once("://").unwrap_or(("scylla", text));
        let (login, rest) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        let (rest, options) = rest.split_once('?').map_or((rest, None), |(rest, options)| (rest, Some(options)));
        let hosts = rest.split_once('/').map_or(rest, |(hosts, _keyspace)| hosts);
        Self {
            before_keyspace: format!("{scheme}://{login}{hosts}"),
            options: options.map(str::to_owned),
            certificates: None,
        }
    }

    pub(crate) fn local(
        nodes: &[SocketAddr],
        datacenter: Option<&str>,
        certificates: Option<ClientCertificates>,
    ) -> Self {
        let options = datacenter.map(|datacenter| format!("datacenter={datacenter}"));
        let login = if certificates.is_some() { format!("{SUPERUSER}:{SUPERUSER}@") } else { String::new() };
        Self { before_keyspace: format!("scylla://{login}{}", list(nodes)), options, certificates }
    }

    pub(crate) fn url(&self, keyspace: Option<&str>) -> String {
        let path = keyspace.map(|keyspace| format!("/{keyspace}")).unwrap_or_default();
        let options = self.options.as_ref().map(|options| format!("?{options}")).unwrap_or_default();
        format!("{}{path}{options}", self.before_keyspace)
    }

    pub(crate) fn builder(&self) -> DatabaseBuilder {
        let builder = Database::connect(self.url(None));
        #[cfg(feature = "tls")]
        if let Some(pem) = &self.certificates {
            return builder.tls_ca_pem(&pem.authority).tls_identity_pem(&pem.certificate, &pem.key);
        }
        builder
    }

    /// A connection for the test kit's own few statements, which skips reading the whole schema.
    ///
    /// It talks to no nodes but those in `only`, since the driver would wait for a frozen one.
    pub(crate) async fn connect_lightly(&self, only: Option<&[SocketAddr]>) -> Result<Database, charybdis_core::Error> {
        let mut builder = self.builder().configure_session(|session| session.fetch_schema_metadata(false));
        if let Some(Ok(filter)) = only.map(AllowListHostFilter::new) {
            builder = builder.configure_session(|session| session.host_filter(Arc::new(filter)));
        }
        builder.await
    }
}

pub(crate) fn list(nodes: &[SocketAddr]) -> String {
    nodes.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(",")
}
