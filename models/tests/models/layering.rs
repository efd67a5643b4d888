//! Who may import whom within a VM. Its `mod.rs` puts it together, `core` and `hooks` are its core,
//! and every other folder or file is a module.

use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const VMS: [&str; 3] = ["openj9", "hotspot", "openj9_access"];

fn is_core(unit: &str) -> bool {
    unit == "core" || unit == "hooks"
}

/// The source of a core or of a module.
#[derive(Default)]
struct Unit {
    /// Every path that starts with `crate` or `super`, from the VM's folder on.
    mentions: BTreeSet<Vec<String>>,
    defines: BTreeSet<String>,
    traits: BTreeSet<String>,
    /// Its revisions, and the structs that hold its cells.
    state: BTreeSet<String>,
    /// A trait, and the struct that implements it.
    implements: Vec<(String, String)>,
}

impl Unit {
    /// `place` is the path of the file's Rust module, from the crate's root.
    fn read(&mut self, source: TokenStream, place: &[String]) {
        let tokens: Vec<TokenTree> = source.into_iter().collect();
        let words: Vec<String> = tokens.iter().map(word).collect();
        for (index, token) in tokens.iter().enumerate() {
            let ahead: Vec<&str> = words[index..].iter().take(3).map(String::as_str).collect();
            match (&ahead[..], token) {
                (["crate" | "super", ":", ":"], _) if !is_path(&words[..index]) => {
                    self.read_path(&tokens[index..], place.to_vec(), &place[0]);
                }
                (["struct" | "enum" | "trait" | "type" | "const", name, ..], _) => {
                    self.read_item(ahead[0], name, &tokens[index + 2..]);
                }
                (["impl", ..], _) => self.read_impl(&words[index..]),
                (_, TokenTree::Group(group)) => self.read(group.stream(), place),
                _ => {}
            }
        }
    }

    fn read_path(&mut self, tokens: &[TokenTree], mut path: Vec<String>, vm: &str) {
        match tokens.first() {
            Some(TokenTree::Group(list)) if list.delimiter() == Delimiter::Brace => {
                let list: Vec<TokenTree> = list.stream().into_iter().collect();
                let items = list.split(|token| word(token) == ",");
                return items.for_each(|item| self.read_path(item, path.clone(), vm));
            }
            Some(token) if word(token) == "crate" => path.clear(),
            Some(token) if word(token) == "super" => _ = path.pop(),
            Some(token) => path.push(word(token)),
            None => return,
        }
        match &tokens[1..] {
            [first, second, rest @ ..] if word(first) == ":" && word(second) == ":" => {
                self.read_path(rest, path, vm);
            }
            _ if path.len() > 1 && path[0] == vm => _ = self.mentions.insert(path.split_off(1)),
            _ => {}
        }
    }

    fn read_item(&mut self, kind: &str, name: &str, rest: &[TokenTree]) {
        self.defines.insert(name.to_owned());
        let body = rest.iter().find(|it| matches!(it, TokenTree::Group(_)) || word(it) == ";");
        let has_cells = body.is_some_and(|body| body.to_string().contains("Cell"));
        let is_revision = rest.first().is_some_and(|next| word(next) == "for");
        match kind {
            "trait" => _ = self.traits.insert(name.to_owned()),
            "struct" if has_cells => _ = self.state.insert(name.to_owned()),
            "enum" if is_revision => _ = self.state.insert(name.to_owned()),
            _ => {}
        }
    }

    fn read_impl(&mut self, words: &[String]) {
        let head: Vec<_> = words.iter().take_while(|word| !word.is_empty()).collect();
        if let Some([owner, ..]) = head.split(|word| *word == "for").nth(1) {
            self.implements.push((head[1].clone(), (*owner).clone()));
        }
    }
}

/// Empty for a group.
fn word(token: &TokenTree) -> String {
    if matches!(token, TokenTree::Group(_)) { String::new() } else { token.to_string() }
}

/// Whether `words` end in `::`, so that what follows continues a path.
fn is_path(words: &[String]) -> bool {
    words.ends_with(&[":".to_owned(), ":".to_owned()])
}

