//! What random programs are made of. Each rule is Stan text with holes, which `author.rs` fills.
//!
//! | hole | is filled with |
//! | --- | --- |
//! | `$r`, `$p`, `$u` | any real, a positive one, one between 0 and 1; of the shape that is wanted |
//! | `$r1`, `$rN`, `$rK`, `$rJ`, and so for `p` and `u` | a scalar, or a vector of that size |
//! | `$iN`, `$iK`, `$iJ` | an index into that size |
//! | `$m`, `$v` | a `K` by `K` matrix, and one that is positive definite |
//! | `$e`, `$o` | a linear predictor for all rows, and for the row of the innermost loop |
//! | `$l`, `$d` | a literal, and a family of densities with its arguments |
//! | `$c`, `$s`, `$a` | a condition, a statement, a statement that only assigns |
//! | `@x` | a fresh name, the same throughout the rule; `@N`, `@K` and `@J` are also indexes |
//!
//! To exercise a new optimisation, add the shape of model that it looks for to [`MOTIFS`].

pub type Rules = &'static [&'static str];

// Rules for scalars and vectors alike.
#[rustfmt::skip]
pub const REAL: Rules = &[
    "($r + $r)", "($r - $r)", "($r .* $r)", "($r ./ $p)", "($r1 * $r)", "($r + $r1)", "(-$r)",
    "($r / $p1)", "($l * $r + $l)", "($r - $r1 * $r)", "log($p)", "log($p)", "log1p($p)", "log1m($u)",
    "logit($u)", "tanh($r)", "sin($r)", "cos($r)", "atan($r)", "asinh($r)", "erf($r)", "expm1($u)",
    "lgamma($p)", "digamma($p)", "log_inv_logit($r)", "log1m_inv_logit($r)", "log1m_exp(-$p)",
    "inv_Phi($u)", "log2($p)", "cbrt($p)", "fmin($r, $r)", "fmax($r, $r1)", "fdim($r, $r)",
    "lbeta($p, $p)", "lmultiply($r, $p)", "log(exp($r))", "log(sqrt($p))", "log(inv($p))",
    "log($p .* $p)", "log($p ./ $p)", "log($l * $l * exp($r) + $p)", "log(inv_logit($r))",
    "log1m(inv_logit($r))", "pow($r, 3)", "(0 * $r)", "floor($r)", "atan2($r, $p)", "$p", "$u",
];
#[rustfmt::skip]
pub const POSITIVE: Rules = &[
    "exp($r)", "exp(tanh($r))", "log1p_exp($r)", "($p + $p)", "($p .* $p)", "($p ./ $p)", "sqrt($p)",
    "inv($p)", "inv_sqrt($p)", "inv_square($p)", "square($p)", "(square($r) + $p1)", "(abs($r) + 0.1)",
    "pow($p, $u)", "pow($p, 1.5)", "pow(2, $u)", "exp(log($p))", "square(sqrt($p))", "hypot($r, $p)",
    "square($p ./ sqrt($p))", "inv(inv($p))", "($p1 * $p)", "(exp($r) .* exp($r))", "cosh($u)", "$u",
];
#[rustfmt::skip]
pub const UNIT: Rules = &[
    "inv_logit($r)", "inv_logit($r)", "Phi(tanh($r))", "($u .* $u)", "(1 - $u)", "exp(-$p)",
    "inv(1 + $p)", "sqrt($u)", "inv_cloglog(-$p)", "Phi_approx($u)", "gamma_p($p, $u)",
];

