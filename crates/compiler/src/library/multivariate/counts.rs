//! The multinomial and Dirichlet distributions, and their compound.

use hmcc_autodiff::{Interval, Real};

use super::categorical::{from_logits, probabilities};
use super::{Each, observations};
use crate::library::family::{Form, Support};
use crate::library::require::{self, matching, not_empty};
use crate::library::scalar::math::{lgamma, log_multiset, times_predictor};
use crate::library::univariate::random;
use crate::library::vectors::{log_softmax, softmax};
use crate::library::{Call, Library};
use crate::shape::Structure;
use crate::stop::Result;
use crate::value::Value;

pub(super) fn register(library: &mut Library) {
    let mut family = |name: &'static str,
                      parameter: &str,
                      doc,
                      log_mass: fn(&mut Call, &[Real]) -> Result<Real>,
                      shares: fn(&mut Call) -> Result<Vec<Real>>| {
        library
            .density(
                &format!("{name}_lpmf"),
                &format!("(array[] int y, vector {parameter}) -> real"),
                doc,
                move |call| {
                    let y = call.args[0].reals();
                    matching(
                        "the number of counts",
                        y.len(),
                        "that of categories",
                        call.args[1].reals().len(),
                    )?;
                    require::each(call, "y", &y, Interval::NON_NEGATIVE)?;
                    Ok(vec![log_mass(call, &y)?])
                },
            )
            .of_counts(name);
        let (signature, doc) = (
            format!("(vector {parameter}, int N) -> array[] int"),
            format!("A draw from `{name}` with `N` trials."),
        );
        library.function(&format!("{name}_rng"), &signature, &doc, move |call| {
            call.require(call.real(1), Interval::NON_NEGATIVE, "N")?;
            let theta = shares(call)?;
            Ok(draw_counts(call, &theta, call.real(1)))
        });
    };
    family(
        "multinomial",
        "theta",
        "The counts of categories with probabilities `theta`.",
        |call, y| {
            // In a column of counts, the rows that have none take the logarithm of a number over one.
            let log = |(&y, p): (&Real, Real)| {
                if y.is_array() { (p + y.equals(0.0)).ln() } else { p.ln() }
            };
            Ok(multinomial(y, y.iter().zip(probabilities(call, 1)?).map(log)))
        },
        |call| probabilities(call, 0),
    );
    family(
        "multinomial_logit",
        "beta",
        "The multinomial distribution with probabilities `softmax(beta)`.",
        |call, y| Ok(multinomial(y, from_logits(call, 1, log_softmax)?)),
        |call| from_logits(call, 0, softmax),
    );
    family(
        "dirichlet_multinomial",
        "alpha",
        "The multinomial distribution with probabilities drawn from `dirichlet(alpha)`.",
        dirichlet_multinomial,
        draw_shares,
    );

    let doc = "The density on simplexes in proportion to `prod(theta .^ (alpha - 1))`.";
    library
        .density("dirichlet_lpdf", "(vectors theta, vectors alpha) -> real", doc, dirichlet)
        .form(Some(Form::Dirichlet))
        .ranks(&[1, 1])
        .support(Support::Structure(Structure::Simplex));
    library.function(
        "dirichlet_rng",
        "(vector alpha) -> vector",
        "A draw from `dirichlet`.",
        |call| Ok(Value::vector(draw_shares(call)?)),
    );
}

fn multinomial(y: &[Real], log_theta: impl IntoIterator<Item = Real>) -> Real {
    let cells = y
        .iter()
        .zip(log_theta)
        .map(|(&y, log_theta)| times_predictor(y, || log_theta) - lgamma(y + 1.0));
    cells.chain([lgamma(y.iter().copied().sum::<Real>() + 1.0)]).sum()
}

fn check_concentrations(call: &mut Call, name: &str, alpha: &[Real]) -> Result<()> {
    not_empty(name, alpha.len())?;
    require::each(call, name, alpha, Interval::POSITIVE_FINITE)
}

fn dirichlet_multinomial(call: &mut Call, y: &[Real]) -> Result<Real> {
    let alpha = call.args[1].reals();
    check_concentrations(call, "alpha", &alpha)?;
    let cells: Real = alpha.iter().zip(y).map(|(&alpha, &y)| log_multiset(alpha, y)).sum();
    Ok(cells - log_multiset(alpha.iter().copied().sum(), y.iter().copied().sum()))
}

fn dirichlet(call: &mut Call) -> Result<Vec<Real>> {
    let (theta, alpha) =
        (Each::vectors("theta", &call.args[0]), Each::vectors("alpha", &call.args[1]));
    let count = observations(&[theta.size(), alpha.size()])?;
    let constants = alpha.try_map(|name, alpha| {
        check_concentrations(call, name, alpha)?;
        Ok(lgamma(alpha.iter().copied().sum())
            - alpha.iter().map(|&alpha| lgamma(alpha)).sum::<Real>())
    })?;
    theta.try_map(|name, theta| require::simplex(call, name, theta))?;
    let term = |i: usize| {
        matching("the size of theta", theta[i].len(), "that of alpha", alpha[i].len())?;
        let factors = alpha[i]
            .iter()
            .zip(theta[i].iter())
            .filter(|&(&alpha, _)| !alpha.is_known_to(|alpha| alpha == 1.0));
        Ok(constants[i] + Real::dot(factors.map(|(&alpha, theta)| (alpha - 1.0, theta.ln()))))
    };
    (0..count).map(term).collect()
}

/// A Dirichlet draw. Its gamma variates are logarithms, since those of small shapes underflow.
fn draw_shares(call: &mut Call) -> Result<Vec<Real>> {
    let alpha = call.args[0].reals();
    check_concentrations(call, "alpha", &alpha)?;
    let logs: Vec<Real> = alpha
        .iter()
        .map(|&alpha| call.draw(&[alpha], |rng, p| random::log_gamma(rng, p[0])))
        .collect();
    Ok(softmax(&logs))
}

/// Each category takes a binomial share of the trials that are left.
fn draw_counts(call: &mut Call, theta: &[Real], mut left: Real) -> Value {
    let mut from_here = theta.to_vec();
    (1..theta.len()).rev().for_each(|k| from_here[k - 1] = theta[k - 1] + from_here[k]);
    Value::array(theta.iter().zip(from_here).map(|(&theta, from_here)| {
        let share = from_here.select(theta / from_here, 0.0);
        let count = call.draw(&[left, share], |rng, p| random::binomial(rng, p[0], p[1].min(1.0)));
        left -= count;
        Value::int_of(count)
    }))
}
