//! What the analyses know of a built-in density or CDF. Each fact is set at the family's entry.

use hmcc_autodiff::Real;

use super::univariate::Side;
use super::{Builtin, LIBRARY};
use crate::shape::Structure;
use crate::value::Value;

/// The facts of a distribution, as one of its probability functions has them.
#[derive(Clone, Debug)]
pub struct Family {
    /// Such as `normal`.
    pub name: String,
    pub function: Probability,
    pub is_discrete: bool,
    /// How many dimensions each argument has for one outcome; none where the list ends. An argument
    /// with more has an item for each outcome.
    ranks: &'static [usize],
    pub support: Support,
    pub form: Option<Form>,
    /// The family that draws it, and that one's parameters, if they are not its own.
    pub drawn_as: Option<(&'static str, Conversion)>,
    pub mean: Option<Mean>,
    /// Whether the outcome's total is given, as a multinomial's number of trials is.
    pub has_fixed_total: bool,
}

/// From one outcome and its parameters to the arguments of a generator.
pub type Conversion = fn(&[Value]) -> Vec<Value>;

/// A distribution's mean, from the arguments of its generator. It is NaN where there is none.
#[derive(Clone, Copy, Debug)]
pub enum Mean {
    Scalar(fn(&[Real]) -> Real),
    Vector(fn(&[Value]) -> Vec<Real>),
}

impl Mean {
    pub fn of(self, parameters: &[Value]) -> Vec<Real> {
        match self {
            Self::Scalar(mean) => {
                vec![mean(&Vec::from_iter(parameters.iter().map(|one| one.reals()[0])))]
            }
            Self::Vector(mean) => mean(parameters),
        }
    }
}

/// Which of a distribution's functions something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probability {
    LogDensity,
    LogCdf(Side),
    Cdf,
}

impl Probability {
    /// The distribution and the function that a name such as `normal_lccdf` stands for.
    pub fn named(name: &str) -> Option<(&str, Self)> {
        let (family, suffix) = name.rsplit_once('_')?;
        let function = match suffix {
            "lpdf" | "lpmf" => Self::LogDensity,
            "lcdf" => Self::LogCdf(Side::Lower),
            "lccdf" => Self::LogCdf(Side::Upper),
            "cdf" => Self::Cdf,
            _ => return None,
        };
        Some((family, function))
    }
}

/// The set over which a density integrates to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// Numbers within the outcome's [domain](Builtin::domains), whose masses the CDF gives.
    Interval,
    /// Any one turn of an angle.
    Circle,
    /// All vectors or matrices of reals.
    Unbounded,
    Structure(Structure),
    Other,
}

/// A form that centring can standardise. The parameters are in the order of the family of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    StandardNormal,
    Normal,
    SkewNormal,
    Student,
    Cauchy,
    Laplace,
    Logistic,
    Gumbel,
    LogNormal,
    Exponential,
    Gamma,
    InverseGamma,
    Weibull,
    Beta,
    BetaProportion,
    Dirichlet,
    /// The last two parameters are a location, and a covariance or else its Cholesky factor.
    Elliptical {
        is_cholesky: bool,
    },
}

impl Family {
    /// The facts that the name of a function gives, if it is a probability function.
    pub(super) fn named(name: &str) -> Option<Self> {
        Probability::named(name).map(|(family, function)| Self {
            name: family.to_owned(),
            function,
            is_discrete: name.ends_with("_lpmf"),
            ranks: &[],
            support: Support::Other,
            form: None,
            drawn_as: None,
            mean: None,
            has_fixed_total: false,
        })
    }

    /// The family's function with this suffix, such as `rng`.
    pub fn sibling(&self, suffix: &str) -> Option<&'static Builtin> {
        LIBRARY.named(&format!("{}_{suffix}", self.name)).next()
    }

    /// How many items an argument has, unless all the outcomes share it.
    pub fn items(&self, place: usize, argument: &Value) -> Option<usize> {
        let rank = self.ranks.get(place).copied().unwrap_or(0);
        match argument {
            _ if argument.is_scalar() => None,
            Value::Array(items) if items.is_empty() => Some(0),
            Value::Vector(v) | Value::RowVector(v) => (rank == 0).then_some(v.len()),
            _ => Some(argument.dims()).filter(|dims| dims.len() > rank).map(|dims| dims[0]),
        }
    }

    /// What an argument is for the outcome with this index.
    pub fn item(&self, place: usize, argument: &Value, index: usize) -> Value {
        match (self.items(place, argument), argument) {
            (Some(1..), Value::Array(items)) => items[index].clone(),
            (Some(1..), Value::Vector(v) | Value::RowVector(v)) => v[index].into(),
            (Some(1..), Value::Matrix(m)) => Value::row_vector(m.row(index).iter().copied()),
            _ => argument.clone(),
        }
    }
}

impl Builtin {
    fn facts(&mut self) -> &mut Family {
        self.family.as_mut().expect("only a probability function has these facts")
    }

    /// Sets how many dimensions each argument has for one outcome.
    pub(super) fn ranks(&mut self, ranks: &'static [usize]) -> &mut Self {
        self.facts().ranks = ranks;
        self
    }

    /// Tells of a CDF what the name of a density does.
    pub(super) fn discrete(&mut self, is_discrete: bool) {
        self.facts().is_discrete = is_discrete;
    }

    pub(super) fn support(&mut self, support: Support) -> &mut Self {
        self.facts().support = support;
        self
    }

    pub(super) fn form(&mut self, form: Option<Form>) -> &mut Self {
        self.facts().form = form;
        self
    }

    pub(super) fn mean(&mut self, mean: Option<Mean>) -> &mut Self {
        self.facts().mean = mean;
        self
    }

    pub(super) fn drawn_as(&mut self, family: &'static str, convert: Conversion) -> &mut Self {
        self.facts().drawn_as = Some((family, convert));
        self
    }

    /// Marks a density of counts whose generator takes their total after the parameter.
    pub(super) fn of_counts(&mut self, family: &'static str) {
        self.facts().has_fixed_total = true;
        self.ranks(&[1, 1]).drawn_as(family, |x| {
            vec![x[1].clone(), Value::int_of(x[0].reals().iter().copied().sum::<Real>())]
        });
    }
}
