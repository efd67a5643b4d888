//! Families of random programs.

use proptest::collection::vec;
use proptest::prelude::*;

use super::program::{
    Action, Condition, Fairness, LOCKS, Memory, Op, Operand, Place, Program, Statement, Thread,
    VALUES,
};

type Block = Vec<Statement>;

fn value() -> impl Strategy<Value = u8> {
    0..VALUES
}

fn place() -> impl Strategy<Value = Place> {
    prop_oneof![
        3 => Just(Place::Shared(0)),
        6 => value().prop_map(Place::Shared),
        2 => Just(Place::Indexed),
        3 => Just(Place::Own),
        1 => Just(Place::Claimant),
    ]
}

fn operand() -> impl Strategy<Value = Operand> {
    prop_oneof![
        1 => Just(Operand::Constant(0)),
        4 => (1..VALUES).prop_map(Operand::Constant),
        2 => Just(Operand::Register),
    ]
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        6 => place().prop_map(Action::Get),
        6 => (place(), operand()).prop_map(|(place, operand)| Action::Set(place, operand)),
        2 => (2..=VALUES).prop_map(Action::Pick),
        2 => value().prop_map(Action::BlockOn),
        2 => value().prop_map(Action::ReturnOn),
        4 => (1..VALUES).prop_map(Action::FailOn),
        1 => value().prop_map(Action::OptionalOn),
        2 => Just(Action::Reach),
        2 => Just(Action::Claim),
    ]
}

/// Nothing blocks after an assertion, so that checking it does not change which steps there are.
fn actions() -> impl Strategy<Value = Vec<Action>> {
    vec(action(), 1..=4).prop_map(|mut actions| {
        let mut asserted = false;
        actions.retain(|action| {
            asserted |= matches!(action, Action::FailOn(_));
            !(asserted && matches!(action, Action::BlockOn(_)))
        });
        actions
    })
}

fn op() -> BoxedStrategy<Op> {
    let fairness = prop_oneof![Just(Fairness::Weak), Just(Fairness::Strong)];
    prop_oneof![
        4 => place().prop_map(Op::Load),
        5 => (place(), operand()).prop_map(|(place, operand)| Op::Store(place, operand)),
        1 => (place(), value(), value()).prop_map(|(at, old, new)| Op::CompareExchange(at, old, new)),
        2 => place().prop_map(Op::Increment),
        2 => (place(), value()).prop_map(|(place, value)| Op::WaitWhile(place, value)),
        1 => (2..=VALUES).prop_map(Op::Choose),
        6 => (actions(), fairness).prop_map(|(all, fairness)| Op::Atomic(all, fairness)),
    ]
    .boxed()
}

/// Mostly plain accesses to shared variables, and the fences between them.
fn weak_op() -> BoxedStrategy<Op> {
    let write = || (value().prop_map(Place::Shared), operand());
    prop_oneof![
        3 => value().prop_map(|variable| Op::Load(Place::Shared(variable))),
        4 => write().prop_map(|(place, operand)| Op::Store(place, operand)),
        1 => write().prop_map(|(place, operand)| Op::StoreRelease(place, operand)),
        1 => Just(Op::Fence),
        2 => Just(Op::StoreFence),
        2 => op(),
    ]
    .boxed()
}

/// `round_end` closes each round of an unbounded loop.
fn statement(op: BoxedStrategy<Op>, round_end: Option<Op>) -> impl Strategy<Value = Statement> {
    let step = op.clone().prop_map(Statement::Step);
    step.prop_recursive(2, 6, 2, move |inner| {
        let block = || vec(inner.clone(), 1..=2);
        let end = round_end.clone().map(Statement::Step);
        let round = || {
            let end = end.clone();
            block().prop_map(move |block| block.into_iter().chain(end.clone()).collect::<Block>())
        };
        prop_oneof![
            8 => (op.clone(), value(), block()).prop_map(|(op, value, then)| Statement::If(op, value, then)),
            10 => (0..LOCKS, block()).prop_map(|(lock, block)| Statement::Locked(lock, block)),
            3 => block().prop_map(Statement::Call),
            3 => block().prop_map(Statement::Forget),
            2 => block().prop_map(Statement::Twice),
            4 => (round(), 1..VALUES).prop_map(|(round, value)| Statement::DoWhile(round, value)),
            1 => round().prop_map(Statement::Forever),
        ]
    })
}

