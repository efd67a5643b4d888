//! How much memory this process holds, and how much more the system would let it have.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, get_current_pid};

/// The budget on a system that says nothing of its memory.
const UNKNOWN: u64 = 1 << 30;

/// Two thirds of the bytes that are free in the machine and in this process's cgroup, and no more
/// than half of what `ulimit -v` and `ulimit -d` leave.
pub fn default_memory_budget() -> u64 {
    let budget = this_process(|system, process| {
        system.refresh_memory();
        let process = system.process(process)?;
        // A cgroup's own figure for free memory leaves out cached files, which it can drop.
        let cgroup = process.cgroup_limits().map(|it| it.total_memory.saturating_sub(it.rss));
        let free = system.available_memory().min(cgroup.unwrap_or(u64::MAX));
        // A vector that doubles needs addresses for both its sizes, though it touches few of them.
        Some((free / 3 * 2).min(addresses_left(process) / 2))
    });
    budget.unwrap_or(UNKNOWN)
}

/// The bytes that this process has resident, or 0 if the system does not say.
pub fn memory_in_use() -> u64 {
    this_process(|system, process| Some(system.process(process)?.memory())).unwrap_or(0)
}

fn this_process(ask: impl FnOnce(&mut System, sysinfo::Pid) -> Option<u64>) -> Option<u64> {
    let (mut system, id) = (System::new().ok()?, get_current_pid().ok()?);
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, only_memory);
    ask(&mut system, id)
}

#[cfg(unix)]
fn addresses_left(process: &Process) -> u64 {
    let limits = [rlimit::Resource::AS, rlimit::Resource::DATA];
    let least = limits.iter().filter_map(|limit| limit.get_soft().ok()).min();
    least.unwrap_or(u64::MAX).saturating_sub(process.virtual_memory())
}

#[cfg(not(unix))]
fn addresses_left(_: &Process) -> u64 {
    u64::MAX
}
