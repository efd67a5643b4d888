//! Class versions. A class keeps its identity while redefinition replaces its methods and its
//! constant pool, which are freed together.

use super::epoch::Epoch;
use super::properties::{NO_CALL_OF_OLD_METHOD, NO_FREED_METADATA};
use super::revisions::{OldCode, OnStackMarks};
use crate::runtime::Revisions;
use crate::workload::{ClassId, MethodId, Names};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use vmrace_sim::{
    Cells, Id, ModelBuilder, Property, StepResult, Tx, View, Witness, ensure, note, value,
};

/// Counts from 1.
#[value]
#[derive(Copy, PartialOrd, Ord)]
pub struct Version(u32);

/// A `Method*`: one version of a method.
#[value]
#[derive(Copy)]
pub struct Method {
    pub id: MethodId,
    pub version: Version,
}

/// The versions that `MetadataOnStackMark` has marked.
pub type InUse = BTreeSet<(ClassId, Version)>;

pub struct Classes {
    pub old_code: OldCode,
    pub marks: OnStackMarks,
    holders: Vec<ClassId>,
    current: Cells<ClassId, Version>,
    /// The previous versions that are still allocated, with the stamps of their constant pools.
    previous: Cells<ClassId, BTreeMap<Version, Epoch>>,
    no_freed_metadata: Property,
    no_call_of_old_method: Property,
    version_freed: Witness,
    kept_by_pool_stamp: Witness,
}

impl Version {
    pub const FIRST: Self = Self(1);
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {} of {}", self.version.0, self.id)
    }
}

impl Classes {
    pub fn new(names: &Names, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            old_code: revisions.get(),
            marks: revisions.get(),
            holders: names.all().map(|method| names.class_of(method)).collect(),
            current: model.ghost_cells("class version", |_| Version::FIRST),
            previous: model.cells("previous versions", |_| BTreeMap::new()),
            no_freed_metadata: model.property(NO_FREED_METADATA.name),
            no_call_of_old_method: model.property(NO_CALL_OF_OLD_METHOD.name),
            version_freed: model.witness("version-freed"),
            kept_by_pool_stamp: model.witness("version-kept-by-pool-stamp"),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = ClassId> + use<> {
        self.current.ids()
    }

    pub fn holder(&self, method: MethodId) -> ClassId {
        self.holders[method.index()]
    }

    /// What a call that starts now must run.
    pub fn current(&self, view: &View, id: MethodId) -> Method {
        let version = view.get(self.current.at(self.holder(id)));
        Method { id, version }
    }

    pub fn is_old(&self, view: &View, method: Method) -> bool {
        self.current(view, method.id) != method
    }

    pub fn is_allocated(&self, view: &View, method: Method) -> bool {
        let previous = self.previous.at(self.holder(method.id));
        !self.is_old(view, method) || view.peek(previous).contains_key(&method.version)
    }

    pub fn has_previous_versions(&self, view: &View) -> bool {
        self.all().any(|class| !view.peek(self.previous.at(class)).is_empty())
    }

    /// The VM follows a pointer to `method`, in order to do `purpose`.
    pub fn read(&self, tx: &mut Tx, method: Method, purpose: &str) -> StepResult {
        let allocated = self.is_allocated(tx, method);
        ensure!(
            tx,
            self.no_freed_metadata,
            allocated,
            "{method} is freed, and is read to {purpose}"
        );
        Ok(())
    }

    /// A call has ended up in `method`.
    pub fn ensure_current(&self, tx: &mut Tx, method: Method) -> StepResult {
        let is_current = !self.is_old(tx, method);
        ensure!(tx, self.no_call_of_old_method, is_current, "a call runs {method}, which is old");
        Ok(())
    }

    /// `Method::record_gc_epoch`: all that stands for a frozen interpreted frame.
    pub fn stamp_pool(&self, tx: &mut Tx, method: Method, now: Epoch) {
        let previous = self.previous.at(self.holder(method.id));
        if tx.peek(previous).get(&method.version).is_some_and(|&stamp| stamp != now) {
            tx.modify(previous, |versions| versions.insert(method.version, now));
        }
    }

    /// Installs the next version, and chains the outgoing one.
    pub fn replace_version(&self, tx: &mut Tx, class: ClassId) {
        let outgoing = tx.get(self.current.at(class));
        note!(tx, "installs version {} of {class}", outgoing.0 + 1);
        tx.set(self.current.at(class), Version(outgoing.0 + 1));
        tx.modify(self.previous.at(class), |versions| versions.insert(outgoing, Epoch::NEVER));
    }

    /// `purge_previous_version_list`.
    pub fn purge_previous_versions(&self, tx: &mut Tx, class: ClassId, in_use: &InUse, now: Epoch) {
        for (version, stamp) in tx.get(self.previous.at(class)) {
            if in_use.contains(&(class, version)) {
                continue;
            }
            if self.marks != OnStackMarks::NoPoolStamps && stamp.is_maybe_on_stack(now) {
                tx.reach(self.kept_by_pool_stamp);
                continue;
            }
            note!(tx, "frees version {} of {class}", version.0);
            tx.reach(self.version_freed);
            tx.modify(self.previous.at(class), |versions| versions.remove(&version));
        }
    }
}
