//! Laying a story out for the terminal.

use super::hang::Standstill;
use super::table::{Mark, Row, Table};
use super::{Story, step_name};
use crate::output::{ASIDE, BAD, HEADING, counted, printable};
use vmrace_sim::DEADLOCK;
use vmrace_sim::engine::{Deed, Ending, Event, Violation};

// How much of each kind `Detail::Cause` has room for.
const NOTES_MAX: usize = 8;
const DEEDS_MAX: usize = 4;

impl<'a> Story<'a> {
    pub(super) fn lines(&self) -> Vec<String> {
        let ending = match &self.trace.ending {
            Ending::Violation(violation) => return self.failure(violation),
            Ending::NoViolation => "Nothing is broken.".to_owned(),
            Ending::Diverged(why) => format!("The next step cannot be taken: {}", printable(why)),
        };
        let rows = Vec::from_iter(self.told.iter().map(|&step| self.step(step)));
        let table = Table::fitting(&Vec::from_iter(&rows));
        let steps = rows.iter().flat_map(|row| table.lines(row));
        steps.chain([String::new(), ending]).chain(self.footer(table.folder)).collect()
    }

    fn failure(&self, violation: &'a Violation) -> Vec<String> {
        let loop_start = violation.loop_start.unwrap_or(self.trace.steps.len());
        let mut steps = Vec::from_iter(self.told.range(..loop_start).map(|&it| self.step(it)));
        let round = Vec::from_iter(self.told.range(loop_start..).map(|&it| self.step(it)));
        let stuck = Vec::from_iter(self.stuck().into_iter().map(|it| self.standstill(it)));
        let deeds = self.turning_point().into_iter().flat_map(|point| &point.instead);
        let instead = Vec::from_iter(deeds.map(|deed| self.deed(deed)));
        if let Some(last) = steps.last_mut().filter(|_| round.is_empty() && stuck.is_empty()) {
            last.mark = Some(Mark::Culprit);
        }
        let rows = steps.iter().chain(&round).chain(&stuck).chain(&instead);
        let table = Table::fitting(&Vec::from_iter(rows));
        let laid_out =
            |rows: &[Row<'_>]| Vec::from_iter(rows.iter().flat_map(|it| table.lines(it)));

        let mut lines = [vec![headline(violation), String::new()], laid_out(&steps)].concat();
        if !round.is_empty() {
            lines.push(heading("and then, again and again for ever:"));
            lines.extend(laid_out(&round));
            lines.push(heading(&format!("and back to {}.", step_name(loop_start))));
        }
        if !stuck.is_empty() {
            let lead =
                if round.is_empty() { "and then, stuck for ever at:" } else { "All the while:" };
            lines.push(heading(lead));
            lines.extend(laid_out(&stuck));
        }
        let summary = self.cycle(violation).into_iter().chain(self.stranded());
        let facts = Vec::from_iter(summary.map(|it| printable(&it)).chain(self.evidence_lines()));
        let turn = self.turn_lines(&instead, &table);
        for part in [facts, turn, Vec::from_iter(self.footer(table.folder))] {
            lines.extend((!part.is_empty()).then(String::new).into_iter().chain(part));
        }
        lines
    }

    fn step(&self, index: usize) -> Row<'a> {
        let step = &self.trace.steps[index];
        let is_turn = self.turning_point().is_some_and(|point| point.step == index);
        let notes = Vec::from_iter(step.notes.iter().map(|note| note.text.clone()));
        let is_stale = step.events.iter().any(|event| matches!(event, Event::Misses(_)));
        let notes = if is_stale { notes } else { self.abridged_notes(notes) };
        Row {
            number: Some(index + 1),
            mark: is_turn.then_some(Mark::TurningPoint),
            is_routine: step.routine && !is_turn,
            thread: self.name(step.actor),
            deed: step.text.clone(),
            source: &step.source,
            notes: [notes, self.remarks(index)].concat(),
            asides: self.changes(index),
        }
    }

    /// A long step is a pause, whose beginning says what it is and whose end does the harm.
    fn abridged_notes(&self, mut notes: Vec<String>) -> Vec<String> {
        if notes.len() > self.room(NOTES_MAX) {
            let middle = 2..notes.len() - (NOTES_MAX - 3);
            notes.splice(middle.clone(), [format!("({})", counted(middle.len(), "more line"))]);
        }
        notes
    }

    fn standstill(&self, thread: Standstill<'a>) -> Row<'a> {
        Row {
            number: None,
            mark: thread.is_culprit.then_some(Mark::Culprit),
            is_routine: false,
            thread: self.name(thread.actor),
            deed: thread.text.to_owned(),
            source: thread.source,
            notes: thread.lines,
            asides: Vec::new(),
        }
    }

    fn deed(&self, deed: &'a Deed) -> Row<'a> {
        Row {
            number: None,
            mark: None,
            is_routine: false,
            thread: self.name(deed.actor),
            deed: deed.text.clone(),
            source: &deed.source,
            notes: self.abridged_notes([deed.notes.clone(), self.not_done_in(deed)].concat()),
            asides: Vec::new(),
        }
    }

    /// Of a long detour, the first step says who must go and the last ones how far.
    fn turn_lines(&self, instead: &[Row<'_>], table: &Table<'_>) -> Vec<String> {
        let mut rows = Vec::from_iter(instead.iter().map(|row| table.lines(row)));
        if rows.len() > self.room(DEEDS_MAX) {
            let middle = 1..rows.len() - (DEEDS_MAX - 2);
            let gap = table.gap(&format!("({})", counted(middle.len(), "more step")));
            rows.splice(middle, [vec![gap]]);
        }
        self.turn_words().into_iter().chain(rows.concat()).collect()
    }

    /// Who waits for whom, if they wait in a circle.
    pub fn cycle(&self, violation: &Violation) -> Option<String> {
        let (&first, others) = violation.cycle.split_first()?;
        let awaited: Vec<&str> = others.iter().chain([&first]).map(|&it| self.name(it)).collect();
        Some(format!("{} waits for {}.", self.name(first), awaited.join(", which waits for ")))
    }

    fn footer(&self, folder: &str) -> Option<String> {
        let sources = (!folder.is_empty()).then(|| format!("Lines are in {}", printable(folder)));
        let sentences = Vec::from_iter(self.selection_words().into_iter().chain(sources));
        (!sentences.is_empty()).then(|| format!("{ASIDE}{}{ASIDE:#}", sentences.join(" ")))
    }
}

fn headline(violation: &Violation) -> String {
    let verb = if violation.property == DEADLOCK { "" } else { " is broken" };
    let (property, message) = (printable(&violation.property), printable(&violation.message));
    format!("{BAD}{property}{verb}{BAD:#}: {}", heading(&message))
}

fn heading(text: &str) -> String {
    format!("{HEADING}{text}{HEADING:#}")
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
