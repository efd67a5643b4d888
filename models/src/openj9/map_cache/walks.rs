//! A thread's walk of its own stack, step by step through the cache.

use super::today::{Query, TablePointer, Today};
use super::{MapCaching, Pace};
use crate::kernel::Running;
use crate::openj9::core::{LoaderId, OpenJ9};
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

    /// Goes to the frame that is `depth` mapped frames from the top, and reads the table pointer,
    /// as the caller of `checkCache` does before any lock is taken.
    fn next_query(&self, tx: &mut Tx, walker: Running<'_, OpenJ9>, depth: usize) -> Option<Query> {
        let (vm, frames) = (walker.vm, tx.get(walker.frames(tx)));
        let mut queries = (frames.iter().rev()).filter_map(|&it| self.query_for(tx, vm, it));
        let Some(query) = queries.nth(depth) else {
            tx.count(vm.stacks.frames_visited, frames.len());
            tx.modify(self.pointers, |pointers| pointers.remove(&walker.thread));
            vm.access.let_go(tx);
            return None;
        };
        say!(tx, "walks to its frame of {}", query.bytecodes);
        vm.access.hold(tx);
        self.read_table_pointer(tx, walker.thread, query.loader);
        Some(query)
    }

    fn read_table_pointer(&self, tx: &mut Tx, walker: ThreadId, loader: LoaderId) {
        let mut pointers = tx.get(self.pointers);
        if let Some(last) = pointers.remove(&walker) {
            if last.dangles {
                tx.reach(self.flushed_during_walk);
            }
            if last.loader == loader && self.revision.is(tx, MapCaching::InventedKeptPointer) {
                return;
            }
        }
        if tx.peek(self.tables.at(loader)).is_some() {
            pointers.insert(walker, TablePointer { loader, dangles: false });
        }
        tx.set(self.pointers, pointers);
    }

    /// `checkCache`. It tells whether there was a hit.
    async fn check_cache(&self, me: &mut Actor, walker: ThreadId, query: Query) -> bool {
        let step = me.atomic("looks in the map cache", |tx| {
            self.lock_table(tx, walker, query.loader)?;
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
            tx.modify(self.tables.at(query.loader), |table| {
                table.get_or_insert_default().is_changing = is_changing;
            });
        };
        let begin = me.atomic("computes the map, and starts to insert it", |tx| {
            self.lock_table(tx, walker, query.loader)?;
            set_changing(tx, true);
            Ok(())
        });
        begin.fair().await;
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

    fn lock_table(&self, tx: &mut Tx, walker: ThreadId, loader: LoaderId) -> StepResult {
        if !self.revision.is(tx, MapCaching::InventedUnlocked) {
            self.mutexes.at(loader).lock(tx)?;
        }
        let table = tx.peek(self.tables.at(loader)).as_ref();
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
