//! Redefinition as upstream has it now. The other revisions each move or drop a line of it.

use super::class_table::ClassTables;
use super::gc_thread::GcThread;
use super::heapify::Heapifier;
use super::{OldCode, Redefiner, Redefinition, RedefinitionLock};
use crate::kernel::{Assembly, Running, Vm, Window, slot};
use crate::openj9::compiler::Compiler;
use crate::openj9::core::{OpenJ9, REDEFINITION};
use crate::openj9::member_names::MemberNameIndex;
use crate::runtime::Chosen;
use crate::workload::ClassId;
use vmrace_sim::sync::Side;
use vmrace_sim::{Actor, StepResult, Tx, say};

pub struct Today {
    mode: Chosen<Redefinition>,
    old_code: Chosen<OldCode>,
    lock: Chosen<RedefinitionLock>,
    heapifier: Option<Heapifier>,
    gc_thread: Option<GcThread>,
    class_tables: Option<ClassTables>,
}

#[slot]
impl Redefiner for Today {
    async fn redefine(&self, me: &mut Actor, on: Running<'_, OpenJ9>, class: ClassId) {
        let vm = on.vm;
        let (redefiner, index) = (vm.get::<dyn Redefiner>(), vm.get::<dyn MemberNameIndex>());
        let is_seen = vm.is_open(REDEFINITION) || vm.is_open(Window::PAUSE);
        if is_seen
            || self.class_tables.is_some()
            || self.heapifier.is_some()
            || self.gc_thread.is_some() && index.needs_collection()
        {
            return self.redefine_step_by_step(me, on, class).await;
        }
        on.stop_the_world(me, "redefines a class", |tx| {
            say!(tx, "stops the world to redefine {class}");
            if index.needs_collection() {
                index.make_heap_walkable(tx, vm)?;
            }
            redefiner.update_class(tx, vm, class)?;
            redefiner.notify_jit(tx, vm, class);
            Ok(())
        })
        .await;
    }

    async fn lock_out_compilers(&self, me: &mut Actor, on: Running<'_, OpenJ9>) {
        let lock = self.lock.follow(me);
        if lock != RedefinitionLock::Late {
            on.vm.classes.unload_mutex.enter(me, Side::Write).await;
        }
        if lock == RedefinitionLock::Flagged {
            on.vm.classes.is_held_for_redefinition.store(me, true).await;
        }
    }

    fn update_class(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) -> StepResult {
        let index = vm.get::<dyn MemberNameIndex>();
        vm.use_class(tx, class)?;
        let affected = index.find(tx, vm, class)?;
        vm.get::<dyn Redefiner>().replace_class(tx, vm, class);
        index.repoint(tx, vm, &affected)?;
        vm.hooks.class_redefined.fire(tx, vm, class)
    }

    fn replace_class(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) {
        tx.modify(vm.classes.versions.at(class), |version| version.0 += 1);
        for method in vm.workload.names().methods_of(class) {
            tx.set(vm.code.is_outdated.at(method), true);
        }
        if self.mode.get(tx) == Redefinition::Extended {
            // `fixHeapRefs` repoints every instance at the new `J9Class`.
            tx.count(vm.heap.objects_visited, vm.heap.objects(tx).len());
            vm.get::<dyn MemberNameIndex>().class_recreated(tx, class);
        }
    }

    fn notify_jit(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) {
        vm.get::<dyn Compiler>().interrupt_all(tx);
        for method in vm.workload.names().methods_of(class) {
            if self.old_code.get(tx) == OldCode::Invalidated {
                vm.code.invalidate(tx, method);
            }
        }
    }
}

impl Today {
    pub fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        Self {
            mode: vm.revision(),
            old_code: vm.revision(),
            lock: vm.revision(),
            heapifier: Heapifier::if_chosen(vm),
            gc_thread: GcThread::if_chosen(vm),
            class_tables: ClassTables::if_marked(vm),
        }
    }

    async fn collect(&self, me: &mut Actor, vm: &Vm<OpenJ9>) {
        let index = vm.get::<dyn MemberNameIndex>();
        match self.gc_thread {
            Some(gc_thread) => gc_thread.collect(me).await,
            None => me.atomic("collects", |tx| index.make_heap_walkable(tx, vm)).await,
        }
    }

    async fn redefine_step_by_step(&self, me: &mut Actor, on: Running<'_, OpenJ9>, class: ClassId) {
        let (vm, mutex) = (on.vm, on.vm.classes.unload_mutex);
        let (redefiner, index) = (vm.get::<dyn Redefiner>(), vm.get::<dyn MemberNameIndex>());
        on.stop_the_world(me, "stops the world for a redefinition", |tx| {
            say!(tx, "stops the world to redefine {class}");
            if index.needs_collection() || self.heapifier.is_some() {
                vm.heap.wait_until_idle(tx)?;
            }
            vm.access.keep_world_stopped(tx);
            Ok(())
        })
        .await;
        redefiner.lock_out_compilers(me, on).await;
        if let Some(heapifier) = self.heapifier
            && heapifier.allocate(me, on, class).await
        {
            self.collect(me, vm).await;
        }
        if index.needs_collection() {
            self.collect(me, vm).await;
        }
        if let Some(tables) = self.class_tables
            && self.mode.peek() == Redefinition::Extended
        {
            tables.insert_new_version(me, class).await;
        }
        me.atomic("replaces the class", |tx| redefiner.update_class(tx, vm, class)).await;
        if self.lock.peek() == RedefinitionLock::Late {
            mutex.enter(me, Side::Write).await;
        }
        me.atomic("notifies the JIT, unlocks, and restarts the world", |tx| {
            redefiner.notify_jit(tx, vm, class);
            tx.set(vm.classes.is_held_for_redefinition, false);
            if mutex.writer(tx) == Some(tx.actor()) {
                mutex.unlock(tx);
            }
            vm.access.resume_world(tx);
            Ok(())
        })
        .await;
    }
}
