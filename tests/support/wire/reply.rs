//! Replies: reading the server's, and forging others.

use bytes::{Buf, BufMut, Bytes};

use super::frame::{ERROR, Put, RESULT, SUPPORTED, Take};

const ROWS: i32 = 2;
const PREPARED: i32 = 4;
const ONE_TABLE: i32 = 0x01;
const HAS_MORE_PAGES: i32 = 0x02;
const NO_METADATA: i32 = 0x04;

/// The protocol's kinds of error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ErrorCode {
    Server = 0x0000,
    Unavailable = 0x1000,
    Overloaded = 0x1001,
    IsBootstrapping = 0x1002,
    WriteTimeout = 0x1100,
    ReadTimeout = 0x1200,
    Syntax = 0x2000,
    Unauthorized = 0x2100,
    Invalid = 0x2200,
    Config = 0x2300,
    Unprepared = 0x2500,
}

/// The answer to a request.
#[derive(Debug, Clone)]
pub struct Reply {
    pub(super) opcode: u8,
    pub(super) body: Bytes,
}

impl Reply {
    /// An error. The ones about replicas say that one of two answered at `LOCAL_QUORUM`.
    pub fn error(code: ErrorCode, message: &str) -> Self {
        let detail: &[u8] = match code {
            ErrorCode::Unavailable => b"\0\x06\0\0\0\x02\0\0\0\x01",
            ErrorCode::WriteTimeout => b"\0\x06\0\0\0\x01\0\0\0\x02\0\x06SIMPLE",
            ErrorCode::ReadTimeout => b"\0\x06\0\0\0\x01\0\0\0\x02\0",
            _ => b"",
        };
        let mut body = (code as i32).to_be_bytes().to_vec();
        body.put_short_bytes(message);
        body.put_slice(detail);
        Self { opcode: ERROR, body: body.into() }
    }

    /// The error for a prepared statement that the server has forgotten.
    pub fn unprepared(id: &[u8]) -> Self {
        let mut body = Self::error(ErrorCode::Unprepared, "no such prepared statement").body.to_vec();
        body.put_short_bytes(id);
        Self { opcode: ERROR, body: body.into() }
    }

    /// Whether it is an error of any kind.
    pub fn is_error(&self) -> bool {
        self.opcode == ERROR
    }

    pub(super) fn is_unprepared(&self) -> bool {
        self.is_error() && self.body.clone().get_i32() == ErrorCode::Unprepared as i32
    }

    /// The same reply without its last byte.
    pub fn truncated(self) -> Self {
        Self { body: self.body.slice(..self.body.len() - 1), ..self }
    }

    fn result(&self, kind: i32) -> Option<Bytes> {
        let mut body = self.body.clone();
        (self.opcode == RESULT && body.get_i32() == kind).then_some(body)
    }

    /// The rows, if it is that kind of reply.
    pub fn rows(&self) -> Option<Rows> {
        let body = &mut self.result(ROWS)?;
        let (flags, width) = (body.get_i32(), body.get_i32());
        let paging_state = (flags & HAS_MORE_PAGES != 0).then(|| body.sized().unwrap());
        let columns = if flags & NO_METADATA == 0 { take_columns(body, flags, width) } else { Vec::new() };
        let rows = (0..body.get_i32()).map(|_| (0..width).map(|_| body.sized()).collect()).collect();
        Some(Rows { columns, rows, paging_state, width })
    }

    /// The id and the markers' names, if it is the reply to a `PREPARE`.
    pub(super) fn prepared(&self) -> Option<(Bytes, Vec<String>)> {
        let body = &mut self.result(PREPARED)?;
        let (id, flags, count, key_count) = (body.short_bytes(), body.get_i32(), body.get_i32(), body.get_u32());
        body.advance(2 * key_count as usize);
        Some((id, take_columns(body, flags, count).into_iter().map(|marker| marker.name).collect()))
    }

