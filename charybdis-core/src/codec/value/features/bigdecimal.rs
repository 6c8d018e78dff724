use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

use crate::codec::value::{Decimal, Varint, converted};

converted!(
    BigDecimal as Decimal,
    |value| {
        let (unscaled, scale) = value.as_bigint_and_exponent();
        let scale = scale.try_into().map_err(|_| ValueError::out_of_range("decimal"))?;
        Decimal::new(Varint::from_be_bytes(&unscaled.to_signed_bytes_be()), scale)
    },
    |stored| Some(Self::new(BigInt::from_signed_bytes_be(stored.unscaled.as_be_bytes()), stored.scale.into()))
);
