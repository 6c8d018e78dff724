use crate::codec::value::{Decimal, converted};

converted!(
    rust_decimal::Decimal as Decimal,
    |value| Decimal::new(value.mantissa(), value.scale().cast_signed()),
    |stored| exact(i128::try_from(&stored.unscaled)?, stored.scale)
);

/// The same number, with zeros added or dropped if its scale needs that to fit. It is never rounded.
fn exact(mut unscaled: i128, scale: i32) -> Option<rust_decimal::Decimal> {
    if unscaled == 0 {
        return rust_decimal::Decimal::try_new(0, scale.clamp(0, 28).unsigned_abs()).ok();
    }
    if scale < 0 {
        unscaled = unscaled.checked_mul(10_i128.checked_pow(scale.unsigned_abs())?)?;
    }
    let mut scale = scale.max(0).unsigned_abs();
    loop {
        match rust_decimal::Decimal::try_from_i128_with_scale(unscaled, scale) {
            Err(_) if scale > 0 && unscaled % 10 == 0 => (unscaled, scale) = (unscaled / 10, scale - 1),
            fitted => return fitted.ok(),
        }
    }
}
