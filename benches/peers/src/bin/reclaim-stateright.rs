//! `reclaim.pml` for stateright, with one state for each shared access or choice.

use std::mem::{replace, take};

use clap::Parser;
use serde_json::json;
use stateright::{Checker, Model, Property};
use vmrace_peers::{MOST, Workload};

const NO_FREED_BODY: &str = "no-freed-body";

/// Checks the workload with stateright, and prints one line of JSON
#[derive(Parser)]
struct Reclaim {
    #[command(flatten)]
    workload: Workload,
}

type Thread = u8;
type Body = u8;

#[derive(Clone, Copy, PartialEq, Hash, Debug)]
enum Code {
    Freed,
    Live,
    Faint,
}

/// Where a carrier stands. While it acquires access it holds the thread that it has mounted.
#[derive(Clone, Copy, PartialEq, Hash, Debug)]
enum Carrier {
    Request(Option<Thread>),
    Poll(Option<Thread>),
    BackOff(Option<Thread>),
    Wait(Option<Thread>),
    Pick,
    Claim(Thread),
    Unpark(Thread),
    Call(Thread),
    Enter(Thread, Body),
    Resume(Thread, Body),
    Return(Thread, Body),
    Run(Thread),
    Leave(Thread),
    Decide(Thread, Option<Body>),
    Park(Thread, Option<Body>),
    Unmount(Thread),
    Release,
}

#[derive(Clone, Copy, PartialEq, Hash, Debug)]
enum Compiler {
    Pick,
    Allocate(Body),
    Install(Body),
    Retire(Body),
}

#[derive(Clone, Copy, PartialEq, Hash, Debug)]
enum Collector {
    Halt,
    Await(u8),
    Scan(u8),
    Mark(u8, Body),
    Test(Body),
    Free(Body),
    Resume,
}

#[derive(Clone, PartialEq, Hash, Debug)]
struct State {
    halt: bool,
    entry: Body,
    code: [Code; MOST],
    marked: [bool; MOST],
    has_access: [bool; MOST],
    running: [Option<Body>; MOST],
    mounted: [bool; MOST],
    parked: [Option<Body>; MOST],
    carriers: [Carrier; MOST],
    compiler: Compiler,
    collector: Collector,
}

/// Who steps, with the option that it takes if it has a choice.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Action {
    Carrier(u8, u8),
    Compiler(u8),
    Collector,
}

impl State {
    fn step_carrier(&mut self, me: usize, option: u8) -> Option<()> {
        use Carrier::*;
        self.carriers[me] = match self.carriers[me] {
            Request(thread) => {
                self.has_access[me] = true;
                Poll(thread)
            }
            Poll(thread) if self.halt => BackOff(thread),
            Poll(thread) => thread.map_or(Pick, Leave),
            BackOff(thread) => {
                self.has_access[me] = false;
                Wait(thread)
            }
            Wait(thread) => (!self.halt).then_some(Request(thread))?,
            Pick => Claim(option),
            Claim(thread) => match replace(&mut self.mounted[thread as usize], true) {
                true => Release,
                false => Unpark(thread),
            },
            Unpark(thread) => match self.parked[thread as usize].take() {
                Some(body) => Resume(thread, body),
                None => Call(thread),
            },
            Call(thread) => Enter(thread, self.entry),
            Enter(thread, body) => {
                self.running[me] = Some(body);
                Run(thread)
            }
            Resume(thread, body) => {
                self.running[me] = Some(body);
                Return(thread, body)
            }
            Return(thread, _) => Run(thread),
            Run(thread) => {
                self.has_access[me] = false;
                Request(Some(thread))
            }
            Leave(thread) => Decide(thread, self.running[me].take()),
            Decide(thread, _) if option == 0 => Unmount(thread),
            Decide(thread, frame) => Park(thread, frame),
            Park(thread, frame) => {
                self.parked[thread as usize] = frame;
                Unmount(thread)
            }
            Unmount(thread) => {
                self.mounted[thread as usize] = false;
                Release
            }
            Release => {
                self.has_access[me] = false;
                Request(None)
            }
        };
        Some(())
    }

