//! How a graph is compiled: for which kernels, and with which optimisations.

use std::str::FromStr;

/// A family of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernels {
    /// Plain Rust, for any processor.
    Portable,
    /// Four lanes, on x86-64 with AVX2 and FMA.
    Avx2,
    /// Eight lanes, on x86-64 with AVX-512F.
    Avx512,
}

impl Kernels {
    /// The families that this processor can run, slowest first.
    pub fn available() -> Vec<Kernels> {
        [Self::Portable, Self::Avx2, Self::Avx512]
            .into_iter()
            .filter(|kernels| kernels.is_available())
            .collect()
    }

    /// Whether this processor can run the family.
    fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Self::Avx2.is_available() && is_x86_feature_detected!("avx512f"),
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        }
    }

    /// The lanes of one vector.
    pub(crate) fn lanes(self) -> usize {
        match self {
            Self::Portable => 2,
            Self::Avx2 => 4,
            Self::Avx512 => 8,
        }
    }

    /// The name that [`FromStr`] reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}

impl Default for Kernels {
    /// The fastest family that this processor can run.
    fn default() -> Self {
        Self::available().pop().unwrap_or(Self::Portable)
    }
}

impl FromStr for Kernels {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        choose(name, &Self::available(), Self::name, "this processor's kernels are")
    }
}

/// A rewrite that can be switched off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimisation {
    /// Equal nodes become one, so that repeated observations are one weighted term.
    Sharing,
    /// Nested sums and scalings become one weighted sum.
    Sums,
    /// Identities such as `log(exp(x)) = x`.
    Algebra,
    /// Guards that cannot fail are dropped.
    Guards,
    /// Squares of affine forms with a common scale become a small triangular factor.
    Collapse,
    /// Successes and failures that share a predictor become one term.
    Outcomes,
    /// A factor that terms of a sum share is taken out of it.
    Factors,
    /// A sum of logarithms becomes the logarithm of a product.
    Logs,
    /// A recurrence of log-sum-exps runs in probability space.
    Chains,
    /// Long vectors and the passes of long loops are traced once, as arrays, and run in tiles.
    Rolling,
    /// A loop on a parameter is one node, so that the model around it is not traced again at each point.
    Regions,
    /// A long recurrence is traced once, and its step is run for each pass.
    Scans,
    /// Like nodes run side by side in SIMD lanes.
    Batching,
    /// Like calls of a solver or a matrix function run side by side too.
    Lanes,
    /// Short instructions become machine code, on x86-64 with AVX2.
    MachineCode,
}

impl Optimisation {
    /// Every optimisation.
    pub const ALL: &[Self] = &[
        Self::Sharing,
        Self::Sums,
        Self::Algebra,
        Self::Guards,
        Self::Collapse,
        Self::Outcomes,
        Self::Factors,
        Self::Logs,
        Self::Chains,
        Self::Rolling,
        Self::Regions,
        Self::Scans,
        Self::Batching,
        Self::Lanes,
        Self::MachineCode,
    ];

    /// Those that change how results are rounded.
    pub const INEXACT: &[Self] = &[
        Self::Sums,
        Self::Algebra,
        Self::Collapse,
        Self::Outcomes,
        Self::Factors,
        Self::Logs,
        Self::Chains,
        Self::Rolling,
        Self::Scans,
        Self::MachineCode,
    ];

    /// The name that [`FromStr`] reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sharing => "sharing",
            Self::Sums => "sums",
            Self::Algebra => "algebra",
            Self::Guards => "guards",
            Self::Collapse => "collapse",
            Self::Outcomes => "outcomes",
            Self::Factors => "factors",
            Self::Logs => "logs",
            Self::Chains => "chains",
            Self::Rolling => "rolling",
            Self::Regions => "regions",
            Self::Scans => "scans",
            Self::Batching => "batching",
            Self::Lanes => "lanes",
            Self::MachineCode => "machine-code",
        }
    }
}

impl FromStr for Optimisation {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        choose(name, Self::ALL, Self::name, "the optimisations are")
    }
}

fn choose<T: Copy>(
    wanted: &str,
    all: &[T],
    name: fn(T) -> &'static str,
    lead: &str,
) -> Result<T, String> {
    let found = all.iter().copied().find(|&one| name(one).eq_ignore_ascii_case(wanted));
    found.ok_or_else(|| {
        format!("{lead} {}", all.iter().map(|&one| name(one)).collect::<Vec<_>>().join(", "))
    })
}

/// How a graph is compiled. The default is every optimisation, on the fastest kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    kernels: Kernels,
    switched_off: u32,
    pub(crate) eager: bool,
}

impl Settings {
    /// Uses these kernels, if the processor can run them.
    pub fn with_kernels(self, kernels: Kernels) -> Option<Self> {
        kernels.is_available().then_some(Self { kernels, ..self })
    }

    /// Switches an optimisation off.
    pub fn without(self, optimisation: Optimisation) -> Self {
        Self { switched_off: self.switched_off | 1 << optimisation as u32, ..self }
    }

    /// Applies to small graphs what pays only for large ones, so that tests reach it.
    #[doc(hidden)]
    pub fn eager(self) -> Self {
        Self { eager: true, ..self }
    }

    /// The kernels, which this processor can always run.
    pub fn kernels(self) -> Kernels {
        self.kernels
    }

    /// Whether tapes become machine code, as far as the system allows it.
    pub(crate) fn generates_code(self) -> bool {
        self.uses(Optimisation::MachineCode) && self.kernels != Kernels::Portable
    }

    /// Whether an optimisation is on.
    pub fn uses(self, optimisation: Optimisation) -> bool {
        self.switched_off & 1 << optimisation as u32 == 0
    }
}
