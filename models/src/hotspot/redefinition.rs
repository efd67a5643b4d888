//! `VM_RedefineClasses`, and the later freeing of the versions that it replaces.

use super::classes::InUse;
use super::code_cache::State;
use super::revisions::{OldCode, OnStackMarks};
use super::stacks::Code;
use super::vm::Vm;
use crate::workload::{ClassId, ThreadId};
use vmrace_sim::{Actor, StepResult, Tx, note, say};

impl Vm {
    pub async fn redefine(&self, me: &mut Actor, class: ClassId) {
        self.safepoints.pause(me, "redefines a class", |tx| self.redefine_class(tx, class)).await;
    }

    /// `redefine_single_class`, and the flushing and adjusting that follow it.
    fn redefine_class(&self, tx: &mut Tx, class: ClassId) -> StepResult {
        say!(tx, "redefines {class}");
        let in_use = self.mark_metadata_in_use(tx);
        self.classes.replace_version(tx, class);
        self.classes.purge_previous_versions(tx, class, &in_use, tx.get(self.code.epoch));
        for method in self.workload.names().methods_of(class) {
            if self.classes.old_code == OldCode::NotEntrant {
                self.code.make_not_entrant(tx, method);
            }
            let adjusted = self.method_table.adjust(tx, self.classes.current(tx, method));
            tx.count(self.costs.objects, adjusted);
        }
        Ok(())
    }

    /// `walk_metadata_and_clean_metaspaces`, which follows the unloading of code.
    pub fn clean_metaspaces(&self, tx: &mut Tx) {
        if self.classes.has_previous_versions(tx) {
            let in_use = self.mark_metadata_in_use(tx);
            for class in self.classes.all() {
                self.classes.purge_previous_versions(tx, class, &in_use, tx.get(self.code.epoch));
            }
        }
    }

    /// `MetadataOnStackMark`. It opens no chunk: a frozen compiled frame is covered by its nmethod,
    /// and an interpreted one by the stamp of its constant pool.
    fn mark_metadata_in_use(&self, tx: &mut Tx) -> InUse {
        let frames = self.stacks.on_thread_stacks(tx);
        let mut nmethods = self.code.all(tx);
        if self.classes.marks == OnStackMarks::SkipUnloading {
            nmethods.retain(|(_, nmethod)| nmethod.state != State::Unloading);
        }
        tx.count(self.costs.frames, frames.len());
        tx.count(self.costs.nmethods, nmethods.len());
        let java_threads = self.stacks.java_threads.iter();
        let handles =
            java_threads.filter_map(|&thread| self.method_table.being_resolved(tx, thread));
        (frames.iter().map(|frame| frame.method))
            .chain(nmethods.iter().map(|(_, nmethod)| nmethod.method))
            .chain(handles)
            .map(|method| (self.classes.holder(method.id), method.version))
            .collect()
    }

    /// Deoptimization is lazy: a frame in the code of an old method traps when control returns to
    /// it, and finishes that method in the interpreter.
    pub fn deoptimize_top_frame(&self, tx: &mut Tx, thread: ThreadId) {
        let stack = self.stacks.frames.at(thread);
        if let Some(top) = tx.peek(stack).last()
            && let Code::Compiled(nmethod) = top.code
            && self.classes.is_old(tx, top.method)
        {
            note!(tx, "{thread} deoptimizes its frame in {nmethod}");
            tx.modify(stack, |frames| frames.last_mut().map(|top| top.code = Code::Interpreted));
        }
    }
}
