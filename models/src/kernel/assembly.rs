//! A VM while its modules are being installed.

use super::hook::AsyncListener;
use super::op::{Handler, Typed};
use super::parts::Parts;
use super::threads::live;
use super::window::Windows;
use super::{Jvm, Op, Running, Slot, Then, Vm, Window};
use crate::runtime::{Chosen, Property, Revision, Revisions};
use crate::workload::{GroupId, ThreadId, Workload};
use std::any::{Any, TypeId, type_name};
use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::mem::take;
use std::sync::{Arc, OnceLock};
use vmrace_sim::{Actor, ActorId, Id, Member, ModelBuilder, Obligation, View};

/// An [`Assembly`] that has no core yet.
pub type Plan<'a, J> = Assembly<'a, J, ()>;

/// A VM while its modules are being installed.
pub struct Assembly<'a, J: Jvm, Core = <J as Jvm>::Core> {
    /// Where cells, ids, witnesses and counters are declared.
    pub model: &'a mut ModelBuilder,
    /// The threads and their scripts.
    pub workload: &'a Workload<Op>,
    /// The case's choices. [`Self::revision`] is shorter.
    pub revisions: &'a Revisions,
    /// The JVM's data structures.
    pub core: Core,
    /// The JVM's events, to add listeners to.
    pub hooks: J::Hooks,
    gathered: Gathered<J>,
}

struct Gathered<J: Jvm> {
    vm: Finished<J>,
    workload: Arc<Workload<Op>>,
    parts: Parts,
    handlers: BTreeMap<TypeId, Box<dyn Handler<J>>>,
    services: BTreeMap<ThreadId, Box<dyn AsyncListener<J, ()>>>,
    windows: Windows,
    actors: Vec<Option<ActorId>>,
    members: Vec<Member>,
    asymmetric: BTreeSet<GroupId>,
}

/// The keys for which the case chose a replacement.
pub(super) struct Replaced(pub Vec<&'static str>);

/// The VM, for code that is declared before it is finished and runs only afterwards.
struct Finished<J: Jvm>(Arc<OnceLock<Vm<J>>>);

impl<J: Jvm> Finished<J> {
    fn share(&self) -> Self {
        Self(Arc::clone(&self.0))
    }

    fn get(&self) -> &Vm<J> {
        self.0.get().expect("a model runs only once it is built")
    }
}

impl<'a, J: Jvm> Plan<'a, J> {
    /// The platform and carrier threads become the first actors, in the order of their ids.
    pub(super) fn new(
        model: &'a mut ModelBuilder,
        workload: &'a Arc<Workload<Op>>,
        revisions: &'a Revisions,
        windows: Windows,
        services: &[&str],
    ) -> Self {
        let (vm, mut actors, mut members) = (Finished::<J>(Arc::default()), Vec::new(), Vec::new());
        for thread in workload.threads() {
            let (vm, id) = (vm.share(), thread.id);
            let actor = if thread.group.kind.is_carried() {
                None
            } else if services.contains(&thread.name) {
                Some(model.daemon(thread.name, async move |me| vm.get().serve_as(me, id).await))
            } else {
                Some(model.actor(thread.name, async move |me| live(me, vm.get().own(id)).await))
            };
            members.push(actor.into_iter().fold(Member::of(id), Member::and));
            actors.push(actor);
        }
        let gathered = Gathered {
            vm,
            workload: Arc::clone(workload),
            parts: Parts::default(),
            handlers: BTreeMap::new(),
            services: BTreeMap::new(),
            windows,
            actors,
            members,
            asymmetric: workload.singled_out().collect(),
        };
        Self { model, workload, revisions, core: (), hooks: Default::default(), gathered }
    }

    /// Opens `window`, for a module that sees inside it only in some cases.
    pub fn open(&mut self, window: Window) {
        self.gathered.windows.add(&Windows::Only(vec![window]));
    }

    pub(super) fn with_core(self, core: J::Core) -> Assembly<'a, J> {
        let Self { model, workload, revisions, hooks, gathered, .. } = self;
        Assembly { model, workload, revisions, core, hooks, gathered }
    }
}