    /// Hides ScyllaDB's extensions of the protocol, which change the frames and open connections that bypass the proxy.
    pub(super) fn without_extensions(mut self) -> Self {
        if self.opcode != SUPPORTED {
            return self;
        }
        let mut options: Vec<_> =
            (0..self.body.get_u16()).map(|_| (self.body.string(), self.body.string_list())).collect();
        options.retain(|(name, _)| !name.starts_with("SCYLLA") && !name.starts_with("TABLETS"));
        let mut body = (options.len() as u16).to_be_bytes().to_vec();
        for (name, values) in options {
            body.put_short_bytes(name);
            body.put_u16(values.len() as u16);
            values.iter().for_each(|value| body.put_short_bytes(value));
        }
        Self { body: body.into(), ..self }
    }
}

/// An encoded value, or a null.
pub type Cell = Option<Bytes>;

/// A column of a result.
#[derive(Debug, Clone)]
pub struct ResultColumn {
    /// Its name.
    pub name: String,
    /// Its type, as the protocol writes it.
    pub ty: Bytes,
}

impl ResultColumn {
    /// A column of type `text`.
    pub fn text(name: &str) -> Self {
        Self { name: name.to_owned(), ty: Bytes::from_static(&[0, 0x0d]) }
    }

    /// A column of type `boolean`.
    pub fn boolean(name: &str) -> Self {
        Self { name: name.to_owned(), ty: Bytes::from_static(&[0, 0x04]) }
    }
}

/// A page of rows.
#[derive(Debug, Clone)]
pub struct Rows {
    /// Empty if the client asked not to be told.
    pub columns: Vec<ResultColumn>,
    /// The cells of each row.
    pub rows: Vec<Vec<Cell>>,
    /// Set if more pages follow.
    pub paging_state: Option<Bytes>,
    width: i32,
}

impl Rows {
    /// A last page.
    pub fn new(columns: Vec<ResultColumn>, rows: Vec<Vec<Cell>>) -> Self {
        Self { width: columns.len() as i32, columns, rows, paging_state: None }
    }

    /// The place of a column in each row.
    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|known| known.name == column)
    }
}

impl From<Rows> for Reply {
    fn from(Rows { columns, rows, paging_state, width }: Rows) -> Self {
        let mut body = ROWS.to_be_bytes().to_vec();
        let described = if columns.is_empty() { NO_METADATA } else { 0 };
        body.put_i32(described | if paging_state.is_some() { HAS_MORE_PAGES } else { 0 });
        body.put_i32(width);
        paging_state.iter().for_each(|state| body.put_sized(Some(state)));
        for column in columns {
            ["keyspace", "table", &column.name].iter().for_each(|name| body.put_short_bytes(name));
            body.put_slice(&column.ty);
        }
        body.put_i32(rows.len() as i32);
        rows.iter().flatten().for_each(|cell| body.put_sized(cell.as_deref()));
        Self { opcode: RESULT, body: body.into() }
    }
}

fn take_columns(body: &mut Bytes, flags: i32, count: i32) -> Vec<ResultColumn> {
    let skip_table = |body: &mut Bytes| drop((body.string(), body.string()));
    if flags & ONE_TABLE != 0 {
        skip_table(body);
    }
    let columns = (0..count).map(|_| {
        if flags & ONE_TABLE == 0 {
            skip_table(body);
        }
        let (name, mut ty) = (body.string(), body.clone());
        skip_type(body);
        ty.truncate(ty.len() - body.len());
        ResultColumn { name, ty }
    });
    columns.collect()
}

fn skip_type(body: &mut Bytes) {
    const CUSTOM: u16 = 0x00;
    const LIST: u16 = 0x20;
    const MAP: u16 = 0x21;
    const SET: u16 = 0x22;
    const UDT: u16 = 0x30;
    const TUPLE: u16 = 0x31;
    match body.get_u16() {
        CUSTOM => drop(body.string()),
        LIST | SET => skip_type(body),
        MAP => (0..2).for_each(|_| skip_type(body)),
        TUPLE => (0..body.get_u16()).for_each(|_| skip_type(body)),
        UDT => {
            drop((body.string(), body.string()));
            for _ in 0..body.get_u16() {
                body.string();
                skip_type(body);
            }
        }
        _ => {}
    }
}
