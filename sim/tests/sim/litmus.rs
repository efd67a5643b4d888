//! The classic litmus shapes under each memory model.
//!
//! The verdicts for x86 are those of herdtools7's `catalogue/x86_64/tests/kinds.txt`. IRIW is not
//! in that list; x86 forbids it because a store reaches all other processors at once.

use vmrace_sim::sync::Monitor;
use vmrace_sim::{Actor, Cell, MemoryModel, Model, ModelBuilder};

use crate::support::{CHECKER, EXHAUSTIVE, Engine, UNREDUCED, violation};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Kind {
    Allow,
    Forbid,
}
use Kind::{Allow, Forbid};

/// Name, threads and kind. `Wx1` stores 1 to x, and `Rx1` loads x and is to see 1. `F` is a full
/// fence. After `=>` come the final values that are asked for.
#[rustfmt::skip]
const X86: [(&str, &str, Kind); 29] = [
    ("2+2W",                "Wx2 Wy1 | Wy2 Wx1 => x2 y2",              Forbid),
    ("LB",                  "Rx1 Wy1 | Ry1 Wx1",                       Forbid),
    ("MP",                  "Wx1 Wy1 | Ry1 Rx0",                       Forbid),
    ("MP+po+po-rfi-po",     "Wx1 Wy1 | Ry1 Wz1 Rz1 Rx0",               Forbid),
    ("R",                   "Wx1 Wy1 | Wy2 Rx0 => y2",                 Allow),
    ("R+po+mfence",         "Wx1 Wy1 | Wy2 F Rx0 => y2",               Forbid),
    ("R+po+po-rfi-po",      "Wx1 Wy1 | Wy2 Wz1 Rz1 Rx0 => y2",         Allow),
    ("R+po+rfi-po",         "Wx1 Wy1 | Wy2 Ry2 Rx0 => y2",             Allow),
    ("RWC",                 "Wx1 | Rx1 Ry0 | Wy1 Rx0",                 Allow),
    ("RWC+po+mfence",       "Wx1 | Rx1 Ry0 | Wy1 F Rx0",               Forbid),
    ("RWC+po+rfi-po",       "Wx1 | Rx1 Ry0 | Wy1 Ry1 Rx0",             Allow),
    ("S",                   "Wx2 Wy1 | Ry1 Wx1 => x2",                 Forbid),
    ("SB",                  "Wx1 Ry0 | Wy1 Rx0",                       Allow),
    ("SB+mfence+po",        "Wx1 F Ry0 | Wy1 Rx0",                     Allow),
    ("SB+mfence+po-rfi-po", "Wx1 F Ry0 | Wy1 Wz1 Rz1 Rx0",             Allow),
    ("SB+mfence+rfi-po",    "Wx1 F Ry0 | Wy1 Ry1 Rx0",                 Allow),
    ("SB+mfences",          "Wx1 F Ry0 | Wy1 F Rx0",                   Forbid),
    ("SB+po+po-rfi-po",     "Wx1 Ry0 | Wy1 Wz1 Rz1 Rx0",               Allow),
    ("SB+po+rfi-po",        "Wx1 Ry0 | Wy1 Ry1 Rx0",                   Allow),
    ("SB+rfi-po+po-rfi-po", "Wx1 Rx1 Ry0 | Wy1 Wz1 Rz1 Rx0",           Allow),
    ("SB+rfi-pos",          "Wx1 Rx1 Ry0 | Wy1 Ry1 Rx0",               Allow),
    ("WRC",                 "Wx1 | Rx1 Wy1 | Ry1 Rx0",                 Forbid),
    ("WRR+2W",              "Wx2 | Rx2 Ry0 | Wy1 Wx1 => x2",           Forbid),
    ("WRW+2W",              "Wx2 | Rx2 Wy1 | Wy2 Wx1 => x2 y2",        Forbid),
    ("WRW+WR",              "Wx1 | Rx1 Wy1 | Wy2 Rx0 => y2",           Allow),
    ("WRW+WR+po+mfence",    "Wx1 | Rx1 Wy1 | Wy2 F Rx0 => y2",         Forbid),
    ("WRW+WR+po+rfi-po",    "Wx1 | Rx1 Wy1 | Wy2 Ry2 Rx0 => y2",       Allow),
    ("WWC",                 "Wx2 | Rx2 Wy1 | Ry1 Wx1 => x2",           Forbid),
    ("IRIW",                "Wx1 | Wy1 | Rx1 Ry0 | Ry1 Rx0",           Forbid),
];

#[test]
fn tso_gives_the_published_x86_verdicts() {
    for (name, shape, published) in X86 {
        assert_eq!(kind(MemoryModel::Tso, shape), published, "{name}");
    }
}

#[test]
fn sc_forbids_every_shape() {
    for (name, shape, _) in X86 {
        assert_eq!(kind(MemoryModel::Sc, shape), Forbid, "{name}");
    }
}

#[test]
fn pso_allows_all_that_tso_does_and_reorders_stores() {
    let reordered = ["2+2W", "MP", "MP+po+po-rfi-po", "R+po+mfence", "S", "WRR+2W", "WRW+2W"];
    for (name, shape, on_x86) in X86 {
        let expected = if reordered.contains(&name) { Allow } else { on_x86 };
        assert_eq!(kind(MemoryModel::Pso, shape), expected, "{name}");
    }
}

