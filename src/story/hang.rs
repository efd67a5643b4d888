//! The threads that never end: what each waits or spins for, and who could have given it.

use super::{Story, step_name};
use crate::output::counted;
use std::collections::HashMap;
use vmrace_sim::ActorId;
use vmrace_sim::engine::{Deed, Plight, Sleep, Source, Stranded, Stuck, Waiter};

/// Of threads that stand at one line for one reason, so many are told one by one.
const ALIKE_MAX: usize = 4;
const NAMES_MAX: usize = 8;
const WATCHES_MAX: usize = 3;
/// In steps. Each of thousands of threads may look back.
const LOOK_BACK_MAX: usize = 500;

/// One thread that never ends.
pub struct Standstill<'a> {
    pub actor: ActorId,
    /// The step that it stands at.
    pub text: &'a str,
    pub source: &'a Source,
    pub holder: Option<ActorId>,
    /// It is in the cycle of waits if there is one, or else is no mere bystander.
    pub is_culprit: bool,
    pub lines: Vec<String>,
}

impl<'a> Story<'a> {
    /// Those in a cycle of waits first, and bystanders last.
    pub fn stuck(&self) -> Vec<Standstill<'a>> {
        let Some(violation) = self.violation else { return Vec::new() };
        let mut threads: Vec<(&Waiter, Option<&Stuck>)> = match self.diagnosis {
            Some(diagnosis) => diagnosis.stuck.iter().map(|it| (&it.waiter, Some(it))).collect(),
            None => violation.waiters.iter().map(|waiter| (waiter, None)).collect(),
        };
        let cycle: HashMap<ActorId, usize> = violation.cycle.iter().copied().zip(0..).collect();
        let is_bystander = |stuck: Option<&Stuck>| {
            stuck.is_some_and(|it| it.is_idle() || it.plight == Plight::GoesRound)
        };
        threads.sort_by_key(|&(waiter, stuck)| {
            (cycle.get(&waiter.actor).copied().unwrap_or(usize::MAX), is_bystander(stuck))
        });
        let (mut told, mut alike) = (Vec::<Standstill<'a>>::new(), HashMap::new());
        for (waiter, stuck) in threads {
            let place = (&waiter.source.file, waiter.source.line, &waiter.reason);
            let (count, last, others) = alike.entry(place).or_insert((0, 0, Vec::new()));
            let is_in_cycle = cycle.contains_key(&waiter.actor);
            if *count >= self.room(ALIKE_MAX) && !is_in_cycle {
                others.push(self.name(waiter.actor));
                continue;
            }
            (*count, *last) = (*count + 1, told.len());
            told.push(Standstill {
                actor: waiter.actor,
                text: &waiter.step,
                source: &waiter.source,
                holder: waiter.holder,
                is_culprit: if cycle.is_empty() { !is_bystander(stuck) } else { is_in_cycle },
                lines: stuck.map_or_else(|| vec![self.wait(waiter)], |it| self.plight(it)),
            });
        }
        let mut rests = Vec::from_iter(alike.into_values().filter(|it| !it.2.is_empty()));
        rests.sort_unstable();
        for (_, last, others) in rests {
            told[last].lines.push(format!("and at the same place: {}", self.listed(&others)));
        }
        told
    }

    /// The virtual threads, and the like, that never get on. Those that wait alike share a line.
    pub fn stranded(&self) -> Vec<String> {
        let threads = self.diagnosis.map_or(&[][..], |it| &it.stranded);
        let mut alike = Vec::from_iter(threads);
        alike.sort_by_key(|it| (it.watches.is_none(), &it.watches, &it.reason));
        let groups = alike.chunk_by(|a, b| a.reason == b.reason && a.watches == b.watches);
        groups.flat_map(|group| self.stranded_group(group)).collect()
    }

    fn stranded_group(&self, group: &[&Stranded]) -> Vec<String> {
        let name = |thread: &&Stranded| match thread.last_step {
            Some(step) => format!("{} (last seen in {})", thread.name, step_name(step)),
            None => format!("{} (never run)", thread.name),
        };
        let (first, names) = (group[0], self.listed(&Vec::from_iter(group.iter().map(name))));
        let (waits, gets) = if group.len() == 1 { ("waits", "gets") } else { ("wait", "get") };
        let headline = match &first.reason {
            Some(reason) => format!("{names} {waits} for {reason}"),
            None => format!("{names} never {gets} on"),
        };
        let watches = self.watches("watching", first.watches.as_slice());
        let details = watches.into_iter().chain(first.givers.iter().map(|it| self.giver(it)));
        [headline].into_iter().chain(details.map(|line| format!("  {line}"))).collect()
    }

