//! `redefineClassesCommon`: replacing a class's methods, and repointing the `MemberName`s.

use vmrace_sim::sync::Side;
use vmrace_sim::{Actor, StepResult, Tx, ensure, note, say};

use super::RedefinitionLock;
use crate::openj9::heap::ObjectId;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::protocol;
use crate::workload::{ClassId, MethodId};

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
        /// The lists hold strong global references. Upstream never had this.
        InventedStrongLists = "invented-strong-lists",
        /// No collection clears the lists' references. Upstream never had this.
        InventedUnclearedLists = "invented-uncleared-lists",
    }
}

protocol! {
    /// What a redefinition does with the compiled bodies of the old methods.
    pub enum OldCode for "old_code", today Invalidated {
        /// Calls still go to them. Upstream never had this.
        InventedLeftInUse = "invented-left-in-use",
        /// It invalidates them, so that the next call compiles the new method.
        Invalidated = "invalidated",
    }
}

impl MemberNameFixUp {
    pub(super) fn keeps_lists(self) -> bool {
        self >= Self::WeakLists
    }

    pub(super) fn collects(self) -> bool {
        self == Self::GcThenHeapWalk
    }
}

impl Vm {
    /// One step, unless a thread that runs without VM access could see inside it.
    pub async fn redefine(&self, me: &mut Actor, mutator: Mutator, class: ClassId) {
        if self.classes.compilations.are_used || self.classes.gc_thread.is_some() {
            return self.redefine_step_by_step(me, mutator, class).await;
        }
        self.pause(me, mutator, "redefines a class", |tx| {
            say!(tx, "stops the world to redefine {class}");
            if self.classes.fix_up.collects() {
                self.make_heap_walkable(tx)?;
            }
            self.update_class(tx, class)?;
            self.notify_jit(tx, class);
            Ok(())
        })
        .await;
    }

    async fn redefine_step_by_step(&self, me: &mut Actor, mutator: Mutator, class: ClassId) {
        let compilations = &self.classes.compilations;
        self.pause(me, mutator, "stops the world for a redefinition", |tx| {
            say!(tx, "stops the world to redefine {class}");
            if self.classes.fix_up.collects() {
                self.gc.wait_until_idle(tx)?;
            }
            self.access.keep_world_stopped(tx);
            Ok(())
        })
        .await;
        if compilations.lock >= RedefinitionLock::Throughout {
            compilations.mutex.enter(me, Side::Write).await;
        }
        if compilations.lock >= RedefinitionLock::Flagged {
            compilations.is_held_for_redefinition.store(me, true).await;
        }
        if let Some(gc_thread) = self.classes.gc_thread {
            gc_thread.collect(me).await;
        } else if self.classes.fix_up.collects() {
            me.atomic("collects", |tx| self.make_heap_walkable(tx)).await;
        }
        me.atomic("replaces the class", |tx| self.update_class(tx, class)).await;
        if compilations.lock == RedefinitionLock::Late {
            compilations.mutex.enter(me, Side::Write).await;
        }
        me.atomic("notifies the JIT, unlocks, and restarts the world", |tx| {
            self.notify_jit(tx, class);
            tx.set(compilations.is_held_for_redefinition, false);
            compilations.mutex.unlock(tx);
            self.access.resume_world(tx);
            Ok(())
        })
        .await;
    }

    fn update_class(&self, tx: &mut Tx, class: ClassId) -> StepResult {
        let classes = &self.classes;
        self.use_class(tx, class)?;
        // `prepareToFixMemberNames`.
        let affected = match classes.fix_up.keeps_lists() {
            true => classes.lists.members(tx, class),
            false => self.walk_heap_for(tx, class)?,
        };
        self.replace_class(tx, class);
        self.fix_member_names(tx, &affected)?;
        classes.map_cache.flush_for_redefinition(tx, classes.loaders.loader_of(class));
        Ok(())
    }

    fn replace_class(&self, tx: &mut Tx, class: ClassId) {
        let (classes, fix_up) = (&self.classes, self.classes.fix_up);
        tx.modify(classes.versions.at(class), |version| version.0 += 1);
        for method in self.workload.names().methods_of(class) {
            tx.set(self.code.is_outdated.at(method), true);
        }
        if classes.redefinition == Redefinition::Fast {
            return;
        }
        // `fixHeapRefs` repoints every instance at the new `J9Class`.
        tx.count(self.heap.objects_visited, self.heap.objects(tx).len());
        if fix_up.keeps_lists() && fix_up != MemberNameFixUp::CompleteLists {
            note!(tx, "makes a new J9Class current; the list stays with the old one");
            classes.lists.discard(tx, class);
        }
    }

    fn fix_member_names(&self, tx: &mut Tx, affected: &[ObjectId]) -> StepResult {
        let (names, no_freed_method) = (&self.classes.member_names, self.classes.no_freed_method);
        for &object in affected {
            let target = self.heap.find(tx, object).and(tx.get(names.targets.at(object)));
            ensure!(
                tx,
                no_freed_method,
                target.is_some(),
                "{object} is listed, but has been freed"
            );
            let Some(old) = target else {
                continue;
            };
            let is_loaded = self.classes.loaders.is_loaded(tx, self.class_of(old.method));
            ensure!(tx, no_freed_method, is_loaded, "{object} names {old}, which is unloaded");
            let new = self.newest(tx, old.method);
            note!(tx, "repoints {object} at version {}", new.version.0);
            tx.set(names.targets.at(object), Some(new));
            tx.reach(names.fixed_up);
        }
        Ok(())
    }

    /// A call has ended up in a version of `method` that has been replaced.
    pub fn run_old_version(&self, tx: &Tx, method: MethodId) -> StepResult {
        let property = self.classes.no_call_of_old_method.expect("only `redefine` replaces one");
        tx.fail(property, format_args!("a call runs an old version of {method}"))
    }

    /// `jitClassesRedefined`.
    fn notify_jit(&self, tx: &mut Tx, class: ClassId) {
        self.classes.compilations.interrupt_all(tx);
        if self.classes.old_code == OldCode::InventedLeftInUse {
            return;
        }
        for method in self.workload.names().methods_of(class) {
            self.code.invalidate(tx, method);
        }
    }
}
