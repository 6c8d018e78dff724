//! A private certificate authority for the secured server.

use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::endpoint::ClientCertificates;
use crate::error::{Context, Result};
use crate::files;

/// Writes the node's `keystore.pem` and `ca.pem` into `folder`.
pub(crate) fn issue(folder: &Path) -> Result<ClientCertificates> {
    let (keystore, client) = generate().context("cannot make the secured server's certificates")?;
    files::write(&folder.join("keystore.pem"), &keystore)?;
    files::write(&folder.join("ca.pem"), &client.authority)?;
    Ok(client)
}

fn generate() -> Result<(String, ClientCertificates), rcgen::Error> {
    let mut authority = subject("Charybdis test authority", &[])?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let node_key = KeyPair::generate()?;
    let node = subject("Charybdis test node", &["127.0.0.1", "localhost"])?.signed_by(&node_key, &authority)?;
    let client_key = KeyPair::generate()?;
    let client = subject("Charybdis test client", &[])?.signed_by(&client_key, &authority)?;

    let keystore = [node_key.serialize_pem(), node.pem(), authority.pem()].concat();
    let client =
        ClientCertificates { authority: authority.pem(), certificate: client.pem(), key: client_key.serialize_pem() };
    Ok((keystore, client))
}

fn subject(name: &str, hosts: &[&str]) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(hosts.iter().map(|&host| host.to_owned()).collect::<Vec<_>>())?;
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}
