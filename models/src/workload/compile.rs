//! From thread groups as written to a [`Workload`]: naming the threads and parsing their scripts.

use super::names::check_new_name;
use super::operands::Members;
use super::unroll::{Effects, Parsed, Shape, Unroller};
use super::{
    Group, GroupId, HandleId, Language, Names, Operands, Script, Statement, ThreadGroup, ThreadId,
    ThreadKind, Workload, limits,
};
use crate::runtime::{InputError, Instruction, Location};
use std::collections::{BTreeMap, BTreeSet};
use vmrace_sim::{Id, ModelBuilder};

impl<Op: 'static> Language<Op> {
    /// Checks and compiles `groups`, and gives `model` the name of every id that they mention.
    ///
    /// # Errors
    /// At the first statement or group that is wrong or past one of the [`limits`].
    pub fn compile(
        &self,
        groups: &[ThreadGroup],
        model: &mut ModelBuilder,
    ) -> Result<Workload<Op>, InputError> {
        self.parse(groups).inspect(|workload| workload.declare(model))
    }

    /// The same, before there is a model.
    pub(crate) fn parse(&self, groups: &[ThreadGroup]) -> Result<Workload<Op>, InputError> {
        if groups.is_empty() {
            return Err(InputError::new("there are no threads").at(Location::of("threads")));
        }
        let needs_carrier = self.needs_carrier(groups);
        let mut groups = groups.to_vec();
        if needs_carrier && groups.iter().all(|group| group.kind != ThreadKind::Carrier) {
            groups.push(ThreadGroup::carrier(["serve"]));
        }
        let mut names = self.predefined.clone();
        let roster = name_threads(&groups, &mut names)?;
        let mut statements_left = limits::STATEMENTS;
        let (mut compiled, mut singled_out) = (Vec::new(), BTreeSet::new());
        for (index, group) in groups.iter().enumerate() {
            let parser = Parser {
                language: self,
                kind: group.kind,
                roster: &roster,
                first_handle: names.count::<HandleId>(),
                names: &mut names,
                singled_out: &mut singled_out,
                operations: Vec::new(),
            };
            compiled.push(Group {
                id: GroupId::new(index),
                kind: group.kind,
                script: parser.script(group, &Location::group(index), &mut statements_left)?,
                threads: roster[index].threads.clone(),
            });
        }
        if needs_carrier {
            check_served(&groups)?;
        }
        Ok(Workload { groups: compiled, names, singled_out })
    }

    /// Whether `groups` has threads that run only if a carrier serves them.
    fn needs_carrier(&self, groups: &[ThreadGroup]) -> bool {
        groups.iter().any(|group| group.kind.is_carried()) && self.recognise("serve").is_ok()
    }
}

fn check_served(groups: &[ThreadGroup]) -> Result<(), InputError> {
    let is_carrier = |group: &ThreadGroup| group.kind == ThreadKind::Carrier;
    let is_serving = |group: &ThreadGroup| {
        is_carrier(group) && group.run.as_deref().is_none_or(|run| serves(run, false))
    };
    match groups.iter().position(is_carrier) {
        Some(carrier) if !groups.iter().any(is_serving) => {
            Err(InputError::new("no carrier runs the virtual threads")
                .help("add `serve` to this script, where every branch comes to it")
                .at(Location::group(carrier).join("run")))
        }
        _ => Ok(()),
    }
}

/// Whether every way through `script` comes to a `serve`, in it or in what follows it.
fn serves(script: &[Statement], rest_serves: bool) -> bool {
    script.iter().rfold(rest_serves, |rest_serves, statement| match statement {
        Statement::Operation(text) => rest_serves || text.trim().eq_ignore_ascii_case("serve"),
        Statement::Sequence(inner) | Statement::Repeat { run: inner, .. } => {
            serves(inner, rest_serves)
        }
        Statement::Forever { forever } => serves(forever, false),
        Statement::Any { any } => any.chunks(1).all(|branch| serves(branch, rest_serves)),
    })
}

fn name_threads(groups: &[ThreadGroup], names: &mut Names) -> Result<Vec<Members>, InputError> {
    let mut roster = Vec::new();
    let mut taken = BTreeSet::new();
    let mut numbered: BTreeMap<&str, usize> = BTreeMap::new();
    for (index, group) in groups.iter().enumerate() {
        let place = Location::group(index);
        let first = names.count::<ThreadId>();
        check_count(group.count, first).map_err(|error| error.at(place.join("count")))?;
        let name = group.name.as_deref().map(str::trim);
        if let Some(name) = name {
            check_group_name(name, &roster).map_err(|error| error.at(place.join("name")))?;
        }
        let stem = name.unwrap_or(group.kind.name());
        names.push::<GroupId>(stem.to_owned());
        for _ in 0..group.count {
            let number = numbered.entry(stem).and_modify(|it| *it += 1).or_insert(1);
            let thread = match name {
                Some(name) if group.count == 1 => name.to_owned(),
                _ => format!("{stem}-{number}"),
            };
            if !taken.insert(thread.to_ascii_lowercase()) {
                let error = InputError::new(format!("two threads are called `{thread}`"));
                return Err(error.at(place.join("name")));
            }
            names.push::<ThreadId>(thread);
        }
        roster.push(Members {
            name: name.map(str::to_owned),
            kind: group.kind,
            threads: first..first + group.count,
        });
    }
    Ok(roster)
}

