//! Putting a trace into words.

use super::Detail;
use super::dependencies::{Dependencies, Link, is_store_buffer};
use super::slice::slice;
use super::table::{Row, Table};
use crate::output::{ASIDE, BAD, HEADING, counted, printable};
use std::collections::BTreeSet;
use vmrace_sim::engine::{Ending, Trace, Violation, Waiter};
use vmrace_sim::{ActorId, DEADLOCK, Id};

// How much of each kind `Detail::Cause` has room for.
const NOTES_MAX: usize = 8;
const WAITERS_MAX: usize = 6;
const EVIDENCE_MAX: usize = 4;
const VALUE_LENGTH_MAX: usize = 100;

pub struct Teller<'a> {
    trace: &'a Trace,
    detail: Detail,
    links: Dependencies<'a>,
}

impl<'a> Teller<'a> {
    pub fn new(trace: &'a Trace, detail: Detail) -> Self {
        Self { trace, detail, links: Dependencies::of(trace) }
    }

    pub fn lines(&self) -> Vec<String> {
        let ending = match &self.trace.ending {
            Ending::Violation(violation) => return self.violation(violation),
            Ending::NoViolation => "Nothing is broken.".to_owned(),
            Ending::Diverged(why) => format!("The next step cannot be taken: {}", printable(why)),
        };
        let rows: Vec<Row<'_>> = (0..self.trace.steps.len()).map(|it| self.step(it)).collect();
        let table = Table::fitting(&Vec::from_iter(&rows));
        rows.iter().flat_map(|row| table.lines(row)).chain([ending]).collect()
    }

