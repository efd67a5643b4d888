//! The steps that stand for one machine instruction, or one blocking wait.
//!
//! They are plain functions that return futures, since `#[track_caller]` does nothing on an
//! `async fn`. Write your own wrappers likewise where the caller's line should show in traces.

use super::{Order, Wait};
use crate::{Actor, ActorId, Cell, Flow, Id, ProtectionKind, Site, Value};

impl<T: Value> Cell<T> {
    /// Reads the cell. No memory model here reorders loads, so this is also a load-acquire.
    #[track_caller]
    pub fn load(self, me: &mut Actor) -> impl Future<Output = T> {
        let step = me.ghost("loads", move |tx| {
            let value = tx.get(self);
            tx.headline(|model| format!("loads {} = {value:?}", model.cell_name(self.id)));
            Ok(value)
        });
        step.on(self.id)
    }

    /// Writes the cell, through the store buffer under weak memory.
    #[track_caller]
    pub fn store(self, me: &mut Actor, value: T) -> impl Future<Output = ()> {
        self.store_ordered(me, value, Order::Relaxed)
    }

    /// A [`store`](Self::store) that becomes visible only after the actor's earlier ones.
    #[track_caller]
    pub fn store_release(self, me: &mut Actor, value: T) -> impl Future<Output = ()> {
        self.store_ordered(me, value, Order::Release)
    }

    #[track_caller]
    fn store_ordered(self, me: &mut Actor, value: T, order: Order) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.ghost("stores to", move |tx| {
            tx.headline(|model| format!("stores {} = {value:?}", model.cell_name(self.id)));
            let relaxed = order == Order::Relaxed || !tx.applies(ProtectionKind::Fence, site);
            if tx.may_store(self, site) {
                tx.store(self, value.clone(), if relaxed { Order::Relaxed } else { order })?;
            }
            Ok(())
        });
        step.on(self.id)
    }

    /// Writes `new` if the cell holds `expected`, and otherwise answers what it holds. A full fence.
    #[track_caller]
    pub fn compare_exchange(
        self,
        me: &mut Actor,
        expected: T,
        new: T,
    ) -> impl Future<Output = Result<(), T>> {
        let site = Site::here();
        let step = me.atomic("compares and exchanges", move |tx| {
            let (found, cell) = (tx.get(self), self.id);
            if found != expected {
                tx.headline(|model| {
                    format!("fails to exchange {}: it is now {found:?}", model.cell_name(cell))
                });
                return Ok(Err(found));
            }
            tx.headline(|model| format!("exchanges {} to {new:?}", model.cell_name(cell)));
            if tx.may_store(self, site) {
                tx.write(self, new.clone());
            }
            Ok(Ok(()))
        });
        step.on(self.id)
    }

    /// An atomic read-modify-write, which answers the old value. A full fence.
    #[track_caller]
    pub fn update(self, me: &mut Actor, change: impl Fn(T) -> T + Sync) -> impl Future<Output = T> {
        let site = Site::here();
        let step = me.atomic("updates", move |tx| {
            let old = tx.get(self);
            let new = change(old.clone());
            tx.headline(|model| format!("updates {} to {new:?}", model.cell_name(self.id)));
            if tx.may_store(self, site) {
                tx.write(self, new);
            }
            Ok(old)
        });
        step.on(self.id)
    }

    /// Blocks until the cell's value satisfies `condition`. It stands for a spin loop.
    #[track_caller]
    pub fn wait_until(
        self,
        me: &mut Actor,
        condition: impl Fn(&T) -> bool + Sync,
    ) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.ghost("waits on", move |tx| {
            let value = tx.get(self);
            tx.headline(|model| {
                format!("waits until it sees {} = {value:?}", model.cell_name(self.id))
            });
            tx.require_at(condition(&value), Wait { reason: "another value", holder: None }, site)
        });
        step.on(self.id)
    }
}

impl Actor {
    /// A full fence: waits until the actor's buffered stores have reached memory.
    #[track_caller]
    pub fn fence(&mut self) -> impl Future<Output = ()> {
        self.drain("runs a full fence", self.id, Site::here())
    }

    /// A store fence: no later store becomes visible before the earlier ones.
    #[track_caller]
    pub fn store_fence(&mut self) -> impl Future<Output = ()> {
        let site = Site::here();
        self.ghost("runs a store fence", move |tx| {
            if tx.applies(ProtectionKind::Fence, site) {
                tx.fence_stores();
            }
            Ok(())
        })
    }

    /// Forces a full fence on this actor and then on each other in turn, as `membarrier` and
    /// `FlushProcessWriteBuffers` do.
    #[track_caller]
    pub fn fence_everywhere(&mut self) -> impl Future<Output = ()> {
        let site = Site::here();
        // Half the actors are flushers, which have no stores of their own.
        let buffers = self.stage.borrow().tx.model.parts.buffers;
        let owners = buffers.map_or(0, |buffers| buffers.ids().len() / 2);
        self.call(async move |me| {
            me.drain("starts a process-wide fence", me.id, site).await;
            me.repeat(0, async |me, next: usize| {
                if next == owners {
                    return Flow::Break(());
                }
                if next != me.id.index() {
                    me.drain("fences another processor", ActorId::new(next), site).await;
                }
                Flow::Continue(next + 1)
            })
            .await;
        })
    }

    fn drain(
        &mut self,
        label: &'static str,
        owner: ActorId,
        site: Site,
    ) -> impl Future<Output = ()> {
        let step = self.ghost(label, move |tx| {
            if tx.applies(ProtectionKind::Fence, site) {
                tx.await_flush(owner)?;
            }
            Ok(())
        });
        step.at(site)
    }

    /// Any one of `options`: the engine decides. `label` says what is being decided.
    #[track_caller]
    pub fn choose<T: Value>(
        &mut self,
        label: &'static str,
        options: &[T],
    ) -> impl Future<Output = T> {
        self.ghost(label, move |tx| {
            let chosen = tx.choose(options)?;
            tx.headline(|_| format!("{label}: {chosen:?}"));
            Ok(chosen)
        })
    }
}
