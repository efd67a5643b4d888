//! Gray and Lamport's two-phase commit, with one step for each action, against known state counts.

use std::num::NonZeroUsize;

use vmrace_sim::engine::{Search, Verdict, check};
use vmrace_sim::{Cell, Cells, Member, Model, ModelBuilder, StepResult, Tx, id, value};

use crate::support::{CHECKER, UNREDUCED};

id!(Manager);

#[value]
#[derive(Copy)]
enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[derive(Clone, Copy)]
struct Protocol {
    phase: Cells<Manager, Phase>,
    /// Messages are never taken away, so each is a flag.
    sent_prepared: Cells<Manager, bool>,
    heard_prepared: Cells<Manager, bool>,
    /// The coordinator's state, which is also the message that it has sent.
    decision: Cell<Option<Phase>>,
}

impl Protocol {
    fn manager_acts(self, tx: &mut Tx, manager: Manager) -> StepResult {
        let phase = self.phase.at(manager);
        let mut options = Vec::from_iter(tx.get(self.decision));
        if tx.get(phase) == Phase::Working {
            options.extend([Phase::Prepared, Phase::Aborted]);
        }
        let next = tx.choose(&options)?;
        tx.set(phase, next);
        if next == Phase::Prepared {
            tx.set(self.sent_prepared.at(manager), true);
        }
        Ok(())
    }

    fn coordinator_acts(self, tx: &mut Tx) -> StepResult {
        tx.require(tx.get(self.decision).is_none(), "nothing: it has decided")?;
        let managers = Vec::from_iter(self.phase.ids());
        if tx.maybe() {
            let manager = tx.choose(&managers)?;
            tx.require(tx.get(self.sent_prepared.at(manager)), "a message")?;
            tx.set(self.heard_prepared.at(manager), true);
        } else if tx.maybe() {
            let all = managers.iter().all(|&manager| tx.get(self.heard_prepared.at(manager)));
            tx.require(all, "every manager")?;
            tx.set(self.decision, Some(Phase::Committed));
        } else {
            tx.set(self.decision, Some(Phase::Aborted));
        }
        Ok(())
    }
}

fn two_phase_commit(managers: usize) -> Model {
    let mut model = ModelBuilder::new();
    let managers = Vec::from_iter((0..managers).map(|n| model.id::<Manager>(format!("rm-{n}"))));
    let protocol = Protocol {
        phase: model.cells("phase", |_| Phase::Working),
        sent_prepared: model.cells("sent prepared", |_| false),
        heard_prepared: model.cells("heard prepared", |_| false),
        decision: model.cell("decision", None),
    };
    let mut members = Vec::new();
    for manager in managers {
        let actor = model.actor(model.name(manager).to_owned(), async move |me| {
            me.forever(async |me| me.atomic("acts", |tx| protocol.manager_acts(tx, manager)).await)
                .await;
        });
        members.push(Member::of(actor).and(manager));
    }
    model.symmetric(members);
    model.daemon("coordinator", async move |me| {
        me.forever(async |me| me.atomic("acts", |tx| protocol.coordinator_acts(tx)).await).await;
    });
    let consistent = model.property("consistent");
    model.invariant(consistent, move |view| {
        let phases = Vec::from_iter(
            protocol.phase.ids().map(|manager| view.get(protocol.phase.at(manager))),
        );
        if phases.contains(&Phase::Committed) && phases.contains(&Phase::Aborted) {
            return Err("one has committed and another aborted".to_owned());
        }
        Ok(())
    });
    model.build()
}

#[test]
fn three_managers_have_288_states_and_five_8832() {
    for (managers, states) in [(3, 288), (5, 8_832)] {
        let report = UNREDUCED(&two_phase_commit(managers));
        assert_eq!((report.verdict, report.states), (Verdict::Verified, Some(states)));
    }
}

#[test]
fn symmetry_leaves_one_state_of_each_arrangement() {
    let model = two_phase_commit(3);
    let report = check(&model, &Search { reduction: false, ..Search::default() });
    assert_eq!((report.verdict, report.states), (Verdict::Verified, Some(80)));
    assert_eq!(CHECKER(&model).verdict, Verdict::Verified);
}

#[test]
fn workers_that_share_a_search_count_each_state_once() {
    let jobs = NonZeroUsize::new(3).unwrap();
    let search = Search { reduction: false, symmetry: false, jobs, ..Search::default() };
    let report = check(&two_phase_commit(6), &search);
    assert_eq!((report.verdict, report.states), (Verdict::Verified, Some(50_816)));
}
