//! A handle's hooks, without their table's Rust type.

use std::sync::Arc;

use futures::future::BoxFuture;

use crate::decision::Write;
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub(crate) enum Moment {
    Before,
    After,
    AfterUnknown,
}

pub(crate) trait UntypedHook: Send + Sync {
    fn call<'a>(&'a self, moment: Moment, write: &'a Write<'a>) -> BoxFuture<'a, Result<()>>;
}

#[derive(Clone, Default)]
pub(crate) struct Hooks(Option<Arc<[Arc<dyn UntypedHook>]>>);

impl Hooks {
    pub(crate) const NONE: &'static Self = &Self(None);

    /// These hooks, and then another.
    pub(crate) fn and(&self, hook: Arc<dyn UntypedHook>) -> Self {
        Self(Some(self.all().iter().cloned().chain([hook]).collect()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn all(&self) -> &[Arc<dyn UntypedHook>] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) async fn before(&self, write: &Write<'_>) -> Result<()> {
        for hook in self.all() {
            hook.call(Moment::Before, write).await?;
        }
        Ok(())
    }

    /// Tells the hooks how a write ended, unless it certainly did not happen.
    pub(crate) async fn after(&self, write: &Write<'_>, failure: Option<&Error>) {
        let moment = match failure.map(Error::kind) {
            None => Moment::After,
            Some(ErrorKind::OutcomeUnknown) => Moment::AfterUnknown,
            Some(_) => return,
        };
        for hook in self.all() {
            // The change was decoded once for `before`, so this cannot fail.
            let _ = hook.call(moment, write).await;
        }
    }
}
