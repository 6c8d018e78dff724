//! Fails each request of each write verb in turn, in each way, and compares the report with what the server holds.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use charybdis_core::prelude::*;
use charybdis_test_support::wire::Proxy;
use futures::future::join_all;
use futures::{StreamExt, stream};

use crate::saboteur::{Fault, Harm, Saboteur};
use crate::verbs::{Scene, VERBS, Verb};

/// One request of a verb, by what may be done if it fails.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    Read,
    /// A read of the values that a lookup is to lose. A role that may not read does without it.
    OldValues,
    /// A plain write to a lookup, before the row's.
    Pointer,
    /// A write that may be sent again.
    Plain,
    /// A write that may not.
    Once,
    /// A read or a write for a lookup, after the row's write. Writes to several lookups may take several.
    Tidying,
}

#[derive(Debug, Clone, Copy)]
struct Trial {
    step: usize,
    fault: Fault,
    /// Whether every later request fails too, as if the process had died there or the cluster stayed down.
    lasts: bool,
}

/// The call's report, and whether the server holds its change.
type Ending = (Result<(), ErrorKind>, bool);

impl Trial {
    fn all(steps: usize) -> impl Iterator<Item = Self> {
        use Fault::{After, Before};
        let harmless = [Before(Harm::Starting), Before(Harm::Evicted)];
        let others =
            [Before(Harm::Silence), After(Harm::Silence), Before(Harm::Unavailable), Before(Harm::Unauthorized)];
        let passing =
            Fault::ambiguous().chain(harmless).chain(others).chain([Fault::Garbled]).map(|fault| (fault, false));
        let lasting = [Before(Harm::Timeout), After(Harm::Timeout), Before(Harm::Starting)].map(|fault| (fault, true));
        let faults = passing.chain(lasting);
        (0..steps).flat_map(move |step| faults.clone().map(move |(fault, lasts)| Self { step, fault, lasts }))
    }

    fn runs_out_the_clock(&self) -> bool {
        self.lasts || matches!(self.fault, Fault::Before(Harm::Silence) | Fault::After(Harm::Silence))
    }

    fn expected(self, steps: &[Step]) -> Ending {
        let failed = |kind| (Err(kind), false);
        let is_last_change = steps[self.step + 1..].iter().all(|step| *step == Step::Tidying);
        let unknown = (Err(ErrorKind::OutcomeUnknown), self.fault.reaches_server() && is_last_change);
        match (self.fault, steps[self.step]) {
            (_, Step::Tidying) | (Fault::Before(Harm::Unauthorized), Step::OldValues) => (Ok(()), true),
            (Fault::Before(Harm::Unauthorized), _) => failed(ErrorKind::Unauthorized),
            (Fault::Before(Harm::Starting), _) if self.lasts => failed(ErrorKind::Unavailable),
            (Fault::Before(Harm::Starting | Harm::Evicted), _) => (Ok(()), true),
            (Fault::Garbled, Step::Read | Step::OldValues) => failed(ErrorKind::Decode),
            (_, Step::Once) => unknown,
            (_, Step::Read | Step::OldValues) if self.lasts => failed(ErrorKind::Timeout),
            (_, Step::Pointer) if self.runs_out_the_clock() => failed(ErrorKind::Unavailable),
            (_, Step::Plain) if self.runs_out_the_clock() => unknown,
            _ => (Ok(()), true),
        }
    }
}

/// Notes which of the hooks that follow a change have run.
#[derive(Clone, Default)]
struct Told(Arc<Mutex<Vec<Result<(), ErrorKind>>>>);

impl<T: Table> Hook<T> for Told {
    fn after(&self, _: &Change<T>) -> impl Future<Output = ()> + Send {
        self.0.lock().unwrap().push(Ok(()));
        async {}
    }

    fn after_unknown(&self, _: &Change<T>) -> impl Future<Output = ()> + Send {
        self.0.lock().unwrap().push(Err(ErrorKind::OutcomeUnknown));
        async {}
    }
}

struct Bench<'a> {
    verb: &'a Verb,
    direct: &'a Scene,
    faulty: Scene,
    proxy: Proxy<Saboteur>,
}

impl Bench<'_> {
    /// Runs the verb on rows of its own and checks what must hold however slow the machine is. Also gives the number
    /// of its requests.
    async fn run(&self, trial: Option<Trial>, deadline: Duration) -> (Ending, usize) {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let owner = format!("owner {}", RUNS.fetch_add(1, Ordering::Relaxed));
        let (direct, mut faulty, told) = (self.direct.of(&owner), self.faulty.of(&owner), Told::default());
        faulty.accounts = faulty.accounts.with_hook(told.clone());
        faulty.visits = faulty.visits.with_hook(told.clone());
        let before = direct.arrange(self.verb.start).await;
        let mut after = before.clone();
        (self.verb.effect)(&direct, &mut after);

        let trap = self.proxy.trap(
            move |request| request.binds(&owner),
            move |nth, _| trial.filter(|it| nth == it.step || (it.lasts && nth > it.step)).map(|it| it.fault),
        );
        let report = (self.verb.call)(&faulty, deadline).await.map_err(|error| error.kind());
        let state = direct.observe().await;

        let context = format!("{} under {trial:?} gave {report:?} and left {state:?}", self.verb.name);
        let mut told = told.0.lock().unwrap().clone();
        told.dedup();
        match report {
            Ok(()) => assert!(state == after && told == [report], "{context}"),
            Err(ErrorKind::OutcomeUnknown) => {
                assert!([&before, &after].contains(&&state) && told == [report], "{context}")
            }
            Err(ErrorKind::Timeout | ErrorKind::Unavailable | ErrorKind::Unauthorized | ErrorKind::Decode) => {
                assert!(state == before && told.is_empty(), "{context}");
            }
            Err(_) => panic!("{context}"),
        }
        ((report, state == after), trap.seen())
    }

    /// Requires the exact ending. A busy machine can spoil a run with a fault of its own, so there are more, with more time.
    async fn require(&self, trial: Trial) {
        let (expected, mut endings) = (trial.expected(self.verb.steps), Vec::new());
        for seconds in [2, 8, 30] {
            let (ending, requests) = self.run(Some(trial), Duration::from_secs(seconds)).await;
            if ending == expected && requests > trial.step {
                return;
            }
            endings.push(ending);
        }
        panic!("{} under {trial:?} should end as {expected:?}, and ended as {endings:?}", self.verb.name);
    }
}

async fn try_every_step(verb: &Verb, direct: &Scene) {
    let proxy = Saboteur::proxy().await;
    let faulty = Scene::open(proxy.builder(direct.accounts.keyspace()).await.unwrap()).await;
    let bench = Bench { verb, direct, faulty, proxy };
    let (ending, requests) = bench.run(None, Duration::from_secs(30)).await;
    let most = verb.steps.len() + usize::from(verb.steps.contains(&Step::Tidying));
    assert!(ending == (Ok(()), true) && (verb.steps.len()..=most).contains(&requests), "{}: {requests}", verb.name);

    let (slow, quick): (Vec<_>, Vec<_>) = Trial::all(verb.steps.len()).partition(Trial::runs_out_the_clock);
    // One at a time, since a cut connection takes every request on it.
    for trial in quick {
        bench.require(trial).await;
    }
    join_all(slow.into_iter().map(|trial| bench.require(trial))).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_write_reports_the_truth_whichever_step_fails() {
    let direct = Scene::open(charybdis_testkit::database().await.unwrap()).await;
    stream::iter(VERBS).for_each_concurrent(7, |verb| try_every_step(verb, &direct)).await;
}
