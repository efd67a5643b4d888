//! Compilation as upstream has it now.
//!
//! A compiler thread works without VM access, so stopping the world does not stop it. It holds
//! `classUnloadMutex` for reading instead, and checks its interrupt flag whenever it has been
//! without it.

use super::{BodyInstall, COMPILATION_IS_CONSISTENT, Compiler};
use crate::kernel::{Assembly, Running, Vm, slot};
use crate::openj9::core::{CodeAddress, MethodVersion, OpenJ9};
use crate::runtime::Chosen;
use crate::workload::{MethodId, ThreadId};
use std::collections::BTreeMap;
use vmrace_sim::sync::Side;
use vmrace_sim::{Actor, Cell, Piece, StepResult, Tx, View, Witness, ensure, note, say, value};

/// `_compilationShouldBeInterrupted`.
#[value]
#[derive(Copy)]
enum Status {
    Running,
    Interrupted,
}

pub struct Today {
    body_install: Chosen<BodyInstall>,
    in_progress: Cell<BTreeMap<ThreadId, Status>>,
    consistent: vmrace_sim::Property,
    interrupts: Piece,
    aborted: Witness,
    installed: Witness,
}

#[slot]
impl Compiler for Today {
    fn entry_point(
        &self,
        tx: &mut Tx,
        vm: &Vm<OpenJ9>,
        method: MethodId,
    ) -> StepResult<CodeAddress> {
        vm.use_class(tx, vm.class_of(method))?;
        let entry = vm.code.entry(tx, method);
        if entry.invalidated {
            tx.uses(vm.classes.calls_redefined_method);
            wait_for_gc_cycle(tx, vm)?;
            let body = vm.code.install(tx, method)?;
            tx.emit(|view| vm.newest(view, method).runs());
            return Ok(body);
        }
        if tx.get(vm.code.is_outdated.at(method)) {
            vm.classes.run_old_version(tx, method)?;
        } else {
            tx.emit(|view| vm.newest(view, method).runs());
        }
        Ok(entry.body)
    }

    async fn recompile(&self, me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId) {
        // Only an incremental collector can tell the start of a compilation from its end.
        if on.vm.gc().is_incremental() {
            on.step(me, "starts a compilation", |tx| {
                say!(tx, "starts to compile {method}, with no GC cycle on");
                wait_for_gc_cycle(tx, on.vm)
            })
            .await;
        }
        on.step(me, "recompiles a method", |tx| {
            say!(tx, "recompiles {method}");
            on.vm.get::<dyn Compiler>().install_body(tx, on.vm, method)
        })
        .await;
    }

    async fn compile(&self, me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId) {
        let (vm, mutex) = (on.vm, on.vm.classes.unload_mutex);
        let seen = on.step(me, "starts a compilation", |tx| self.start(tx, on, method)).await;
        self.read_class_again(me, vm, seen).await;
        mutex.exit(me).await;
        let relock = me.atomic("passes a yield point", |tx| {
            mutex.lock(tx, Side::Read)?;
            let aborts = self.aborts(tx, on.thread);
            if aborts {
                mutex.unlock(tx);
            }
            Ok(aborts)
        });
        if relock.fair().await {
            return;
        }
        self.read_class_again(me, vm, seen).await;
        // Blocking for VM access with the mutex held would deadlock against a pause.
        mutex.exit(me).await;
        let must_wait = on.step(me, "ends a compilation", |tx| {
            if mutex.writer(tx).is_none() {
                return self.finish(tx, on, seen).map(|()| false);
            }
            say!(tx, "regains VM access, and needs classUnloadMutex again");
            vm.access.hold(tx);
            Ok(true)
        });
        if must_wait.await {
            mutex.enter(me, Side::Read).await;
            me.atomic("ends a compilation", |tx| {
                mutex.unlock(tx);
                vm.access.let_go(tx);
                self.finish(tx, on, seen)
            })
            .await;
        }
    }

    fn is_compiling(&self, view: &View, thread: ThreadId) -> bool {
        view.peek(self.in_progress).contains_key(&thread)
    }

