//! `redefineClassesCommon`: replacing a class's methods, and repointing the `MemberName`s.

use vmrace_sim::{Actor, IdSet, StepResult, Tx, note, say};

use crate::openj9::heap::ObjectId;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::protocol;
use crate::workload::ClassId;

protocol! {
    /// How a class is replaced.
    pub enum Redefinition for "redefinition", default Fast {
        /// The `J9Class` stays, and its contents are exchanged.
        Fast = "fast",
        /// A new `J9Class` takes over (`-XX:+EnableExtendedHCR`).
        Extended = "extended",
    }
}

protocol! {
    /// How a redefinition finds the `MemberName`s that it must repoint.
    pub enum MemberNameFixUp for "member_names", today WeakLists {
        /// It walks the whole heap (cf3a7053ab).
        HeapWalk = "heap-walk",
        /// It collects first, so that the walk meets no dead object (5409adb95d).
        GcThenHeapWalk = "gc-then-heap-walk",
        /// Each `J9Class` has a weak list, which `resolve` adds to (e06a34ca51).
        WeakLists = "weak-lists",
        /// Also, a clone is added to the list, and a new `J9Class` takes over the old one's.
        CompleteLists = "proposed-complete-lists",
    }
}

impl MemberNameFixUp {
    pub(super) fn keeps_lists(self) -> bool {
        self >= Self::WeakLists
    }
}

impl Vm {
    pub async fn redefine(&self, me: &mut Actor, mutator: Mutator, class: ClassId) {
        self.pause(me, mutator, "redefines a class", |tx| {
            say!(tx, "stops the world to redefine {class}");
            let affected = self.prepare_to_fix_member_names(tx, class)?;
            self.replace_class(tx, class);
            self.fix_member_names(tx, &affected);
            for method in self.workload.names().methods_of(class) {
                self.code.invalidate(tx, method);
            }
            Ok(())
        })
        .await;
    }

    fn prepare_to_fix_member_names(
        &self,
        tx: &mut Tx,
        class: ClassId,
    ) -> StepResult<Vec<ObjectId>> {
        let names = &self.classes.member_names;
        if self.classes.fix_up.keeps_lists() {
            let listed: Vec<_> = tx.peek(names.lists.at(class)).iter().collect();
            note!(tx, "walks the list of {class}: {} on it", listed.len());
            tx.count(names.nodes_visited, listed.len());
            return Ok(listed);
        }
        if self.classes.fix_up == MemberNameFixUp::GcThenHeapWalk {
            note!(tx, "runs a global collection");
            tx.count(self.gc.collections_forced, 1);
            self.collect_globally(tx)?;
        }
        let objects = self.heap.objects(tx);
        note!(tx, "walks the heap: {} on it", objects.len());
        tx.count(self.heap.objects_visited, objects.len());
        let is_affected = |&object: &ObjectId| {
            (tx.get(names.targets.at(object)))
                .is_some_and(|target| self.workload.names().class_of(target.method) == class)
        };
        Ok((objects.iter().map(|it| it.object).filter(is_affected)).collect())
    }

    fn replace_class(&self, tx: &mut Tx, class: ClassId) {
        tx.modify(self.classes.versions.at(class), |version| version.0 += 1);
        if self.classes.redefinition == Redefinition::Fast {
            return;
        }
        // `fixHeapRefs` repoints every instance at the new `J9Class`.
        tx.count(self.heap.objects_visited, self.heap.objects(tx).len());
        if self.classes.fix_up == MemberNameFixUp::WeakLists {
            note!(tx, "makes a new J9Class current; the list stays with the old one");
            tx.set(self.classes.member_names.lists.at(class), IdSet::new());
        }
    }

    fn fix_member_names(&self, tx: &mut Tx, affected: &[ObjectId]) {
        let names = &self.classes.member_names;
        for &object in affected {
            if let Some(old) = tx.get(names.targets.at(object)) {
                let new = self.newest(tx, old.method);
                note!(tx, "repoints {object} at version {}", new.version.0);
                tx.set(names.targets.at(object), Some(new));
                tx.reach(names.fixed_up);
            }
        }
    }
}
