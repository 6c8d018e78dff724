//! Seeded writes by two processes while nodes freeze, die and join, checked against a model of each register.

use std::cell::Cell;
use std::time::Duration;

use charybdis_core::prelude::*;
use charybdis_test_support::order::{Client, Way};
use charybdis_testkit::{Cluster, Topology};
use fastrand::Rng;
use futures::future::try_join_all;

use crate::Result;

const WORKERS: i32 = 8;
const REGISTERS_EACH: usize = 8;

/// What a register may read as: its last acknowledged value, or that of a write whose outcome is unknown.
#[derive(Debug)]
struct Model {
    id: i32,
    allowed: Vec<i32>,
    /// The values of unanswered writes that take their coordinator's clock, and so may land at any time.
    may_land: Vec<i32>,
}

impl Model {
    fn check(&self, found: Option<i32>) {
        assert!(
            found.is_some_and(|it| self.allowed.contains(&it) || self.may_land.contains(&it)),
            "{found:?}: {self:?}"
        );
    }
}

struct Load {
    clients: [Client; 2],
    acknowledged: Cell<usize>,
    is_over: Cell<bool>,
}

impl Load {
    /// Values fall, since a tie between timestamps goes to the greater one.
    async fn work(&self, worker: i32) -> Result<Vec<Model>> {
        let (mut random, mut models) = (Rng::with_seed(worker as u64), Vec::new());
        for id in (worker..).step_by(WORKERS as usize).take(REGISTERS_EACH) {
            self.clients[0].write(Way::Upsert, id, 0).await?;
            models.push(Model { id, allowed: vec![0], may_land: Vec::new() });
        }
        // A delete whose insert then fails would leave no row to update.
        let ways: Vec<_> = Way::ALL.into_iter().filter(|way| *way != Way::DeleteAndInsert).collect();
        for value in (1..).map(|n: i32| -n).take_while(|_| !self.is_over.get()) {
            let (model, way) = (&mut models[random.usize(..REGISTERS_EACH)], ways[random.usize(..ways.len())]);
            match self.clients[random.usize(..2)].write(way, model.id, value).await {
                Ok(()) => {
                    model.allowed = vec![value];
                    self.acknowledged.update(|count| count + 1);
                }
                Err(error) if !error.is_transient() => return Err(error.into()),
                Err(error) if error.kind() != ErrorKind::OutcomeUnknown => {}
                Err(_) if way.is_repeatable() => model.allowed.push(value),
                Err(_) => model.may_land.push(value),
            }
            if random.bool() {
                match self.clients[random.usize(..2)].read(model.id, Consistency::LocalQuorum).await {
                    Err(error) if error.is_transient() => {}
                    found => model.check(found?),
                }
            }
        }
        Ok(models)
    }

    async fn go_on_for(&self, writes: usize) {
        let target = self.acknowledged.get() + writes;
        while self.acknowledged.get() < target {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn disturb(&self, cluster: &mut Cluster) -> Result {
        let mut random = Rng::with_seed(13);
        for kills in [false, false, true, false] {
            let node = random.usize(..3);
            self.go_on_for(300).await;
            if kills {
                cluster.kill(node).await?
            } else {
                cluster.freeze(node).await?
            }
            self.go_on_for(random.usize(50..300)).await;
            cluster.start(node).await?;
        }
        cluster.add_node("dc", "r1").await?;
        self.go_on_for(2000).await;
        self.is_over.set(true);
        Ok(())
    }
}

pub async fn no_acknowledged_write_is_undone_while_nodes_freeze_die_and_join() -> Result {
    let mut cluster = charybdis_testkit::scylla_cluster(Topology::new().datacenter("dc", &["r1", "r2", "r3"])).await?;
    let keyspace = cluster.fresh_keyspace_name();
    let connect = || cluster.builder().keyspace(&keyspace).replication(Replication::factor(3)).tablets(true);
    let clients =
        [Client::new(&connect().await?).await, Client::new(&connect().timeout(Duration::from_secs(1)).await?).await];
    clients[0].write(Way::DeleteAndInsert, 1_000_000, 0).await?;
    let load = Load { clients, acknowledged: Cell::new(0), is_over: Cell::new(false) };

    let workers = try_join_all((0..WORKERS).map(|worker| load.work(worker)));
    let (models, ()) = tokio::try_join!(workers, load.disturb(&mut cluster))?;
    for model in models.iter().flatten() {
        model.check(load.clients[0].read(model.id, Consistency::All).await?);
    }
    Ok(())
}
