//! The tables as upstream has them now, and when they are flushed.

use super::queries::{EnterAndGrow, MapKind, Pc, Query, Stage, WalkWithOperands};
use super::{
    MAP_HIT_IS_FRESH, MAP_TABLE_IS_INTACT, MapCache, MapCaching, NO_LEAKED_MAP_TABLE, Pace, chosen,
};
use crate::kernel::{Assembly, Op, Running, Vm, slot};
use crate::openj9::core::{Frame, FrameScan, Home, LoaderId, MethodVersion, OpenJ9, StackId};
use crate::runtime::Chosen;
use crate::workload::{ClassId, ThreadId};
use std::collections::BTreeMap;
use vmrace_sim::sync::Monitors;
use vmrace_sim::{Actor, Cell, Cells, Counter, Piece, Tx, View, Witness, note, value};

/// One of a loader's tables. A map is known by the bytecodes that it was computed from.
#[value]
#[derive(Default)]
pub struct Table {
    maps: BTreeMap<Pc, MethodVersion>,
    /// An insertion, which may grow the table and move its entries, is half done.
    pub is_changing: bool,
}

/// A table pointer in a walker's local variable.
#[value]
#[derive(Copy)]
pub struct TablePointer {
    pub loader: LoaderId,
    /// Ghost truth: the table has been freed since the pointer was read.
    pub dangles: bool,
}

type Tables = Cells<LoaderId, Option<Table>>;

#[derive(Clone, Copy)]
pub struct Today {
    pub revision: Chosen<MapCaching>,
    pub is_on: bool,
    pub locals: Tables,
    /// These three are kept only if a script has a use for them.
    operands: Option<Tables>,
    arguments: Option<Tables>,
    pub stages: Option<Cells<StackId, Stage>>,
    pub mutexes: Monitors<LoaderId>,
    pub pointers: Cell<BTreeMap<ThreadId, TablePointer>>,
    /// Ghost truth: the bytecodes that a walk asked about, and those whose map it was given.
    wrong_hit: Cell<Option<(MethodVersion, MethodVersion)>>,
    pub intact: vmrace_sim::Property,
    finds_map: Piece,
    caches_map: Piece,
    maps_computed: Counter,
    bytecodes_read: Counter,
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

    fn look_up(&self, tx: &mut Tx, vm: &Vm<OpenJ9>, scan: FrameScan) {
        let running = vm.stacks.running;
        for query in self.queries(tx, vm, scan.frame, scan.is_top.then_some(scan.stack)) {
            if !self.search(tx, query) {
                if self.compute(tx, query) {
                    self.insert(tx, query);
                }
            } else if running.ids().all(|thread| tx.get(running.at(thread)) != scan.stack) {
                tx.reach(self.hit_on_unmounted_stack);
            }
        }
    }

    async fn walk(&self, me: &mut Actor, walker: Running<'_, OpenJ9>, pace: Pace) {
        self.walk_own_stack(me, walker, pace).await;
    }

    fn flush(&self, tx: &mut Tx, loader: LoaderId) {
        let freed = self.tables_of(loader).filter_map(|table| tx.replace(table, None));
        if !self.is_on || freed.count() == 0 {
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
        let pushes = vm.workload.uses(Op::is::<WalkWithOperands>);
        let enters = vm.workload.uses(Op::is::<EnterAndGrow>);
        let model = &mut *vm.model;
        Self {
            revision,
            is_on,
            locals: model.cells("map cache of", |_| None),
            operands: pushes.then(|| model.cells("stackmapCache of", |_| None)),
            arguments: enters.then(|| model.cells("argsbitsCache of", |_| None)),
            stages: (pushes || enters).then(|| model.cells("top frame of", |_| Stage::Plain)),
            maps_computed: model.counter("maps-computed"),
            bytecodes_read: model.counter("bytecodes-read"),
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

    /// The table that `query` is for.
    pub fn table(&self, query: Query) -> Cell<Option<Table>> {
        let tables = match query.kind {
            MapKind::Locals => Some(self.locals),
            MapKind::Operands => self.operands,
            MapKind::Arguments => self.arguments,
        };
        tables.expect("it is kept if a script needs it").at(query.loader)
    }

    fn tables_of(&self, loader: LoaderId) -> impl Iterator<Item = Cell<Option<Table>>> + use<> {
        let kept = [Some(self.locals), self.operands, self.arguments].into_iter().flatten();
        kept.map(move |tables| tables.at(loader))
    }

    /// Runs a mapper, and tells whether its map is to be cached. That takes an answer of zero, and
    /// the operands' mapper answers how many there are.
    pub fn compute(&self, tx: &mut Tx, query: Query) -> bool {
        tx.count(self.maps_computed, 1);
        // The arguments' mapper reads only the signature.
        tx.count(self.bytecodes_read, usize::from(query.kind != MapKind::Arguments));
        self.is_on && query.kind != MapKind::Operands
    }

    /// The search in `checkCache`. It tells whether there was a hit.
    pub fn search(&self, tx: &mut Tx, query: Query) -> bool {
        let table = tx.peek(self.table(query)).as_ref();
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
        let Query { loader, pc, bytecodes, .. } = query;
        note!(tx, "caches the map of {bytecodes} in {loader}, under {}", pc.class);
        tx.uses(self.caches_map);
        tx.modify(self.table(query), |table| {
            let maps = &mut table.get_or_insert_default().maps;
            let is_new = !maps.contains_key(&pc);
            maps.entry(pc).or_insert(bytecodes);
            is_new
        })
    }

    pub fn declare_claims(self, vm: &mut Assembly<OpenJ9>) {
        let Self { locals, wrong_hit, .. } = self;
        vm.invariant(MAP_HIT_IS_FRESH, move |view, _| match view.get(wrong_hit) {
            Some((asked, given)) => {
                Err(format!("a frame of {asked} is walked with the cached map of {given}"))
            }
            None => Ok(()),
        });
        vm.invariant_for_each(
            NO_LEAKED_MAP_TABLE,
            locals.ids(),
            move |view, vm, loader| match self.tables_of(loader).any(|it| view.peek(it).is_some())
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
            let omission = |(loader, table): (LoaderId, Cell<Option<Table>>)| {
                let map = view.peek(table).as_ref()?.maps.values().find(is_dead)?;
                Some((table, format!("leaves the map of {map} in the cache of {loader}")))
            };
            let tables = |loader| self.tables_of(loader).map(move |table| (loader, table));
            self.locals.ids().flat_map(tables).filter_map(omission).collect()
        });
    }
}
