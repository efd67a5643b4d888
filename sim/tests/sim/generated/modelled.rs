//! A program as a model, written as a protocol's author would write it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use vmrace_sim::sync::Monitor;
use vmrace_sim::{
    Actor, Cell, Cells, Flow, Id, Member, MemoryModel, Model, ModelBuilder, Obligation, Property,
    StepResult, Steps, Tx, View, Witness, ensure, id,
};

use super::program::{
    ASSERTION, Action, Condition, Fairness, INVARIANT, LOCKS, Memory, Op, Operand, PROGRESS, Place,
    Program, Statement, VALUES,
};

id!(ThreadId);

/// The variables, as one thread sees them.
#[derive(Clone, Copy)]
struct Scope {
    thread: ThreadId,
    shared: [Cell<u8>; VALUES as usize],
    own: Cells<ThreadId, u8>,
    claimant: Cell<Option<ThreadId>>,
    locks: [Monitor; LOCKS as usize],
    witnesses: [Witness; VALUES as usize],
    assertion: Property,
}

pub fn model(program: &Program) -> Model {
    let mut model = ModelBuilder::with_memory(match program.memory {
        Memory::Sc => MemoryModel::Sc,
        Memory::Tso => MemoryModel::Tso,
        Memory::Pso => MemoryModel::Pso,
    });
    let first = Scope::declare(&mut model, program);
    let scope = |thread| first.of(ThreadId::new(thread));
    let mut members = Vec::new();
    for (index, thread) in program.threads.iter().enumerate() {
        let (name, scope, body) = (format!("actor-{index}"), scope(index), thread.body.clone());
        let run = async move |me: &mut Actor| _ = scope.block(me, &body, 0).await;
        let actor = if thread.daemon { model.daemon(name, run) } else { model.actor(name, run) };
        members.push(Member::of(actor).and(scope.thread));
    }
    model.symmetric(members.into_iter().take(program.symmetric));
    let invariant = model.property(INVARIANT);
    for scope in program.viewers(&program.forbidden).map(scope) {
        let forbidden = program.forbidden.clone();
        model.invariant(invariant, move |view| {
            if scope.holds(view, &forbidden) { Err("it holds".to_owned()) } else { Ok(()) }
        });
    }
    if let Some(pending) = &program.pending {
        let progress = model.property(PROGRESS);
        for scope in program.viewers(pending).map(scope) {
            let pending = pending.clone();
            model.leads_to(progress, "it holds for ever", move |view| {
                Obligation::pending_if(scope.holds(view, &pending))
            });
        }
    }
    let symmetric = program.symmetric;
    model.observe(move |view| {
        let own = first.own.ids().map(|thread| view.get(first.own.at(thread)));
        Program::outcome(symmetric, first.shared.map(|cell| view.get(cell)).into(), own.collect())
    });
    model.build()
}

/// The checker tells steps apart by line and label, and all these share a line.
fn label(actions: &[Action], fairness: Fairness) -> &'static str {
    static LABELS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let (text, mut labels) = (format!("{actions:?} {fairness:?}"), LABELS.lock().unwrap());
    labels.get(text.as_str()).copied().unwrap_or_else(|| {
        let label = &*text.leak();
        labels.insert(label);
        label
    })
}

fn evaluate(operand: Operand, register: u8) -> u8 {
    match operand {
        Operand::Constant(value) => value,
        Operand::Register => register,
    }
}

impl Scope {
    fn declare(model: &mut ModelBuilder, program: &Program) -> Self {
        for index in 0..program.threads.len() {
            model.id::<ThreadId>(format!("thread-{index}"));
        }
        Self {
            thread: ThreadId::new(0),
            shared: ["x", "y", "z"].map(|name| model.cell(name, 0)),
            own: model.cells("own", |thread: ThreadId| program.threads[thread.index()].own),
            claimant: model.cell("claimant", None),
            locks: ["first lock", "second lock"].map(|name| Monitor::new(model, name)),
            witnesses: ["0", "1", "2"].map(|name| model.witness(name)),
            assertion: model.property(ASSERTION),
        }
    }

    fn of(self, thread: ThreadId) -> Self {
        Self { thread, ..self }
    }

    fn cell(self, place: Place, register: u8) -> Cell<u8> {
        match place {
            Place::Shared(variable) => self.shared[usize::from(variable)],
            Place::Indexed => self.shared[usize::from(register)],
            Place::Own | Place::Claimant => self.own.at(self.thread),
        }
    }

