//! What a script can do, and how a thread runs one.

use vmrace_sim::{Actor, Flow};

use super::gc::Shortage;
use super::vm::{Vm, VmThread};
use crate::workload::{Language, Next, Operation, Script, ThreadId, ThreadKind};

/// One trip from Java code into the VM and back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Poll,
    Block,
    Native,
    Exclusive,
    SafePoint,
    CollectAtSafePoint,
    Inspect(ThreadId),
    Allocate(Shortage),
    Gc,
    Dump,
}

pub(super) fn language() -> Language<Op> {
    let plain = [
        ("poll", "Stop if a halt has been posted.", Op::Poll),
        ("block", "Release VM access, and acquire it.", Op::Block),
        ("native", "Call native code by the fast path.", Op::Native),
        ("exclusive", "Take and release exclusive access.", Op::Exclusive),
        ("safepoint", "Take and release safe-point access.", Op::SafePoint),
        (
            "safepoint and collect",
            "Take safe-point access, and ask for a collection under it.",
            Op::CollectAtSafePoint,
        ),
        ("gc", "Ask for a collection.", Op::Gc),
        ("dump", "Take exclusive access, and ask for a collection under it.", Op::Dump),
        (
            "allocate and collect",
            "Allocate in a full heap, and collect.",
            Op::Allocate(Shortage::Collects),
        ),
        (
            "allocate and back off",
            "Allocate in a full heap, and stand aside for another thread's collection.",
            Op::Allocate(Shortage::BacksOff),
        ),
    ];
    let inspect = Operation::new(
        "inspect <thread>",
        "Halt a thread, walk its stack and resume it.",
        |words| Ok(Op::Inspect(words.thread()?)),
    );
    (plain.into_iter())
        .map(|(syntax, description, op)| Operation::new(syntax, description, move |_| Ok(op)))
        .chain([inspect])
        .fold(Language::empty(), Language::with)
        .with_kinds(&[ThreadKind::Platform])
}

impl Vm {
    /// A thread starts with VM access, runs Java code around each operation, and ends without.
    pub async fn run_script(&self, me: &mut Actor, thread: ThreadId, script: &Script<Op>) {
        let current = self.ring.thread(thread);
        me.repeat(script.start(), async |me, position| {
            self.truth.run_java(me, thread).await;
            match script.at(position) {
                Next::Run(&op, then) => {
                    self.perform(me, current, op).await;
                    Flow::Continue(then)
                }
                Next::Choose(ways) => Flow::Continue(me.choose("goes on at", ways).await),
                Next::End => Flow::Break(()),
            }
        })
        .await;
        self.release_access(me, current).await;
    }

    async fn perform(&self, me: &mut Actor, current: VmThread, op: Op) {
        match op {
            Op::Poll => self.poll(me, current).await,
            Op::Block => self.cycle_access(me, current).await,
            Op::Native => {
                me.call(async |me| self.exit_to_native(me, current).await).await;
                self.enter_from_native(me, current).await;
            }
            Op::Exclusive => {
                self.acquire_exclusive(me, current).await;
                self.release_exclusive(me, current).await;
            }
            Op::SafePoint => {
                self.acquire_safe_point(me, current).await;
                self.release_safe_point(me, current).await;
            }
            Op::CollectAtSafePoint => {
                self.acquire_safe_point(me, current).await;
                self.collect_explicitly(me, current).await;
                self.release_safe_point(me, current).await;
            }
            Op::Inspect(target) => self.inspect(me, current, self.ring.thread(target)).await,
            Op::Allocate(shortage) => self.allocate(me, current, shortage).await,
            Op::Gc => self.collect_explicitly(me, current).await,
            Op::Dump => {
                self.acquire_exclusive(me, current).await;
                self.collect_explicitly(me, current).await;
                self.release_exclusive(me, current).await;
            }
        }
    }
}
