//! The signals by which a scenario orders its threads.

use crate::kernel::{Jvm, Running, Then};
use crate::workload::{SignalId, ThreadId};
use vmrace_sim::{Actor, Tx, say};

/// How a JVM's threads give and test signals, and what its traces say of that. Recordings hold
/// these words, so each JVM keeps its own.
#[derive(Clone, Copy)]
pub struct SignalWords {
    /// Whether giving or testing a signal is Java code, which begins at a poll.
    pub polls: bool,
    /// The label of the step in which a virtual thread tests a signal.
    pub tests: &'static str,
    /// What that step says, given whether the signal is set.
    pub finds: fn(ThreadId, SignalId, bool) -> String,
    /// What a blocked platform thread waits for.
    pub waits_for: &'static str,
    /// What it says, before the signal's name, when it goes on.
    pub sees: &'static str,
}

impl Default for SignalWords {
    fn default() -> Self {
        Self {
            polls: true,
            tests: "tests a signal",
            finds: |thread, signal, is_set| {
                let verb = if is_set { "has" } else { "must wait for" };
                format!("finds that {thread} {verb} {signal}")
            },
            waits_for: "a thread to set it",
            sees: "sees",
        }
    }
}

impl SignalWords {
    pub(super) async fn give<J: Jvm>(&self, me: &mut Actor, on: Running<'_, J>, signal: SignalId) {
        let give = |tx: &mut Tx| {
            say!(tx, "signals {signal}");
            on.vm.scheduler().signal(tx, signal);
            Ok(())
        };
        match self.polls {
            true => on.step(me, "signals", give).await,
            false => me.atomic("signals", give).await,
        }
    }

    pub(super) async fn wait_for<J: Jvm>(
        &self,
        me: &mut Actor,
        on: Running<'_, J>,
        signal: SignalId,
    ) -> Then {
        if !on.is_carried() {
            self.block_until(me, on, signal).await;
            return Then::GoOn;
        }
        let test = |tx: &mut Tx| {
            let is_set = on.vm.scheduler().is_set(tx, signal);
            say!(tx, "{}", (self.finds)(on.thread, signal, is_set));
            Ok(is_set)
        };
        let is_set = match self.polls {
            true => on.step(me, self.tests, test).await,
            false => me.ghost(self.tests, test).await,
        };
        if is_set { Then::GoOn } else { Then::Await(signal) }
    }

    async fn block_until<J: Jvm>(&self, me: &mut Actor, on: Running<'_, J>, signal: SignalId) {
        me.ghost("awaits a signal", |tx| {
            if !on.vm.scheduler().is_set(tx, signal) {
                return tx.block(self.waits_for);
            }
            say!(tx, "{} {signal}", self.sees);
            Ok(())
        })
        .await;
    }
}
