//! Damaged run folders, one file at a time, and damaged CSV files of CmdStan's.
//!
//! Every input is read. Summarising, recomputing and resuming take far longer, so one in
//! [`DEEP`] of those that are read goes on to them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;

use hmcc::inference::Settings;
use hmcc::{
    Column, DataSources, Destination, Inputs, ResumeOptions, Run, RunOptions, Show, Source,
    StoredRun, SummaryOptions, Table, summarise_csv,
};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::fuzz::{Rng, fuzz, ok};
use crate::mutate;
use crate::repository;

const DEEP: u32 = 100;
const DRAWS: usize = 8;
static GO_ON: AtomicBool = AtomicBool::new(false);

type Files = Vec<(String, Vec<u8>)>;

fn files(folder: &Path) -> Files {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
    };
    fs::read_dir(folder).unwrap().map(read).collect()
}

/// The files of a short run with a dense metric, on one table whose `y` has a missing cell.
fn new_run(text: &str, formula: Option<&str>, warmup: Option<usize>) -> Files {
    let mut given = DataSources::default();
    let sites = Column::text("site", ["a", "b", "a"].map(Some));
    let [x, y] = [("x", 3.0), ("y", f64::NAN)]
        .map(|(name, last)| Column::numbers(name, vec![0.0, 1.0, last]));
    given.add_table(Table::new("sites", vec![sites, x, y]).unwrap());
    given.choices.columns.extend(formula.map(|formula| ("X".into(), vec![formula.into()])));
    given.choices.impute = true;
    let inputs = Inputs::bind(Source::new("m.hmc", text).unwrap(), &given).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("run");
    let mut options = RunOptions::new(Destination::Folder(folder.clone()));
    let metric = serde_json::from_value(json!("dense")).unwrap();
    options.settings = Settings { chains: 1, warmup, draws: DRAWS, metric, ..options.settings };
    Run::new(&inputs, options).unwrap().sample(&|_, _| {}, &GO_ON).unwrap();
    files(&folder)
}

/// The stored run of format 1, and new ones that between them have each optional part.
static SAMPLES: LazyLock<[Files; 4]> = LazyLock::new(|| {
    let centred = "data { int N, J; array[N] int<lower=1, upper=J> site; }
        parameters { real<lower=0> tau; vector[J] a; }
        model { tau ~ normal(0, 1); a ~ normal(0, tau); 1 ~ normal(a[site], 2 - tau); }";
    let two_modes = "data { int N, K; matrix[N, K] X; vector[N] y; }
        parameters { real mu; int<lower=0, upper=1> k; }
        model { 100 ~ normal(square(mu), 1); k ~ bernoulli(0.5); y ~ normal(k * X[:, 2], 1); }";
    let crossed = "parameters { real<lower=0> s, t; real m; vector[4] a, b; }
        model { [s, t] ~ lognormal(0, 1); m ~ normal(0, 100); a ~ normal(0, s); b ~ normal(0, t);
                for (i in 1:4) sin(i) ~ normal(m + a[i] + b, 0.01); }";
    let samples = [
        files(&repository("tests/format-1")),
        new_run(centred, None, Some(20)),
        new_run(two_modes, Some("~ site + poly(x, 1) + scale(x^2)"), None),
        new_run(crossed, None, None),
    ];
    let texts = samples.iter().flatten().map(|(_, bytes)| String::from_utf8_lossy(bytes));
    let text = String::from_iter(texts);
    for part in [r#""designs": {"#, r#""summed": true"#, r#""regions": ["#, r#""block": {"#] {
        assert!(text.contains(part), "no sample has {part}");
    }
    samples
});

/// A copy of a sample, in which one file is replaced again and again.
struct Folder {
    path: PathBuf,
    files: &'static Files,
    original: &'static [u8],
    document: Option<Value>,
}

impl Folder {
    fn restore(&self) {
        let _ = fs::remove_dir_all(&self.path);
        fs::create_dir(&self.path).unwrap();
        self.files.iter().for_each(|(name, bytes)| fs::write(self.path.join(name), bytes).unwrap());
    }

    /// Everything that a user can do with a run.
    fn use_fully(&self, run: &StoredRun) {
        ok(run.summary(&Show::default(), 1)).map(|summary| summary.to_string());
        ok(run.draws(std::slice::from_ref(&(0..run.manifest.variables.width())), 1, &GO_ON));
        // Other settings may rightly take any time.
        let settings = &run.manifest.settings;
        let is_quick = settings.chains <= 3
            && settings.max_depth <= 10
            && settings.draws <= 40
            && settings.warmup.is_none_or(|n| n <= 1000);
        if let Some(resumed) = resume(run).filter(|_| is_quick) {
            ok(resumed.sample(&|_, _| {}, &GO_ON)).map(|fit| ok(fit.summary()));
        }
        self.restore();
    }
}

