//! Every statement that a write sends to ScyllaDB.

use std::fmt::Write as _;
use std::time::{Duration, SystemTime};

use charybdis_core::prelude::*;
use charybdis_test_support::wire::{Kind, Request, Value};

use crate::stand_in::StandIn;
use crate::{Hits, Post, post};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Table)]
#[cql(partition_key(id), never_expires)]
struct Member {
    id: i32,
    #[cql(lookup)]
    email: String,
}

#[derive(Table)]
#[cql(partition_key(from), clustering_key(to))]
struct Link {
    from: i32,
    to: i32,
}

fn describe(request: &Request, out: &mut String) {
    if request.timestamp.is_some() {
        writeln!(out, "  with the client's timestamp:").unwrap();
    }
    if let Kind::Batch(kind) = request.kind {
        writeln!(out, "  {} batch:", ["logged", "unlogged", "counter"][usize::from(kind)]).unwrap();
    }
    for statement in &request.statements {
        let indent = if request.kind == Kind::Execute { "  " } else { "    " };
        let serial = if request.consistency == Consistency::Serial as u16 { " -- serial" } else { "" };
        let markers = statement.values.iter().map(|value| match value {
            Value::Set(_) => "?",
            Value::Null => "?null",
            Value::Unset => "?unset",
        });
        let text: String = statement.text.split('?').zip(markers.chain([""])).flat_map(<[_; 2]>::from).collect();
        writeln!(out, "{indent}{text}{serial}").unwrap();
    }
}

#[tokio::test]
async fn write_statements() {
    // On tablets, a table's first conditional write comes after a read.
    let server = StandIn::start().await;
    let db = server.builder(server.keyspace()).tablets(false).await.unwrap();
    let (posts, hits) = (db.table::<Post>().await.unwrap(), db.table::<Hits>().await.unwrap());
    let (members, links) = (db.table::<Member>().await.unwrap(), db.table::<Link>().await.unwrap());
    let (row, other, key) = (post("a", 1), Post { topic: Some("news".into()), ..post("a", 2) }, ("a", 1, 1));
    let mut sent = String::new();
    server.take_requests();
    macro_rules! record {
        ($($call:expr;)+) => {$(
            $call.await.unwrap();
            writeln!(sent, "{}", stringify!($call).split_whitespace().collect::<Vec<_>>().join(" ")).unwrap();
            server.take_requests().iter().filter(|it| it.is_for_rows()).for_each(|it| describe(it, &mut sent));
            sent.push('\n');
        )+};
    }
    let ada = |email: &str| Member { id: 1, email: email.into() };
    record! {
        posts.insert(&row);
        posts.insert(&other).ttl(HOUR);
        posts.upsert(&row).skip_nulls().timestamp(SystemTime::UNIX_EPOCH);
        posts.upsert(&row);
        posts.update(&row);
        posts.update(&row).if_ge(Post::VOTES, 5).if_le(Post::VOTES, 5).if_in(Post::BODY, ["hello"]);
        posts.update(&row).if_ne(Post::EDITOR, "ada").if_lt(Post::LIKES, 1).if_gt(Post::LIKES, -1);
        posts.patch(key).set(Post::BODY, "hi").clear(Post::EDITOR);
        posts.patch(key).add_to(Post::TAGS, ["a"]).append(Post::HISTORY, [1]).put(Post::SCORES, [("a", 1)]);
        posts.patch(key).remove_from(Post::TAGS, ["a"]).remove_all(Post::HISTORY, [1]).remove_keys(Post::SCORES, ["a"]);
        posts.patch(key).prepend(Post::HISTORY, [0]).blind();
        posts.patch(key).set(Post::TOPIC, "sport");
        posts.patch_static("a").set(Post::TOPIC, "news");
        posts.patch_static("a").clear(Post::TOPIC).if_eq(Post::TOPIC, "news");
        posts.modify(key, |post| post.votes += 1);
        posts.update(&row).ttl(HOUR);
        posts.touch(key, HOUR);
        posts.patch(key).append(Post::HISTORY, [2]);
        db.batch().with(posts.upsert(&row)).with(links.upsert(&Link { from: 1, to: 2 }));
        db.batch().with(posts.delete(other.key())).with(posts.insert(&post("a", 3)));
        posts.upsert_all([&row, &other]);
        posts.delete(key).if_eq(Post::VOTES, 5);
        posts.delete(other.key()).if_exists();
        posts.delete(key);
        posts.delete_all([key, ("a", 1, 2)]);
        posts.delete_range("a").eq(Post::DAY, 1).range(Post::SEQ, 1..5);
        posts.delete_range("a").range(Post::DAY, ..=5);
        posts.delete_partition("a");
        links.touch((1, 2), HOUR);
        links.truncate();
        hits.increment("home", Hits::TOTAL, 1).and(Hits::ERRORS, 1);
        db.counter_batch().with(hits.increment("home", Hits::TOTAL, 1)).with(hits.increment("shop", Hits::TOTAL, 1));
        hits.reset("home");
        hits.retire("home");
        members.insert(&ada("old"));
        members.update(&ada("new"));
    }
    insta::assert_snapshot!(sent.replace(server.keyspace(), "ks"));
}
