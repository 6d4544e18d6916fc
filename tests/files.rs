//! Full disks, read-only folders, cut files and rival processes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::harness::{BELL, HMCC, Said, Scratch, results};
use crate::resume::{AWKWARD, assert_same, edit};

const RUN: &str = "run m.hmc --seed 1 --chains 2 --no-fail";

/// Runs a command that may write no file of more than so many blocks of 512 bytes.
#[track_caller]
fn cramped(scratch: &Scratch, blocks: usize, line: &str) -> Said {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit -f {blocks}; exec \"$0\" {line}"), HMCC]);
    Said::new(shell.current_dir(scratch.path("")).output().unwrap(), 1)
}

fn cut(scratch: &Scratch, name: &str, share: f64) {
    let bytes = fs::read(scratch.path(name)).unwrap();
    scratch.write(name, &bytes[..(share * bytes.len() as f64) as usize]);
}

#[test]
fn a_full_disk_stops_a_run_that_can_then_be_resumed() {
    let scratch = Scratch::with(AWKWARD);
    let run = format!("{RUN} --save-warmup --warmup 500");
    scratch.hmcc(&format!("{run} -o whole"), 0);
    cramped(&scratch, 50, &format!("{run} -o 'my run'"))
        .complains(&["cannot write", "resume 'my run'"]);
    fs::rename(scratch.path("my run"), scratch.path("r")).unwrap();
    for blocks in [300, 400] {
        cramped(&scratch, blocks, "resume r").complains(&["chain-", "draws so far are kept"]);
        scratch.hmcc("summary r --no-fail", 0).prints(&["has not finished"]);
    }
    scratch.hmcc("resume r --no-fail", 0);
    assert_same(&scratch, "r", "whole");
}

#[test]
fn a_full_disk_does_not_cost_the_run_that_was_to_be_replaced() {
    let scratch = Scratch::with(&format!("data {{ vector[5000] y; }} {BELL}"));
    scratch.write("m.data.json", serde_json::json!({"y": vec![0.125; 5000]}).to_string());
    scratch.hmcc(&format!("{RUN} -o r"), 0);
    let before = (scratch.list("r"), results(&scratch, "r"));
    for folder in ["r", "new"] {
        cramped(&scratch, 10, &format!("{RUN} --force -o {folder}"))
            .complains(&["model.data.json"]);
    }
    assert!((scratch.list("r"), results(&scratch, "r")) == before && !scratch.path("new").exists());
}

#[test]
fn nothing_that_reveals_the_data_is_more_readable_than_they_are() {
    let scratch = Scratch::with(
        "data { int N; vector[N] y; real s; } parameters { real mu; } model { y ~ normal(mu, s); }",
    );
    let chmod = |name: &str, mode| {
        fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap()
    };
    let others = |name: &str| fs::metadata(scratch.path(name)).unwrap().mode() & 0o077;
    fs::create_dir(scratch.path("closed")).unwrap();
    scratch.write("s.json", r#"{"s": 1}"#);
    chmod("s.json", 0o644);
    // This file has the permissions that the umask gives.
    let usual = others("m.hmc");
    let cases = [
        ("open.csv", 0o644, "--data s.json", usual),
        ("own.csv", 0o600, "--data s.json", 0),
        ("group.csv", 0o640, "--data s.json", 0),
        ("closed/open.csv", 0o644, "--data s.json", 0),
        ("open.csv", 0o644, "--set s=1", 0),
    ];
    for (table, mode, more, expected) in cases {
        scratch.write(table, "y\n1\n2\n");
        chmod(table, mode);
        chmod("closed", 0o700);
        scratch.hmcc(&format!("{RUN} --draws 50 --data {table} {more} -o r --force"), 0);
        scratch.hmcc("resume r --draws 60 --no-fail", 0);
        scratch.hmcc("report r -o page.html", 0);
        scratch.hmcc("predict r -o new.csv --force --no-fail", 0);
        let run = hmcc::StoredRun::open(&scratch.path("r")).unwrap();
        run.copy(&scratch.path("copy"), true).unwrap();
        let names = scratch.list("r").into_iter().filter(|name| name != ".hmcc-lock");
        let names = names.flat_map(|name| [format!("r/{name}"), format!("copy/{name}")]);
        for name in names.chain(["page.html", "new.csv"].map(String::from)) {
            assert_eq!(others(&name), expected, "{name} from {table} {more}");
        }
    }
    // New data count too.
    scratch.hmcc(&format!("{RUN} --draws 50 --data open.csv --data s.json -o r --force"), 0);
    scratch.hmcc("predict r --data own.csv -o new.csv --force --no-fail", 0);
    assert_eq!(others("new.csv"), 0);
}

#[test]
fn a_read_only_run_is_read_and_not_changed() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc(&format!("{RUN} -o r"), 0);
    let set_mode = |name: &str, mode| {
        fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap()
    };
    // Permissions do not bind root, whose place another user takes, with a binary within its reach.
    let is_root = scratch.path("r").metadata().unwrap().uid() == 0;
    let copied = Command::new("cp").arg(HMCC).arg(scratch.path("hmcc")).status();
    assert!(copied.unwrap().success());
    scratch.list("r").iter().for_each(|name| set_mode(&format!("r/{name}"), 0o444));
    [("r", 0o555), ("", 0o555), ("m.hmc", 0o444)]
        .into_iter()
        .for_each(|(name, mode)| set_mode(name, mode));
    let hmcc = |line: &str, status| {
        let mut command = Command::new(scratch.path("hmcc"));
        command.args(line.split(' ')).current_dir(scratch.path(""));
        Said::new(if is_root { command.uid(65534) } else { &mut command }.output().unwrap(), status)
    };
    let before = results(&scratch, "r");
    hmcc("summary r --all --no-fail", 0).prints(&["2 chains of 1,000 draws"]);
    for line in ["run m.hmc", "run m.hmc -o r --force", "resume r --draws 2000"] {
        hmcc(line, 1).complains(&["cannot", "Permission denied"]);
    }
    assert!(results(&scratch, "r") == before);
    ["", "r"].into_iter().for_each(|name| set_mode(name, 0o755));
}