/// `Ly1` is a release store, `Xy1` an exchange, `S` a store fence, `E` a fence on every processor,
/// and the brackets lock and unlock.
#[test]
fn each_ordering_forbids_what_it_should_and_no_more() {
    #[rustfmt::skip]
    let shapes = [
        //                                  tso     pso
        ("Wx1 Ly1 | Ry1 Rx0",               Forbid, Forbid),
        ("Lx1 Wy1 | Ry1 Rx0",               Forbid, Allow),
        ("Wx1 S Wy1 | Ry1 Rx0",             Forbid, Forbid),
        ("Wx1 Wz1 S Wy1 | Ry1 Rx0",         Forbid, Forbid),
        ("Wx1 Xy1 | Ry1 Rx0",               Forbid, Forbid),
        ("Wx1 Wx2 | Rx2 Rx1",               Forbid, Forbid),
        ("Wx1 S Ry0 | Wy1 S Rx0",           Allow,  Allow),
        ("Lx1 Ry0 | Ly1 Rx0",               Allow,  Allow),
        ("Xx1 Ry0 | Xy1 Rx0",               Forbid, Forbid),
        ("Wx1 E Ry0 | Wy1 Rx0",             Forbid, Forbid),
        ("[ Wx1 Ry0 ] | [ Wy1 Rx0 ]",       Forbid, Forbid),
        ("Wx1 [ Ry0 ] | Wy1 F Rx0",         Forbid, Allow),
        ("[ Wx1 ] Ry0 | Wy1 F Rx0",         Allow,  Allow),
    ];
    for (shape, tso, pso) in shapes {
        let kinds = [MemoryModel::Tso, MemoryModel::Pso].map(|memory| kind(memory, shape));
        assert_eq!(kinds, [tso, pso], "{shape}");
    }
}

#[test]
fn a_trace_shows_a_store_entering_and_leaving_its_buffer() {
    let mut model = ModelBuilder::with_memory(MemoryModel::Tso);
    let x = model.cell("x", 0);
    model.actor("writer", async move |me| x.store(me, 1).await);
    let unset = model.property("unset");
    model.invariant(unset, move |view| (view.get(x) == 0).then_some(()).ok_or_else(String::new));
    let (trace, _) = violation(CHECKER, &model.build());
    let texts = Vec::from_iter(trace.steps.iter().map(|step| step.text.as_str()));
    assert_eq!(texts, ["stores x = 1", "the store x = 1 leaves the buffer for memory"]);
    assert_eq!(trace.steps[0].notes[0].text, "the store enters its store buffer");
}

/// Loom joins in where it has threads enough.
fn kind(memory: MemoryModel, shape: &'static str) -> Kind {
    let model = model(memory, shape);
    let engines: &[Engine] =
        if model.actors().len() <= 4 { &EXHAUSTIVE } else { &[CHECKER, UNREDUCED] };
    let seen = Vec::from_iter(engines.iter().map(|engine| engine(&model).findings.outcomes));
    assert!(seen.iter().all(|other| *other == seen[0]), "{shape}: {seen:?}");
    assert!(seen[0].contains("false"), "{shape} has an ordinary outcome too");
    if seen[0].contains("true") { Allow } else { Forbid }
}

fn model(memory: MemoryModel, shape: &'static str) -> Model {
    let (threads, finals) = shape.split_once("=>").unwrap_or((shape, ""));
    let mut model = ModelBuilder::with_memory(memory);
    let variables = Variables(["x", "y", "z"].map(|name| model.cell(name, 0)));
    let lock = Monitor::new(&mut model, "lock");
    let mut as_asked = Vec::new();
    for (index, thread) in threads.split('|').enumerate() {
        let saw = model.ghost_cell(&format!("P{index} saw what is asked"), true);
        as_asked.push(saw);
        model.actor(format!("P{index}"), async move |me| {
            for instruction in thread.split_whitespace() {
                if !variables.execute(me, instruction, lock).await {
                    saw.store(me, false).await;
                }
            }
        });
    }
    model.observe(move |view| {
        let mut finals = finals.split_whitespace().map(|text| variables.operands(text));
        let loads = as_asked.iter().all(|&saw| view.get(saw));
        (loads && finals.all(|(cell, value)| view.get(cell) == value)).to_string()
    });
    model.build()
}

#[derive(Clone, Copy)]
struct Variables([Cell<u8>; 3]);

impl Variables {
    fn operands(self, text: &str) -> (Cell<u8>, u8) {
        let (name, value) = text.split_at(1);
        (self.0["xyz".find(name).unwrap()], value.parse().unwrap())
    }

    /// False for a load that sees another value than is asked.
    async fn execute(self, me: &mut Actor, instruction: &str, lock: Monitor) -> bool {
        match instruction.split_at(1) {
            ("F", _) => me.fence().await,
            ("S", _) => me.store_fence().await,
            ("E", _) => me.fence_everywhere().await,
            ("[", _) => lock.enter(me).await,
            ("]", _) => lock.exit(me).await,
            (access, operands) => match (access, self.operands(operands)) {
                ("R", (cell, value)) => return cell.load(me).await == value,
                ("W", (cell, value)) => cell.store(me, value).await,
                ("L", (cell, value)) => cell.store_release(me, value).await,
                ("X", (cell, value)) => _ = cell.update(me, |_| value).await,
                _ => panic!("no such instruction: {instruction}"),
            },
        }
        true
    }
}