    fn step_compiler(&mut self, option: u8) {
        use Compiler::*;
        self.compiler = match self.compiler {
            Pick => Allocate(option),
            Allocate(body) if self.code[body as usize] != Code::Freed => Pick,
            Allocate(body) => {
                self.code[body as usize] = Code::Live;
                Install(body)
            }
            Install(body) => Retire(replace(&mut self.entry, body)),
            Retire(body) => {
                self.code[body as usize] = Code::Faint;
                Pick
            }
        };
    }

    fn step_collector(&mut self, size: Workload) -> Option<()> {
        use Collector::*;
        let slots = size.carriers + size.walked();
        let after_slot = |slot| {
            if slot + 1 < slots { Scan(slot + 1) } else { Test(0) }
        };
        let after_body = |body| {
            if body + 1 < size.bodies { Test(body + 1) } else { Resume }
        };
        self.collector = match self.collector {
            Halt => {
                self.halt = true;
                Await(0)
            }
            Await(carrier) if self.has_access[carrier as usize] => return None,
            Await(carrier) if carrier + 1 < size.carriers => Await(carrier + 1),
            Await(_) => Scan(0),
            Scan(slot) => {
                let frame = match slot.checked_sub(size.carriers) {
                    Some(thread) => self.parked[thread as usize],
                    None => self.running[slot as usize],
                };
                frame.map_or(after_slot(slot), |body| Mark(slot, body))
            }
            Mark(slot, body) => {
                self.marked[body as usize] = true;
                after_slot(slot)
            }
            Test(body) => match take(&mut self.marked[body as usize]) {
                true => after_body(body),
                false => Free(body),
            },
            Free(body) => {
                if self.code[body as usize] == Code::Faint {
                    self.code[body as usize] = Code::Freed;
                }
                after_body(body)
            }
            Resume => {
                self.halt = false;
                Halt
            }
        };
        Some(())
    }
}

impl Model for Reclaim {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let mut code = [Code::Freed; MOST];
        code[0] = Code::Live;
        vec![State {
            halt: false,
            entry: 0,
            code,
            marked: [false; MOST],
            has_access: [false; MOST],
            running: [None; MOST],
            mounted: [false; MOST],
            parked: [None; MOST],
            carriers: [Carrier::Request(None); MOST],
            compiler: Compiler::Pick,
            collector: Collector::Halt,
        }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let size = self.workload;
        for carrier in 0..size.carriers {
            let options = match state.carriers[carrier as usize] {
                Carrier::Pick => size.virtual_threads,
                Carrier::Decide(..) => 2,
                _ => 1,
            };
            actions.extend((0..options).map(|option| Action::Carrier(carrier, option)));
        }
        let options = if state.compiler == Compiler::Pick { size.bodies } else { 1 };
        actions.extend((0..options).map(Action::Compiler));
        actions.push(Action::Collector);
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Carrier(carrier, option) => next.step_carrier(carrier.into(), option)?,
            Action::Compiler(option) => next.step_compiler(option),
            Action::Collector => next.step_collector(self.workload)?,
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(NO_FREED_BODY, |_, state: &State| {
            state.carriers.iter().all(|carrier| match *carrier {
                Carrier::Return(_, body) => state.code[body as usize] != Code::Freed,
                _ => true,
            })
        })]
    }
}

fn main() {
    // Its depth-first search copies the whole path at each state, and paths here run to millions.
    let checker = Reclaim::parse().checker().threads(1).spawn_bfs().join();
    let verdict = match checker.discovery(NO_FREED_BODY) {
        Some(_) => "violation",
        None => "verified",
    };
    println!("{}", json!({ "verdict": verdict, "states": checker.unique_state_count() }));
}
