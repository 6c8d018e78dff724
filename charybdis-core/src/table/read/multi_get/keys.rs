//! Many primary keys in one buffer, which stays in the processor's cache while they are visited in another order.

use std::cmp::Ordering;

use crate::codec::{Cells, Layout};

pub(crate) struct Keys<'a> {
    pub layout: &'a Layout,
    bytes: Vec<u8>,
    /// Where each cell starts, and then where the last one ends.
    offsets: Vec<usize>,
}

impl<'a> Keys<'a> {
    pub(crate) fn new(layout: &'a Layout) -> Self {
        Self { layout, bytes: Vec::new(), offsets: vec![0] }
    }

    pub(crate) fn push(&mut self, key: &Cells) {
        for column in 0..self.layout.key_len {
            self.bytes.extend_from_slice(key.get(column).unwrap_or_default());
            self.offsets.push(self.bytes.len());
        }
    }

    pub(crate) fn len(&self) -> usize {
        (self.offsets.len() - 1) / self.layout.key_len
    }

    #[inline]
    pub(crate) fn cell(&self, position: usize, column: usize) -> &[u8] {
        let index = position * self.layout.key_len + column;
        &self.bytes[self.offsets[index]..self.offsets[index + 1]]
    }

    pub(crate) fn key(&self, position: usize) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        (0..self.layout.key_len).map(move |column| Some(self.cell(position, column)))
    }

    pub(crate) fn partition(&self, position: usize) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        self.key(position).take(self.layout.partition_len)
    }

    /// Whether a list would change this part of a key.
    pub(crate) fn has_mapped_address(&self, position: usize, column: usize) -> bool {
        self.layout.columns().get(column).is_some_and(|spec| spec.ty.has_mapped_address(self.cell(position, column)))
    }

    /// Orders a key and another of its partition.
    pub(crate) fn compare<'b>(&self, position: usize, other: impl Fn(usize) -> Option<&'b [u8]>) -> Ordering {
        self.layout.compare_clustering(|column| Some(self.cell(position, column)), other)
    }
}
