//! A proxy that speaks version 4 of the CQL protocol, so that a test can see, change and spoil what passes between the
//! library and a real server. A frame that it cannot read is a fault of the test, and panics.

mod frame;
mod proxy;
mod reply;
mod request;

pub use proxy::{Answer, Middle, Proxy, Upstream};
pub use reply::{Cell, ErrorCode, Reply, ResultColumn, Rows};
pub use request::{Kind, Request, Statement, Value};
