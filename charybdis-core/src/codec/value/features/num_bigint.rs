use num_bigint::BigInt;

use crate::codec::value::{Varint, converted};

converted!(BigInt as Varint, |value| Varint::from_be_bytes(&value.to_signed_bytes_be()), |stored| {
    Some(Self::from_signed_bytes_be(stored.as_be_bytes()))
});