fn check_count(count: usize, earlier: usize) -> Result<(), InputError> {
    if count == 0 {
        return Err(InputError::new("a group has no threads").help("`count` is at least 1"));
    }
    if count > limits::THREADS - earlier {
        let limit = limits::THREADS;
        return Err(InputError::new(format!("the workload is past the limit of {limit} threads")));
    }
    Ok(())
}

fn check_group_name(name: &str, roster: &[Members]) -> Result<(), InputError> {
    let known: Vec<String> = roster.iter().filter_map(|it| it.name.clone()).collect();
    if known.iter().any(|known| known == name) {
        return Err(InputError::new(format!("two groups are called `{name}`")));
    }
    check_new_name(name, &known)
}

/// Reads one group's script.
struct Parser<'a, Op> {
    language: &'a Language<Op>,
    kind: ThreadKind,
    roster: &'a [Members],
    names: &'a mut Names,
    singled_out: &'a mut BTreeSet<ThreadId>,
    first_handle: usize,
    operations: Vec<(Op, Location, Instruction)>,
}

impl<Op: 'static> Parser<'_, Op> {
    fn script(
        mut self,
        group: &ThreadGroup,
        place: &Location,
        statements_left: &mut usize,
    ) -> Result<Script<Op>, InputError> {
        if !self.language.kinds.contains(&group.kind) {
            let error = format!("this model has no {} threads", group.kind.name());
            return Err(InputError::new(error).at(place.join("kind")));
        }
        let serve = ["serve".into()];
        let statements = match &group.run {
            Some(statements) => statements.as_slice(),
            None if group.kind == ThreadKind::Carrier => &serve,
            None => {
                let error = format!("a {} thread needs a script", group.kind.name());
                return Err(InputError::new(error).help("add `run = [...]`").at(place.clone()));
            }
        };
        let place = place.join("run");
        let body = self.list(statements, &place, 0)?;
        let handles = self.first_handle..self.names.count::<HandleId>();
        let handle_names = self.names.of::<HandleId>()[handles.clone()].to_vec();
        let mut unroller = Unroller::new(handle_names, statements_left);
        let mut ways = unroller.start(&body)?;
        if ways.leave_frames() {
            let unwind = self.statement(&"return".into(), place, 0)?;
            ways = unroller.unwind(ways, &unwind)?;
        }
        Ok(unroller.finish(ways, self.operations, handles))
    }

    fn list(
        &mut self,
        statements: &[Statement],
        place: &Location,
        depth: usize,
    ) -> Result<Vec<Parsed>, InputError> {
        if depth > limits::NESTING {
            let error = format!("a script is nested more than {} deep", limits::NESTING);
            return Err(InputError::new(error).at(place.clone()));
        }
        (statements.iter().enumerate())
            .map(|(index, statement)| self.statement(statement, place.join(index), depth + 1))
            .collect()
    }

    fn statement(
        &mut self,
        statement: &Statement,
        place: Location,
        depth: usize,
    ) -> Result<Parsed, InputError> {
        let shape = match statement {
            Statement::Operation(text) => {
                Shape::Run((self.operation(text, &place)).map_err(|it| it.at(place.clone()))?)
            }
            Statement::Sequence(inner) => Shape::Repeat(1, self.list(inner, &place, depth)?),
            Statement::Repeat { repeat: 0, .. } => {
                let error = InputError::new("`repeat` is at least 1");
                return Err(error.at(place.join("repeat")));
            }
            Statement::Repeat { repeat, run } => {
                Shape::Repeat(*repeat, self.list(run, &place.join("run"), depth)?)
            }
            Statement::Forever { forever } => {
                Shape::Forever(self.list(forever, &place.join("forever"), depth)?)
            }
            Statement::Any { any } if any.is_empty() => {
                return Err(InputError::new("`any` has no alternatives").at(place));
            }
            Statement::Any { any } => Shape::Any(self.list(any, &place.join("any"), depth)?),
        };
        Ok(Parsed { shape, place })
    }

    fn operation(&mut self, text: &str, place: &Location) -> Result<Effects, InputError> {
        let (operation, words) = self.language.recognise(text)?;
        let usage = &operation.usage;
        if !usage.kinds.contains(&self.kind) {
            let allowed: Vec<&str> = (usage.kinds.iter())
                .filter(|kind| self.language.kinds.contains(kind))
                .map(|kind| kind.name())
                .collect();
            let error = format!("a {} thread cannot `{}`", self.kind.name(), text.trim());
            let help = format!("that is for {} threads", allowed.join(" and "));
            return Err(InputError::new(error).help(help));
        }
        let operands = words.iter().map(|&word| word.to_owned()).collect();
        let instruction = Instruction { syntax: usage.syntax, operands };
        let mut operands = Operands {
            words: words.into_iter(),
            names: self.names,
            singled_out: self.singled_out,
            roster: self.roster,
            first_handle: self.first_handle,
            handle_uses: Vec::new(),
            asked: None,
        };
        let op = (operation.construct)(&mut operands)?;
        self.operations.push((op, place.clone(), instruction));
        Ok(Effects {
            operation: self.operations.len() - 1,
            syntax: usage.syntax,
            frames: usage.frames,
            handles: operands.handle_uses,
        })
    }
}