/// Takes a run up for two more draws.
fn resume(run: &StoredRun) -> Option<Run<'static>> {
    let draws = Some(run.manifest.settings.draws.saturating_add(2));
    let options = ResumeOptions { draws, threads: Some(1), ..ResumeOptions::default() };
    ok(Run::resume(&run.folder, options, &GO_ON))
}

/// Fuzzes the file `name` of each sample that has it. `read` tells whether it could be read.
fn fuzz_file(
    name: &str,
    damage: impl Fn(&Folder, &mut Rng) -> Vec<u8>,
    read: impl Fn(&StoredRun) -> bool,
) {
    let scratch = tempfile::tempdir().unwrap();
    let copy = |(i, files): (usize, &'static Files)| {
        let original = &files.iter().find(|file| file.0 == name)?.1;
        let document = serde_json::from_slice(original).ok();
        let folder = Folder { path: scratch.path().join(i.to_string()), files, original, document };
        folder.restore();
        Some((StoredRun::open(&folder.path).unwrap(), folder))
    };
    let folders: Vec<_> = SAMPLES.iter().enumerate().filter_map(copy).collect();
    let make = |rng: &mut Rng| {
        let sample = folders.choose(rng).unwrap();
        (damage(&sample.1, rng), sample)
    };
    fuzz(name, &[("read", 0.25)], make, |input, (opened, folder), rng| {
        fs::write(folder.path.join(name), input).unwrap();
        let again;
        let run = if ["run.json", "outcome.json"].contains(&name) {
            again = ok(StoredRun::open(&folder.path));
            again.as_ref()
        } else {
            Some(opened)
        };
        let Some(run) = run else { return 0 };
        let is_read = read(run);
        if rng.random_ratio(1, DEEP) {
            folder.use_fully(run);
        }
        is_read.into()
    });
}

fn document(folder: &Folder, rng: &mut Rng) -> Vec<u8> {
    mutate::document(folder.document.as_ref().unwrap(), rng)
}

pub fn rows(text: &[u8], rng: &mut Rng) -> Vec<u8> {
    #[rustfmt::skip]
    const CELLS: &[&str] = &[
        "", "nan", "inf", "-inf", "1e308", "-1e308", "5e-324", "0", "-1", " 1", "true", "fixed_param", "18446744073709551615",
        "lp__", "a.1", "a.0:", "é[", "#",
    ];
    let mut text = String::from_utf8(text.to_vec()).unwrap();
    (0..rng.random_range(1..=2)).for_each(|_| mutate::cells(&mut text, CELLS, rng));
    mutate::sometimes_bytes(text, rng)
}

#[test]
fn manifest() {
    fuzz_file("run.json", document, |run| run.chains().len() == run.manifest.chains().len());
}

#[test]
fn outcome() {
    fuzz_file("outcome.json", document, |run| run.outcome.is_some());
}

#[test]
fn adaptation() {
    fuzz_file("adaptation.json", document, |run| ok(run.chains()[0].adaptation()).is_some());
}

#[test]
fn stored_data() {
    fuzz_file("model.data.json", document, |run| ok(run.inputs()).is_some());
}

/// Only resuming reads a checkpoint.
#[test]
fn checkpoint() {
    fuzz_file("checkpoint.json", document, |run| resume(run).is_some());
}

#[test]
fn binary_chain() {
    let damage = |folder: &Folder, rng: &mut Rng| {
        let mut bytes = folder.original.to_vec();
        for _ in 0..rng.random_range(1..=3) {
            let at = 8 * rng.random_range(0..bytes.len() / 8);
            let all = [
                f64::NAN,
                f64::INFINITY,
                -1e308,
                -1.0,
                0.0,
                1e19,
                f64::from_bits(rng.random_range(0..40)),
            ];
            bytes[at..at + 8].copy_from_slice(&all.choose(rng).unwrap().to_le_bytes());
        }
        mutate::sometimes_bytes(bytes, rng)
    };
    fuzz_file("chain-1.bin", damage, |run| {
        ok(run.chains()[0].draws().and_then(Iterator::collect::<Result<Vec<_>, _>>)).is_some()
    });
}

#[test]
fn csv_chain() {
    let damage = |folder: &Folder, rng: &mut Rng| rows(folder.original, rng);
    fuzz_file("chain-1.csv", damage, |run| {
        ok(run.draws(std::slice::from_ref(&(0..1)), 1, &GO_ON)).is_some()
    });
}

#[test]
fn cmdstan_csv() {
    let sample = &SAMPLES[1].iter().find(|file| file.0 == "chain-1.csv").unwrap().1;
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("output.csv");
    fuzz(
        "CmdStan's CSV",
        &[("summarised", 0.25)],
        |rng| (rows(sample, rng), ()),
        |input, (), rng| {
            fs::write(&path, input).unwrap();
            let summary = ok(summarise_csv(&[&path], &SummaryOptions::default(), &GO_ON));
            summary.as_ref().filter(|_| rng.random_ratio(1, 8)).map(ToString::to_string);
            summary.is_some().into()
        },
    );
}
