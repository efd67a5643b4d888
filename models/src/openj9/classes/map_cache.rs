//! The stack-walk map cache (`-XX:+CacheMaps`, PR 21972): its tables, and when they are flushed.
//!
//! A key is the address of a bytecode, and says nothing of the class that is there. An entry is
//! right only because it goes before the memory of its class can be used again.

use std::collections::BTreeMap;
use std::sync::Arc;

use vmrace_sim::sync::Monitors;
use vmrace_sim::{Cell, Cells, ModelBuilder, Property, Tx, View, Witness, note, value};

use super::loaders::{ClassAddress, LoaderId};
use super::properties::{MAP_HIT_IS_FRESH, MAP_TABLE_IS_INTACT, NO_LEAKED_MAP_TABLE};
use super::{MethodVersion, Version};
use crate::openj9::roster::StackId;
use crate::openj9::stacks::Frame;
use crate::openj9::vm::Vm;
use crate::protocol;
use crate::runtime::Revisions;
use crate::workload::ThreadId;

protocol! {
    /// Whether stack walks cache the slot maps of interpreted frames, and how.
    pub enum MapCaching for "map_cache", default Off {
        /// Every walk computes its maps.
        Off = "off",
        /// `-XX:+CacheMaps` (a6a7a495d0). A frame in an OSR buffer is filed under the loader of the
        /// compiled frame that it was inlined in.
        On = "pr-21972",
        /// Such a frame is filed under the loader of its own class.
        ProposedOwnLoader = "proposed-own-loader",
        /// Walkers do not take `mapCacheMutex`. Upstream never had this.
        InventedUnlocked = "invented-unlocked",
        /// A resumed walk keeps its table pointer from frame to frame. Upstream never had this.
        InventedKeptPointer = "invented-kept-pointer",
        /// Unloading an anonymous class flushes the anonymous loader, which owns its memory, and
        /// not its host's. Upstream never had this.
        InventedAnonymousLoader = "invented-flush-anonymous-loader",
        /// Freeing a loader does not flush it. Upstream never had this.
        InventedNoLoaderFlush = "invented-no-loader-flush",
        /// Redefinition flushes nothing. Upstream never had this.
        InventedNoRedefinitionFlush = "invented-no-redefinition-flush",
    }
}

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
pub(super) struct Table {
    maps: BTreeMap<Pc, MethodVersion>,
    /// An insertion, which may grow the table and move its entries, is half done.
    pub is_changing: bool,
}

/// The question that a walk has about one frame.
#[value]
#[derive(Copy)]
pub(super) struct Query {
    pub loader: LoaderId,
    pc: Pc,
    pub bytecodes: MethodVersion,
}

/// A table pointer in a walker's local variable.
#[value]
#[derive(Copy)]
pub(super) struct TablePointer {
    pub loader: LoaderId,
    /// Ghost truth: the table has been freed since the pointer was read.
    pub dangles: bool,
}

pub(super) struct MapCache {
    pub revision: MapCaching,
    anonymous_loader: LoaderId,
    pub tables: Cells<LoaderId, Option<Table>>,
    pub mutexes: Monitors<LoaderId>,
    pub pointers: Cell<BTreeMap<ThreadId, TablePointer>>,
    /// Ghost truth: the bytecodes that a walk asked about, and those whose map it was given.
    wrong_hit: Cell<Option<(MethodVersion, MethodVersion)>>,
    pub intact: Property,
    hit: Witness,
    hit_on_unmounted_stack: Witness,
    flushed: Witness,
    pub computed_twice: Witness,
    pub flushed_during_walk: Witness,
}

