use super::*;
use crate::kernel::ThreadOp;
use crate::runtime::InputError;
use std::collections::BTreeSet;
use vmrace_sim::ModelBuilder;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Frame(FrameOp),
    Thread(ThreadOp),
    Gc(Collection),
    Redefine(Redefine),
    Handle(HandleOp),
}

const YIELD: Op = Op::Thread(ThreadOp::Yield);

fn compile(groups: &[ThreadGroup]) -> Result<Workload<Op>, InputError> {
    (Language::empty().with_module(Op::Frame, FrameOp::operations()))
        .with_module(Op::Thread, ThreadOp::operations())
        .with_module(Op::Gc, Collection::operations())
        .with_module(Op::Redefine, [Redefine::operation()])
        .with_module(Op::Handle, HandleOp::operations())
        .compile(groups, &mut ModelBuilder::new())
}

fn script(statements: impl IntoIterator<Item: Into<Statement>>) -> Script<Op> {
    let mut workload = compile(&[ThreadGroup::virtual_thread(statements)]).unwrap();
    workload.groups.remove(0).script
}

/// The place and the cause of a script's refusal.
fn refusal(statements: impl IntoIterator<Item: Into<Statement>>) -> String {
    let error = compile(&[ThreadGroup::platform(statements)]).err().unwrap();
    format!("{}: {}", error.location, error.message)
}

/// Every way through a script, with a letter per operation, cut off after `fuel` of them.
fn ways(script: &Script<Op>, from: Position, fuel: usize) -> BTreeSet<String> {
    match script.at(from) {
        Next::End => [String::new()].into(),
        Next::Run(..) if fuel == 0 => ["…".to_owned()].into(),
        Next::Run(_, then) => {
            let letter = script.instruction_at(from).unwrap().syntax[..1].to_uppercase();
            let rest = ways(script, then, fuel - 1);
            rest.iter().map(|rest| format!("{letter}{rest}")).collect()
        }
        Next::Choose(all) => all.iter().flat_map(|&it| ways(script, it, fuel)).collect(),
    }
}

fn all_ways(statements: impl IntoIterator<Item: Into<Statement>>) -> Vec<String> {
    let script = script(statements);
    ways(&script, script.start(), 6).into_iter().collect()
}

#[test]
fn frames_left_at_the_end_return_on_every_branch() {
    let choice = Statement::any(["call A.m", "yield"]);
    assert_eq!(all_ways([Statement::repeat(2, [choice])]), ["CCRR", "CYR", "YCR", "YY"]);
}

#[test]
fn an_alternative_may_be_a_sequence_or_nothing() {
    let both = Statement::Sequence(vec!["yield".into(), "gc global".into()]);
    assert_eq!(all_ways([Statement::any([both, Statement::Sequence(vec![])])]), ["", "YG"]);
}

#[test]
fn forever_comes_back_to_its_first_statement() {
    let rounds = Statement::forever(["call A.m", "return"]);
    assert_eq!(all_ways(["yield".into(), rounds]), ["YCRCRC…"]);
}

#[test]
fn keywords_ignore_case_and_spacing() {
    assert_eq!(all_ways(["  Resolve  A.m\tAS h ", "GC Global"]), ["RG"]);
}

#[test]
fn most_runs_takes_the_worst_branch_and_gives_up_in_a_loop() {
    let twice = Statement::repeat(2, ["gc global"]);
    let worst = Statement::repeat(3, [Statement::any([twice, "gc scavenge".into()])]);
    let script = script([worst, Statement::forever(["yield"])]);
    assert_eq!(script.most_runs(|op| matches!(op, Op::Gc(_))), Some(6));
    assert_eq!(script.most_runs(|op| *op == YIELD), None);
}

#[test]
fn a_mistake_on_one_branch_is_refused() {
    let maybe = |operation| Statement::any([operation, "gc global"]);
    assert_eq!(
        refusal([maybe("call A.m"), "return".into()]),
        "threads[0].run[1]: `return` without a frame"
    );
    assert_eq!(
        refusal([maybe("resolve A.m as h"), "invoke h".into()]),
        "threads[0].run[1]: the handle `h` is not held here"
    );
}

#[test]
fn a_mistake_in_a_later_round_is_refused() {
    let resolve = || Statement::from("resolve A.m as h");
    assert_eq!(
        refusal([resolve(), Statement::repeat(2, ["drop h"])]),
        "threads[0].run[1].run[0]: the handle `h` is not held here"
    );
    assert_eq!(
        refusal([resolve(), Statement::forever(["drop h"])]),
        "threads[0].run[1]: a round of this `forever` drops a handle that it began with"
    );
    assert_eq!(
        refusal([Statement::forever(["call A.m"])]),
        "threads[0].run[0]: each round of a `forever` must `return` as often as it calls"
    );
}

#[test]
fn names_that_differ_only_in_case_are_refused() {
    assert_eq!(
        refusal(["call A.m", "redefine a"]),
        "threads[0].run[1]: `a` and `A` differ only in letter case"
    );
}

#[test]
fn nested_empty_repeats_use_up_the_allowance() {
    let nothing = Statement::repeat(usize::MAX, Vec::<Statement>::new());
    assert_eq!(
        refusal([Statement::repeat(usize::MAX, [nothing])]),
        "threads[0].run[0].run[0]: the scripts are past the limit of 1000000 statements"
    );
}

#[test]
fn threads_are_numbered_by_kind_or_name_and_get_a_carrier() {
    let idle = || ThreadGroup::virtual_thread(["yield"]);
    let groups = [idle().times(2), idle().named("w").times(2), idle(), idle().named("x")];
    let workload = compile(&groups).unwrap();
    let names: Vec<_> = workload.threads().map(|thread| thread.name).collect();
    assert_eq!(names, ["virtual-1", "virtual-2", "w-1", "w-2", "virtual-3", "x", "carrier-1"]);
    assert!(workload.threads().all(|it| workload.group_of(it.id).id == it.group.id));
}

#[test]
fn some_carrier_must_serve_on_every_branch() {
    let refusal = |script: Vec<Statement>| {
        let groups = [ThreadGroup::carrier(script), ThreadGroup::virtual_thread(["yield"])];
        compile(&groups).err().map(|error| error.message)
    };
    let unserved = Some("no carrier runs the virtual threads".to_owned());
    let maybe = |statement: Statement| Statement::any([statement, "gc global".into()]);
    let endless = Statement::forever(["gc global"]);
    assert_eq!(refusal(vec![maybe("serve".into())]), unserved);
    assert_eq!(refusal(vec![maybe(endless), "serve".into()]), unserved);
    assert_eq!(refusal(vec![maybe("serve".into()), "serve".into()]), None);
    assert_eq!(refusal(vec![Statement::any(["serve", "serve"])]), None);
}

#[test]
fn an_operation_always_repeats_only_if_no_branch_escapes_it() {
    let always_yields = |statement| script([statement]).always_repeats(|op| *op == YIELD);
    let endless = |operation| Statement::forever([operation]);
    assert!(always_yields(Statement::forever([Statement::any(["gc global", "yield"])])));
    assert!(always_yields(Statement::forever(["yield", "gc global"])));
    assert!(!always_yields(Statement::any([endless("yield"), "yield".into()])));
    assert!(!always_yields(Statement::any([endless("yield"), endless("gc global")])));
}
