//! nmethods: their installation, entry barriers, stamps and unloading.

use super::classes::{Method, Version};
use super::epoch::Epoch;
use super::heap::{Heap, ObjectId};
use super::operations::Op;
use super::revisions::Unloading;
use crate::runtime::Revisions;
use crate::workload::{CoreOp, MethodId, Workload};
use vmrace_sim::{
    Cell, Cells, Id, IdSet, ModelBuilder, StepResult, Tx, View, Witness, id, note, value,
};

id!(
    /// An address in the code cache. Each method has its own, and uses the lowest that is free.
    pub NmethodId
);

/// The most addresses that all methods have together.
const ADDRESSES: usize = 100_000;
/// The addresses of a method that is compiled again and again in a `forever`.
const ENDLESS_POOL: usize = 256;

#[value]
#[derive(Copy)]
pub struct Nmethod {
    pub method: Method,
    pub state: State,
    /// An embedded oop. It is weak: if it dies, the nmethod is unloaded.
    pub constant: Option<ObjectId>,
    /// When it was last seen in use.
    stamp: Epoch,
    /// The next thread to enter takes the entry barrier's slow path.
    armed: bool,
}

#[value]
#[derive(Copy)]
pub enum State {
    InUse,
    /// Frames in it go on, but no call enters it.
    NotEntrant,
    /// Condemned by the last marking.
    Unloading,
}

pub struct CodeCache {
    pub epoch: Cell<Epoch>,
    nmethods: Cells<NmethodId, Option<Nmethod>>,
    /// `Method::code`.
    code: Cells<MethodId, Option<NmethodId>>,
    free: Cells<MethodId, IdSet<NmethodId>>,
    heap: Heap,
    unloading: Unloading,
    freed: Witness,
    barrier_in_marking: Witness,
    refused: Witness,
}

impl Nmethod {
    fn new(method: Method, constant: Option<ObjectId>, now: Epoch) -> Self {
        Self { method, state: State::InUse, constant, stamp: now, armed: false }
    }
}

/// How many bodies of `method` can exist at once.
fn pool_size(workload: &Workload<Op>, method: MethodId) -> usize {
    let names = workload.names();
    let recompiles = |op: &Op| match *op {
        Op::Core(CoreOp::Recompile(target)) | Op::Embed(_, target) => target == method,
        Op::Core(CoreOp::Redefine(class)) => class == names.class_of(method),
        _ => false,
    };
    // A body whose constant dies makes the next call compile another.
    let embeds = |op: &Op| matches!(*op, Op::Embed(_, target) if target == method);
    let needed = Option::zip(workload.most_runs(recompiles), workload.most_runs(embeds))
        .map_or(ENDLESS_POOL, |(recompiles, embeds)| 1 + recompiles + embeds);
    needed.min(ADDRESSES / names.count::<MethodId>())
}