impl MapCache {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            revision: revisions.get(),
            anonymous_loader: model.id("the anonymous loader"),
            tables: model.cells("map cache of", |_| None),
            mutexes: Monitors::new(model, "mapCacheMutex"),
            pointers: model.ghost_cell("table pointers", BTreeMap::new()),
            wrong_hit: model.ghost_cell("wrong map", None),
            intact: model.property(MAP_TABLE_IS_INTACT.name),
            hit: model.witness("map-hit"),
            hit_on_unmounted_stack: model.witness("map-hit-on-unmounted-stack"),
            flushed: model.witness("map-cache-flushed"),
            computed_twice: model.witness("map-computed-twice"),
            flushed_during_walk: model.witness("map-cache-flushed-during-walk"),
        }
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
        if map != bytecodes {
            tx.set(self.wrong_hit, Some((bytecodes, map)));
        }
        true
    }

    /// The insertion in `updateCache`. It tells whether the key was new.
    pub fn insert(&self, tx: &mut Tx, query: Query) -> bool {
        let Query { loader, pc, bytecodes } = query;
        note!(tx, "caches the map of {bytecodes} in {loader}, under {}", pc.class);
        tx.modify(self.tables.at(loader), |table| {
            let maps = &mut table.get_or_insert_default().maps;
            let is_new = !maps.contains_key(&pc);
            maps.entry(pc).or_insert(bytecodes);
            is_new
        })
    }

    /// `notifyGCOfClassReplacement`.
    pub fn flush_for_redefinition(&self, tx: &mut Tx, loader: LoaderId) {
        if self.revision != MapCaching::InventedNoRedefinitionFlush {
            self.flush(tx, loader);
        }
    }

    /// `vmHookAnonClassesUnload`.
    pub fn flush_for_anonymous_class(&self, tx: &mut Tx, host_loader: LoaderId) {
        match self.revision {
            MapCaching::InventedAnonymousLoader => self.flush(tx, self.anonymous_loader),
            _ => self.flush(tx, host_loader),
        }
    }

    /// `freeClassLoader`.
    pub fn flush_for_dead_loader(&self, tx: &mut Tx, loader: LoaderId) {
        if self.revision != MapCaching::InventedNoLoaderFlush {
            self.flush(tx, loader);
        }
    }

    /// `freeMapCaches`. It takes no lock: the world is stopped, and walkers need VM access.
    fn flush(&self, tx: &mut Tx, loader: LoaderId) {
        if self.revision == MapCaching::Off || tx.replace(self.tables.at(loader), None).is_none() {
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
}

impl Vm {
    /// What `getLocalsMap` asks the cache about `frame`, if anything.
    pub(super) fn query_for(&self, view: &View, frame: Frame) -> Option<Query> {
        let (loaders, bytecodes) = (&self.classes.loaders, frame.bytecodes?);
        let class = self.class_of(bytecodes.method);
        let loader = match self.classes.map_cache.revision {
            MapCaching::Off => return None,
            MapCaching::ProposedOwnLoader => loaders.loader_of(class),
            // `walkState->method`, which `jitWalkOSRFrame` leaves at the outermost method.
            _ => loaders.loader_of(self.class_of(frame.method)),
        };
        let mut methods = self.workload.names().methods_of(class);
        let pc = Pc {
            class: loaders.address(view, class)?,
            rom_class: bytecodes.version,
            offset: methods.position(|method| method == bytecodes.method)?,
        };
        Some(Query { loader, pc, bytecodes })
    }

    /// A collector's look-up, within its scan of `stack`. `stack_walks` has one step by step.
    pub(super) fn map_for_collector(&self, tx: &mut Tx, stack: StackId, frame: Frame) {
        let cache = &self.classes.map_cache;
        let Some(query) = self.query_for(tx, frame) else {
            return;
        };
        let running = self.stacks.running;
        if !cache.search(tx, query) {
            cache.insert(tx, query);
        } else if running.ids().all(|thread| tx.get(running.at(thread)) != stack) {
            tx.reach(cache.hit_on_unmounted_stack);
        }
    }

    pub(super) fn declare_map_cache_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        let cache = &self.classes.map_cache;
        if cache.revision == MapCaching::Off {
            return;
        }
        let is_fresh = model.property(MAP_HIT_IS_FRESH.name);
        let no_leak = model.property(NO_LEAKED_MAP_TABLE.name);
        let (tables, wrong_hit) = (cache.tables, cache.wrong_hit);
        model.invariant(is_fresh, move |view| match view.get(wrong_hit) {
            Some((asked, given)) => {
                Err(format!("a frame of {asked} is walked with the cached map of {given}"))
            }
            None => Ok(()),
        });
        let vm = Arc::clone(self);
        model.invariant_for_each(no_leak, tables.ids(), move |view, loader| {
            match view.peek(tables.at(loader)).is_some() {
                true if !vm.classes.loaders.exists(view, loader) => {
                    Err(format!("{loader} has been freed, and its map cache has not"))
                }
                _ => Ok(()),
            }
        });
    }
}
