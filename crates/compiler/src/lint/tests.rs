use crate::Program;

/// Each caution's message, for a program with these parameters and this model block.
fn cautions(parameters: &str, model: &str) -> Vec<String> {
    let data = "int N; vector[N] y; array[N] int k;";
    let text = format!("data {{ {data} }} parameters {{ {parameters} }} model {{ {model} }}");
    let program = Program::new("model.hmc", &text).unwrap_or_else(|error| panic!("{error}"));
    program.lint().into_iter().map(|caution| caution.message).collect()
}

#[test]
fn likely_mistakes_get_one_caution() {
    let cases = [
        ("real a;", "", "nothing uses the parameter `a`"),
        ("real a;", "y ~ normal(a, 1);", "`a` has no prior"),
        ("real a;", "real lp = normal_lpdf(y | a, 1); target += lp;", "`a` has no prior"),
        ("real s;", "s ~ normal(0, 1); y ~ normal(0, s);", "needs `s` to be positive"),
        ("vector[2] s;", "target += gamma_lupdf(s[1] | 1, 1);", "needs `s` to be positive"),
        ("real<lower=-1> s;", "s ~ exponential(1);", "needs `s` to be positive"),
        ("real s;", "s ~ pareto(1, 2);", "needs `s` to be positive"),
        ("real a;", "a ~ normal(0, 1); k ~ yule_simon(a);", "needs `a` to be positive"),
        ("real<lower=0> p;", "p ~ normal(0, 1); k ~ bernoulli(p);", "between 0 and 1"),
        ("real<lower=0> s;", "s ~ uniform(0, 100);", "between 0 and 100"),
        ("vector<lower=0, upper=1>[3] p;", "k ~ categorical(p);", "to be a simplex"),
        ("real a;", "a ~ normal(0, 1 / 2);", "divides two ints"),
        ("", "target += (N / 2 + 1) * y;", "divides two ints"),
        ("", "real share = k[1] / N;", "divides two ints"),
        ("real<lower=0> s;", "log(s) ~ normal(0, 1);", "has no Jacobian"),
        ("real a, b;", "real c = a * b; 2 * c ~ normal(0, 1);", "has no Jacobian"),
    ];
    for (parameters, model, expected) in cases {
        let found = cautions(parameters, model);
        assert!(found.len() == 1 && found[0].contains(expected), "{model}: {found:?}");
    }
}

#[test]
fn sound_programs_get_none() {
    let cases = [
        ("real<lower=0, upper=1> p; simplex[3] q;", "k ~ bernoulli(p); k ~ categorical(q);"),
        ("real a;", "target += -0.5 * square(a);"),
        ("real a, b;", "a ~ pareto_type_2(-1, 1, 1); b ~ von_mises(a, 1);"),
        ("vector[3] a;", "for (x in a) target += normal_lpdf(x | 0, 1);"),
        ("real a; real<lower=a> s;", "a ~ normal(0, 1); s ~ exponential(1);"),
        ("real a;", "a ~ normal(0, 1); y ~ normal(0, exp(a));"),
        ("vector[N] a;", "a[2:] - a[:N - 1] ~ normal(0, 1); sum(a) / N ~ normal(0, 0.1);"),
        ("real<lower=0> s;", "log(s) ~ normal(0, 1); target += -log(s);"),
        ("real a;", "a ~ normal(0, 1); y - exp(a) ~ normal(0, 1);"),
        ("", "int half = N / 2; target += y[N / 2] + sum(rep_vector(1, N / 2)) + N %/% 2 + 4 / 2;"),
    ];
    for (parameters, model) in cases {
        assert_eq!(cautions(parameters, model), [""; 0], "{model}");
    }
}
