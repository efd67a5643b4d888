//! The replacement that `docs/modules.md` shows.

use vmrace::scenario::{Engine, Overrides, ScenarioFile};
use vmrace::search::Search;
use vmrace::sim::engine::Verdict;

use vmrace::models::kernel::{Jvm, slot};
use vmrace::models::openj9_access::core::flags::HALT_ANY;
use vmrace::models::openj9_access::{OpenJ9Access, VmAccess, VmThread};
use vmrace::sim::Actor;

struct NeverInline(Box<dyn VmAccess>);

#[slot(or = self.0)]
impl VmAccess for NeverInline {
    async fn acquire(&self, me: &mut Actor, current: VmThread<'_>) {
        self.0.acquire_with_mask(me, current, HALT_ANY).await;
    }
}

#[test]
fn the_code_on_the_page_is_this() {
    let (_, shown) = include_str!("../../../docs/modules.md").split_once("```rust").unwrap();
    let own: Vec<_> = include_str!("modules_page.rs").lines().map(str::trim).collect();
    for line in shown.lines().map(str::trim).take_while(|line| *line != "```") {
        assert!(own.contains(&line), "{line}");
    }
}

#[test]
fn replacing_one_function_mends_the_inline_acquisition() {
    let vm = OpenJ9Access::default().with_revision::<dyn VmAccess>(
        "never-inline",
        "Each acquisition takes the thread's monitor.",
        |_, shipped| Box::new(NeverInline(shipped)),
    );
    let catalog = vmrace::models::catalog().with(vm);
    let file = ScenarioFile::read("scenarios/openj9-access/suspected/fast-acquire.toml").unwrap();
    let verdict = |revision: &str| {
        let protocols = vec![("vm_access".to_owned(), revision.to_owned())];
        let overrides =
            Overrides { protocols, expect: Some("pass".to_owned()), ..Overrides::default() };
        let case = file.cases(&catalog, &overrides).unwrap().remove(0);
        Search::new(Engine::Check).outcome(&case, &case.build(&catalog).unwrap()).report.verdict
    };
    assert_eq!(verdict("today").broken_property(), Some("world-is-stopped"));
    assert_eq!(verdict("never-inline"), Verdict::Verified);
}
