use charybdis_core::prelude::*;

#[derive(Table)]
#[cql(partition_key(room), clustering_key(seq), never_expires)]
struct Archived {
    room: i32,
    seq: i32,
    #[cql(static(expires))]
    topic: Option<String>,
}

fn main() {}
