//! The manual's code, compiled as doctests.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/connecting.md")]
mod connecting {}

#[doc = include_str!("../docs/errors.md")]
mod errors {}

#[doc = include_str!("../docs/evolution.md")]
mod evolution {}

#[doc = include_str!("../docs/lookups.md")]
mod lookups {}

#[doc = include_str!("../docs/order.md")]
mod order {}

#[doc = include_str!("../docs/reading.md")]
mod reading {}

#[doc = include_str!("../docs/servers.md")]
mod servers {}

#[doc = include_str!("../docs/testing.md")]
mod testing {}

#[doc = include_str!("../docs/writing.md")]
mod writing {}

#[doc = include_str!("../docs/switching.md")]
mod switching {}

#[doc = include_str!("../docs/deltas.md")]
mod deltas {}

#[doc = include_str!("../docs/modelling.md")]
mod modelling {}