#[test]
fn only_one_process_resumes_a_run() {
    let scratch = Scratch::with(AWKWARD);
    scratch.hmcc(&format!("{RUN} --draws 3000 -o whole"), 0);
    scratch.hmcc(&format!("{RUN} --draws 10 -o r"), 0);
    let line = "resume r --draws 3000 --no-fail";
    let lock = File::options().write(true).open(scratch.path("r/.hmcc-lock")).unwrap();
    lock.lock().unwrap();
    scratch.hmcc(line, 1).complains(&["another run is writing there"]);
    lock.unlock().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let ended = scratch.command(line).output().unwrap();
                if !ended.status.success() {
                    Said::new(ended, 1).complains(&["another run is writing there"]);
                }
            });
        }
    });
    assert_same(&scratch, "r", "whole");
}

#[test]
fn what_a_cut_file_has_lost_is_made_again() {
    let scratch = Scratch::with(AWKWARD);
    let run = format!("{RUN} --thin 2 --keep tau");
    scratch.hmcc(&format!("{run} -o whole"), 0);
    scratch.hmcc(&format!("{run} -o r"), 0);
    for (names, share) in [
        ("chain-1.csv", 0.6),
        ("chain-1.csv", 0.004),
        ("chain-2.bin", 0.3),
        ("chain-1.bin chain-2.csv checkpoint.json", 0.5),
        ("chain-1.bin chain-1.csv", 0.0),
    ] {
        names.split(' ').for_each(|name| cut(&scratch, &format!("r/{name}"), share));
        if names.contains(".bin") {
            scratch
                .hmcc("summary r", 1)
                .complains(&["the run wrote 500", "`hmcc resume` restores"]);
        }
        scratch.hmcc("resume r --no-fail", 0);
        assert_same(&scratch, "r", "whole");
    }
    cut(&scratch, "r/outcome.json", 0.0);
    scratch.hmcc("resume r", 1).complains(&["outcome.json", "delete it"]);
    fs::remove_file(scratch.path("r/outcome.json")).unwrap();
    scratch.hmcc("resume r --no-fail", 0);
    assert_same(&scratch, "r", "whole");
}

#[test]
fn draws_that_cannot_be_made_again_are_not_dropped() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc(&format!("{RUN} --save-warmup -o r"), 0);
    cut(&scratch, "r/chain-2.bin", 0.5);
    edit(&scratch, "r/run.json", |manifest| manifest["hmcc"] = "0.0.1".into());
    let before = results(&scratch, "r");
    scratch.hmcc("resume r", 1).complains(&["chain 2 has lost draws"]);
    assert!(results(&scratch, "r") == before);
    cut(&scratch, "r/chain-1.csv", 0.05);
    scratch.hmcc("resume r", 1).complains(&["chain 1 has lost warmup's draws"]);
}
