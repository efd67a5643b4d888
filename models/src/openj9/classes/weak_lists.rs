//! Each class's weak list of `MemberName`s (PR 19187), and how dead nodes leave it.
//!
//! A dead `MemberName` is first revived and finalized, which sets its class's prune bit. A later
//! collection clears its node's reference, and a registration that finds the bit set frees the node.
//!
//! A registration is one step. Only a collection clears a reference, and a registration keeps VM
//! access, so a mark that races with it acts just as if it had come before it or after it.

use std::sync::Arc;

use vmrace_sim::{Actor, Cell, Cells, Counter, IdSet, ModelBuilder, Tx, Witness, note, say, value};

use super::MemberNameFixUp;
use super::properties::{DEAD_NODES_BOUNDED, LISTS_KEEP_NOTHING_ALIVE};
use crate::openj9::gc::Tracer;
use crate::openj9::heap::ObjectId;
use crate::openj9::operations::Op;
use crate::openj9::vm::Vm;
use crate::protocol;
use crate::runtime::Revisions;
use crate::workload::{ClassId, CoreOp};

protocol! {
    /// What becomes of the list node of a dead `MemberName`.
    pub enum DeadMemberNames for "dead_member_names", default Ignored {
        /// It vanishes with the object. This leaves pruning out, which only the leak depends on.
        Ignored = "ignored",
        /// It stays until its class is redefined or unloaded, as with the class library of Java 11.
        NoFinalizer = "no-finalizer",
        /// `MemberName.finalize`, run by a finalizer thread, has the next registration prune it.
        Finalizer = "finalizer",
    }
}

/// `memberNames` of a `J9Class`, and its prune bit.
#[value]
#[derive(Default)]
struct List {
    /// The referents of the nodes whose weak references have not been cleared.
    referents: IdSet<ObjectId>,
    dead_nodes: usize,
    needs_pruning: bool,
}

pub(super) struct WeakLists {
    dead: DeadMemberNames,
    lists: Cells<ClassId, List>,
    /// Revived by a collection, and roots until they are finalized.
    to_finalize: Cell<IdSet<ObjectId>>,
    finalized: Cell<IdSet<ObjectId>>,
    /// Ghost truth: the most referents that each list has had at once.
    most_referents: Cells<ClassId, usize>,
    /// Ghost truth: a `MemberName` that a collection kept for no reason.
    kept_needlessly: Cell<Option<ObjectId>>,
    nodes_visited: Counter,
    reference_cleared: Witness,
    was_finalized: Witness,
    node_pruned: Witness,
    pruned_too_early: Witness,
}

impl WeakLists {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        let has_lists = revisions.get::<MemberNameFixUp>().keeps_lists();
        Self {
            dead: match has_lists {
                true => revisions.get(),
                false => DeadMemberNames::Ignored,
            },
            lists: model.cells("memberNames", |_| List::default()),
            to_finalize: model.cell("finalizer's queue", IdSet::new()),
            finalized: model.cell("finalized", IdSet::new()),
            most_referents: model.ghost_cells("most MemberNames listed by", |_| 0),
            kept_needlessly: model.ghost_cell("kept needlessly", None),
            nodes_visited: model.counter("nodes-visited"),
            reference_cleared: model.witness("weak-reference-cleared"),
            was_finalized: model.witness("member-name-finalized"),
            node_pruned: model.witness("dead-node-pruned"),
            pruned_too_early: model.witness("prune-bit-spent-early"),
        }
    }

    /// `addMemberNameToClass`.
    pub fn register(&self, tx: &mut Tx, class: ClassId, member_name: ObjectId) {
        let mut list = tx.get(self.lists.at(class));
        if list.needs_pruning {
            list.needs_pruning = false;
            if list.dead_nodes == 0 {
                tx.reach(self.pruned_too_early);
            }
            self.prune(tx, class, &mut list);
        }
        note!(tx, "adds {member_name} to the list of {class}");
        list.referents.insert(member_name);
        if self.dead != DeadMemberNames::Ignored {
            let listed = list.referents.len();
            tx.modify(self.most_referents.at(class), |most| *most = listed.max(*most));
        }
        tx.set(self.lists.at(class), list);
    }

    /// What `prepareToFixMemberNames` finds. It prunes whatever the bit says, and leaves the bit.
    pub fn members(&self, tx: &mut Tx, class: ClassId) -> Vec<ObjectId> {
        let mut list = tx.get(self.lists.at(class));
        self.prune(tx, class, &mut list);
        let members = list.referents.iter().collect();
        tx.set(self.lists.at(class), list);
        members
    }

    /// The class has been unloaded, or its list has been left behind with an obsolete `J9Class`.
    pub fn discard(&self, tx: &mut Tx, class: ClassId) {
        tx.set(self.lists.at(class), List::default());
    }

    /// The collector has freed `object`, whose room a new object may take.
    pub fn forget(&self, tx: &mut Tx, object: ObjectId) {
        if self.dead == DeadMemberNames::Finalizer {
            tx.remove(self.finalized, object);
        }
    }

    fn prune(&self, tx: &mut Tx, class: ClassId, list: &mut List) {
        let (live, dead) = (list.referents.len(), list.dead_nodes);
        note!(tx, "walks the list of {class}: {live} kept, {dead} pruned");
        tx.count(self.nodes_visited, live + dead);
        if dead > 0 {
            tx.reach(self.node_pruned);
        }
        list.dead_nodes = 0;
    }
}

