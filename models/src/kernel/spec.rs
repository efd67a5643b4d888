//! What a module says of itself before there is a workload.

use super::window::Windows;
use super::{Jvm, Op, Slot, Window};
use crate::runtime::{Property, Protocol, Revision, RevisionInfo, Revisions};
use crate::workload::{Language, Operation, ThreadKind, Workload};
use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use vmrace_sim::Id;

type Condition = Box<dyn Fn(&Workload<Op>, &Revisions) -> bool>;
type Addition = Box<dyn FnOnce(Language<Op>) -> Language<Op>>;

/// A module's keys, operations, properties and needs.
///
/// A module that a case has no use for is left out, and adds no states. It is installed if
/// - a script has one of its operations, or
/// - an installed module [needs](Self::needs) what it [provides](Self::provides), or
/// - the case chooses the revision that it [is](Self::revises), or
/// - its [condition](Self::installed_if) holds, or
/// - it has none of these, and so only listens or runs a thread.
pub struct Spec<J> {
    /// The module's place in the list.
    module: usize,
    pub(super) protocols: Vec<Protocol>,
    pub(super) properties: Vec<Property>,
    pub(super) language: Vec<Addition>,
    pub(super) provides: Vec<TypeId>,
    pub(super) needs: Vec<(TypeId, &'static str)>,
    pub(super) revises: Option<(&'static str, RevisionInfo)>,
    pub(super) windows: Windows,
    pub(super) threads: Vec<&'static str>,
    has_operations: bool,
    condition: Option<Condition>,
    jvm: PhantomData<J>,
}

impl<J: Jvm> Spec<J> {
    pub(super) fn new(module: usize) -> Self {
        Self {
            module,
            protocols: Vec::new(),
            properties: Vec::new(),
            language: Vec::new(),
            provides: Vec::new(),
            needs: Vec::new(),
            revises: None,
            windows: Windows::All,
            threads: Vec::new(),
            has_operations: false,
            condition: None,
            jvm: PhantomData,
        }
    }

    /// Adds a key to the `[protocols]` table. [`protocol!`](crate::protocol) declares `R`.
    pub fn protocol<R: Revision>(&mut self) -> &mut Self {
        self.protocols.push(R::protocol());
        self
    }

    /// Adds a name that scenarios may use in `expect` and `check`.
    pub fn property(&mut self, property: Property) -> &mut Self {
        self.properties.push(property);
        self
    }

    /// Adds an operation, in place of an earlier module's with the same syntax.
    /// [`Assembly::perform`](super::Assembly::perform) says what a `T` does.
    pub fn operation<T: Any + Send + Sync>(&mut self, operation: Operation<T>) -> &mut Self {
        let module = self.module;
        let operation = operation.map(move |op| Op::new(op, module));
        self.has_operations = true;
        self.language.push(Box::new(|language| language.with(operation)));
        self
    }

    /// Adds each of `operations`.
    pub fn operations<T: Any + Send + Sync>(
        &mut self,
        operations: impl IntoIterator<Item = Operation<T>>,
    ) -> &mut Self {
        operations.into_iter().fold(self, Self::operation)
    }

    /// Promises to [provide](super::Assembly::provide) a `T`, usually a trait object.
    pub fn provides<T: ?Sized + 'static>(&mut self) -> &mut Self {
        self.provides.push(TypeId::of::<T>());
        self
    }

    /// Has the module that provides `T` installed whenever this one is.
    pub fn needs<T: ?Sized + 'static>(&mut self) -> &mut Self {
        self.needs.push((TypeId::of::<T>(), type_name::<T>()));
        self
    }

    /// Makes this module the revision `name` of the protocol `S`, which it then
    /// [replaces](super::Assembly::replace). The shipped module is installed as it is today.
    pub fn revises<S: Slot + ?Sized>(
        &mut self,
        name: &'static str,
        description: &'static str,
    ) -> &mut Self {
        self.revises = Some((S::KEY, RevisionInfo { name, description }));
        self.needs::<S>()
    }

    /// Has the module installed in every case for which `condition` holds.
    pub fn installed_if(
        &mut self,
        condition: impl Fn(&Workload<Op>, &Revisions) -> bool + 'static,
    ) -> &mut Self {
        self.condition = Some(Box::new(condition));
        self
    }

    /// Has the module installed in every case.
    pub fn always(&mut self) -> &mut Self {
        self.installed_if(|_, _| true)
    }

    /// Says that the module can tell the steps of these windows apart, and of no others. Without
    /// this it opens every window.
    pub fn sees_inside(&mut self, windows: impl IntoIterator<Item = Window>) -> &mut Self {
        self.windows = Windows::Only(windows.into_iter().collect());
        self
    }

    /// Adds a platform thread of the VM's own, which has a stack and can do whatever a script's
    /// thread can. [`Assembly::thread`](super::Assembly::thread) says what it does.
    pub fn thread(&mut self, name: &'static str) -> &mut Self {
        self.threads.push(name);
        self
    }

    /// Accepts threads of these kinds, in place of virtual, platform and carrier threads.
    pub fn thread_kinds(&mut self, kinds: &'static [ThreadKind]) -> &mut Self {
        self.language.push(Box::new(|language| language.with_kinds(kinds)));
        self
    }

    /// Makes `name` exist in every workload, as [`Language::predefine`] does.
    pub fn predefine<I: Id>(&mut self, name: &'static str) -> &mut Self {
        self.language.push(Box::new(|language| language.predefine::<I>(name)));
        self
    }

    /// Whether the case has a use for the module, whatever other modules need.
    pub(super) fn is_wanted(&self, workload: &Workload<Op>, revisions: &Revisions) -> bool {
        let only_listens = !self.has_operations
            && self.provides.is_empty()
            && self.revises.is_none()
            && self.condition.is_none();
        only_listens
            || self.is_chosen(revisions)
            || self.condition.as_ref().is_some_and(|holds| holds(workload, revisions))
            || workload.uses(|op| op.module == self.module)
    }

    pub(super) fn is_chosen(&self, revisions: &Revisions) -> bool {
        self.revises.is_some_and(|(key, revision)| revisions.name(key) == Some(revision.name))
    }
}
