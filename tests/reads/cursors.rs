//! Cursors and checkpoints as text that strangers send back.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use charybdis_core::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::models::*;

/// Changes what a cursor or checkpoint says after its header, and gives it a checksum that fits.
fn forged<C: ToString + std::str::FromStr<Err: std::fmt::Debug>>(real: &C, change: impl FnOnce(&mut Vec<u8>)) -> C {
    let mut bytes = URL_SAFE_NO_PAD.decode(real.to_string()).unwrap();
    bytes.truncate(bytes.len() - 4);
    let mut body = bytes.split_off(5);
    change(&mut body);
    bytes.extend(body);
    bytes.extend((xxhash_rust::xxh3::xxh3_64(&bytes) as u32).to_be_bytes());
    URL_SAFE_NO_PAD.encode(bytes).parse().unwrap()
}

fn mutate(rng: &mut fastrand::Rng, body: &mut Vec<u8>) {
    let place = rng.usize(..body.len());
    match rng.u8(..8) {
        0 => body.truncate(place),
        1 => body.insert(place, rng.u8(..)),
        2..5 => body[place] = rng.u8(..4),
        _ => body[place] = rng.u8(..),
    }
}

#[tokio::test]
async fn a_cursor_is_short_text_that_fits_only_its_query() {
    let rows = rooms(2, 3, 10);
    let (db, messages) = filled(&rows).await;
    let query = || messages.select("room 0").eq(Message::DAY, 1);
    let page = query().page(4, None).await.unwrap();
    let cursor = page.next.unwrap();
    let text = cursor.to_string();
    assert!(text.len() <= 34 && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{text}");
    assert_eq!(serde_json::to_value(&cursor).unwrap(), text);
    assert_eq!(serde_json::from_value::<Cursor>(text.clone().into()).unwrap(), cursor);
    assert_eq!(format!("\u{feff}{text}\r\n").parse::<Cursor>().unwrap(), cursor);
    assert_eq!(format!("{cursor:?}"), "Cursor(..)");

    messages.delete(page.rows[3].key()).await.unwrap();
    assert_eq!(query().only(Message::SEQ).page(2, Some(cursor.clone())).await.unwrap().rows, [5, 4]);

    let twin = db.table_named::<Message>("twin").await.unwrap();
    let foreign = [
        messages.select("room 1").eq(Message::DAY, 1).page(4, Some(cursor.clone())),
        messages.select("room 0").eq(Message::DAY, 2).page(4, Some(cursor.clone())),
        messages.select("room 0").page(4, Some(cursor.clone())),
        query().reverse().page(4, Some(cursor.clone())),
        query().after_in_table_order((1, 8)).page(4, Some(cursor.clone())),
        query().limit(9).page(4, Some(cursor.clone())),
        messages.scan().page(4, Some(cursor.clone())),
        twin.select("room 0").eq(Message::DAY, 1).page(4, Some(cursor.clone())),
    ];
    for page in foreign {
        assert_fails(page.await, ErrorKind::InvalidCursor, "belongs to another query");
    }
    for place in 0..text.len() {
        let other = if text[place..].starts_with('A') { "B" } else { "A" };
        let changed = format!("{}{other}{}", &text[..place], &text[place + 1..]);
        assert_fails(changed.parse::<Cursor>(), ErrorKind::InvalidCursor, "damaged");
        assert_fails(text[..place].parse::<Cursor>(), ErrorKind::InvalidCursor, "the cursor is");
    }
    assert_fails(text.parse::<Checkpoint>(), ErrorKind::InvalidCursor, "another kind");
    assert_fails("A".repeat(200_000).parse::<Cursor>(), ErrorKind::InvalidCursor, "limit of 180000");
    for size in [0, 10_001, usize::MAX] {
        assert_fails(query().page(size, None).await, ErrorKind::InvalidRequest, "limit of 10000");
    }
}

#[tokio::test]
async fn a_forged_cursor_or_checkpoint_reaches_no_row_outside_its_query() {
    let (_db, messages) = filled(&rooms(10, 3, 6)).await;
    let in_room = || messages.select("room 0").eq(Message::DAY, 1).range(Message::SEQ, 1..5);
    let in_shard = || messages.scan().shard(1, 2).range(Message::SEQ, 1..5);
    let (room_rows, shard_rows) = (in_room().await.unwrap(), in_shard().await.unwrap());
    let room_cursor = in_room().page(1, None).await.unwrap().next.unwrap();
    let shard_cursors = [1, 12].map(|size| in_shard().page(size, None));
    let shard_cursors = futures::future::try_join_all(shard_cursors).await.unwrap();
    let mut scan = in_shard().concurrency(1).stream();
    scan.try_next().await.unwrap();
    let checkpoint = scan.checkpoint();

    let (mut rng, mut served, mut refused) = (fastrand::Rng::with_seed(3), 0, 0);
    for round in 0..120 {
        let shard_cursor = shard_cursors[round % 2].next.as_ref().unwrap();
        let [room_cursor, shard_cursor] =
            [&room_cursor, shard_cursor].map(|real| forged(real, |body| mutate(&mut rng, body)));
        let resumed = in_shard().concurrency(1).resume(forged(&checkpoint, |body| mutate(&mut rng, body)));
        let outcomes = [
            (in_room().page(100, Some(room_cursor)).await.map(|page| page.rows), &room_rows),
            (in_shard().page(100, Some(shard_cursor)).await.map(|page| page.rows), &shard_rows),
            (futures::TryStreamExt::try_collect(resumed).await, &shard_rows),
        ];
        for (outcome, allowed) in outcomes {
            match outcome {
                Ok(rows) => {
                    assert!(rows.iter().all(|row| allowed.contains(row)), "{rows:?}");
                    served += rows.len().min(1);
                }
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::InvalidCursor, "{error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(served > 30 && refused > 30, "{served} served, {refused} refused");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Default::default() })]
    #[test]
    fn arbitrary_text_is_an_error(text in "\\PC{0,60}|[A-Za-z0-9_=-]{0,80}") {
        prop_assert_eq!(text.parse::<Cursor>().unwrap_err().kind(), ErrorKind::InvalidCursor);
        prop_assert_eq!(text.parse::<Checkpoint>().unwrap_err().kind(), ErrorKind::InvalidCursor);
    }
}
