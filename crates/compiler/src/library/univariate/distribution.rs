//! One description of a distribution, and the library entries that follow from it.

use hmcc_autodiff::{Interval, Real};

use super::argument::{Argument, each_observation};
use super::random::Stream;
use crate::library::family::{Conversion, Form, Mean, Support};
use crate::library::scalar::math::log1m_exp;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::Value;

/// The log probability of what cannot happen.
pub const IMPOSSIBLE: Real = Real::new(f64::NEG_INFINITY);

/// One side of an outcome: up to and including it, or above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Lower,
    Upper,
}

impl Side {
    pub fn pick<T>(self, lower: T, upper: T) -> T {
        if self == Side::Lower { lower } else { upper }
    }

    pub fn opposite(self) -> Side {
        self.pick(Side::Upper, Side::Lower)
    }

    /// The `z` whose lower tail is this side of the given one, under a symmetric distribution.
    pub fn reflect(self, z: Real) -> Real {
        if self == Side::Lower { z } else { -z }
    }

    /// This side's log probability, given that of the side `known`.
    pub fn given(self, known: Side, log_probability: Real) -> Real {
        if self == known { log_probability } else { log1m_exp(log_probability) }
    }
}

/// A check across the arguments of one observation.
type Relation<const N: usize> = fn(&mut Call, [Real; N]) -> Result<()>;

/// A distribution of `N` arguments: the outcome, then the parameters.
#[derive(Clone, Copy)]
pub struct Distribution<const N: usize> {
    name: &'static str,
    arguments: [Argument; N],
    density: fn([Real; N]) -> Real,
    parameters_agree: Option<Relation<N>>,
    outcome_fits: Option<Relation<N>>,
    support: fn([Real; N]) -> [Real; 2],
    cdf_domain: Interval,
    log_tail: Option<fn([Real; N], Side) -> Real>,
    sample: Option<fn(&mut Stream, &[f64]) -> f64>,
    mean: Option<Mean>,
    omitted: &'static [&'static str],
    form: Option<Form>,
    /// Over which set the density integrates to one.
    total: Support,
    drawn_as: Option<(&'static str, Conversion)>,
}

impl<const N: usize> Distribution<N> {
    pub fn new(
        name: &'static str,
        arguments: [Argument; N],
        density: fn([Real; N]) -> Real,
    ) -> Self {
        Self {
            name,
            arguments,
            density,
            parameters_agree: None,
            outcome_fits: None,
            support: |_| [f64::NEG_INFINITY.into(), f64::INFINITY.into()],
            cdf_domain: Interval::NUMBER,
            log_tail: None,
            sample: None,
            mean: None,
            omitted: &[],
            form: None,
            total: Support::Interval,
            drawn_as: None,
        }
    }

    /// Adds a check among the parameters, which all the functions make.
    pub fn parameters_agree(self, check: Relation<N>) -> Self {
        Self { parameters_agree: Some(check), ..self }
    }

    /// Adds a check of the outcome against the parameters. The CDFs of a count do not make it.
    pub fn outcome_fits(self, check: Relation<N>) -> Self {
        Self { outcome_fits: Some(check), ..self }
    }

    /// Sets the least and the greatest outcome. The formula for the tails serves only between them.
    pub fn support(self, support: fn([Real; N]) -> [Real; 2]) -> Self {
        Self { support, ..self }
    }

    /// Makes the CDFs reject outcomes beyond `cdf_domain`.
    pub fn cdf_domain(self, cdf_domain: Interval) -> Self {
        Self { cdf_domain, ..self }
    }

    /// Sets the support to run from zero up. As in Stan, the CDFs of a real then reject a negative one.
    pub fn non_negative(self) -> Self {
        let domain = if self.is_discrete() { Interval::NUMBER } else { Interval::NON_NEGATIVE };
        self.support(|_| [Real::ZERO, f64::INFINITY.into()]).cdf_domain(domain)
    }

    /// Adds the CDFs, from the log probability on either side of an outcome.
    pub fn tails(self, log_tail: fn([Real; N], Side) -> Real) -> Self {
        Self { log_tail: Some(log_tail), ..self }
    }

    /// Adds the generator, which gets the parameters' values.
    pub fn sample(self, sample: fn(&mut Stream, &[f64]) -> f64) -> Self {
        Self { sample: Some(sample), ..self }
    }

    /// Adds the mean, which gets the parameters.
    pub fn mean(self, mean: fn(&[Real]) -> Real) -> Self {
        Self { mean: Some(Mean::Scalar(mean)), ..self }
    }

