//! Ordered categories: the outcome counts the cut points below a noisy predictor.

use std::borrow::Cow;

use hmcc_autodiff::{Interval, Real, Special};

use super::categorical::of_category;
use super::{Each, observations, standard_normal};
use crate::library::require;
use crate::library::scalar::math::{log_inv_logit, log1m_exp, logit, normal_lcdf};
use crate::library::univariate::random;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::Value;

/// The distribution of the noise, which is symmetric about zero.
#[derive(Clone, Copy)]
enum Noise {
    Logistic,
    Normal,
}

pub(super) fn register(library: &mut Library) {
    let signatures = "(int y, real eta, vector c) -> real; (array[] int y, real|vector eta, vector c) -> real; \
        (array[] int y, real|vector eta, array[] vector c) -> real";
    for (name, adjective, noise) in [
        ("ordered_logistic", "logistic", Noise::Logistic),
        ("ordered_probit", "normal", Noise::Normal),
    ] {
        let doc = format!(
            "`y - 1` of the cut points `c` lie below `eta` plus standard {adjective} noise."
        );
        library
            .density(&format!("{name}_lpmf"), signatures, &doc, move |call| {
                let (y, eta) =
                    (Each::numbers("y", &call.args[0]), Each::numbers("eta", &call.args[1]));
                noise.terms(call, &y, &eta, &Each::vectors("c", &call.args[2]))
            })
            .ranks(&[0, 0, 1]);
        let doc = format!("A draw from `{name}`.");
        library.function(
            &format!("{name}_rng"),
            "(real eta, vector c) -> int",
            &doc,
            move |call| {
                let (eta, cuts) = (call.real(0), call.args[1].reals());
                call.require(eta, Interval::FINITE, "eta")?;
                check_cuts(call, "c", &cuts)?;
                let latent = eta + noise.draw(call);
                Ok(Value::int_of(1.0 + cuts.iter().map(|cut| cut.less(latent)).sum::<Real>()))
            },
        );
    }
}

fn check_cuts(call: &mut Call, name: &str, cuts: &[Real]) -> Result<()> {
    require::each(call, name, cuts, Interval::FINITE)?;
    require::ordered(call, name, cuts)
}

impl Noise {
    fn terms(
        self,
        call: &mut Call,
        y: &Each<Real>,
        eta: &Each<Real>,
        cuts: &Each<Cow<[Real]>>,
    ) -> Result<Vec<Real>> {
        let count = observations(&[y.size(), eta.size(), cuts.size()])?;
        cuts.try_map(|name, cuts| check_cuts(call, name, cuts))?;
        require::each(call, eta.name, &eta.items, Interval::FINITE)?;
        let term = |i: usize| {
            of_category(call, y[i], cuts[i].len() + 1, |k| {
                match (cuts[i][..k].last(), cuts[i].get(k)) {
                    (None, None) => Real::ZERO,
                    (None, Some(&upper)) => self.log_cdf(upper - eta[i]),
                    (Some(&lower), None) => self.log_cdf(eta[i] - lower),
                    (Some(&lower), Some(&upper)) => self.log_between(lower, upper, eta[i]),
                }
            })
        };
        (0..count).map(term).collect()
    }

    fn log_cdf(self, x: Real) -> Real {
        match self {
            Self::Logistic => log_inv_logit(x),
            Self::Normal => normal_lcdf(x),
        }
    }

    fn log_between(self, lower: Real, upper: Real, eta: Real) -> Real {
        let (low, high) = (lower - eta, upper - eta);
        match self {
            // The last term is free of `eta`, so observations share it.
            Self::Logistic => {
                log_inv_logit(high) + log_inv_logit(eta - lower) + log1m_exp(lower - upper)
            }
            Self::Normal => Real::special(Special::NormalInterval, &[low, high]),
        }
    }

    fn draw(self, call: &mut Call) -> Real {
        match self {
            Self::Logistic => logit(call.draw(&[], |rng, _| random::uniform(rng))),
            Self::Normal => standard_normal(call),
        }
    }
}
