//! Spawn and join.

use super::signal::Seat;
use crate::step::{Cause, Order, Wait};
use crate::{Actor, ActorId, Cell, ModelBuilder, ProtectionKind, Site, Stop, Tx, value};

#[value]
#[derive(Copy)]
enum Life {
    New,
    Started,
    Ended,
}

/// A thread that runs only once another has spawned it. One that is never spawned is no deadlock;
/// one that was spawned and cannot end is.
///
/// It sees all that its parent did before the spawn, and whoever joins it sees all that it did.
#[derive(Clone, Copy)]
pub struct Child {
    actor: ActorId,
    life: Cell<Life>,
    /// The truth, which a second parent may not see in `life` yet.
    spawned: Cell<bool>,
}

impl Child {
    /// Declares the thread.
    #[track_caller]
    pub fn new(
        model: &mut ModelBuilder,
        name: &str,
        body: impl AsyncFn(&mut Actor) + Send + Sync + 'static,
    ) -> Self {
        let site = Site::here();
        let life = model.lock_cell(&format!("thread {name}"), Life::New);
        let spawned = model.ghost_cell(&format!("{name} was spawned"), false);
        let actor = model.actor(name, async move |me| {
            let start = |tx: &mut Tx| {
                if tx.get(life) == Life::New {
                    return tx.block("a spawn");
                }
                Seat::start(tx);
                Ok(())
            };
            me.as_daemon(async |me| me.atomic("starts", start).acquire().at(site).routine().await)
                .await;
            me.call(async |me| body(me).await).await;
            let end = me.unfenced("ends", |tx| {
                Seat::end(tx);
                tx.store(life, Life::Ended, Order::Release);
                Ok(())
            });
            end.at(site).await;
        });
        model.parts.rules.children.insert(actor);
        Self { actor, life, spawned }
    }

    /// Its actor.
    pub fn id(self) -> ActorId {
        self.actor
    }

    /// Starts it. Doing so twice is a fault of the model.
    #[track_caller]
    pub fn spawn(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.unfenced("spawns", move |tx| {
            if !tx.may_store(self.life, site) {
                return Ok(());
            }
            let again = tx.replace(self.spawned, true);
            assert!(!again, "{site}: {} is spawned twice", tx.model.name(self.actor));
            tx.store(self.life, Life::Started, Order::Release);
            Ok(())
        });
        step.on(self.life.id)
    }

    /// Blocks until it has been spawned and has ended.
    #[track_caller]
    pub fn join(self, me: &mut Actor) -> impl Future<Output = ()> {
        let site = Site::here();
        let step = me.atomic("joins", move |tx| {
            if !tx.applies(ProtectionKind::Wait, site) {
                return Ok(());
            }
            let wait = match tx.get(self.life) {
                Life::New => Wait { reason: "it to be spawned", holder: None },
                Life::Started => Wait { reason: "it to end", holder: Some(self.actor) },
                Life::Ended => return Ok(()),
            };
            Err(Stop(Cause::Blocked(wait)))
        });
        step.on(self.life.id).acquire()
    }
}
