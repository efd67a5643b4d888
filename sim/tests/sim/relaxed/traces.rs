//! What a trace says of a stale load.

use vmrace_sim::engine::Event;
use vmrace_sim::{Actor, Cell, MemoryModel, ModelBuilder};

use crate::support::{CHECKER, violation};

type Cells = [Cell<u8>; 3];
type Thread = fn(&mut Actor, Cells) -> vmrace_sim::Steps<'_, bool>;

/// The notes of the steps that miss a store, in an execution where every thread answers true.
fn notes(threads: &[(&str, Thread)]) -> Vec<String> {
    let mut model = ModelBuilder::with_memory(MemoryModel::Relaxed);
    let cells = ["data", "flag", "relay"].map(|name| model.cell(name, 0));
    let (left, never) = (model.ghost_cell("left", threads.len()), model.property("never"));
    for &(name, thread) in threads {
        model.actor(name, async move |me| {
            if thread(me, cells).await {
                left.update(me, |left| left - 1).await;
            }
        });
    }
    model.invariant(never, move |view| (view.get(left) > 0).then_some(()).ok_or_else(String::new));
    let misses = |event: &Event| matches!(event, Event::Misses(_));
    let steps = violation(CHECKER, &model.build()).0.steps;
    let missing = steps.into_iter().filter(|step| step.events.iter().any(misses));
    missing.flat_map(|step| step.notes).map(|note| note.text).collect()
}

macro_rules! thread {
    (|$me:ident, $cells:pat_param| $body:expr) => {
        (|$me, $cells| Box::pin(async move { $body })) as Thread
    };
}

const STALE: &str = "the load is stale: it misses writer's store data = 1";
const NO_ACQUIRE: &str = "reader's load of flag lacks an acquire, or a load fence after it";
const NO_RELEASE: &str = "writer's store to flag lacks a release, or a store fence before it";

#[test]
fn it_names_the_side_of_a_message_that_lacks_its_barrier() {
    let bare_writer = thread!(|me, [data, flag, _]| {
        data.store(me, 1).await;
        flag.store(me, 1).await;
        true
    });
    let writer = thread!(|me, [data, flag, _]| {
        data.store(me, 1).await;
        me.store_fence().await;
        flag.store(me, 1).await;
        true
    });
    let bare_reader = thread!(|me, [data, flag, _]| flag.load(me).await > data.load(me).await);
    let reader = thread!(|me, [data, flag, _]| flag.load_acquire(me).await > data.load(me).await);
    let of = |writer, reader| notes(&[("writer", writer), ("reader", reader)]);
    assert_eq!(of(writer, bare_reader), [STALE, NO_ACQUIRE]);
    assert_eq!(of(bare_writer, reader), [STALE, NO_RELEASE]);
    assert_eq!(of(bare_writer, bare_reader), [STALE, NO_RELEASE, NO_ACQUIRE]);
}

#[test]
fn it_follows_a_message_through_a_third_thread() {
    let writer = thread!(|me, [data, _, relay]| {
        data.store(me, 1).await;
        relay.store_release(me, 1).await;
        true
    });
    let third = thread!(|me, [_, flag, relay]| {
        let heard = relay.load(me).await;
        flag.store(me, heard).await;
        true
    });
    let reader = thread!(|me, [data, flag, _]| flag.load_acquire(me).await > data.load(me).await);
    let notes = notes(&[("writer", writer), ("third", third), ("reader", reader)]);
    assert_eq!(notes, [STALE, "third's store to flag lacks a release"]);
}

#[test]
fn it_asks_for_a_full_fence_where_each_side_stores_and_then_loads() {
    let writer = thread!(|me, [data, flag, _]| {
        data.store(me, 1).await;
        me.fence().await;
        flag.load(me).await == 0
    });
    let reader = thread!(|me, [data, flag, _]| {
        flag.store_release(me, 1).await;
        data.load_acquire(me).await == 0
    });
    let notes = notes(&[("writer", writer), ("reader", reader)]);
    let mut lacks = notes.iter().filter(|note| note.contains("lacks")).peekable();
    // Either load can be the stale one, but the fence that is missing is the same.
    let fence = [
        "reader's access to data lacks a full fence before it",
        "reader's store to flag lacks a full fence after it",
    ];
    assert!(
        lacks.peek().is_some() && lacks.all(|lack| fence.contains(&lack.as_str())),
        "{notes:?}"
    );
}