    fn cell_in(self, view: &View, place: Place, register: u8) -> Cell<u8> {
        match place {
            Place::Claimant => self.own.at(view.get(self.claimant).unwrap_or(self.thread)),
            _ => self.cell(place, register),
        }
    }

    fn holds(self, view: &View, condition: &Condition) -> bool {
        condition.tests.iter().all(|&(place, value)| {
            let register = if place == Place::Indexed { view.get(self.shared[0]) } else { 0 };
            view.get(self.cell_in(view, place, register)) == value
        })
    }

    fn block<'a>(
        self,
        me: &'a mut Actor,
        block: &'a [Statement],
        mut register: u8,
    ) -> Steps<'a, u8> {
        Box::pin(async move {
            for statement in block {
                register = self.statement(me, statement, register).await;
            }
            register
        })
    }

    async fn statement(self, me: &mut Actor, statement: &Statement, register: u8) -> u8 {
        match statement {
            Statement::Step(op) => self.step(me, op, register).await,
            Statement::If(op, value, then) => match self.step(me, op, register).await {
                register if register == *value => self.block(me, then, register).await,
                register => register,
            },
            Statement::Locked(lock, block) => {
                let lock = self.locks[usize::from(*lock)];
                lock.enter(me).await;
                let register = self.block(me, block, register).await;
                lock.exit(me).await;
                register
            }
            Statement::Call(block) => {
                me.call(async |me| self.block(me, block, register).await).await
            }
            Statement::Forget(block) => {
                me.call(async |me| _ = self.block(me, block, register).await).await;
                0
            }
            Statement::Twice(block) => {
                me.repeat((false, register), async |me, (last, register)| {
                    let register = self.block(me, block, register).await;
                    if last { Flow::Break(register) } else { Flow::Continue((true, register)) }
                })
                .await
            }
            Statement::DoWhile(block, value) => {
                me.repeat(register, async |me, register| {
                    match self.block(me, block, register).await {
                        register if register == *value => Flow::Continue(register),
                        register => Flow::Break(register),
                    }
                })
                .await
            }
            Statement::Forever(block) => {
                me.forever(async |me| _ = self.block(me, block, 0).await).await;
                unreachable!("it has no end")
            }
        }
    }

    async fn step(self, me: &mut Actor, op: &Op, register: u8) -> u8 {
        let cell = |place| self.cell(place, register);
        match *op {
            Op::Load(place) => return cell(place).load(me).await,
            Op::Store(place, operand) => cell(place).store(me, evaluate(operand, register)).await,
            Op::StoreRelease(place, operand) => {
                cell(place).store_release(me, evaluate(operand, register)).await;
            }
            Op::CompareExchange(place, old, new) => {
                return cell(place).compare_exchange(me, old, new).await.is_ok().into();
            }
            Op::Increment(place) => return cell(place).update(me, |old| (old + 1) % VALUES).await,
            Op::WaitWhile(place, value) => cell(place).wait_until(me, |&now| now != value).await,
            Op::Choose(below) => return me.choose("chooses", &Vec::from_iter(0..below)).await,
            Op::Fence => me.fence().await,
            Op::StoreFence => me.store_fence().await,
            Op::Atomic(ref actions, fairness) => {
                let step =
                    me.atomic(label(actions, fairness), |tx| self.act(tx, actions, register));
                return if fairness == Fairness::Strong { step.fair() } else { step }.await;
            }
        }
        register
    }

    fn act(self, tx: &mut Tx, actions: &[Action], mut register: u8) -> StepResult<u8> {
        for &action in actions {
            match action {
                Action::Get(place) => register = tx.get(self.cell_in(tx, place, register)),
                Action::Set(place, operand) => {
                    tx.set(self.cell_in(tx, place, register), evaluate(operand, register));
                }
                Action::Pick(below) => register = tx.choose(&Vec::from_iter(0..below))?,
                Action::BlockOn(value) => tx.require(register != value, "another value")?,
                Action::ReturnOn(value) if register == value => break,
                Action::ReturnOn(_) => {}
                Action::FailOn(value) => {
                    ensure!(tx, self.assertion, register != value, "it is {value}");
                }
                Action::OptionalOn(value) if register == value => tx.optional(),
                Action::OptionalOn(_) => {}
                Action::Reach => tx.reach(self.witnesses[usize::from(register)]),
                Action::Claim => {
                    let me = Some(self.thread);
                    register = (tx.replace(self.claimant, me) == me).into();
                }
                Action::CompareIds => {
                    register =
                        tx.get(self.claimant).is_some_and(|other| other < self.thread).into();
                }
            }
        }
        Ok(register)
    }
}
