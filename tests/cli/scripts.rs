//! Scripts on the shipped VMs: fairness raises no false alarm, an endless thread hides no hang, and
//! locks, waits and parks mean what they do in Java.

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

#[test]
fn a_script_that_misuses_a_lock_is_refused_at_the_operation() {
    let mistakes = [
        ("'yield',\n'unlock o'", "`o` is not locked here"),
        ("'lock p',\n'wait on o briefly',\n'unlock p'", "`o` is not locked here"),
        ("'yield',\n'lock o'", "`o` is not always unlocked"),
        ("{ any = ['yield',\n'lock o'] },\n'yield'", "`o` is not always unlocked"),
        ("{ forever = [\n'lock o'] }", "`o` is not always unlocked"),
        ("{ repeat = 17, run = [\n'lock o'] }", "more than 16 locks"),
    ];
    let sandbox = Sandbox::new();
    for (script, message) in mistakes {
        let scenario = format!("model = 'openj9'\n[[threads]]\nkind = 'virtual'\nrun = [{script}]");
        sandbox.write("it.toml", &scenario);
        sandbox.vmrace("check it.toml").exits(2).complains("it.toml:5:").complains(message);
    }
}

#[test]
fn endless_contenders_starve_nobody_of_a_free_monitor() {
    let scenario = r#"model = "openj9"
threads = [
    { kind = "virtual", run = [{ forever = ["lock o", "unlock o", "yield"] }] },
    { kind = "platform", run = [{ forever = ["lock o", "unlock o"] }] },
]"#;
    assert_eq!(verdict(scenario), "verified");
}

#[test]
fn a_wait_gives_up_every_level_and_takes_them_back() {
    let scenario = r#"model = "openj9"
threads = [
    { kind = "virtual", run = ["lock o", "lock o", "signal in", "wait on o until ready", "unlock o", "yield", "unlock o"] },
    { kind = "virtual", run = ["await in", "lock o", "signal ready", "notify o", "unlock o", "lock o", "unlock o"] },
]"#;
    assert_eq!(verdict(scenario), "verified");
}

#[test]
fn a_wait_that_nobody_ends_is_a_deadlock_and_no_lost_wake_up() {
    let threads = r#"threads = [
    { kind = "virtual", run = ["lock o", "wait on o until ready", "unlock o"] },
    { kind = "platform", run = ["lock o", "signal ready", "unlock o"] },
]"#;
    assert_eq!(verdict(&format!("model = 'openj9'\n{threads}")), "deadlock");
    assert_eq!(
        verdict(&format!("model = 'openj9'\ncheck = ['no-lost-wake-up']\n{threads}")),
        "verified"
    );
}

#[test]
fn an_interrupt_ends_a_park_on_both_vms() {
    for model in ["openj9", "hotspot"] {
        let threads = r#"threads = [
    { name = "sleeper", kind = "virtual", run = ["park until never"] },
    { kind = "platform", run = ["interrupt sleeper", "gc global"] },
]"#;
        assert_eq!(verdict(&format!("model = '{model}'\n{threads}")), "verified", "{model}");
    }
}
