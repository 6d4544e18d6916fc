//! Limits on R-hat and ESS that allow for chance among many quantities.
//!
//! Both are estimates, so the worst of thousands looks worse than any truly is. Each limit is moved
//! until a quantity that mixes just well enough breaks it `rarer` times less often, which is
//! Bonferroni's correction for `rarer` times as many quantities.

use std::f64::consts::SQRT_2;

use super::ranks::normal_quantile;

/// The draws for each effective draw of a quantity that mixes just well enough.
const AUTOCORRELATION_TIME: f64 = 10.0;

/// The R-hat that chance exceeds `rarer` times less often than `limit`, in `chains` of `draws`.
///
/// For `m` half chains of `n` draws that agree, with autocorrelation time `t`, R-hat squared is
/// about `(n - 1 + t X) / n`, where `X` is chi-squared over its `m - 1` degrees of freedom. The cube
/// root of `X` is close to normal (Wilson and Hilferty, 1931).
pub fn rhat_limit(limit: f64, rarer: f64, chains: usize, draws: usize) -> f64 {
    let (n, variance) = ((draws / 2) as f64, 2.0 / (9.0 * (2.0 * chains as f64 - 1.0)));
    let (centre, sd) = (1.0 - variance, variance.sqrt());
    let x = (n * limit * limit - n + 1.0) / AUTOCORRELATION_TIME;
    let chance = 0.5 * libm::erfc((x.cbrt() - centre) / sd / SQRT_2) / rarer;
    if rarer <= 1.0 || !chance.is_normal() || n < 2.0 {
        return limit;
    }
    let x = (centre - sd * normal_quantile(chance)).powi(3);
    ((n - 1.0 + AUTOCORRELATION_TIME * x) / n).sqrt().max(limit)
}

/// The estimated ESS under which a true ESS of `limit` falls `rarer` times less often than under
/// `limit` itself, which it does half the time.
///
/// A sum of autocorrelations to lag `L` of `S` draws has a relative variance of about `4 L / S`
/// (Madras and Sokal, 1988). With `L` at 2.5 autocorrelation times, that is 10 over the ESS.
pub fn ess_limit(limit: f64, rarer: f64) -> f64 {
    if rarer <= 1.0 {
        return limit;
    }
    limit * ((10.0 / limit).sqrt() * normal_quantile(0.5 / rarer)).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_are_quantiles_of_their_null_distributions() {
        // With 7 degrees of freedom, 7.735 is exceeded with chance 0.3565, and 21.14 with 0.003565.
        let exact = ((499.0 + 10.0 * 21.14 / 7.0) / 500.0_f64).sqrt();
        assert!((rhat_limit(1.01, 100.0, 4, 1000) - exact).abs() < 2e-4);
        // 2.5758 is the normal quantile of 0.995.
        assert!((ess_limit(400.0, 100.0) - 400.0 * (-2.5758 / 40f64.sqrt()).exp()).abs() < 0.01);
    }

    #[test]
    fn few_quantities_get_no_allowance_and_long_chains_little() {
        assert_eq!((rhat_limit(1.01, 1.0, 4, 1000), ess_limit(400.0, 0.5)), (1.01, 400.0));
        assert!(rhat_limit(1.01, 100.0, 4, 10_000) < 1.012);
        assert_eq!(rhat_limit(1.01, 100.0, 4, 1_000_000_000), 1.01);
    }
}
