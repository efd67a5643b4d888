//! Handing out the small workloads in order of size, and keeping count of what can be claimed.

use super::draft::Draft;
use super::enumeration::{Drafts, Extent, drafts, extents};
use super::ground::Ground;
use super::summary::Swept;
use crate::search::Shard;

pub struct Sweep<'a> {
    ground: &'a Ground<'a>,
    shard: Shard,
    extents: std::vec::IntoIter<Extent>,
    /// What is left of the extent that is under way.
    left: Option<Drafts<'a>>,
    /// The counts of each extent that has been begun.
    counts: Vec<Swept>,
    finished: usize,
}

impl<'a> Sweep<'a> {
    pub fn new(ground: &'a Ground<'a>, shard: Shard) -> Self {
        let extents = Vec::from_iter(extents()).into_iter();
        let mut sweep =
            Self { ground, shard, extents, left: None, counts: Vec::new(), finished: 0 };
        sweep.begin_next();
        sweep
    }

    fn begin_next(&mut self) {
        let (index, count) = self.shard.place();
        self.left = self.extents.next().map(|extent| {
            self.counts.push(Swept { extent, workloads: 0, failing: 0, undecided: 0 });
            let all = drafts(&self.ground.vocabulary, self.ground.blank(), extent);
            Box::new(all.skip(index as usize).step_by(count as usize)) as Drafts<'a>
        });
    }

    pub fn is_over(&self) -> bool {
        self.left.is_none()
    }

    pub fn has_finished_one(&self) -> bool {
        self.finished > 0
    }

    /// Up to `most` workloads of one extent. All that it handed out before must have been counted.
    pub fn take(&mut self, most: usize) -> Vec<Draft> {
        let batch = Vec::from_iter(self.left.iter_mut().flat_map(|left| left.take(most)));
        if batch.is_empty() && !self.is_over() {
            self.finished += 1;
            self.begin_next();
        }
        batch
    }

    pub fn count(&mut self, fails: bool, is_decided: bool) {
        let count = self.counts.last_mut().expect("an extent is under way");
        count.workloads += 1;
        count.failing += u64::from(fails);
        count.undecided += u64::from(!fails && !is_decided);
    }

    /// Of the extents that are finished, the one with the most threads, and then operations.
    pub fn swept(&self) -> Option<Swept> {
        let finished = &self.counts[..self.finished];
        let extent =
            finished.iter().map(|it| it.extent).max_by_key(|it| (it.threads, it.operations))?;
        let within = finished.iter().filter(|it| it.extent.operations <= extent.operations);
        let sum = |count: fn(&Swept) -> u64| within.clone().map(count).sum();
        let (workloads, failing) = (sum(|it| it.workloads), sum(|it| it.failing));
        Some(Swept { extent, workloads, failing, undecided: sum(|it| it.undecided) })
    }
}
