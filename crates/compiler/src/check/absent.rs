//! What to say of a function or distribution that does not exist.

use hmcc_parser::nearest;

use super::{Checker, Fault};
use crate::library::{LIBRARY, Suffix, defined_name};

const COMPLEX: &str = "arg conj norm polar proj get_real get_imag to_complex fft fft2 inv_fft inv_fft2 \
    eigenvalues eigenvectors eigendecompose complex_schur_decompose complex_schur_decompose_t \
    complex_schur_decompose_u";

/// Functions that Stan has removed, and what replaces them.
const REMOVED: [(&str, &str); 5] = [
    ("fabs", "abs"),
    ("multiply_log", "lmultiply"),
    ("binomial_coefficient_log", "lchoose"),
    ("cov_exp_quad", "gp_exp_quad_cov"),
    ("if_else", "condition ? a : b"),
];

/// What R, BUGS and Python call some functions and distributions.
const ELSEWHERE: [(&str, &str); 18] = [
    ("dnorm", "normal"),
    ("norm", "normal"),
    ("gaussian", "normal"),
    ("half_normal", "normal"),
    ("half_cauchy", "cauchy"),
    ("dbern", "bernoulli"),
    ("dbin", "binomial"),
    ("dbinom", "binomial"),
    ("dpois", "poisson"),
    ("dunif", "uniform"),
    ("dexp", "exponential"),
    ("laplace", "double_exponential"),
    ("negative_binomial", "neg_binomial_2"),
    ("multivariate_normal", "multi_normal"),
    ("sigmoid", "inv_logit"),
    ("length", "size"),
    ("ifelse", "condition ? a : b"),
    ("ln", "log"),
];

const ENDINGS: [&str; 6] = ["lpdf", "lpmf", "cdf", "lcdf", "lccdf", "rng"];

fn look_up(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(other, _)| *other == name).map(|(_, spelling)| *spelling)
}

/// The fault of a name that Stan has and hmcc does not.
fn excluded(name: &str) -> Option<Fault> {
    let listed = |names: &str| names.split(' ').any(|other| other == name);
    let left_out = |kind| Some(Fault::LeftOut(name.into(), kind));
    if listed(COMPLEX) {
        left_out("complex numbers")
    } else if listed("dae dae_tol") {
        left_out("differential-algebraic equations")
    } else if name.starts_with("laplace_marginal")
        || name.starts_with("laplace_latent")
        || name == "generate_laplace_options"
    {
        left_out("the embedded Laplace approximations")
    } else {
        None
    }
}

fn family_of(name: &str) -> Option<&str> {
    name.strip_suffix("_lpdf").or(name.strip_suffix("_lpmf"))
}

impl Checker<'_> {
    pub(super) fn is_function(&self, name: &str) -> bool {
        !self.functions.named(name).is_empty() || LIBRARY.named(name).next().is_some()
    }

    fn function_names(&self) -> impl Iterator<Item = &str> {
        let own = self.tree.functions.iter().map(|function| function.name.text.as_str());
        own.chain(LIBRARY.entries().iter().map(|entry| entry.name.as_str()))
    }

    /// The functions of a distribution, its density first.
    fn family(&self, family: &str) -> Vec<String> {
        let names = ENDINGS.iter().map(|ending| format!("{family}_{ending}"));
        names.filter(|name| self.is_function(name)).collect()
    }

    pub(super) fn absent_function(&self, name: &str) -> Fault {
        if let Some(fault) = excluded(&defined_name(name)) {
            return fault;
        }
        if let Some(spelling) = self.current_spelling(name) {
            return Fault::Removed(name.into(), spelling);
        }
        if self.frame.slot(name).is_some() {
            return Fault::ValueAsFunction(name.into());
        }
        let (family, ending) = name.rsplit_once('_').unwrap_or_default();
        let present = self.family(family);
        if !present.is_empty() && (Suffix::of(name).is_probability() || ending == "rng") {
            return Fault::MissingFromFamily {
                family: family.into(),
                ending: ending.into(),
                present,
            };
        }
        let suggestion = look_up(&ELSEWHERE, name).or(nearest(name, self.function_names()));
        let meant = look_up(&ELSEWHERE, name).unwrap_or(name);
        if !self.is_function(meant) && !self.family(meant).is_empty() {
            return Fault::DistributionAsFunction(name.into(), self.family(meant));
        }
        Fault::UnknownFunction(name.into(), suggestion.map(Into::into))
    }

    fn current_spelling(&self, name: &str) -> Option<String> {
        if let Some(spelling) = look_up(&REMOVED, name) {
            return Some(spelling.into());
        }
        let endings =
            [("_ccdf_log", "_lccdf"), ("_cdf_log", "_lcdf"), ("_log", "_lpdf"), ("_log", "_lpmf")];
        let mut current =
            endings.iter().filter_map(|(old, new)| Some(name.strip_suffix(old)?.to_owned() + new));
        current
            .find(|name| self.is_function(name))
            .map(|name| format!("{name}(outcome | parameters)"))
    }

    pub(super) fn absent_distribution(&self, name: &str) -> Fault {
        let old = format!("{name}_log");
        if let Some((family, _)) =
            name.rsplit_once('_').filter(|_| Suffix::of(name).is_probability())
        {
            Fault::SuffixAfterTilde(family.into())
        } else if !self.functions.named(&old).is_empty() {
            let spelling = format!("{name}_lpdf` or `{name}_lpmf");
            Fault::Removed(old, spelling)
        } else if let Some(spelling) = look_up(&ELSEWHERE, name) {
            Fault::UnknownDistribution(name.into(), Some(spelling.into()))
        } else {
            let nearest = nearest(name, self.function_names().filter_map(family_of));
            excluded(name)
                .unwrap_or(Fault::UnknownDistribution(name.into(), nearest.map(Into::into)))
        }
    }
}
