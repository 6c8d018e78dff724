//! Tests of reads.

mod by_key;
mod cursors;
mod encodings;
mod indexes;
mod models;
mod outputs;
mod pages;
mod partitions;
mod raw;
mod replicas;
mod scans;
mod statements;
mod undecodable;
