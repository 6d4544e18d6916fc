# Each of brms's families is fitted to simulated data. Where the outcome is simulated from the family with
# a slope of 0.5 on the link's scale, the fit must find that slope.
suppressMessages(library(brms))
options(brms.backend = "cmdstanr")
set.seed(1)
n <- 100
d <- data.frame(x = rnorm(n), size = 10)
eta <- 0.5 * d$x
d <- within(d, {
  real <- rnorm(n, eta)
  positive <- rlnorm(n, eta, 0.5)
  count <- rpois(n, exp(1 + eta))
  binary <- rbinom(n, 1, plogis(eta))
  hits <- rbinom(n, size, plogis(eta))
  share <- rbeta(n, 10 * plogis(eta), 10 * plogis(-eta))
  rank <- as.integer(cut(eta + rlogis(n), c(-Inf, -1, 0, 1, Inf)))
  angle <- rvon_mises(n, 2 * atan(eta), 4)
  time <- 0.3 + rgamma(n, 3, 6)
  some <- rbinom(n, 1, 0.8)
})
d$parts <- rdirichlet(n, c(2, 3, 4))
d$counts <- t(rmultinom(n, 10, c(0.2, 0.3, 0.5)))
colnames(d$parts) <- colnames(d$counts) <- c("a", "b", "c")

outcomes <- list(
  real = c("gaussian", "student", "skew_normal", "exgaussian", "asym_laplace", "gen_extreme_value"),
  `I(real * some)` = "zero_inflated_asym_laplace",
  positive = c("lognormal", "gamma", "weibull", "exponential", "frechet", "inverse.gaussian", "shifted_lognormal", "cox"),
  `I(positive * some)` = c("hurdle_gamma", "hurdle_lognormal"),
  count = c("poisson", "negbinomial", "negbinomial2", "geometric", "com_poisson", "discrete_weibull"),
  `I(count * some)` = c("hurdle_poisson", "hurdle_negbinomial", "zero_inflated_poisson", "zero_inflated_negbinomial"),
  binary = "bernoulli",
  `hits | trials(size)` = c("binomial", "beta_binomial"),
  `I(hits * some) | trials(size)` = c("zero_inflated_binomial", "zero_inflated_beta_binomial"),
  share = "beta",
  `I(share * some)` = c("zero_inflated_beta", "zero_one_inflated_beta", "xbeta"),
  rank = c("cumulative", "sratio", "cratio", "acat", "categorical"),
  `I(rank * some)` = "hurdle_cumulative",
  angle = "von_mises",
  `time | dec(binary)` = "wiener",
  parts = c("dirichlet", "dirichlet2", "logistic_normal"),
  `counts | trials(size)` = c("multinomial", "dirichlet_multinomial")
)
with_slope <- c("gaussian", "lognormal", "poisson", "bernoulli", "binomial", "beta", "cumulative", "von_mises")
known <- sub("^\\.family_", "", ls(asNamespace("brms"), pattern = "^\\.family_", all.names = TRUE))
missing <- setdiff(known, c(unlist(outcomes), "custom", "info"))
if (length(missing)) stop("no outcome for ", toString(missing))

failed <- character()
for (outcome in names(outcomes)) {
  for (family in outcomes[[outcome]]) {
    formula <- as.formula(paste(outcome, "~ x"))
    result <- try(suppressWarnings(brm(formula, d, brmsfamily(family), chains = 1, iter = 400, seed = 1, refresh = 0, silent = 2)))
    estimates <- if (inherits(result, "brmsfit")) fixef(result) else NA
    is_sound <- all(is.finite(estimates)) &&
      (!family %in% with_slope || abs(estimates["x", "Estimate"] - 0.5) < 4 * estimates["x", "Est.Error"])
    cat(family, if (is_sound) "runs" else "FAILS", "\n")
    if (!is_sound) failed <- c(failed, family)
  }
}
if (length(failed)) stop("these failed: ", toString(failed))
