//! Several initial states, as one step that comes before all others.

use std::mem::{replace, take};

use super::Rules;
use crate::{
    ActorId, Cell, CellId, ModelBuilder, Obligation, Site, StepResult, Tx, Value, readable,
};

type Choice = Box<dyn Fn(&mut Tx) -> StepResult + Send + Sync>;

#[derive(Default)]
pub(super) struct SetUp {
    /// Until the model is built.
    choices: Vec<(Site, Choice)>,
    /// From then on: who takes the step, and whether it has.
    step: Option<(ActorId, Cell<bool>)>,
}

impl Rules {
    /// Whether `cell` only says that the initial state has been chosen.
    pub fn is_set_up_flag(&self, cell: CellId) -> bool {
        self.set_up.step.is_some_and(|(_, done)| done.id == cell)
    }
}

impl SetUp {
    pub fn admit(&self, tx: &Tx) -> StepResult {
        match self.step {
            Some((actor, done)) if actor != tx.actor() && !tx.get(done) => {
                tx.block("an initial state")
            }
            _ => Ok(()),
        }
    }
}

impl ModelBuilder {
    /// Lets `cell` start with any one of `values`, in place of the one that it was declared with.
    #[track_caller]
    pub fn initially_any<T: Value>(&mut self, cell: Cell<T>, values: impl IntoIterator<Item = T>) {
        let values = Vec::from_iter(values);
        self.initially(move |tx| tx.choose(&values).map(|value| tx.set(cell, value)));
    }

    /// Makes each way through `choose` that does not block an initial state. No thread steps, and
    /// no property is judged, before it has run. Several run in the order of their declaration.
    #[track_caller]
    pub fn initially(&mut self, choose: impl Fn(&mut Tx) -> StepResult + Send + Sync + 'static) {
        let site = Site::here();
        self.rules().set_up.choices.push((site, Box::new(choose)));
    }

    /// Adds the actor that chooses the initial state, if there is a choice.
    pub(super) fn add_set_up(&mut self) {
        let choices = take(&mut self.parts.rules.set_up.choices);
        let Some(&(site, _)) = choices.first() else {
            return;
        };
        let done = self.ghost_cell("initial state chosen", false);
        let actor = self.actor("initial state", async move |me| {
            let step = me.atomic("is chosen", |tx| {
                // An initial value is no protection, so mutation does not hear of it.
                let protections = tx.protections.take();
                let chosen =
                    tx.initialize(|tx| choices.iter().try_for_each(|(_, choose)| choose(tx)));
                tx.protections = protections;
                chosen?;
                announce(tx);
                tx.write(done, true);
                Ok(())
            });
            step.at(site).relaxed().await;
        });
        self.parts.rules.set_up.step = Some((actor, done));
        self.suspend_properties_until(done);
    }

    fn suspend_properties_until(&mut self, done: Cell<bool>) {
        for invariants in &mut self.parts.invariants {
            let judge = replace(&mut invariants.judge, Box::new(|_, _| Ok(())));
            invariants.judge =
                Box::new(move |view, at| if view.get(done) { judge(view, at) } else { Ok(()) });
        }
        for leads_to in &mut self.parts.leads_tos {
            let owed = replace(&mut leads_to.obligation, Box::new(|_| Obligation::Met));
            leads_to.obligation =
                Box::new(move |view| if view.get(done) { owed(view) } else { Obligation::Met });
        }
    }
}

fn announce(tx: &mut Tx) {
    if tx.is_narrating() {
        let mut cells = tx.writes.clone();
        cells.sort();
        cells.dedup();
        let value =
            |&cell| format!("{} = {}", tx.model.cell_name(cell), readable(&tx.get_any(cell)));
        let values = Vec::from_iter(cells.iter().map(value));
        if !values.is_empty() {
            tx.say(format!("has {}", values.join(", ")));
        }
    }
}