    fn listed(&self, names: &[impl AsRef<str>]) -> String {
        let (shown, rest) = names.split_at(names.len().min(self.room(NAMES_MAX)));
        let more = (!rest.is_empty()).then(|| format!(", and {}", counted(rest.len(), "other")));
        Vec::from_iter(shown.iter().map(AsRef::as_ref)).join(", ") + &more.unwrap_or_default()
    }

    fn wait(&self, waiter: &Waiter) -> String {
        let holder = waiter.holder.map(|it| format!(", blocked by {}", self.name(it)));
        format!("waits for {}{}", waiter.reason, holder.unwrap_or_default())
    }

    fn plight(&self, stuck: &Stuck) -> Vec<String> {
        let daemon = if stuck.is_daemon { "a daemon, which " } else { "" };
        let wait = format!("{daemon}{}", self.wait(&stuck.waiter));
        let mut lines = match (&stuck.plight, stuck.held_since) {
            (Plight::GoesRound, _) => return vec![format!("{daemon}goes on with its rounds")],
            (Plight::OutOfWork, _) => return vec![wait],
            (Plight::Blocked, Some(step)) => {
                return vec![format!("{wait} since {}", step_name(step))];
            }
            (Plight::Blocked, None) => {
                [vec![wait], self.watches("it watches", &stuck.watches)].concat()
            }
            (Plight::Spins, _) => [
                vec![format!("{daemon}spins, and gets nowhere")],
                self.watches("it keeps reading", &stuck.watches),
            ]
            .concat(),
            (Plight::Asleep(sleep), _) => self.sleep(&wait, sleep, stuck),
        };
        lines.extend(stuck.givers.iter().map(|giver| self.giver(giver)));
        if stuck.givers.is_empty() && stuck.needs_a_giver() && !stuck.is_idle() {
            lines.extend(self.last_user(stuck));
        }
        lines
    }

    fn watches(&self, lead: &str, cells: &[String]) -> Vec<String> {
        let line = |cell: &String| {
            let (fact, since) = self.fact(cell);
            format!("{lead} {fact} (since {since})")
        };
        cells.iter().take(self.room(WATCHES_MAX)).map(line).collect()
    }

    fn sleep(&self, wait: &str, sleep: &Sleep, stuck: &Stuck) -> Vec<String> {
        let sender = |step: usize| self.trace.steps.get(step).map_or("?", |it| self.name(it.actor));
        let sent = |step| format!("{}'s wake-up in {}", sender(step), step_name(step));
        let mut lines = vec![format!("{wait} on {}, since {}", sleep.on, step_name(sleep.since))];
        lines.extend(self.watches("it tested what is now", &stuck.watches));
        if stuck.watches.is_empty() {
            lines.push("it tested nothing between taking the lock and waiting".to_owned());
        }
        lines.extend(sleep.too_early.map(|step| format!("{} came too early", sent(step))));
        lines.push(match sleep.passed_over {
            Some(step) => format!("{} went to another thread", sent(step)),
            None => "no wake-up comes after that".to_owned(),
        });
        lines
    }

    /// Where no run shows who would help, the likeliest is whoever else last used what it watches.
    fn last_user(&self, stuck: &Stuck) -> Option<String> {
        let mut others = self
            .told
            .iter()
            .rev()
            .take(LOOK_BACK_MAX)
            .map(|&index| (index, &self.trace.steps[index]));
        others.find_map(|(index, step)| {
            let mut used = step.reads.iter().chain(step.writes.iter().map(|it| &it.cell));
            let cell =
                used.find(|it| step.actor != stuck.waiter.actor && stuck.watches.contains(it))?;
            let (name, step_name) = (self.name(step.actor), step_name(index));
            Some(format!("{name} last used {cell}, in {step_name}; it {}", self.fate(step.actor)))
        })
    }

    fn giver(&self, giver: &Deed) -> String {
        let Source { file, line } = &giver.source;
        let file = file.rsplit('/').next().unwrap_or_default();
        let (name, fate) = (self.name(giver.actor), self.fate(giver.actor));
        format!("in other runs {name} {} ({file}:{line}); here it {fate}", giver.text)
    }

    fn fate(&self, actor: ActorId) -> &'static str {
        let mut stuck = self.diagnosis.into_iter().flat_map(|it| &it.stuck);
        match stuck.find(|it| it.waiter.actor == actor).map(|it| &it.plight) {
            None => "has ended",
            Some(Plight::Blocked | Plight::Asleep(_)) => "waits too",
            Some(Plight::OutOfWork) => "has nothing to run",
            Some(Plight::Spins) => "spins",
            Some(Plight::GoesRound) => "is busy with its rounds",
        }
    }
}
