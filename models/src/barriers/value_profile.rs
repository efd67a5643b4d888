//! The lock on a table of OpenJ9's value profiler (`tryLock` and `unlock` in `ValueProfiler.cpp`,
//! `addKey` in `J9ValueProfiler.hpp`).
//!
//! `lockCompareExchangeU32` has no barrier of its own under the XL compiler, and that is the one
//! modelled. Frequencies, hashing and the compiled code's own reads of the table are left out.

use crate::protocol;
use crate::runtime::{Chosen, OneOff, Revisions, Runtime};
use crate::workload::{Operation, ThreadId};
use vmrace_sim::{Actor, Cell, Cells, IdSet, ModelBuilder, Property, Witness, ensure, id, say};

protocol! {
    /// The barriers around the exchanges that lock and unlock the table.
    pub enum TableLock for "table_lock", today Fenced {
        /// None.
        Unfenced = "unfenced",
        /// A read barrier after locking, and a write barrier before unlocking (PR 7964).
        Fenced = "pr-7964",
    }
}

const SLOTS: usize = 2;
const KEPT: &str = "no-lost-key";

id!(SlotId);

struct Table {
    is_locked: Cell<bool>,
    /// Each thread profiles a value of its own, for which it stands.
    keys: Cells<SlotId, Option<ThreadId>>,
    filled: Cell<IdSet<SlotId>>,
    kept: Property,
    lock: Chosen<TableLock>,
    added_second: Witness,
}

/// The model `openj9-value-profile`.
pub fn value_profile() -> impl Runtime {
    let description =
        "OpenJ9's value profiler adding keys to a table under a lock of bare exchanges.";
    let profile = Operation::new("profile", "Add this thread's value to the table.", |_| Ok(()));
    OneOff::new("openj9-value-profile", description, Table::new)
        .protocol::<TableLock>()
        .property(KEPT, "A key that was added to the table stays in it.")
        .operation_with(profile, async |me, table: &Table, thread, ()| {
            table.profile(me, thread).await
        })
}

impl Table {
    fn new(model: &mut ModelBuilder, revisions: &Revisions) -> Self {
        for slot in 0..SLOTS {
            model.id::<SlotId>(slot.to_string());
        }
        Self {
            is_locked: model.cell("_metaData.lock", false),
            keys: model.cells("_keys", |_| None),
            filled: model.ghost_cell("filled slots", IdSet::new()),
            kept: model.property(KEPT),
            lock: revisions.chosen(model),
            added_second: model.witness("second-key"),
        }
    }

    async fn profile(&self, me: &mut Actor, key: ThreadId) {
        // A thread that finds the table locked only counts its value among the others.
        if self.is_locked.compare_exchange(me, false, true).relaxed().await.is_err() {
            return;
        }
        let is_fenced = self.lock.follow(me) == TableLock::Fenced;
        if is_fenced {
            me.load_fence().await;
        }
        me.call(async |me| self.add_key(me, key).await).await;
        if is_fenced {
            me.store_fence().await;
        }
        me.retry(async |me| {
            self.is_locked.compare_exchange(me, true, false).relaxed().await.into()
        })
        .await;
    }

    async fn add_key(&self, me: &mut Actor, key: ThreadId) {
        for slot in self.keys.ids() {
            match self.keys.at(slot).load(me).await {
                Some(found) if found == key => return,
                Some(_) => continue,
                None => {}
            }
            let step = me.unfenced("adds its key", |tx| {
                say!(tx, "stores its key in _keys[{slot}]");
                tx.set(self.keys.at(slot), Some(key));
                let is_free = !tx.peek(self.filled).contains(slot);
                ensure!(tx, self.kept, is_free, "two keys are stored in _keys[{slot}]");
                tx.insert(self.filled, slot);
                if tx.peek(self.filled).len() > 1 {
                    tx.reach(self.added_second);
                }
                Ok(())
            });
            return step.await;
        }
    }
}
