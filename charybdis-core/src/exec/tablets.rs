//! Where a table's tablets are, as `system.tablets` lists them.
//!
//! The driver learns a tablet only from a single statement that goes to the wrong shard. It never does from a batch, nor
//! where every shard is right. Work that groups rows by their replicas would send a request for each row meanwhile.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use scylla::frame::response::result::TableSpec as DriverTable;
use scylla::routing::Shard;
use uuid::Uuid;

use super::{Call, Executor, Options};
use crate::cql::Effect;
use crate::error::Result;
use crate::spec::name::Literal;

/// Tablets move seldom, and a request to an old replica only takes one more hop.
const RENEWED_AFTER: Duration = Duration::from_secs(60);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(600);
const READ_TIMEOUT: Duration = Duration::from_secs(2);

/// Each tablet's last token and replicas, in the order of the tokens.
type Tablets = Vec<(i64, Arc<[(Uuid, Shard)]>)>;

#[derive(Debug, Default)]
pub(super) struct TabletMaps(RwLock<HashMap<DriverTable<'static>, (Instant, Tablets)>>);

impl TabletMaps {
    fn with<R>(&self, table: &DriverTable<'_>, look: impl FnOnce(&(Instant, Tablets)) -> Option<R>) -> Option<R> {
        let maps = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let maps: &HashMap<DriverTable<'_>, _> = &maps;
        maps.get(table).and_then(look)
    }

    pub(super) fn replicas(&self, table: &DriverTable<'_>, token: i64) -> Option<Arc<[(Uuid, Shard)]>> {
        self.with(table, |(_, tablets)| Some(Arc::clone(&tablets.get(tablets.partition_point(|it| it.0 < token))?.1)))
    }
}

impl Executor {
    /// Reads where a table's tablets are, unless that was done lately. A role that may not gets none.
    pub(crate) async fn learn_tablets(self: &Arc<Self>, keyspace: &str, table: &str) {
        let (maps, name) = (&self.router.tablets, DriverTable::borrowed(keyspace, table));
        if self.cluster().state.get_keyspace(keyspace).is_none_or(|keyspace| !keyspace.tablet_based)
            || maps.with(&name, |(read_at, _)| Some(read_at.elapsed() < RENEWED_AFTER)) == Some(true)
        {
            return;
        }
        let write = || maps.0.write().unwrap_or_else(PoisonError::into_inner);
        // Other calls go on with what is known meanwhile.
        write().entry(name.to_owned()).or_insert_with(|| (Instant::now(), Vec::new())).0 = Instant::now();
        let call = self.call(&Options { timeout: Some(READ_TIMEOUT), ..Options::system() });
        let tablets = Box::pin(read(&call, keyspace, table)).await;
        let tablets = tablets.inspect_err(|error| tracing::debug!(%error, "going on without the map of tablets"));
        write().retain(|_, (read_at, _)| read_at.elapsed() < FORGOTTEN_AFTER);
        write().insert(name.into_owned(), (Instant::now(), tablets.unwrap_or_default()));
    }
}

async fn read(call: &Call<'_>, keyspace: &str, table: &str) -> Result<Tablets> {
    let (keyspace, table) = (Literal(keyspace), Literal(table));
    let id = format!("SELECT id FROM system_schema.tables WHERE keyspace_name = {keyspace} AND table_name = {table}");
    let Some((id,)) = call.unprepared(&id, Effect::Read).await?.typed::<(Uuid,)>()?.pop() else {
        return Ok(Vec::new());
    };
    let select = format!("SELECT last_token, replicas FROM system.tablets WHERE table_id = {id}");
    let rows = call.unprepared(&select, Effect::Read).await?.typed::<(Option<i64>, Vec<(Uuid, i32)>)>()?;
    let tablet = |(last_token, replicas): (Option<i64>, Vec<(Uuid, i32)>)| {
        Some((last_token?, replicas.into_iter().map(|(node, shard)| (node, shard.unsigned_abs())).collect()))
    };
    Ok(rows.into_iter().filter_map(tablet).collect())
}
