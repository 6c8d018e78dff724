use charybdis_core::prelude::*;

#[derive(Table)]
#[cql(partition_key(room), clustering_key(seq), default_ttl = 60)]
struct Message {
    room: i32,
    seq: i32,
    #[cql(static)]
    topic: Option<String>,
}

fn main() {}
