//! A protocol of one's own, inside OpenJ9.

use vmrace::models::kernel::{Assembly, Module, Spec};
use vmrace::models::openj9::OpenJ9;
use vmrace::models::protocol;
use vmrace::models::runtime::{InputError, Property};
use vmrace::models::workload::{FrameUse, Operation};

protocol! {
    /// What the profiler does when the code that it has sampled is freed.
    enum Samples for "samples", today Purged {
        /// Nothing.
        Kept = "kept",
        /// It forgets the sample.
        Purged = "purged",
    }
}

const FRESH: Property = Property::new("no-stale-sample", "No sample names freed code.");

pub struct Profiler;
struct Profile;

impl Module<OpenJ9> for Profiler {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let profile = Operation::new("profile", "Sample the top frame.", |_| Ok(Profile));
        spec.operation(profile.frames(FrameUse::NeedsOne)).protocol::<Samples>().property(FRESH);
        spec.sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let (sample, samples) = (vm.model.cell("last sample", None), vm.revision::<Samples>());
        vm.perform(async move |me, on, _: &Profile| {
            on.step(me, "samples its top frame", |tx| {
                let top = tx.get(on.frames(tx)).pop();
                tx.set(sample, top.and_then(|frame| frame.body));
                Ok(())
            })
            .await
        });
        vm.hooks.body_freed.add(move |tx, _, body| {
            if tx.get(sample) == Some(body) && samples.get(tx) == Samples::Purged {
                tx.set(sample, None);
            }
            Ok(())
        });
        vm.invariant(FRESH, move |view, vm| match view.get(sample) {
            Some(body) if vm.code.method_at(view, body).is_none() => {
                Err(format!("the sample names {body}, which is freed"))
            }
            _ => Ok(()),
        });
        Ok(())
    }
}
