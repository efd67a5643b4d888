//! Compiled bodies: current, then faint, then reclaimed, after which the address is used again.

use super::OpenJ9;
use crate::kernel::{Plan, Vm};
use crate::runtime::Observation;
use crate::workload::MethodId;
use vmrace_sim::{Cell, Cells, Id, IdSet, StepResult, Tx, View, Witness, id, note, value};

id!(
    /// Room for one compiled body.
    pub CodeAddress
);

/// Where calls of a method go.
#[value]
#[derive(Copy)]
pub struct Entry {
    /// Its current body.
    pub body: CodeAddress,
    /// The next call must compile the method anew.
    pub invalidated: bool,
}

/// Every method starts with a body.
#[derive(Clone, Copy)]
pub struct CodeCache {
    entries: Cells<MethodId, Entry>,
    /// Ghost truth: whose code is at each address.
    occupants: Cells<CodeAddress, Option<MethodId>>,
    /// Ghost truth: the method's entry body was compiled from bytecodes that have been replaced.
    pub is_outdated: Cells<MethodId, bool>,
    free: Cell<IdSet<CodeAddress>>,
    /// `methodsToDelete`: superseded bodies, in which frames may remain.
    pub faint: Cell<IdSet<CodeAddress>>,
    /// The faint bodies that have `_isStillLive` set.
    pub still_live: Cell<IdSet<CodeAddress>>,
    address_reused: Witness,
    pub(super) body_reclaimed: Witness,
    pub(super) kept_for_thread: Witness,
    pub(super) kept_for_parked_thread: Witness,
    pub(super) kept_for_carrier: Witness,
}

impl CodeCache {
    /// Makes room for so many more `bodies`. A module that compiles calls it when it
    /// [reserves](crate::kernel::Module::reserve).
    pub fn reserve(plan: &mut Plan<OpenJ9>, bodies: usize) {
        for number in (plan.model.ids::<CodeAddress>().len() + 1..).take(bodies) {
            plan.model.id::<CodeAddress>(format!("{:#x}", number * 0x1000));
        }
    }

    pub(super) fn new(plan: &mut Plan<OpenJ9>) -> Self {
        let (methods, model) = (plan.workload.names().count::<MethodId>(), &mut *plan.model);
        let entry =
            |method: MethodId| Entry { body: CodeAddress::new(method.index()), invalidated: false };
        Self {
            entries: model.cells("entry point", entry),
            occupants: model.ghost_cells("code at", |body: CodeAddress| {
                (body.index() < methods).then(|| MethodId::new(body.index()))
            }),
            is_outdated: model.ghost_cells("has outdated code", |_| false),
            free: model.cell("free code", model.ids().skip(methods).collect()),
            faint: model.cell("methodsToDelete", IdSet::new()),
            still_live: model.cell("_isStillLive", IdSet::new()),
            address_reused: model.witness("code-address-reused"),
            body_reclaimed: model.witness("body-reclaimed"),
            kept_for_thread: model.witness("body-kept-for-running-frame"),
            kept_for_parked_thread: model.witness("body-kept-for-parked-frame"),
            kept_for_carrier: model.witness("body-kept-for-carrier-frame"),
        }
    }

    /// Every address, in use or not.
    pub fn addresses(&self) -> impl Iterator<Item = CodeAddress> + use<> {
        self.occupants.ids()
    }

    /// Where calls of `method` go.
    pub fn entry(&self, view: &View, method: MethodId) -> Entry {
        view.get(self.entries.at(method))
    }

    /// Whose code is at `body`, unless that is free.
    pub fn method_at(&self, view: &View, body: CodeAddress) -> Option<MethodId> {
        view.get(self.occupants.at(body))
    }

    /// Whether `body` takes up room although calls go elsewhere, be it on the faint list or not.
    pub fn is_superseded(&self, view: &View, body: CodeAddress) -> bool {
        self.method_at(view, body).is_some_and(|method| self.entry(view, method).body != body)
    }

    /// Whether there is anything to reclaim.
    pub fn has_faint_bodies(&self, view: &View) -> bool {
        !view.peek(self.faint).is_empty()
    }

    /// `invalidateMethodBody`. Only the next compilation makes the body faint.
    pub fn invalidate(&self, tx: &mut Tx, method: MethodId) {
        tx.modify(self.entries.at(method), |entry| entry.invalidated = true);
    }

    /// Publishes a new body and makes the old one faint.
    pub fn install(&self, tx: &mut Tx, method: MethodId) -> StepResult<CodeAddress> {
        let Some(body) = self.allocate(tx) else {
            return tx.exceed("the code cache has no address left");
        };
        tx.set(self.is_outdated.at(method), false);
        tx.set(self.occupants.at(body), Some(method));
        let invalidated = false;
        let old = (tx.replace(self.entries.at(method), Entry { body, invalidated })).body;
        tx.insert(self.faint, old);
        note!(tx, "{method} is now at {body}; its body at {old} is faint");
        tx.emit(|_| Observation::Compiles { method, address: body.index() });
        Ok(body)
    }

    /// First fit, so a hole below a body in use is the place of one that was reclaimed.
    fn allocate(&self, tx: &mut Tx) -> Option<CodeAddress> {
        let body = tx.peek(self.free).nth(0)?;
        if tx.peek(self.free).len() < self.occupants.ids().len() - body.index() {
            tx.reach(self.address_reused);
        }
        tx.remove(self.free, body);
        Some(body)
    }
}

impl Vm<OpenJ9> {
    /// `jitReleaseCodeCollectMetaData`.
    pub fn free_body(&self, tx: &mut Tx, body: CodeAddress) -> StepResult {
        tx.remove(self.code.faint, body);
        tx.insert(self.code.free, body);
        if let Some(method) = tx.replace(self.code.occupants.at(body), None) {
            note!(tx, "frees the faint body of {method} at {body}");
            tx.emit(|_| Observation::FreesCode { method, address: body.index() });
        }
        self.hooks.body_freed.fire(tx, self, body)
    }
}
