//! Makes chosen requests fail on their way to a real server, or on their way back.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use charybdis_test_support::wire::{Answer, ErrorCode, Middle, Proxy, Reply, Request, Upstream};
use tokio::sync::watch;

/// What the client meets in place of its reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    /// The coordinator says that the replicas did not answer in time.
    Timeout,
    Overloaded,
    ServerError,
    Unavailable,
    Starting,
    Evicted,
    Unauthorized,
    Invalid,
    Cut,
    Silence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The server never sees the request.
    Before(Harm),
    /// The server carries the request out first.
    After(Harm),
    /// The reply is cut short.
    Garbled,
    /// The request waits until its trap is dropped.
    Held,
}

impl Fault {
    /// The faults that say nothing about whether the request was carried out, and that the client learns of at once.
    pub fn ambiguous() -> impl Iterator<Item = Self> + Clone {
        let harms = [Harm::Timeout, Harm::Overloaded, Harm::ServerError, Harm::Cut];
        harms.into_iter().flat_map(|harm| [Self::Before(harm), Self::After(harm)])
    }

    pub fn reaches_server(self) -> bool {
        !matches!(self, Self::Before(_))
    }
}

type Choose = Box<dyn FnMut(usize, &Request) -> Option<Fault> + Send>;

struct Rule {
    watches: Box<dyn Fn(&Request) -> bool + Send + Sync>,
    choose: Mutex<Choose>,
    seen: AtomicUsize,
    struck: watch::Sender<usize>,
}

/// A rule that holds until this is dropped.
pub struct Trap(Arc<Rule>);

impl Trap {
    /// How many of the requests that it watches have come.
    pub fn seen(&self) -> usize {
        self.0.seen.load(SeqCst)
    }

    /// How many of those got a fault.
    pub fn struck(&self) -> usize {
        *self.0.struck.borrow()
    }

    pub async fn until_struck(&self, times: usize) {
        let mut struck = self.0.struck.subscribe();
        let wait = tokio::time::timeout(Duration::from_secs(120), struck.wait_for(|struck| *struck >= times));
        wait.await.expect("too few requests came").unwrap();
    }
}

#[derive(Default)]
pub struct Saboteur {
    rules: Mutex<Vec<Weak<Rule>>>,
    page_size: Mutex<Option<i32>>,
    unanswered: AtomicUsize,
    most_unanswered: AtomicUsize,
}

impl Saboteur {
    /// A saboteur in front of the shared server.
    pub async fn proxy() -> Proxy<Self> {
        Proxy::start(&charybdis_testkit::server().await.unwrap(), Self::default()).await
    }

    /// Lets `choose` pick a fault for each request that `watches` accepts, given how many came before it.
    pub fn trap(
        &self,
        watches: impl Fn(&Request) -> bool + Send + Sync + 'static,
        choose: impl FnMut(usize, &Request) -> Option<Fault> + Send + 'static,
    ) -> Trap {
        let (watches, choose) = (Box::new(watches), Mutex::new(Box::new(choose) as Choose));
        let rule = Arc::new(Rule { watches, choose, seen: AtomicUsize::new(0), struck: watch::Sender::new(0) });
        let mut rules = self.rules.lock().unwrap();
        rules.retain(|rule| rule.strong_count() > 0);
        rules.push(Arc::downgrade(&rule));
        Trap(rule)
    }

    /// Gives the fault to those of the requests for rows, counted from 0, that `strikes` accepts.
    pub fn strike(&self, fault: Fault, strikes: impl Fn(usize) -> bool + Send + 'static) -> Trap {
        self.trap(Request::is_for_rows, move |nth, _| strikes(nth).then_some(fault))
    }

    /// Has a few rows take many requests.
    pub fn cut_pages_at(&self, rows: i32) {
        *self.page_size.lock().unwrap() = Some(rows);
    }

    /// The most requests for rows that have been unanswered at once.
    pub fn most_unanswered(&self) -> usize {
        self.most_unanswered.load(SeqCst)
    }

    /// The request's fault, and a channel that closes with its trap.
    fn fault_for(&self, request: &Request) -> Option<(Fault, watch::Receiver<usize>)> {
        // Only tablets have that step, and the suite for ScyllaDB fails it.
        if request.prepares_paxos() {
            return None;
        }
        let rules = self.rules.lock().unwrap();
        rules.iter().filter_map(Weak::upgrade).filter(|rule| (rule.watches)(request)).find_map(|rule| {
            let fault = rule.choose.lock().unwrap()(rule.seen.fetch_add(1, SeqCst), request)?;
            rule.struck.send_modify(|struck| *struck += 1);
            Some((fault, rule.struck.subscribe()))
        })
    }

    async fn spoil(&self, request: &Request, server: &Upstream) -> Answer {
        match self.fault_for(request) {
            None => Answer::Reply(server.send(request).await),
            Some((Fault::Before(harm), _)) => harm.answer(request),
            Some((Fault::After(harm), _)) => {
                server.send(request).await;
                harm.answer(request)
            }
            Some((Fault::Garbled, _)) => Answer::Reply(server.send(request).await.truncated()),
            Some((Fault::Held, mut trap)) => {
                while trap.changed().await.is_ok() {}
                Answer::Reply(server.send(request).await)
            }
        }
    }
}

impl Middle for Saboteur {
    async fn answer(&self, mut request: Request, server: &Upstream) -> Answer {
        if !request.is_for_rows() {
            return self.spoil(&request, server).await;
        }
        let shortest = *self.page_size.lock().unwrap();
        request.page_size = request.page_size.map(|asked| asked.min(shortest.unwrap_or(asked)));
        self.most_unanswered.fetch_max(self.unanswered.fetch_add(1, SeqCst) + 1, SeqCst);
        let answer = self.spoil(&request, server).await;
        self.unanswered.fetch_sub(1, SeqCst);
        answer
    }
}

impl Harm {
    fn answer(self, request: &Request) -> Answer {
        let code = match self {
            Self::Cut => return Answer::Cut,
            Self::Silence => return Answer::Silence,
            Self::Evicted => return Answer::Reply(Reply::unprepared(request.statement_id().unwrap())),
            Self::Timeout if request.text().starts_with("SELECT") => ErrorCode::ReadTimeout,
            Self::Timeout => ErrorCode::WriteTimeout,
            Self::Overloaded => ErrorCode::Overloaded,
            Self::ServerError => ErrorCode::Server,
            Self::Unavailable => ErrorCode::Unavailable,
            Self::Starting => ErrorCode::IsBootstrapping,
            Self::Invalid => ErrorCode::Invalid,
            Self::Unauthorized => ErrorCode::Unauthorized,
        };
        Answer::Reply(Reply::error(code, "forged by the test"))
    }
}
