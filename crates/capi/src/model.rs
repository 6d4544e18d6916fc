//! A model as C sees it, in safe code.

use std::ffi::CString;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use hmcc_common::error::Error;
use hmcc_compiler::{Data, Model, Options, Rejection, RejectionKind, Role, Workspace};
use hmcc_tables::inputs::{Inputs, read_data};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::boundary::{c_string, printer};

/// `bs_model`. Any number of threads may share it.
pub struct BridgedModel {
    pub name: CString,
    pub info: CString,
    /// The columns' names, by whether they include transformed parameters and generated quantities.
    pub names: [[CString; 2]; 2],
    pub coordinate_names: CString,
    inputs: Inputs,
    options: Options,
    with_jacobian: Density,
    /// Compiled when it is first wanted.
    without_jacobian: OnceLock<Result<Density, hmcc_compiler::Error>>,
}

/// `bs_rng`: a seed, and how often it has been used.
pub struct Generator(pub [u64; 2]);

impl Generator {
    fn next_stream(&mut self) -> [u64; 2] {
        self.0[1] += 1;
        self.0
    }
}

/// A compiled model with the workspaces that no thread is using.
pub struct Density {
    model: Model,
    idle: Mutex<Vec<Workspace>>,
}

impl Density {
    fn new(model: Model) -> Self {
        Self { model, idle: Mutex::default() }
    }

    /// A workspace that a panic leaves behind is dropped, and not used again.
    pub fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = idle().pop();
        let mut workspace = taken.unwrap_or_else(|| self.model.workspace());
        let result = work(&mut workspace);
        idle().push(workspace);
        result
    }

    /// A density of zero is an answer, as it is in Stan, and any other rejection is an error.
    pub fn log_density(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        self.with_workspace(|workspace| workspace.log_density(point, gradient)).or_else(|why| {
            gradient.fill(f64::NAN);
            let is_zero = why.kind == RejectionKind::NotFinite;
            if is_zero { Ok(f64::NEG_INFINITY) } else { Err(self.explained(why, point)) }
        })
    }

    fn explained(&self, why: Rejection, point: &[f64]) -> Error {
        let reason = self.model.diagnose(point);
        reason.map_or_else(
            || Error::setting(why),
            |reason| Error::fatal(self.model.program(), &reason),
        )
    }
}

/// JSON, or the name of a file that ends in `.json`.
fn read(text: &str, name: &str) -> Result<Data, Error> {
    match text.trim() {
        "" => Ok(Data::default()),
        path if path.ends_with(".json") => read_data(Path::new(path)),
        json => Ok(Data::from_json(name, json)?),
    }
}

impl BridgedModel {
    pub fn new(name: &str, mut inputs: Inputs, data: &str, seed: u32) -> Result<Self, Error> {
        inputs.data = read(data, "the data")?;
        let options = Options { seed: seed.into(), printer: printer(), ..Options::default() };
        let model = inputs.compile(&options)?;
        model.check_outputs()?;
        let columns = model.columns();
        let names = |included| {
            let chosen = chosen_columns(&model, included).map(|at| &*columns[at]);
            c_string(chosen.collect::<Vec<_>>().join(","))
        };
        // BridgeStan's Rust client refuses a model that does not say the last.
        let info = format!("hmcc version: {}\nSTAN_THREADS=true\n", env!("CARGO_PKG_VERSION"));
        Ok(Self {
            name: c_string(name),
            info: c_string(info),
            names: [false, true]
                .map(|transformed| [false, true].map(|generated| names([transformed, generated]))),
            coordinate_names: c_string(model.coordinate_columns().join(",")),
            inputs,
            options,
            with_jacobian: Density::new(model),
            without_jacobian: OnceLock::new(),
        })
    }

    pub fn model(&self) -> &Model {
        &self.with_jacobian.model
    }

    pub fn density(&self, jacobian: bool) -> Result<&Density, Error> {
        if jacobian {
            return Ok(&self.with_jacobian);
        }
        let options = || Options { without_jacobian: true, ..self.options.clone() };
        let compile =
            || Model::new(self.model().program(), &self.inputs.data, &options()).map(Density::new);
        Ok(self.without_jacobian.get_or_init(compile).as_ref().map_err(Clone::clone)?)
    }

    pub fn width(&self, included: [bool; 2]) -> usize {
        chosen_columns(self.model(), included).count()
    }

    /// The parameters, and the transformed parameters and generated quantities that are `included`.
    pub fn constrain(
        &self,
        point: &[f64],
        included: [bool; 2],
        generator: Option<&mut Generator>,
    ) -> Result<Vec<f64>, Error> {
        let model = self.model();
        let row = match (included, generator) {
            ([false, false], _) => model.constrain(point)?,
            ([true, false], _) => {
                model.propagate(point, &[])?.iter().map(|column| column[0]).collect()
            }
            (_, None) => return Err(Error::setting("generated quantities need an rng")),
            (_, Some(generator)) => {
                let mut row = vec![0.0; model.width()];
                let stream = generator.next_stream();
                let result =
                    self.with_jacobian.with_workspace(|all| all.outputs(point, stream, &mut row));
                result.map_err(|why| Error::fatal(model.program(), &why.diagnostic))?;
                row
            }
        };
        Ok(chosen_columns(model, included).map(|at| row[at]).collect())
    }

    /// A point with a finite log density and gradient. The parameters that `json` names are at those
    /// values, and the other coordinates within `radius` of zero.
    pub fn initialise(
        &self,
        json: &str,
        generator: &mut Generator,
        (radius, tries): (f64, i32),
        jacobian: bool,
    ) -> Result<Vec<f64>, Error> {
        if !(0.0..f64::INFINITY).contains(&radius) {
            return Err(Error::setting("the radius must be finite and not negative"));
        }
        let (density, values) = (self.density(jacobian)?, read(json, "the parameters")?);
        let [seed, count] = generator.next_stream();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed ^ (count << 32));
        let (mut point, mut excerpt) =
            (vec![0.0; density.model.dimension()], "none was tried".to_owned());
        for _ in 0..tries {
            point.fill_with(|| radius * rng.random_range(-1.0..1.0));
            match density
                .model
                .unconstrain(&values, &mut point)
                .map(|()| density.model.diagnose(&point))
            {
                Ok(None) => return Ok(point),
                Ok(Some(why)) => excerpt = Error::fatal(density.model.program(), &why).to_string(),
                Err(why) => excerpt = why.to_string(),
            }
        }
        Err(Error::NoStart { attempts: tries.max(0) as usize, excerpt })
    }

    pub fn unconstrain_json(&self, json: &str) -> Result<Vec<f64>, Error> {
        let (model, values) = (self.model(), read(json, "the parameters")?);
        let mut parameters = model.variables().iter().filter(|one| !one.coordinates.is_empty());
        if let Some(one) = parameters.find(|one| !values.contains(&one.name)) {
            return Err(Error::setting(format!(
                "there is no value for the parameter `{}`",
                one.name
            )));
        }
        let mut point = vec![0.0; model.dimension()];
        model.unconstrain(&values, &mut point)?;
        Ok(point)
    }
}

fn chosen_columns(
    model: &Model,
    [transformed, generated]: [bool; 2],
) -> impl Iterator<Item = usize> {
    let chosen = model.variables().iter().filter(move |one| match one.role {
        Role::Parameter => true,
        Role::Transformed => transformed,
        Role::Generated => generated,
    });
    chosen.flat_map(|one| one.columns.clone())
}
