//! The workloads that are one edit smaller than another, the boldest first.
//!
//! An edit need not make sense: the runtime refuses a `return` whose `call` has gone.

use std::iter::successors;
use std::ops::Range;
use vmrace_models::workload::{Statement, ThreadGroup};

type Workload = Vec<ThreadGroup>;
type Scripts<'a> = Box<dyn Iterator<Item = Vec<Statement>> + 'a>;

/// Statements at most this far apart are also dropped as a pair, such as a `call` and its `return`.
const PAIR_DISTANCE_MAX: usize = 8;

pub fn smaller_workloads(groups: &[ThreadGroup]) -> impl Iterator<Item = Workload> {
    let largest = groups.iter().map(|group| group.count).max().unwrap_or(0);
    let all_capped = smaller_counts(largest).map(|most| {
        groups.iter().map(|group| group.clone().times(group.count.min(most))).collect()
    });
    let without_groups = stretches(groups.len()).map(|gone| replaced(groups, gone, []));
    let each_edited = groups.iter().enumerate().flat_map(move |(index, group)| {
        smaller_groups(group).map(move |it| replaced(groups, index..index + 1, [it]))
    });
    all_capped.chain(without_groups).chain(each_edited)
}

fn smaller_groups(group: &ThreadGroup) -> impl Iterator<Item = ThreadGroup> {
    let fewer = smaller_counts(group.count).map(|count| group.clone().times(count));
    let scripts = group.run.iter().flat_map(|script| smaller_scripts(script));
    fewer.chain(scripts.map(|script| ThreadGroup { run: Some(script), ..group.clone() }))
}

fn smaller_scripts(script: &[Statement]) -> Scripts<'_> {
    let without_stretch = stretches(script.len()).map(|gone| replaced(script, gone, []));
    let each_edited = script.iter().enumerate().flat_map(move |(index, statement)| {
        stand_ins(statement).map(move |it| replaced(script, index..index + 1, it))
    });
    let without_pair = (0..script.len()).flat_map(move |first| {
        (first + 1..script.len()).take(PAIR_DISTANCE_MAX).map(move |second| {
            replaced(script, first..second + 1, script[first + 1..second].to_vec())
        })
    });
    Box::new(without_stretch.chain(each_edited).chain(without_pair))
}

/// What may take the place of `statement`.
fn stand_ins(statement: &Statement) -> Scripts<'_> {
    match statement {
        Statement::Operation(_) => Box::new(None.into_iter()),
        Statement::Sequence(inner) => Box::new([inner.clone()].into_iter()),
        Statement::Repeat { repeat, run } => {
            let fewer =
                smaller_counts(*repeat).skip(1).map(|it| Statement::repeat(it, run.clone()));
            let shorter = inner_scripts(run).map(|run| Statement::repeat(*repeat, run));
            // Written out, its rounds can be cut differently.
            let twice = (*repeat == 2).then(|| [run.as_slice(), run].concat());
            let edited = fewer.chain(shorter).map(|it| vec![it]);
            Box::new([run.clone()].into_iter().chain(edited).chain(twice))
        }
        Statement::Forever { forever } => {
            let finite = [1, 2, 8].map(|times| Statement::repeat(times, forever.clone()));
            let shorter = inner_scripts(forever).map(Statement::forever);
            Box::new(finite.into_iter().chain(shorter).map(|it| vec![it]))
        }
        Statement::Any { any } => {
            let fewer = stretches(any.len()).skip(1).map(|gone| replaced(any, gone, []));
            let one = any.iter().cloned();
            Box::new(one.chain(fewer.map(Statement::any)).map(|it| vec![it]))
        }
    }
}

fn inner_scripts(script: &[Statement]) -> impl Iterator<Item = Vec<Statement>> {
    smaller_scripts(script).filter(|script| !script.is_empty())
}

/// 1, 2, 4 and so on, and then one less than `count`.
fn smaller_counts(count: usize) -> impl Iterator<Item = usize> {
    let doubling = successors(Some(1), |it| Some(it * 2)).take_while(move |&it| it + 1 < count);
    doubling.chain((count > 1).then(|| count - 1))
}

/// All of `0..length`, then its halves, its quarters and so on down to single elements.
pub fn stretches(length: usize) -> impl Iterator<Item = Range<usize>> {
    let sizes = successors(Some(length.max(1)), |&size| (size > 1).then(|| size.div_ceil(2)));
    sizes.flat_map(move |size| {
        (0..length).step_by(size).map(move |start| start..length.min(start + size))
    })
}

pub fn replaced<T: Clone>(
    items: &[T],
    old: Range<usize>,
    new: impl IntoIterator<Item = T>,
) -> Vec<T> {
    let (before, after) = (&items[..old.start], &items[old.end..]);
    before.iter().cloned().chain(new).chain(after.iter().cloned()).collect()
}
