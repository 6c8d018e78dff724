//! Groups the keys of a multi-get into requests, each of which reads exactly its keys.
//!
//! Most of the work is done as the requests are taken, so that the server is busy meanwhile.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};

use quick_cache::DefaultHashBuilder;
use smallvec::SmallVec;

use super::keys::Keys;
use crate::codec::Cells;
use crate::cql::read::{MAX_IN_KEYS, Operator, Relation, Select, Selection};
use crate::exec::{Replica, token_of};
use crate::table::read::query::markers;

/// One mention of a key.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    token: i64,
    /// Its position among the caller's keys.
    pub position: usize,
}

/// The mentions of one key, of which there is at least one.
type Mentions<'a> = &'a [Wanted];

/// Distinct keys that one statement reads, at least one. Those of one partition are in the order of [`Keys::compare`].
pub(crate) struct KeyGroup<'a> {
    pub keys: SmallVec<Mentions<'a>, 1>,
    /// The owner of all keys, if they are in several partitions. They then differ only in the partition key's last
    /// column.
    pub replica: Option<Replica>,
}

/// Every mention, with those of one token together.
pub(crate) fn by_token(keys: &Keys<'_>) -> Vec<Wanted> {
    let mention = |position| Wanted { token: token_of(keys.partition(position)), position };
    let mut wanted: Vec<_> = (0..keys.len()).map(mention).collect();
    wanted.sort_unstable_by_key(|wanted| wanted.token);
    wanted
}

/// The keys of a multi-get, divided by how they can share a request. They are kept near the caller's order: in the ring's,
/// all requests in flight would go to the same few replicas, and the rows would be scattered in memory.
pub(crate) struct Groups<'a> {
    keys: &'a Keys<'a>,
    /// The mentions of each token that has several keys.
    shared: Vec<&'a mut [Wanted]>,
    /// The keys that are alone in their partition, each after the first position with the same hash of its [`rest`].
    lone: Vec<(usize, Mentions<'a>)>,
    /// In one request.
    most_partitions: usize,
}

/// All of a key but the column that a request across partitions lists.
fn rest<'a>(keys: &'a Keys<'_>, key: Mentions<'_>) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let (layout, position) = (keys.layout, key[0].position);
    (0..layout.key_len).filter(|column| column + 1 != layout.partition_len).map(move |it| keys.cell(position, it))
}

impl<'a> Groups<'a> {
    pub(crate) fn new(keys: &'a Keys<'a>, by_token: &'a mut [Wanted], most_partitions: usize) -> Self {
        let is_one_key = |mentions: Mentions<'_>| {
            mentions[1..].iter().all(|it| keys.key(it.position).eq(keys.key(mentions[0].position)))
        };
        let mut partitions: Vec<_> = by_token.chunk_by_mut(|a, b| a.token == b.token).collect();
        partitions.sort_unstable_by_key(|mentions| mentions[0].position);
        let (mut shared, mut lone) = (Vec::new(), Vec::new());
        let mut firsts = HashMap::<_, _, DefaultHashBuilder>::default();
        for mentions in partitions {
            if is_one_key(mentions) {
                let mut hasher = firsts.hasher().build_hasher();
                rest(keys, mentions).for_each(|cell| cell.hash(&mut hasher));
                lone.push((*firsts.entry(hasher.finish()).or_insert(mentions[0].position), &*mentions));
            } else {
                shared.push(mentions);
            }
        }
        lone.sort_by_key(|(first, _)| *first);
        Self { keys, shared, lone, most_partitions }
    }

    /// About how many requests there will be.
    pub(crate) fn estimate(&self) -> usize {
        let shared = self.shared.iter().map(|mentions| mentions.len().div_ceil(MAX_IN_KEYS));
        let lone = self.lone.chunk_by(|a, b| a.0 == b.0).map(|alike| alike.len().div_ceil(self.most_partitions));
        shared.chain(lone).sum()
    }

    /// `owner` gives a token's replica, or `None` for a partition that must be read by itself.
    pub(crate) fn requests<'b>(
        &'b mut self,
        owner: &'b (impl Fn(i64) -> Option<Replica> + Sync),
    ) -> impl Iterator<Item = KeyGroup<'b>> + Send {
        let (keys, most_partitions) = (self.keys, self.most_partitions);
        let alike = self.lone.chunk_by(move |a, b| a.0 == b.0 && rest(keys, a.1).eq(rest(keys, b.1)));
        let shared = self.shared.iter_mut().flat_map(move |mentions| within_partitions(keys, mentions));
        shared.chain(alike.flat_map(move |alike| across_partitions(keys, alike, most_partitions, owner)))
    }
}

