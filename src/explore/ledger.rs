//! Telling a new failure from one that is explained already.

use super::draft::Draft;
use super::ground::Choice;
use super::lab::{Care, Lab, Subject, Symptom};
use super::trial::Suspect;
use crate::recording::Cause;

/// Enough to see again what a trial's few runs saw.
pub const BRIEF: Care = Care { runs: 48, states: 0 };
pub const BRIEF_CHECK: Care = Care { runs: 12, states: 4_000 };

/// What the failures of one finding have in common.
#[derive(PartialEq, Eq)]
pub struct Group {
    pub property: String,
    /// One repair may mend several defects.
    pub settings: Option<Vec<u8>>,
    /// The repair that mends them, or else where they break.
    pub root: Result<Choice, Cause>,
}

/// A workload that has been shrunk, and stands for those that include it and fail alike.
pub struct Pattern {
    pub symptom: Symptom,
    pub draft: Draft,
    pub repair: Option<Choice>,
    /// The place of its group.
    pub finding: usize,
}

#[derive(Default)]
pub struct Ledger {
    pub groups: Vec<Group>,
    pub patterns: Vec<Pattern>,
}

#[derive(Clone)]
pub enum Explanation {
    /// It hangs by its own script.
    Script,
    /// The baseline breaks the same property.
    Baseline,
    /// It is this finding over again.
    Known(usize),
    /// It is none of those, and fails even with these repairs of what is known.
    Open(Vec<Choice>),
}

impl Suspect {
    pub fn care(&self) -> Care {
        if self.is_rare { BRIEF_CHECK } else { BRIEF }
    }
}

impl Ledger {
    pub fn explain(&self, suspect: &Suspect, lab: &mut Lab<'_>) -> Explanation {
        let Suspect { subject, symptom, .. } = suspect;
        excuse(subject, symptom, suspect.care(), lab)
            .unwrap_or_else(|| self.recognise(suspect, lab))
    }

    /// A workload may have all that a known defect needs and another defect besides. Then the
    /// repair of the known one does not mend it.
    pub fn recognise(&self, suspect: &Suspect, lab: &mut Lab<'_>) -> Explanation {
        let Suspect { subject, symptom, .. } = suspect;
        let fits = |it: &&Pattern| it.symptom == *symptom && subject.draft.includes(&it.draft);
        let fitting = Vec::from_iter(self.patterns.iter().filter(fits));
        if let Some(unmended) = fitting.iter().find(|it| it.repair.is_none()) {
            return Explanation::Known(unmended.finding);
        }
        let Some(first) = fitting.first() else { return Explanation::Open(Vec::new()) };
        let is_wanted = |repair: &&Choice| fitting.iter().any(|it| it.repair == Some(**repair));
        let repairs = Vec::from_iter(lab.ground.repairs.iter().filter(is_wanted).copied());
        match lab.shows(&subject.changed(&repairs), symptom, suspect.care()).fails() {
            true => Explanation::Open(repairs),
            false => Explanation::Known(first.finding),
        }
    }
}

/// Why the failure of `subject` is no finding at all, if `care` suffices to see that.
pub fn excuse(
    subject: &Subject,
    symptom: &Symptom,
    care: Care,
    lab: &mut Lab<'_>,
) -> Option<Explanation> {
    if symptom.is_hang() && lab.hangs_by_script(subject, care.runs.max(BRIEF.runs)) {
        return Some(Explanation::Script);
    }
    let baseline = Subject { changes: lab.ground.baseline.clone()?, ..subject.clone() };
    lab.breaks(&baseline, &symptom.property, care).fails().then_some(Explanation::Baseline)
}
