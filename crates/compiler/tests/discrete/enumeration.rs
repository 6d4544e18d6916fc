//! The plain twin of summing out: the same program with its ints as data, once for each combination.

use std::collections::BTreeMap;

use hmcc_compiler::{Data, Engine, Model, Options, Program};

use super::{assert_near, compile_with, evaluate};

const DRAWS: u64 = 1000;

/// An int, or with a length an array of them.
pub struct Ints {
    pub name: &'static str,
    pub length: Option<usize>,
    pub bounds: [i32; 2],
}

/// A program whose first parameters are ints.
pub struct Case<'a> {
    pub functions: &'a str,
    pub data: &'a str,
    pub values: Data,
    pub ints: Vec<Ints>,
    pub reals: &'a str,
    /// The blocks after `parameters`.
    pub rest: String,
}

impl Case<'_> {
    fn text(&self, are_data: bool) -> String {
        let declare = |&Ints { name, length, bounds: [low, high] }: &Ints| {
            let array = length.map_or(String::new(), |length| format!("array[{length}] "));
            format!("{array}int<lower={low}, upper={high}> {name}; ")
        };
        let Self { functions, data, reals, rest, .. } = self;
        let ints: String = self.ints.iter().map(declare).collect();
        let [known, unknown] = if are_data { [&ints, ""] } else { ["", &*ints] };
        format!(
            "functions {{ {functions} }}\ndata {{ {data} {known}}}\nparameters {{ {unknown}{reals} }}\n{rest}"
        )
    }

    fn combinations(&self) -> Vec<Vec<i32>> {
        let each = self.ints.iter().flat_map(|one| vec![one.bounds; one.length.unwrap_or(1)]);
        each.fold(vec![Vec::new()], |all, [low, high]| {
            all.iter()
                .flat_map(|so_far| (low..=high).map(|x| [&so_far[..], &[x]].concat()))
                .collect()
        })
    }

    /// The model at each combination of the ints that is not rejected at every point.
    pub fn fixed(&self) -> BTreeMap<Vec<i32>, Model> {
        let program =
            Program::new("m.hmc", &self.text(true)).unwrap_or_else(|error| panic!("{error}"));
        let model = |combination: Vec<i32>| {
            let (mut data, mut values) = (self.values.clone(), combination.iter().copied());
            for one in &self.ints {
                match one.length {
                    Some(length) => {
                        data.insert(one.name, Vec::from_iter(values.by_ref().take(length)))
                    }
                    None => data.insert(one.name, values.next().unwrap()),
                }
            }
            let options = Options { engine: Engine::Dual, ..Options::default() };
            Some((combination, Model::new(&program, &data, &options).ok()?))
        };
        self.combinations().into_iter().filter_map(model).collect()
    }

    /// Compares the density, its gradient and the draws with enumeration, and tells whether the point has a density.
    pub fn check(&self, point: &[f64]) -> bool {
        let (text, fixed) = (self.text(false), self.fixed());
        let joint = fixed.iter().filter_map(|(ints, model)| Some((ints, evaluate(model, point)?)));
        let joint: BTreeMap<&Vec<i32>, Vec<f64>> = joint.collect();
        let model = compile_with(&text, &self.values, &Options::default());
        if joint.is_empty() {
            assert!(model.ok().is_none_or(|model| evaluate(&model, point).is_none()), "{text}");
            return false;
        }
        let model = model.unwrap_or_else(|error| panic!("{error}\n{text}"));
        let most = joint.values().map(|one| one[0]).fold(f64::MIN, f64::max);
        let total = most + joint.values().map(|one| (one[0] - most).exp()).sum::<f64>().ln();
        let mean = |at: usize| joint.values().map(|one| (one[0] - total).exp() * one[at]).sum();
        let wanted: Vec<f64> = [total].into_iter().chain((1..=point.len()).map(mean)).collect();
        let dual = Options { engine: Engine::Dual, ..Options::default() };
        for model in [&model, &compile_with(&text, &self.values, &dual).unwrap()] {
            let got = evaluate(model, point)
                .unwrap_or_else(|| panic!("{:?}\n{text}", model.diagnose(point)));
            assert_near(&got, &wanted, &text);
        }

        let (mut workspace, mut row) = (model.workspace(), vec![0.0; model.width()]);
        let mut counts = BTreeMap::<Vec<i32>, f64>::new();
        let count = joint.keys().next().unwrap().len();
        for draw in 0..DRAWS {
            workspace
                .outputs(point, [0, draw], &mut row)
                .unwrap_or_else(|error| panic!("{error}\n{text}"));
            let ints: Vec<i32> = row[..count].iter().map(|&x| x as i32).collect();
            assert!(joint.contains_key(&ints), "{ints:?} is impossible\n{text}");
            if !counts.contains_key(&ints) {
                let mut theirs = vec![0.0; row.len() - count];
                fixed[&ints].workspace().outputs(point, [0, draw], &mut theirs).unwrap();
                assert_near(&row[count..], &theirs, &text);
            }
            *counts.entry(ints).or_default() += 1.0;
        }
        for (ints, one) in joint {
            let (p, drawn) = ((one[0] - total).exp(), counts.get(ints).copied().unwrap_or(0.0));
            let (expected, variance) = (p * DRAWS as f64, p * (1.0 - p).max(0.0) * DRAWS as f64);
            // Bernstein's inequality gives a larger gap a chance of under 2e-7.
            let allowed = 16.2 / 3.0 + ((16.2f64 / 3.0).powi(2) + 2.0 * 16.2 * variance).sqrt();
            assert!((drawn - expected).abs() < allowed, "{ints:?}: {drawn} of {expected}\n{text}");
        }
        true
    }
}