fn within_partitions<'a>(keys: &'a Keys<'_>, mentions: &'a mut [Wanted]) -> impl Iterator<Item = KeyGroup<'a>> {
    let by_partition = move |a: &Wanted, b: &Wanted| keys.partition(a.position).cmp(keys.partition(b.position));
    let compare = move |a: &Wanted, b: &Wanted| keys.compare(a.position, |it| Some(keys.cell(b.position, it)));
    // Partitions hardly ever share a token.
    mentions.sort_unstable_by(by_partition);
    mentions.chunk_by_mut(move |a, b| by_partition(a, b).is_eq()).flat_map(move |partition| {
        partition.sort_unstable_by(compare);
        let is_unlistable = |key: &Wanted| keys.has_mapped_address(key.position, keys.layout.key_len - 1);
        let room = if partition.iter().any(is_unlistable) { 1 } else { MAX_IN_KEYS };
        let mut distinct = partition.chunk_by(move |a, b| compare(a, b).is_eq());
        let take = move || KeyGroup { keys: distinct.by_ref().take(room).collect(), replica: None };
        std::iter::repeat_with(take).take_while(|request| !request.keys.is_empty())
    })
}

/// Gathers keys that differ only in the listed column by their owners.
fn across_partitions<'a>(
    keys: &'a Keys<'_>,
    alike: &'a [(usize, Mentions<'a>)],
    most_partitions: usize,
    owner: &impl Fn(i64) -> Option<Replica>,
) -> impl Iterator<Item = KeyGroup<'a>> {
    let (mut left, mut filling) = (alike.iter(), HashMap::<_, KeyGroup<'a>, DefaultHashBuilder>::default());
    let listed = keys.layout.partition_len - 1;
    // Of equal values in a list the server keeps one, although each encoding is a partition of its own.
    let can_share =
        alike.len() > 1 && keys.layout.columns().get(listed).is_some_and(|it| !it.ty.has_several_encodings());
    let next = move || {
        for (_, key) in left.by_ref() {
            let is_listable = can_share && !keys.has_mapped_address(key[0].position, listed);
            let Some(replica) = is_listable.then(|| owner(key[0].token)).flatten() else {
                return Some(KeyGroup { keys: [*key].into(), replica: None });
            };
            let request = filling
                .entry(replica.clone())
                .or_insert_with_key(|replica| KeyGroup { keys: SmallVec::new(), replica: Some(replica.clone()) });
            request.keys.push(key);
            if request.keys.len() == most_partitions {
                return filling.remove(&replica);
            }
        }
        filling.extract_if(|_, _| true).next().map(|(_, request)| request)
    };
    std::iter::from_fn(next)
}

impl KeyGroup<'_> {
    pub(crate) fn statement(&self, keys: &Keys<'_>, selection: Selection) -> (Select, Cells) {
        let (partition_len, key_len) = (keys.layout.partition_len, keys.layout.key_len);
        let listed = match self.replica {
            _ if self.keys.len() == 1 => key_len..key_len,
            Some(_) => partition_len - 1..partition_len,
            None => partition_len..key_len,
        };
        let positions = self.keys.iter().map(|mentions| mentions[0].position);
        let first = keys.key(self.keys[0][0].position);
        let mut shape = Select { selection, equal_keys: listed.start, ..Select::default() };
        let mut values: Cells = first.clone().take(listed.start).collect();
        match listed.len() {
            0 => return (shape, values),
            1 => {
                shape.relations.push(Relation::Column(listed.start, Operator::In));
                markers::push_list(&mut values, positions.map(|position| keys.cell(position, listed.start)));
            }
            _ => {
                shape.relations.push(Relation::ClusteringIn);
                let tuples: Vec<_> =
                    positions.map(|position| markers::tuple(keys.key(position).flatten().skip(listed.start))).collect();
                markers::push_list(&mut values, tuples.iter().map(Vec::as_slice));
            }
        }
        shape.relations.extend((listed.end..key_len).map(|column| Relation::Column(column, Operator::Eq)));
        values.extend(first.skip(listed.end));
        // Under a limit that fits one page, Cassandra reads the partitions concurrently rather than one by one.
        markers::limit(&mut shape, &mut values, self.keys.len());
        (shape, values)
    }

    /// The index of the key that a row of the reply begins with. Rows mostly come in order, so `guess` is tried first.
    pub(crate) fn index_of(&self, keys: &Keys<'_>, row: &[Option<&[u8]>], guess: usize) -> Option<usize> {
        if self.replica.is_some() {
            let partition = row.iter().copied().take(keys.layout.partition_len);
            let token = token_of(partition.clone());
            let is_its = |key: &Wanted| key.token == token && keys.partition(key.position).eq(partition.clone());
            return self.keys.iter().position(|mentions| is_its(&mentions[0]));
        }
        let compare = |mentions: &Mentions<'_>| keys.compare(mentions[0].position, |column| *row.get(column)?);
        match self.keys.get(guess).map(compare) {
            Some(Ordering::Equal) => Some(guess),
            _ => self.keys.binary_search_by(compare).ok(),
        }
    }
}
