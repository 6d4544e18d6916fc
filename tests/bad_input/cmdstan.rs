//! Damaged command lines of CmdStan's, and the files that they name.
//!
//! A model prints and writes in its working folder, so each input gets a process. A cap on its
//! address space takes the place of the count of bytes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rand::RngExt;
use rand::seq::IndexedRandom;
use tempfile::TempDir;

use crate::fuzz::{Rng, fuzz_fewer};
use crate::mutate::{self, pick};
use crate::{HMCC, data, folders};

const MODEL: &str = "parameters { real mu; real<lower=0> s; }
    model { mu ~ normal(0, 1); s ~ lognormal(0, 1); } generated quantities { real y = normal_rng(mu, s); }";

/// Each file, its text, and a command line that reads it.
#[rustfmt::skip]
const FILES: &[(&str, &str, &str)] = &[
    ("diag.json", r#"{"inv_metric": [1.5, 0.5]}"#, "sample adapt engaged=0 algorithm=hmc stepsize=0.5 metric_file=diag.json"),
    ("dense.json", r#"{"inv_metric": [[1.5, 0.1], [0.1, 0.5]]}"#, "sample algorithm=hmc metric=dense_e metric_file=dense.json"),
    ("dense.R", "inv_metric <- structure(c(1.5, 0.1, 0.1, 0.5), .Dim = c(2, 2))", "sample algorithm=hmc metric=dense_e metric_file=dense.R"),
    ("init.json", r#"{"mu": 0.5, "s": 2.5}"#, "optimize algorithm=lbfgs history_size=3 jacobian=1 init=init.json"),
    ("free.json", r#"{"params_r": [[0.5, 1.5], [-1.5, 0.5]]}"#, "log_prob unconstrained_params=free.json jacobian=0"),
    ("mode.json", r#"{"mu": 0.0, "s": 1.0}"#, "laplace mode=mode.json draws=3"),
    ("draws.csv", "# method = sample\nlp__,mu,s,y\n-1,0.5,2,1\n-2,1,0.5,3\n", "generate_quantities fitted_params=draws.csv"),
];

const LINES: &[&str] = &[
    "method=sample thin=2 save_warmup=1 num_chains=2 adapt delta=0.9 save_metric=1 algorithm=hmc engine=nuts max_depth=3 id=2",
    "sample algorithm=fixed_param random seed=4 output file=a.csv refresh=1 sig_figs=3 diagnostic_file=b.csv",
    "optimize algorithm=newton iter=5 save_iterations=1 init=0.5 output save_cmdstan_config=1",
    "pathfinder num_paths=2 num_draws=9 num_psis_draws=5 num_elbo_draws=3 max_lbfgs_iters=9 history_size=2 save_single_paths=1",
    "variational algorithm=fullrank iter=9 output_samples=3 num_threads=1",
    "diagnose test=gradient epsilon=0.01 error=0.1 data file=init.json",
];

/// A model as CmdStan's clients build it.
struct Built(TempDir);

impl Built {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("m.stan"), MODEL).unwrap();
        let run = |program: &Path, words: &[&str]| {
            let output = Command::new(program).args(words).current_dir(&folder).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        };
        run(HMCC.as_ref(), &["cmdstan", "cmdstan"]);
        run(&folder.path().join("cmdstan/bin/stanc"), &["--executable=m", "m.stan"]);
        Self(folder)
    }

    /// A working folder that has the undamaged files and no others.
    fn new_folder(&self) -> PathBuf {
        let folder = self.0.path().join("work");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).unwrap();
        FILES.iter().for_each(|(name, text, _)| fs::write(folder.join(name), text).unwrap());
        folder
    }

    /// Whether the model succeeds. As in CmdStan, a failure has status 1.
    fn succeeds(&self, folder: &Path, line: &str) -> bool {
        // No file is named outside the folder, and no run is long.
        let line = line.replace(['/', '\0'], "");
        let lengths = |word| match word {
            "sample" | "method=sample" => vec![word, "num_warmup=9", "num_samples=4"],
            _ => vec![word],
        };
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"ulimit -v 1000000 && exec ../m "$@""#, "m"]).current_dir(folder);
        let output = shell.args(line.split(' ').flat_map(lengths)).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        let is_refused = output.status.code() == Some(1) && message.contains("Exception: ");
        assert!(output.status.success() || is_refused, "{}", message.trim_start());
        output.status.success()
    }
}

#[test]
fn command_lines() {
    #[rustfmt::skip]
    const VALUES: &[&str] = &[
        "", "0", "1", "2", "-1", "0.5", "1e-320", "1e308", "nan", "inf", "2147483648", "4294967295", "true", "unit_e", "dense_e", "bfgs",
        "a.csv", "a,b", ",", ".", "é", "init.json", "draws.csv",
    ];
    const NUMBERS: &[&str] = &["0", "1", "2", "0.5"];
    let lines = Vec::from_iter(LINES.iter().copied().chain(FILES.iter().map(|file| file.2)));
    let make = |rng: &mut Rng| {
        let mut words = Vec::from_iter(pick(&lines, rng).split(' ').map(String::from));
        let other = pick(&Vec::from_iter(pick(&lines, rng).split(' ')), rng);
        let at = rng.random_range(0..words.len());
        match (words[at].split_once('='), rng.random_range(0..6)) {
            (_, 0) => drop(words.remove(at)),
            (None, _) | (_, 1) => words.insert(at + 1, other.to_owned()),
            (Some((name, _)), 2 | 3) => words[at] = format!("{name}={}", pick(NUMBERS, rng)),
            (Some((name, _)), _) => words[at] = format!("{name}={}", pick(VALUES, rng)),
        }
        (mutate::sometimes_bytes(words.join(" "), rng), ())
    };
    let model = Built::new();
    lines.iter().for_each(|line| assert!(model.succeeds(&model.new_folder(), line), "{line}"));
    fuzz_fewer(5, "CmdStan's command line", &[("run", 0.15)], make, |input, (), _| {
        model.succeeds(&model.new_folder(), &String::from_utf8_lossy(input)).into()
    });
}

#[test]
fn metrics_and_points() {
    let make = |rng: &mut Rng| {
        let &(name, text, line) = FILES.choose(rng).unwrap();
        let input = match name.rsplit('.').next() {
            Some("json") => mutate::document(&serde_json::from_str(text).unwrap(), rng),
            Some("R") => data::damaged_dump(text, rng),
            _ => folders::rows(text.as_bytes(), rng),
        };
        (input, (name, line))
    };
    let model = Built::new();
    fuzz_fewer(
        5,
        "CmdStan's metrics and points",
        &[("run", 0.15)],
        make,
        |input, (name, line), _| {
            let folder = model.new_folder();
            fs::write(folder.join(name), input).unwrap();
            model.succeeds(&folder, line).into()
        },
    );
}

#[test]
fn more_draws_than_fit_in_memory_are_refused() {
    let model = Built::new();
    for line in [
        "pathfinder num_psis_draws",
        "pathfinder num_draws",
        "laplace mode=mode.json draws",
        "variational output_samples",
    ] {
        assert!(!model.succeeds(&model.new_folder(), &format!("{line}=2147483647")), "{line}");
    }
}
