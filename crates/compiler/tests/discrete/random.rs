//! Random programs with ints, against enumeration. `HMCC_RANDOM_SUMS=5000` makes the test longer.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::enumeration::{Case, Ints};
use super::json;

const FUNCTIONS: &str = "
real pick(int i, real a, real b) { if (i > 1) return a; return b; }
int factorial(int n) { if (n <= 1) return 1; return n * factorial(n - 1); }
real first(vector v, int n) { for (i in 1:size(v)) if (i == n) return v[i]; return 0; }
real tilted_lpmf(int n, real a) { return n * a - log1p_exp(a); }
void pull_lp(int n, real a) { for (i in 1:n) a ~ normal(i, 2); }";
const DATA: &str = "vector[3] y; array[3] int c; matrix[3, 2] X;";
const VALUES: &str = r#"{"y": [0.3, -1.2, 0.8], "c": [1, 0, 2], "X": [[1, 0], [0.5, -2], [0, 0]]}"#;
const REALS: &str = "real a; real<lower=0> s; real<lower=0, upper=1> p; vector[3] m; simplex[3] w;";

/// `$I` is an int from 1 to 3, `$B` one that is 0 or 1, `$R` a real and `$S` a statement. The first three of each
/// kind have no parts.
const INDEXES: &[&str] = &[
    "k",
    "z[1]",
    "z[2]",
    "2",
    "(1 + $B)",
    "(1 + $I % 3)",
    "min($I, $I)",
    "(4 - $I)",
    "($B ? $I : $I)",
    "z[1 + $B]",
    "(c[$I] + 1)",
    "(1 + $I %/% 2)",
    "(1 + sum(b))",
    "max(z)",
];
const BITS: &[&str] = &[
    "b[1]",
    "b[2]",
    "(k > 1)",
    "($I == $I)",
    "($I < $I)",
    "(!$B)",
    "($B && $B)",
    "($B || $B)",
    "($R > 0.1)",
    "b[1 + $B]",
    "($B * $B)",
];
const REAL: &[&str] = &[
    "a",
    "m[k]",
    "t",
    "m[$I]",
    "y[$I]",
    "($R + $R)",
    "($B * $R)",
    "($B ? $R : $R)",
    "($R / s)",
    "tanh($R)",
    "pick($I, $R, $R)",
    "first(m, $I)",
    "sum(m[1:k])",
    "mean(head(y, z[1]))",
    "dot_product(X[$I], to_vector(b))",
    "(0.1 * factorial(z[2]))",
    "sum(m[z])",
    "(s ^ $B)",
    "X[$I, 1 + $B]",
    "log_sum_exp(m[z] + y[z])",
];
const STATEMENTS: &[&str] = &[
    "z ~ categorical(w);",
    "b ~ bernoulli(p);",
    "y[1:2] ~ normal(m[z], s);",
    "y[$I] ~ normal($R, s);",
    "$I ~ categorical(softmax(m * $R));",
    "$I ~ ordered_logistic($R, [-s, s]');",
    "$B ~ bernoulli_logit($R);",
    "$B ~ tilted($R);",
    "$B ~ bernoulli(p * $B);",
    "c[1] ~ binomial($I - 1, p);",
    "c[3] ~ poisson(s * $B);",
    "$I ~ poisson(s) T[1, 3];",
    "y[1] ~ normal(0, $R);",
    "y[2] ~ uniform(-2, $R);",
    "y ~ normal(X * (to_vector(b) .* m[1:2]), s);",
    "y[1:k] ~ student_t(4, $R, s);",
    "y[1:2] ~ multi_normal(m[z], [[s + k, 0.5], [0.5, 1 + $B]]);",
    "target += $R * normal_lpdf(y[1:2] | m[z], 1);",
    "target += log(0.55 + $R);",
    "target += -square($R) / s;",
    "target += 0.1 * target();",
    "pull_lp(z[1], $R);",
    "if ($B && $B && $B) reject(\"no\");",
    "if ($B) { $S }",
    "if ($B) { $S } else { $S }",
    "for (#i in 1:3) y[#i] ~ normal(#i < k ? $R : $R, 1);",
    "for (#i in k:3) { $S }",
    "for (#i in 1:2) { if (b[#i]) continue; target += m[#i] * $R; }",
    "for (#i in 1:3) { target += 0.3 * y[#i]; if (#i == z[2]) break; target += 0.2 * $R; }",
    "{ int #i = 0; while (#i < k) { #i += 1; target += 0.2 * m[#i]; } }",
    "{ vector[k] #i = head(m, k); #i ~ normal($R, 2); }",
    "{ vector[3] #i = y; #i[z[1]] += $R; #i[k] *= 0.5; #i ~ normal(a, 2); }",
    "{ real #i = 0; for (#j in 1:2) if (b[#j]) #i += m[z[#j]]; else #i -= y[#j]; target += #i; }",
];

struct Author {
    rng: Xoshiro256PlusPlus,
    names: usize,
}

impl Author {
    fn write(&mut self, forms: &[&str], depth: usize) -> String {
        self.names += 1;
        let form = if depth == 0 { &forms[..3] } else { forms }.choose(&mut self.rng).unwrap();
        let form = form.replace('#', &format!("v{}", self.names));
        let mut parts = form.split('$');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |text, part| {
            let forms = match &part[..1] {
                "I" => INDEXES,
                "B" => BITS,
                "R" => REAL,
                _ => STATEMENTS,
            };
            text + &self.write(forms, depth - 1) + &part[1..]
        })
    }
}

#[test]
fn sums_and_draws_agree_with_enumeration() {
    let programs = std::env::var("HMCC_RANDOM_SUMS").map_or(40, |count| count.parse().unwrap());
    let mut with_density = 0;
    for seed in 0..programs {
        let mut author = Author { rng: Xoshiro256PlusPlus::seed_from_u64(seed), names: 0 };
        let statements: Vec<String> = (0..4).map(|_| author.write(STATEMENTS, 3)).collect();
        let (statements, output) = (statements.join("\n  "), author.write(REAL, 2));
        // Recursion under a branch on a real is refused.
        if statements.contains("factorial") && statements.contains("> 0.1") {
            continue;
        }
        let ints = vec![
            Ints { name: "k", length: None, bounds: [1, 3] },
            Ints { name: "z", length: Some(2), bounds: [1, 3] },
            Ints { name: "b", length: Some(2), bounds: [0, 1] },
        ];
        let rest = format!(
            "transformed parameters {{ real t = m[z[2]] * b[1]; }}\nmodel {{\n  {statements}\n}}\n\
             generated quantities {{ real g = {output}; }} // seed {seed}"
        );
        let case = Case {
            functions: FUNCTIONS,
            data: DATA,
            values: json(VALUES),
            ints,
            reals: REALS,
            rest,
        };
        let point: Vec<f64> = (0..8).map(|_| author.rng.random_range(-1.0..1.0)).collect();
        with_density += u64::from(case.check(&point));
    }
    assert!(3 * with_density > 2 * programs, "only {with_density} programs had a density");
}
