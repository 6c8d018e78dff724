//! What may stand for a value or a key in a call.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;
use charybdis_core::__private::{Encoded, Layout};
use charybdis_core::Ascii;
use charybdis_core::model::{Arg, Column, Key};
use charybdis_core::prelude::*;

#[derive(Table)]
#[cql(partition_key(name), clustering_key(number))]
struct Row {
    name: String,
    number: u64,
    nickname: Option<String>,
    age: Option<u8>,
    ratio: f32,
    code: Ascii,
    blob: Vec<u8>,
    thumbnail: Option<Bytes>,
    words: Vec<String>,
    sizes: BTreeSet<i64>,
    tags: HashSet<String>,
}

/// What the server would store for the argument.
fn stored<V: CqlValue, M>(_: Column<Row, V, M>, argument: impl Arg<V>) -> V {
    let mut bytes = Vec::new();
    let encoded = argument.encode_arg(&V::cql_type(), &mut bytes).unwrap();
    V::decode(&V::cql_type(), (encoded == Encoded::Value).then_some(&bytes)).unwrap()
}

#[test]
#[expect(clippy::needless_borrows_for_generic_args, reason = "references are what is tested")]
fn values_are_given_in_their_natural_forms() {
    let ada = String::from("ada");
    assert_eq!([stored(Row::NAME, "ada"), stored(Row::NAME, &ada), stored(Row::NAME, ada.clone())], ["ada"; 3]);
    let some = Some(ada.clone());
    for nickname in [stored(Row::NICKNAME, "ada"), stored(Row::NICKNAME, &ada), stored(Row::NICKNAME, &some)] {
        assert_eq!(nickname, some);
    }
    for given in [&some, &None] {
        assert_eq!([&stored(Row::NICKNAME, given.as_deref()), &stored(Row::NICKNAME, given.as_ref())], [given; 2]);
    }
    assert_eq!(stored(Row::NICKNAME, Some("ada".into())), some);
    assert_eq!(stored(Row::THUMBNAIL, Some(&b"a"[..])).unwrap(), "a");
    assert_eq!((stored(Row::NICKNAME, None), stored(Row::AGE, None)), (None, None));
    assert_eq!((stored(Row::NUMBER, 7), stored(Row::NUMBER, &7), stored(Row::RATIO, 0.5)), (7, 7, 0.5));
    assert_eq!([stored(Row::AGE, 7), stored(Row::AGE, Some(7))], [Some(7); 2]);
    assert_eq!([stored(Row::BLOB, b"a"), stored(Row::BLOB, [97]), stored(Row::BLOB, "a".as_bytes())], [b"a"; 3]);
    assert_eq!(stored(Row::THUMBNAIL, b"a").unwrap(), "a");
    assert_eq!([stored(Row::WORDS, ["ada"]), stored(Row::WORDS, std::slice::from_ref(&ada))], [["ada"]; 2]);
    assert!(stored(Row::WORDS, vec![]).is_empty());
    assert_eq!(stored(Row::SIZES, [2, 1, 2]), BTreeSet::from([1, 2]));
    assert_eq!(stored(Row::TAGS, ["ada"]), HashSet::from([ada]));
    assert_eq!(&*stored(Row::CODE, "no"), "no");
    fn is_refused<V: CqlValue, M>(_: Column<Row, V, M>, argument: impl Arg<V>) -> bool {
        argument.encode_arg(&V::cql_type(), &mut Vec::new()).is_err()
    }
    assert!(is_refused(Row::CODE, "é"));
}

#[test]
fn keys_are_given_owned_borrowed_or_as_literals() {
    fn cells<C>(key: impl Key<C>) -> Vec<Vec<u8>> {
        let cells = Layout::of::<Row>(Row::spec()).unwrap().encode_key(&key).unwrap();
        cells.iter().flatten().map(<[u8]>::to_vec).collect()
    }
    type Primary = <Row as Table>::KeyColumns;
    type Partition = <Row as Table>::PartitionColumns;

    let key: <Row as Table>::Key = ("a".into(), 7);
    for primary in [cells::<Primary>(&key), cells::<Primary>((&key.0, &key.1)), cells::<Primary>(("a", 7))] {
        assert_eq!(primary, [[97], [7]]);
    }
    assert_eq!([cells::<Partition>(&key.0), cells::<Partition>("a")], [[[97]]; 2]);

    fn borrowed<T: Table>(key: &T::Key, partition: &T::PartitionKey) -> [Vec<Vec<u8>>; 2] {
        [cells::<T::KeyColumns>(key), cells::<T::PartitionColumns>(partition)]
    }
    assert_eq!(borrowed::<Row>(&key, &key.0), [vec![[97], [7]], vec![[97]]]);
}
