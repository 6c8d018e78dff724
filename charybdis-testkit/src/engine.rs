//! What runs a server's nodes, and how it is chosen.

use std::fmt;

use crate::error::{Context, Error, Result};
use crate::layout::Layout;
use crate::settings::{self, Product};
use crate::{cassandra, scylla};

#[derive(Clone)]
pub(crate) enum Engine {
    Scylla(scylla::Program),
    #[cfg(feature = "container")]
    Container(crate::container::Image),
    Cassandra,
}

impl Engine {
    /// The `scylla` program, unless there is none or the settings rule it out.
    pub(crate) fn native_scylla() -> Result<Option<Self>> {
        if settings::product()? == Some(Product::Cassandra) {
            return Ok(None);
        }
        Ok(scylla::Program::find()?.map(Self::Scylla))
    }

    /// For nodes that a container cannot provide: those that are stopped and started, or need certificates.
    pub(crate) fn native() -> Result<Self> {
        match Self::native_scylla()? {
            Some(scylla) => Ok(scylla),
            None if settings::product()? == Some(Product::ScyllaDb) => Err(Error::new(format!(
                "CHARYBDIS_SERVER asks for ScyllaDB, and this kind of server cannot run in a container: {}",
                scylla::HOW_TO_GET
            ))),
            None => Ok(Self::Cassandra),
        }
    }

    pub(crate) fn required_scylla() -> Result<Self> {
        if settings::product()? == Some(Product::Cassandra) {
            return Err(Error::new("this test needs ScyllaDB, but CHARYBDIS_SERVER asks for Cassandra: unset it"));
        }
        Self::native_scylla()?
            .ok_or_else(|| Error::new(format!("this test needs a native ScyllaDB: {}", scylla::HOW_TO_GET)))
    }

    /// The engine of the shared server, with the advice to give if it then fails as the last resort.
    pub(crate) async fn for_shared_server() -> Result<(Self, Option<String>)> {
        if let Some(scylla) = Self::native_scylla()? {
            return Ok((scylla, None));
        }
        let product = settings::product()?;
        if product == Some(Product::Cassandra) {
            return Ok((Self::Cassandra, None));
        }
        match Self::container().await {
            Ok(container) => Ok((container, None)),
            Err(no_container) if product.is_some() => Err(no_container).context(format!(
                "CHARYBDIS_SERVER asks for ScyllaDB: start Docker or Podman, or {}",
                scylla::HOW_TO_GET
            )),
            Err(no_container) => {
                let advice = format!(
                    "no test server: CHARYBDIS_NODES is not set, there is no `scylla` program, {no_container}, and a \
                     local Cassandra did not start; name your own nodes, set CHARYBDIS_SCYLLA, start Docker or Podman, \
                     or install JDK {} and Maven",
                    cassandra::JAVA_VERSION
                );
                Ok((Self::Cassandra, Some(advice)))
            }
        }
    }

    #[cfg(feature = "container")]
    async fn container() -> Result<Self> {
        crate::container::Image::find().await.map(Self::Container)
    }

    #[cfg(not(feature = "container"))]
    async fn container() -> Result<Self> {
        Err(Error::new("the test kit's feature `container` is off"))
    }

    /// Differs between any two engines, so that their servers are never mixed up.
    pub(crate) fn folder_name(&self) -> String {
        match self {
            Self::Scylla(program) => format!("scylladb-{:016x}", program.fingerprint()),
            #[cfg(feature = "container")]
            Self::Container(image) => format!("container-{}", image.tag.replace(std::path::is_separator, "-")),
            Self::Cassandra => format!("cassandra-{}", cassandra::VERSION),
        }
    }

    /// Writes what the keeper needs to start each node.
    pub(crate) async fn lay_out(&self, layout: &Layout) -> Result<()> {
        match self {
            Self::Scylla(program) => layout.nodes().try_for_each(|node| scylla::lay_out(program, layout, node)),
            #[cfg(feature = "container")]
            Self::Container(image) => image.lay_out(layout).await,
            Self::Cassandra => cassandra::lay_out(layout).await,
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scylla(program) => write!(f, "ScyllaDB from {}", program.path().display()),
            #[cfg(feature = "container")]
            Self::Container(image) => write!(f, "ScyllaDB {} in a container", image.tag),
            Self::Cassandra => write!(f, "Apache Cassandra {}", cassandra::VERSION),
        }
    }
}
