//! Classes: their versions, their loaders, and the addresses that they come and go at.
//!
//! A class that no script `load`s is in the boot loader for good. Any other is loaded whenever a
//! thread uses it and finds it missing, so that no order of operations is an error.

use super::{NO_CALL_OF_OLD_METHOD, OpenJ9};
use crate::kernel::{Op, Plan, Vm};
use crate::runtime::{InputError, Observation};
use crate::workload::{ClassId, MethodId, Workload};
use std::fmt::{self, Display};
use vmrace_sim::sync::{RwLock, Side};
use vmrace_sim::{Cell, Cells, Id, IdSet, Piece, StepResult, Tx, View, Witness, id, note, value};

id!(
    /// A `J9ClassLoader`. It exists while it has a class.
    pub LoaderId
);
id!(
    /// Room for one class. It stands for the places of its ROM class, RAM class and `Class` object.
    /// A breakpoint's copy of a method has an address of this type too.
    pub ClassAddress
);

impl LoaderId {
    /// The name under which every workload knows the loader that never dies.
    pub const BOOT_NAME: &str = "boot";

    /// That loader.
    pub fn boot() -> Self {
        Self::new(0)
    }
}

/// The operation `load`, which makes its class one that comes and goes.
#[derive(Clone, Copy, Debug)]
pub struct Load(pub ClassId, pub Home);

/// How a class was defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    /// By its loader.
    Ordinary,
    /// By `Unsafe.defineAnonymousClass`.
    Anonymous,
    /// By `Lookup.defineHiddenClass`.
    Hidden,
    /// The same, with the option `STRONG`.
    StrongHidden,
}

/// Where a class is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    /// `J9Class.classLoader`. For a class that dies alone this is its host's loader, although its
    /// memory belongs to the VM's anonymous loader.
    pub loader: LoaderId,
    /// How it was defined.
    pub kind: ClassKind,
}

impl Home {
    /// Whether the class can be unloaded while its loader lives.
    pub fn dies_alone(self) -> bool {
        matches!(self.kind, ClassKind::Anonymous | ClassKind::Hidden)
    }
}

/// The contents of a class, counted from when it was loaded.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    /// As it was loaded.
    pub const FIRST: Self = Self(1);
}

/// A `J9Method` and its bytecodes. A redefinition makes new ones, and frees none.
#[value]
#[derive(Copy)]
pub struct MethodVersion {
    /// Which method.
    pub method: MethodId,
    /// Of which version of its class.
    pub version: Version,
}

impl MethodVersion {
    /// The event of a call that enters it.
    pub fn runs(self) -> Observation {
        Observation::Runs { method: self.method, version: self.version.0 }
    }
}

impl Display for MethodVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {} of {}", self.version.0, self.method)
    }
}

/// Every class that the scripts name.
pub struct Classes {
    /// The newest of each.
    pub versions: Cells<ClassId, Version>,
    /// For each class that a script loads.
    homes: Vec<Option<Home>>,
    addresses: Cells<ClassId, Option<ClassAddress>>,
    never_used: Cell<IdSet<ClassAddress>>,
    freed: Cell<IdSet<ClassAddress>>,
    /// The classes that the program holds on to.
    pub held: Cell<IdSet<ClassId>>,
    /// The classes that the current global cycle has reached.
    pub marks: Cell<IdSet<ClassId>>,
    /// `classUnloadMutex`, which is all that keeps classes still for a compiler thread.
    pub unload_mutex: RwLock,
    /// `isClassUnloadMutexHeldForRedefinition`.
    pub is_held_for_redefinition: Cell<bool>,
    address_reused: Witness,
    no_call_of_old_method: vmrace_sim::Property,
    /// To [use](View::uses) in a call of a method whose class has been redefined.
    pub calls_redefined_method: Piece,
}

impl Classes {
    pub(super) fn new(plan: &mut Plan<OpenJ9>) -> Result<Self, InputError> {
        let homes = homes(plan.workload)?;
        let no_call_of_old_method = plan.property(NO_CALL_OF_OLD_METHOD);
        let model = &mut *plan.model;
        let addresses: Vec<ClassAddress> = (1..=homes.len())
            .map(|number| model.id(format!("{:#x}", number * 0x10_0000)))
            .collect();
        let is_permanent = |index: usize| homes[index].is_none();
        let never_used = (addresses.iter().copied()).filter(|it| !is_permanent(it.index()));
        Ok(Self {
            versions: model.cells("version", |_| Version::FIRST),
            addresses: model.cells("address of", |class: ClassId| {
                is_permanent(class.index()).then(|| addresses[class.index()])
            }),
            never_used: model.cell("unused class memory", never_used.collect()),
            freed: model.cell("freed class memory", IdSet::new()),
            held: model.ghost_cell("classes held by the program", IdSet::new()),
            marks: model.cell("marked classes", IdSet::new()),
            unload_mutex: RwLock::new(model, "classUnloadMutex"),
            is_held_for_redefinition: model.cell("mutex is held for redefinition", false),
            address_reused: model.witness("class-address-reused"),
            no_call_of_old_method,
            calls_redefined_method: model.risk(no_call_of_old_method, "calls a redefined method"),
            homes,
        })
    }

