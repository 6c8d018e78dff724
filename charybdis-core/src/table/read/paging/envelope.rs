//! The text form of cursors and checkpoints: a tag, the query's fingerprint, a body and a checksum, in URL-safe base64.
//!
//! The checksum finds damage. It is no signature, so nothing in a body is trusted: it holds only positions in the table,
//! which can narrow a query and never widen it.

use std::ops::Bound::{Excluded, Included, Unbounded};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::{Buf, BufMut};
use xxhash_rust::xxh3::xxh3_64;

use crate::codec::{Cells, Layout};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Table;
use crate::table::core::TableCore;
use crate::table::read::query::predicate::Predicate;
use crate::table::read::query::token_range::Position;
use crate::table::read::query::{Query, Source};

/// Decodes a primary key and forgets it, to see whether its cells are well formed.
pub(crate) type CheckKey = fn(&Layout, &Cells) -> Result<()>;

pub(crate) fn check_key<T: Table>(layout: &Layout, key: &Cells) -> Result<()> {
    layout.decode_key::<T::KeyColumns>(key).map(drop)
}

pub(crate) type Fingerprint = [u8; 4];

/// What is envelope.
pub(crate) struct Format {
    pub name: &'static str,
    /// The first byte, which stands for the kind and the version of its format.
    pub tag: u8,
    pub max_chars: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Envelope {
    pub query: Fingerprint,
    pub body: Vec<u8>,
}

fn digest(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_be_bytes()
}

impl Format {
    fn refusal(&self, reason: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::InvalidCursor, format!("the {} {reason}", self.name))
    }

    pub(crate) fn damaged(&self) -> Error {
        self.refusal("is damaged; pass it on unchanged, or start again without one")
    }

    pub(crate) fn print(&self, envelope: &Envelope) -> String {
        let mut bytes = [&[self.tag][..], &envelope.query, &envelope.body].concat();
        bytes.extend(digest(&bytes));
        URL_SAFE_NO_PAD.encode(bytes)
    }

    pub(crate) fn parse(&self, text: &str) -> Result<Envelope> {
        if text.len() > self.max_chars {
            return Err(self.refusal(format_args!("is over the limit of {} characters", self.max_chars)));
        }
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Err(self.refusal("is empty; leave it out to start from the beginning"));
        }
        let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| self.damaged())?;
        let intact = bytes.split_last_chunk().filter(|(content, checksum)| digest(content) == **checksum);
        match intact.and_then(|(content, _)| content.split_first_chunk::<5>()) {
            Some(([tag, query @ ..], body)) if *tag == self.tag => Ok(Envelope { query: *query, body: body.to_vec() }),
            Some(_) => Err(self.refusal("is of another kind or version; start again without one")),
            None => Err(self.damaged()),
        }
    }

    /// The body, if it was envelope for this query.
    pub(crate) fn open<'a>(&self, envelope: &'a Envelope, query: Fingerprint) -> Result<&'a [u8]> {
        match envelope.query == query {
            true => Ok(&envelope.body),
            false => Err(self.refusal("belongs to another query, partition or table; start again without one")),
        }
    }
}

/// Gives a newtype of `Envelope` its text form.
macro_rules! envelope_text {
    ($type:ident, $seal:ident) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&$seal.print(&self.0))
            }
        }

        // It holds keys, which stay out of logs.
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($type)).finish_non_exhaustive()
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $seal.parse(text).map(Self)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use envelope_text;

/// Appends the cells of a key, each of which is at most 65533 bytes long.
pub(crate) fn put_key<'a>(body: &mut Vec<u8>, key: impl Iterator<Item = Option<&'a [u8]>>) {
    for part in key.flatten() {
        body.put_u16(part.len() as u16);
        body.put_slice(part);
    }
}

/// Completes a primary key, of which `key` is the beginning.
pub(crate) fn take_key(body: &mut &[u8], layout: &Layout, mut key: Cells, check: CheckKey) -> Option<Cells> {
    while key.len() < layout.key_len {
        let length = body.try_get_u16().ok()?;
        key.push(Some(body.split_off(..usize::from(length))?));
    }
    layout.check_key(&key).and_then(|()| check(layout, &key)).ok().map(|()| key)
}

pub(crate) fn put_position(body: &mut Vec<u8>, position: &Position) {
    body.put_u8(matches!(position, Position::Row(..)).into());
    match position {
        Position::Token(token) => body.put_i64(*token),
        Position::Row(key, _) => put_key(body, key.iter()),
    }
}

pub(crate) fn take_position(body: &mut &[u8], layout: &Layout, check: CheckKey) -> Option<Position> {
    match body.try_get_u8().ok()? {
        0 => body.try_get_i64().ok().map(Position::Token),
        1 => take_key(body, layout, Cells::default(), check).map(|key| Position::of_row(layout, key.iter())),
        _ => None,
    }
}

/// Sums up which rows a query reads, and in what order. It is the same in every process, and after fields have been
/// added or moved.
pub(crate) fn fingerprint(core: &TableCore, query: &Query) -> Fingerprint {
    let mut facts = Facts(Vec::new());
    facts.add(b'k', core.keyspace.as_bytes()).add(b't', core.spec().name.as_bytes());
    match &query.source {
        Source::Ring(range) => facts.add(b'(', &range.after.token().to_be_bytes()).add(b']', &range.end.to_be_bytes()),
        Source::Partition(slice) => {
            let keys =
                [(b'p', Some(&slice.partition)), (b'a', slice.after.as_deref()), (b'b', slice.before.as_deref())];
            for (role, key) in keys {
                facts.add_each(role, key.into_iter().flat_map(Cells::iter).flatten());
            }
            slice.predicates.iter().for_each(|predicate| facts.add_predicate(b"", predicate));
            facts.add(b'r', &[slice.reversed.into()])
        }
    };
    for filter in &query.filters {
        let name = core.layout.columns().get(filter.column).map_or("", |column| &column.name);
        facts.add_predicate(name.as_bytes(), &filter.predicate);
    }
    facts.add(b'l', &query.limit.map_or(u64::MAX, |limit| limit as u64).to_be_bytes());
    digest(&facts.0)
}

struct Facts(Vec<u8>);

impl Facts {
    fn add(&mut self, role: u8, bytes: &[u8]) -> &mut Self {
        self.0.put_u8(role);
        self.0.put_u64(xxh3_64(bytes));
        self
    }

    fn add_each<'a>(&mut self, role: u8, values: impl Iterator<Item = &'a [u8]>) -> &mut Self {
        values.fold(self, |facts, value| facts.add(role, value))
    }

    fn add_predicate(&mut self, column: &[u8], predicate: &Predicate) {
        self.add(b'c', column);
        match predicate {
            Predicate::OneOf { values, or_null } => {
                self.add(b'n', &[(*or_null).into()]).add_each(b'=', values.iter().map(Vec::as_slice))
            }
            Predicate::Between(low, high) => [low, high].into_iter().fold(self, |facts, end| match end {
                Included(value) => facts.add(b'i', value),
                Excluded(value) => facts.add(b'x', value),
                Unbounded => facts.add(b'u', b""),
            }),
            Predicate::Contains(element) => self.add(b'V', element),
            Predicate::ContainsKey(key) => self.add(b'K', key),
            Predicate::HasEntry(key, element) => self.add(b'K', key).add(b'V', element),
        };
    }
}
