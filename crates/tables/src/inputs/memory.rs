//! The memory quota of a container or a batch job.
//!
//! The kernel enforces a cgroup's quota by killing the process, so no allocation reveals it.

use std::fs;
use std::path::Path;

use hmcc_compiler::Limits;

/// The default limits, with memory at no more than a third of this process's quota.
pub(super) fn default_limits() -> Limits {
    let limits = Limits::default();
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let quota = quota(&membership, Path::new("/sys/fs/cgroup")).unwrap_or(usize::MAX);
    Limits { memory: limits.memory.min(quota / 3), ..limits }
}

/// The smallest quota of the process's cgroups and their ancestors, in bytes.
///
/// Each line of `membership` is `ID:CONTROLLERS:PATH`, with no controllers in version 2; see
/// cgroups(7). A container may have its own cgroup mounted as the root, which is the last ancestor.
fn quota(membership: &str, mount: &Path) -> Option<usize> {
    let of_line = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let file = match controllers {
            "" => "memory.max",
            _ if controllers.split(',').any(|name| name == "memory") => "memory.limit_in_bytes",
            _ => return None,
        };
        let root = mount.join(controllers);
        let groups = Path::new(path.trim_start_matches('/')).ancestors();
        // Version 2 writes `max` where there is no quota.
        let read =
            |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        groups.filter_map(read).min()
    };
    membership.lines().filter_map(of_line).min()
}

#[test]
fn the_smallest_quota_around_the_process_applies() {
    let mount = tempfile::tempdir().unwrap();
    let files = [
        ("jobs/memory.max", "5000\n"),
        ("jobs/7/memory.max", "4000\n"),
        ("jobs/7/step/memory.max", "max\n"),
        ("memory/memory.limit_in_bytes", "3000\n"),
        ("memory/job/memory.limit_in_bytes", "2000\n"),
    ];
    for (name, text) in files {
        let path = mount.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let cases = [
        ("0::/jobs/7/step\n", Some(4000)),
        ("0::/elsewhere\n", None),
        ("5:cpu:/jobs\n4:memory:/job\n0::/\n", Some(2000)),
        ("4:memory:/docker/mounted-as-root\n", Some(3000)),
        ("", None),
    ];
    for (membership, expected) in cases {
        assert_eq!(quota(membership, mount.path()), expected, "{membership}");
    }
}
