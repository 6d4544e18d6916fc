//! The constants of the search and of warmup, each with its reason. None affects what the chains
//! converge to, only whether they find it and how soon.

// The search for modes.

/// The first batch of starts, where gradients are dear and where they are cheap.
pub const STARTS: [usize; 2] = [8, 32];
/// Short climbs are added until they have made this many evaluations, a sixth of the shortest run's.
pub const LEAST_EVALUATIONS: usize = 2400;
/// Those make at most this many batches, beyond which the same few basins are only met again.
pub const MOST_BATCHES: usize = 5;
/// The operations of one gradient, summed over the starts, that the first batch may take.
pub const STARTS_OPERATIONS: usize = 2_000_000;
/// A wave that finds a new mode is followed by a larger one, up to this many in all.
pub const WAVES: usize = 3;
/// The logarithm of the widest scale from which a coordinate with no prior is drawn.
pub const WIDEST_START: f64 = 20.0;
/// The points that are tried for one start, and by a chain before the run is given up.
pub const ATTEMPTS: [usize; 2] = [6, 100];
/// The evaluations that one climb may make. Most end within 50, and one that cannot is on a slope or
/// a ridge that a pilot chain follows better.
pub const CLIMB_ALLOWANCE: u64 = 300;
/// A solver may work this many times as long as it usually does. Far from the mass an equation may be
/// stiff, and take a million steps to fail.
pub const WORK_MULTIPLE: u64 = 10;
/// The budgets under which the usual work is measured, in turn. Each wastes little beside the next.
pub const WORK_BUDGETS: [u64; 3] = [10_000, 300_000, 10_000_000];
/// The fall in log density between two points that makes them separate. A chain crosses less with ease.
pub const VALLEY: f64 = 1.0;
/// Two modes are separate, valley or none, if some coordinate's scale differs by this factor. Steps that
/// suit the narrower take hundreds of transitions to cross the wider.
pub const SCALE_CONTRAST: f64 = 20.0;
/// A parameter beyond this has run off to infinity. No unit of measurement makes such numbers.
pub const RUNAWAY: f64 = 1e100;

/// A peak gets no pilot chain if both its log density and its ELBO are lower than another's by this.
/// It would have to be 150 times as wide as it seems, in every direction, and would still not matter.
pub fn hopeless_gap(dimension: usize) -> f64 {
    50.0 + 5.0 * dimension as f64
}

// Pilot chains and regions.

/// The most pilot chains from modes, and from the ends of climbs that found none. Those lie in funnels
/// and on ridges, where they are seldom separate regions.
pub const PILOTS: [usize; 2] = [12, 4];
/// The evaluations that a pilot chain may make.
pub const PILOT_ALLOWANCE: u64 = 20_000;
/// The most doublings of a pilot's trajectory, so that its allowance lasts for its warmup.
pub const PILOT_DEPTH: u32 = 7;
/// The transitions after which pilots are first compared, when their metrics have settled a little.
pub const PILOT_PATIENCE: usize = 16;
/// Two pilots overlap if, in every coordinate, their means are within this many times the sum of their
/// standard deviations. Between normal modes that close, the density hardly dips.
pub const OVERLAP: f64 = 1.5;
/// Two pilots are merged if both would cross the valley between them in this share of their transitions,
/// which gives a run over a hundred crossings, or if either would in this share.
pub const EASY_CROSSING: [f64; 2] = [0.05, 0.3];
/// A region is dropped once its share of the mass is shown to be under `exp(-NEGLIGIBLE)`. Even a run
/// of 20,000 draws would not expect one there.
pub const NEGLIGIBLE: f64 = 10.0;
/// Jumps that are accepted less often than this, in both directions, do not join two regions.
pub const LEAST_JUMP_RATE: f64 = 0.02;
/// Nor do they if, in warmup, the chains spend this many transitions in a lesser region and never jump into it.
pub const LONGEST_STAY: usize = 80;
/// The degrees of freedom of the Student's t that says which region a point belongs to. Its heavy
/// tails forgive a scale that is a little off.
pub const MEMBERSHIP_FREEDOM: f64 = 7.0;

// The schedule of warmup, in transitions of each chain.

/// The first rounds are this short, since draws with gradients give the scales almost at once.
pub const FIRST_ROUND: usize = 4;
/// Before the last round, for four chains that settle at once. Fewer draws leave the metric noisy.
pub const SHORTEST: usize = 90;
/// The last round, which tunes only the step size, and gets it within about a tenth.
pub const LAST_ROUND: usize = 25;
/// Warmup that chooses its own length starts its last round by now, and so ends within 1,000.
pub const LONGEST: usize = 800;
/// Steps are refined from here on. Far from the mass, energy errors are large at any step size and do
/// no harm.
pub const FIRST_REFINED: usize = 30;
/// Where over 1% of trajectories break, curvature varies, and the step size must have met the tails.
/// Warmup then lasts at least this long.
pub const EXPLORATION: usize = 250;
/// Chains have settled when they disagree less than this: a few effective draws in each half window.
pub const SETTLED: f64 = 0.3;
/// Warmup goes on while a round cuts the predicted work by more than this factor.
pub const STILL_IMPROVING: f64 = 2.5;

// The step size.