    /// Leaves out the CDFs that Stan lacks, since programs define those for themselves.
    pub fn without(self, omitted: &'static [&'static str]) -> Self {
        Self { omitted, ..self }
    }

    /// Lets centring standardise it.
    pub fn form(self, form: Form) -> Self {
        Self { form: Some(form), ..self }
    }

    /// Marks the density of an angle, which repeats with every turn.
    pub fn circular(self) -> Self {
        Self { total: Support::Circle, ..self }
    }

    /// Marks a density whose integral is less than one.
    pub fn defective(self) -> Self {
        Self { total: Support::Other, ..self }
    }

    /// Lets another family's generator replicate its outcomes.
    pub fn drawn_as(self, family: &'static str, convert: Conversion) -> Self {
        Self { drawn_as: Some((family, convert)), ..self }
    }

    /// Adds the entries. `doc` describes the distribution.
    pub fn register(self, library: &mut Library, doc: &str) {
        let (name, declarations) =
            (self.name, self.arguments.map(|argument| argument.declaration()));
        let signature = format!("({}) -> real", declarations.join(", "));
        let (suffix, kind) =
            if self.is_discrete() { ("lpmf", "probability") } else { ("lpdf", "density") };
        let doc = format!("The log {kind}. {doc}");
        let density = library.density(&format!("{name}_{suffix}"), &signature, &doc, move |call| {
            self.observe(call, self.arguments, |call, row| self.log_density(call, row))
        });
        density.domains = self.domains().into();
        density.support(self.total).form(self.form).mean(self.mean);
        if let Some((family, convert)) = self.drawn_as {
            density.drawn_as(family, convert);
        }
        if let Some(log_tail) = self.log_tail {
            let y = self.arguments[0].name();
            let wanted =
                |suffix| (!self.omitted.contains(&suffix)).then(|| format!("{name}_{suffix}"));
            if let Some(name) = wanted("cdf") {
                let doc = format!("The probability of at most `{y}`.");
                library.function(&name, &signature, &doc, move |call| {
                    let terms = self.log_tails(call, log_tail, Side::Lower)?;
                    Ok(terms.into_iter().sum::<Real>().exp().into())
                });
            }
            for (suffix, side, words) in
                [("lcdf", Side::Lower, "at most"), ("lccdf", Side::Upper, "more than")]
            {
                if let Some(name) = wanted(suffix) {
                    let doc = format!("The log probability of {words} `{y}`.");
                    library
                        .density(&name, &signature, &doc, move |call| {
                            self.log_tails(call, log_tail, side)
                        })
                        .discrete(self.is_discrete());
                }
            }
        }
        if let Some(sample) = self.sample {
            let result = if self.is_discrete() { "int_draws" } else { "draws" };
            let signature = format!("({}) -> {result}", declarations[1..].join(", "));
            library.function(&format!("{name}_rng"), &signature, "A random draw.", move |call| {
                self.draws(call, sample)
            });
        }
    }

    /// The arguments' domains, with the outcome's narrowed to the widest support.
    fn domains(&self) -> [Interval; N] {
        let mut domains = self.arguments.map(|argument| argument.domain);
        let low = (self.support)(domains.map(|domain| domain.low.into()))[0];
        let high = (self.support)(domains.map(|domain| domain.high.into()))[1];
        if let (Some(low), Some(high)) = (low.known(), high.known()) {
            domains[0] = Interval::new(low.max(domains[0].low), high.min(domains[0].high));
        }
        domains
    }

    fn is_discrete(&self) -> bool {
        self.arguments[0].is_int
    }

    /// Maps `f` over the observations whose parameters have been checked.
    fn observe<T>(
        &self,
        call: &mut Call,
        arguments: [Argument; N],
        mut f: impl FnMut(&mut Call, [Real; N]) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut checked: Option<[Real; N]> = None;
        each_observation(call, &arguments, call.args, |call, row| {
            if let Some(check) = self.parameters_agree
                && checked.replace(row).is_none_or(|previous| previous[1..] != row[1..])
            {
                check(call, row)?;
            }
            f(call, row)
        })
    }

    fn log_density(&self, call: &mut Call, row: [Real; N]) -> Result<Real> {
        if let Some(check) = self.outcome_fits {
            check(call, row)?;
        }
        Ok(if row[0].is_known_to(f64::is_infinite) { IMPOSSIBLE } else { (self.density)(row) })
    }

    fn log_tails(
        &self,
        call: &mut Call,
        log_tail: fn([Real; N], Side) -> Real,
        side: Side,
    ) -> Result<Vec<Real>> {
        let mut arguments = self.arguments;
        arguments[0].domain = self.cdf_domain;
        self.observe(call, arguments, |call, row| {
            if let Some(check) = self.outcome_fits.filter(|_| !self.is_discrete()) {
                check(call, row)?;
            }
            let (y, [low, high]) = (row[0], (self.support)(row));
            // A parameter is not worth a select for the chance that it is infinite.
            let out_of_reach = |end: Real| !y.is_data() && end.is_known_to(f64::is_infinite);
            let below = match out_of_reach(low) {
                true => Real::ZERO,
                false if self.is_discrete() => y.less(low),
                false => y.less_equal(low),
            };
            let above = if out_of_reach(high) { Real::ZERO } else { y.greater_equal(high) };
            let from_low =
                || above.branch(|| side.pick(Real::ZERO, IMPOSSIBLE), || log_tail(row, side));
            Ok(below.branch(|| side.pick(IMPOSSIBLE, Real::ZERO), from_low))
        })
    }

    fn draws(&self, call: &mut Call, sample: fn(&mut Stream, &[f64]) -> f64) -> Result<Value> {
        let mut draws = self.observe(call, self.arguments, |call, row| {
            let draw = call.draw(&row[1..], sample);
            if self.is_discrete() { call.int(draw) } else { Ok(draw.into()) }
        })?;
        Ok(if call.args.iter().all(Value::is_scalar) {
            draws.remove(0)
        } else {
            Value::array(draws)
        })
    }
}
