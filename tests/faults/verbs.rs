//! Each write verb: the requests that it sends, and what it does to a partition.

use std::time::Duration;

use charybdis_core::Result;
use charybdis_core::prelude::*;
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::steps::Step::{self, OldValues, Once, Plain, Pointer, Read, Tidying};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(owner), clustering_key(id), lookup(by_name(first, last)))]
pub struct Account {
    pub owner: String,
    pub id: i32,
    pub first: Option<String>,
    pub last: Option<String>,
    pub balance: i32,
    #[cql(default)]
    pub level: i32,
    pub log: Vec<i32>,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(owner))]
pub struct Visits {
    pub owner: String,
    pub hits: Counter,
}

/// What the server holds for one owner.
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub accounts: Vec<Account>,
    /// Of the first account, rounded up.
    pub hours_left: Option<i32>,
    pub hits: i64,
}

/// The tables, and the owner whose rows one run uses.
#[derive(Clone)]
pub struct Scene {
    pub db: Database,
    pub accounts: TableManager<Account>,
    pub visits: TableManager<Visits>,
    pub owner: String,
}

impl Scene {
    pub async fn open(db: Database) -> Self {
        Self { accounts: db.table().await.unwrap(), visits: db.table().await.unwrap(), db, owner: String::new() }
    }

    pub fn of(&self, owner: &str) -> Self {
        Self { owner: owner.to_owned(), ..self.clone() }
    }

    fn key(&self) -> (&str, i32) {
        (&self.owner, 1)
    }

    fn account(&self, id: i32, balance: i32) -> Account {
        Account { owner: self.owner.clone(), id, first: None, last: None, balance, level: 0, log: Vec::new() }
    }

    fn named(&self, id: i32, last: &str) -> Account {
        Account { first: Some(self.owner.clone()), last: Some(last.to_owned()), ..self.account(id, 10) }
    }

    /// Stores the rows that a verb starts from.
    pub async fn arrange(&self, start: Start) -> State {
        let account = if start == Start::Named { self.named(1, "old") } else { self.account(1, 10) };
        let mut state = State { accounts: vec![account.clone()], hours_left: None, hits: 0 };
        match start {
            Start::Expiring => {
                self.accounts.upsert(&account).ttl(HOUR).await.unwrap();
                state.hours_left = Some(1);
            }
            Start::Counted => {
                self.visits.increment(&self.owner, Visits::HITS, 10).await.unwrap();
                state = State { accounts: Vec::new(), hits: 10, ..state };
            }
            Start::Plain | Start::Named => self.accounts.upsert(&account).await.unwrap(),
            Start::NullLevel => {
                self.accounts.patch(self.key()).set(Account::BALANCE, 10).blind().await.unwrap();
            }
        }
        state
    }

