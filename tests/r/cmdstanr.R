# CmdStanR on the installation in $CMDSTAN. The posteriors are normal(2, 0.5) and gamma(30, 10).
suppressMessages(library(cmdstanr))
near <- function(x, y, by) stopifnot(length(x) > 0, all(abs(x - y) < by))
said <- function(call) {
  messages <- capture.output(printed <- capture.output(invisible(call)), type = "message")
  paste(c(printed, messages), collapse = "\n")
}
build <- function(text, ...) cmdstan_model(write_stan_file(text), ...)

model <- build("
  data { vector[4] y; }
  parameters { real mu; real<lower=0> rate; }
  model { y ~ normal(mu, 1); rate ~ gamma(30, 10); }
  generated quantities { real next = normal_rng(mu, 1); }")
data <- list(y = c(0, 1, 3, 4))
stopifnot(identical(names(model$variables()$parameters), c("mu", "rate")), model$check_syntax(quiet = TRUE))
sample <- function(...) model$sample(data, seed = 1, show_messages = FALSE, ...)

fit <- sample(save_warmup = TRUE, thin = 3, save_metric = TRUE, save_cmdstan_config = TRUE, save_latent_dynamics = TRUE)
near(fit$summary(c("mu", "rate"))$mean, c(2, 3), 0.08)
stopifnot(dim(fit$draws(inc_warmup = TRUE))[1] == 668, fit$time()$chains$total >= 0)
stopifnot(file.exists(c(fit$metric_files(), fit$config_files(), fit$latent_dynamics_files())))
stopifnot(grepl("no problems detected", said(fit$cmdstan_diagnose())), grepl("R_hat", said(fit$cmdstan_summary())))
near(sd(model$generate_quantities(fit$draws(), data, seed = 1)$draws("next")), sqrt(1.25), 0.1)

dense <- sample(metric = "dense_e", init = function() list(mu = 9, rate = 1), sig_figs = 4)
near(diag(dense$inv_metric()[[1]]), c(0.25, 1 / 30), c(0.06, 0.01))
kept <- sample(metric = "dense_e", inv_metric = dense$inv_metric()[[1]], step_size = 0.7, adapt_engaged = FALSE, iter_warmup = 0, init = dense)
near(kept$metadata()$step_size_adaptation, 0.7, 1e-12)
near(kept$summary("mu")$sd, 0.5, 0.05)

quietly <- function(method, ...) method(data, seed = 1, show_messages = FALSE, ...)
near(quietly(model$optimize)$mle("rate"), 2.9, 1e-6)
paths <- quietly(model$pathfinder)
for (draws in list(paths, quietly(model$laplace), quietly(model$variational))) {
  near(draws$summary(c("mu", "rate"))$mean, c(2, 3), 0.12)
}
near(sample(init = paths, chains = 2)$summary("mu")$mean, 2, 0.08)
near(model$diagnose(data, init = list(list(mu = 1, rate = 2)))$gradients()$model, c(4, 10), 1e-6)

simulation <- "generated quantities { int k = poisson_rng(4); }"
for (fixed_param in c(TRUE, FALSE)) {
  drawn <- suppressMessages(build(simulation)$sample(seed = 1, fixed_param = fixed_param, show_messages = FALSE))
  near(drawn$summary("k")$mean, 4, 0.15)
}

improper <- build("parameters { real x; real<lower=0> s; } model { x ~ normal(0, 1); target += -log(s); }")
stopifnot(grepl("Do not trust", said(improper$sample(seed = 1, chains = 1, iter_sampling = 100, show_messages = FALSE))))

# The files of hmcc's own runs.
for (program in c(simulation, "parameters { real k; } model { k ~ normal(4, 1); }")) {
  folder <- tempfile()
  stopifnot(system2(Sys.getenv("HMCC"), c("run", write_stan_file(program), "--seed 1 -o", folder), stdout = FALSE) == 0)
  near(as_cmdstan_fit(Sys.glob(file.path(folder, "chain-*.csv")))$summary("k")$mean, 4, 0.15)
}
