use charybdis_core::{Database, DatabaseBuilder, ErrorKind};
use charybdis_testkit::SecuredServer;

use crate::{Result, every_rendering, with_certificates};

/// The right address and login, and no TLS.
fn plain(server: &SecuredServer) -> DatabaseBuilder {
    Database::connect(server.nodes()[0].to_string()).credentials(server.username(), server.password())
}

/// A well-formed certificate and its key, which the server's authority did not sign.
fn stranger() -> Result<(String, String)> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    Ok((made.cert.pem(), made.signing_key.serialize_pem()))
}

async fn assert_refused(builder: DatabaseBuilder, cause: &str) {
    let error = builder.await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connect, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
    assert!(!every_rendering(&error).contains("PRIVATE KEY"));
}

#[tokio::test]
async fn the_private_authority_and_a_client_certificate_connect() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    let db = with_certificates(plain(&server), &server).await?;

    let keyspace = if db.server().is_scylla() { "system" } else { "system_views" };
    let encrypted = db.cql(format!("SELECT ssl_enabled FROM {keyspace}.clients")).rows::<(Option<bool>,)>().await?;
    assert!(encrypted.contains(&(Some(true),)));
    Ok(())
}

#[tokio::test]
async fn pem_text_works_as_editors_save_it() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    let saved = |pem: &str| format!("\u{feff}{}\r\n", pem.replace('\n', "\r\n"));
    let bundle = saved(&format!("{}# ours\n{}", server.ca_pem(), stranger()?.0));
    let (certificate, key) = (saved(server.client_certificate_pem()), saved(server.client_key_pem()));
    let db = plain(&server).tls_ca_pem(bundle).tls_identity_pem(certificate, key).await?;
    assert_eq!(db.server().is_scylla(), server.is_scylla());
    Ok(())
}

#[tokio::test]
async fn a_node_certificate_from_another_authority_is_refused() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    assert_refused(server.builder().tls_ca_pem(stranger()?.0), "invalid peer certificate").await;
    Ok(())
}

#[tokio::test]
async fn a_missing_or_untrusted_client_certificate_is_refused() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    let (certificate, key) = stranger()?;
    assert_refused(plain(&server).tls_ca_pem(server.ca_pem()), "certificate").await;
    assert_refused(server.builder().tls_identity_pem(certificate, key), "certificate").await;
    Ok(())
}

#[tokio::test]
async fn a_key_that_is_not_the_certificates_is_named() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    assert_refused(server.builder().tls_identity_pem(server.client_certificate_pem(), stranger()?.1), "identity").await;
    Ok(())
}

#[tokio::test]
async fn a_connection_without_tls_is_told_that_it_needs_it() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    assert_refused(plain(&server), "TLS").await;
    Ok(())
}
