//! How one kind of JVM is asked to do things, and how it tells what it has done.

use super::fact::Fact;
use super::jdk::{Jdk, Vm};
use super::names::Names;
use super::transcript::{Ending, Transcript};
use super::{hotspot, openj9};
use crate::BadInput;
use std::collections::BTreeMap;
use vmrace_models::runtime::{Observation, Protocol, Revisions, Runtime};

/// The syntax of an operation, and the Java statements that perform it.
pub type Form = (&'static str, &'static str);

/// Reads a line of a JVM's own log.
pub type LogReader<'a> = Box<dyn FnMut(&str) -> Option<Fact> + 'a>;

/// What every JVM does alike. An empty form is the business of the frame or of the conductor.
const COMMON: [Form; 12] = [
    ("call <method>", "Code.call(me, words[0]);"),
    ("return", ""),
    ("yield", "Thread.yield();"),
    ("serve", ""),
    ("signal <signal>", ""),
    ("await <signal>", ""),
    ("recompile <method>", "Vm.recompile(words[0]);"),
    ("redefine <class>", "Code.redefine(words[0]);"),
    ("resolve <method> as <handle>", "me.handles.put(words[1], Code.resolve(words[0]));"),
    ("clone <handle> as <handle>", "me.handles.put(words[1], Vm.copy(me.handles.get(words[0])));"),
    ("invoke <handle>", "Code.invoke(me.handles.get(words[0]));"),
    ("drop <handle>", "me.handles.remove(words[0]);"),
];

/// One JVM under one choice of settings.
pub struct Dialect {
    pub vm: Vm,
    pub options: Vec<String>,
    /// The settings that those options follow.
    pub settings: &'static [&'static str],
    pub forms: BTreeMap<&'static str, &'static str>,
    /// The packages of `java.base` that its Java uses and that are not exported.
    pub packages: &'static [&'static str],
    /// Whether a run shows such a thing.
    pub shows: fn(&Observation) -> bool,
    pub log: fn(&Names) -> LogReader<'_>,
    /// How the JVM dies of each property's failure.
    pub symptoms: &'static [(&'static str, Symptom)],
}

#[derive(Clone, Copy, Debug)]
pub enum Symptom {
    Hang,
    /// The run ends early, after a line with all these words.
    Says(&'static [&'static str]),
}

impl Dialect {
    /// The dialect in which `jdk` does what `runtime` models, or why no JVM has one.
    ///
    /// # Errors
    /// If `runtime` models another JVM.
    pub fn of(
        runtime: &dyn Runtime,
        revisions: &Revisions,
        jdk: &Jdk,
    ) -> Result<Result<Self, String>, BadInput> {
        let Some(vm) = Vm::modelled_by(runtime.name()) else {
            return Ok(Err(format!(
                "no program can drive the steps of the model `{}`",
                runtime.name()
            )));
        };
        if vm != jdk.vm {
            let error = format!("the model `{}` is not of {jdk}", runtime.name());
            return Err(
                BadInput::new(error).help(format!("give --java a JDK that is built on {vm:?}"))
            );
        }
        let dialect = match vm {
            Vm::HotSpot => hotspot::dialect(revisions, jdk.release),
            Vm::OpenJ9 => openj9::dialect(revisions),
        };
        Ok(dialect.map(|mut dialect| {
            let usages = runtime.operations();
            dialect.forms.extend(COMMON);
            dialect.forms.extend(usages.iter().filter_map(|it| Some((it.syntax, it.java?))));
            dialect.options.extend((jdk.release < 21).then(|| "--enable-preview".to_owned()));
            dialect
        }))
    }

    /// A setting that `revisions` change and that no option follows.
    pub fn unfollowed(&self, runtime: &dyn Runtime, revisions: &Revisions) -> Option<String> {
        let mut settings = runtime.protocols().into_iter().filter(|it| it.is_setting);
        settings.find_map(|Protocol { key, today, .. }| {
            let name =
                revisions.name(key).filter(|&it| it != today && !self.settings.contains(&key))?;
            Some(format!("no option is known to give the JVM `{key} = {name}`"))
        })
    }

    pub fn symptom(&self, property: &str) -> Option<Symptom> {
        self.symptoms.iter().find(|(name, _)| *name == property).map(|&(_, symptom)| symptom)
    }
}

impl Symptom {
    /// What the JVM did, if it is this.
    pub fn shown_by(self, transcript: &Transcript) -> Option<String> {
        match (self, &transcript.ending) {
            (Self::Hang, Ending::Hung) => Some(Ending::Hung.to_string()),
            (Self::Says(words), Ending::Died(lines)) => {
                let line =
                    lines.iter().find(|line| words.iter().all(|word| line.contains(word)))?;
                Some(format!("the JVM stopped with `{line}`"))
            }
            _ => None,
        }
    }
}

/// The words of `text`, for a list of options.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(str::to_owned)
}
