//! The lengths that separate the parts of a value.

use super::value::{Encoded, ValueError};
use crate::spec::CqlType;

/// Appends what `encode` writes, after its length, or a null.
#[inline]
pub(crate) fn put_part(
    out: &mut Vec<u8>,
    encode: impl FnOnce(&mut Vec<u8>) -> Result<Encoded, ValueError>,
) -> Result<Encoded, ValueError> {
    out.extend_from_slice(&(-1_i32).to_be_bytes());
    let start = out.len();
    let encoded = encode(out)?;
    if encoded == Encoded::Value {
        let length = length(out.len() - start)?;
        out[start - 4..start].copy_from_slice(&length);
    }
    Ok(encoded)
}

/// A count or a size as it is stored.
#[inline]
pub(crate) fn length(length: usize) -> Result<[u8; 4], ValueError> {
    i32::try_from(length).map(i32::to_be_bytes).map_err(|_| ValueError::new("the value is over the limit of 2 GiB"))
}

/// Appends an integer whose first byte says, by its leading ones, how many bytes follow.
pub(crate) fn put_vint(value: u64, out: &mut Vec<u8>) {
    let extra = (value.checked_ilog2().unwrap_or(0) / 7).min(8);
    let first = value.checked_shr(8 * extra).unwrap_or(0) as u8 | !(0xff_u16 >> extra) as u8;
    out.push(first);
    out.extend_from_slice(&value.to_be_bytes()[8 - extra as usize..]);
}

/// The size of an element that a vector stores with no length before it. The servers' list is not the obvious one.
pub(crate) fn packed_size(item: &CqlType) -> Option<usize> {
    match item {
        CqlType::Boolean => Some(1),
        CqlType::Int | CqlType::Float => Some(4),
        CqlType::BigInt | CqlType::Double | CqlType::Timestamp => Some(8),
        CqlType::Uuid | CqlType::TimeUuid => Some(16),
        CqlType::Vector(item, dimensions) => packed_size(item)?.checked_mul(usize::from(*dimensions)),
        _ => None,
    }
}

/// The bytes of a value that are not read yet.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, length: usize) -> Result<&'a [u8], ValueError> {
        self.0.split_off(..length).ok_or_else(ValueError::malformed)
    }

    #[inline]
    pub(crate) fn int(&mut self) -> Result<i32, ValueError> {
        let (int, rest) = self.0.split_first_chunk().ok_or_else(ValueError::malformed)?;
        self.0 = rest;
        Ok(i32::from_be_bytes(*int))
    }

    /// The number of a collection's elements. It is checked against the bytes left, so it is safe to allocate for.
    #[inline]
    pub(crate) fn count(&mut self) -> Result<usize, ValueError> {
        usize::try_from(self.int()?).ok().filter(|count| *count <= self.0.len() / 4).ok_or_else(ValueError::malformed)
    }

    #[inline]
    pub(crate) fn part(&mut self) -> Result<Option<&'a [u8]>, ValueError> {
        usize::try_from(self.int()?).ok().map(|length| self.take(length)).transpose()
    }

    /// The next element of a collection.
    #[inline]
    pub(crate) fn element(&mut self) -> Result<&'a [u8], ValueError> {
        self.part()?.ok_or_else(|| ValueError::new("the stored collection has a null element"))
    }

    /// The next field of a tuple or a user-defined type. One past the end is null: it was added to the type later.
    #[inline]
    pub(crate) fn field(&mut self) -> Result<Option<&'a [u8]>, ValueError> {
        if self.0.is_empty() { Ok(None) } else { self.part() }
    }

    pub(crate) fn vint(&mut self) -> Result<u64, ValueError> {
        let first = *self.0.split_off_first().ok_or_else(ValueError::malformed)?;
        let extra = first.leading_ones();
        let high = u64::from(first) & (0xff >> extra);
        Ok(self.take(extra as usize)?.iter().fold(high, |value, byte| value << 8 | u64::from(*byte)))
    }

    /// All the elements of a vector.
    pub(crate) fn vector_elements(mut self, item: &CqlType) -> Result<Vec<&'a [u8]>, ValueError> {
        let packed = packed_size(item).filter(|size| *size > 0);
        let mut elements = Vec::new();
        while !self.0.is_empty() {
            let size = match packed {
                Some(size) => size,
                None => usize::try_from(self.vint()?).map_err(|_| ValueError::malformed())?,
            };
            elements.push(self.take(size)?);
        }
        Ok(elements)
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<(), ValueError> {
        if self.0.is_empty() { Ok(()) } else { Err(ValueError::malformed()) }
    }
}
