//! How values and events appear in a trace.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use vmrace_sim::engine::{Decision, Event, Notation, Schedule, Trace, replay, replay_in};
use vmrace_sim::{ActorId, Id, IdSet, ModelBuilder, Value, value};

#[value]
#[derive(Copy, PartialOrd, Ord)]
enum Flag {
    VmAccess,
    HaltExclusive,
}

#[value]
enum Mount {
    Unmounted,
    Pending(ActorId),
    Pinned { depth: u8 },
}

#[value]
struct State {
    mount: Mount,
    owner: Option<ActorId>,
    epoch: Epoch,
}

#[value]
struct Epoch(u32);

#[value(display)]
struct Address(u32);

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

fn in_order(order: &[usize]) -> Schedule {
    let decision = |&actor: &usize| Decision { actor: ActorId::new(actor), choices: Vec::new() };
    Schedule { decisions: order.iter().map(decision).collect(), loop_start: None }
}

fn storing<T: Value>(old: T, new: T) -> vmrace_sim::Model {
    let mut model = ModelBuilder::new();
    let cell = model.cell("x", old);
    model.actor("main", async move |me| cell.store(me, new.clone()).await);
    model.build()
}

#[track_caller]
fn assert_reads<T: Value>(old: T, new: T, value: &str, change: Option<&str>) {
    let Trace { steps, .. } = replay(&storing(old, new), &in_order(&[0]));
    assert_eq!(steps[0].text, format!("stores x = {value}"));
    assert_eq!((&*steps[0].writes[0].value, steps[0].writes[0].change.as_deref()), (value, change));
}

#[test]
fn a_write_gives_the_value_and_what_changed_in_it() {
    let main = ActorId::new(0);
    let state = |mount, epoch| State { mount, owner: None, epoch: Epoch(epoch) };
    assert_reads(true, true, "true", None);
    assert_reads(Some(main), None, "null", Some("main → null"));
    assert_reads(Address(16), Address(32), "0x20", Some("0x10 → 0x20"));
    assert_reads(
        BTreeSet::from([Flag::VmAccess]),
        BTreeSet::from([Flag::HaltExclusive]),
        "{HALT_EXCLUSIVE}",
        Some("+HALT_EXCLUSIVE, -VM_ACCESS"),
    );
    assert_reads(
        state(Mount::Unmounted, 1),
        state(Mount::Pending(main), 1),
        "{mount: PENDING(main), epoch: 1}",
        Some("mount UNMOUNTED → PENDING(main)"),
    );
    assert_reads(
        vec![state(Mount::Pinned { depth: 1 }, 1)],
        vec![state(Mount::Pinned { depth: 1 }, 2)],
        "[{mount: PINNED{depth: 1}, epoch: 2}]",
        Some("[0] epoch 1 → 2"),
    );
    assert_reads(vec![1_u8, 2, 3], vec![2, 3], "[2, 3]", Some("-1"));
    assert_reads(IdSet::new(), IdSet::from_iter([main]), "{main}", Some("+main"));
    assert_reads(
        BTreeMap::from([(1_u8, 1_u8), (2, 2)]),
        BTreeMap::from([(2, 4), (3, 3)]),
        "{2: 4, 3: 3}",
        Some("[2] 2 → 4, +3: 3, -1"),
    );
}

#[test]
fn a_change_shows_even_in_the_part_of_a_collection_that_is_not_printed() {
    let [old, new] = [10_u8, 11].map(|count| Vec::from_iter(0..count));
    assert_reads(old, new, "[0, 1, 2, 3, 4, 5, 6, 7, and 3 more]", Some("+10"));
}

#[test]
fn debug_notation_is_what_format_1_holds() {
    let trace = replay_in(Notation::Debug, &storing(None, Some(Flag::VmAccess)), &in_order(&[0]));
    assert_eq!(trace.steps[0].text, "stores x = Some(VmAccess)");
    assert_eq!(trace.initial[0].value, "None");
}

#[test]
fn a_step_carries_its_events_and_they_read_nothing() {
    let mut model = ModelBuilder::new();
    let depth = model.cell("depth", 2_u8);
    model.actor("main", async move |me| {
        me.atomic("pins", |tx| {
            tx.emit(|view| Mount::Pinned { depth: view.get(depth) });
            tx.omit(|_| vec![(depth, "leaves the depth alone".to_owned())]);
            Ok(())
        })
        .await;
    });
    let step = &replay(&model.build(), &in_order(&[0])).steps[0];
    assert_eq!(Vec::from_iter(step.emitted::<Mount>()), [&Mount::Pinned { depth: 2 }]);
    assert_eq!(step.emitted::<Flag>().count(), 0);
    let [Event::Model(pinned), Event::Omits { cell, .. }] = &step.events[..] else {
        panic!("{:?}", step.events);
    };
    assert_eq!((&*pinned.name, &*pinned.fields["depth"], &**cell), ("Pinned", "2", "depth"));
    assert_eq!(step.reads, [""; 0]);
}
