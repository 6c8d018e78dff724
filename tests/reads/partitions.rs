//! `select`, against the same restrictions applied to the rows in memory.

use std::cmp::Reverse;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use charybdis_core::prelude::*;
use charybdis_core::table::{InPartition, RowStream, Select};
use fastrand::Rng;

use crate::models::*;

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(id), clustering_key(a = desc, b, c = desc))]
struct Point {
    id: i32,
    a: i32,
    b: i32,
    c: i32,
}

type Key = (i32, i32, i32);

fn order((a, b, c): Key) -> impl Ord {
    (Reverse(a), b, Reverse(c))
}

#[derive(Debug)]
struct Case {
    lists: Vec<Vec<i32>>,
    range: (Bound<i32>, Bound<i32>),
    after: Option<Key>,
    before: Option<Key>,
    reversed: bool,
    limit: Option<usize>,
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let value = |rng: &mut Rng| rng.i32(-3..4);
        let list = |rng: &mut Rng| {
            let spread = [3, 3, 8][rng.usize(..3)];
            (0..[1, 1, 4, 25][rng.usize(..4)]).map(|_| rng.i32(-spread..spread)).collect()
        };
        let end = |rng: &mut Rng| [Unbounded, Unbounded, Included(value(rng)), Excluded(value(rng))][rng.usize(..4)];
        let key = |rng: &mut Rng| (rng.u8(..3) == 0).then(|| (value(rng), value(rng), value(rng)));
        Self {
            lists: (0..rng.usize(..4)).map(|_| list(rng)).collect(),
            range: (end(rng), end(rng)),
            after: key(rng),
            before: key(rng),
            reversed: rng.bool(),
            limit: (rng.u8(..3) == 0).then(|| rng.usize(..40)),
        }
    }

    fn expected(&self, rows: &[Point]) -> Vec<Point> {
        let fits = |row: &&Point| {
            let (key, values) = ((row.a, row.b, row.c), [row.a, row.b, row.c]);
            self.lists.iter().zip(values).all(|(list, value)| list.contains(&value))
                && values.get(self.lists.len()).is_none_or(|value| self.range.contains(value))
                && self.after.is_none_or(|after| order(key) > order(after))
                && self.before.is_none_or(|before| order(key) < order(before))
        };
        let mut rows: Vec<_> = rows.iter().filter(fits).cloned().collect();
        rows.sort_by_key(|row| order((row.a, row.b, row.c)));
        if self.reversed {
            rows.reverse();
        }
        rows.truncate(self.limit.unwrap_or(usize::MAX));
        rows
    }

    fn query<'a>(
        &self,
        points: &'a TableManager<Point>,
    ) -> Select<'a, Point, InPartition<charybdis_core::model::NoClustering>> {
        let mut all = points.select(1);
        if let Some(key) = self.after {
            all = all.after_in_table_order(key);
        }
        if let Some(key) = self.before {
            all = all.before_in_table_order(key);
        }
        if self.reversed {
            all = all.reverse();
        }
        if let Some(limit) = self.limit {
            all = all.limit(limit);
        }
        match &self.lists[..] {
            [] => all.range(Point::A, self.range),
            [a] => all.is_in(Point::A, a).range(Point::B, self.range),
            [a, b] => all.is_in(Point::A, a).is_in(Point::B, b).range(Point::C, self.range),
            [a, b, c, ..] => all.is_in(Point::A, a).is_in(Point::B, b).is_in(Point::C, c),
        }
    }
}

