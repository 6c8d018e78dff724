//! What a call accepts as a range of a column's values.

use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use crate::codec::Arg;
use crate::codec::Sealed;

/// A range of values of type `V`: `a..b`, `a..=b`, `a..`, `..b`, `..=b`, `..`, or a pair of [`Bound`]s, which can also
/// leave out the lower end. It runs from the smaller value to the greater, whatever the column's clustering order.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a range of `{V}`", label = "expected a range such as `a..b`")]
pub trait Bounds<V> {
    #[doc(hidden)]
    const SEALED: Sealed;

    #[doc(hidden)]
    fn ends(&self) -> (Bound<&dyn Arg<V>>, Bound<&dyn Arg<V>>);
}

macro_rules! bounds {
    ($($range:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<V, A: Arg<V>> Bounds<V> for $range {
            const SEALED: Sealed = Sealed;

            fn ends(&self) -> (Bound<&dyn Arg<V>>, Bound<&dyn Arg<V>>) {
                let erase = |end| end as &dyn Arg<V>;
                (RangeBounds::<A>::start_bound(self).map(erase), RangeBounds::<A>::end_bound(self).map(erase))
            }
        }
    )+};
}

bounds!(Range<A>, RangeInclusive<A>, RangeFrom<A>, RangeTo<A>, RangeToInclusive<A>, (Bound<A>, Bound<A>));

impl<V> Bounds<V> for RangeFull {
    const SEALED: Sealed = Sealed;

    fn ends(&self) -> (Bound<&dyn Arg<V>>, Bound<&dyn Arg<V>>) {
        (Bound::Unbounded, Bound::Unbounded)
    }
}
