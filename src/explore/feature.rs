//! What a run did, as features that mean the same in every workload: each step with the kinds of
//! cell that it wrote, and each pair of steps of which one met what the other wrote.

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};
use vmrace_sim::engine::Machine;
use vmrace_sim::{ActorId, CellId, Id, Model, Piece, Role, Site};

/// A revision that is asked for more often than this in one run tells nothing new by that.
const USES_TOLD_APART: u8 = 3;

/// How much a feature has to do with the revisions that the user chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Nearness {
    /// Its run used none of them.
    Far,
    /// Another step of its run used one.
    Beside,
    /// Its step used one, or met what such a step wrote.
    At,
    /// Its workload takes other steps under today's revisions.
    Decisive,
}

/// What a feature is of. There are far more of some than of others, so each is drawn from alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sort {
    Step,
    Conflict,
    Witnesses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Feature {
    pub sort: Sort,
    pub nearness: Nearness,
    digest: u64,
}

impl Feature {
    pub fn new(sort: Sort, nearness: Nearness, what: impl Hash) -> Self {
        Self { sort, nearness, digest: digest(what) }
    }

    pub fn at_least(self, nearness: Nearness) -> Self {
        Self { nearness: self.nearness.max(nearness), ..self }
    }
}

fn digest(what: impl Hash) -> u64 {
    FxBuildHasher.hash_one(what)
}

#[derive(Clone, Copy)]
struct Writer {
    actor: ActorId,
    place: u64,
    uses_revision: bool,
}

/// Watches the runs of one model.
pub struct Observer {
    /// For each cell, its name without the index. The memory model's own have none.
    families: Vec<Option<u64>>,
    /// For each risk and chosen revision, what it is in any workload, and whether it is the latter.
    pieces: Vec<Option<(u64, bool)>>,
    writers: Vec<Option<Writer>>,
    uses: u8,
    /// A digest of the steps of the run so far, and of what they wrote.
    pub trail: u64,
    /// Of the run so far.
    features: Vec<Feature>,
    /// Of all runs, with their labels.
    pub steps: FxHashMap<Site, &'static str>,
}

impl Observer {
    pub fn new(model: &Model, is_chosen: impl Fn(&str) -> bool) -> Self {
        let piece = |(_, role): (Piece, &Role)| match role {
            Role::Revision(key) => is_chosen(key).then(|| (digest(key), true)),
            Role::Risk(_, deed) => Some((digest(deed), false)),
            Role::Operation(_) => None,
        };
        Self {
            families: model.cells().map(|cell| model.family_name(cell).map(digest)).collect(),
            pieces: model.pieces().map(piece).collect(),
            writers: vec![None; model.cells().len()],
            uses: 0,
            trail: 0,
            features: Vec::new(),
            steps: FxHashMap::default(),
        }
    }

    pub fn restart(&mut self) {
        self.writers.fill(None);
        self.features.clear();
        (self.uses, self.trail) = (0, 0);
    }

    /// `actor` has just taken `step`, and used the pieces `used` in it.
    pub fn see(
        &mut self,
        machine: &Machine,
        actor: ActorId,
        (site, label): (Site, &'static str),
        (reads, used): (&[CellId], &[Piece]),
    ) {
        self.steps.entry(site).or_insert(label);
        let (place, writes) = (digest(site), machine.writes());
        let pieces = used.iter().filter_map(|piece| self.pieces[piece.index()]);
        let uses_revision = pieces.clone().any(|(_, is_revision)| is_revision);
        let written = writes.iter().filter_map(|cell| self.families[cell.index()]);
        self.trail = written.clone().fold(digest((self.trail, place)), |all, it| digest((all, it)));
        // As a set, so that neither order nor number matters.
        let effects =
            written.chain(pieces.map(|it| it.0)).fold(0, |set, it| set | 1_u128 << (it % 127));
        let step = digest((place, effects));
        let nearness = |is_at| if is_at { Nearness::At } else { Nearness::Far };
        self.uses = (self.uses + u8::from(uses_revision)).min(USES_TOLD_APART);
        self.features.push(Feature::new(Sort::Step, nearness(uses_revision), (step, self.uses)));
        for cell in reads.iter().chain(writes.iter()).map(|cell| cell.index()) {
            if let (Some(writer), Some(family)) = (self.writers[cell], self.families[cell]) {
                let pair = (place, family, writer.place, writer.actor == actor);
                let nearness = nearness(uses_revision || writer.uses_revision);
                let feature = Feature::new(Sort::Conflict, nearness, pair);
                if self.features.last() != Some(&feature) {
                    self.features.push(feature);
                }
            }
        }
        for cell in writes.iter() {
            self.writers[cell.index()] = Some(Writer { actor, place, uses_revision });
        }
    }

    /// The features of the run, with repeats.
    pub fn features(&self) -> impl Iterator<Item = Feature> {
        let least = if self.uses > 0 { Nearness::Beside } else { Nearness::Far };
        self.features.iter().map(move |it| it.at_least(least))
    }
}
