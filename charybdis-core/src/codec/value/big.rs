//! Numbers of any size that need no other crate.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use smallvec::SmallVec;

use super::{ValueError, as_text, scalar};
use crate::codec::varint;
use crate::codec::varint::Scientific;
use crate::codec::wire::Reader;

/// Parsing takes time that grows with the square of the length, and the text may come from anyone.
const MAX_PARSED_DIGITS: usize = 10_000;

/// The value of a `varint` column: an integer of any size. As text it is its decimal digits.
///
/// For arithmetic, use `i128` or the `num-bigint` feature.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Varint(SmallVec<u8, 16>);

impl Varint {
    /// The number with these big-endian two's complement bytes.
    pub fn from_be_bytes(bytes: &[u8]) -> Self {
        Self(SmallVec::from(if bytes.is_empty() { &[0] } else { varint::shortest(bytes) }))
    }

    /// Its shortest big-endian two's complement bytes.
    pub fn as_be_bytes(&self) -> &[u8] {
        &self.0
    }

    fn read(bytes: &[u8]) -> Result<Self, ValueError> {
        if bytes.is_empty() { Err(ValueError::malformed()) } else { Ok(Self::from_be_bytes(bytes)) }
    }

    fn sign(&self) -> &'static str {
        if varint::is_negative(&self.0) { "-" } else { "" }
    }
}

scalar!(Varint, VarInt, |value, out| out.extend_from_slice(&value.0), |bytes| Self::read(bytes));

impl Default for Varint {
    fn default() -> Self {
        Self::from(0)
    }
}

macro_rules! from_integers {
    ($($integer:ty),+) => {$(
        impl From<$integer> for Varint {
            fn from(number: $integer) -> Self {
                Self::from_be_bytes(&i128::from(number).to_be_bytes())
            }
        }
    )+};
}

from_integers!(i32, u32, i64, u64, i128);

impl TryFrom<&Varint> for i128 {
    type Error = ValueError;

    fn try_from(number: &Varint) -> Result<Self, ValueError> {
        varint::to_i128(&number.0)
    }
}

impl Ord for Varint {
    fn cmp(&self, other: &Self) -> Ordering {
        varint::compare(&self.0, &other.0)
    }
}

impl PartialOrd for Varint {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Varint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:0>1}", self.sign(), varint::digits(&self.0))
    }
}

impl FromStr for Varint {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let text = text.trim();
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !(1..=MAX_PARSED_DIGITS).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(ValueError::new(format!("expected a number of 1 to {MAX_PARSED_DIGITS} digits")));
        }
        Ok(Self::from_be_bytes(&varint::from_digits(digits, text.starts_with('-'))))
    }
}

/// The value of a `decimal` column: `unscaled` divided by ten to the power of `scale`. As text it is `12.50` or `125E7`.
///
/// It keeps its trailing zeros, but compares by value, as the server does. For arithmetic, use the `rust_decimal` or
/// `bigdecimal` feature.
#[derive(Clone, Default)]
pub struct Decimal {
    /// Its digits.
    pub unscaled: Varint,
    /// How many of them come after the point.
    pub scale: i32,
}

impl Decimal {
    /// The number with these digits, `scale` of which come after the point: `new(1250, 2)` is 12.50.
    pub fn new(unscaled: impl Into<Varint>, scale: i32) -> Self {
        Self { unscaled: unscaled.into(), scale }
    }

    fn scientific(&self) -> Scientific {
        Scientific::new(&self.unscaled.0, self.scale)
    }
}

scalar!(
    Decimal,
    Decimal,
    |value, out| out.extend(value.scale.to_be_bytes().iter().chain(&value.unscaled.0)),
    |bytes| {
        let mut reader = Reader(bytes);
        Ok(Self { scale: reader.int()?, unscaled: Varint::read(reader.0)? })
    }
);

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.unscaled.cmp(&other.unscaled);
        }
        self.scientific().compare(&other.scientific())
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.scientific().hash(state);
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A scale can be two billion, so only a modest one is written out.
        let Ok(scale @ 0..=100) = usize::try_from(self.scale) else {
            return write!(f, "{}E{}", self.unscaled, -i64::from(self.scale));
        };
        let digits = format!("{:0>1$}", varint::digits(&self.unscaled.0), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(f, "{}{whole}{}{fraction}", self.unscaled.sign(), if scale == 0 { "" } else { "." })
    }
}

impl FromStr for Decimal {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let text = text.trim();
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent.parse::<i64>().ok().filter(|_| fraction.bytes().all(|byte| byte.is_ascii_digit()));
        let exponent = exponent.ok_or_else(|| ValueError::new("expected a number such as 12.50 or 125E7"))?;
        let scale = i32::try_from(fraction.len() as i128 - i128::from(exponent));
        let scale = scale.map_err(|_| ValueError::out_of_range("decimal"))?;
        Ok(Self { unscaled: [whole, fraction].concat().parse()?, scale })
    }
}

as_text!(Varint, Decimal);
