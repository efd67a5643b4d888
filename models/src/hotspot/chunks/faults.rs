//! Faults that upstream never had. Each shows what a part of the protocol is for.

use super::Chunks;
use crate::hotspot::Vm;
use crate::hotspot::core::{Chunk, Frame};
use crate::kernel::slot;
use crate::workload::ThreadId;
use vmrace_sim::{Tx, View};

pub struct UnvisitedCode(pub Box<dyn Chunks>);

#[slot(or = self.0)]
impl Chunks for UnvisitedCode {
    fn visit_code(&self, tx: &mut Tx, vm: &Vm, thread: ThreadId, frame: &Frame) {
        let chunks = vm.continuations.chunks.at(thread);
        tx.omit(|_| vec![(chunks, format!("does not stamp {}, which is frozen", frame.name()))]);
    }
}

pub struct NoThawBarriers(pub Box<dyn Chunks>);

#[slot(or = self.0)]
impl Chunks for NoThawBarriers {
    fn run_thaw_barriers(&self, tx: &mut Tx, vm: &Vm, thread: ThreadId, _: &[Frame]) {
        let stack = vm.stacks.frames.at(thread);
        tx.omit(|_| vec![(stack, "runs no barrier for the frames that it thaws".to_owned())]);
    }
}

pub struct ReuseInGcMode(pub Box<dyn Chunks>);

#[slot(or = self.0)]
impl Chunks for ReuseInGcMode {
    fn can_freeze_into(&self, _: &View, _: &Chunk) -> bool {
        true
    }
}