/// The bounds of its logarithm, which keep it finite on a flat or a singular density.
pub const LOG_STEP_RANGE: (f64, f64) = (-200.0, 20.0);
/// What a broken trajectory takes off the acceptance statistic. Along a thin ridge a step that is too
/// long breaks most trajectories, while the few steps before the break are accepted well enough.
pub const BREAK_PENALTY: f64 = 8.0;
/// The share of transitions with a refined step over which curvature counts as varying. On a normal
/// target it is under a thousandth.
pub const OFTEN_REFINED: f64 = 0.03;
/// The share of trajectories that may end at an irreversible step. Over it, the step is too long for a tail.
pub const FEW_IRREVERSIBLE: f64 = 0.015;

// The metric.

/// The fewest draws that say anything of a scale.
pub const FEWEST_DRAWS: usize = 4;
/// A low-rank metric corrects directions whose variance is off by more than this factor.
pub const LOW_RANK_CUTOFF: f64 = 2.0;
/// Examining every direction takes cubic time, so beyond this dimension a subspace must do.
pub const LARGEST_FULL_SEARCH: usize = 256;
/// The width of that subspace, which costs about as much to find as a round costs to run.
pub const SUBSPACE: usize = 48;
/// The gain that a correction must promise, since part of any predicted gain is noise.
pub const LEAST_GAIN: f64 = 1.3;

// The map over a latent block.

/// The maps are first compared after this many transitions. Earlier, any coordinates look poor.
pub const FIRST_COMPARISON: usize = 40;
/// Beyond this dimension they are not, since the draws in other coordinates would take too much memory.
pub const LARGEST_COMPARISON: usize = 50_000;
/// The variance under the metric that the widest coordinate of an easy target shows, by skew and by chance.
pub const LEAST_WIDTH: f64 = 1.4;
/// They are compared only if an effective draw takes this many times the work that it would on a normal.
pub const ROOM_FOR_GAIN: f64 = 2.0;
/// The evaluations of a map that its comparison takes for each remembered draw, and as many again. A map
/// is tried only if they take no longer than warmup has so far.
pub const COMPARISON_EVALUATIONS: usize = 6;
/// With steps of fewer operations a run takes well under a second, and safety counts for more than time.
pub const CHEAP_STEP: usize = 20_000;
/// The effective draws over which the analysis must cost under a tenth. The run's own length is left out
/// of it, so that a run which is extended has the draws of a longer one.
pub const PLANNED_DRAWS: f64 = 1000.0;
/// What it takes to write and to summarise a draw, for each coordinate.
pub const DRAW_OPERATIONS: usize = 1500;
/// What each element of a hierarchy adds to a gradient.
pub const ELEMENT_OPERATIONS: usize = 50;

// The length of trajectories.

/// The greatest variance of a coordinate under the metric, and the variance of the log density over a
/// normal's, up to which a target counts as nearly normal.
pub const NEARLY_NORMAL: [f64; 2] = [1.6, 1.5];
/// On such a target, trajectories usually stop doubling once they last this long. A draw then lies about a
/// quarter period from the last, and is independent of it. The U-turn would come only at twice the cost.
pub const ENOUGH_TIME: f64 = 2.2;

// Warps and widening.

/// Warps are fitted from this transition on, when there are draws enough to show a skew.
pub const FIRST_WARP: usize = 40;
/// The most draws to which a warp is fitted.
pub const WARP_DRAWS: usize = 256;
/// The logarithms of the knees that are tried, over the median.
pub const KNEES: [f64; 4] = [-2.0, -1.0, 0.0, 1.0];
/// By what factor a warp must lower a coordinate's misfit. Chance gives up to about half as much.
pub const LEAST_WARP_GAIN: f64 = 1.4;
/// The share by which widening may raise the sum of the frequencies' fourth powers. Steps shorten by a
/// quarter of that.
pub const WIDENING_STIFFNESS: f64 = 0.4;

// Shelves.

/// The most coordinates that are tried for a shelf.
pub const SHELF_COORDINATES: usize = 32;
/// The scale of a proposal, over the standard deviation of warmup's draws.
pub const SHELF_SCALE: f64 = 2.0;
/// The two distances at which a tail is tried, in that scale. Warmup's draws seldom reach the first.
pub const SHELF_DISTANCES: [f64; 2] = [2.5, 4.5];
/// The fall in log density to the first, beyond which a shelf would hold too little to matter.
pub const SHELF_DEPTH: f64 = 10.0;
/// The fall from the first to the second under which a tail is a shelf. An exponential tail falls by 4.
pub const SHELF_SLOPE: f64 = 1.5;

// Tempering.

/// Chains that still disagree after this many transitions of warmup are tempered, if that is cheap.
pub const LASTING_DISAGREEMENT: usize = 120;
/// It is cheap up to this many operations in a gradient, and this dimension. In many dimensions no
/// reference is near enough to the target.
pub const TEMPERING_LIMITS: [usize; 2] = [10_000, 30];
/// The rungs between the reference and the target. Each costs about as much as the chain.
pub const RUNGS: usize = 7;
/// The transitions in each round that tunes the ladder. The last tunes only the step sizes.
pub const LADDER_ROUNDS: [usize; 5] = [20, 40, 80, 120, 40];
/// The ladder is dropped if its gaps' rejection rates sum to more than this. A state would then take
/// some fifty transitions to travel along it.
pub const HIGHEST_BARRIER: f64 = 6.0;
/// The reference's degrees of freedom, and its scale over the draws' standard deviation. It must reach
/// what the chains have not yet seen.
pub const REFERENCE_FREEDOM: f64 = 3.0;
pub const REFERENCE_WIDTH: f64 = 1.2;
/// The most doublings of a replica's trajectory. Swaps make up for the rest.
pub const REPLICA_DEPTH: u32 = 4;
