//! Writes keep their order when requests are delayed or repeated on their way.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use charybdis_test_support::order::{self, Client, Way};
use charybdis_test_support::wire::{Answer, Middle, Proxy, Request, Upstream};

use crate::saboteur::{Fault, Harm, Saboteur};

/// A network that is slower in one direction.
enum Uneven {
    ToServer,
    ToClient,
}

impl Middle for Uneven {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        let delay = || tokio::time::sleep(Duration::from_millis(1));
        let is_slow_to_server = matches!(self, Self::ToServer);
        if is_slow_to_server {
            delay().await;
        }
        let reply = server.send(&request).await;
        if !is_slow_to_server {
            delay().await;
        }
        Answer::Reply(reply)
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_processes_hand_over_in_order() {
    let server = charybdis_testkit::server().await.unwrap();
    let direct = server.database().await.unwrap();
    let keyspace = direct.keyspace().unwrap();
    order::check([&direct, &server.builder().keyspace(keyspace).await.unwrap()], 6).await;
    for uneven in [Uneven::ToServer, Uneven::ToClient] {
        let proxy = Proxy::start(&server, uneven).await;
        order::check([&direct, &proxy.builder(keyspace).await.unwrap()], 2).await;
    }
}

#[tokio::test]
async fn a_retry_keeps_its_stamp_and_the_next_write_has_a_later_one() {
    let (direct, proxy) = (charybdis_testkit::database().await.unwrap(), Saboteur::proxy().await);
    let client = Client::new(&proxy.builder(direct.keyspace().unwrap()).await.unwrap()).await;
    let mut earlier = None;
    for way in Way::ALL.into_iter().filter(|way| way.is_repeatable() && *way != Way::Bulk) {
        let stamps = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&stamps);
        let _trap = proxy.trap(Request::is_for_rows, move |nth, request| {
            seen.lock().unwrap().push(request.timestamp);
            (nth < 2).then_some(Fault::Before(Harm::Timeout))
        });
        client.write(way, 1, 1).await.unwrap();
        let stamps = stamps.lock().unwrap();
        assert!(*stamps == [stamps[0]; 3] && stamps[0] > earlier, "{way:?}: {stamps:?} after {earlier:?}");
        earlier = stamps[0];
    }
}
