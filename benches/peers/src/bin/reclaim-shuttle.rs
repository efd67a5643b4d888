//! `reclaim.pml` for shuttle, as threads over its atomics.

use std::cell::Cell;
use std::sync::Arc;

use clap::Parser;
use serde_json::json;
use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::RandomScheduler;
use shuttle::sync::atomic::AtomicU8;
use shuttle::sync::atomic::Ordering::SeqCst;
use shuttle::{Config, MaxSteps, Runner, thread};
use vmrace_peers::{MOST, Workload};

/// Samples the workload with shuttle, and prints one line of JSON. A violation is a panic
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    workload: Workload,
    /// How many runs
    #[arg(long)]
    simulate: usize,
    /// The length of a run
    #[arg(long, default_value = "10000")]
    steps: usize,
}

const FREED: u8 = 0;
const LIVE: u8 = 1;
const FAINT: u8 = 2;
/// A frame is this, or its body plus one.
const NO_FRAME: u8 = 0;

thread_local! {
    /// Shuttle's threads all run on one real thread.
    static STEPS: Cell<u64> = const { Cell::new(0) };
}

/// Counts one access. Every round of a spin counts, which favours shuttle: vmrace blocks instead.
fn step(variable: &AtomicU8) -> &AtomicU8 {
    STEPS.set(STEPS.get() + 1);
    variable
}

fn pick(options: u8) -> usize {
    STEPS.set(STEPS.get() + 1);
    thread_rng().gen_range(0..options).into()
}

#[derive(Default)]
struct Vm {
    halt: AtomicU8,
    entry: AtomicU8,
    code: [AtomicU8; MOST],
    marked: [AtomicU8; MOST],
    has_access: [AtomicU8; MOST],
    running: [AtomicU8; MOST],
    mounted: [AtomicU8; MOST],
    parked: [AtomicU8; MOST],
}

impl Vm {
    fn acquire_access(&self, me: usize) {
        loop {
            step(&self.has_access[me]).store(1, SeqCst);
            if step(&self.halt).load(SeqCst) == 0 {
                return;
            }
            step(&self.has_access[me]).store(0, SeqCst);
            while step(&self.halt).load(SeqCst) != 0 {}
        }
    }

    fn serve(&self, me: usize, size: Workload) {
        self.acquire_access(me);
        let thread = pick(size.virtual_threads);
        if step(&self.mounted[thread]).swap(1, SeqCst) == 0 {
            self.mount(me, thread);
            step(&self.has_access[me]).store(0, SeqCst);
            self.acquire_access(me);
            let frame = step(&self.running[me]).swap(NO_FRAME, SeqCst);
            if pick(2) == 1 {
                step(&self.parked[thread]).store(frame, SeqCst);
            }
            step(&self.mounted[thread]).store(0, SeqCst);
        }
        step(&self.has_access[me]).store(0, SeqCst);
    }

    fn mount(&self, me: usize, thread: usize) {
        let frame = step(&self.parked[thread]).swap(NO_FRAME, SeqCst);
        if frame == NO_FRAME {
            let body = step(&self.entry).load(SeqCst);
            step(&self.running[me]).store(body + 1, SeqCst);
        } else {
            step(&self.running[me]).store(frame, SeqCst);
            assert_ne!(step(&self.code[usize::from(frame - 1)]).load(SeqCst), FREED);
        }
    }

    fn recompile(&self, size: Workload) {
        let body = pick(size.bodies);
        if step(&self.code[body]).compare_exchange(FREED, LIVE, SeqCst, SeqCst).is_ok() {
            let old = step(&self.entry).swap(body as u8, SeqCst);
            step(&self.code[usize::from(old)]).store(FAINT, SeqCst);
        }
    }

    fn collect(&self, size: Workload) {
        step(&self.halt).store(1, SeqCst);
        for has_access in &self.has_access[..size.carriers.into()] {
            while step(has_access).load(SeqCst) != 0 {}
        }
        let running = &self.running[..size.carriers.into()];
        for slot in running.iter().chain(&self.parked[..size.walked().into()]) {
            let frame = step(slot).load(SeqCst);
            if frame != NO_FRAME {
                step(&self.marked[usize::from(frame - 1)]).store(1, SeqCst);
            }
        }
        for body in 0..usize::from(size.bodies) {
            if step(&self.marked[body]).swap(0, SeqCst) == 0 {
                _ = step(&self.code[body]).compare_exchange(FAINT, FREED, SeqCst, SeqCst);
            }
        }
        step(&self.halt).store(0, SeqCst);
    }
}

fn for_ever(vm: &Arc<Vm>, round: impl Fn(&Vm) + Send + 'static) {
    let vm = Arc::clone(vm);
    thread::spawn(move || {
        loop {
            round(&vm);
        }
    });
}

fn main() {
    let Arguments { workload, simulate, steps } = Arguments::parse();
    let mut config = Config::new();
    config.max_steps = MaxSteps::ContinueAfter(steps);
    Runner::new(RandomScheduler::new_from_seed(0, simulate), config).run(move || {
        let vm = Arc::new(Vm::default());
        vm.code[0].store(LIVE, SeqCst);
        for carrier in 0..workload.carriers.into() {
            for_ever(&vm, move |vm| vm.serve(carrier, workload));
        }
        for_ever(&vm, move |vm| vm.recompile(workload));
        for_ever(&vm, move |vm| vm.collect(workload));
    });
    println!("{}", json!({ "verdict": "no-violation", "steps": STEPS.get() }));
}
