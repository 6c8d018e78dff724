//! Gives running services notice of a change that they must know of before it is made. [`catalog`] has their side.

use uuid::Uuid;

use super::Migrator;
use crate::error::{ErrorKind, Result};
use crate::exec::catalog;
use crate::exec::catalog::Notice;
use crate::exec::polling;
use crate::spec::{CqlType, FieldSpec, UdtSpec};

impl Migrator<'_> {
    /// Waits until no other process has a notice up, and says whether it had to. Removes those that have expired.
    pub(super) async fn await_notices(self) -> Result<bool> {
        let (call, mut pauses, mut waited) = (self.within(self.settings.timeout), polling(), false);
        loop {
            let notices = call.notices(self.keyspace).await?;
            if notices.iter().all(Notice::has_expired) {
                for notice in notices {
                    self.withdraw(&notice.name).await;
                }
                return Ok(waited);
            }
            waited = true;
            if !call.pause(&mut pauses).await {
                return Ok(true);
            }
        }
    }

    /// Makes a change under a notice, or without one if the role may not create and drop types.
    pub(super) async fn with_notice(self, change: impl Future<Output = Result<()>>) -> Result<()> {
        let name = format!("{}{}", catalog::NOTICE_PREFIX, Uuid::new_v4().simple());
        let notice = UdtSpec::new(name, [FieldSpec::new("unused", CqlType::Boolean)]);
        let give = async {
            // A notice that could not be withdrawn would hold calls up until it expires.
            self.send(&self.ddl().drop("TYPE", &notice.name)).await?;
            self.send(&self.ddl().create_type(&notice)).await
        };
        let outcome = match give.await {
            Err(error) if error.kind() == ErrorKind::Unauthorized => {
                tracing::warn!(%error, "running services get no notice of this change");
                return change.await;
            }
            Err(error) => Err(error),
            Ok(()) => {
                tokio::time::sleep(catalog::NOTICE_PERIOD).await;
                change.await
            }
        };
        self.withdraw(&notice.name).await;
        outcome
    }

    async fn withdraw(self, notice: &str) {
        let (statement, mut pauses) = (self.ddl().drop("TYPE", notice), polling().take(5));
        // Racing DDL can fail, and then did nothing.
        while let Err(error) = self.send(&statement).await {
            if error.kind() == ErrorKind::Unauthorized || !self.reading().pause(&mut pauses).await {
                return tracing::warn!(%error, "could not drop the type `{notice}`, which is no longer needed");
            }
        }
    }
}
