//! Relaxed memory by brute force, from the rules of `docs/memory.md`. It shares no code with the
//! engines and takes none of their short cuts: it keeps every store under a name of its own, holds
//! knowledge as sets of those names, and tries every place for a store, looking for a cycle.

use std::collections::{BTreeMap, BTreeSet};

use vmrace_sim::Order;

use super::program::{Access, CELLS, Instruction, Operation, Outcome, Program};

/// A spin that stores has no end of states, so it gives up after failing this often.
const MOST_FAILURES: u8 = 3;

/// A thread, and how many stores it had made before.
type Name = (usize, usize);
type Names = BTreeSet<Name>;
/// The "thread" of the initial values.
const NOBODY: usize = usize::MAX;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Store {
    name: Name,
    value: u8,
    /// The store that it modifies, which must stay just before it.
    modifies: Option<Name>,
    carries: Names,
    overtook: Names,
}

/// Where a thread is in its code.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Control {
    next: usize,
    log: Vec<u8>,
    has_looped: bool,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Thread {
    control: Control,
    failures: u8,
    seen: Names,
    ordered: Names,
    stored: Names,
    loaded: [Names; CELLS],
    overtaken: Names,
    has_stored: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    cells: [Vec<Store>; CELLS],
    threads: Vec<Thread>,
    fenced: Names,
}

#[derive(Default)]
pub struct Answer {
    pub outcomes: BTreeSet<Outcome>,
    pub hangs: bool,
    /// Some cell was given one value three times, with another in between.
    pub repeats_itself: bool,
}

pub fn solve(program: &Program) -> Answer {
    let initial = |cell| {
        let (carries, overtook) = (Names::new(), Names::new());
        vec![Store { name: (NOBODY, cell), value: 0, modifies: None, carries, overtook }]
    };
    let threads = vec![Thread::default(); program.threads.len()];
    let start = State { cells: std::array::from_fn(initial), threads, fenced: Names::new() };
    let states = reachable(start, |state| {
        let code = program.threads.iter().enumerate();
        code.flat_map(|(me, code)| state.successors(me, code)).collect()
    });
    let plain = BTreeSet::from_iter(states.iter().map(State::without_old_stores));
    let has_ended =
        |it: &&Plain| (0..it.0.len()).all(|me| it.0[me].next >= program.threads[me].len());
    let outcome =
        |(controls, cells): &Plain| (controls.iter().map(|it| it.log.clone()).collect(), *cells);
    Answer {
        outcomes: plain.iter().filter(has_ended).map(outcome).collect(),
        hangs: plain.iter().any(|state| hangs(program, state)),
        repeats_itself: states.iter().flat_map(|state| &state.cells).any(|it| repeats_itself(it)),
    }
}

fn reachable<S: Ord + Clone>(start: S, successors: impl Fn(&S) -> Vec<S>) -> BTreeSet<S> {
    let (mut known, mut open) = (BTreeSet::from([start.clone()]), vec![start]);
    while let Some(state) = open.pop() {
        open.extend(successors(&state).into_iter().filter(|next| known.insert(next.clone())));
    }
    known
}

fn repeats_itself(stores: &[Store]) -> bool {
    let old = Vec::from_iter(stores[..stores.len() - 1].iter().map(|store| store.value));
    (0..old.len()).any(|first| {
        let later = Vec::from_iter((first + 1..old.len()).filter(|&at| old[at] == old[first]));
        later.len() > 1 && later[1] > first + 2
    })
}

/// The threads, and the newest value of each cell.
type Plain = (Vec<Control>, [u8; CELLS]);

/// Whether some thread cannot end, if no access from here on may count on missing a store.
fn hangs(program: &Program, start: &Plain) -> bool {
    let states = reachable(start.clone(), |(controls, cells)| {
        let step = |me: usize| {
            let (mut controls, mut cells) = (controls.clone(), *cells);
            let instruction = *program.threads[me].get(controls[me].next)?;
            let access = instruction.access();
            let old = access.map_or(0, |access| cells[access.cell]);
            if let Some(access) = access {
                cells[access.cell] = written(access.operation, old).unwrap_or(old);
            }
            controls[me].advance(instruction, old);
            Some((controls, cells))
        };
        (0..controls.len()).filter_map(step).collect()
    });
    let mut code = program.threads.iter().enumerate();
    code.any(|(me, code)| states.iter().all(|(controls, _)| controls[me].next < code.len()))
}

fn written(operation: Operation, old: u8) -> Option<u8> {
    match operation {
        Operation::Load => None,
        Operation::Store(new) | Operation::Exchange(new) => Some(new),
        Operation::Add => Some(old + 1),
        Operation::CompareExchange(expected, new) => (old == expected).then_some(new),
    }
}

impl Control {
    fn advance(&mut self, instruction: Instruction, read: u8) {
        self.next += 1;
        match instruction {
            Instruction::Once(Access { operation: Operation::Store(_), .. }) => {}
            Instruction::Once(_) => self.log.push(read),
            Instruction::Spin(_, wanted) | Instruction::Wait(_, wanted) if read != wanted => {
                self.next -= 1
            }
            Instruction::Test if self.log.last() == Some(&0) => self.next += 1,
            Instruction::Again if !self.has_looped => (self.next, self.has_looped) = (0, true),
            _ => {}
        }
    }
}

impl State {
    fn without_old_stores(&self) -> Plain {
        let controls = self.threads.iter().map(|thread| thread.control.clone()).collect();
        (controls, self.cells.each_ref().map(|stores| stores[stores.len() - 1].value))
    }