/// It ends by publishing its register, so that the outcome shows what it saw.
fn thread(body: impl Strategy<Value = Block>) -> impl Strategy<Value = Thread> {
    (body, prop::bool::weighted(0.2)).prop_map(|(mut body, daemon)| {
        body.push(Statement::Step(Op::Store(Place::Own, Operand::Register)));
        Thread { daemon, own: 0, body }
    })
}

fn plain_thread(statements: usize) -> impl Strategy<Value = Thread> {
    thread(vec(statement(op(), None), 1..=statements))
}

fn forbidden() -> impl Strategy<Value = Condition> {
    (place(), 1..VALUES, place(), value()).prop_map(|(first, set, second, value)| Condition {
        tests: vec![(first, set), (second, value)],
        only: None,
    })
}

fn pending() -> impl Strategy<Value = Condition> {
    (place(), value(), prop::option::of(0..2_usize))
        .prop_map(|(place, value, only)| Condition { tests: vec![(place, value)], only })
}

fn program(threads: impl Strategy<Value = Vec<Thread>>) -> impl Strategy<Value = Program> {
    (threads, forbidden()).prop_map(|(threads, forbidden)| Program {
        memory: Memory::Sc,
        threads,
        symmetric: 0,
        forbidden,
        pending: None,
    })
}

pub fn sequentially_consistent() -> impl Strategy<Value = Program> {
    program(prop_oneof![vec(plain_thread(3), 2), vec(plain_thread(2), 3)])
}

/// The first two are interchangeable.
pub fn four_threads() -> impl Strategy<Value = Program> {
    let threads = vec(plain_thread(3), 3).prop_map(|threads| [&threads[..1], &threads].concat());
    program(threads).prop_map(|program| Program { symmetric: 2, ..program })
}

/// Each thread stores to one variable and then accesses the other, which is where reordering shows,
/// with anything before, between and after. A loop fences each round, or its buffer has no bound.
pub fn with_store_buffers() -> impl Strategy<Value = Program> {
    let anything = || {
        let statement = prop_oneof![
            4 => weak_op().prop_map(Statement::Step),
            1 => statement(weak_op(), Some(Op::Fence)),
        ];
        prop::option::weighted(0.4, statement)
    };
    let side = |first, second| {
        let store = |variable, value| Op::Store(Place::Shared(variable), Operand::Constant(value));
        let access =
            prop_oneof![3 => Just(Op::Load(Place::Shared(second))), 1 => Just(store(second, 2))];
        thread((anything(), anything(), access, anything()).prop_map(
            move |(before, between, access, after)| {
                let [store, access] = [store(first, 1), access].map(|op| Some(Statement::Step(op)));
                [before, store, between, access, after].into_iter().flatten().collect()
            },
        ))
    };
    let memory = prop_oneof![Just(Memory::Tso), Just(Memory::Pso)];
    let program = program(vec![side(0, 1), side(1, 0)]);
    (program, memory, prop::option::weighted(0.3, pending()))
        .prop_map(|(program, memory, pending)| Program { memory, pending, ..program })
}

/// One thread owes a step, which it takes if the others, looping for ever, let it.
pub fn with_obligations() -> impl Strategy<Value = Program> {
    let looping =
        vec(statement(op(), None), 1..=2).prop_map(|round| vec![Statement::Forever(round)]);
    let threads =
        (plain_thread(2), vec(thread(looping), 1..=2)).prop_map(|(mut debtor, others)| {
            debtor.body.push(Statement::Step(Op::Store(Place::Own, Operand::Constant(1))));
            [vec![debtor], others].concat()
        });
    let debt = Condition { tests: vec![(Place::Own, 0)], only: Some(0) };
    (program(threads), prop_oneof![Just(debt), pending()])
        .prop_map(|(program, pending)| Program { pending: Some(pending), ..program })
}

