//! A small concurrent language. Each thread has one register and one variable of its own.

/// Variables and registers hold values below this, and there are as many shared variables.
pub const VALUES: u8 = 3;
pub const LOCKS: u8 = 2;

pub const ASSERTION: &str = "assertion";
pub const DEADLOCK: &str = "deadlock";
pub const INVARIANT: &str = "invariant";
pub const PROGRESS: &str = "progress";

#[derive(Clone, Debug)]
pub struct Program {
    pub memory: Memory,
    pub threads: Vec<Thread>,
    /// This many of the first threads are declared interchangeable, rightly or not.
    pub symmetric: usize,
    /// Must never hold.
    pub forbidden: Condition,
    /// Must never hold for ever.
    pub pending: Option<Condition>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Memory {
    Sc,
    Tso,
    Pso,
}

#[derive(Clone, Debug)]
pub struct Thread {
    pub daemon: bool,
    /// What its own variable starts as. All else starts as 0.
    pub own: u8,
    pub body: Vec<Statement>,
}

/// Each place holds its value, as seen by some thread whose register is the first shared variable.
#[derive(Clone, Debug)]
pub struct Condition {
    pub tests: Vec<(Place, u8)>,
    /// Only as seen by this thread.
    pub only: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Place {
    Shared(u8),
    /// The shared variable that the register names, so that footprints depend on the state.
    Indexed,
    Own,
    /// The variable of the thread that last [claimed](Action::Claim), or else the thread's own.
    Claimant,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    Constant(u8),
    Register,
}

/// Each begins with a step, so no loop can go round without one.
#[derive(Clone, Debug)]
pub enum Statement {
    Step(Op),
    /// Takes the step, and runs the block if the register then holds the value.
    If(Op, u8, Vec<Statement>),
    Locked(u8, Vec<Statement>),
    /// A call that returns the register.
    Call(Vec<Statement>),
    /// A call that returns nothing, and leaves the register 0.
    Forget(Vec<Statement>),
    Twice(Vec<Statement>),
    /// Runs the block, and again while the register holds the value.
    DoWhile(Vec<Statement>, u8),
    /// Each round is progress.
    Forever(Vec<Statement>),
}

/// One step. Outside an atomic one, [`Place::Claimant`] means [`Place::Own`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    Load(Place),
    Store(Place, Operand),
    StoreRelease(Place, Operand),
    /// Exchanges the first value for the second. The register tells whether it did.
    CompareExchange(Place, u8, u8),
    /// Adds one, wrapping round. The register gets the old value.
    Increment(Place),
    WaitWhile(Place, u8),
    /// Sets the register to any value below this.
    Choose(u8),
    Fence,
    StoreFence,
    Atomic(Vec<Action>, Fairness),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Fairness {
    Weak,
    Strong,
}

/// Part of an atomic step.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Action {
    Get(Place),
    Set(Place, Operand),
    /// Sets the register to any value below this, which is at least 2.
    Pick(u8),
    /// Blocks the whole step if the register holds this.
    BlockOn(u8),
    /// Leaves the rest of the step out if the register holds this.
    ReturnOn(u8),
    /// Breaks the assertion if the register holds this.
    FailOn(u8),
    /// Makes the step optional if the register holds this.
    OptionalOn(u8),
    /// Reaches the witness that the register names.
    Reach,
    /// Stores the thread's id. The register tells whether it was there already.
    Claim,
    /// The register tells whether the claimant has a lower id. That breaks symmetry.
    CompareIds,
}

impl Program {
    /// A final state, with the declared symmetry sorted away.
    pub fn outcome(symmetric: usize, shared: Vec<u8>, mut own: Vec<u8>) -> String {
        own[..symmetric].sort_unstable();
        format!("{shared:?} {own:?}")
    }

    /// The threads from whose side `condition` is judged.
    pub fn viewers(&self, condition: &Condition) -> impl Iterator<Item = usize> + use<> {
        let only = condition.only;
        (0..self.threads.len()).filter(move |&thread| only.is_none_or(|only| only == thread))
    }
}
