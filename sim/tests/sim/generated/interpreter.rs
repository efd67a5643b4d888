//! What a program means, by program counters and arrays. It uses nothing from the crate under test.

use super::program::{
    Action, Condition, Fairness, LOCKS, Memory, Op, Operand, Place, Program, Statement, VALUES,
};

/// Memory holds the shared variables, the locks, the claimant, and then each thread's variable.
const FIRST_LOCK: usize = VALUES as usize;
const CLAIMANT: usize = FIRST_LOCK + LOCKS as usize;
const FIRST_OWN: usize = CLAIMANT + 1;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Instruction {
    Step(Op),
    Lock(usize),
    Unlock(usize),
    Clear,
    /// A round of `forever` has ended.
    Round,
    Jump(usize),
    JumpIf(u8, usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Buffered {
    Store { address: usize, value: u8, release: bool },
    Barrier,
}

#[derive(Clone, PartialEq, Eq, Hash, Default)]
struct Processor {
    counter: usize,
    register: u8,
    buffer: Vec<Buffered>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    memory: Vec<u8>,
    processors: Vec<Processor>,
}

/// One way for a thread, or its store buffer, to move.
#[derive(Clone)]
pub struct Successor {
    pub state: State,
    pub picks: Vec<u8>,
    pub fails: bool,
    pub optional: bool,
    pub ends_round: bool,
    pub witnesses: Vec<u8>,
}

pub struct Interpreter<'a> {
    program: &'a Program,
    code: Vec<Vec<Instruction>>,
}

fn compile(block: &[Statement], code: &mut Vec<Instruction>) {
    for statement in block {
        let start = code.len();
        match statement {
            Statement::Step(op) => code.push(Instruction::Step(op.clone())),
            Statement::If(op, value, then) => {
                let test = Instruction::JumpIf(*value, start + 3);
                code.extend([Instruction::Step(op.clone()), test, Instruction::Jump(0)]);
                compile(then, code);
                code[start + 2] = Instruction::Jump(code.len());
            }
            Statement::Locked(lock, block) => {
                let address = FIRST_LOCK + usize::from(*lock);
                code.push(Instruction::Lock(address));
                compile(block, code);
                code.push(Instruction::Unlock(address));
            }
            Statement::Call(block) => compile(block, code),
            Statement::Forget(block) => {
                compile(block, code);
                code.push(Instruction::Clear);
            }
            Statement::Twice(block) => (0..2).for_each(|_| compile(block, code)),
            Statement::DoWhile(block, value) => {
                compile(block, code);
                code.push(Instruction::JumpIf(*value, start));
            }
            Statement::Forever(block) => {
                code.push(Instruction::Clear);
                compile(block, code);
                code.extend([Instruction::Round, Instruction::Jump(start)]);
            }
        }
    }
}

impl Instruction {
    pub fn is_strongly_fair(&self) -> bool {
        matches!(self, Self::Lock(_) | Self::Step(Op::Atomic(_, Fairness::Strong)))
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut code = vec![Vec::new(); program.threads.len()];
        for (thread, code) in program.threads.iter().zip(&mut code) {
            compile(&thread.body, code);
        }
        Self { program, code }
    }

    pub fn initial(&self) -> State {
        let own = self.program.threads.iter().map(|thread| thread.own);
        let mut processors = vec![Processor::default(); self.code.len()];
        for (thread, processor) in processors.iter_mut().enumerate() {
            self.go_to_step(thread, processor);
        }
        State { memory: [0; FIRST_OWN].into_iter().chain(own).collect(), processors }
    }

    /// Where `thread` stands, unless it has ended.
    pub fn instruction(&self, state: &State, thread: usize) -> Option<&Instruction> {
        self.code[thread].get(state.processors[thread].counter)
    }

    pub fn steps(&self, state: &State, thread: usize) -> Vec<Successor> {
        let Some(instruction) = self.instruction(state, thread) else {
            return Vec::new();
        };
        let step = Step { thread, memory: self.program.memory, next: Successor::of(state.clone()) };
        let mut successors = match *instruction {
            Instruction::Step(ref op) => step.run(op),
            Instruction::Lock(address) => step.lock(address),
            Instruction::Unlock(address) => step.unlock(address),
            _ => unreachable!("a thread stops only at steps"),
        };
        for successor in &mut successors {
            let processor = &mut successor.state.processors[thread];
            processor.counter += 1;
            successor.ends_round = self.go_to_step(thread, processor);
        }
        successors
    }

    /// Tells whether a round of `forever` ended on the way.
    fn go_to_step(&self, thread: usize, processor: &mut Processor) -> bool {
        let mut ends_round = false;
        loop {
            processor.counter = match self.code[thread].get(processor.counter) {
                Some(&Instruction::Jump(target)) => target,
                Some(&Instruction::JumpIf(value, target)) if processor.register == value => target,
                Some(Instruction::JumpIf(..)) => processor.counter + 1,
                Some(Instruction::Clear) => {
                    processor.register = 0;
                    processor.counter + 1
                }
                Some(Instruction::Round) => {
                    ends_round = true;
                    processor.counter + 1
                }
                _ => return ends_round,
            };
        }
    }

    /// Each store that may now leave the buffer of `thread`, oldest first.
    pub fn flushes(&self, state: &State, thread: usize) -> Vec<Successor> {
        let buffer = &state.processors[thread].buffer;
        let mut successors = Vec::new();
        for (position, &entry) in buffer.iter().enumerate() {
            let Buffered::Store { address, value, release } = entry else {
                break;
            };
            let overtakes = self.program.memory == Memory::Pso
                && !release
                && newest(&buffer[..position], address).is_none();
            if position == 0 || overtakes {
                let mut state = state.clone();
                state.memory[address] = value;
                let rest = &mut state.processors[thread].buffer;
                rest.remove(position);
                while rest.first() == Some(&Buffered::Barrier) {
                    rest.remove(0);
                }
                successors.push(Successor::of(state));
            }
        }
        successors
    }
}

fn newest(buffer: &[Buffered], wanted: usize) -> Option<u8> {
    buffer.iter().rev().find_map(|entry| match *entry {
        Buffered::Store { address, value, .. } if address == wanted => Some(value),
        _ => None,
    })
}

impl State {
    pub fn outcome(&self, symmetric: usize) -> String {
        Program::outcome(
            symmetric,
            self.memory[..FIRST_LOCK].to_vec(),
            self.memory[FIRST_OWN..].to_vec(),
        )
    }

    pub fn holds(&self, condition: &Condition, thread: usize) -> bool {
        let address = |place| self.address(place, thread, self.memory[0]);
        (condition.tests.iter()).all(|&(place, value)| self.memory[address(place)] == value)
    }

    fn claimant(&self) -> Option<usize> {
        usize::from(self.memory[CLAIMANT]).checked_sub(1)
    }

    fn address(&self, place: Place, thread: usize, register: u8) -> usize {
        match place {
            Place::Shared(variable) => variable.into(),
            Place::Indexed => register.into(),
            Place::Own => FIRST_OWN + thread,
            Place::Claimant => FIRST_OWN + self.claimant().unwrap_or(thread),
        }
    }
}

impl Successor {
    fn of(state: State) -> Self {
        let (picks, fails, optional, ends_round, witnesses) = Default::default();
        Self { state, picks, fails, optional, ends_round, witnesses }
    }
}

/// A step under way. One that blocks has no successor.
#[derive(Clone)]
struct Step {
    thread: usize,
    memory: Memory,
    next: Successor,
}

impl Step {
    fn processor(&mut self) -> &mut Processor {
        &mut self.next.state.processors[self.thread]
    }

    fn read(&mut self, address: usize) -> u8 {
        newest(&self.processor().buffer, address).unwrap_or(self.next.state.memory[address])
    }

    fn store(&mut self, address: usize, value: u8, release: bool) {
        if self.memory == Memory::Sc {
            self.next.state.memory[address] = value;
        } else {
            self.processor().buffer.push(Buffered::Store { address, value, release });
        }
    }

    fn operand(&mut self, operand: Operand) -> u8 {
        match operand {
            Operand::Constant(value) => value,
            Operand::Register => self.processor().register,
        }
    }

    fn address(&mut self, place: Place) -> usize {
        let register = self.processor().register;
        self.next.state.address(place, self.thread, register)
    }

    fn plain_address(&mut self, place: Place) -> usize {
        self.address(if place == Place::Claimant { Place::Own } else { place })
    }

    fn run(mut self, op: &Op) -> Vec<Successor> {
        let fences =
            matches!(op, Op::CompareExchange(..) | Op::Increment(_) | Op::Fence | Op::Atomic(..));
        if fences && !self.processor().buffer.is_empty() {
            return Vec::new();
        }
        match *op {
            Op::Load(place) => {
                let address = self.plain_address(place);
                self.processor().register = self.read(address);
            }
            Op::Store(place, operand) | Op::StoreRelease(place, operand) => {
                let (address, value) = (self.plain_address(place), self.operand(operand));
                self.store(address, value, matches!(op, Op::StoreRelease(..)));
            }
            Op::CompareExchange(place, old, new) => {
                let address = self.plain_address(place);
                let matches = self.read(address) == old;
                if matches {
                    self.next.state.memory[address] = new;
                }
                self.processor().register = matches.into();
            }
            Op::Increment(place) => {
                let address = self.plain_address(place);
                let old = self.read(address);
                self.next.state.memory[address] = (old + 1) % VALUES;
                self.processor().register = old;
            }
            Op::WaitWhile(place, value) => {
                let address = self.plain_address(place);
                if self.read(address) == value {
                    return Vec::new();
                }
            }
            Op::Choose(below) => return self.act(&[Action::Pick(below)]),
            Op::StoreFence if !self.processor().buffer.is_empty() => {
                self.processor().buffer.push(Buffered::Barrier);
            }
            Op::Fence | Op::StoreFence => {}
            Op::Atomic(ref actions, _) => return self.act(actions),
        }
        vec![self.next]
    }

    fn act(mut self, actions: &[Action]) -> Vec<Successor> {
        let Some((&action, rest)) = actions.split_first() else {
            return vec![self.next];
        };
        let (register, claimant) = (self.processor().register, self.next.state.claimant());
        match action {
            Action::Get(place) => {
                let address = self.address(place);
                self.processor().register = self.read(address);
            }
            Action::Set(place, operand) => {
                let address = self.address(place);
                self.next.state.memory[address] = self.operand(operand);
            }
            Action::Pick(below) => {
                return (0..below).flat_map(|value| self.picking(value).act(rest)).collect();
            }
            Action::BlockOn(value) if register == value => return Vec::new(),
            Action::ReturnOn(value) if register == value => return vec![self.next],
            Action::BlockOn(_) | Action::ReturnOn(_) => {}
            Action::FailOn(value) => self.next.fails |= register == value,
            Action::OptionalOn(value) => self.next.optional |= register == value,
            Action::Reach => self.next.witnesses.push(register),
            Action::Claim => {
                self.processor().register = (claimant == Some(self.thread)).into();
                self.next.state.memory[CLAIMANT] = self.thread as u8 + 1;
            }
            Action::CompareIds => {
                self.processor().register =
                    claimant.is_some_and(|other| other < self.thread).into();
            }
        }
        self.act(rest)
    }

    fn picking(&self, value: u8) -> Self {
        let mut branch = self.clone();
        branch.processor().register = value;
        branch.next.picks.push(value);
        branch
    }

    /// A held lock's word is the thread times 16, plus the depth.
    fn lock(mut self, address: usize) -> Vec<Successor> {
        let (word, mine, memory) = (self.read(address), self.thread as u8 * 16, self.memory);
        let buffer = &self.processor().buffer;
        let must_drain = match memory {
            Memory::Pso => buffer.contains(&Buffered::Barrier) || newest(buffer, address).is_some(),
            Memory::Sc | Memory::Tso => !buffer.is_empty(),
        };
        if must_drain || (word != 0 && word / 16 * 16 != mine) {
            return Vec::new();
        }
        self.next.state.memory[address] = mine + word % 16 + 1;
        vec![self.next]
    }

    fn unlock(mut self, address: usize) -> Vec<Successor> {
        let word = self.read(address);
        self.store(address, if word % 16 == 1 { 0 } else { word - 1 }, true);
        vec![self.next]
    }
}