/// The faults of the VM in `files`, which are named as from the crate's `src`.
fn faults(files: &[(String, String)]) -> Vec<String> {
    let mut units: BTreeMap<String, Unit> = BTreeMap::new();
    for (name, source) in files {
        let place = name.trim_end_matches(".rs").trim_end_matches("/mod").split('/');
        let place: Vec<String> = place.map(str::to_owned).collect();
        if let Some(unit) = place.get(1) {
            units.entry(unit.clone()).or_default().read(source.parse().unwrap(), &place);
        }
    }
    let traits: BTreeSet<_> = units.values().flat_map(|unit| &unit.traits).collect();
    let is_protocol =
        |name: &String| traits.contains(name) || name == "Module" || name == "Mounting";
    let is_private = |unit: &Unit, name: &String| {
        unit.state.contains(name)
            || unit.implements.iter().any(|(it, owner)| owner == name && is_protocol(it))
    };
    let (mut faults, mut imports) = (Vec::new(), BTreeSet::new());
    for (from, unit) in &units {
        for path in &unit.mentions {
            // The VM's `mod.rs` exports some of its modules' names.
            let exported = || units.iter().find(|(_, unit)| unit.defines.contains(&path[0]));
            let Some((to, target)) = units.get_key_value(&path[0]).or_else(exported) else {
                continue;
            };
            if to == from || is_core(to) {
                continue;
            }
            let name = path.join("::");
            if is_core(from) {
                faults.push(format!("the core imports {name}"));
            } else if path.iter().any(|part| part == "*" || is_private(target, part)) {
                faults.push(format!("{from} imports {name}, which is not for other modules"));
            }
            imports.insert((from.as_str(), to.as_str()));
        }
    }
    faults.extend(cycles(&imports).iter().map(|it| format!("{} import each other", it.join(", "))));
    faults
}

fn cycles<'a>(imports: &BTreeSet<(&'a str, &'a str)>) -> Vec<Vec<&'a str>> {
    let names = Vec::from_iter(BTreeSet::from_iter(imports.iter().flat_map(|it| [it.0, it.1])));
    let node = |name| names.binary_search(&name).unwrap() as u32;
    let graph = DiGraph::<(), ()>::from_edges(imports.iter().map(|it| (node(it.0), node(it.1))));
    let named = |mut nodes: Vec<NodeIndex>| {
        nodes.sort_unstable();
        nodes.iter().map(|node| names[node.index()]).collect()
    };
    tarjan_scc(&graph).into_iter().filter(|nodes| nodes.len() > 1).map(named).collect()
}

fn files_of(vm: &str) -> Vec<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let entries = walkdir::WalkDir::new(source.join(vm)).into_iter().map(Result::unwrap);
    let read = |path: &Path| {
        let parts = path.strip_prefix(&source).unwrap().iter().map(|it| it.to_str().unwrap());
        (parts.collect::<Vec<_>>().join("/"), fs::read_to_string(path).unwrap())
    };
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| read(entry.path())).collect()
}

#[test]
fn modules_know_each_other_only_by_their_traits() {
    for vm in VMS {
        let files = files_of(vm);
        assert!(files.iter().any(|(name, _)| name.starts_with(&format!("{vm}/core"))), "{vm}");
        assert_eq!(faults(&files), [""; 0], "{vm}");
    }
}

#[test]
fn every_module_is_compiled_from_outside_too() {
    let outside = include_str!("../../examples/outside.rs");
    for vm in VMS {
        let (_, list) = outside.split_once(&format!("\"../src/{vm}\";")).unwrap();
        let copied: BTreeSet<_> = list.split_whitespace().take_while(|word| *word != "}").collect();
        let files = files_of(vm);
        let units = files.iter().filter_map(|(name, _)| name.split(['/', '.']).nth(1));
        assert_eq!(copied, units.filter(|&it| it != "mod" && !is_core(it)).collect(), "{vm}");
    }
}

#[test]
fn each_kind_of_fault_is_seen() {
    let files = [
        ("vm/core/mod.rs", "use crate::vm::{core::Heap, gc::Policy};"),
        ("vm/gc/mod.rs", "trait Policy {} struct Cards(Cell<u8>); protocol! { enum Kind for {} }"),
        ("vm/gc/today.rs", "impl Policy for Today {} fn f(_: super::super::jit::Walk) {}"),
        ("vm/jit.rs", "use super::{Kind, gc::{Cards, Policy, today::Today}}; trait Walk {}"),
    ];
    let found = faults(&files.map(|(name, source)| (name.to_owned(), source.to_owned())));
    let expected = [
        "the core imports gc::Policy",
        "jit imports Kind, which is not for other modules",
        "jit imports gc::Cards, which is not for other modules",
        "jit imports gc::today::Today, which is not for other modules",
        "gc, jit import each other",
    ];
    assert_eq!(found, expected);
}
