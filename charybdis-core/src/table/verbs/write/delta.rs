//! Writing a delta.

use super::Patch;
use crate::codec::{CqlValue, Layout};
use crate::cql::write::EditOp;
use crate::decision::Edits;
use crate::error::Result;
use crate::model::delta::field::Changes;
use crate::model::{Delta, Diff};

impl<T> Patch<'_, T> {
    /// Adds the changes of a delta: the fields that it holds, and of a map only the keys that it names.
    ///
    /// An empty delta writes nothing, and a missing row is still [`NotFound`](crate::ErrorKind::NotFound).
    pub fn apply(mut self, delta: &T::Delta) -> Self
    where
        T: Diff,
    {
        self.write.build(|write| {
            write.edits.may_be_empty = true;
            delta.write(&mut DeltaEdits { layout: write.layout(), edits: &mut write.edits })
        });
        self
    }
}

struct DeltaEdits<'a> {
    layout: &'a Layout,
    edits: &'a mut Edits,
}

impl Changes for DeltaEdits<'_> {
    fn set<V: CqlValue>(&mut self, column: usize, value: &V) -> Result<()> {
        self.edits.set::<V>(self.layout, column, value)
    }

    fn edit_map<K: CqlValue, V: CqlValue>(&mut self, column: usize, entries: &[(&K, Option<&V>)]) -> Result<()> {
        self.edits.edit(self.layout, column, EditOp::Add, |out| {
            let mut put = entries.iter().filter_map(|&(key, value)| Some((key, value?)));
            put.try_for_each(|(key, value)| out.element::<K>(key).and_then(|()| out.value::<V>(value)))?;
            out.require_distinct_keys()
        })?;
        self.edits.edit(self.layout, column, EditOp::Remove, |out| {
            entries.iter().filter(|(_, value)| value.is_none()).try_for_each(|&(key, _)| out.element::<K>(key))
        })
    }
}
