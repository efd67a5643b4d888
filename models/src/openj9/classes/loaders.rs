//! Class loaders, and the addresses that classes come and go at.
//!
//! A class that no script `load`s is in the boot loader for good. Any other is loaded whenever a
//! thread uses it and finds it missing, so that no order of operations is an error.

use vmrace_sim::{
    Actor, Cell, Cells, Id, IdSet, ModelBuilder, StepResult, Tx, View, Witness, id, note, say,
};

use super::ClassOp;
use crate::openj9::operations::Op;
use crate::openj9::roster::Mutator;
use crate::openj9::vm::Vm;
use crate::runtime::InputError;
use crate::workload::{ClassId, Workload};

id!(
    /// A `J9ClassLoader`. It exists while it has a class.
    pub LoaderId
);
id!(
    /// Room for one class. It stands for the places of its ROM class, RAM class and `Class` object.
    pub ClassAddress
);

impl LoaderId {
    /// The name under which every workload knows the loader that never dies.
    pub const BOOT_NAME: &str = "boot";

    pub fn boot() -> Self {
        Self::new(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Ordinary,
    Anonymous,
    Hidden,
    StrongHidden,
}

/// Where a class is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Home {
    /// `J9Class.classLoader`. For a class that dies alone this is its host's loader, although its
    /// memory belongs to the VM's anonymous loader.
    pub loader: LoaderId,
    pub kind: ClassKind,
}

impl Home {
    pub fn dies_alone(self) -> bool {
        matches!(self.kind, ClassKind::Anonymous | ClassKind::Hidden)
    }
}

pub(super) struct Loaders {
    /// For each class that a script loads.
    homes: Vec<Option<Home>>,
    addresses: Cells<ClassId, Option<ClassAddress>>,
    never_used: Cell<IdSet<ClassAddress>>,
    freed: Cell<IdSet<ClassAddress>>,
    /// The classes that the program holds on to.
    pub held: Cell<IdSet<ClassId>>,
    address_reused: Witness,
}

impl Loaders {
    pub fn new(workload: &Workload<Op>, model: &mut ModelBuilder) -> Result<Self, InputError> {
        let homes = homes(workload)?;
        let addresses: Vec<ClassAddress> = (1..=homes.len())
            .map(|number| model.id(format!("{:#x}", number * 0x10_0000)))
            .collect();
        let is_permanent = |index: usize| homes[index].is_none();
        let never_used = (addresses.iter().copied()).filter(|it| !is_permanent(it.index()));
        Ok(Self {
            addresses: model.cells("address of", |class: ClassId| {
                is_permanent(class.index()).then(|| addresses[class.index()])
            }),
            never_used: model.cell("unused class memory", never_used.collect()),
            freed: model.cell("freed class memory", IdSet::new()),
            held: model.ghost_cell("classes held by the program", IdSet::new()),
            address_reused: model.witness("class-address-reused"),
            homes,
        })
    }

    /// The classes that come and go.
    pub fn transient(&self) -> impl Iterator<Item = (ClassId, Home)> {
        let homes = self.addresses.ids().zip(&self.homes);
        homes.filter_map(|(class, &home)| Some((class, home?)))
    }

    pub fn is_transient(&self, class: ClassId) -> bool {
        self.homes[class.index()].is_some()
    }

    pub fn is_modifiable(&self, class: ClassId) -> bool {
        self.homes[class.index()].is_none_or(|home| home.kind == ClassKind::Ordinary)
    }

    pub fn loader_of(&self, class: ClassId) -> LoaderId {
        self.homes[class.index()].map_or(LoaderId::boot(), |home| home.loader)
    }

    pub fn address(&self, view: &View, class: ClassId) -> Option<ClassAddress> {
        view.get(self.addresses.at(class))
    }

    pub fn is_loaded(&self, view: &View, class: ClassId) -> bool {
        !self.is_transient(class) || self.address(view, class).is_some()
    }

    pub fn exists(&self, view: &View, loader: LoaderId) -> bool {
        loader == LoaderId::boot()
            || (self.transient())
                .any(|(class, home)| home.loader == loader && self.is_loaded(view, class))
    }

    pub fn free(&self, tx: &mut Tx, class: ClassId) {
        if let Some(address) = tx.replace(self.addresses.at(class), None) {
            note!(tx, "unloads {class}, and frees its memory at {address}");
            tx.insert(self.freed, address);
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
        if let Op::Class(ClassOp::Load(class, home)) = *op
            && *homes[class.index()].get_or_insert(home) != home
        {
            let name = workload.names().name(class);
            let error = InputError::new(format!("`{name}` is loaded in two different ways"));
            return Err((error.help("give each class a name of its own")).at(place.clone()));
        }
    }
    Ok(homes)
}

impl Vm {
    pub(super) async fn load(&self, me: &mut Actor, mutator: Mutator, class: ClassId) {
        self.step(me, mutator, "loads a class", |tx| {
            say!(tx, "takes hold of {class}");
            tx.insert(self.classes.loaders.held, class);
            self.use_class(tx, class)
        })
        .await;
    }

    pub(super) async fn forget(&self, me: &mut Actor, mutator: Mutator, class: ClassId) {
        self.step(me, mutator, "forgets a class", |tx| {
            say!(tx, "lets go of {class}");
            tx.remove(self.classes.loaders.held, class);
            Ok(())
        })
        .await;
    }

    /// Gets at `class` by name, which loads it if need be. The caller has VM access.
    pub fn use_class(&self, tx: &mut Tx, class: ClassId) -> StepResult {
        let loaders = &self.classes.loaders;
        if !loaders.is_loaded(tx, class) {
            loaders.place(tx, class)?;
        }
        // It may have been outside the snapshot, like the referent of a weak reference.
        if loaders.is_transient(class) && tx.get(self.heap.snapshot_barrier) {
            self.mark_class(tx, class);
        }
        Ok(())
    }
}