/// What a collection calls, always with the world stopped.
impl Vm {
    pub(super) fn scan_list_roots(&self, tx: &mut Tx, tracer: Tracer) {
        let weak = &self.classes.lists;
        if weak.dead == DeadMemberNames::Finalizer {
            let queued = tx.get(weak.to_finalize);
            self.trace_objects(tx, tracer, &queued);
        }
        if self.classes.fix_up == MemberNameFixUp::InventedStrongLists {
            for class in weak.lists.ids() {
                let list = tx.get(weak.lists.at(class));
                self.trace_objects(tx, tracer, &list.referents);
            }
        }
    }

    /// Finalizable objects are revived before JNI weak references are cleared.
    pub(super) fn revive_finalizable(&self, tx: &mut Tx, tracer: Tracer) {
        let weak = &self.classes.lists;
        if weak.dead != DeadMemberNames::Finalizer {
            return;
        }
        let mut revived = IdSet::new();
        for (object, _) in self.classes.member_names.all(tx) {
            if !self.survives(tx, tracer, object) && !tx.peek(weak.finalized).contains(object) {
                note!(tx, "queues {object} for the finalizer");
                tx.insert(weak.to_finalize, object);
                revived.insert(object);
            }
        }
        self.trace_objects(tx, tracer, &revived);
    }

    pub(super) fn clear_weak_references(&self, tx: &mut Tx, tracer: Tracer) {
        if self.classes.fix_up == MemberNameFixUp::InventedUnclearedLists {
            return;
        }
        let weak = &self.classes.lists;
        let leaves_node = weak.dead != DeadMemberNames::Ignored;
        for list in weak.lists.ids().map(|class| weak.lists.at(class)) {
            for object in tx.get(list).referents.iter() {
                if !self.survives(tx, tracer, object) {
                    tx.reach(weak.reference_cleared);
                    tx.modify(list, |list| {
                        list.referents.remove(object);
                        list.dead_nodes += usize::from(leaves_node);
                    });
                }
            }
        }
    }

    /// Only marking that is all in one pause is sure to leave no garbage floating.
    pub(super) fn look_for_needless_survivors(&self, tx: &mut Tx) {
        let (names, weak) = (&self.classes.member_names, &self.classes.lists);
        let in_use = names.in_use(tx);
        let is_needless = |&object: &ObjectId| {
            !in_use.contains(object) && !tx.peek(weak.to_finalize).contains(object)
        };
        let mut survivors = self.marked_member_names(tx).into_iter().map(|(it, _)| it);
        if let Some(object) = survivors.find(is_needless) {
            tx.set(weak.kept_needlessly, Some(object));
        }
    }
}

impl Vm {
    pub(super) fn start_finalizer(self: &Arc<Self>, model: &mut ModelBuilder) {
        if self.classes.lists.dead == DeadMemberNames::Finalizer {
            let vm = Arc::clone(self);
            model.daemon("finalizer", async move |me| {
                me.forever(async |me| vm.finalize_one(me).await).await;
            });
        }
    }

    /// `MemberName.finalize`, which calls `markClassForMemberNamePruning`.
    async fn finalize_one(&self, me: &mut Actor) {
        let weak = &self.classes.lists;
        let step = me.atomic("finalizes a MemberName", |tx| {
            let object = tx.choose_member(weak.to_finalize, "an object to finalize")?;
            self.access.poll(tx)?;
            tx.remove(weak.to_finalize, object);
            tx.insert(weak.finalized, object);
            if let Some(target) = tx.get(self.classes.member_names.targets.at(object)) {
                let class = self.class_of(target.method);
                say!(tx, "finalizes {object}, and sets the prune bit of {class}");
                tx.modify(weak.lists.at(class), |list| list.needs_pruning = true);
            }
            tx.reach(weak.was_finalized);
            Ok(())
        });
        step.fair().await;
    }

    pub(super) fn declare_list_properties(&self, model: &mut ModelBuilder) {
        if !self.workload.uses(|op| matches!(op, Op::Core(CoreOp::Resolve { .. }))) {
            return;
        }
        let weak = &self.classes.lists;
        let (lists, most_referents, kept) = (weak.lists, weak.most_referents, weak.kept_needlessly);
        if self.gc.collector.marks_in_one_pause() {
            let keep_nothing_alive = model.property(LISTS_KEEP_NOTHING_ALIVE.name);
            model.invariant(keep_nothing_alive, move |view| match view.get(kept) {
                Some(object) => Err(format!("{object} is unreachable, but survived a collection")),
                None => Ok(()),
            });
        }
        if weak.dead == DeadMemberNames::Ignored {
            return;
        }
        let bounded = model.property(DEAD_NODES_BOUNDED.name);
        // One listful may have spent its marks before its references were cleared, and another
        // may be registered before the next mark.
        model.invariant_for_each(bounded, lists.ids(), move |view, class| {
            let dead = view.peek(lists.at(class)).dead_nodes;
            match view.get(most_referents.at(class)) {
                most if dead <= 2 * most => Ok(()),
                most => Err(format!(
                    "{class} has {dead} dead nodes, and never had more than {most} live"
                )),
            }
        });
    }
}
