//! The verbs that write, and their builders. Each verb states its meaning as a [`Verb`](crate::decision::Verb), and its
//! builder wraps one untyped write.

/// Declares a builder: its struct, its await, and the setters that every write has.
macro_rules! write_builder {
    ($(#[$doc:meta])* $name:ident<T $(, $scope:ident = $default:ty)?>) => {
        $(#[$doc])*
        #[must_use = "nothing is written until this is awaited"]
        pub struct $name<'a, T $(, $scope = $default)?> {
            pub(crate) write: $crate::table::write::TableWrite<'a>,
            types: std::marker::PhantomData<fn() -> (T, $($scope)?)>,
        }

        impl<'a, T $(, $scope)?> $name<'a, T $(, $scope)?> {
            pub(crate) fn new(write: $crate::table::write::TableWrite<'a>) -> Self {
                Self { write, types: std::marker::PhantomData }
            }

            $crate::table::builder::call_options!(write.options);
        }

        impl<'a, T $(, $scope)?> IntoFuture for $name<'a, T $(, $scope)?> {
            type Output = $crate::Result<()>;
            type IntoFuture = $crate::table::builder::Pending<'a, ()>;

            fn into_future(self) -> Self::IntoFuture {
                self.write.start()
            }
        }
    };
}

macro_rules! ttl_setter {
    ($(#[$doc:meta])*) => {
        $(#[$doc])*
        pub fn ttl(mut self, ttl: impl Into<$crate::Ttl>) -> Self
        where
            T: $crate::model::ExpiringTable,
        {
            self.write.set_ttl(ttl.into());
            self
        }
    };
}

macro_rules! timestamp_setter {
    () => {
        /// Stamps the write with this time, cut to microseconds, in place of the server's clock. Of two writes to a cell
        /// the later stamp wins, whichever arrives first. Equal stamps mix the writes' cells, which can hide the row
        /// from a lookup. A conditional write cannot have one, nor can an append or a prepend.
        pub fn timestamp(mut self, time: std::time::SystemTime) -> Self {
            self.write.set_timestamp(time);
            self
        }
    };
}

macro_rules! serial_setter {
    ($($field:ident).+) => {
        /// Sets the consistency of the Paxos round, in place of the database's default.
        pub fn serial_consistency(mut self, consistency: $crate::SerialConsistency) -> Self {
            self.$($field).+.serial = Some(consistency);
            self
        }
    };
}

/// The condition setters, for columns whose marker meets `$bound`.
macro_rules! condition_setters {
    ($bound:path) => {
        condition_setters! { @comparisons $bound;
            /// Requires the column to equal `value`. Conditions add up as AND, and see what a read sees: a null
            /// `default` column has its default, and a null collection is empty.
            if_eq Eq
            /// Requires the column to differ from `value`.
            if_ne Ne
            /// Requires the column to be less than `value`, in the order of its CQL type. `None` is in no order.
            if_lt Lt
            /// Requires the column to be at most `value`.
            if_le Le
            /// Requires the column to be greater than `value`.
            if_gt Gt
            /// Requires the column to be at least `value`.
            if_ge Ge
        }

        /// Requires the column to equal one of `values`.
        pub fn if_in<V: $crate::CqlValue, M: $bound>(
            mut self,
            column: $crate::Column<T, V, M>,
            values: impl IntoIterator<Item: $crate::model::Arg<V>>,
        ) -> Self {
            self.write.build(|write| write.add_condition(column.index, $crate::cql::write::Test::In, values));
            self
        }

        serial_setter!(write.options);
    };
    (@comparisons $bound:path; $($(#[$doc:meta])* $name:ident $test:ident)+) => {$(
        $(#[$doc])*
        pub fn $name<V: $crate::CqlValue, M: $bound>(
            mut self,
            column: $crate::Column<T, V, M>,
            value: impl $crate::model::Arg<V>,
        ) -> Self {
            self.write.build(|write| write.add_condition(column.index, $crate::cql::write::Test::$test, [value]));
            self
        }
    )+};
}

macro_rules! if_exists_setter {
    ($(#[$doc:meta])*) => {
        $(#[$doc])*
        pub fn if_exists(mut self) -> Self {
            self.write.if_exists = true;
            self
        }
    };
}

mod batch;
mod counter;
pub(crate) mod delete;
mod delete_range;
mod delta;
mod modify;
mod patch;
pub(crate) mod row;

pub use batch::{Batch, BatchWrite, CounterBatch};
pub use counter::{Increment, Reset, Retire};
pub use delete::{Delete, DeletePartition, Truncate};
pub use delete_range::DeleteRange;
pub use modify::{Modify, TryModify};
pub use patch::{Patch, Statics};
pub use row::{Insert, Touch, Update, Upsert};
