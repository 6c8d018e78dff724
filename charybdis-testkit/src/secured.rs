use std::fmt;
use std::ops::Deref;

use crate::endpoint::{ClientCertificates, SUPERUSER};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::profile::Profile;
use crate::server::Server;

/// A local node that demands TLS, a client certificate from its private authority, and a password.
///
/// It has every method of [`Server`]. `builder` and `database` log in as the superuser with the certificates set;
/// `url` holds the login, but a URL cannot hold certificates.
#[derive(Clone)]
pub struct SecuredServer {
    server: Server,
    certificates: ClientCertificates,
}

impl SecuredServer {
    pub(crate) async fn start() -> Result<Self> {
        let (server, instance) = Server::start(&Engine::native()?, &Profile::secured()).await?;
        let certificates =
            instance.record.certificates.ok_or_else(|| Error::new("the secured server has no certificates"))?;
        Ok(Self { server, certificates })
    }

    /// The certificate of the authority that signed the node's and the client's.
    pub fn ca_pem(&self) -> &str {
        &self.certificates.authority
    }

    /// A client certificate that the node accepts.
    pub fn client_certificate_pem(&self) -> &str {
        &self.certificates.certificate
    }

    /// The PKCS#8 private key of the client certificate.
    pub fn client_key_pem(&self) -> &str {
        &self.certificates.key
    }

    /// The superuser's name.
    pub fn username(&self) -> &str {
        SUPERUSER
    }

    /// The superuser's password.
    pub fn password(&self) -> &str {
        SUPERUSER
    }
}

impl Deref for SecuredServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl fmt::Debug for SecuredServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecuredServer").field("nodes", &self.nodes()).finish_non_exhaustive()
    }
}
