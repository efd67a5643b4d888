//! Scripts on the shipped VMs: fairness raises no false alarm, and an endless thread hides no hang.

use crate::sandbox::Sandbox;

/// The property that fails, or else the verdict.
fn verdict(scenario: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("it.toml", scenario);
    let line = sandbox.vmrace("check it.toml --json --no-record --jobs 1").line();
    line["property"].as_str().or(line["verdict"].as_str()).unwrap().to_owned()
}

#[test]
fn two_anys_of_one_thread_are_each_fair() {
    let scenario = r#"model = "openj9"
check = ["faint-body-reclaimed", "deadlock"]
[[threads]]
kind = "platform"
run = ["recompile A.m", { forever = [
    { any = ["signal other", "signal go"] },
    { any = ["signal go", "signal other"] },
] }]
[[threads]]
kind = "platform"
run = ["await go", { forever = ["gc global"] }]"#;
    assert_eq!(verdict(scenario), "verified");
}

#[test]
fn an_any_is_fair_in_vm_access() {
    let scenario = r#"model = "openj9-access"
check = ["exclusive-granted", "deadlock"]
threads = [
    { name = "worker", kind = "platform", run = [{ forever = [{ any = ["poll", "inspect worker"] }] }] },
    { name = "requester", kind = "platform", run = ["exclusive"] },
]"#;
    assert_eq!(verdict(scenario), "verified");
}

#[test]
fn the_run_queue_starves_no_collector() {
    let scenario = r#"model = "openj9"
check = ["faint-body-reclaimed", "deadlock"]
threads = [
    { kind = "virtual", run = [{ forever = ["gc global", "yield"] }] },
    { kind = "virtual", run = [{ forever = ["yield"] }] },
    { kind = "platform", run = ["recompile A.m"] },
]"#;
    assert_eq!(verdict(scenario), "verified");
}

#[test]
fn an_endless_thread_hides_no_stuck_one() {
    for (model, kind) in [("openj9", "platform"), ("openj9", "virtual"), ("hotspot", "virtual")] {
        let beside_endless = |first: &str| {
            verdict(&format!(
                r#"model = "{model}"
threads = [
    {{ kind = "{kind}", run = ["{first}"] }},
    {{ kind = "virtual", run = [{{ forever = ["signal busy", "yield"] }}] }},
]"#
            ))
        };
        assert_eq!(beside_endless("await never"), "deadlock", "{model}, {kind}");
        assert_eq!(beside_endless("await busy"), "verified", "{model}, {kind}");
    }
}

#[test]
fn an_endless_pause_is_a_hang_although_no_script_has_a_forever() {
    let scenario = r#"model = "openj9"
check = ["deadlock", "no-freed-frame"]
protocols = { collector = "metronome" }
threads = [
    { kind = "virtual", run = ["await collected"] },
    { kind = "platform", run = ["recompile A.m", "gc global", "signal collected"] },
]"#;
    assert_eq!(verdict(scenario), "deadlock");
}