#[tokio::test]
async fn any_mix_of_restrictions_gives_the_same_rows_in_every_form() {
    let mut rng = Rng::with_seed(5);
    let cube = (0..2 * 216).map(|n| Point { id: n / 216, a: n / 36 % 6 - 3, b: n / 6 % 6 - 3, c: n % 6 - 3 });
    let rows: Vec<_> = cube.filter(|_| rng.u8(..5) > 0).collect();
    let (_db, points) = filled(&rows).await;
    let own: Vec<_> = rows.into_iter().filter(|row| row.id == 1).collect();
    let mut with_rows = 0;
    for _ in 0..150 {
        let case = Case::random(&mut rng);
        let (expected, query) = (case.expected(&own), || case.query(&points));
        with_rows += usize::from(expected.len() > 1);
        assert_eq!(query().await.unwrap(), expected, "{case:?}");
        assert_eq!(drained(query().stream()).await, expected, "{case:?}");
        assert_eq!(paged(rng.usize(1..=expected.len().max(1)), query).await, expected, "{case:?}");
        assert_eq!(query().count().await.unwrap(), expected.len() as u64, "{case:?}");
        assert_eq!(query().first().await.unwrap().as_ref(), expected.first(), "{case:?}");
        assert_eq!(query().exists().await.unwrap(), !expected.is_empty(), "{case:?}");
    }
    assert!(with_rows > 50, "only {with_rows} cases had rows to put in order");
}

/// As a handler would return it.
fn owned_stream(messages: TableManager<Message>) -> RowStream<Message> {
    messages.select("lobby").stream()
}

#[tokio::test]
async fn a_long_partition_is_read_to_its_end() {
    let rows = room("lobby", 3, 900);
    let (_db, messages) = filled(&rows).await;
    let lobby = || messages.select("lobby");
    assert_eq!(lobby().await.unwrap(), rows);
    assert_eq!(lobby().limit(2000).serial().await.unwrap(), rows[..2000]);
    assert_eq!(lobby().limit(usize::MAX).count().await.unwrap(), 2700);
    assert_eq!(paged(1350, lobby).await, rows);
    assert_eq!(messages.first("lobby").await.unwrap().as_ref(), rows.first());
    assert_eq!(messages.first("nobody").await.unwrap(), None);
    assert_eq!(lobby().eq(Message::DAY, 1).range(Message::SEQ, 10..20).limit(3).await.unwrap(), rows[1780..1783]);
    assert_eq!(lobby().range(Message::DAY, &1..=&1).await.unwrap(), rows[900..1800]);
    assert_eq!(
        lobby()
            .after_in_table_order((0, 5))
            .after_in_table_order((0, 9))
            .before_in_table_order((1, 897))
            .before_in_table_order((2, 0))
            .await
            .unwrap(),
        rows[895..902]
    );

    let evens = || lobby().is_in(Message::DAY, [2, 0, 2]).is_in(Message::SEQ, (0..5000_i64).step_by(2));
    let expected: Vec<_> = rows.iter().filter(|row| row.day != 1 && row.seq % 2 == 0).cloned().collect();
    assert_eq!(evens().await.unwrap(), expected);
    assert_eq!(
        paged(170, || evens().reverse().limit(500)).await,
        expected.into_iter().rev().take(500).collect::<Vec<_>>()
    );
    assert_eq!(lobby().is_in(Message::DAY, [0; 0]).await.unwrap(), []);

    let mut stream = owned_stream(messages);
    let count = tokio::spawn(async move {
        let mut count = 0;
        while let Some(row) = stream.try_next().await.unwrap() {
            assert_eq!(row, rows[count]);
            count += 1;
        }
        assert!(stream.next().await.is_none());
        count
    });
    assert_eq!(count.await.unwrap(), 2700);
}

#[tokio::test]
async fn a_stream_reports_a_bad_row_in_its_place() {
    let (db, messages) = filled(&room("lobby", 1, 3)).await;
    db.cql("DELETE body FROM {keyspace}.messages WHERE room = 'lobby' AND day = 0 AND seq = 1").await.unwrap();
    let mut rows = messages.select("lobby").stream();
    assert_eq!(rows.try_next().await.unwrap().unwrap().seq, 2);
    assert_fails(rows.try_next().await, ErrorKind::Decode, ".messages: column `body` is null");
    assert_eq!(rows.try_next().await.unwrap().unwrap().seq, 0);

    let mut refused = messages.select("").stream();
    assert_fails(refused.try_next().await, ErrorKind::InvalidRequest, "cannot be empty");
    assert!(refused.next().await.is_none());
}
