//! A thread's walk of its own stack, step by step through the cache.

use super::queries::Query;
use super::today::{TablePointer, Today};
use super::{MapCaching, Pace};
use crate::kernel::Running;
use crate::openj9::core::{LoaderId, OpenJ9, StackId};
use crate::workload::ThreadId;
use vmrace_sim::{Actor, Flow, StepResult, Tx, ensure, say};

impl Today {
    pub async fn walk_own_stack(&self, me: &mut Actor, walker: Running<'_, OpenJ9>, pace: Pace) {
        me.repeat(0, async |me, depth: usize| {
            let next =
                walker.step(me, "ends its walk", |tx| Ok(self.next_query(tx, walker, depth)));
            let Some(query) = next.await else {
                return Flow::Break(());
            };
            if !self.check_cache(me, walker.thread, query).await {
                self.update_cache(me, walker.thread, query).await;
            }
            if pace == Pace::Resumed {
                walker.release_access(me).await;
            }
            Flow::Continue(depth + 1)
        })
        .await;
    }

    /// Goes on to the map after the first `depth`, and reads the table pointer, as the caller of
    /// `checkCache` does before any lock is taken. With the cache off, a walk is one step.
    fn next_query(&self, tx: &mut Tx, walker: Running<'_, OpenJ9>, depth: usize) -> Option<Query> {
        let (vm, frames) = (walker.vm, tx.get(walker.frames(tx)));
        let mut top_of = Some(StackId::of(walker.thread));
        let mut queries: Vec<_> =
            frames.iter().rev().flat_map(|&it| self.queries(tx, vm, it, top_of.take())).collect();
        if !self.is_on {
            queries.drain(..).for_each(|query| _ = self.compute(tx, query));
        }
        let Some(&query) = queries.get(depth) else {
            tx.count(vm.stacks.frames_visited, frames.len());
            tx.modify(self.pointers, |pointers| pointers.remove(&walker.thread));
            vm.access.let_go(tx);
            return None;
        };
        say!(tx, "walks to its frame of {}", query.bytecodes);
        vm.access.hold(tx);
        self.read_table_pointer(tx, walker.thread, query);
        Some(query)
    }

    fn read_table_pointer(&self, tx: &mut Tx, walker: ThreadId, query: Query) {
        let (loader, mut pointers) = (query.loader, tx.get(self.pointers));
        if let Some(last) = pointers.remove(&walker) {
            if last.dangles {
                tx.reach(self.flushed_during_walk);
            }
            if last.loader == loader && self.revision.is(tx, MapCaching::InventedKeptPointer) {
                return;
            }
        }
        if tx.peek(self.table(query)).is_some() {
            pointers.insert(walker, TablePointer { loader, dangles: false });
        }
        tx.set(self.pointers, pointers);
    }

    /// `checkCache`. It tells whether there was a hit.
    async fn check_cache(&self, me: &mut Actor, walker: ThreadId, query: Query) -> bool {
        let step = me.atomic("looks in the map cache", |tx| {
            self.lock_table(tx, walker, query)?;
            let pointer = tx.peek(self.pointers).get(&walker).copied();
            ensure!(
                tx,
                self.intact,
                !pointer.is_some_and(|pointer| pointer.dangles),
                "{walker} searches a table of {} that has been freed",
                query.loader
            );
            let is_hit = pointer.is_some() && self.search(tx, query);
            self.unlock_table(tx, query.loader);
            Ok(is_hit)
        });
        step.fair().await
    }

    /// `updateCache`, after computing the map with no lock held.
    async fn update_cache(&self, me: &mut Actor, walker: ThreadId, query: Query) {
        let set_changing = |tx: &mut Tx, is_changing| {
            tx.modify(self.table(query), |table| {
                table.get_or_insert_default().is_changing = is_changing;
            });
        };
        let begin = me.atomic("computes the map, and starts to insert it", |tx| {
            if !self.compute(tx, query) {
                say!(tx, "computes the map of its operands, which is not cached");
                return Ok(false);
            }
            self.lock_table(tx, walker, query)?;
            set_changing(tx, true);
            Ok(true)
        });
        if !begin.fair().await {
            return;
        }
        me.atomic("finishes the insertion", |tx| {
            if !self.insert(tx, query) {
                tx.reach(self.computed_twice);
            }
            set_changing(tx, false);
            self.unlock_table(tx, query.loader);
            Ok(())
        })
        .await;
    }

    fn lock_table(&self, tx: &mut Tx, walker: ThreadId, query: Query) -> StepResult {
        let loader = query.loader;
        if !self.revision.is(tx, MapCaching::InventedUnlocked) {
            self.mutexes.at(loader).lock(tx)?;
        }
        let table = tx.peek(self.table(query)).as_ref();
        ensure!(
            tx,
            self.intact,
            !table.is_some_and(|table| table.is_changing),
            "{walker} uses the table of {loader} in the middle of another thread's insertion"
        );
        Ok(())
    }

    fn unlock_table(&self, tx: &mut Tx, loader: LoaderId) {
        if self.revision.peek() != MapCaching::InventedUnlocked {
            self.mutexes.at(loader).unlock(tx);
        }
    }
}
