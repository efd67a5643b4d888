//! Compiling: on request, or when a call finds its method invalidated.

use vmrace_sim::{Actor, StepResult, Tx, say};

use super::Collector;
use super::code_cache::CodeAddress;
use super::roster::Mutator;
use super::vm::Vm;
use crate::protocol;
use crate::workload::MethodId;

protocol! {
    /// When a finished compilation may install its body under Metronome.
    pub enum BodyInstall for "body_install", today AnyTime {
        /// As soon as it has VM access: only the start of a compilation waits for `_gcCycleOn`.
        AnyTime = "any-time",
        /// It waits for `_gcCycleOn` again after regaining VM access.
        BetweenCycles = "proposed-between-cycles",
    }
}

impl Vm {
    /// Where a new frame of `method` runs.
    pub fn entry_point(&self, tx: &mut Tx, method: MethodId) -> StepResult<CodeAddress> {
        self.use_class(tx, self.workload.names().class_of(method))?;
        let entry = self.code.entry(tx, method);
        if !entry.invalidated {
            if tx.get(self.code.is_outdated.at(method)) {
                self.run_old_version(tx, method)?;
            }
            return Ok(entry.body);
        }
        self.gc.wait_for_metronome_cycle(tx)?;
        self.code.install(tx, method)
    }

    pub async fn recompile(&self, me: &mut Actor, mutator: Mutator, method: MethodId) {
        // Only an incremental collector can tell the start of a compilation from its end.
        if self.gc.collector == Collector::Metronome {
            self.step(me, mutator, "starts a compilation", |tx| {
                say!(tx, "starts to compile {method}, with no GC cycle on");
                self.gc.wait_for_metronome_cycle(tx)
            })
            .await;
        }
        self.step(me, mutator, "recompiles a method", |tx| {
            say!(tx, "recompiles {method}");
            self.install_body(tx, method)
        })
        .await;
    }

    /// `compilationEnd`, for a compiler thread that has VM access again.
    pub fn install_body(&self, tx: &mut Tx, method: MethodId) -> StepResult {
        if self.body_install == BodyInstall::BetweenCycles {
            self.gc.wait_for_metronome_cycle(tx)?;
        }
        self.code.install(tx, method)?;
        Ok(())
    }
}
