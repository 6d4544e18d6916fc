//! The ways in which a run can fail.

/// A caller's own error, which stops every chain. It comes back in an [`Error`], to be downcast.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// Why a run gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is out of its range.
    #[error("{setting} must be {requirement}")]
    Setting {
        /// The setting, in words.
        setting: &'static str,
        /// What it must be.
        requirement: &'static str,
    },
    /// The target is too large for the Riemannian sampler.
    #[error(
        "the riemannian sampler is practical up to about 20 dimensions and takes at most {}, but \
         there are {dimension}; use nuts",
        crate::Sampler::MOST_RIEMANNIAN_DIMENSIONS
    )]
    TooManyDimensions {
        /// The target's dimension.
        dimension: usize,
    },
    /// No starting point had a finite log density and gradient. The chain's target last saw the
    /// final attempt.
    #[error(
        "chain {chain} found no point with a finite log density and gradient in {attempts} attempts"
    )]
    NoStart {
        /// The chain's number.
        chain: usize,
        /// How many points were tried.
        attempts: usize,
    },
    /// A target or a sink stopped the run.
    #[error("chain {chain}: {fault}")]
    Halted {
        /// The chain's number.
        chain: usize,
        /// What the target or sink returned.
        fault: Fault,
    },
}

/// Why work on one target, such as an integral, gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Stopped {
    /// The caller's flag was raised.
    #[error("cancelled")]
    Cancelled,
    /// The target failed.
    #[error("{0}")]
    Fault(Fault),
}

impl From<Halt> for Stopped {
    fn from(halt: Halt) -> Self {
        if let Halt::Fault(fault) = halt { Self::Fault(fault) } else { Self::Cancelled }
    }
}

/// Why a chain stops short.
#[derive(Debug)]
pub(crate) enum Halt {
    Cancelled,
    /// A climb or a pilot chain has used up its allowance of evaluations.
    Spent,
    NoStart {
        attempts: usize,
    },
    Fault(Fault),
}

impl Halt {
    /// The error of the chain with this number, unless it was only cancelled.
    pub fn into_error(self, chain: usize) -> Option<Error> {
        match self {
            Self::Cancelled => None,
            Self::Spent => unreachable!("whoever sets an allowance sees it spent"),
            Self::NoStart { attempts } => Some(Error::NoStart { chain, attempts }),
            Self::Fault(fault) => Some(Error::Halted { chain, fault }),
        }
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Halt::Fault(fault)
    }
}
