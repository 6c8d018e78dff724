//! Stretches of the token ring, which is the order of a whole table.

use std::collections::BTreeSet;

use crate::codec::{Cells, Layout};
use crate::exec::token_of;

/// The rows after a position in the table, up to and including those of the partitions with the token `end`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TokenRange {
    pub after: Position,
    pub end: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Position {
    /// The end of the partitions with this token.
    Token(i64),
    /// The row with this primary key, and its token.
    Row(Box<Cells>, i64),
}

impl Position {
    /// The position of the row that begins with these cells.
    pub(crate) fn of_row<'a>(layout: &Layout, row: impl Iterator<Item = Option<&'a [u8]>>) -> Self {
        let key: Cells = row.take(layout.key_len).collect();
        let token = token_of(key.iter().take(layout.partition_len));
        Self::Row(Box::new(key), token)
    }

    pub(crate) fn token(&self) -> i64 {
        let (Self::Token(token) | Self::Row(_, token)) = self;
        *token
    }
}

/// The last token of the first `part` of `parts` equal parts of the ring. For a power of two, tablets end there too.
fn boundary(part: usize, parts: usize) -> i64 {
    let tokens = ((part as u128) << 64) / parts.max(1) as u128;
    i64::MIN.saturating_add_unsigned(u64::try_from(tokens.saturating_sub(1)).unwrap_or(u64::MAX))
}

impl TokenRange {
    /// No key has the token `i64::MIN`.
    pub(crate) const WHOLE: Self = Self { after: Position::Token(i64::MIN), end: i64::MAX };

    /// One of `count` equal parts of the ring. It does not depend on the cluster, so that workers always agree.
    pub(crate) fn shard(index: usize, count: usize) -> Self {
        Self { after: Position::Token(boundary(index, count)), end: boundary(index + 1, count) }
    }

    /// Whether `other` lies within this range, which starts at a token.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let starts_inside = match other.after {
            Position::Token(token) => token >= self.after.token(),
            Position::Row(_, token) => token > self.after.token(),
        };
        starts_inside && other.after.token() <= other.end && other.end <= self.end
    }

    /// What is left of this range once a read that began at or before its start has reached a row.
    pub(crate) fn rest_after(self, row: &Position) -> Option<Self> {
        match self.after {
            _ if row.token() > self.end => None,
            Position::Token(start) if row.token() <= start => Some(self),
            _ => Some(Self { after: row.clone(), ..self }),
        }
    }

    /// The range in pieces, each of which ends at one of the cuts or where the range does.
    pub(crate) fn cut(self, cuts: &BTreeSet<i64>) -> Vec<Self> {
        let (start, end) = (self.after.token(), self.end);
        let inner = cuts.range(start..).copied().filter(|cut| *cut > start).take_while(|cut| *cut < end);
        let mut after = self.after;
        inner.chain([end]).map(|end| Self { after: std::mem::replace(&mut after, Position::Token(end)), end }).collect()
    }

    /// Tokens that cut this range into at least about `pieces` pieces, along the edges of tablets.
    pub(crate) fn even_cuts(&self, pieces: usize) -> BTreeSet<i64> {
        let start = self.after.token();
        let step = 1_i64 << (self.end.abs_diff(start) / pieces.max(1) as u64).saturating_add(1).ilog2().min(62);
        let first = start.saturating_add(1) | (step - 1);
        std::iter::successors(Some(first), |cut| cut.checked_add(step)).take_while(|cut| *cut < self.end).collect()
    }
}
