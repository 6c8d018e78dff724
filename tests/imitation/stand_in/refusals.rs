//! The statements and values that Cassandra takes and ScyllaDB does not.

use charybdis_test_support::wire::{ErrorCode, Kind, Reply, Statement, Upstream, Value};

use super::{StandIn, table_in};

const MOST_KEYS: u32 = 100;

fn refuse_if(refused: bool, code: ErrorCode, message: &str) -> Result<(), Reply> {
    if refused { Err(Reply::error(code, message)) } else { Ok(()) }
}

impl StandIn {
    pub(super) async fn check(&self, statement: &Statement, kind: Kind, server: &Upstream) -> Result<(), Reply> {
        let text = &statement.text;
        check_values(statement)?;
        if kind == Kind::Prepare && !table_in(text).is_empty() {
            for column in self.columns_of(text, server).await.iter().filter(|column| column.is_unfrozen_collection()) {
                let asked =
                    ["TTL", "WRITETIME"].iter().any(|ask| text.contains(&format!("{ask}(\"{}\")", column.name)));
                refuse_if(asked, ErrorCode::Invalid, "expects an atomic column, but it is a non-frozen collection")?;
            }
        }
        Ok(())
    }
}

fn check_values(statement: &Statement) -> Result<(), Reply> {
    let before_condition = statement.text.split(" IF ").next().unwrap().matches('?').count();
    let mut hinted = statement.text.split('?').zip(&statement.values).filter(|(before, _)| before.ends_with(") "));
    refuse_if(hinted.any(|(_, value)| *value == Value::Unset), ErrorCode::Invalid, "Unexpected unset value")?;
    let mut keys = 1;
    for (place, marker) in statement.named_values().enumerate() {
        match marker {
            ("[ttl]", Value::Null) => return Err(Reply::error(ErrorCode::Invalid, "Invalid null value of TTL")),
            (name, Value::Set(list)) if name.starts_with("in(") && place < before_condition => {
                keys *= u32::from_be_bytes(*list.first_chunk().unwrap());
            }
            _ => {}
        }
    }
    let message =
        format!("size of key IN list or cartesian product of IN list {keys} is greater than maximum {MOST_KEYS}");
    refuse_if(keys > MOST_KEYS, ErrorCode::Server, &message)
}
