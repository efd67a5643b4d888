//! What a plan's classes and methods are called in Java.
//!
//! A name that Java would take as it is stays. Any other is replaced by a number, so nothing of a
//! scenario but plain identifiers reaches a source file, a file name or a command.

use super::jdk::Vm;
use super::plan::Plan;
use serde::Serialize;
use std::collections::BTreeSet;

/// Those that cannot name a method. A class's name has to begin with a capital.
const KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue \
    default do double else enum extends false final finally float for goto if implements import \
    instanceof int interface long native new null package private protected public return short \
    static strictfp super switch synchronized this throw throws transient true try void volatile \
    while yield";
const LENGTH_MAX: usize = 64;

pub struct Names {
    pub classes: Vec<Class>,
    pub objects: BTreeSet<String>,
}

/// A class of the package `workload`.
#[derive(Serialize)]
pub struct Class {
    pub name: String,
    pub java: String,
    pub methods: Vec<Method>,
}

#[derive(Serialize)]
pub struct Method {
    pub name: String,
    pub java: String,
}

impl Names {
    pub fn of(vm: Vm, plan: &Plan) -> Self {
        let all = |slot| plan.operands_for(slot);
        Self::new(vm, all("<class>"), all("<method>"), all("<object>"))
    }

    pub fn new<'a>(
        vm: Vm,
        classes: impl IntoIterator<Item = &'a str>,
        methods: impl IntoIterator<Item = &'a str>,
        objects: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let methods: BTreeSet<_> = methods.into_iter().collect();
        let holders = methods.iter().map(|method| holder(method));
        let classes: BTreeSet<_> = classes.into_iter().chain(holders).collect();
        let classes = classes.iter().enumerate().map(|(index, &name)| {
            let own = methods.iter().filter(|method| holder(method) == name);
            let methods = own.enumerate().map(|(index, &method)| {
                let name = &method[name.len() + 1..];
                let fits = KEYWORDS.split(' ').all(|keyword| keyword != name);
                Method { name: method.to_owned(), java: identifier(name, fits, index) }
            });
            let java = identifier(name, name.starts_with(char::is_uppercase), index);
            Class { name: name.to_owned(), java, methods: methods.collect() }
        });
        let classes = match vm {
            Vm::HotSpot => classes.collect(),
            Vm::OpenJ9 => classes.flat_map(Class::split).collect(),
        };
        Self { classes, objects: objects.into_iter().map(str::to_owned).collect() }
    }

    /// The class that a JVM's log calls `workload.A` or `workload/A`.
    pub fn class_in_java(&self, logged: &str) -> Option<&Class> {
        let wanted = logged.rsplit(['.', '/']).next()?;
        self.classes.iter().find(|class| class.java == wanted)
    }

    /// The method that it calls `workload/A.m`.
    pub fn method_in_java(&self, logged: &str) -> Option<&str> {
        let (class, wanted) = logged.rsplit_once('.')?;
        Some(&self.class_in_java(class)?.methods.iter().find(|it| it.java == wanted)?.name)
    }
}

impl Class {
    /// A class for each method, since OpenJ9 can be made to recompile only a whole class.
    fn split(self) -> Vec<Self> {
        if self.methods.len() < 2 {
            return vec![self];
        }
        let part = |method: Method| Self {
            name: self.name.clone(),
            java: format!("{}${}", self.java, method.java),
            methods: vec![method],
        };
        self.methods.into_iter().map(part).collect()
    }
}

fn holder(method: &str) -> &str {
    method.rsplit_once('.').map_or(method, |(class, _)| class)
}

fn identifier(name: &str, fits: bool, index: usize) -> String {
    let is_plain = name.len() <= LENGTH_MAX
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain && fits { name.to_owned() } else { format!("_{index}") }
}
