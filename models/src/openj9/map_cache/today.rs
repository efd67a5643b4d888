//! The tables as upstream has them now, and when they are flushed.

use super::{
    MAP_HIT_IS_FRESH, MAP_TABLE_IS_INTACT, MapCache, MapCaching, NO_LEAKED_MAP_TABLE, Pace, chosen,
};
use crate::kernel::{Assembly, Running, Vm, slot};
use crate::openj9::core::{
    ClassAddress, Frame, Home, LoaderId, MethodVersion, OpenJ9, StackId, Version,
};
use crate::runtime::Chosen;
use crate::workload::{ClassId, ThreadId};
use std::collections::BTreeMap;
use vmrace_sim::sync::Monitors;
use vmrace_sim::{Actor, Cell, Cells, Piece, Tx, View, Witness, note, value};

/// The address of a bytecode. An old version's ROM class stays where it is until it is unloaded.
#[value]
#[derive(Copy, PartialOrd, Ord)]
struct Pc {
    class: ClassAddress,
    rom_class: Version,
    /// The place of the method within its class.
    offset: usize,
}

/// `localmapCache`. A map is known by the bytecodes that it was computed from.
#[value]
#[derive(Default)]
pub struct Table {
    maps: BTreeMap<Pc, MethodVersion>,
    /// An insertion, which may grow the table and move its entries, is half done.
    pub is_changing: bool,
}

/// The question that a walk has about one frame.
#[value]
#[derive(Copy)]
pub struct Query {
    pub loader: LoaderId,
    pc: Pc,
    pub bytecodes: MethodVersion,
}

/// A table pointer in a walker's local variable.
#[value]
#[derive(Copy)]
pub struct TablePointer {
    pub loader: LoaderId,
    /// Ghost truth: the table has been freed since the pointer was read.
    pub dangles: bool,
}

#[derive(Clone, Copy)]
pub struct Today {
    pub revision: Chosen<MapCaching>,
    is_on: bool,
    pub tables: Cells<LoaderId, Option<Table>>,
    pub mutexes: Monitors<LoaderId>,
    pub pointers: Cell<BTreeMap<ThreadId, TablePointer>>,
    /// Ghost truth: the bytecodes that a walk asked about, and those whose map it was given.
    wrong_hit: Cell<Option<(MethodVersion, MethodVersion)>>,
    pub intact: vmrace_sim::Property,
    finds_map: Piece,
    caches_map: Piece,
    hit: Witness,
    hit_on_unmounted_stack: Witness,
    flushed: Witness,
    pub computed_twice: Witness,
    pub flushed_during_walk: Witness,
}

#[slot]
impl MapCache for Today {
    /// That of `walkState->method`, which `jitWalkOSRFrame` leaves at the outermost method.
    fn loader_for(&self, _: &View, vm: &Vm<OpenJ9>, frame: Frame) -> LoaderId {
        vm.classes.loader_of(vm.class_of(frame.method))
    }

    fn look_up(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, stack: StackId, frame: Frame) {
        let Some(query) = self.query_for(tx, vm, frame) else {
            return;
        };
        let running = vm.stacks.running;
        if !self.search(tx, query) {
            self.insert(tx, query);
        } else if running.ids().all(|thread| tx.get(running.at(thread)) != stack) {
            tx.reach(self.hit_on_unmounted_stack);
        }
    }

    async fn walk(&self, me: &mut Actor, walker: Running<'_, OpenJ9>, pace: Pace) {
        self.walk_own_stack(me, walker, pace).await;
    }

    fn flush(&self, tx: &mut Tx, loader: LoaderId) {
        if !self.is_on || tx.replace(self.tables.at(loader), None).is_none() {
            return;
        }
        note!(tx, "frees the map cache of {loader}");
        tx.reach(self.flushed);
        tx.modify(self.pointers, |pointers| {
            for pointer in pointers.values_mut() {
                pointer.dangles |= pointer.loader == loader;
            }
        });
    }

    fn class_redefined(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) {
        chosen(vm).flush(tx, vm.classes.loader_of(class));
    }

    fn anonymous_class_unloaded(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, class: ClassId) {
        chosen(vm).flush(tx, vm.classes.loader_of(class));
    }

    fn loader_freed(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, loader: LoaderId) {
        chosen(vm).flush(tx, loader);
    }
}