// Rules for one shape. The first needs no data, so functions can use it.
#[rustfmt::skip]
pub const SCALAR: Rules = &[
    "($c ? $r : $r)", "log_sum_exp($r, $r)", "log_mix($u, $r, $r)", "log_diff_exp($p, -$p)",
    "($c * $r)", "(step($r) * $r)", "fma($r, $r, $r)", "($p ^ $r)", "normal_lpdf($r | $r, $p)",
    "normal_lcdf($r | $r, $p)", "log_sum_exp({$r, $r, $r})", "max({$r, $r, $r})", "inc_beta($p, $p, $u)",
    "weibull_lccdf($p | $p, $p)", "logistic_cdf($r | $r, $p)", "log_sum_exp(negative_infinity(), $r)",
];
#[rustfmt::skip]
pub const REDUCTION: Rules = &[
    "$rK[$iK]", "$rJ[$iJ]", "sum($rK)", "mean($rN)", "dot_product($rK, $rK)", "dot_self($rJ)",
    "log_sum_exp($rK)", "log_sum_exp($rJ)", "max($rJ)", "min($rK)", "prod($uK)", "sd($rK)",
    "(X[$iN] * $rK)", "$m[$iK, $iK]", "quad_form($m, $rK)", "log_determinant($v)", "trace($m)",
    "squared_distance($rJ, $rJ)", "sum($rJ[:$iJ])", "sum($rN[$iN:$iN])", "norm2($pK)", "to_real(g[$iN])",
    "smooth($r, $r)", "piecewise($r, $r)", "iterate($r, $iK)", "halve($p)", "series($u, $r)", "climb($rK, $r)[$iK]", "checked($r)", "fold($rK, $r)",
];
#[rustfmt::skip]
pub const VECTOR: Rules = &[
    "cumulative_sum($r)", "reverse($r)", "log_softmax($r)", "softmax($r)", "sort_asc($r)", "shifted($r, $r1)",
];
pub const ROWS: Rules = &["$rJ[g]", "$rK[h]", "(X * $rK)", "$rN[back]", "$e", "$e"];
#[rustfmt::skip]
pub const COLUMNS: Rules = &[
    "($m * $rK)", "($rK' * $m)'", "(X' * $rN / N)", "$m[:, $iK]", "($v \\ $rK)", "diagonal($m)", "X[$iN]'",
    "mdivide_left_tri_low(cholesky_decompose($v), $rK)", "append_row($r1, $rK[2:])", "rows_dot_self($m)",
];
#[rustfmt::skip]
pub const MATRIX: Rules = &[
    "M", "B", "L", "$v", "($m * $m)", "$m'", "($rK * $rK')", "diag_pre_multiply($pK, L)", "($m + $r1 * $m)",
    "inverse($v)", "tanh($m)", "rep_matrix($rK, K)", "cholesky_decompose($v)",
];
#[rustfmt::skip]
pub const COVARIANCE: Rules = &[
    "Sigma", "diag_matrix($pK)", "add_diag(tcrossprod(M), $p1)", "add_diag(crossprod(B), 1)",
    "quad_form_diag(multiply_lower_tri_self_transpose(L), $pK)",
    "add_diag(gp_exp_quad_cov(to_array_1d(dK), $p1, $p1), 0.5)",
];
#[rustfmt::skip]
pub const PREDICTOR: Rules = &[
    "(a + b * x)", "(a + b * x + c * z)", "(X * beta)", "(a + X * beta)", "alpha[g]", "(alpha[g] + b * x)",
    "(alpha[g] + beta[h])", "(alpha[g] + X * beta)", "(a + sigma * alpha[g] + $rJ[g] .* x)",
    "($r1 + $r1 * x)", "(X * $rK + z)", "rep_vector($r1, N)", "(b * (alpha[g] - beta[h]))",
];
/// `#` is the row.
#[rustfmt::skip]
pub const ROW_PREDICTOR: Rules = &[
    "(a + b * x[#])", "(a + X[#] * beta)", "alpha[g[#]]", "(alpha[g[#]] + b * x[#] + c * z[#])", "a",
    "(alpha[g[#]] + beta[h[#]])", "(dot_product(X[#], beta) + alpha[g[#]])", "($r1 * x[#] + $r1)",
];
#[rustfmt::skip]
pub const CONDITION: Rules = &[
    "($r1 > $r1)", "($r1 < $l)", "($r1 >= 0)", "($p1 <= 1)", "($c && $c)", "($c || $c)", "(!$c)",
    "($r1 != $l)", "is_nan($r1)", "is_inf($r1)", "($p1 > 0)", "($r1 > 0 && log($r1) < 0)",
];
pub const DATA_CONDITION: Rules = &["(hit[$iN] == 1)", "(x[$iN] > 0)", "($iK % 2 == 0)"];

