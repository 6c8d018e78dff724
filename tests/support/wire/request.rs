//! The requests that carry statements.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};

use super::frame::{BATCH, EXECUTE, Frame, PREPARE, Put, QUERY, Take};

const HAS_VALUES: u8 = 0x01;
const SKIP_METADATA: u8 = 0x02;
const HAS_PAGE_SIZE: u8 = 0x04;
const HAS_PAGING_STATE: u8 = 0x08;
const HAS_SERIAL: u8 = 0x10;
const HAS_TIMESTAMP: u8 = 0x20;
const ONE: u16 = 1;
const SERIAL: u16 = 8;

/// What a request asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// To run a text.
    Query,
    /// To prepare a text.
    Prepare,
    /// To run a prepared statement.
    Execute,
    /// To run a batch: logged (0), unlogged (1) or of counters (2).
    Batch(u8),
}

/// What is bound to a marker.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Value {
    /// An encoded value.
    Set(Bytes),
    /// A null.
    Null,
    /// Nothing.
    Unset,
}

/// What the proxy remembers of a prepared statement.
#[derive(Debug)]
pub(super) struct Prepared {
    pub id: Bytes,
    /// The text that the client asked for.
    pub asked: String,
    /// The text that the server got.
    pub sent: String,
    pub markers: Vec<String>,
}

/// A statement and its values.
#[derive(Debug, Clone)]
pub struct Statement {
    /// The text, also of a prepared statement.
    pub text: String,
    /// One value for each marker.
    pub values: Vec<Value>,
    pub(super) prepared: Option<Arc<Prepared>>,
}

impl Statement {
    /// Each value under the server's name for its marker, such as `body`, `in(seq)` or `[ttl]`.
    pub fn named_values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.prepared.iter().flat_map(|prepared| &prepared.markers).map(String::as_str).zip(&self.values)
    }
}

/// A request of the client's, or one to send to the server.
#[derive(Debug, Clone)]
pub struct Request {
    /// What it asks for.
    pub kind: Kind,
    /// One, except in a batch.
    pub statements: Vec<Statement>,
    /// The protocol's number for the consistency level.
    pub consistency: u16,
    /// The most rows that the reply may hold.
    pub page_size: Option<i32>,
    /// Where the last page ended.
    pub paging_state: Option<Bytes>,
    /// The client's own clock, if it stamps its writes.
    pub timestamp: Option<i64>,
    serial: Option<u16>,
    skip_metadata: bool,
}

impl Request {
    /// A request to run a text on one replica.
    pub fn query(text: impl Into<String>, values: Vec<Value>) -> Self {
        Self::new(Kind::Query, vec![Statement { text: text.into(), values, prepared: None }])
    }

    fn new(kind: Kind, statements: Vec<Statement>) -> Self {
        let (page_size, paging_state, timestamp, serial) = Default::default();
        Self { kind, statements, consistency: ONE, page_size, paging_state, timestamp, serial, skip_metadata: false }
    }

    /// The text of the first statement.
    pub fn text(&self) -> &str {
        &self.statements[0].text
    }

    /// Whether any statement binds exactly these bytes.
    pub fn binds(&self, bytes: impl AsRef<[u8]>) -> bool {
        let mut values = self.statements.iter().flat_map(|statement| &statement.values);
        values.any(|value| matches!(value, Value::Set(bound) if bound == bytes.as_ref()))
    }

    /// Whether it runs a prepared statement on one of the test's own tables, whose names are always quoted.
    pub fn is_for_rows(&self) -> bool {
        matches!(self.kind, Kind::Execute | Kind::Batch(_)) && self.text().contains("\".\"")
    }

    /// Whether it is the read that comes before a table's first conditional write on tablets: of nothing but the
    /// partition key, at a serial consistency.
    pub fn prepares_paxos(&self) -> bool {
        let columns = self.text().split(" FROM ").next().unwrap_or_default().split(',').count();
        self.consistency == SERIAL && self.text().ends_with(" LIMIT 1") && columns == self.statements[0].values.len()
    }

    /// The server's id for the first statement, if that is prepared.
    pub fn statement_id(&self) -> Option<&[u8]> {
        Some(&self.statements[0].prepared.as_ref()?.id)
    }