    fn successors(&self, me: usize, code: &[Instruction]) -> Vec<Self> {
        let Some(&instruction) = code.get(self.threads[me].control.next) else {
            return Vec::new();
        };
        let mut start = self.clone();
        let ways = match (instruction, instruction.access()) {
            (_, Some(access)) => start.access(me, access),
            (Instruction::Fence(order), _) => {
                start.fence(me, order);
                vec![(start, 0)]
            }
            _ => vec![(start, 0)],
        };
        let go_on = |(mut state, read): (Self, u8)| {
            let thread = &mut state.threads[me];
            match instruction {
                Instruction::Wait(_, wanted) if read != wanted => return None,
                Instruction::Spin(access, wanted) if read != wanted => {
                    thread.failures += u8::from(written(access.operation, read).is_some());
                }
                _ => {}
            }
            thread.control.advance(instruction, read);
            (thread.failures <= MOST_FAILURES).then_some(state)
        };
        ways.into_iter().filter_map(go_on).collect()
    }

    /// Each way for the access to go, with the value that it reads.
    fn access(mut self, me: usize, access: Access) -> Vec<(Self, u8)> {
        if access.order == Order::Full {
            self.fence(me, Order::Full);
        }
        let mut ways = Vec::new();
        for (at, old) in self.cells[access.cell].iter().enumerate() {
            let mut state = self.clone();
            let reads = !matches!(access.operation, Operation::Store(_));
            let is_possible = (!reads || state.load(me, access, at))
                && written(access.operation, old.value)
                    .is_none_or(|new| state.store(me, access, at, new, reads));
            if is_possible {
                if access.order == Order::Full {
                    state.fence(me, Order::Full);
                }
                ways.push((state, old.value));
            }
        }
        ways
    }

    /// How far `names` have come among the stores of `cell`.
    fn latest(&self, names: &Names, cell: usize) -> usize {
        self.cells[cell].iter().rposition(|store| names.contains(&store.name)).unwrap_or(0)
    }

    fn through(&self, me: usize, access: Access) -> Names {
        access.source.map(|source| self.threads[me].loaded[source].clone()).unwrap_or_default()
    }

    fn load(&mut self, me: usize, access: Access, at: usize) -> bool {
        let through = self.through(me, access);
        if at < self.latest(&(&self.threads[me].seen | &through), access.cell) {
            return false;
        }
        let (store, thread) = (&self.cells[access.cell][at], &mut self.threads[me]);
        let carried = &store.carries | &through;
        thread.seen.insert(store.name);
        if !thread.has_stored {
            thread.overtaken.extend(&store.overtook);
        }
        if matches!(access.order, Order::Relaxed | Order::Release) {
            thread.loaded[access.cell].extend(carried);
        } else {
            thread.seen.extend(&carried);
            thread.ordered.extend(carried);
        }
        true
    }

    fn store(
        &mut self,
        me: usize,
        access: Access,
        after: usize,
        value: u8,
        modifies: bool,
    ) -> bool {
        let (thread, stores) = (&self.threads[me], &self.cells[access.cell]);
        let splits = stores.get(after + 1).is_some_and(|next| next.modifies.is_some());
        if splits || after < self.latest(&thread.seen, access.cell) {
            return false;
        }
        let loaded = Names::from_iter(thread.loaded.iter().flatten().copied());
        let mut carries = match access.order {
            Order::Relaxed | Order::Acquire => &thread.ordered | &self.through(me, access),
            _ => &thread.seen | &loaded,
        };
        if modifies {
            carries.extend(&stores[after].carries);
        }
        let beyond = |cell: usize| &self.cells[cell][self.latest(&carries, cell) + 1..];
        let beyond = Names::from_iter((0..CELLS).flat_map(beyond).map(|store| store.name));
        let overtook = &(&loaded | &thread.overtaken) & &beyond;
        let name = (me, self.cells.iter().flatten().filter(|store| store.name.0 == me).count());
        let modifies = modifies.then_some(stores[after].name);
        self.cells[access.cell]
            .insert(after + 1, Store { name, value, modifies, carries, overtook });
        let thread = &mut self.threads[me];
        thread.seen.insert(name);
        thread.stored.insert(name);
        (thread.has_stored, thread.overtaken) = (true, Names::new());
        !self.comes_before_itself(name)
    }

    /// Each store takes effect after those that it carries, and after the older ones of its cell.
    fn comes_before_itself(&self, name: Name) -> bool {
        let mut before: BTreeMap<Name, Vec<Name>> = BTreeMap::new();
        for pair in self.cells.iter().flat_map(|stores| stores.windows(2)) {
            before.insert(
                pair[1].name,
                pair[1].carries.iter().copied().chain([pair[0].name]).collect(),
            );
        }
        let earlier = |name: &Name| before.get(name).cloned().unwrap_or_default();
        reachable(name, earlier).iter().any(|other| earlier(other).contains(&name))
    }

    fn fence(&mut self, me: usize, order: Order) {
        let mut thread = self.threads[me].clone();
        if order != Order::Release {
            let loaded = Names::from_iter(std::mem::take(&mut thread.loaded).into_iter().flatten());
            thread.seen.extend(&loaded);
            thread.ordered.extend(loaded);
        }
        if order != Order::Acquire {
            thread.ordered.append(&mut thread.stored);
        }
        if order == Order::Full {
            for cell in 0..CELLS {
                if self.latest(&thread.overtaken, cell) <= self.latest(&thread.seen, cell) {
                    let names = self.cells[cell].iter().map(|store| store.name);
                    thread.seen.extend(names.filter(|name| self.fenced.contains(name)));
                }
            }
            self.fenced.extend(&thread.seen);
            (thread.ordered, thread.has_stored) = (thread.seen.clone(), false);
        }
        self.threads[me] = thread;
    }
}