/// The left side and the right of `~`, for one observation or many.
#[rustfmt::skip]
pub const DENSITY: Rules = &[
    "$r ~ normal($r, $p)", "$r ~ normal($r1, $p1)", "$r ~ std_normal()", "$r ~ student_t($p1, $r, $p1)",
    "$r ~ cauchy($r, $p1)", "$r ~ double_exponential($r, $p1)", "$r ~ logistic($r, $p)", "$r ~ gumbel($r, $p1)",
    "$r ~ skew_normal($r, $p1, $r1)", "$r ~ exp_mod_normal($r, $p1, $p1)", "$r ~ von_mises($r1, $p1)",
    "$r ~ skew_double_exponential($r, $p1, $u1)", "$p ~ lognormal($r, $p1)", "$p ~ exponential($p)",
    "$p ~ gamma($p1, $p)", "$p ~ inv_gamma($p, $p1)", "$p ~ weibull($p1, $p)", "$p ~ frechet($p1, $p1)",
    "$p ~ chi_square($p1)", "$p ~ scaled_inv_chi_square($p1, $p)", "$p ~ rayleigh($p)", "$p ~ loglogistic($p, $p1)",
    "(1 + $p) ~ pareto($u1, $p1)", "$p ~ pareto_type_2(0, $p1, $p)", "$u ~ beta($p, $p1)",
    "$u ~ beta_proportion($u, $p1)", "$u ~ uniform(-$p1, 1 + $p1)", "$p ~ normal($r1, $p1) T[0, ]",
    "$u ~ normal($r, $p1) T[-$p1, 1 + $p1]", "$u ~ cauchy($r1, $p1) T[, 2]", "$u ~ gamma($p1, $p1) T[0, 3]",
    "$u ~ logistic($r1, $p1) T[-0.5, $p1 + 0.8]", "$p ~ lognormal($r1, $p1) T[0.01, ]",
];

