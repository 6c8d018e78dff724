//! Runs the requests that read many rows by their keys.

pub(crate) mod groups;
pub(crate) mod keys;

use futures::stream::{FuturesUnordered, TryStreamExt};
use smallvec::SmallVec;

use super::multi_get::groups::{Groups, KeyGroup, by_token};
use super::multi_get::keys::Keys;
use super::options::ReadOptions;
use super::page_size::MOST_ROWS;
use crate::cql::read::Selection;
use crate::error::Result;
use crate::exec::{Call, PagingState, Route, Rows};
use crate::table::core::TableCore;

/// How many rows a call keeps asked for and unanswered, as far as `REQUESTS_IN_FLIGHT` allows.
const KEYS_IN_FLIGHT: usize = 640;
const REQUESTS_IN_FLIGHT: (usize, usize) = (32, 256);

/// Takes a row's cells, and the position of a key that asked for it.
pub(crate) type Found<'a> = &'a mut (dyn FnMut(usize, &[Option<&[u8]>]) -> Result<()> + Send);

impl TableCore {
    /// Reads the rows with these primary keys, in no particular order. A repeated key is read once and found each time.
    pub(crate) async fn multi_get(
        &self,
        call: &Call<'_>,
        options: &ReadOptions,
        selection: &Selection,
        keys: &Keys<'_>,
        found: Found<'_>,
    ) -> Result<()> {
        if keys.len() > 1 {
            self.learn_tablets().await;
        }
        let cluster = self.executor.cluster();
        // A serial read covers one partition.
        let serial = call.consistency.is_some_and(|consistency| consistency.is_serial());
        let owner = |token| match serial {
            true => None,
            false => self.coordinator(&cluster, token),
        };
        let mut wanted = by_token(keys);
        let mut groups = Groups::new(keys, &mut wanted, self.executor.server.partitions_per_read());
        let (fewest, most) = REQUESTS_IN_FLIGHT;
        let most_in_flight = (KEYS_IN_FLIGHT * groups.estimate() / keys.len().max(1)).clamp(fewest, most);
        let mut requests: Box<dyn Iterator<Item = KeyGroup<'_>> + Send> = Box::new(groups.requests(&owner).fuse());
        let mut in_flight = FuturesUnordered::new();
        loop {
            for request in requests.by_ref().take(most_in_flight - in_flight.len()) {
                in_flight.push(self.fetch(call, options, selection, keys, request));
            }
            let Some((request, pages)) = in_flight.try_next().await? else { return Ok(()) };
            let mut next = 0;
            for page in pages {
                page.for_each(|cells| {
                    let Some(index) = request.index_of(keys, cells, next) else { return Ok(()) };
                    next = index + 1;
                    request.keys[index].iter().try_for_each(|mention| found(mention.position, cells))
                })?;
            }
        }
    }

    async fn fetch<'a>(
        &self,
        call: &Call<'_>,
        options: &ReadOptions,
        selection: &Selection,
        keys: &Keys<'_>,
        request: KeyGroup<'a>,
    ) -> Result<(KeyGroup<'a>, SmallVec<Rows, 1>)> {
        let (mut shape, mut values) = request.statement(keys, selection.clone());
        options.finish(&self.executor.server, &mut shape, &mut values);
        let statement = self.read_statement(call, &shape).await?;
        if request.keys.len() == 1 {
            return Ok((request, [call.execute(&statement, &values).await?].into()));
        }
        let call =
            Call { route: request.replica.clone().map_or_else(|| call.route.clone(), Route::To), ..call.clone() };
        let (mut pages, mut next) = (SmallVec::new(), Some(PagingState::start()));
        while let Some(state) = next {
            let (page, after) = call.page(&statement, &values, MOST_ROWS, &state).await?;
            pages.push(page);
            next = after;
        }
        Ok((request, pages))
    }
}
