//! Integers of any size, as big-endian two's complement bytes: the form of `varint` and of a `decimal`'s digits.

use std::cmp::Ordering;

use super::value::ValueError;

#[inline]
pub(crate) fn is_negative(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|first| *first >= 0x80)
}

/// The shortest form of the same number.
#[inline]
pub(crate) fn shortest(mut bytes: &[u8]) -> &[u8] {
    while let [0, 0..0x80, ..] | [0xff, 0x80..=0xff, ..] = bytes {
        bytes = &bytes[1..];
    }
    bytes
}

#[inline]
pub(crate) fn put_i128(value: i128, out: &mut Vec<u8>) {
    out.extend_from_slice(shortest(&value.to_be_bytes()));
}

#[inline]
pub(crate) fn put_u128(value: u128, out: &mut Vec<u8>) {
    let mut signed = [0; 17];
    signed[1..].copy_from_slice(&value.to_be_bytes());
    out.extend_from_slice(shortest(&signed));
}

/// The same number in exactly `N` bytes.
#[inline]
fn widened<const N: usize>(bytes: &[u8]) -> Result<[u8; N], ValueError> {
    let bytes = shortest(bytes);
    if bytes.is_empty() {
        return Err(ValueError::malformed());
    }
    let padding = N.checked_sub(bytes.len()).ok_or_else(|| ValueError::new("the number is too large for its field"))?;
    let mut wide = [if is_negative(bytes) { 0xff } else { 0 }; N];
    wide[padding..].copy_from_slice(bytes);
    Ok(wide)
}

#[inline]
pub(crate) fn to_i128(bytes: &[u8]) -> Result<i128, ValueError> {
    widened(bytes).map(i128::from_be_bytes)
}

#[inline]
pub(crate) fn to_u128(bytes: &[u8]) -> Result<u128, ValueError> {
    match widened::<17>(bytes)? {
        [0, magnitude @ ..] => Ok(u128::from_be_bytes(magnitude)),
        _ => Err(ValueError::out_of_range("u128")),
    }
}

pub(crate) fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let (a, b) = (shortest(a), shortest(b));
    match (is_negative(a), is_negative(b)) {
        (false, false) => a.len().cmp(&b.len()).then_with(|| a.cmp(b)),
        (true, true) => b.len().cmp(&a.len()).then_with(|| a.cmp(b)),
        (a_is_negative, b_is_negative) => b_is_negative.cmp(&a_is_negative),
    }
}

fn negate(bytes: &mut [u8]) {
    let mut carry = true;
    for byte in bytes.iter_mut().rev() {
        (*byte, carry) = (!*byte).overflowing_add(u8::from(carry));
    }
}

/// The decimal digits of the number without its sign. Zero has none.
pub(crate) fn digits(bytes: &[u8]) -> String {
    const BASE: u64 = 10_000_000_000_000_000;
    let mut magnitude = bytes.to_vec();
    if is_negative(bytes) {
        negate(&mut magnitude);
    }
    let mut groups: Vec<u64> = Vec::new();
    for byte in magnitude {
        let mut carry = u64::from(byte);
        for group in &mut groups {
            let sum = *group * 256 + carry;
            (*group, carry) = (sum % BASE, sum / BASE);
        }
        groups.extend((carry > 0).then_some(carry));
    }
    let padded: String = groups.iter().rev().map(|group| format!("{group:016}")).collect();
    padded.trim_start_matches('0').to_owned()
}

/// The number with these ASCII digits.
pub(crate) fn from_digits(digits: &str, is_negative: bool) -> Vec<u8> {
    // Two digits fit a byte, and one more byte holds the sign.
    let mut bytes = vec![0; digits.len() / 2 + 2];
    for group in digits.as_bytes().chunks(16) {
        let factor = 10_u64.pow(group.len() as u32);
        let mut carry = group.iter().fold(0, |value, digit| value * 10 + u64::from(digit & 0x0f));
        for byte in bytes.iter_mut().rev() {
            carry += u64::from(*byte) * factor;
            (*byte, carry) = (carry as u8, carry >> 8);
        }
    }
    if is_negative {
        negate(&mut bytes);
    }
    bytes
}

/// A decimal in a form that is the same however many zeros it was written with.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Scientific {
    sign: Ordering,
    exponent: i64,
    digits: String,
}

impl Scientific {
    pub(crate) fn new(unscaled: &[u8], scale: i32) -> Self {
        let mut digits = digits(unscaled);
        if digits.is_empty() {
            return Self { sign: Ordering::Equal, exponent: 0, digits };
        }
        let exponent = digits.len() as i64 - i64::from(scale);
        digits.truncate(digits.trim_end_matches('0').len());
        Self { sign: if is_negative(unscaled) { Ordering::Less } else { Ordering::Greater }, exponent, digits }
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign.is_lt() { size.reverse() } else { size })
    }
}
