//! `vmrace list`.

use crate::BadInput;
use crate::output::{HEADING, say};
use crate::search::Status;
use clap::Args;
use std::io;
use vmrace_models::runtime::{Catalog, Protocol, Runtime};
use vmrace_models::workload::{ThreadKind, Usage};

#[derive(Args)]
pub struct Arguments {
    /// Only this model
    model: Option<String>,
}

pub fn list(arguments: &Arguments, catalog: &Catalog) -> anyhow::Result<Status> {
    let runtimes = match &arguments.model {
        Some(name) => vec![catalog.find(name).map_err(BadInput::from)?],
        None => catalog.runtimes().collect(),
    };
    runtimes.into_iter().try_for_each(describe)?;
    Ok(Status::AsExpected)
}

fn describe(runtime: &dyn Runtime) -> io::Result<()> {
    say!("{HEADING}model = \"{}\"{HEADING:#}  {}", runtime.name(), runtime.description())?;
    for protocol in runtime.protocols() {
        say!("\n{HEADING}[protocols] {}{HEADING:#}  {}", protocol.key, protocol.description)?;
        table(&revisions(&protocol))?;
    }
    say!("\n{HEADING}Operations{HEADING:#}")?;
    table(&runtime.operations().iter().map(operation).collect::<Vec<_>>())?;
    say!("\n{HEADING}Properties{HEADING:#}")?;
    let properties = runtime.all_properties().into_iter();
    table(
        &properties.map(|it| (it.name.to_owned(), it.description.to_owned())).collect::<Vec<_>>(),
    )?;
    say!()
}

fn revisions(protocol: &Protocol) -> Vec<(String, String)> {
    let row = |name, description: &str| {
        let mark = if name == protocol.today { " (default)" } else { "" };
        (format!("{name}{mark}"), description.to_owned())
    };
    protocol.revisions.iter().map(|it| row(it.name, it.description)).collect()
}

fn operation(usage: &Usage) -> (String, String) {
    let mut description = usage.description.to_owned();
    if usage.kinds != ThreadKind::ALL {
        let kinds: Vec<&str> = usage.kinds.iter().map(|kind| kind.name()).collect();
        description += &format!(" [{} only]", kinds.join(", "));
    }
    (usage.syntax.to_owned(), description)
}

fn table(rows: &[(String, String)]) -> io::Result<()> {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().try_for_each(|(name, description)| say!("  {name:width$}  {description}"))
}
