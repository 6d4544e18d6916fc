//! Signals and pipes.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::harness::{BELL, Said, Scratch, has};

/// A run that would take hours, once it has written some draws.
struct Endless(Option<Child>);

impl Endless {
    fn start(scratch: &Scratch) -> Self {
        let mut command = scratch.command(
            "run m.hmc --chains 2 --threads 2 --draws 2000000000 --thin 20 --output r --json",
        );
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let has_draws = |name| scratch.path(name).metadata().is_ok_and(|file| file.len() > 40_000);
        while !(has_draws("r/chain-1.csv") && has_draws("r/chain-2.csv"))
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        Self(Some(child))
    }

    fn signal(mut self, name: &str) -> std::process::Output {
        let child = self.0.take().unwrap();
        Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap();
        child.wait_with_output().unwrap()
    }
}

impl Drop for Endless {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[test]
fn an_interrupted_run_keeps_its_draws() {
    for name in ["INT", "TERM"] {
        let scratch = Scratch::with(BELL);
        let said = Said::new(Endless::start(&scratch).signal(name), 130);
        let rows = ["r/chain-1.csv", "r/chain-2.csv"].map(|name| scratch.csv(name).rows.len());
        let digits = (rows[0] + rows[1]).to_string();
        let groups: Vec<_> =
            digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        said.complains(&[
            &format!("after {} draws", groups.join(",")),
            "hmcc summary r",
            "hmcc resume r",
        ]);
        assert_eq!(said.json()["finished"], false);
        assert_eq!(
            scratch.path("r/chain-1.bin").metadata().unwrap().len(),
            16 + 72 * rows[0] as u64
        );
        has(&scratch.read("r/chain-1.csv"), &["seconds (Total)"]);
        scratch.hmcc("summary r --no-fail", 0).prints(&["has not finished"]);
    }
}

#[test]
fn a_live_run_is_not_replaced_and_a_killed_one_can_be() {
    let scratch = Scratch::with(BELL);
    let endless = Endless::start(&scratch);
    scratch.hmcc("run m.hmc --output r --force", 1).complains(&["another run"]);
    endless.signal("KILL");
    scratch.hmcc("summary r --no-fail", 0).prints(&["has not finished"]);
    scratch.hmcc("run m.hmc --seed 1 --output r --force", 0);
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_fault_and_the_run_is_kept() {
    let scratch = Scratch::with(BELL);
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ended = scratch.command("run m.hmc --seed 1 -o r").stdout(full).output().unwrap();
    Said::new(ended, 1).complains(&["cannot write to standard output"]);
    scratch.hmcc("summary r", 0).prints(&["4 chains of 1,000 draws"]);
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let scratch = Scratch::with(&format!("{BELL} generated quantities {{ print(x); }}"));
    for (flags, status) in [("", 0), ("--draws 10", 3), ("--data absent.json --json", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = scratch.command(&format!("run m.hmc --seed 1 {flags}"));
        let ended = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(ended.code(), Some(status));
    }
}

/// A solver's call that would take hours.
const SPIN: &str =
    "functions { vector spin(real t, vector y, real w) { return w * [y[2], -y[1]]'; } }";
const ENDLESS_SOLVE: &str =
    "ode_rk45_tol(spin, [1, 0]', 0, {1e12}, 1e-9, 1e-9, 2000000000, 1 + x^2)[1, 1]";

#[test]
fn a_time_limit_reaches_into_a_solver_and_stores_nothing_of_its_draw() {
    let in_density = format!("model {{ x ~ normal({ENDLESS_SOLVE}, 1); }}");
    let in_outputs = format!(
        "model {{ x ~ normal(0, 1); }} generated quantities {{ real y = {ENDLESS_SOLVE}; }}"
    );
    for blocks in [in_density, in_outputs] {
        let scratch = Scratch::with(&format!("{SPIN} parameters {{ real x; }} {blocks}"));
        let said = scratch.hmcc("run m.hmc --chains 1 --time-limit 1 -o r --json", 3).json();
        assert_eq!(said["ending"], "time_limit");
        assert_eq!((&said["draws"], &said["incidents"]), (&0.into(), &serde_json::json!([])));
        assert_eq!(said["output"].is_string(), scratch.path("r").exists());
    }
}

#[test]
fn a_run_that_never_started_names_no_folder() {
    let in_density =
        format!("parameters {{ real x; }} model {{ x ~ normal({ENDLESS_SOLVE}, 1); }}");
    let in_compiling = format!("transformed data {{ real x = 1, y = {ENDLESS_SOLVE}; }}");
    for blocks in [in_density, in_compiling] {
        let scratch = Scratch::with(&format!("{SPIN} {blocks}"));
        let said = scratch.hmcc("run m.hmc --chains 1 --time-limit 0.3 -o nowhere", 3);
        said.complains(&["time limit came before", "llow more time"]);
        assert!(!(said.out + &said.err).contains("nowhere") && !scratch.path("nowhere").exists());
    }
}

#[test]
fn a_signal_reaches_into_a_solver() {
    let model = format!("parameters {{ real x; }} model {{ x ~ normal({ENDLESS_SOLVE}, 1); }}");
    let scratch = Scratch::with(&format!("{SPIN} {model}"));
    let mut command = scratch.command("run m.hmc --chains 1 -o r");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !scratch.path("r").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    std::thread::sleep(Duration::from_millis(200));
    assert!(!Said::new(Endless(Some(child)).signal("TERM"), 130).err.contains("hmcc resume"));
}

#[test]
fn a_signal_reaches_into_a_prediction_and_leaves_no_file() {
    let solve = ENDLESS_SOLVE.replace("1e12", "end");
    let scratch = Scratch::with(&format!(
        "{SPIN} data {{ real end; }} parameters {{ real x; }} model {{ x ~ normal(0, 1); }}
         generated quantities {{ real y = {solve}; }}"
    ));
    scratch.hmcc("run m.hmc --set end=0.1 --chains 1 --draws 20 -o r --no-fail", 0);
    let before = scratch.list(".");
    let mut command = scratch.command("predict r --set end=1e12 -o new.csv");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(Duration::from_secs(1));
    Said::new(Endless(Some(child)).signal("TERM"), 130);
    assert_eq!(scratch.list("."), before);
}