    fn install_body(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, method: MethodId) -> StepResult {
        if vm.gc().is_incremental() && self.body_install.get(tx) == BodyInstall::BetweenCycles {
            wait_for_gc_cycle(tx, vm)?;
        }
        vm.code.install(tx, method).map(|_| ())
    }

    fn interrupt_all(&self, tx: &mut Tx) {
        for compiler in tx.get(self.in_progress).into_keys() {
            note!(tx, "sets the interrupt flag of {compiler}");
            tx.uses(self.interrupts);
            tx.modify(self.in_progress, |all| all.insert(compiler, Status::Interrupted));
        }
    }
}

/// `waitForGCCycleMonitor`: compilations keep out of Metronome's cycles.
fn wait_for_gc_cycle(tx: &mut Tx, vm: &Vm<OpenJ9>) -> StepResult {
    match vm.gc().is_incremental() {
        true => vm.heap.wait_for_global_cycle(tx),
        false => Ok(()),
    }
}

impl Today {
    pub fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        let consistent = vm.property(COMPILATION_IS_CONSISTENT);
        Self {
            body_install: vm.revision(),
            in_progress: vm.model.cell("compilations", BTreeMap::new()),
            consistent,
            interrupts: vm.model.risk(consistent, "redefines or unloads during a `compile`"),
            aborted: vm.model.witness("compilation-aborted"),
            installed: vm.model.witness("compilation-installed"),
        }
    }

    /// The request does not keep the class alive.
    fn start(
        &self,
        tx: &mut Tx,
        on: Running<'_, OpenJ9>,
        method: MethodId,
    ) -> StepResult<MethodVersion> {
        wait_for_gc_cycle(tx, on.vm)?;
        on.vm.use_class(tx, on.vm.class_of(method))?;
        on.vm.classes.unload_mutex.lock(tx, Side::Read)?;
        tx.modify(self.in_progress, |all| all.insert(on.thread, Status::Running));
        let seen = on.vm.newest(tx, method);
        say!(tx, "read-locks classUnloadMutex, and starts to compile {seen}");
        Ok(seen)
    }

    fn finish(&self, tx: &mut Tx, on: Running<'_, OpenJ9>, seen: MethodVersion) -> StepResult {
        let (vm, method) = (on.vm, seen.method);
        if self.aborts(tx, on.thread) {
            return Ok(());
        }
        say!(tx, "regains VM access, and installs its body of {method}");
        self.check_unchanged(tx, vm, seen)?;
        self.end(tx, on.thread);
        tx.reach(self.installed);
        vm.get::<dyn Compiler>().install_body(tx, vm, method)?;
        tx.set(vm.code.is_outdated.at(method), vm.newest(tx, method) != seen);
        Ok(())
    }

    async fn read_class_again(&self, me: &mut Actor, vm: &Vm<OpenJ9>, seen: MethodVersion) {
        me.unfenced("reads the class again", |tx| {
            say!(tx, "reads the class of {} again, without VM access", seen.method);
            self.check_unchanged(tx, vm, seen)
        })
        .await;
    }

    fn check_unchanged(&self, tx: &Tx, vm: &Vm<OpenJ9>, seen: MethodVersion) -> StepResult {
        let class = vm.class_of(seen.method);
        ensure!(
            tx,
            self.consistent,
            vm.classes.is_loaded(tx, class),
            "a compilation of {seen} uses {class}, which has been unloaded"
        );
        let now = vm.newest(tx, seen.method);
        ensure!(tx, self.consistent, now == seen, "a compilation of {seen} now finds {now}");
        Ok(())
    }

    /// Ends the compilation of `compiler` if it has been interrupted, and tells whether it has.
    fn aborts(&self, tx: &mut Tx, compiler: ThreadId) -> bool {
        let interrupted = tx.peek(self.in_progress).get(&compiler) == Some(&Status::Interrupted);
        if interrupted {
            say!(tx, "finds its interrupt flag set, and gives up");
            tx.reach(self.aborted);
            self.end(tx, compiler);
        }
        interrupted
    }

    fn end(&self, tx: &mut Tx, compiler: ThreadId) {
        tx.modify(self.in_progress, |all| all.remove(&compiler));
    }
}
