//! The time at which a drift-diffusion process first reaches its upper boundary.

use hmcc_autodiff::{Interval, Real, Special, Variadic};

use super::argument::{Argument, each_observation, finite, outcome, positive, real};
use super::distribution::Distribution;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::show;

const NOT_NEGATIVE: Interval = Interval::new(0.0, f64::MAX);

/// Each form takes the first five, six or eight of these, and some then take a [`PRECISION`].
const ARGUMENTS: [Argument; 8] = [
    outcome(Interval::POSITIVE_FINITE),
    positive("boundary separation alpha"),
    real("non-decision time tau", NOT_NEGATIVE),
    real("starting point beta", Interval::UNIT),
    finite("drift rate delta"),
    real("standard deviation of the drift var_delta", NOT_NEGATIVE),
    real("range of the starting point var_beta", Interval::UNIT),
    real("range of the non-decision time var_tau", NOT_NEGATIVE),
];

/// Stan's bound on the error of its gradients. Those here are as exact as the value, whatever it is.
const PRECISION: Argument = positive("precision");

pub fn register(library: &mut Library) {
    const VARYING: &str = "The same, with a drift that is normal across trials.";
    const FULL: &str =
        "The same, where the starting point and the non-decision time are uniform too.";
    const PRECISE: &str = "The form above. `precision` changes nothing.";
    density::<5, 5>().register(
        library,
        "The first passage time of a Wiener process through its upper boundary. For the lower one, use `1 - beta` and `-delta`.",
    );
    density::<6, 6>().register(library, VARYING);
    density::<6, 7>().register(library, PRECISE);
    density::<8, 8>().register(library, FULL);
    density::<8, 9>().register(library, PRECISE);
    for is_after in [false, true] {
        tail::<5, 5>(library, is_after);
        tail::<5, 6>(library, is_after);
        tail::<8, 8>(library, is_after);
        tail::<8, 9>(library, is_after);
    }
}

/// The `N` arguments of a form that reads the first `USED`.
fn arguments<const USED: usize, const N: usize>() -> [Argument; N] {
    std::array::from_fn(|i| if i < USED { ARGUMENTS[i] } else { PRECISION })
}

/// All eight arguments, with no variability where the form has none.
fn completed(used: &[Real]) -> [Real; 8] {
    std::array::from_fn(|i| used.get(i).copied().unwrap_or(Real::ZERO))
}

fn check(call: &mut Call, [y, _, tau, beta, _, _, range, _]: [Real; 8]) -> Result<()> {
    call.require_that(tau.less(y), || {
        format!(
            "the outcome y is {}, but must be above the non-decision time, {}",
            show(y),
            show(tau)
        )
    })?;
    if range.known() == Some(0.0) {
        return Ok(());
    }
    call.require_that((0.5 * range).less(beta) * (0.5 * range).less(1.0 - beta), || {
        format!(
            "a range of {} about the starting point {} reaches a boundary",
            show(range),
            show(beta)
        )
    })
}

/// The same process, turned over and rescaled so that its boundaries are 1 apart.
fn standardised([y, alpha, tau, beta, delta, sd, range, delay]: [Real; 8]) -> [Real; 6] {
    let unit = alpha.square();
    [(y - tau) / unit, 1.0 - beta, -delta * alpha, sd * alpha, range, delay / unit]
}

fn are_zero(given: &[Real]) -> bool {
    given.iter().all(|x| x.known() == Some(0.0))
}

fn density<const USED: usize, const N: usize>() -> Distribution<N> {
    let density = |row: [Real; N]| {
        let all = completed(&row[..USED]);
        let standard @ [t, w, v, sd, ..] = standardised(all);
        let driftless = || Real::special(Special::WienerDensity, &[t, w]);
        let density = if are_zero(&all[5..]) {
            driftless() - v * w - 0.5 * v.square() * t
        } else if are_zero(&all[6..]) {
            let spread = sd.square() * t;
            let exponent = ((sd * w).square() - 2.0 * v * w - v.square() * t) / (1.0 + spread);
            driftless() + 0.5 * (exponent - spread.ln_1p())
        } else {
            Variadic::WienerDensity.apply(&standard)
        };
        density - 2.0 * all[1].ln()
    };
    Distribution::new("wiener", arguments::<USED, N>(), density)
        .outcome_fits(|call, row| check(call, completed(&row[..USED])))
        .defective()
}

fn tail<const USED: usize, const N: usize>(library: &mut Library, is_after: bool) {
    let (name, when, fixed, varying) = match is_after {
        true => ("wiener_lccdf_unnorm", "after", Special::WienerAfter, Variadic::WienerAfter),
        false => ("wiener_lcdf_unnorm", "by", Special::WienerBefore, Variadic::WienerBefore),
    };
    let arguments = arguments::<USED, N>();
    let signature = format!("({}) -> real", arguments.map(|one| one.declaration()).join(", "));
    let doc = format!("The log probability of reaching the upper boundary, and {when} `y`.");
    library.function(name, &signature, &doc, move |call| {
        let terms = each_observation(call, &arguments, call.args, |call, row| {
            let all = completed(&row[..USED]);
            check(call, all)?;
            let standard = standardised(all);
            Ok(match are_zero(&all[5..]) {
                true => Real::special(fixed, &standard[..3]),
                false => varying.apply(&standard),
            })
        })?;
        Ok(terms.into_iter().sum::<Real>().into())
    });
}