/// What models do, and so what the optimisations look for.
#[rustfmt::skip]
pub const MOTIFS: Rules = &[
    // Regressions.
    "y ~ normal($e, $p1);", "y ~ normal($e, sigma);", "y ~ normal($e, w);", "y ~ normal($e, sigma * w);",
    "y ~ normal($e, scales[g]);", "y ~ normal($e, sqrt(tau));", "w ~ lognormal($e, $p1);",
    "for (@N in 1:N) y[@N] ~ normal($o, sigma);", "for (@N in 1:N) target += w[@N] * normal_lpdf(y[@N] | $o, tau);",
    "target += -0.5 * dot_self(y - $e) / $p1;", "target += $l * sum(square(y - $e));", "y ~ student_t(4, $e, $p1);",
    "y ~ normal_id_glm(X, $r1, $rK, $p1);", "y ~ normal($e, $p1) T[-4, ];", "alpha ~ normal($r1, $p1);",
    "target += -0.5 * dot_self(alpha[g] - alpha[g[back]]);",
    // Far from zero.
    "y_far ~ normal(far, $p1);", "y_far ~ normal(far + $e, $p1);", "y_far ~ normal(fars[g] + b * x, sigma);",
    "y ~ normal(a + b * (y_far - far), sigma);", "y_far ~ normal(a + near_one * x_far, sigma);",
    "for (@N in 1:N) y_far[@N] - far ~ normal($o, tau);", "y_far ~ cauchy(far, $p1);",
    "hit ~ bernoulli_logit(b * (x_far - far));", "y_far ~ lognormal(log(far), 1e-8 * sigma);",
    // Counts and other exponential families.
    "hit ~ bernoulli_logit($e);", "for (@N in 1:N) hit[@N] ~ bernoulli_logit($o);", "hit ~ bernoulli($u1);",
    "hit ~ bernoulli(inv_logit($e));", "hit ~ bernoulli(Phi(0.3 * $e));", "hit ~ bernoulli_logit(30 * $e);",
    "hit ~ bernoulli_logit_glm(X, $r1, $rK);", "count ~ binomial_logit(trials, $e);", "count ~ binomial(trials, $uJ[g]);",
    "count ~ poisson_log($e);", "count ~ poisson(w .* exp($e));", "count ~ poisson($pJ[g]);",
    "for (@N in 1:N) count[@N] ~ poisson($p1) T[, 12];", "count ~ poisson_log_glm(X, $r1, $rK);",
    "count ~ neg_binomial_2_log($e, $p1);", "count ~ neg_binomial_2($pN, $p1);", "count ~ neg_binomial($p1, $pJ[g]);",
    "count ~ beta_binomial(trials, $p1, $pJ[g]);", "w ~ gamma($p1, $pJ[g]);", "w ~ exponential(exp($e));",
    "w ~ weibull($p1, exp($e));", "q ~ beta($p1, $p1);", "q ~ beta_proportion(inv_logit(0.3 * $e), $p1);",
    "h ~ categorical(theta);", "h ~ categorical_logit($rK);", "for (@N in 1:N) h[@N] ~ categorical_logit(B * X[@N]');",
    "h ~ ordered_logistic($e, cuts);", "h ~ ordered_probit(0.3 * $e, cuts);", "h ~ categorical_logit_glm(X, $rK, B);",
    "tally ~ multinomial(softmax($rK));", "theta ~ dirichlet($pK);",
    // Vectors as outcomes.
    "$rK ~ multi_normal($rK, $v);", "$rK ~ multi_normal_prec($rK, $v);", "Sigma ~ inv_wishart(K + $p1, $v);",
    "for (@N in 1:N) X[@N] ~ multi_normal_cholesky(beta, diag_pre_multiply(spreads, L));",
    "$rK ~ multi_student_t($p1, $rK, $v);", "L ~ lkj_corr_cholesky($p1);", "target += sum(tanh(X * $m) * $rK);",
    // Mixtures and censoring.
    "for (@N in 1:N) target += log_mix($u1, normal_lpdf(y[@N] | $o, sigma), normal_lpdf(y[@N] | $r1, tau));",
    "for (@N in 1:N) { vector[K] @t = log(theta); for (@K in 1:K) @t[@K] += normal_lpdf(y[@N] | beta[@K], spreads[@K]);
       target += log_sum_exp(@t); }",
    "for (@N in 1:N) if (count[@N] == 0) target += log_sum_exp(log(p), log1m(p) + poisson_log_lpmf(0 | $o));
       else target += log1m(p) + poisson_log_lpmf(count[@N] | $o);",
    "for (@N in 1:N) if (hit[@N]) w[@N] ~ weibull(tau, exp($o)); else target += weibull_lccdf(w[@N] | tau, exp($o));",
    "for (@N in 1:N) y[@N] ~ normal(x[@N] < c ? $o : $o, sigma);",
    "for (@N in 1:N) if (y[@N] > a) target += log(y[@N] - a); else y[@N] ~ normal($o, $p1);",
    // Recurrences.
    "for (@N in 2:N) y[@N] ~ normal(a + b * y[@N - 1], sigma);", "y[2:] ~ normal(a + b * y[:N - 1], $p1);",
    "{ real @e = 0; for (@N in 1:N) { @e = y[@N] - $o - p * @e; @e ~ normal(0, sigma); } }",
    "{ real @v = $p1; for (@N in 1:N) { y[@N] ~ normal(a, sqrt(@v)); @v = tau + p * @v + 0.1 * square(y[@N] - a); } }",
    "{ real @t = 0; for (@N in 1:N) { @t += $o / N; y[@N] ~ normal(@t, $p1); } }",
    "{ vector[K] @f = log(theta); for (@N in 1:min(N, 9)) { vector[K] @g; for (@K in 1:K)
       @g[@K] = log_sum_exp(@f + log(T_[:, @K])) + normal_lpdf(y[@N] | beta[@K], sigma); @f = @g; }
       target += log_sum_exp(@f); }",
    "{ real @u = $r1, @v = $r1; for (@N in 1:N) { real @w = log_sum_exp(@u + log(p), @v + $o);
       @v = log_sum_exp(@u + log1m(p), @v) - square(y[@N] - a); @u = @w; } target += log_sum_exp(@u, @v); }",
    "{ real @u = a, @v = b; for (@i in 1:12) { real @w = log_sum_exp(@u, @v - tanh($r1)); @v = log_sum_exp(@u - 1, @v); @u = @w; } target += @u; }",
    "target += hmm_marginal(rep_matrix($rK, 3) .* M[:, {1, 2, 1}], T_, theta);",
    "{ vector[N] @s; @s[1] = a; for (@N in 2:N) @s[@N] = p * @s[@N - 1] + $o; y ~ normal(@s, tau); }",
    "{ vector[N] @s = $rN; for (@N in 3:N) @s[@N] += p * tanh(@s[@N - 1]) - 0.2 * @s[@N - 2]; target += @s[N]; }",
    "{ array[N] vector[K] @s; for (@N in 1:N) if (@N == 1) @s[@N] = $rK; else @s[@N] = tanh($m * @s[@N - 1]) + X[@N]';
       for (@i in 1:N) if (hit[@i]) y[@i] ~ normal(@s[@i, h[@i]], sigma); }",
    "{ vector[K] @m = beta; matrix[K, K] @P = Sigma; for (@N in 1:min(N, 9)) { @P = p * @P + diag_matrix(spreads);
       if (count[@N] > 0) { X[@N] ~ multi_normal(@m, @P); @m += @P * (X[@N]' - @m) / (1 + trace(@P)); } } }",
    "{ real @v = a; for (@N in 1:N) { y[@N] ~ normal(0, @v + 2); if (@v > x[@N]) @v = p * @v + $o / 9; } }",
    "{ real @v = a; for (@N in 1:N) { @v = tanh(p * @v + $o); y[@N] ~ normal(@v, sigma); target += -$l * square(@v); } }",
    "{ real @v = a, @t = b; for (@N in 1:N) { @t += 2 * @v; @v = sin(@v + x[@N]); @t -= @v * $o; } target += tanh(@t); }",
    // Loops that fill variables.
    "{ vector[N] @m = $e; for (@N in 1:N) @m[@N] += $o; y ~ normal(@m, sigma); }",
    "{ vector[N] @m = $e; for (@N in 1:N) if (hit[@N]) @m[@N] *= $o; count ~ poisson_log(tanh(@m)); }",
    "{ matrix[N, K] @m = X; for (@N in 1:N) @m[@N, h[@N]] = $o; target += sum(sin(@m * beta)); }",
    "{ matrix[K, N] @m; for (@K in 1:K) for (@N in 1:N) @m[@K, @N] = $o * beta[@K]; target += -dot_self(beta' * @m); }",
    "{ vector[N] @m = $rN; for (@N in 1:N - 1) @m[@N] = @m[@N + 1] * $o; target += tanh(@m); }",
    "{ vector[N] @m = $rN; for (@N in 1:N) @m[back[@N]] = @m[@N] + $o; target += tanh(@m); }",
    "{ vector[J] @m = alpha; for (@N in 1:N) @m[g[@N]] += $o; target += cos(@m); }",
    "{ real @t = b, @u = a; for (@N in 1:N) { if (hit[@N]) @t = $o; @u -= tanh($o); } target += @t * @u; }",
    "{ vector[K] @t = $rK; for (@N in 1:N) { @t[2] = $o; h[@N] ~ categorical_logit(@t); } target += @t[2]; }",
    "{ int @c = 0; for (@N in 1:N) { if (hit[@N]) continue; @c += 1; y[@c] ~ normal($o, sigma); } target += @c * a; }",
    "for (@N in 1:N) for (@t in 1:count[@N]) target += -square($o) / @t;", "target += log($pN)[g];",
    "target += sum(tanh(tanh(append_col(append_col(X, X .* X), sin(X)) * append_row(append_row(B, $m), B')) * B) * beta);",
    "target += sum(cos(append_col(append_col(X, exp(X)), append_col(sin(X), rep_matrix(x, K))) * append_row(append_row(B, B'), append_row(B .* B, sin(B)))));",
    // A matrix function for each row.
    "for (@N in 1:min(N, 9)) target += matrix_exp(w[@N] * tanh($m) / K)[h[@N], 1];",
    // Wide sums.
    "target += sum(log($pN));", "target += $l * sum(log1p($pN));", "target += $r1 * $rN;", "target += $rN / $p1;",
    "y ~ cauchy(a + b * x, $p1);", "target += log(w + $p1);", "target += log1p(q .* exp($e));", "y ~ logistic($e, $p1);",
    "target += lgamma($pN);", "target += log_sum_exp($rN);", "target += dot_product($rN, $rN);",
];

#[rustfmt::skip]
pub const STATEMENT: Rules = &[
    "$d;", "$d;", "$d;", "target += $r1;", "target += $rK;", "$a", "$a", "$a", "if ($c) { $s }", "if ($c) { $s } else { $s }",
    "if ($c) { $s $s } else if ($c) { $s }", "for (@K in 1:K) { $s }", "for (@J in 1:J) { $s }",
    "for (@K in 1:K) { if ($c) continue; $s }", "for (@K in 1:K) { $s if ($c) break; }",
    "for (@x in $rK) target += @x * $r1;", "{ int @K = 1; while (@K < K) { $s @K += 1; } }",
    "{ real @x = fmin($p1, 9); while (@x > 0.7) { @x *= 0.5; target += @x * $r1; } }",
    "{ real @x = fmin($p1, 9); while (@x > 0.7) { @x *= 0.4; $s } }",
    "for (@N in 1:N) { real @x = fmin(w[@N] * $p1, 9); while (@x > 0.7) { @x *= 0.4; $a y[@N] ~ normal(@x, $p1); } }",
    "for (@N in 1:N) target += series(q[@N] * $u1, $o);",
    "{ real @x = normal_lpdf($r1 | $r1, $p1); }", "if ($c && $c) reject(\"no\");", "$r1 ~ bump($r1, $p1);",
    "if ($c && $c && $c) fatal_error(\"never\");", "$u1 ~ bump($r1, $p1) T[0, ];", "penalise_lp($r1);",
    "{ real @x; if ($c) @x = $r1; else @x = $r1; target += @x; }", "target += 0.1 * tanh(target());",
    "{ real @x = $r1; if (@x > 0) target += sqrt(@x) + log(@x); else if (@x < 0) -@x ~ gamma(2, $p1); }",
    "{ int @n = $c + $c; target += @n * $r1; }", "target += $rK[1 + $c];", "if ($c && $c) target += negative_infinity();",
];

/// These overwrite the variables of [`LOCALS`], often from themselves.
#[rustfmt::skip]
pub const ASSIGNMENT: Rules = &[
    "s = $r1;", "s += $r1;", "t *= $u1;", "t = s - t;", "(s, t) = (t, $r1);", "u = $rK;", "u[$iK] = $r1;",
    "u[$iK] += u[$iK];", "u[2:K] = u[1:K - 1];", "u[turn] = u;", "u = u[turn];", "v = u;", "v .*= $uK;",
    "(u, v) = (v, u);", "u[{1, 1}] = [$r1, $r1]';", "A[$iK] = u';", "A[:, $iK] = A[$iK]';", "A = A';",
    "A[$iK, $iK] = $r1;", "A[turn, 1] = A[:, 2];", "u = A * u / K;", "pair.1 = pair.2[$iK];", "pair.2[$iK] = $r1;",
    "(s, u) = pair;", "stack[1] = stack[2];", "stack[2, $iK] = $r1;", "stack[:, $iK] = {s, t};", "v = stack[1];",
    "{ vector[K] @c = u; u[1] = $r1; v = @c - u; }",
];

/// The variables of `model`: the name, the declaration, and a use of the last value.
pub const LOCALS: &[(&str, &str, &str)] = &[
    ("s", "real s = $r1;", "target += sin(s);"),
    ("t", "real t = $r1;", "t ~ normal(1, 2);"),
    ("u", "vector[K] u = $rK;", "u ~ normal(dK, 2);"),
    ("v", "vector[K] v = $rK;", "target += dK' * v;"),
    ("A", "matrix[K, K] A = $m;", "target += sum(A .* M);"),
    ("pair", "tuple(real, vector[K]) pair = ($r1, $rK);", "target += pair.1 * pair.2;"),
    ("stack", "array[2] vector[K] stack = {$rK, $rK};", "stack[1] ~ normal(stack[2], 3);"),
];

#[rustfmt::skip]
pub const TRANSFORMED: &[(&str, Rules)] = &[
    ("derived", &["real derived = $r1;", "real<lower=-2> derived = $r1;", "real<upper=$p1 + 1> derived = $r1;",
        "real derived = $r1; jacobian += $r1;", "real derived = lower_bound_jacobian($r1, $r1);"]),
    ("effects", &["vector[J] effects = $r1 + $p1 * alpha;", "vector<lower=0>[J] effects = $pJ;",
        "simplex[J] effects = softmax($rJ);", "vector<lower=0, upper=1>[J] effects = $uJ;"]),
];

/// A declaration may use those before it. `far` and `fars` are tried near 1e8, and `near_one` near one.
#[rustfmt::skip]
pub const PARAMETERS: &[(&str, Rules)] = &[
    ("a", &["real"]), ("b", &["real", "real", "real<upper=1>"]), ("sigma", &["real<lower=0>"]),
    ("c", &["real", "real<lower=a>", "real<offset=a, multiplier=sigma>", "real<lower=-1, upper=sigma>"]),
    ("tau", &["real<lower=0>", "real<lower=0.5>", "real<lower=0, upper=5>"]), ("p", &["real<lower=0, upper=1>"]),
    ("far", &["real"]), ("fars", &["vector[J]"]), ("near_one", &["real"]), ("latent", &["vector[N]"]),
    ("alpha", &["vector[J]", "vector[J]", "sum_to_zero_vector[J]", "vector<offset=a, multiplier=tau>[J]"]),
    ("beta", &["vector[K]", "vector[K]", "vector[K]", "ordered[K]", "unit_vector[K]", "vector<lower=dK>[K]"]),
    ("scales", &["vector<lower=0>[J]"]), ("spreads", &["vector<lower=0>[K]", "positive_ordered[K]"]),
    ("shares", &["vector<lower=0, upper=1>[J]"]), ("theta", &["simplex[K]"]), ("cuts", &["ordered[K - 1]"]),
    ("B", &["matrix[K, K]", "column_stochastic_matrix[K, K]", "cholesky_factor_cov[K]"]),
    ("L", &["cholesky_factor_corr[K]"]), ("Sigma", &["cov_matrix[K]", "corr_matrix[K]"]),
    ("T_", &["row_stochastic_matrix[K, K]"]),
];

#[rustfmt::skip]
pub const FUNCTIONS: &[(&str, &str)] = &[
    ("to_real", "real to_real(real x) { return x; }"),
    ("smooth", "real smooth(real x, real y) { return $r1; }"),
    ("piecewise", "real piecewise(real x, real y) { if ($c) return $r1; if ($c) { return $r1; } return $r1; }"),
    ("iterate", "real iterate(real x, int n) { real y = tanh(x); return n == 0 ? x : iterate($r1, n - 1); }"),
    ("halve", "real halve(real x) { if (x > 1 && x < 50) return 1 + halve(x / 2); return x; }"),
    ("series", "real series(real x, real y) { vector[40] terms; int k = 1; terms[1] = 1;
       while (terms[k] > 0.03 && k < 40) { k += 1; terms[k] = terms[k - 1] * x; if (k == 9 && $c) return $r1; }
       return log_sum_exp(terms[1:k] * $r1); }"),
    ("climb", "vector climb(vector v, real y) { vector[rows(v)] w = v;
       for (i in 1:5) { real x = w[1]; if ($c) break; w = tanh(w + $r1); } return w; }"),
    ("checked", "real checked(real x) { real y = x; if (x < -1.5) reject(\"low\"); return $r1; }"),
    ("fold", "real fold(vector v, real start) { real y = start; for (x in v) y = tanh($r1); return y; }"),
    ("shifted", "vector shifted(vector v, real y) { vector[rows(v)] w = v; real x = v[1];
       w[2:] = w[:rows(v) - 1]; w[1] = $r1; return w; }"),
    ("bump", "real bump_lpdf(real x, real y, real s) { return logistic_lupdf(x | y, s) + tanh($r1); }
       real bump_lccdf(real x, real y, real s) { return logistic_lccdf(x | y, s); }"),
    ("penalise_lp", "void penalise_lp(real x) { real y = x / 2; if ($c) return; x ~ normal($r1, $p1); }"),
];
