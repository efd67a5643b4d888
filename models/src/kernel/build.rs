//! A JVM as a runtime: from its modules' specs to a model.

use super::assembly::Replaced;
use super::window::Windows;
use super::{Jvm, Op, Plan, Spec};
use crate::runtime::{InputError, Location, Property, Protocol, RevisionInfo, Revisions, Runtime};
use crate::workload::{Language, Statement, ThreadGroup, Usage, Workload};
use std::collections::BTreeSet;
use std::sync::Arc;
use vmrace_sim::{Id, ModelBuilder};

impl<J: Jvm> Runtime for J {
    fn name(&self) -> &str {
        J::NAME
    }

    fn description(&self) -> &str {
        J::DESCRIPTION
    }

    fn protocols(&self) -> Vec<Protocol> {
        Specs::of(self).protocols()
    }

    fn operations(&self) -> Vec<Usage> {
        Specs::of(self).take_language().usages()
    }

    fn properties(&self) -> Vec<Property> {
        let mut names = BTreeSet::new();
        let listed = Specs::of(self).0.into_iter().flat_map(|spec| spec.properties);
        listed.filter(|property| names.insert(property.name)).collect()
    }

    fn build(
        &self,
        threads: &[ThreadGroup],
        revisions: &Revisions,
        model: &mut ModelBuilder,
    ) -> Result<(), InputError> {
        let mut specs = Specs::of(self);
        let language = specs.take_language();
        let mut workload = language.parse(threads)?;
        let picked = specs.pick(&workload, revisions);
        let services: Vec<_> = picked.iter().flat_map(|&it| specs.0[it].threads.clone()).collect();
        if let Some(thread) = workload.threads().find(|it| services.contains(&it.name)) {
            let error = format!("the VM has a thread of its own called `{}`", thread.name);
            return Err(InputError::new(error).at(Location::group(thread.group.id.index())));
        }
        if !services.is_empty() {
            let idle = |name: &&str| ThreadGroup::platform([] as [Statement; 0]).named(name);
            let groups: Vec<_> = threads.iter().cloned().chain(services.iter().map(idle)).collect();
            workload = language.parse(&groups)?;
        }
        workload.declare(model);
        // Even those of modules that are left out, so that choosing one is no pass.
        for protocol in specs.protocols() {
            model.revision(protocol.key);
        }

        let mut windows = Windows::Only(Vec::new());
        let of_modules = picked.iter().filter(|&&it| it != JVM);
        of_modules.clone().for_each(|&it| windows.add(&specs.0[it].windows));
        let modules: Vec<_> = of_modules.map(|&it| &self.modules().0[it - 1]).collect();
        let (workload, revisions) = (Arc::new(workload), specs.as_shipped(revisions));
        let mut plan = Plan::new(model, &workload, &revisions, windows, &services);
        let replaced = picked.iter().filter_map(|&it| Some(specs.0[it].revises?.0));
        plan.provide(Box::new(Replaced(replaced.collect())));
        J::reserve(&mut plan)?;
        modules.iter().try_for_each(|module| module.reserve(&mut plan))?;
        let core = J::core(&mut plan)?;
        let mut assembly = plan.with_core(core);
        modules.iter().try_for_each(|module| module.install(&mut assembly))?;
        assembly.finish();
        Ok(())
    }
}

/// Where the JVM's own spec stands among those of its modules.
const JVM: usize = 0;

struct Specs<J>(Vec<Spec<J>>);

impl<J: Jvm> Specs<J> {
    fn of(jvm: &J) -> Self {
        let modules = &jvm.modules().0;
        let mut specs: Vec<_> = (0..=modules.len()).map(Spec::new).collect();
        J::describe(specs[JVM].always());
        modules.iter().zip(&mut specs[1..]).for_each(|(module, spec)| module.describe(spec));
        Self(specs)
    }

    fn take_language(&mut self) -> Language<Op> {
        let additions = self.0.iter_mut().flat_map(|spec| spec.language.drain(..));
        additions.fold(Language::empty(), |language, add| add(language))
    }

    fn protocols(&self) -> Vec<Protocol> {
        let mut protocols: Vec<Protocol> = Vec::new();
        for protocol in self.0.iter().flat_map(|spec| &spec.protocols) {
            match protocols.iter().find(|known| known.key == protocol.key) {
                Some(known) => assert!(known == protocol, "two protocols are `{}`", known.key),
                None => protocols.push(protocol.clone()),
            }
        }
        for (key, revision) in self.0.iter().filter_map(|spec| spec.revises) {
            let known = protocols.iter().position(|known| known.key == key);
            let protocol = match known {
                Some(known) => &mut protocols[known],
                None => protocols.push_mut(without_history(key)),
            };
            let is_new = protocol.revision(revision.name).is_err();
            assert!(is_new, "`{key}` already has a revision `{}`", revision.name);
            protocol.revisions.push(revision);
        }
        protocols
    }

    /// The specs of the modules to install.
    fn pick(&self, workload: &Workload<Op>, revisions: &Revisions) -> BTreeSet<usize> {
        let mut picked = BTreeSet::new();
        let mut pending: Vec<usize> =
            (0..self.0.len()).filter(|&it| self.0[it].is_wanted(workload, revisions)).collect();
        while let Some(index) = pending.pop() {
            if picked.insert(index) {
                pending.extend(self.0[index].needs.iter().map(|(need, name)| {
                    let provider = self.0.iter().position(|spec| spec.provides.contains(need));
                    provider.unwrap_or_else(|| panic!("no module says that it provides `{name}`"))
                }));
            }
        }
        picked
    }

    /// `revisions`, with today's in place of each that is a module of its own.
    fn as_shipped(&self, revisions: &Revisions) -> Revisions {
        let chosen = self.0.iter().filter(|spec| spec.is_chosen(revisions));
        (chosen.filter_map(|spec| spec.revises))
            .fold(revisions.clone(), |revisions, (key, _)| revisions.without(key))
    }
}

/// The key of a slot whose module has only today's revision.
fn without_history(key: &'static str) -> Protocol {
    let shipped = RevisionInfo { name: "shipped", description: "The one that vmrace ships." };
    Protocol {
        key,
        description: "Which implementation of this protocol runs.",
        revisions: vec![shipped],
        today: shipped.name,
        is_setting: false,
    }
}
