//! Tidying a schedule. A *turn* is a thread's steps between two context switches.

use super::edits::{replaced, stretches};
use super::effort::Effort;
use super::hunt::Failure;
use super::rehearsal::rehearse;
use super::size::switches;
use std::ops::Range;
use vmrace_sim::engine::Decision;

/// The same failure of the same workload, with fewer context switches, or else fewer steps.
pub fn tidy(mut best: Failure, effort: &mut Effort<'_>) -> Failure {
    // An edited loop might starve a thread, and then it would be no counterexample.
    if best.recording.schedule.loop_start.is_some() {
        return best;
    }
    let cost = |decisions: &[Decision]| (switches(decisions), decisions.len());
    'tidier: loop {
        let decisions = best.recording.schedule.decisions.clone();
        for plan in plans(&decisions) {
            if !effort.is_left() {
                break;
            }
            let tidier = rehearse(&best.model, &plan, effort)
                .filter(|it| cost(&it.decisions) < cost(&decisions))
                .and_then(|it| {
                    best.record(&best.case, &best.model, &it.confirmed(&best.model)?, effort)
                });
            if let Some(recording) = tidier {
                (best.cause, best.recording) = (recording.cause(), recording);
                continue 'tidier;
            }
        }
        return best;
    }
}

fn plans(decisions: &[Decision]) -> impl Iterator<Item = Vec<Decision>> {
    let without = |gone| replaced(decisions, gone, []);
    let turns = turns(decisions);
    let same_thread =
        |a: &Range<usize>, b: &Range<usize>| decisions[a.start].actor == decisions[b.start].actor;
    let next_turn = |(index, turn): (usize, &Range<usize>)| {
        let next = turns[index + 1..].iter().find(|later| same_thread(turn, later))?;
        Some((turn.clone(), next.clone()))
    };
    // A thread's next turn among thousands is far off, so finding all would take too long.
    let pairs: Vec<_> = turns.iter().enumerate().take(1_000).filter_map(next_turn).collect();
    let joined = pairs.into_iter().flat_map(|(first, second)| {
        let (mut hastened, mut delayed) = (decisions.to_vec(), decisions.to_vec());
        hastened[first.end..second.end].rotate_right(second.len());
        delayed[first.start..second.start].rotate_left(first.len());
        [hastened, delayed]
    });
    let shortened: Vec<_> = turns.iter().map(|turn| turn.end - 1..turn.end).collect();
    let dropped =
        stretches(turns.len()).map(move |it| turns[it.start].start..turns[it.end - 1].end);
    dropped.map(without).chain(joined).chain(shortened.into_iter().map(without))
}

fn turns(decisions: &[Decision]) -> Vec<Range<usize>> {
    let turns = decisions.chunk_by(|a, b| a.actor == b.actor);
    let place = |start: &mut usize, turn: &[Decision]| {
        *start += turn.len();
        Some(*start - turn.len()..*start)
    };
    turns.scan(0, place).collect()
}
