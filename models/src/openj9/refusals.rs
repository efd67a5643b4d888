//! Choices that would have no effect on a search, and so must not be reported as verified.

use vmrace_sim::MemoryModel;

use super::{
    BodyInstall, Collector, IncrementalWalk, MetronomePreMount, Reclamation, ScanClaim,
    ScanHandshake,
};
use crate::runtime::{InputError, Location, Revision, Revisions};

pub fn refuse_weak_memory(memory: MemoryModel) -> Result<(), InputError> {
    if memory == MemoryModel::Sc {
        return Ok(());
    }
    Err(InputError::new("weak memory is not modelled in `openj9`")
        .help("leave `memory` out, or use `model = \"openj9-access\"`, which models the fences")
        .at(Location::of("memory")))
}

/// Refuses a revision that the chosen collector never runs.
pub fn refuse_idle_revisions(revisions: &Revisions) -> Result<(), InputError> {
    let collector: Collector = revisions.get();
    if !collector.is_concurrent() {
        let help = "leave `collector` out";
        require_default::<ScanHandshake>(revisions, help)?;
        require_default::<ScanClaim>(revisions, help)?;
    }
    if collector != Collector::Metronome {
        let help = "set `collector` to \"metronome\"";
        require_default::<IncrementalWalk>(revisions, help)?;
        require_default::<MetronomePreMount>(revisions, help)?;
        require_default::<BodyInstall>(revisions, help)?;
    }
    refuse_idle_reclamation(revisions)
}

fn require_default<R: Revision + PartialEq>(
    revisions: &Revisions,
    help: &str,
) -> Result<(), InputError> {
    if revisions.get::<R>() == R::TODAY {
        return Ok(());
    }
    let collector = revisions.get::<Collector>().name();
    let error = InputError::new(format!("the `{collector}` collector does not use `{}`", R::KEY));
    Err(error.help(help).at(Location::protocol(R::KEY)))
}

fn refuse_idle_reclamation(revisions: &Revisions) -> Result<(), InputError> {
    let is_bypassed = revisions.get::<Collector>() == Collector::Metronome
        && revisions.get::<IncrementalWalk>() != IncrementalWalk::Disabled;
    if is_bypassed && revisions.built_in() != Some(Reclamation::TODAY) {
        let error = InputError::new("Metronome does not use the `reclamation` walk");
        return Err(error
            .help("choose a revision of `incremental_walk` instead, or set it to \"disabled\"")
            .at(Location::protocol(Reclamation::KEY)));
    }
    Ok(())
}
