//! Reading HotSpot's log, and the names in it. The lines are as JDK 21 and 25 write them.

use super::Subject;
use crate::confirm::jdk::Vm;
use crate::confirm::names::Names;

fn read(log: &str) -> Vec<String> {
    let names = Names::new(Vm::HotSpot, ["B"], ["A.m", "a-b.m"], []);
    let reader = (Subject::new(Vm::HotSpot, &[]).dialect().log)(&names);
    log.lines().filter_map(reader).map(|fact| fact.0).collect()
}

#[test]
fn bodies_are_numbered_for_each_method_and_those_of_others_are_ignored() {
    let log = "nmethod 3 is A.m
        nmethod 7 is A.m
        *flushing  nmethod   7/0x00007f072c2c7310. Live blobs:446/Free CodeCache:119990Kb
        Flushing nmethod      5/0x00007f8884600008, level=1, osr=0, cold=1, epoch=2
        Flushing nmethod      3/0x00007f8884600308, level=1, osr=0, cold=1, epoch=2";
    let compiled = ["compiles body 1 of A.m", "compiles body 2 of A.m"];
    assert_eq!(read(log), [compiled, ["frees body 2 of A.m", "frees body 1 of A.m"]].concat());
}

#[test]
fn a_version_is_known_by_its_place_in_the_list() {
    let kept = "adding previous version ref for workload/_2, EMCP_cnt=1
        scratch class added; one of its methods is on_stack.\n";
    let rest = "adding previous version ref for workload/B, EMCP_cnt=1
        scratch class not added; no methods are running
        workload._2: previous versions
        previous version 0x0000000051045000 is alive
        previous version 0x0000000051043420 is dead.
        previous version 0x0000000051043210 is dead.
        previous version stats: live=1, deleted=2";
    let freed = ["frees version 1 of B", "frees version 2 of a-b", "frees version 1 of a-b"];
    assert_eq!(read(&(kept.repeat(3) + rest)), freed);
}

#[test]
fn only_plain_identifiers_reach_java() {
    let long = format!("A.{}", "m".repeat(100));
    let methods = ["A.class", "A.<init>", "A.run", "A._0", &long, "../x.y", "java.é"];
    let names = Names::new(Vm::HotSpot, [], methods, []);
    let classes: Vec<_> = names.classes.iter().map(|it| &it.java).collect();
    assert_eq!(classes, ["_0", "A", "_2"]);
    let methods: Vec<_> = names.classes[1].methods.iter().map(|it| &it.java).collect();
    assert_eq!(methods, ["_0", "_1", "_2", "_3", "run"]);
    assert_eq!(names.method_in_java("workload/_2._0"), Some("java.é"));
}