impl Today {
    pub fn new(vm: &mut Assembly<OpenJ9>) -> Self {
        let [is_fresh, intact, no_leak] =
            [MAP_HIT_IS_FRESH, MAP_TABLE_IS_INTACT, NO_LEAKED_MAP_TABLE].map(|it| vm.property(it));
        let revision = vm.revision();
        let is_on = revision.peek() != MapCaching::Off || vm.is_replaced::<dyn MapCache>();
        let model = &mut *vm.model;
        Self {
            revision,
            is_on,
            tables: model.cells("map cache of", |_| None),
            mutexes: Monitors::new(model, "mapCacheMutex"),
            pointers: model.ghost_cell("table pointers", BTreeMap::new()),
            wrong_hit: model.ghost_cell("wrong map", None),
            intact,
            finds_map: model.risk(is_fresh, "finds a map in the cache"),
            caches_map: model.risk(no_leak, "caches a map"),
            hit: model.witness("map-hit"),
            hit_on_unmounted_stack: model.witness("map-hit-on-unmounted-stack"),
            flushed: model.witness("map-cache-flushed"),
            computed_twice: model.witness("map-computed-twice"),
            flushed_during_walk: model.witness("map-cache-flushed-during-walk"),
        }
    }

    /// What `getLocalsMap` asks the cache about `frame`, if anything.
    pub fn query_for(&self, view: &View, vm: &Vm<OpenJ9>, frame: Frame) -> Option<Query> {
        let bytecodes = frame.bytecodes.filter(|_| self.is_on)?;
        self.revision.is(view, MapCaching::On);
        let class = vm.class_of(bytecodes.method);
        let pc = Pc {
            class: vm.classes.address(view, class)?,
            rom_class: bytecodes.version,
            offset: vm.workload.names().methods_of(class).position(|it| it == bytecodes.method)?,
        };
        Some(Query { loader: chosen(vm).loader_for(view, vm, frame), pc, bytecodes })
    }

    /// The search in `checkCache`. It tells whether there was a hit.
    pub fn search(&self, tx: &mut Tx, query: Query) -> bool {
        let table = tx.peek(self.tables.at(query.loader)).as_ref();
        let Some(&map) = table.and_then(|table| table.maps.get(&query.pc)) else {
            return false;
        };
        let Query { loader, bytecodes, .. } = query;
        note!(tx, "finds a map for {bytecodes} in the cache of {loader}");
        tx.reach(self.hit);
        tx.uses(self.finds_map);
        if map != bytecodes {
            tx.set(self.wrong_hit, Some((bytecodes, map)));
        }
        true
    }

    /// The insertion in `updateCache`. It tells whether the key was new.
    pub fn insert(&self, tx: &mut Tx, query: Query) -> bool {
        let Query { loader, pc, bytecodes } = query;
        note!(tx, "caches the map of {bytecodes} in {loader}, under {}", pc.class);
        tx.uses(self.caches_map);
        tx.modify(self.tables.at(loader), |table| {
            let maps = &mut table.get_or_insert_default().maps;
            let is_new = !maps.contains_key(&pc);
            maps.entry(pc).or_insert(bytecodes);
            is_new
        })
    }

    pub fn declare_claims(self, vm: &mut Assembly<OpenJ9>) {
        let Self { tables, wrong_hit, .. } = self;
        vm.invariant(MAP_HIT_IS_FRESH, move |view, _| match view.get(wrong_hit) {
            Some((asked, given)) => {
                Err(format!("a frame of {asked} is walked with the cached map of {given}"))
            }
            None => Ok(()),
        });
        vm.invariant_for_each(
            NO_LEAKED_MAP_TABLE,
            tables.ids(),
            move |view, vm, loader| match view.peek(tables.at(loader)).is_some()
                && !vm.classes.exists(view, loader)
            {
                true => Err(format!("{loader} has been freed, and its map cache has not")),
                false => Ok(()),
            },
        );
        let no_leak = vm.property(NO_LEAKED_MAP_TABLE);
        let frees_loader = vm.model.risk(no_leak, "frees a loader");
        vm.hooks.loader_freed.add(move |tx, vm, _| {
            tx.uses(frees_loader);
            self.omit_dead_maps(tx, vm, |_| true);
            Ok(())
        });
        vm.hooks.class_unloaded.add(move |tx, vm, class| {
            if vm.classes.home(class).is_some_and(Home::dies_alone) {
                self.omit_dead_maps(tx, vm, |it| it == class);
            }
            Ok(())
        });
    }

    /// For a story: the tables that still have a map of an unloaded class which `is_meant`.
    fn omit_dead_maps(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, is_meant: impl Fn(ClassId) -> bool) {
        tx.omit(|view| {
            let is_dead = |map: &&MethodVersion| {
                is_meant(vm.class_of(map.method)) && vm.is_unloaded(view, map.method)
            };
            let omission = |loader| {
                let map =
                    view.peek(self.tables.at(loader)).as_ref()?.maps.values().find(is_dead)?;
                Some((
                    self.tables.at(loader),
                    format!("leaves the map of {map} in the cache of {loader}"),
                ))
            };
            self.tables.ids().filter_map(omission).collect()
        });
    }
}
