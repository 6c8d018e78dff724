//! Pages that are cut short by size or by tombstones: each has a few rows, between two that have none.

use charybdis_test_support::wire::{Reply, Request, Upstream};

use super::StandIn;

const MOST_ROWS: i32 = 7;

/// The first byte of a paging state says what the next page is. Cassandra's own state follows it.
const EMPTY: u8 = b'e';
const ROWS: u8 = b'r';
const LAST: u8 = b'l';

impl StandIn {
    pub(super) async fn read_page(&self, mut request: Request, server: &Upstream) -> Reply {
        let Some(asked) = request.page_size else { return server.send(&request).await };
        let (phase, index) =
            request.paging_state.take().map_or((EMPTY, None), |state| (state[0], Some(state.slice(1..))));
        (request.page_size, request.paging_state) = (Some(asked.min(MOST_ROWS)), index.filter(|it| !it.is_empty()));
        let reply = server.send(&request).await;
        let Some(mut page) = reply.rows() else { return reply };
        let ends_early = self.state().ends_early.is_some_and(|text| request.text().contains(text));
        let next = match (phase, &page.paging_state) {
            (EMPTY, _) => Some([&[ROWS], request.paging_state.as_deref().unwrap_or_default()].concat()),
            (ROWS, Some(state)) if !ends_early => Some([&[EMPTY], &state[..]].concat()),
            (ROWS, _) => Some(vec![LAST]),
            _ => None,
        };
        page.paging_state = next.map(Into::into);
        if phase != ROWS {
            page.rows.clear();
            self.state().empty_pages += 1;
        }
        page.into()
    }
}
