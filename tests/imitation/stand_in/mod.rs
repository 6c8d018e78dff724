//! Makes one keyspace of a Cassandra node answer as ScyllaDB does, and has either server show faults on demand.

mod conditional;
mod pages;
mod refusals;
mod system_tables;

use std::sync::{Mutex, MutexGuard};

use charybdis_test_support::wire::{
    Answer, Cell, ErrorCode, Kind, Middle, Proxy, Reply, Request, ResultColumn, Rows, Upstream,
};

#[derive(Default)]
pub struct State {
    pub is_building_views: bool,
    /// How many of the next schema changes lose a race inside the server.
    pub lost_races: usize,
    /// How many of the next requests meet a node that lacks their table.
    pub lagging_answers: usize,
    pub empty_pages: usize,
    /// Reads that hold this text claim to be over after their first rows, as long reads of an index do.
    pub ends_early: Option<&'static str>,
    requests: Vec<Request>,
}

pub struct StandIn {
    /// Whether the server is ScyllaDB itself.
    is_real: bool,
    keyspace: String,
    state: Mutex<State>,
}

impl StandIn {
    pub async fn start() -> Proxy<Self> {
        let server = charybdis_testkit::server().await.unwrap();
        let (is_real, keyspace) = (server.is_scylla(), server.fresh_keyspace_name());
        Proxy::start(&server, Self { is_real, keyspace, state: Mutex::default() }).await
    }

    /// The keyspace that it keeps, which is not created yet.
    pub fn keyspace(&self) -> &str {
        &self.keyspace
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The requests that name the keyspace, since this was last called.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().requests)
    }

    async fn reply(&self, mut request: Request, server: &Upstream) -> Result<Reply, Reply> {
        if request.text().contains(&self.keyspace) {
            self.state().requests.push(request.clone());
        }
        self.show_faults(request.text())?;
        if !self.is_real {
            for statement in &request.statements {
                self.check(statement, request.kind, server).await?;
            }
            without_scylla_clauses(&mut request);
        }
        Ok(match request.text() {
            text if text.starts_with("SELECT") && request.is_for_rows() => self.read_page(request, server).await,
            _ if self.is_real || request.kind == Kind::Prepare => server.send(&request).await,
            _ if !request.is_for_rows() => self.read_system_table(&request, server).await,
            _ if request.statements.iter().any(|it| it.text.contains(" IF ")) => {
                self.write_conditionally(&request, server).await?
            }
            _ => server.send(&request).await,
        })
    }

    fn show_faults(&self, text: &str) -> Result<(), Reply> {
        let mut state = self.state();
        if text.starts_with("CREATE ") && state.lost_races > 0 {
            state.lost_races -= 1;
            return Err(Reply::error(
                ErrorCode::Server,
                "Failed to apply group 0 change due to concurrent modification",
            ));
        }
        if text.contains("\".\"") && state.lagging_answers > 0 {
            state.lagging_answers -= 1;
            return Err(Reply::error(ErrorCode::Invalid, "unconfigured table user"));
        }
        if text.contains("system.built_views") && state.is_building_views {
            return Err(Rows::new(vec![ResultColumn::text("view_name")], Vec::new()).into());
        }
        Ok(())
    }

    /// The columns of the table that a statement names, in ScyllaDB's order.
    async fn columns_of(&self, statement: &str, server: &Upstream) -> Vec<StoredColumn> {
        let (keyspace, table) = (&self.keyspace, table_in(statement));
        let select = "SELECT column_name, kind, type, position FROM system_schema.columns";
        let query = format!("{select} WHERE keyspace_name = '{keyspace}' AND table_name = '{table}'");
        let mut rows = server.send(&Request::query(query, Vec::new())).await.rows().unwrap().rows;
        let kinds = ["partition_key", "clustering", "static", "regular"];
        rows.sort_by_key(|row| (kinds.iter().position(|kind| *kind == text_of(&row[1])), row[3].clone()));
        let column =
            |row: Vec<Cell>| StoredColumn { name: text_of(&row[0]), kind: text_of(&row[1]), ty: text_of(&row[2]) };
        rows.into_iter().map(column).collect()
    }
}

impl Middle for StandIn {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        Answer::Reply(self.reply(request, server).await.unwrap_or_else(|refusal| refusal))
    }
}

struct StoredColumn {
    name: String,
    kind: String,
    ty: String,
}

impl StoredColumn {
    fn is_key(&self) -> bool {
        self.kind == "partition_key" || self.kind == "clustering"
    }

    fn is_unfrozen_collection(&self) -> bool {
        ["list<", "set<", "map<"].iter().any(|kind| self.ty.starts_with(kind))
    }
}

/// Turns the clauses that Cassandra lacks into comments, so that each text keeps an id of its own.
fn without_scylla_clauses(request: &mut Request) {
    // In a conditional batch, Cassandra takes no statement that names no row.
    if request.statements.len() > 1 {
        request.statements.retain(|statement| !statement.text.ends_with("IN ()"));
    }
    let statement = &mut request.statements[0];
    if statement.text.ends_with("USING TIMEOUT ?") {
        statement.values.pop();
    }
    statement.text = statement.text.replace("BYPASS CACHE", "/* uncached */").replace("USING TIMEOUT ?", "/* timed */");
}

/// The names in double quotes, in order.
fn quoted(text: &str) -> Vec<&str> {
    text.split('"').skip(1).step_by(2).collect()
}

/// The first name that is qualified by its keyspace.
fn table_in(text: &str) -> &str {
    between(text, "\".\"", "\"").unwrap_or_default()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn text_of(cell: &Cell) -> String {
    String::from_utf8(cell.clone().unwrap_or_default().into()).unwrap()
}
