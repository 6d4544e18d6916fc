//! The arguments of a CmdStan 2.39 model, with their defaults, and those that hmcc refuses.

/// An argument, or a group of them.
pub struct Node {
    pub name: &'static str,
    pub kind: Kind,
    /// Its value unless one is given.
    pub default: &'static str,
    /// Why it can have no other value, if it cannot.
    pub refusal: Option<&'static str>,
}

pub enum Kind {
    /// A bare word, which some of these may follow.
    Group(&'static [Node]),
    /// Its value is the name of one of these groups.
    Choice(&'static [Node]),
    /// A whole number in this range.
    Int(i64, i64),
    /// A number above zero, and below this.
    Positive(f64),
    /// A number from zero to one.
    Probability,
    Flag,
    Text,
}

const fn node(name: &'static str, kind: Kind, default: &'static str) -> Node {
    Node { name, kind, default, refusal: None }
}

const fn group(name: &'static str, members: &'static [Node]) -> Node {
    node(name, Kind::Group(members), "")
}

const fn choice(name: &'static str, default: &'static str, groups: &'static [Node]) -> Node {
    node(name, Kind::Choice(groups), default)
}

const fn count(name: &'static str, least: i64, default: &'static str) -> Node {
    node(name, Kind::Int(least, i32::MAX as i64), default)
}

const fn positive(name: &'static str, default: &'static str) -> Node {
    node(name, Kind::Positive(f64::INFINITY), default)
}

const fn flag(name: &'static str, default: bool) -> Node {
    node(name, Kind::Flag, if default { "true" } else { "false" })
}

const fn text(name: &'static str, default: &'static str) -> Node {
    node(name, Kind::Text, default)
}

impl Node {
    const fn refused(self, why: &'static str) -> Self {
        Self { refusal: Some(why), ..self }
    }
}

const OWN_WARMUP: &str = "hmcc's warmup has a schedule and a step size rule of its own";
const NO_ADVI: &str = "it tunes ADVI, and hmcc's `variational` gives Pathfinder's draws";

const ADAPT: &[Node] = &[
    flag("engaged", true),
    positive("gamma", "0.05").refused(OWN_WARMUP),
    node("delta", Kind::Positive(1.0), "0.8"),
    positive("kappa", "0.75").refused(OWN_WARMUP),
    positive("t0", "10").refused(OWN_WARMUP),
    count("init_buffer", 0, "75").refused(OWN_WARMUP),
    count("term_buffer", 0, "50").refused(OWN_WARMUP),
    count("window", 0, "25").refused(OWN_WARMUP),
    flag("save_metric", false),
];

const ENGINES: &[Node] = &[
    group("static", &[positive("int_time", "6.28319")]),
    group("nuts", &[node("max_depth", Kind::Int(1, 30), "10")]),
];

const HMC: &[Node] = &[
    choice("engine", "nuts", ENGINES)
        .refused("trajectories of a fixed length are in `hmcc run --sampler hmc`"),
    choice(
        "metric",
        "diag_e",
        &[group("unit_e", &[]), group("diag_e", &[]), group("dense_e", &[])],
    ),
    text("metric_file", ""),
    positive("stepsize", "1"),
    node("stepsize_jitter", Kind::Probability, "0")
        .refused("hmcc shortens its steps where they are too long, and not at random"),
];

const SAMPLE: &[Node] = &[
    count("num_samples", 0, "1000"),
    count("num_warmup", 0, "1000"),
    flag("save_warmup", false),
    count("thin", 1, "1"),
    group("adapt", ADAPT),
    choice("algorithm", "hmc", &[group("hmc", HMC), group("fixed_param", &[])]),
    node("num_chains", Kind::Int(1, 1000), "1"),
];

/// The settings of BFGS, and then some others.
macro_rules! bfgs_and {
    ($($other:expr),* $(,)?) => {
        &[
            positive("init_alpha", "0.001"),
            positive("tol_obj", "1e-12"),
            positive("tol_rel_obj", "10000"),
            positive("tol_grad", "1e-08"),
            positive("tol_rel_grad", "10000000"),
            positive("tol_param", "1e-08"),
            $($other),*
        ]
    };
}

const OPTIMISERS: &[Node] = &[
    group("bfgs", bfgs_and![]),
    group("lbfgs", bfgs_and![count("history_size", 1, "5")]),
    group("newton", &[]),
];

const OPTIMIZE: &[Node] = &[
    choice("algorithm", "lbfgs", OPTIMISERS),
    flag("jacobian", false),
    count("iter", 1, "2000"),
    flag("save_iterations", false),
];

const VARIATIONAL: &[Node] = &[
    choice("algorithm", "meanfield", &[group("meanfield", &[]), group("fullrank", &[])]),
    count("iter", 1, "10000"),
    count("grad_samples", 1, "1").refused(NO_ADVI),
    count("elbo_samples", 1, "100"),
    positive("eta", "1").refused(NO_ADVI),
    group(
        "adapt",
        &[flag("engaged", true).refused(NO_ADVI), count("iter", 1, "50").refused(NO_ADVI)],
    ),
    positive("tol_rel_obj", "0.01"),
    count("eval_elbo", 1, "100").refused(NO_ADVI),
    count("output_samples", 1, "1000"),
];

const PATHFINDER: &[Node] = bfgs_and![
    count("history_size", 1, "5"),
    count("num_psis_draws", 1, "1000"),
    node("num_paths", Kind::Int(1, 1000), "4"),
    flag("save_single_paths", false),
    flag("psis_resample", true),
    flag("calculate_lp", true),
    count("max_lbfgs_iters", 1, "1000"),
    count("num_draws", 1, "1000"),
    count("num_elbo_draws", 1, "25"),
];

const GRADIENT: &[Node] = &[positive("epsilon", "1e-06"), positive("error", "1e-06")];

const METHODS: &[Node] = &[
    group("sample", SAMPLE),
    group("optimize", OPTIMIZE),
    group("variational", VARIATIONAL),
    group("diagnose", &[choice("test", "gradient", &[group("gradient", GRADIENT)])]),
    group(
        "generate_quantities",
        &[text("fitted_params", ""), node("num_chains", Kind::Int(1, 1000), "1")],
    ),
    group("pathfinder", PATHFINDER),
    group(
        "log_prob",
        &[text("unconstrained_params", ""), text("constrained_params", ""), flag("jacobian", true)],
    ),
    group(
        "laplace",
        &[
            text("mode", ""),
            flag("jacobian", true),
            count("draws", 1, "1000"),
            flag("calculate_lp", true),
        ],
    ),
];

const OUTPUT: &[Node] = &[
    text("file", "output.csv"),
    text("diagnostic_file", ""),
    count("refresh", 0, "100"),
    // CmdStan's default is 8. With -1, every number reads back to the same bits.
    node("sig_figs", Kind::Int(-1, 18), "-1"),
    text("profile_file", "profile.csv"),
    flag("save_cmdstan_config", false),
];

pub const ARGUMENTS: &[Node] = &[
    choice("method", "sample", METHODS),
    count("id", 0, "1"),
    group("data", &[text("file", "")]),
    text("init", "2"),
    group("random", &[node("seed", Kind::Int(-1, u32::MAX as i64), "-1")]),
    group("output", OUTPUT),
    node("num_threads", Kind::Int(-1, 4096), "1"),
];