    /// Also requires that the lookup finds each row under its own name and no other.
    pub async fn observe(&self) -> State {
        let accounts = self.accounts.select(&self.owner).await.unwrap();
        let ttl = format!("SELECT TTL(balance) FROM {}.account WHERE owner = '{}'", self.visits.keyspace(), self.owner);
        let ttl = self.db.session().query_unpaged(ttl, ()).await.unwrap().into_rows_result().unwrap();
        let hours_left = ttl.maybe_first_row::<(Option<i32>,)>().unwrap().and_then(|(ttl,)| Some((ttl? + 3599) / 3600));
        let hits = self.visits.get(&self.owner).await.unwrap().map_or(0, |visits| visits.hits.0);
        for last in ["old", "new"] {
            let named: Vec<_> = accounts.iter().filter(|it| it.last.as_deref() == Some(last)).cloned().collect();
            assert_eq!(self.accounts.lookup(Account::BY_NAME, (&self.owner, last)).await.unwrap(), named);
        }
        State { accounts, hours_left, hits }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Start {
    Plain,
    Expiring,
    /// With a pointer in the lookup.
    Named,
    /// Without a cell for the `default` column.
    NullLevel,
    Counted,
}

pub struct Verb {
    pub name: &'static str,
    pub start: Start,
    pub steps: &'static [Step],
    pub call: fn(&Scene, Duration) -> BoxFuture<'_, Result<()>>,
    pub effect: fn(&Scene, &mut State),
}

macro_rules! verbs {
    ($($name:literal, $start:ident, $steps:expr, |$scene:ident| $call:expr, |$state:ident| $effect:expr;)+) => {
        pub const VERBS: &[Verb] = &[$(Verb {
            name: $name,
            start: Start::$start,
            steps: &$steps,
            call: |$scene, deadline| $call.timeout(deadline).into_future().map(|outcome| outcome.map(drop)).boxed(),
            effect: |$scene, $state| {
                let _ = $scene;
                $effect
            },
        }),+];
    };
}

verbs! {
    "insert", Plain, [Once], |s| s.accounts.insert(&s.account(2, 5)),
        |state| state.accounts.push(s.account(2, 5));
    "upsert", Plain, [OldValues, Plain], |s| s.accounts.upsert(&s.account(1, 5)),
        |state| state.accounts[0].balance = 5;
    "delete", Plain, [OldValues, Plain], |s| s.accounts.delete(s.key()),
        |state| state.accounts.clear();
    "delete if it exists", Plain, [OldValues, Once], |s| s.accounts.delete(s.key()).if_exists(),
        |state| state.accounts.clear();
    "update an expiring row", Expiring, [Read, Read, OldValues, Once],
        |s| s.accounts.update(&s.account(1, 5)).if_eq(Account::BALANCE, 10),
        |state| state.accounts[0].balance = 5;
    "append", Plain, [Read, Once], |s| s.accounts.patch(s.key()).append(Account::LOG, [7]),
        |state| state.accounts[0].log.push(7);
    "append to an expiring row", Expiring, [Read, Read, Once], |s| s.accounts.patch(s.key()).append(Account::LOG, [7]),
        |state| state.accounts[0].log.push(7);
    "append blindly", Plain, [Once], |s| s.accounts.patch(s.key()).append(Account::LOG, [7]).blind(),
        |state| state.accounts[0].log.push(7);
    "patch if a null has its default", NullLevel, [Read, Once, Read, Once],
        |s| s.accounts.patch(s.key()).set(Account::LEVEL, 1).if_eq(Account::LEVEL, 0),
        |state| state.accounts[0].level = 1;
    "touch", Expiring, [Read, Once], |s| s.accounts.touch(s.key(), 5 * HOUR),
        |state| state.hours_left = Some(5);
    "modify an expiring row", Expiring, [Read, Read, Once], |s| s.accounts.modify(s.key(), |account| account.balance -= 1),
        |state| state.accounts[0].balance = 9;
    "logged batch", Plain, [OldValues, Plain],
        |s| s.db.batch().with(s.accounts.delete(s.key())).with(s.accounts.upsert(&s.account(2, 5))),
        |state| state.accounts = vec![s.account(2, 5)];
    "conditional batch", Plain, [Read, OldValues, Once],
        |s| s.db.batch().with(s.accounts.update(&s.account(1, 5))).with(s.accounts.insert(&s.account(2, 5))),
        |state| state.accounts = vec![s.account(1, 5), s.account(2, 5)];
    "increment", Counted, [Once], |s| s.visits.increment(&s.owner, Visits::HITS, 1),
        |state| state.hits = 11;
    "counter batch", Counted, [Once],
        |s| (1..=2).fold(s.db.counter_batch(), |batch, n| batch.with(s.visits.increment(&s.owner, Visits::HITS, n))),
        |state| state.hits = 13;
    "reset", Counted, [Read, Once], |s| s.visits.reset(&s.owner),
        |state| state.hits = 0;
    "insert with a lookup", Named, [Pointer, Once, Tidying], |s| s.accounts.insert(&s.named(2, "new")),
        |state| state.accounts.push(s.named(2, "new"));
    "upsert with a lookup", Named, [OldValues, Pointer, Plain, Tidying, Tidying], |s| s.accounts.upsert(&s.named(1, "new")),
        |state| state.accounts = vec![s.named(1, "new")];
    "patch half a lookup's key", Named, [Read, OldValues, Pointer, Once, Tidying, Tidying],
        |s| s.accounts.patch(s.key()).set(Account::LAST, "new"),
        |state| state.accounts = vec![s.named(1, "new")];
    "modify a lookup's key", Named, [Read, OldValues, Pointer, Once, Tidying, Tidying],
        |s| s.accounts.modify(s.key(), |account| account.last = Some("new".into())),
        |state| state.accounts = vec![s.named(1, "new")];
}
