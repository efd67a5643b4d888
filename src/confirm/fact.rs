//! What a model or a JVM does in one action, in words that both use.

use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;

/// "A.m runs version 2". The Java program prints the same words for what it sees itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Fact(pub String);

/// The facts of one action. Their order says nothing, and their number does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Facts(Vec<Fact>);

impl Fact {
    pub fn frees_version(class: &str, version: u32) -> Self {
        Self(format!("frees version {version} of {class}"))
    }
}

impl Facts {
    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl Extend<Fact> for Facts {
    fn extend<I: IntoIterator<Item = Fact>>(&mut self, facts: I) {
        self.0.extend(facts);
        self.0.sort();
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<_> = self.0.iter().map(|fact| fact.0.as_str()).collect();
        f.write_str(&if texts.is_empty() { "nothing".to_owned() } else { texts.join("; ") })
    }
}

/// Numbers the compiled bodies of each method, since addresses differ between model and JVM.
pub struct Bodies<Address> {
    counts: BTreeMap<String, usize>,
    live: BTreeMap<Address, String>,
}

impl<Address: Ord> Bodies<Address> {
    pub fn new() -> Self {
        Self { counts: BTreeMap::new(), live: BTreeMap::new() }
    }

    pub fn compile(&mut self, method: &str, address: Address) -> Fact {
        let count = self.counts.entry(method.to_owned()).or_default();
        *count += 1;
        let body = format!("body {count} of {method}");
        self.live.insert(address, body.clone());
        Fact(format!("compiles {body}"))
    }

    /// Answers `None` if no body of the workload is there.
    pub fn free(&mut self, address: &Address) -> Option<Fact> {
        self.live.remove(address).map(|body| Fact(format!("frees {body}")))
    }

    /// The last address up to `address` at which a body begins.
    pub fn start_of(&self, address: &Address) -> Option<&Address> {
        self.live.range(..=address).next_back().map(|(start, _)| start)
    }
}
