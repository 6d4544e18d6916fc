//! Compares the compiled engine, under every setting, with the dual engine.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use hmcc_compiler::{
    Data, Engine, Kernels, Model, Optimisation, Options, Program, RejectionKind, Settings,
    Workspace,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::rounding::{ERROR, Mode, kinks, leaves_the_range, spread};

/// How often each thing happened.
#[derive(Debug, Default)]
pub struct Tally(pub BTreeMap<String, u64>);

impl Tally {
    pub fn add(&mut self, what: &str) {
        *self.0.entry(what.to_owned()).or_default() += 1;
    }

    pub fn get(&self, what: &str) -> u64 {
        self.0.get(what).copied().unwrap_or(0)
    }
}

/// How the steps and routines of arrays show in a compiled model.
#[rustfmt::skip]
pub const ARRAY_NODES: &[&str] = &[
    "Gather { to", "Sum { to", "Product { to", "inputs: [Tile(", "Total { term", "Dots { left", "TotalLog { from",
    "Guard { from", "Reduce { from", "Store { from", "(Each([", "Runs { runs", "work: Scatter(", "work: Block(Dense(",
    "work: Block(Forward(", "work: Block(Backward(",
];

/// The log density and then its gradient.
type Answer = Result<Vec<f64>, RejectionKind>;

fn evaluate(workspace: &mut Workspace, point: &[f64]) -> Answer {
    let mut answer = vec![f64::NAN; 1 + point.len()];
    answer[0] =
        workspace.log_density(point, &mut answer[1..]).map_err(|rejection| rejection.kind)?;
    Ok(answer)
}

fn same_bits(a: &Answer, b: &Answer) -> bool {
    match (a, b) {
        (Ok(a), Ok(b)) => a.iter().zip(b).all(|(a, b)| a == b || a.is_nan() && b.is_nan()),
        _ => a.is_err() && b.is_err(),
    }
}

/// Everything on, each optimisation off, each slower family of kernels, and a random mixture.
fn variants(rng: &mut Xoshiro256PlusPlus) -> Vec<(String, Settings)> {
    // Some optimisations wait for thousands of rows, unless they are eager.
    let mut both = [Settings::default(), Settings::default().eager()];
    both.shuffle(rng);
    let mut variants = both.map(|settings| ("all on".to_owned(), settings)).to_vec();
    let all = both[0];
    variants.extend(
        Optimisation::ALL.iter().map(|&one| (format!("without {}", one.name()), all.without(one))),
    );
    for kernels in Kernels::available().into_iter().filter(|&kernels| kernels != all.kernels()) {
        variants.extend(
            all.with_kernels(kernels)
                .map(|settings| (format!("{} kernels", kernels.name()), settings)),
        );
    }
    let mixed = all.with_kernels(*Kernels::available().choose(rng).unwrap()).unwrap();
    let off = Optimisation::ALL.iter().filter(|_| rng.random_bool(0.4));
    variants
        .push(("a mixture of settings".to_owned(), off.fold(mixed, |all, &one| all.without(one))));
    variants
}

/// Three ordinary points, one far out, and one of small whole numbers, where ties and zeros are common.
fn points(model: &Model, rng: &mut Xoshiro256PlusPlus) -> Vec<Vec<f64>> {
    let point = |radius: f64| {
        let mut point = Vec::new();
        for variable in model.variables() {
            point.extend(variable.coordinates.clone().map(|_| {
                let x = if radius == 0.0 {
                    rng.random_range(-1..=1).into()
                } else {
                    rng.random_range(-radius..radius)
                };
                match variable.name.as_str() {
                    "far" | "fars" => 1e8 + x,
                    "near_one" => 1.0 + 1e-8 * x,
                    _ => x,
                }
            }));
        }
        point
    };
    [1.0, 8.0, 2.0, 0.0, 1.0].map(point).into()
}