/// A thread with a spin somewhere: on a load, on a compare-and-exchange, or with a back-off that
/// stores. It may do all that for ever.
fn spinning_thread() -> impl Strategy<Value = Thread> {
    let attempt = prop_oneof![
        place().prop_map(Op::Load),
        (place(), value(), value()).prop_map(|(at, old, new)| Op::CompareExchange(at, old, new)),
    ];
    let back_off = (place(), operand()).prop_map(|(place, operand)| Op::Store(place, operand));
    let spin = (prop::option::weighted(0.4, back_off), attempt, 0..2_u8).prop_map(
        |(back_off, attempt, again)| {
            let round = back_off.into_iter().chain([attempt]).map(Statement::Step);
            Statement::DoWhile(round.collect(), again)
        },
    );
    let other = || prop::option::weighted(0.7, statement(op(), None));
    thread((other(), spin, other(), prop::bool::weighted(0.25)).prop_map(
        |(before, spin, after, is_endless)| {
            let body = Vec::from_iter([before, Some(spin), after].into_iter().flatten());
            if is_endless { vec![Statement::Forever(body)] } else { body }
        },
    ))
}

/// A daemon on a timer, which can always step.
fn timer() -> impl Strategy<Value = Thread> {
    let tick = prop_oneof![Just(Op::Fence), place().prop_map(Op::Increment), op()];
    tick.prop_map(|tick| Thread {
        daemon: true,
        own: 0,
        body: vec![Statement::Forever(vec![Statement::Step(tick)])],
    })
}

/// Two threads of which one spins, and perhaps a timer.
pub fn with_spins() -> impl Strategy<Value = Program> {
    let other = prop_oneof![spinning_thread(), plain_thread(2)];
    let threads = (spinning_thread(), other, prop::option::of(timer()));
    program(threads.prop_map(|(one, other, timer)| [one, other].into_iter().chain(timer).collect()))
}

/// Copies of one thread, and perhaps one other.
pub fn symmetric() -> impl Strategy<Value = Program> {
    let threads = prop_oneof![
        plain_thread(3).prop_map(|copy| (2, vec![copy; 2])),
        plain_thread(2).prop_map(|copy| (3, vec![copy; 3])),
        spinning_thread().prop_map(|copy| (3, vec![copy; 3])),
        (spinning_thread(), timer()).prop_map(|(copy, timer)| (2, vec![copy.clone(), copy, timer])),
        (plain_thread(2), plain_thread(2))
            .prop_map(|(copy, other)| (2, vec![copy.clone(), copy, other])),
    ];
    (threads, forbidden(), prop::option::weighted(0.2, pending())).prop_map(
        |((symmetric, threads), forbidden, pending)| Program {
            memory: Memory::Sc,
            threads,
            symmetric,
            forbidden,
            pending: pending.map(|pending| Condition { only: None, ..pending }),
        },
    )
}

/// How a declaration of symmetry comes to be wrong.
#[derive(Clone, Debug)]
enum Flaw {
    ExtraStep(Op),
    InitialValue,
    Daemon,
    OneSidedInvariant,
    OrderedIds,
}

/// Threads that are declared interchangeable, and are not quite.
pub fn falsely_symmetric() -> impl Strategy<Value = Program> {
    let flaw = prop_oneof![
        2 => op().prop_map(Flaw::ExtraStep),
        1 => Just(Flaw::InitialValue),
        1 => Just(Flaw::Daemon),
        2 => Just(Flaw::OneSidedInvariant),
        2 => Just(Flaw::OrderedIds),
    ];
    (symmetric(), flaw, 0..2_usize, 0..3_usize).prop_map(|(mut program, flaw, odd, position)| {
        let insert = |thread: &mut Thread, op| {
            let position = position.min(thread.body.len() - 1);
            thread.body.insert(position, Statement::Step(op));
        };
        match flaw {
            Flaw::ExtraStep(op) => insert(&mut program.threads[odd], op),
            Flaw::InitialValue => program.threads[odd].own = 1,
            Flaw::Daemon => program.threads[odd].daemon ^= true,
            Flaw::OneSidedInvariant => {
                program.forbidden.only = Some(odd);
                program.forbidden.tests[0].0 = Place::Own;
            }
            Flaw::OrderedIds => {
                for thread in &mut program.threads {
                    insert(
                        thread,
                        Op::Atomic(vec![Action::CompareIds, Action::Reach], Fairness::Weak),
                    );
                    insert(thread, Op::Atomic(vec![Action::Claim], Fairness::Weak));
                }
            }
        }
        program
    })
}
