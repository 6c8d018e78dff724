//! How a keyspace is replicated.

use std::collections::BTreeMap;

/// How many copies of each row a new keyspace keeps, under `NetworkTopologyStrategy`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replication {
    /// The same number of copies in every datacenter.
    Factor(u32),
    /// A number of copies for each named datacenter.
    Datacenters(BTreeMap<String, u32>),
}

impl Replication {
    /// Keeps `copies` copies in every datacenter.
    pub fn factor(copies: u32) -> Self {
        Self::Factor(copies)
    }

    /// Keeps the given number of copies in each named datacenter, and none elsewhere.
    pub fn datacenters<N: Into<String>>(copies: impl IntoIterator<Item = (N, u32)>) -> Self {
        Self::Datacenters(copies.into_iter().map(|(name, copies)| (name.into(), copies)).collect())
    }
}

/// How many nodes and racks of a datacenter hold data.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Datacenter {
    pub nodes: usize,
    pub racks: usize,
}

impl Datacenter {
    /// Whether a keyspace on tablets with this many copies here can have indexes and views.
    pub(crate) fn allows_views(self, copies: usize) -> bool {
        copies <= 1 || copies == self.racks
    }
}