impl<J: Jvm, Core> Assembly<'_, J, Core> {
    /// The revision of `R` that the case chose. It is today's if the case chose a replacement.
    ///
    /// A case that chooses one passes only if some step [asks for it](Chosen::get).
    pub fn revision<R: Revision>(&mut self) -> Chosen<R> {
        self.revisions.chosen(self.model)
    }

    /// Whether the case chose a replacement of `S`, which will be installed later.
    pub fn is_replaced<S: Slot + ?Sized>(&self) -> bool {
        self.get::<Replaced>().0.contains(&S::KEY)
    }

    /// Whether `window` is open. That is settled once every module has reserved.
    pub fn is_open(&self, window: Window) -> bool {
        self.gathered.windows.contains(window)
    }

    /// The claim to name in [`ensure!`](vmrace_sim::ensure).
    pub fn property(&mut self, property: Property) -> vmrace_sim::Property {
        self.model.property(property.name)
    }

    /// Says that `id` belongs to `thread`, and changes places with it under symmetry. Every thread
    /// of a group must own the same types of id, in the same order.
    pub fn own(&mut self, thread: ThreadId, id: impl Id) {
        let member = &mut self.gathered.members[thread.index()];
        *member = take(member).and(id);
    }

    /// Says that the threads of `group` are not interchangeable, because something visits them in a
    /// fixed order. An operation that names one of them need not say so.
    pub fn tell_apart(&mut self, group: GroupId) {
        self.gathered.asymmetric.insert(group);
    }

    /// The actor of a platform or carrier thread.
    pub fn actor_of(&self, thread: ThreadId) -> Option<ActorId> {
        self.gathered.actors[thread.index()]
    }

    /// Makes `part` what [`Vm::get`] answers: `vm.provide::<dyn GcPolicy>(Box::new(…))`. It also
    /// carries a struct from [`reserve`](super::Module::reserve) to `install`.
    ///
    /// # Panics
    /// If there is a `T` already.
    #[track_caller]
    pub fn provide<T: ?Sized + Send + Sync + 'static>(&mut self, part: Box<T>) {
        self.gathered.parts.add(part);
    }

    /// What has been provided so far. A module that is installed later may yet replace it.
    ///
    /// # Panics
    /// If there is no `T`.
    #[track_caller]
    pub fn get<T: ?Sized + 'static>(&self) -> &T {
        self.gathered.parts.get()
    }

    /// The same, if there is one.
    pub fn find<T: ?Sized + 'static>(&self) -> Option<&T> {
        self.gathered.parts.find()
    }

    /// Takes back what has been provided.
    ///
    /// # Panics
    /// If there is no `T`.
    #[track_caller]
    pub fn take<T: ?Sized + 'static>(&mut self) -> Box<T> {
        self.gathered.parts.take()
    }

    /// Says what operations of type `T` do. `handler` answers `()`, or a [`Then`].
    ///
    /// # Panics
    /// If they have a handler already.
    #[track_caller]
    pub fn perform<T: Any, R: Into<Then> + 'static>(
        &mut self,
        handler: impl AsyncFn(&mut Actor, Running<'_, J>, &T) -> R + Send + Sync + 'static,
    ) {
        let handler = Box::new(Typed(handler, PhantomData));
        let earlier = self.gathered.handlers.insert(TypeId::of::<T>(), handler);
        assert!(earlier.is_none(), "two modules perform `{}`", type_name::<T>());
    }

    /// Says what the thread does that [`Spec::thread`](super::Spec::thread) added. It is a daemon:
    /// it may be left waiting for work when the others have ended.
    ///
    /// # Panics
    /// If there is no such thread.
    #[track_caller]
    pub fn thread(
        &mut self,
        name: &str,
        body: impl AsyncFn(&mut Actor, Running<'_, J>) + Send + Sync + 'static,
    ) -> ThreadId {
        let Some(thread) = self.workload.names().find(name) else {
            panic!("say `spec.thread({name:?})` in `describe`")
        };
        let body = async move |me: &mut Actor, on: Running<'_, J>, ()| body(me, on).await;
        self.gathered.services.insert(thread, Box::new(body));
        thread
    }

    /// Adds a daemon that is no Java thread, such as a collector's worker or a timer. It has no
    /// stack, and no pause stops it.
    pub fn daemon(
        &mut self,
        name: impl Into<String>,
        body: impl AsyncFn(&mut Actor, &Vm<J>) + Send + Sync + 'static,
    ) -> ActorId {
        let vm = self.gathered.vm.share();
        self.model.daemon(name, async move |me| body(me, vm.get()).await)
    }

    /// Claims that `holds` succeeds in every state; its error says what is wrong.
    pub fn invariant(
        &mut self,
        property: Property,
        holds: impl Fn(&View, &Vm<J>) -> Result<(), String> + Send + Sync + 'static,
    ) {
        self.invariant_for_each(property, [()], move |view, vm, ()| holds(view, vm));
    }

    /// An [`invariant`](Self::invariant) for each of `entities`. A step then pays only for those
    /// that it touches.
    pub fn invariant_for_each<E: Copy + Send + Sync + 'static>(
        &mut self,
        property: Property,
        entities: impl IntoIterator<Item = E>,
        holds: impl Fn(&View, &Vm<J>, E) -> Result<(), String> + Send + Sync + 'static,
    ) {
        let (property, vm) = (self.property(property), self.gathered.vm.share());
        self.model
            .invariant_for_each(property, entities, move |view, it| holds(view, vm.get(), it));
    }

    /// Claims that `obligation` never stays pending for ever. `failure` says what it means if it
    /// does.
    pub fn leads_to(
        &mut self,
        property: Property,
        failure: impl Into<String>,
        obligation: impl Fn(&View, &Vm<J>) -> Obligation + Send + Sync + 'static,
    ) {
        let (property, vm) = (self.property(property), self.gathered.vm.share());
        self.model.leads_to(property, failure, move |view| obligation(view, vm.get()));
    }
}

impl<J: Jvm> Assembly<'_, J> {
    /// Puts what `make` makes of the protocol `S` in its place, for a module that
    /// [revises](super::Spec::revises) it.
    ///
    /// # Panics
    /// If no earlier module has provided it.
    #[track_caller]
    pub fn replace<S: Slot + ?Sized>(&mut self, make: impl FnOnce(&mut Self, Box<S>) -> Box<S>) {
        let shipped = self.take::<S>();
        let replacement = make(self, shipped);
        let replacement = S::watched(replacement, self.model);
        self.provide(replacement);
    }

    pub(super) fn finish(self) {
        let Self { model, core, hooks, gathered, .. } = self;
        let Gathered { vm, workload, parts, handlers, services, windows, actors, .. } = gathered;
        for (op, _) in workload.operations() {
            let name = op.type_name;
            assert!(handlers.contains_key(&op.kind), "no module says how to perform `{name}`");
        }
        let mut members = gathered.members;
        for group in workload.groups().iter().filter(|it| !gathered.asymmetric.contains(&it.id)) {
            model.symmetric(group.threads().map(|thread| take(&mut members[thread.index()])));
        }
        let tracked = workload.track(model);
        vm.0.get_or_init(|| Vm {
            core,
            hooks,
            workload,
            tracked,
            parts,
            handlers,
            services,
            windows,
            actors,
        });
    }
}
