//! What scripts can do with classes, beyond the core operations.

use vmrace_sim::Actor;

use super::loaders::{ClassKind, Home, LoaderId, Loaders};
use super::member_names::{FieldId, Handle};
use super::stack_walks::Pace;
use crate::openj9::operations::Op;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::runtime::InputError;
use crate::workload::{
    ClassId, CoreOp, FrameUse, HandleId, Language, MethodId, Operation, ThreadKind, Workload,
};

/// The most objects that one thread retains.
const RETAINED_MAX: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassOp {
    Load(ClassId, Home),
    Forget(ClassId),
    Share(HandleId, FieldId),
    Fetch(FieldId, HandleId),
    Clear(FieldId),
    Retain(usize),
    Compile(MethodId),
    Interpret(MethodId),
    Decompile(MethodId),
    Walk(Pace),
}

pub fn add_operations(language: Language<Op>) -> Language<Op> {
    (language.predefine::<LoaderId>(LoaderId::BOOT_NAME))
        .with_module(Op::Class, loading_operations())
        .with_module(Op::Class, heap_operations())
        .with_module(Op::Class, code_operations())
}

fn loading_operations() -> [Operation<ClassOp>; 5] {
    let load = |syntax, description, kind| {
        Operation::new(syntax, description, move |words| {
            let (class, loader) = (words.class()?, words.name()?);
            Ok(ClassOp::Load(class, Home { loader, kind }))
        })
    };
    [
        load(
            "load <class> in <loader>",
            "Load a class, and hold on to it. It dies with its loader.",
            ClassKind::Ordinary,
        ),
        load(
            "load anonymous <class> in <loader>",
            "Load an anonymous class whose host is in that loader. It can die alone.",
            ClassKind::Anonymous,
        ),
        load(
            "load hidden <class> in <loader>",
            "Load a hidden class whose host is in that loader. It can die alone.",
            ClassKind::Hidden,
        ),
        load(
            "load strong hidden <class> in <loader>",
            "Load a hidden class that dies with its loader.",
            ClassKind::StrongHidden,
        ),
        Operation::new("forget <class>", "Let go of a loaded class.", |words| {
            Ok(ClassOp::Forget(words.class()?))
        }),
    ]
}

fn heap_operations() -> [Operation<ClassOp>; 4] {
    [
        Operation::new(
            "share <handle> as <field>",
            "Store a handle in a static field, for other threads.",
            |words| Ok(ClassOp::Share(words.handle()?, words.name()?)),
        ),
        Operation::new(
            "fetch <field> as <handle>",
            "Load whatever a static field holds, which may be null.",
            |words| Ok(ClassOp::Fetch(words.name()?, words.new_handle()?)),
        ),
        Operation::new("clear <field>", "Set a static field to null.", |words| {
            Ok(ClassOp::Clear(words.name()?))
        }),
        Operation::new(
            "retain <count> objects",
            "Keep that many ordinary objects alive from now on.",
            |words| Ok(ClassOp::Retain(words.number(1..=RETAINED_MAX)?)),
        ),
    ]
}

fn code_operations() -> [Operation<ClassOp>; 5] {
    [
        Operation::new(
            "compile <method>",
            "Recompile step by step and without VM access, as a compiler thread does.",
            |words| Ok(ClassOp::Compile(words.method()?)),
        )
        .only(&[ThreadKind::Platform]),
        Operation::new(
            "interpret <method>",
            "Push an interpreted frame, whose slots a walk maps from the bytecodes.",
            |words| Ok(ClassOp::Interpret(words.method()?)),
        )
        .frames(FrameUse::Pushes),
        Operation::new(
            "decompile inlined <method>",
            "Give the top frame an OSR buffer that holds a frame of a method inlined in it.",
            |words| Ok(ClassOp::Decompile(words.method()?)),
        )
        .frames(FrameUse::NeedsOne),
        Operation::new(
            "walk",
            "Walk the slots of the thread's own stack, as growing it does.",
            |_| Ok(ClassOp::Walk(Pace::Unbroken)),
        ),
        Operation::new(
            "walk resumed",
            "Walk it a frame at a time with Java code in between, as StackWalker does.",
            |_| Ok(ClassOp::Walk(Pace::Resumed)),
        ),
    ]
}

/// Refuses what upstream would, and names that are more likely slips than meant.
pub(super) fn refuse_misuse(workload: &Workload<Op>, loaders: &Loaders) -> Result<(), InputError> {
    let names = workload.names();
    let is_shared =
        |field| workload.uses(|op| matches!(op, Op::Class(ClassOp::Share(_, to)) if *to == field));
    for (op, place) in workload.operations() {
        let error = match *op {
            Op::Class(ClassOp::Forget(class)) if !loaders.is_transient(class) => {
                InputError::new(format!("no script loads `{}`", names.name(class)))
                    .help("a class stays for good unless a `load` names it")
            }
            Op::Core(CoreOp::Redefine(class)) if !loaders.is_modifiable(class) => {
                InputError::new(format!("`{}` cannot be redefined", names.name(class)))
                    .help("JVMTI refuses hidden and anonymous classes")
            }
            Op::Class(ClassOp::Fetch(field, _) | ClassOp::Clear(field)) if !is_shared(field) => {
                InputError::new(format!("no script shares a handle as `{}`", names.name(field)))
                    .help("the field would always be null")
            }
            _ => continue,
        };
        return Err(error.at(place.clone()));
    }
    Ok(())
}

impl Vm {
    pub async fn perform_on_classes(&self, me: &mut Actor, mutator: Mutator, op: ClassOp) {
        let (own, shared) = (|handle| self.handle(mutator, handle), Handle::of_field);
        match op {
            ClassOp::Load(class, _) => self.load(me, mutator, class).await,
            ClassOp::Forget(class) => self.forget(me, mutator, class).await,
            ClassOp::Share(from, to) => self.assign(me, mutator, own(from), shared(to)).await,
            ClassOp::Fetch(from, to) => self.assign(me, mutator, shared(from), own(to)).await,
            ClassOp::Clear(field) => self.clear_handle(me, mutator, shared(field)).await,
            ClassOp::Retain(count) => self.retain(me, mutator, count).await,
            ClassOp::Compile(method) => self.compile(me, mutator, method).await,
            ClassOp::Interpret(method) => self.interpret(me, mutator, method).await,
            ClassOp::Decompile(method) => self.decompile_inlined(me, mutator, method).await,
            ClassOp::Walk(pace) => self.walk_own_stack(me, mutator, pace).await,
        }
    }
}