/// Checks that `tested` on the compiled engine means what `reference` does on the dual engine.
pub fn compare(
    reference: &Program,
    tested: &Program,
    data: &Data,
    seed: u64,
    tally: &mut Tally,
) -> Result<(), String> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
    let Ok(dual) =
        Model::new(reference, data, &Options { engine: Engine::Dual, ..Options::default() })
    else {
        tally.add("programs that fail at every point");
        return Ok(());
    };
    let points = points(&dual, &mut rng);
    let standards: Vec<_> = points
        .iter()
        .map(|point| (evaluate(&mut dual.workspace(), point), judge(&dual, point)))
        .collect();
    for (want, _) in &standards {
        tally.add(if want.is_ok() { "points accepted" } else { "points rejected" });
    }
    let has_one_graph = dual.graph(None).1.is_some();
    let is_retraced = !has_one_graph
        && Model::new(tested, data, &Options::default()).is_ok_and(|model| model.is_retraced());
    tally.add(if is_retraced { "programs retraced" } else { "programs compiled" });

    let mut defaults: Option<(usize, Vec<Answer>)> = None;
    for (name, settings) in
        variants(&mut rng).into_iter().take(if is_retraced { 1 } else { usize::MAX })
    {
        let model = Model::new(tested, data, &Options { settings, ..Options::default() })
            .map_err(|error| format!("{name}: {error}"))?;
        if name == "all on" {
            let compiled = format!("{model:?}");
            for node in ARRAY_NODES.iter().filter(|node| compiled.contains(**node)) {
                tally.add(&format!("tapes with {node}"));
            }
        }
        let mut workspace = model.workspace();
        let answers: Vec<_> = points.iter().map(|point| evaluate(&mut workspace, point)).collect();
        if defaults.is_none() && !has_one_graph && !is_retraced {
            // A rejection may come from a trace of the whole model, but few densities should.
            let rejected = answers.iter().filter(|answer| answer.is_err()).count() as u64;
            let is_own = workspace.retraced_points() <= rejected;
            tally.add(if is_own {
                "programs with regions"
            } else {
                "programs whose regions gave up"
            });
        }
        // This leaves infinities and NaN all over the workspace.
        let _ = evaluate(&mut workspace, &points[0].iter().map(|x| x * 1e200).collect::<Vec<_>>());
        for ((point, got), (want, judge)) in points.iter().zip(&answers).zip(&standards).rev() {
            let again = evaluate(&mut workspace, point);
            let verdict = if !same_bits(got, &again) {
                Err("the answer depends on earlier points".to_owned())
            } else if [got, &again].contains(&&Err(RejectionKind::Fatal))
                && want.as_ref().is_err_and(|&kind| kind != RejectionKind::Fatal)
            {
                Err("a rejection became fatal".to_owned())
            } else {
                judge(got, want)
            };
            tally.add(verdict.map_err(|fault| {
                format!("{name}: {fault}\n{settings:?}\npoint    {point:?}\ncompiled {got:?}\nagain    {again:?}\ndual     {want:?}")
            })?);
        }
        let (cost, usual) = defaults.get_or_insert_with(|| (model.cost(), answers.clone()));
        if *cost != model.cost() || !usual.iter().zip(&answers).all(|(a, b)| same_bits(a, b)) {
            tally.add(&format!("programs changed by {name}"));
        }
    }
    Ok(())
}

/// Says in what sense two answers at this point agree, or how they differ.
fn judge(dual: &Model, point: &[f64]) -> impl Fn(&Answer, &Answer) -> Result<&'static str, String> {
    let conditioning = LazyCell::new(|| {
        let (graph, target) = dual.graph(Some(point));
        (spread(&graph, target, point, Mode::Reverse), leaves_the_range(&graph))
    });
    // The dual engine has rounding errors of its own.
    let forward_spread = LazyCell::new(|| {
        let (graph, target) = dual.graph(Some(point));
        spread(&graph, target, point, Mode::Forward).unwrap_or(vec![0.0; 1 + point.len()])
    });
    let kinks = LazyCell::new(|| kinks(dual, point));
    // Only the graph for every point has guards.
    let is_on_an_edge = LazyCell::new(|| {
        let (graph, target) = dual.graph(None);
        target.is_some() && spread(&graph, target, point, Mode::Reverse).is_none()
    });
    move |got, want| {
        let differs = |allowance: &dyn Fn(usize) -> f64| match (got, want) {
            // A log density matters only by its differences, so there is an absolute allowance too.
            (Ok(got), Ok(want)) => (0..want.len()).find_map(|i| {
                let allowed = allowance(i) + ERROR * (1.0 + want[i].abs());
                let agrees = (got[i] - want[i]).abs() <= allowed
                    || !want[i].is_finite()
                    || allowed.is_infinite();
                (!agrees).then(|| {
                    format!(
                        "number {i} is off by {:e}, where {allowed:e} is allowed",
                        got[i] - want[i]
                    )
                })
            }),
            (Err(_), Err(_)) => None,
            _ => Some("only one engine rejects the point".to_owned()),
        };
        if differs(&|_| 0.0).is_none() {
            return Ok("answers that agree closely");
        }
        let (Some(spread), out_of_range) = &*conditioning else {
            return Ok("answers excused: rounding decides");
        };
        // The spread is a first-order bound, which says nothing of a number with no sure digit.
        let has_digits = |i: usize| want.as_ref().is_ok_and(|want| spread[i] < 1.0 + want[i].abs());
        if differs(&|i| spread[i]).is_none()
            || differs(&|i| spread[i] + forward_spread[i]).is_none()
        {
            return Ok("answers that agree within their conditioning");
        }
        match differs(&|i| if has_digits(i) { spread[i] } else { f64::INFINITY }) {
            None => Ok("answers excused: rounding decides"),
            Some(_) if *out_of_range => Ok("answers excused: overflow or underflow"),
            Some(_)
                if got.is_ok() != want.is_ok()
                    && (*is_on_an_edge || want.is_ok() && !has_digits(0)) =>
            {
                Ok("answers excused: rounding decides")
            }
            Some(_) if differs(&|i| spread[i] + 2.0 * kinks[i]).is_none() => {
                Ok("answers excused: the gradient jumps at the point")
            }
            Some(fault) => Err(fault),
        }
    }
}
