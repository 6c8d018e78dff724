//! Rows that do not fit their struct, such as what a blind patch leaves of a deleted row.

use charybdis_core::prelude::*;

use crate::models::{Message, drained, filled, paged, room, sorted};

#[tokio::test]
async fn an_undecodable_row_is_named_by_its_key_and_can_be_skipped() {
    let mut rows = room("a", 2, 10);
    let (_db, messages) = filled(&rows).await;
    let keys: Vec<_> = rows.iter().map(Message::key).collect();
    let broken = [rows.remove(19), rows.remove(4), rows.remove(3)].map(|row| row.key());
    for key in &broken {
        messages.delete(key).await.unwrap();
        messages.patch(key).set(Message::LIKES, 1).blind().await.unwrap();
    }

    let errors = [
        messages.select("a").await.unwrap_err(),
        messages.scan().await.unwrap_err(),
        messages.select("a").page(5, None).await.unwrap_err(),
        messages.get(&broken[2]).await.unwrap_err(),
        messages.get_all([&keys[0], &broken[2]]).await.unwrap_err(),
    ];
    for error in errors {
        assert_eq!((error.kind(), error.key::<Message>().as_ref()), (ErrorKind::Decode, Some(&broken[2])), "{error}");
    }

    assert_eq!(messages.select("a").skip_undecodable().await.unwrap(), rows);
    assert_eq!(drained(messages.select("a").skip_undecodable().stream()).await, rows);
    assert_eq!(messages.select("a").skip_undecodable().limit(5).await.unwrap(), rows[..5]);
    assert_eq!(sorted(messages.scan().skip_undecodable().await.unwrap()), sorted(rows.clone()));
    assert_eq!(paged(2, || messages.select("a").skip_undecodable()).await, rows);
    let found = messages.get_all(&keys).skip_undecodable().await.unwrap();
    assert_eq!(found.into_iter().flatten().collect::<Vec<_>>(), rows);

    let page = messages.select("a").skip_undecodable().page(5, None).await.unwrap();
    let skipped: Vec<_> = page.skipped.iter().filter_map(|error| error.key::<Message>()).collect();
    assert_eq!(skipped, [broken[2].clone(), broken[1].clone()]);
}
