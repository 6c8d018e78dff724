//! Checks that calls awaited in order take effect in order.

use charybdis_core::prelude::*;

/// The table that every [`Way`] writes.
#[derive(Table, Debug)]
#[cql(partition_key(id), clustering_key(slot), never_expires)]
pub struct Register {
    id: i32,
    slot: i32,
    value: i32,
    log: Vec<i32>,
}

/// A way to give a register a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named for its verb")]
pub enum Way {
    Upsert,
    Update,
    BlindPatch,
    Append,
    DeleteAndInsert,
    Batch,
    ConditionalBatch,
    Bulk,
}

impl Way {
    /// Every way.
    pub const ALL: [Self; 8] = {
        use Way::*;
        [Upsert, Update, BlindPatch, Append, DeleteAndInsert, Batch, ConditionalBatch, Bulk]
    };

    /// Whether it is stamped by the client, and so may be repeated.
    pub fn is_repeatable(self) -> bool {
        matches!(self, Self::Upsert | Self::BlindPatch | Self::Batch | Self::Bulk)
    }
}

/// One process's hold on the registers.
pub struct Client {
    db: Database,
    table: TableManager<Register>,
}

impl Client {
    /// Opens the table, and creates it if need be.
    pub async fn new(db: &Database) -> Self {
        Self { db: db.clone(), table: db.table().await.unwrap() }
    }

    /// Gives a register a value. The ways that change a row need the register to exist.
    pub async fn write(&self, way: Way, id: i32, value: i32) -> charybdis_core::Result<()> {
        let (Self { db, table }, at) = (self, |id, slot| Register { id, slot, value, log: Vec::new() });
        let (row, neighbour) = (&at(id, 0), &at(id, 1));
        let blind_patch = || table.patch(row.key()).set(Register::VALUE, value).blind();
        match way {
            Way::Upsert => table.upsert(row).await,
            Way::Update => table.update(row).await,
            Way::BlindPatch => blind_patch().await,
            Way::Append => blind_patch().append(Register::LOG, [value]).await,
            Way::DeleteAndInsert => {
                table.delete(row.key()).await?;
                table.insert(row).await
            }
            Way::Batch => db.batch().with(table.upsert(neighbour)).with(table.upsert(row)).await,
            Way::ConditionalBatch => db.batch().with(table.upsert(neighbour)).with(table.update(row)).await,
            Way::Bulk => {
                let strangers = (1..5).map(|n| -n - 5 * id);
                table.upsert_all(strangers.chain([id]).map(|id| at(id, 0))).await.map(drop)
            }
        }
    }

    /// A register's value.
    pub async fn read(&self, id: i32, consistency: Consistency) -> charybdis_core::Result<Option<i32>> {
        self.table.get((id, 0)).consistency(consistency).only(Register::VALUE).await
    }
}

/// Writes a register by one client and at once by the other, which may be the same, in every pair of ways and this many
/// times for each pair. Panics if the second write is lost. It is always the smaller, since a tie between timestamps goes
/// to the greater value.
///
/// `CHARYBDIS_TEST_PAIRS=10000` raises the number of pairs to that many.
pub async fn check([one, other]: [&Database; 2], times: i32) {
    let pairs = std::env::var("CHARYBDIS_TEST_PAIRS").map_or(0, |pairs| pairs.parse::<usize>().unwrap());
    let times = times.max(pairs.div_ceil(Way::ALL.len().pow(2)) as i32);
    let clients = &[Client::new(one).await, Client::new(other).await];
    let pairs_after = |(first, base): (Way, i32)| async move {
        let mut checked = 0;
        for id in base * times..(base + 1) * times {
            let (mut value, [one, other]) = (0, [id, id + 1].map(|n| &clients[n as usize % 2]));
            other.write(Way::Upsert, id, value).await.unwrap();
            for second in Way::ALL {
                value -= 2;
                // On a busy machine a Paxos round can time out, and then land at any time.
                match async {
                    one.write(first, id, value + 1).await?;
                    other.write(second, id, value).await
                }
                .await
                {
                    Err(error) if error.kind() == ErrorKind::OutcomeUnknown => break,
                    outcome => outcome.unwrap_or_else(|error| panic!("{first:?}, then {second:?}: {error}")),
                }
                let found = other.read(id, Consistency::LocalQuorum).await.unwrap();
                assert_eq!(found, Some(value), "{first:?}, then {second:?}");
                checked += 1;
            }
        }
        assert!(checked >= times, "nearly every write after {first:?} had an unknown outcome");
    };
    // One pair at a time, so that its writes follow each other as closely as they can.
    for pairs in Way::ALL.into_iter().zip(0..) {
        pairs_after(pairs).await;
    }
}
