//! Counting the responses to a request, and waiting on a monitor.

use vmrace_sim::sync::{Monitor, WakeUp};
use vmrace_sim::{Actor, Flow, Tx, View};

use super::Shipped;
use crate::openj9_access::core::{Core, Request};

impl Shipped {
    /// Counts one response. The caller holds `exclusive_mutex`.
    pub fn respond(&self, tx: &mut Tx, vm: &Core, request: Request) {
        let outstanding = tx.get(request.responses) - 1;
        tx.set(request.responses, outstanding);
        match outstanding {
            0 => vm.exclusive_mutex.wake_all(tx),
            ..0 => tx.reach(self.witnesses.early_response),
            _ => {}
        }
    }
}

/// Waits for `expected` responses, of which some may have come already. The caller holds
/// `exclusive_mutex`.
pub async fn await_responses(me: &mut Actor, vm: &Core, request: Request, expected: i32) {
    me.atomic("adds its tally", |tx| {
        tx.modify(request.responses, |responses| *responses += expected);
        Ok(())
    })
    .await;
    let outstanding = |view: &View| view.get(request.responses) != 0;
    wait_while(me, vm.exclusive_mutex, "sees whether responses are outstanding", outstanding).await;
}

/// `while (condition) omrthread_monitor_wait(monitor)`, for a caller that holds `monitor`. `label`
/// is the step that tests the condition.
pub async fn wait_while(
    me: &mut Actor,
    monitor: Monitor,
    label: &'static str,
    condition: impl Fn(&View) -> bool + Sync,
) {
    me.repeat((), async |me, ()| {
        let must_wait = me.unfenced(label, |tx| Ok(condition(tx)));
        if !must_wait.await {
            return Flow::Break(());
        }
        monitor.wait(me, WakeUp::Notified).await;
        Flow::Continue(())
    })
    .await;
}
