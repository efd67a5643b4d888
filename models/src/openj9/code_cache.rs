//! Compiled bodies: current, then faint, then reclaimed, after which the address is used again.

use vmrace_sim::{
    Cell, Cells, Id, IdSet, ModelBuilder, StepResult, Tx, View, Witness, id, note, value,
};

use super::classes::ClassOp;
use super::operations::Op;
use crate::workload::{CoreOp, MethodId, Workload};

id!(
    /// Room for one compiled body.
    pub CodeAddress
);

/// The most bodies that the cache holds beyond one for each method.
const SPARE_BODIES_MAX: usize = 4_096;
/// More room for each method where a script compiles for ever.
const SPARE_BODIES_IF_ENDLESS: usize = 2;

/// Where calls of a method go.
#[value]
#[derive(Copy)]
pub struct Entry {
    pub body: CodeAddress,
    /// The next call must compile the method anew.
    pub invalidated: bool,
}

pub struct CodeCache {
    entries: Cells<MethodId, Entry>,
    /// Ghost truth: whose code is at each address.
    occupants: Cells<CodeAddress, Option<MethodId>>,
    /// Ghost truth: the method's entry body was compiled from bytecodes that have been replaced.
    pub is_outdated: Cells<MethodId, bool>,
    free: Cell<IdSet<CodeAddress>>,
    /// `methodsToDelete`: superseded bodies, in which frames may remain.
    pub faint: Cell<IdSet<CodeAddress>>,
    address_reused: Witness,
}

impl CodeCache {
    pub fn new(workload: &Workload<Op>, model: &mut ModelBuilder) -> Self {
        let methods = workload.names().count::<MethodId>();
        for index in 0..methods + spare_bodies(workload) {
            model.id::<CodeAddress>(format!("{:#x}", (index + 1) * 0x1000));
        }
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
            address_reused: model.witness("code-address-reused"),
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = CodeAddress> + use<> {
        self.occupants.ids()
    }

    pub fn entry(&self, view: &View, method: MethodId) -> Entry {
        view.get(self.entries.at(method))
    }

    pub fn method_at(&self, view: &View, body: CodeAddress) -> Option<MethodId> {
        view.get(self.occupants.at(body))
    }

    /// Whether `body` takes up room although calls go elsewhere, be it on the faint list or not.
    pub fn is_superseded(&self, view: &View, body: CodeAddress) -> bool {
        self.method_at(view, body).is_some_and(|method| self.entry(view, method).body != body)
    }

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
        Ok(body)
    }

    /// `jitReleaseCodeCollectMetaData`.
    pub fn release(&self, tx: &mut Tx, body: CodeAddress) {
        tx.remove(self.faint, body);
        tx.insert(self.free, body);
        if let Some(method) = tx.replace(self.occupants.at(body), None) {
            note!(tx, "frees the faint body of {method} at {body}");
        }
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

/// One for each compilation that the workload can cause, and some more if there is no end to them.
fn spare_bodies(workload: &Workload<Op>) -> usize {
    let methods = workload.names().count::<MethodId>();
    let compiles =
        |op: &Op| matches!(op, Op::Core(CoreOp::Recompile(_)) | Op::Class(ClassOp::Compile(_)));
    let redefines = |op: &Op| matches!(op, Op::Core(CoreOp::Redefine(_)));
    let finite = workload.most_runs_in_one_round(compiles)
        + workload.most_runs_in_one_round(redefines) * methods;
    let endless = match workload.most_runs(|op| compiles(op) || redefines(op)) {
        Some(_) => 0,
        None => SPARE_BODIES_IF_ENDLESS * methods,
    };
    (finite + endless).min(SPARE_BODIES_MAX)
}