    /// `None` for a frame that carries no statement.
    pub(super) fn parse(frame: &Frame, known: impl Fn(&Bytes) -> Arc<Prepared>) -> Option<Self> {
        let body = &mut frame.body.clone();
        let statement = |body: &mut Bytes, is_prepared: bool| {
            let prepared = is_prepared.then(|| known(&body.short_bytes()));
            let text = prepared.as_ref().map_or_else(|| body.long_string(), |prepared| prepared.asked.clone());
            Statement { text, values: Vec::new(), prepared }
        };
        let mut request = match frame.opcode {
            PREPARE => return Some(Self::new(Kind::Prepare, vec![statement(body, false)])),
            QUERY => Self::new(Kind::Query, vec![statement(body, false)]),
            EXECUTE => Self::new(Kind::Execute, vec![statement(body, true)]),
            BATCH => {
                let kind = Kind::Batch(body.get_u8());
                let members = (0..body.get_u16()).map(|_| {
                    let is_prepared = body.get_u8() == 1;
                    let member = statement(body, is_prepared);
                    Statement { values: take_values(body), ..member }
                });
                Self::new(kind, members.collect())
            }
            _ => return None,
        };
        request.consistency = body.get_u16();
        let flags = body.get_u8();
        if flags & HAS_VALUES != 0 {
            request.statements[0].values = take_values(body);
        }
        request.skip_metadata = flags & SKIP_METADATA != 0;
        request.page_size = (flags & HAS_PAGE_SIZE != 0).then(|| body.get_i32());
        request.paging_state = (flags & HAS_PAGING_STATE != 0).then(|| body.sized().unwrap());
        request.serial = (flags & HAS_SERIAL != 0).then(|| body.get_u16());
        request.timestamp = (flags & HAS_TIMESTAMP != 0).then(|| body.get_i64());
        Some(request)
    }

    /// The opcode and the body.
    pub(super) fn encode(&self) -> (u8, Bytes) {
        let mut body = Vec::new();
        let put_statement = |body: &mut Vec<u8>, statement: &Statement| match &statement.prepared {
            Some(prepared) => body.put_short_bytes(&prepared.id),
            None => body.put_sized(Some(statement.text.as_bytes())),
        };
        let opcode = match self.kind {
            Kind::Query => QUERY,
            Kind::Prepare => PREPARE,
            Kind::Execute => EXECUTE,
            Kind::Batch(kind) => {
                body.put_u8(kind);
                body.put_u16(self.statements.len().try_into().unwrap());
                for member in &self.statements {
                    body.put_u8(member.prepared.is_some().into());
                    put_statement(&mut body, member);
                    put_values(&mut body, &member.values);
                }
                BATCH
            }
        };
        if opcode != BATCH {
            put_statement(&mut body, &self.statements[0]);
        }
        if opcode != PREPARE {
            self.put_parameters(&mut body, (opcode != BATCH).then(|| &self.statements[0].values[..]));
        }
        (opcode, body.into())
    }

    fn put_parameters(&self, body: &mut Vec<u8>, values: Option<&[Value]>) {
        let flags = [
            (HAS_VALUES, values.is_some()),
            (SKIP_METADATA, self.skip_metadata),
            (HAS_PAGE_SIZE, self.page_size.is_some()),
            (HAS_PAGING_STATE, self.paging_state.is_some()),
            (HAS_SERIAL, self.serial.is_some()),
            (HAS_TIMESTAMP, self.timestamp.is_some()),
        ];
        body.put_u16(self.consistency);
        body.put_u8(flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum());
        values.into_iter().for_each(|values| put_values(body, values));
        self.page_size.into_iter().for_each(|size| body.put_i32(size));
        self.paging_state.iter().for_each(|state| body.put_sized(Some(state)));
        self.serial.into_iter().for_each(|serial| body.put_u16(serial));
        self.timestamp.into_iter().for_each(|timestamp| body.put_i64(timestamp));
    }
}

fn take_values(body: &mut Bytes) -> Vec<Value> {
    let values = (0..body.get_u16()).map(|_| match body.get_i32() {
        -1 => Value::Null,
        -2 => Value::Unset,
        length => Value::Set(body.split_to(length.try_into().unwrap())),
    });
    values.collect()
}

fn put_values(body: &mut Vec<u8>, values: &[Value]) {
    body.put_u16(values.len().try_into().unwrap());
    for value in values {
        match value {
            Value::Set(bytes) => body.put_sized(Some(bytes)),
            Value::Null => body.put_i32(-1),
            Value::Unset => body.put_i32(-2),
        }
    }
}