impl CodeCache {
    pub fn new(
        workload: &Workload<Op>,
        heap: Heap,
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Self {
        let mut pools: Vec<Vec<NmethodId>> = Vec::new();
        let mut bodies = Vec::new();
        for id in workload.names().all::<MethodId>() {
            let (name, size) = (workload.names().name(id), pool_size(workload, id));
            pools.push((1..=size).map(|n| model.id(format!("{name}#{n}"))).collect());
            let version = Version::FIRST;
            let first = Nmethod::new(Method { id, version }, None, Epoch::FIRST);
            bodies.extend((0..size).map(|n| (n == 0).then_some(first)));
        }
        let pool = |method: MethodId| pools[method.index()].iter().copied();
        Self {
            epoch: model.cell("gc epoch", Epoch::FIRST),
            nmethods: model.cells("nmethod", |id: NmethodId| bodies[id.index()]),
            code: model.cells("code", |method| pool(method).next()),
            free: model.ghost_cells("free addresses", |method| pool(method).skip(1).collect()),
            heap,
            unloading: revisions.get(),
            freed: model.witness("nmethod-freed"),
            barrier_in_marking: model.witness("entry-barrier-during-marking"),
            refused: model.witness("entry-refused"),
        }
    }

    pub fn get(&self, view: &View, id: NmethodId) -> Option<Nmethod> {
        view.get(self.nmethods.at(id))
    }

    pub fn all(&self, view: &View) -> Vec<(NmethodId, Nmethod)> {
        (self.nmethods.ids()).filter_map(|id| Some((id, self.get(view, id)?))).collect()
    }

    /// Installs a new body, and makes the one that it replaces not entrant.
    pub fn compile(
        &self,
        tx: &mut Tx,
        method: Method,
        constant: Option<ObjectId>,
    ) -> StepResult<NmethodId> {
        let free = self.free.at(method.id);
        let Some(id) = tx.peek(free).nth(0) else {
            return tx.exceed("the code cache has no address left for this method");
        };
        tx.remove(free, id);
        self.make_not_entrant(tx, method.id);
        note!(tx, "compiles {method} as {id}");
        let nmethod = Nmethod::new(method, constant, tx.get(self.epoch));
        tx.set(self.nmethods.at(id), Some(nmethod));
        tx.set(self.code.at(method.id), Some(id));
        Ok(id)
    }

    /// The method's code pointer, compiling it if it has none.
    pub fn code_of(&self, tx: &mut Tx, method: Method) -> StepResult<NmethodId> {
        match tx.get(self.code.at(method.id)) {
            Some(id) => Ok(id),
            None => self.compile(tx, method, None),
        }
    }

    /// Shuts the entrance of the method's installed body.
    pub fn make_not_entrant(&self, tx: &mut Tx, method: MethodId) {
        let Some(id) = tx.replace(self.code.at(method), None) else {
            return;
        };
        if self.get(tx, id).is_some_and(|it| it.state == State::InUse) {
            note!(tx, "makes {id} not entrant");
            self.change(tx, id, |it| it.state = State::NotEntrant);
        }
    }

    /// Runs the prologue of `id`, and answers the body that the call ends up in.
    pub fn enter(&self, tx: &mut Tx, method: Method, id: NmethodId) -> StepResult<NmethodId> {
        let Some(nmethod) = self.get(tx, id) else {
            // Nothing stops a jump into freed memory.
            return Ok(id);
        };
        let refuses = nmethod.armed && self.unloading != Unloading::NoRefusal;
        match nmethod.state {
            State::NotEntrant => note!(tx, "finds {id} not entrant"),
            State::Unloading if refuses => {
                note!(tx, "the entry barrier of {id} refuses the call");
                tx.reach(self.refused);
                self.unlink(tx, id);
            }
            State::InUse | State::Unloading => {
                self.run_entry_barrier(tx, id);
                return Ok(id);
            }
        }
        let resolved = self.code_of(tx, method)?;
        self.run_entry_barrier(tx, resolved);
        Ok(resolved)
    }

    pub fn run_entry_barrier(&self, tx: &mut Tx, id: NmethodId) {
        if self.get(tx, id).is_some_and(|it| it.armed) {
            note!(tx, "takes the entry barrier of {id}");
            if self.heap.is_marking(tx) {
                tx.reach(self.barrier_in_marking);
            }
            self.mark_in_use(tx, id);
        }
    }

    /// Keeps the constant of `id` alive, stamps it and disarms it.
    pub fn mark_in_use(&self, tx: &mut Tx, id: NmethodId) {
        if let Some(constant) = self.get(tx, id).and_then(|it| it.constant) {
            self.heap.keep_alive(tx, constant);
        }
        let now = tx.get(self.epoch);
        self.change(tx, id, |it| (it.stamp, it.armed) = (now, false));
    }

    pub fn arm_all(&self, tx: &mut Tx) {
        note!(tx, "arms every entry barrier");
        for (id, _) in self.all(tx) {
            self.change(tx, id, |it| it.armed = true);
        }
    }

    pub fn advance_epoch(&self, tx: &mut Tx) {
        let next = tx.get(self.epoch).next();
        note!(tx, "advances to {next:?}");
        tx.set(self.epoch, next);
    }

    /// `is_unloading`, for every nmethod once dead objects are known. Answers the condemned.
    pub fn condemn(&self, tx: &mut Tx) -> Vec<NmethodId> {
        let now = tx.get(self.epoch);
        let mut condemned = Vec::new();
        for (id, nmethod) in self.all(tx) {
            if let Some(dead) = nmethod.constant.filter(|&it| !self.heap.exists(tx, it)) {
                note!(tx, "condemns {id}: its constant {dead} is dead");
            } else if nmethod.state == State::NotEntrant && !nmethod.stamp.is_maybe_on_stack(now) {
                note!(tx, "condemns {id}: not entrant, and last seen in {:?}", nmethod.stamp);
            } else {
                continue;
            }
            self.change(tx, id, |it| it.state = State::Unloading);
            condemned.push(id);
        }
        condemned
    }

    /// Clears the code pointer that leads to `id`.
    pub fn unlink(&self, tx: &mut Tx, id: NmethodId) {
        let code = self.get(tx, id).map(|it| self.code.at(it.method.id));
        if let Some(code) = code.filter(|&code| tx.get(code) == Some(id)) {
            tx.set(code, None);
        }
    }

    pub fn purge(&self, tx: &mut Tx, id: NmethodId) {
        if let Some(nmethod) = tx.replace(self.nmethods.at(id), None) {
            note!(tx, "frees {id}");
            tx.reach(self.freed);
            tx.insert(self.free.at(nmethod.method.id), id);
        }
    }

    /// Writes only a real change, since a write has the invariant of every frame in it evaluated.
    #[track_caller]
    fn change(&self, tx: &mut Tx, id: NmethodId, change: impl FnOnce(&mut Nmethod)) {
        let before = self.get(tx, id);
        let mut after = before;
        after.as_mut().map(change);
        if after != before {
            tx.set(self.nmethods.at(id), after);
        }
    }
}
