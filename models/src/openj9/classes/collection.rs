//! Where a collection calls into the class side, in the order in which it does.

use vmrace_sim::{IdSet, Tx};

use crate::openj9::gc::Tracer;
use crate::openj9::heap::ObjectId;
use crate::openj9::roster::StackId;
use crate::openj9::stacks::Frame;
use crate::openj9::vm::Vm;

impl Vm {
    /// With the world stopped, and perhaps twice in a cycle.
    pub fn scan_class_roots(&self, tx: &mut Tx, tracer: Tracer) {
        self.scan_handles(tx, tracer);
        self.scan_list_roots(tx, tracer);
        self.scan_ballast(tx, tracer);
    }

    /// For each frame of each stack that is scanned, whether or not mutators run.
    pub fn scan_frame_metadata(&self, tx: &mut Tx, tracer: Tracer, stack: StackId, frame: Frame) {
        self.map_for_collector(tx, stack, frame);
        if !matches!(tracer, Tracer::Scavenge(_)) {
            self.mark_classes_of(tx, frame);
        }
    }

    /// With the world stopped, when tracing is complete and nothing has been swept.
    pub fn clear_and_unload(&self, tx: &mut Tx, tracer: Tracer, in_one_pause: bool) {
        self.revive_finalizable(tx, tracer);
        self.clear_weak_references(tx, tracer);
        if tracer != Tracer::Mark {
            return;
        }
        if in_one_pause {
            self.look_for_needless_survivors(tx);
        }
        if !self.classes.fix_up.keeps_lists() {
            self.leave_dark_matter(tx);
        }
        self.unload_dead_classes(tx);
    }

    /// The collector has freed `object`, which may be of any kind.
    pub fn forget_class_object(&self, tx: &mut Tx, object: ObjectId) {
        tx.set(self.classes.member_names.targets.at(object), None);
        self.classes.lists.forget(tx, object);
    }

    /// Keeps objects alive whose slots are not modelled, and so need no updating.
    pub(super) fn trace_objects(&self, tx: &mut Tx, tracer: Tracer, objects: &IdSet<ObjectId>) {
        objects.iter().for_each(|object| self.trace_object(tx, tracer, object));
    }
}
