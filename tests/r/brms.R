# brms on the installation in $CMDSTAN, against lme4's and lm's estimates.
suppressMessages(library(brms))
options(brms.backend = "cmdstanr")
near <- function(x, y, by) stopifnot(length(x) > 0, all(abs(x - y) < by))
sleep <- lme4::sleepstudy
fit <- function(formula, ...) brm(formula, sleep, seed = 1, refresh = 0, silent = 2, ...)
slope <- function(fit) fixef(fit)["Days", c("Estimate", "Est.Error")]

mixed <- fit(Reaction ~ Days + (Days | Subject), control = list(adapt_delta = 0.9, max_treedepth = 12))
near(slope(mixed), summary(lme4::lmer(Reaction ~ Days + (Days | Subject), sleep))$coefficients[2, 1:2], 0.4)
stopifnot(max(rhat(mixed)) < 1.02, nobs(update(mixed, newdata = sleep[1:100, ], refresh = 0, silent = 2)) == 100)

plain <- summary(lm(Reaction ~ Days, sleep))$coefficients[2, 1:2]
near(slope(fit(Reaction ~ Days, threads = threading(2), init = 0)), plain, 0.2)
for (algorithm in c("pathfinder", "laplace", "meanfield")) {
  near(slope(fit(Reaction ~ Days, algorithm = algorithm)), plain, 0.3)
}

# With its defaults, brms shows the verdict. Nothing bounds the slope under separation.
separated <- data.frame(x = c(-2, -1, 1, 2), y = c(0, 0, 1, 1))
shown <- capture.output(suppressWarnings(suppressMessages(brm(y ~ x, separated, bernoulli(), chains = 1, seed = 1))))
stopifnot(any(grepl("Do not trust", shown)))
