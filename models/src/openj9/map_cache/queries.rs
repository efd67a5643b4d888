//! Which maps a walk needs for a frame, and their keys.
//!
//! Upstream: `walkBytecodeFrame` and `walkMethodFrame` in `runtime/vm/swalk.c`.

use super::today::Today;
use super::{MapCaching, Pace, chosen};
use crate::kernel::{Running, Vm};
use crate::openj9::breakpoints::BreakpointedMethods;
use crate::openj9::core::{ClassAddress, Frame, LoaderId, MethodVersion, OpenJ9, StackId, Version};
use crate::workload::MethodId;
use vmrace_sim::{Actor, Tx, View, say, value};

pub struct WalkWithOperands;
pub struct EnterAndGrow(pub MethodId);

/// A loader has a table for each.
#[value]
#[derive(Copy)]
pub enum MapKind {
    /// `localmapCache`, by the address of a bytecode in the original method.
    Locals,
    /// `stackmapCache`, by the same.
    Operands,
    /// `argsbitsCache`, by the address of the ROM method.
    Arguments,
}

/// How the top frame of a stack stands.
#[value]
#[derive(Copy)]
pub enum Stage {
    /// At a bytecode, with no operands.
    Plain,
    WithOperands,
    /// A method frame: the arguments have been pushed, and there is no bytecode frame yet.
    Entering,
}

/// The address of a bytecode. An old version's ROM class stays where it is until it is unloaded.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub struct Pc {
    pub class: ClassAddress,
    rom_class: Version,
    /// The place of the method within its class.
    offset: usize,
}

/// A question that a walk has about one frame.
#[value]
#[derive(Copy)]
pub struct Query {
    pub loader: LoaderId,
    pub kind: MapKind,
    pub pc: Pc,
    pub bytecodes: MethodVersion,
}

impl Today {
    /// What a walk asks about `frame`. `top_of` is the stack, if the frame is its newest.
    pub fn queries(
        &self,
        view: &View,
        vm: &Vm<OpenJ9>,
        frame: Frame,
        top_of: Option<StackId>,
    ) -> Vec<Query> {
        let stage = self.stages.zip(top_of).map(|(stages, stack)| view.get(stages.at(stack)));
        let kinds: &[MapKind] = match stage {
            None | Some(Stage::Plain) => &[MapKind::Locals],
            Some(Stage::WithOperands) => &[MapKind::Locals, MapKind::Operands],
            Some(Stage::Entering) => &[MapKind::Arguments],
        };
        kinds.iter().filter_map(|&kind| self.query(view, vm, frame, kind)).collect()
    }

    fn query(&self, view: &View, vm: &Vm<OpenJ9>, frame: Frame, kind: MapKind) -> Option<Query> {
        let bytecodes = frame.bytecodes?;
        self.revision.is(view, MapCaching::On);
        let class = vm.class_of(bytecodes.method);
        let original = Pc {
            class: vm.classes.address(view, class)?,
            rom_class: bytecodes.version,
            offset: vm.workload.names().methods_of(class).position(|it| it == bytecodes.method)?,
        };
        // Only `walkBytecodeFrame` calls `getOriginalROMMethod`.
        let copy = (vm.find::<dyn BreakpointedMethods>().filter(|_| kind == MapKind::Arguments))
            .and_then(|breakpoints| breakpoints.copy_of(view, vm, bytecodes))
            .filter(|_| !self.revision.is(view, MapCaching::ProposedOriginalMethod));
        let pc = copy.map_or(original, |class| Pc { class, rom_class: Version::FIRST, offset: 0 });
        Some(Query { loader: chosen(vm).loader_for(view, vm, frame), kind, pc, bytecodes })
    }

    pub async fn walk_with_operands(&self, me: &mut Actor, on: Running<'_, OpenJ9>) {
        on.step(me, "pushes operands", |tx| {
            self.set_stage(tx, on, Stage::WithOperands);
            Ok(())
        })
        .await;
        self.walk_and_go_on(me, on).await;
    }

    /// The interpreter's stack check fails, and it builds a method frame for `growJavaStack`.
    pub async fn enter_and_grow(&self, me: &mut Actor, on: Running<'_, OpenJ9>, method: MethodId) {
        on.step(me, "builds a method frame", |tx| {
            say!(tx, "pushes the arguments of {method}, and must grow its stack");
            on.vm.use_class(tx, on.vm.class_of(method))?;
            let bytecodes = Some(on.vm.newest(tx, method));
            let frame = Frame { method, body: None, local: None, bytecodes };
            tx.modify(on.frames(tx), |frames| frames.push(frame));
            self.set_stage(tx, on, Stage::Entering);
            Ok(())
        })
        .await;
        self.walk_and_go_on(me, on).await;
    }

    async fn walk_and_go_on(&self, me: &mut Actor, on: Running<'_, OpenJ9>) {
        chosen(on.vm).walk(me, on, Pace::Unbroken).await;
        on.step(me, "goes on interpreting", |tx| {
            self.set_stage(tx, on, Stage::Plain);
            Ok(())
        })
        .await;
    }

    fn set_stage(&self, tx: &mut Tx, on: Running<'_, OpenJ9>, stage: Stage) {
        let stages = self.stages.expect("they are kept if a script needs them");
        tx.set(stages.at(StackId::of(on.thread)), stage);
    }
}