    /// The classes that come and go.
    pub fn transient(&self) -> impl Iterator<Item = (ClassId, Home)> {
        let homes = self.addresses.ids().zip(&self.homes);
        homes.filter_map(|(class, &home)| Some((class, home?)))
    }

    /// Where a script loads `class`, unless it is there for good.
    pub fn home(&self, class: ClassId) -> Option<Home> {
        self.homes[class.index()]
    }

    /// Whether `class` comes and goes.
    pub fn is_transient(&self, class: ClassId) -> bool {
        self.home(class).is_some()
    }

    /// `J9Class.classLoader`.
    pub fn loader_of(&self, class: ClassId) -> LoaderId {
        self.home(class).map_or(LoaderId::boot(), |home| home.loader)
    }

    /// Where `class` is, while it is loaded.
    pub fn address(&self, view: &View, class: ClassId) -> Option<ClassAddress> {
        view.get(self.addresses.at(class))
    }

    /// Whether `class` is there now.
    pub fn is_loaded(&self, view: &View, class: ClassId) -> bool {
        !self.is_transient(class) || self.address(view, class).is_some()
    }

    /// Whether `loader` has a class.
    pub fn exists(&self, view: &View, loader: LoaderId) -> bool {
        loader == LoaderId::boot()
            || (self.transient())
                .any(|(class, home)| home.loader == loader && self.is_loaded(view, class))
    }

    /// Keeps `class` from being unloaded by the current global cycle.
    pub fn mark(&self, tx: &mut Tx, class: ClassId) {
        if self.is_transient(class) {
            tx.insert(self.marks, class);
        }
    }

    /// Gives back the memory of `class`.
    pub fn free(&self, tx: &mut Tx, class: ClassId) {
        if let Some(address) = tx.replace(self.addresses.at(class), None) {
            note!(tx, "unloads {class}, and frees its memory at {address}");
            tx.emit(|_| Observation::Unloads { class });
            tx.insert(self.freed, address);
        }
        tx.set(self.versions.at(class), Version::FIRST);
    }

    /// A call has ended up in a version of `method` that has been replaced.
    pub fn run_old_version(&self, tx: &Tx, method: MethodId) -> StepResult {
        tx.fail(self.no_call_of_old_method, format_args!("a call runs an old version of {method}"))
    }

    /// `enterClassUnloadMutex`.
    pub fn enter_for_gc(&self, tx: &mut Tx) -> StepResult {
        match tx.get(self.is_held_for_redefinition) {
            true => Ok(()),
            false => self.unload_mutex.lock(tx, Side::Write),
        }
    }

    /// `tryEnterClassUnloadMutex`.
    pub fn try_enter_for_gc(&self, tx: &mut Tx) -> bool {
        tx.get(self.is_held_for_redefinition) || self.unload_mutex.try_lock(tx, Side::Write)
    }

    /// `exitClassUnloadMutex`.
    pub fn exit_for_gc(&self, tx: &mut Tx) {
        if !tx.get(self.is_held_for_redefinition) {
            self.unload_mutex.unlock(tx);
        }
    }

    /// The allocator may hand out any freed address, or a new one.
    fn place(&self, tx: &mut Tx, class: ClassId) -> StepResult {
        let new = tx.peek(self.never_used).nth(0);
        let candidates: Vec<_> = tx.peek(self.freed).iter().chain(new).collect();
        let address = tx.choose(&candidates)?;
        if tx.modify(self.freed, |freed| freed.remove(address)) {
            tx.reach(self.address_reused);
        }
        tx.remove(self.never_used, address);
        tx.set(self.addresses.at(class), Some(address));
        let loader = self.loader_of(class);
        note!(tx, "{class} is loaded in {loader}, at {address}");
        Ok(())
    }
}

fn homes(workload: &Workload<Op>) -> Result<Vec<Option<Home>>, InputError> {
    let mut homes = vec![None; workload.names().count::<ClassId>()];
    for (op, place) in workload.operations() {
        if let Some(&Load(class, home)) = op.get()
            && *homes[class.index()].get_or_insert(home) != home
        {
            let name = workload.names().name(class);
            let error = InputError::new(format!("`{name}` is loaded in two different ways"));
            return Err((error.help("give each class a name of its own")).at(place.clone()));
        }
    }
    Ok(homes)
}

impl Vm<OpenJ9> {
    /// The class that declares `method`.
    pub fn class_of(&self, method: MethodId) -> ClassId {
        self.workload.names().class_of(method)
    }

    /// The version of `method` that a new call should run.
    pub fn newest(&self, view: &View, method: MethodId) -> MethodVersion {
        MethodVersion { method, version: view.get(self.classes.versions.at(self.class_of(method))) }
    }

    /// Whether the class of `method` is missing.
    pub fn is_unloaded(&self, view: &View, method: MethodId) -> bool {
        !self.classes.is_loaded(view, self.class_of(method))
    }

    /// Gets at `class` by name, which loads it if need be. The caller has VM access.
    pub fn use_class(&self, tx: &mut Tx, class: ClassId) -> StepResult {
        let classes = &self.classes;
        if !classes.is_loaded(tx, class) {
            classes.place(tx, class)?;
        }
        // It may have been outside the snapshot, like the referent of a weak reference.
        if classes.is_transient(class) && tx.get(self.heap.snapshot_barrier) {
            classes.mark(tx, class);
        }
        Ok(())
    }
}
