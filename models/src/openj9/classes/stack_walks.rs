//! Frames whose slots are mapped from bytecodes, and a thread's walk of its own, step by step
//! through the map cache.

use vmrace_sim::{Actor, Flow, StepResult, Tx, ensure, say};

use super::map_cache::{MapCaching, Query, TablePointer};
use crate::openj9::roster::Mutator;
use crate::openj9::stacks::Frame;
use crate::openj9::vm::Vm;
use crate::workload::{MethodId, ThreadId};

/// Whether a walk keeps VM access from its first frame to its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Unbroken,
    /// `J9_STACKWALK_RESUME`: it returns to Java code, and so polls, after each frame.
    Resumed,
}

impl Vm {
    pub(super) async fn interpret(&self, me: &mut Actor, mutator: Mutator, method: MethodId) {
        self.step(me, mutator, "calls a method in the interpreter", |tx| {
            self.use_class(tx, self.class_of(method))?;
            let frame =
                Frame { method, body: None, local: None, bytecodes: Some(self.newest(tx, method)) };
            self.push_frame(tx, mutator, frame);
            Ok(())
        })
        .await;
    }

    /// `addDecompilation`, where the frame stands in inlined code. The record lasts until control
    /// comes back to the frame. An interpreted frame inlines nothing, and stays as it is.
    pub(super) async fn decompile_inlined(
        &self,
        me: &mut Actor,
        mutator: Mutator,
        method: MethodId,
    ) {
        self.step(me, mutator, "has no compiled frame to decompile", |tx| {
            let stack = self.stacks.of(tx, mutator);
            let mut frames = tx.get(stack);
            if let Some(top) = frames.last_mut().filter(|top| top.body.is_some()) {
                say!(tx, "saves an inlined frame of {method} in an OSR buffer of {top}");
                self.use_class(tx, self.class_of(method))?;
                top.bytecodes = Some(self.newest(tx, method));
                tx.set(stack, frames);
            }
            Ok(())
        })
        .await;
    }

    pub(super) async fn walk_own_stack(&self, me: &mut Actor, walker: Mutator, pace: Pace) {
        me.repeat(0, async |me, depth: usize| {
            let Some(query) = self.next_query(me, walker, depth).await else {
                return Flow::Break(());
            };
            if !self.check_cache(me, walker.thread, query).await {
                self.update_cache(me, walker.thread, query).await;
            }
            if pace == Pace::Resumed {
                self.access.release(me).await;
            }
            Flow::Continue(depth + 1)
        })
        .await;
    }

    /// Goes to the frame that is `depth` mapped frames from the top, and reads the table pointer,
    /// as the caller of `checkCache` does before any lock is taken.
    async fn next_query(&self, me: &mut Actor, walker: Mutator, depth: usize) -> Option<Query> {
        let cache = &self.classes.map_cache;
        self.step(me, walker, "ends its walk", |tx| {
            let frames = tx.get(self.stacks.of(tx, walker));
            let mut queries = (frames.iter().rev()).filter_map(|&it| self.query_for(tx, it));
            let Some(query) = queries.nth(depth) else {
                tx.count(self.stacks.frames_visited, frames.len());
                tx.modify(cache.pointers, |pointers| pointers.remove(&walker.thread));
                self.access.let_go(tx);
                return Ok(None);
            };
            say!(tx, "walks to its frame of {}", query.bytecodes);
            self.access.hold(tx);
            self.read_table_pointer(tx, walker.thread, query);
            Ok(Some(query))
        })
        .await
    }

    fn read_table_pointer(&self, tx: &mut Tx, walker: ThreadId, query: Query) {
        let (cache, loader) = (&self.classes.map_cache, query.loader);
        let mut pointers = tx.get(cache.pointers);
        if let Some(last) = pointers.remove(&walker) {
            if last.dangles {
                tx.reach(cache.flushed_during_walk);
            }
            if cache.revision == MapCaching::InventedKeptPointer && last.loader == loader {
                return;
            }
        }
        if tx.peek(cache.tables.at(loader)).is_some() {
            let dangles = false;
            pointers.insert(walker, TablePointer { loader, dangles });
        }
        tx.set(cache.pointers, pointers);
    }

    /// `checkCache`. It tells whether there was a hit.
    async fn check_cache(&self, me: &mut Actor, walker: ThreadId, query: Query) -> bool {
        let cache = &self.classes.map_cache;
        let step = me.atomic("looks in the map cache", |tx| {
            self.lock_table(tx, walker, query)?;
            let pointer = tx.peek(cache.pointers).get(&walker).copied();
            ensure!(
                tx,
                cache.intact,
                !pointer.is_some_and(|pointer| pointer.dangles),
                "{walker} searches a table of {} that has been freed",
                query.loader
            );
            let is_hit = pointer.is_some() && cache.search(tx, query);
            self.unlock_table(tx, query);
            Ok(is_hit)
        });
        step.fair().await
    }

    /// `updateCache`, after computing the map with no lock held.
    async fn update_cache(&self, me: &mut Actor, walker: ThreadId, query: Query) {
        let cache = &self.classes.map_cache;
        let set_changing = |tx: &mut Tx, is_changing| {
            tx.modify(cache.tables.at(query.loader), |table| {
                table.get_or_insert_default().is_changing = is_changing;
            });
        };
        let begin = me.atomic("computes the map, and starts to insert it", |tx| {
            self.lock_table(tx, walker, query)?;
            set_changing(tx, true);
            Ok(())
        });
        begin.fair().await;
        me.atomic("finishes the insertion", |tx| {
            if !cache.insert(tx, query) {
                tx.reach(cache.computed_twice);
            }
            set_changing(tx, false);
            self.unlock_table(tx, query);
            Ok(())
        })
        .await;
    }

    fn lock_table(&self, tx: &mut Tx, walker: ThreadId, query: Query) -> StepResult {
        let (cache, loader) = (&self.classes.map_cache, query.loader);
        if cache.revision != MapCaching::InventedUnlocked {
            cache.mutexes.at(loader).lock(tx)?;
        }
        let table = tx.peek(cache.tables.at(loader)).as_ref();
        ensure!(
            tx,
            cache.intact,
            !table.is_some_and(|table| table.is_changing),
            "{walker} uses the table of {loader} in the middle of another thread's insertion"
        );
        Ok(())
    }

    fn unlock_table(&self, tx: &mut Tx, query: Query) {
        let cache = &self.classes.map_cache;
        if cache.revision != MapCaching::InventedUnlocked {
            cache.mutexes.at(query.loader).unlock(tx);
        }
    }
}
