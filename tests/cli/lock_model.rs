//! A user's own model, small enough never to change: tests that pin steps run on it.

use vmrace::models::protocol;
use vmrace::models::runtime::{
    Catalog, InputError, Property, Protocol, Revision, Revisions, Runtime,
};
use vmrace::models::workload::{Language, Operation, ThreadGroup, Usage};
use vmrace::sim::{Actor, Cell, ModelBuilder, Witness, ensure};

protocol! {
    /// How the lock is taken.
    enum Locking for "locking", today CompareExchange {
        /// A test, and then a store.
        TestThenSet = "test-then-set",
        /// Both in one step.
        CompareExchange = "compare-exchange",
    }
}

const EXCLUSIVE: Property = Property::new("exclusive", "At most one thread is inside.");

#[derive(Clone, Copy)]
enum Op {
    Enter,
    Leave,
}

fn language() -> Language<Op> {
    Language::empty()
        .with(Operation::new("enter", "Take the lock.", |_| Ok(Op::Enter)))
        .with(Operation::new("leave", "Release it.", |_| Ok(Op::Leave)))
}

#[derive(Clone, Copy)]
struct Lock {
    revision: Locking,
    busy: Cell<bool>,
    inside: Cell<bool>,
    exclusive: vmrace::sim::Property,
    left: Witness,
}

impl Lock {
    async fn enter(self, me: &mut Actor) {
        match self.revision {
            Locking::TestThenSet => {
                self.busy.wait_until(me, |busy| !busy).await;
                self.busy.store(me, true).await;
            }
            Locking::CompareExchange => {
                me.atomic("takes the lock", move |tx| {
                    tx.require(!tx.get(self.busy), "the lock")?;
                    tx.set(self.busy, true);
                    Ok(())
                })
                .await;
            }
        }
        me.ghost("enters", move |tx| {
            ensure!(tx, self.exclusive, !tx.get(self.inside), "two threads are inside");
            tx.set(self.inside, true);
            Ok(())
        })
        .await;
    }

    async fn leave(self, me: &mut Actor) {
        me.ghost("leaves", move |tx| {
            tx.set(self.inside, false);
            tx.reach(self.left);
            Ok(())
        })
        .await;
        self.busy.store(me, false).await;
    }
}

struct LockModel;

impl Runtime for LockModel {
    fn name(&self) -> &str {
        "lock"
    }

    fn description(&self) -> &str {
        "A spin lock."
    }

    fn protocols(&self) -> Vec<Protocol> {
        vec![Locking::protocol()]
    }

    fn operations(&self) -> Vec<Usage> {
        language().usages()
    }

    fn properties(&self) -> Vec<Property> {
        vec![EXCLUSIVE]
    }

    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError> {
        let workload = language().compile(threads, model)?;
        let lock = Lock {
            revision: revisions.get(),
            busy: model.cell("busy", false),
            inside: model.ghost_cell("inside", false),
            exclusive: model.property(EXCLUSIVE.name),
            left: model.witness("left"),
        };
        workload.spawn(model, async move |me, _, op| match op {
            Op::Enter => lock.enter(me).await,
            Op::Leave => lock.leave(me).await,
        });
        Ok(())
    }
}

pub fn catalog() -> Catalog {
    vmrace::models::catalog().with(LockModel)
}
