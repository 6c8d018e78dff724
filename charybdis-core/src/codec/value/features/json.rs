use std::any::type_name;
use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::codec::json_check::RequireReadable;
use crate::codec::value::{CqlValue, Encoded, ListItem, Shape, ValueError, required};
use crate::spec::CqlType;

/// Stores any serde type as JSON in a `text` column. Writing a NaN, an infinity or over 127 levels of nesting is
/// an error.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Json<T>(pub T);

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> CqlValue for Json<T> {
    const SHAPE: Shape = Shape::JSON;

    fn cql_type() -> CqlType {
        CqlType::Text
    }

    fn encode(&self, _: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        let refused = |why: &str, error| {
            ValueError::new(format!("this `{}` cannot be written as JSON{why}", type_name::<T>())).caused_by(error)
        };
        serde_json::to_writer(out, &self.0).map_err(|error| refused("", error))?;
        self.0.serialize(RequireReadable::default()).map_err(|error| refused(&format!(": {error}"), error))?;
        Ok(Encoded::Value)
    }

    fn decode(_: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        serde_json::from_slice(required(bytes)?).map(Self).map_err(|error| {
            let (name, line, column) = (type_name::<T>(), error.line(), error.column());
            ValueError::new(format!("the stored JSON is no `{name}`, at line {line}, column {column}")).caused_by(error)
        })
    }
}

impl<T> ListItem for Json<T> where Self: CqlValue {}

impl<T> From<T> for Json<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Json<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Json<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_float_that_would_read_back_as_null_is_refused() {
        let encode = |float: f32| {
            let (value, mut out) = (Json(BTreeMap::from([(1, vec![(None::<i8>, Some(float))])])), Vec::new());
            value.encode(&CqlType::Text, &mut out).ok().map(|_| String::from_utf8(out).unwrap())
        };
        assert_eq!(encode(1.5).as_deref(), Some(r#"{"1":[[null,1.5]]}"#));
        assert_eq!([f32::NAN, f32::INFINITY, f32::NEG_INFINITY].map(encode), [None, None, None]);
    }

    #[test]
    fn only_a_nesting_that_can_be_read_is_written() {
        for depth in 126..130 {
            let value = Json((0..depth).fold(serde_json::json!(1), |inner, _| serde_json::json!([inner])));
            let mut out = Vec::new();
            let is_written = value.encode(&CqlType::Text, &mut out).is_ok();
            let is_read = Json::<serde_json::Value>::decode(&CqlType::Text, Some(&out)).is_ok();
            assert_eq!((is_written, is_read), (depth < 128, depth < 128));
        }
    }
}
