# Rscript brms.R FOLDER: writes the program and the data that brms makes of each formula below.
suppressMessages({ library(brms); library(lme4) })
model <- function(name, ...) {
  path <- file.path(commandArgs(TRUE)[1], paste0("brms_", name))
  writeLines(stancode(..., backend = "cmdstanr"), paste0(path, ".stan"))
  cmdstanr::write_stan_json(unclass(standata(...)), paste0(path, ".data.json"))
}
set.seed(1)

# The named data sets come with brms, lme4 and R. The others are simulated here.
model("sleepstudy", Reaction ~ Days + (Days | Subject), sleepstudy)
model("penicillin", diameter ~ 1 + (1 | plate) + (1 | sample), Penicillin)
model("insteval", y ~ service + (1 | s) + (1 | d) + (1 | dept), InstEval)
model("epilepsy", count ~ zAge + zBase * Trt + (1 | patient) + (1 | obs), epilepsy, poisson())
model("grouseticks", TICKS ~ YEAR + scale(HEIGHT) + (1 | BROOD) + (1 | LOCATION), grouseticks, negbinomial())
model("verbagg", r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item), VerbAgg, bernoulli())
model("kidney", time | cens(censored) ~ age * sex + disease + (1 + age | patient), kidney, lognormal())
model("inhaler", rating ~ period + carry + treat + (1 | subject), inhaler, cumulative())
model("probit", y ~ service + (1 | s) + (1 | d), InstEval[1:5000, ], cumulative("probit"))
model("chicks", weight ~ Time + unstr(time = Time, gr = Chick), as.data.frame(ChickWeight), student())
model("iris", bf(mvbind(Sepal.Length, Sepal.Width, Petal.Length) ~ Petal.Width + (1 | p | Species)) + set_rescor(TRUE), iris)
model("missing", bf(Ozone | mi() ~ mi(Solar.R) + Wind + Temp) + bf(Solar.R | mi() ~ Wind + Temp) + set_rescor(FALSE), airquality)
model("com_poisson", count ~ zAge + Trt, epilepsy[epilepsy$count < 20, ], brmsfamily("com_poisson"))
model("loss", bf(cum ~ ult * (1 - exp(-(dev / theta)^omega)), ult ~ 1 + (1 | AY), omega ~ 1, theta ~ 1, nl = TRUE), loss,
      prior = c(prior(normal(5000, 1000), nlpar = ult), prior(normal(1, 2), nlpar = omega, lb = 0), prior(normal(45, 10), nlpar = theta, lb = 0)))

smooth <- mgcv::gamSim(1, n = 1000, verbose = FALSE)
model("splines", bf(y ~ s(x0) + s(x1) + s(x2) + s(x3), sigma ~ s(x0)), smooth)
model("gp", y ~ gp(x2), smooth[1:100, ])
model("hilbert_gp", y ~ gp(x2, k = 30) + gp(x1, k = 20), smooth)

X <- matrix(rnorm(200 * 300), 200)
wide <- data.frame(y = 2 * X[, 1] - X[, 2] + X[, 3] + rnorm(200), X)
model("horseshoe", reformulate(names(wide)[-1], "y"), wide, prior = prior(horseshoe(par_ratio = 0.02)))

A <- 0.7^abs(outer(1:400, 1:400, "-"))
rownames(A) <- colnames(A) <- 1:400
species <- transform(data.frame(s = factor(1:400), x = rnorm(400)), y = x + drop(t(chol(A)) %*% rnorm(400)) + rnorm(400, 0, 0.5))
model("phylogeny", y ~ x + (1 | gr(s, cov = A)), species, data2 = list(A = A))

grid <- expand.grid(i = 1:25, j = 1:25)
W <- 1 * (as.matrix(dist(grid)) == 1)
areas <- transform(cbind(grid, id = 1:625, x = rnorm(625)), y = rpois(625, exp(1 + 0.3 * x + 0.7 * sin(i / 4) + 0.5 * cos(j / 5) + rnorm(625, 0, 0.2))))
model("bym2", y ~ x + car(W, gr = id, type = "bym2"), areas, poisson(), data2 = list(W = W))

trials <- transform(expand.grid(s = 1:40, i = 1:48), a = (s + i) %% 2 - 0.5, b = (s + i) %/% 2 %% 2 - 0.5)
trials <- transform(trials, y = rnorm(40)[s] + rnorm(48)[i] / 2 + a * (0.3 + rnorm(40)[s] / 2) + rnorm(1920))
model("maximal", y ~ a * b + (a * b | s) + (a * b | i), trials)

times <- transform(data.frame(c = rep(0:1, each = 300), id = rep(1:20, 30)), rt = 0.3 + rlnorm(600, -1 + c / 10 + rnorm(20)[id] / 10, 0.5))
model("exgaussian", rt ~ c + (c | id), times, exgaussian())
model("inflated_beta", y ~ x, data.frame(x = rnorm(500), y = c(rbeta(400, 2, 3), rbinom(100, 1, 0.4))), zero_one_inflated_beta())
