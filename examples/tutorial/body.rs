//! A compiled body that callers enter while a sweeper retires it.

use vmrace::sim::{Actor, Cell, ModelBuilder, Property, Witness, ensure};

#[derive(Clone, Copy)]
pub struct Body {
    entrant: Cell<bool>,
    active: Cell<u8>,
    freed: Cell<bool>,
    no_use_after_free: Property,
    ran_while_retiring: Witness,
}

impl Body {
    pub fn new(model: &mut ModelBuilder) -> Self {
        Self {
            entrant: model.cell("entrant", true),
            active: model.cell("active", 0),
            freed: model.ghost_cell("freed", false),
            no_use_after_free: model.property("no-use-after-free"),
            ran_while_retiring: model.witness("ran-while-retiring"),
        }
    }

    pub async fn call(self, me: &mut Actor) {
        if self.entrant.load(me).await {
            self.active.update(me, |count| count + 1).await;
            self.run_code(me).await;
            self.active.update(me, |count| count - 1).await;
        }
    }

    pub async fn retire(self, me: &mut Actor) {
        self.entrant.store(me, false).await;
        self.active.wait_until(me, |&count| count == 0).await;
        self.freed.store(me, true).await;
    }

    async fn run_code(self, me: &mut Actor) {
        me.ghost("runs the code", |tx| {
            ensure!(tx, self.no_use_after_free, !tx.get(self.freed), "a caller runs freed code");
            if !tx.get(self.entrant) {
                tx.reach(self.ran_while_retiring);
            }
            Ok(())
        })
        .await;
    }
}

impl Body {
    pub async fn call_counting_first(self, me: &mut Actor) {
        self.active.update(me, |count| count + 1).await;
        if self.entrant.load(me).await {
            self.run_code(me).await;
        }
        self.active.update(me, |count| count - 1).await;
    }

    pub async fn retire_with_fence(self, me: &mut Actor) {
        self.entrant.store(me, false).await;
        me.fence().await;
        self.active.wait_until(me, |&count| count == 0).await;
        self.freed.store(me, true).await;
    }
}

#[test]
#[should_panic(expected = "a caller runs freed code")]
fn no_caller_runs_freed_code() {
    let mut model = ModelBuilder::new();
    let body = Body::new(&mut model);
    model.actor("caller", async move |me| body.call(me).await);
    model.actor("sweeper", async move |me| body.retire(me).await);
    vmrace::assert_verified(&model.build());
}

#[test]
fn counting_first_with_a_fence_is_safe_on_x86() {
    let mut model = ModelBuilder::with_memory(vmrace::sim::MemoryModel::Tso);
    let body = Body::new(&mut model);
    for name in ["caller-1", "caller-2"] {
        model.actor(name, async move |me| body.call_counting_first(me).await);
    }
    model.actor("sweeper", async move |me| body.retire_with_fence(me).await);
    vmrace::assert_verified(&model.build());
}