    fn violation(&self, violation: &'a Violation) -> Vec<String> {
        let end = self.trace.steps.len();
        let told: BTreeSet<usize> = match self.detail {
            Detail::Cause => slice(self.trace, violation, &self.links),
            Detail::Full => (0..end).collect(),
        };
        let loop_start = violation.loop_start.unwrap_or(end);
        let mut steps: Vec<Row<'_>> = told.range(..loop_start).map(|&it| self.step(it)).collect();
        let round: Vec<Row<'_>> = told.range(loop_start..).map(|&it| self.step(it)).collect();
        let waiters = self.waiters(violation);
        if let Some(last) = steps.last_mut() {
            last.is_culprit = round.is_empty() && waiters.is_empty();
        }
        let table = Table::fitting(&steps.iter().chain(&round).chain(&waiters).collect::<Vec<_>>());
        let parts = [
            (None, &steps),
            (Some("and then, again and again for ever:"), &round),
            (Some("and then, stuck for ever at:"), &waiters),
        ];
        let mut lines = vec![headline(violation), String::new()];
        for (heading, rows) in parts.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            lines.extend(heading.map(|heading| format!("{HEADING}{heading}{HEADING:#}")));
            lines.extend(rows.iter().flat_map(|row| table.lines(row)));
        }
        lines.extend(more(violation.waiters.len() - waiters.len(), "thread"));
        lines.push(String::new());
        lines.extend(self.cycle(violation));
        lines.extend(self.evidence(violation));
        lines.extend(self.footer(told.len(), table.folder));
        lines
    }

    fn step(&self, index: usize) -> Row<'a> {
        let step = &self.trace.steps[index];
        let mut notes: Vec<String> = step.notes.iter().map(|note| note.text.clone()).collect();
        if notes.len() > self.room(NOTES_MAX) {
            // A long step is a pause, whose beginning says what it is and whose end does the harm.
            let middle = 2..notes.len() - (NOTES_MAX - 3);
            notes.splice(middle.clone(), [format!("({})", counted(middle.len(), "more line"))]);
        }
        let misses = self.links.of_step(index).filter(|it| it.link == Link::Misses);
        notes.extend(misses.map(|it| {
            format!(
                "does not see step {}'s store to {}, which is still buffered",
                it.on + 1,
                it.cell
            )
        }));
        Row {
            number: Some(index + 1),
            is_culprit: false,
            thread: self.name(step.actor),
            deed: step.text.clone(),
            source: &step.source,
            notes,
        }
    }

    /// Those in the cycle first: the others only wait behind them.
    fn waiters(&self, violation: &'a Violation) -> Vec<Row<'a>> {
        let place = |it: &Waiter| violation.cycle.iter().position(|&actor| actor == it.actor);
        let mut waiters: Vec<&Waiter> = violation.waiters.iter().collect();
        waiters.sort_by_cached_key(|it| place(it).unwrap_or(usize::MAX));
        waiters.truncate(self.room(WAITERS_MAX));
        let row = |waiter: &'a Waiter| {
            let holder = waiter.holder.map(|it| format!(", blocked by {}", self.name(it)));
            Row {
                number: None,
                is_culprit: violation.cycle.is_empty() || place(waiter).is_some(),
                thread: self.name(waiter.actor),
                deed: waiter.step.clone(),
                source: &waiter.source,
                notes: vec![format!("waits for {}{}", waiter.reason, holder.unwrap_or_default())],
            }
        };
        waiters.into_iter().map(row).collect()
    }

    fn cycle(&self, violation: &Violation) -> Option<String> {
        let (&first, others) = violation.cycle.split_first()?;
        let awaited: Vec<&str> = others.iter().chain([&first]).map(|&it| self.name(it)).collect();
        let chain = awaited.join(", which waits for ");
        Some(printable(&format!("{} waits for {chain}.", self.name(first))))
    }

    /// The cells that show the violation. Where there are many, those that changed last.
    fn evidence(&self, violation: &Violation) -> Vec<String> {
        let cells = violation.evidence.iter().filter(|cell| !is_store_buffer(cell));
        let mut cells: Vec<_> = cells.map(|cell| (cell, self.links.final_value(cell))).collect();
        if cells.len() > self.room(2) && cells.iter().any(|(_, (_, step))| step.is_some()) {
            cells.retain(|(_, (_, step))| step.is_some());
        }
        cells.sort_by_key(|&(_, (_, step))| step);
        cells.drain(..cells.len().saturating_sub(self.room(EVIDENCE_MAX)));
        let line = |(cell, (value, step)): (&String, (&str, Option<usize>))| {
            let since = step.map_or("the start".to_owned(), |it| format!("step {}", it + 1));
            let fact = format!("{cell} = {}", abridged(value, self.room(VALUE_LENGTH_MAX)));
            format!("{}  {ASIDE}since {since}{ASIDE:#}", printable(&fact))
        };
        cells.into_iter().map(line).collect()
    }

    fn footer(&self, told: usize, folder: &str) -> Option<String> {
        let all = self.trace.steps.len();
        let sliced = (told < all)
            .then(|| format!("These are {told} of {}; --full shows all.", counted(all, "step")));
        let sources = (!folder.is_empty()).then(|| format!("Lines are in {}", printable(folder)));
        let sentences: Vec<String> = sliced.into_iter().chain(sources).collect();
        (!sentences.is_empty()).then(|| format!("{ASIDE}{}{ASIDE:#}", sentences.join(" ")))
    }

    fn room(&self, most: usize) -> usize {
        match self.detail {
            Detail::Cause => most,
            Detail::Full => usize::MAX,
        }
    }

    fn name(&self, actor: ActorId) -> &'a str {
        &self.trace.actors[actor.index()]
    }
}

fn headline(violation: &Violation) -> String {
    let verb = if violation.property == DEADLOCK { "" } else { " is broken" };
    let (property, message) = (printable(&violation.property), printable(&violation.message));
    format!("{BAD}{property}{verb}{BAD:#}: {HEADING}{message}{HEADING:#}")
}

/// A line that stands for `count` lines left out.
pub fn more(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("  and {}", counted(count, &format!("more {noun}"))))
}

/// `text`, cut off after `most` characters.
pub fn abridged(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
