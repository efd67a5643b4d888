//! A compilation step by step, and `classUnloadMutex`, which is all that keeps classes still for it.
//!
//! A compiler thread works without VM access, so stopping the world does not stop it. It holds the
//! mutex for reading instead, and checks its interrupt flag whenever it has been without it.

use std::collections::BTreeMap;

use vmrace_sim::sync::{RwLock, Side};
use vmrace_sim::{
    Actor, Cell, ModelBuilder, Property, StepResult, Tx, Witness, ensure, note, say, value,
};

use super::properties::COMPILATION_IS_CONSISTENT;
use super::{ClassOp, MethodVersion};
use crate::openj9::operations::Op;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::protocol;
use crate::runtime::Revisions;
use crate::workload::{MethodId, ThreadId, Workload};

protocol! {
    /// How long a redefinition holds `classUnloadMutex`, and whether the collector knows.
    pub enum RedefinitionLock for "redefinition_lock", today Flagged {
        /// Only in `jitClassesRedefined`, when the classes have already changed.
        Late = "before-pr-17959",
        /// From stopping the world until restarting it (7b96348009).
        Throughout = "pr-17959",
        /// It also sets a flag, on which a collection does not take the mutex (a193ab386a).
        Flagged = "pr-18236",
    }
}

/// `_compilationShouldBeInterrupted`.
#[value]
#[derive(Copy)]
enum Status {
    Running,
    Interrupted,
}

pub(super) struct Compilations {
    /// Whether any script has a `compile`.
    pub are_used: bool,
    pub lock: RedefinitionLock,
    pub mutex: RwLock,
    /// `isClassUnloadMutexHeldForRedefinition`.
    pub is_held_for_redefinition: Cell<bool>,
    in_progress: Cell<BTreeMap<ThreadId, Status>>,
    consistent: Property,
    aborted: Witness,
    installed: Witness,
    unloading_put_off: Witness,
}

impl Compilations {
    pub fn new(workload: &Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            are_used: workload.uses(|op| matches!(op, Op::Class(ClassOp::Compile(_)))),
            lock: revisions.get(),
            mutex: RwLock::new(model, "classUnloadMutex"),
            is_held_for_redefinition: model.cell("mutex is held for redefinition", false),
            in_progress: model.cell("compilations", BTreeMap::new()),
            consistent: model.property(COMPILATION_IS_CONSISTENT.name),
            aborted: model.witness("compilation-aborted"),
            installed: model.witness("compilation-installed"),
            unloading_put_off: model.witness("unloading-put-off"),
        }
    }

    /// `setAllCompilationsShouldBeInterrupted`, whatever each is compiling.
    pub fn interrupt_all(&self, tx: &mut Tx) {
        for compiler in tx.get(self.in_progress).into_keys() {
            note!(tx, "sets the interrupt flag of {compiler}");
            tx.modify(self.in_progress, |all| all.insert(compiler, Status::Interrupted));
        }
    }

    /// `enterClassUnloadMutex`.
    pub fn enter_for_gc(&self, tx: &mut Tx) -> StepResult {
        match tx.get(self.is_held_for_redefinition) {
            true => Ok(()),
            false => self.mutex.lock(tx, Side::Write),
        }
    }

    /// `tryEnterClassUnloadMutex`.
    pub fn try_enter_for_gc(&self, tx: &mut Tx) -> bool {
        let entered = tx.get(self.is_held_for_redefinition) || self.mutex.try_lock(tx, Side::Write);
        if !entered {
            tx.reach(self.unloading_put_off);
        }
        entered
    }

    /// `exitClassUnloadMutex`.
    pub fn exit_for_gc(&self, tx: &mut Tx) {
        if !tx.get(self.is_held_for_redefinition) {
            self.mutex.unlock(tx);
        }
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

impl Vm {
    pub(super) async fn compile(&self, me: &mut Actor, compiler: Mutator, method: MethodId) {
        let compilations = &self.classes.compilations;
        let seen = self.start_compilation(me, compiler, method).await;
        self.read_class_again(me, seen).await;
        compilations.mutex.exit(me).await;
        let relock = me.atomic("passes a yield point", |tx| {
            compilations.mutex.lock(tx, Side::Read)?;
            let aborts = compilations.aborts(tx, compiler.thread);
            if aborts {
                compilations.mutex.unlock(tx);
            }
            Ok(aborts)
        });
        if relock.fair().await {
            return;
        }
        self.read_class_again(me, seen).await;
        // Blocking for VM access with the mutex held would deadlock against a pause.
        compilations.mutex.exit(me).await;
        self.step(me, compiler, "ends a compilation", |tx| {
            if compilations.aborts(tx, compiler.thread) {
                return Ok(());
            }
            say!(tx, "regains VM access, and installs its body of {method}");
            self.check_unchanged(tx, seen)?;
            compilations.end(tx, compiler.thread);
            tx.reach(compilations.installed);
            self.install_body(tx, method)?;
            tx.set(self.code.is_outdated.at(method), self.newest(tx, method) != seen);
            Ok(())
        })
        .await;
    }

    /// The request does not keep the class alive.
    async fn start_compilation(
        &self,
        me: &mut Actor,
        compiler: Mutator,
        method: MethodId,
    ) -> MethodVersion {
        let compilations = &self.classes.compilations;
        self.step(me, compiler, "starts a compilation", |tx| {
            self.gc.wait_for_metronome_cycle(tx)?;
            self.use_class(tx, self.class_of(method))?;
            compilations.mutex.lock(tx, Side::Read)?;
            let status = Status::Running;
            tx.modify(compilations.in_progress, |all| all.insert(compiler.thread, status));
            let seen = self.newest(tx, method);
            say!(tx, "read-locks classUnloadMutex, and starts to compile {seen}");
            Ok(seen)
        })
        .await
    }

    async fn read_class_again(&self, me: &mut Actor, seen: MethodVersion) {
        me.ghost("reads the class again", |tx| {
            say!(tx, "reads the class of {} again, without VM access", seen.method);
            self.check_unchanged(tx, seen)
        })
        .await;
    }

    fn check_unchanged(&self, tx: &Tx, seen: MethodVersion) -> StepResult {
        let consistent = self.classes.compilations.consistent;
        let class = self.class_of(seen.method);
        ensure!(
            tx,
            consistent,
            self.classes.loaders.is_loaded(tx, class),
            "a compilation of {seen} uses {class}, which has been unloaded"
        );
        let now = self.newest(tx, seen.method);
        ensure!(tx, consistent, now == seen, "a compilation of {seen} now finds {now}");
        Ok(())
    }
}
