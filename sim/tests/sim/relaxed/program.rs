//! Small random programs of loads, stores, read-modify-writes, fences and loops.

use vmrace_sim::Order::{self, Acquire, AcquireRelease, Full, Relaxed, Release};
use vmrace_sim::engine;

/// Two shared cells, and one for each of the first two threads.
pub const CELLS: usize = 4;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Operation {
    Load,
    Store(u8),
    Add,
    CompareExchange(u8, u8),
    Exchange(u8),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Access {
    pub operation: Operation,
    pub cell: usize,
    pub order: Order,
    /// The cell that its address was loaded from.
    pub source: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Instruction {
    /// Logs what it reads.
    Once(Access),
    /// Repeats the access until it reads this value.
    Spin(Access, u8),
    /// Blocks until the load reads this value.
    Wait(Access, u8),
    /// Skips the next instruction if the last value in the log is 0.
    Test,
    /// Goes back to the start of the thread, the first time that it is met.
    Again,
    Fence(Order),
}

#[derive(Clone, Debug)]
pub struct Program {
    pub threads: Vec<Vec<Instruction>>,
    /// The first two threads differ only in whose cell is whose.
    pub is_symmetric: bool,
}

/// What each thread logged, and what each cell holds, once all threads have ended.
pub type Outcome = (Vec<Vec<u8>>, [u8; CELLS]);

impl Program {
    pub fn generate(seed: u64) -> Self {
        let mut dice = Dice(engine::Dice::new(seed));
        std::iter::repeat_with(|| Self::any(&mut dice))
            .find(Self::communicates)
            .expect("it is endless")
    }

    /// Whether each thread shares two cells with the others, and reads only cells that they write.
    fn communicates(&self) -> bool {
        let accesses = |me: usize| self.threads[me].iter().filter_map(|it| it.access());
        (0..self.threads.len()).all(|me| {
            let others = || (0..self.threads.len()).filter(|&other| other != me).flat_map(accesses);
            let is_met = |own: Access| {
                let loads = |it: Access| it.operation == Operation::Load;
                others().any(|other| other.cell == own.cell && !(loads(own) && loads(other)))
            };
            let is_small = me == 2 && self.is_symmetric;
            let shares_two = accesses(me).any(|a| accesses(me).any(|b| a.cell != b.cell));
            accesses(me).all(is_met) && (shares_two || is_small)
        })
    }

    fn any(dice: &mut Dice) -> Self {
        let (is_symmetric, has_third) = (dice.one_in(4), dice.one_in(3));
        let cells: &[usize] =
            if is_symmetric { &[0, 2, 3] } else { dice.pick(&[&[0, 1][..], &[0, 1, 2]]) };
        let longest = if has_third { 3 } else { 4 };
        let first = dice.thread(cells, longest);
        let second = match is_symmetric {
            true => first.iter().map(|instruction| instruction.mirrored()).collect(),
            false => dice.thread(cells, longest),
        };
        let mut threads = vec![first, second];
        if has_third {
            threads.push(dice.thread(if is_symmetric { &[0] } else { cells }, longest));
        }
        Self { threads, is_symmetric }
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        self.threads.iter().flatten().copied()
    }
}

impl Instruction {
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Once(it) | Self::Spin(it, _) | Self::Wait(it, _) => Some(it),
            _ => None,
        }
    }

    fn mirrored(mut self) -> Self {
        if let Self::Once(access) | Self::Spin(access, _) | Self::Wait(access, _) = &mut self {
            let mirror = |cell: usize| [0, 1, 3, 2][cell];
            (access.cell, access.source) = (mirror(access.cell), access.source.map(mirror));
        }
        self
    }
}

struct Dice(engine::Dice);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0.below(bound)
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn thread(&mut self, cells: &[usize], longest: usize) -> Vec<Instruction> {
        let (mut thread, mut loaded, mut at) = (Vec::new(), None, self.below(cells.len()));
        let length = 2 + self.below(longest - 1);
        // A message needs a thread that mostly stores, and one that mostly loads.
        let stores = self.pick(&[1, 9, 17]);
        for place in 0..length {
            // Only accesses to different cells can be reordered.
            at += usize::from(!self.one_in(5));
            let instruction = self.instruction(cells[at % cells.len()], loaded, stores);
            let reads = |it: &Access| !matches!(it.operation, Operation::Store(_));
            loaded = instruction.access().filter(reads).map(|it| it.cell).or(loaded);
            thread.push(instruction);
            if place + 1 < length && self.one_in(3) {
                let fence = Instruction::Fence(self.pick(&[Acquire, Release, Full]));
                thread.push(if self.one_in(5) { Instruction::Test } else { fence });
            }
        }
        if length == 2 && longest > 3 && self.one_in(3) {
            thread.push(Instruction::Again);
        }
        thread
    }

    /// Of 18 plain accesses, so many are `stores`.
    fn instruction(&mut self, cell: usize, loaded: Option<usize>, stores: usize) -> Instruction {
        let (value, source) = (self.pick(&[1, 1, 1, 2, 2, 0]), loaded.filter(|_| self.one_in(4)));
        let of_load = self.pick(&[Relaxed, Relaxed, Relaxed, Acquire]);
        let of_store = self.pick(&[Relaxed, Release]);
        let of_both = self.pick(&[Relaxed, Relaxed, Acquire, Release, AcquireRelease, Full]);
        let access = |operation, order| Access { operation, cell, order, source };
        match self.below(25) {
            plain @ 0..18 if plain < stores => {
                Instruction::Once(access(Operation::Store(value), of_store))
            }
            0..18 => Instruction::Once(access(Operation::Load, of_load)),
            18 => Instruction::Once(access(Operation::Add, of_both)),
            19 => Instruction::Once(access(Operation::Exchange(value), of_both)),
            20 => Instruction::Once(access(Operation::CompareExchange(value, 3), of_both)),
            21 => Instruction::Spin(access(Operation::Load, of_load), 1),
            22 => Instruction::Wait(access(Operation::Load, of_load), 1),
            23 => Instruction::Spin(access(Operation::CompareExchange(0, 1), of_both), 0),
            _ => Instruction::Spin(access(Operation::Exchange(1), of_both), 0),
        }
    }
}
