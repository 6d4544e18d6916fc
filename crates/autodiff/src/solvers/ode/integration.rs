//! One solve under way. It goes from switch to switch, and begins afresh after each.

use std::borrow::Cow;

use super::sensitivities::SensitivityEquations;
use super::{Method, Ode, Stepper};
use crate::linalg::slices::add_multiple;
use crate::solvers::switches::{Search, Switch};

pub(super) struct Integration<'a> {
    pub ode: &'a Ode,
    pub equations: SensitivityEquations<'a>,
    pub stepper: &'a mut dyn Stepper,
    /// The state with its sensitivities, and room for its derivative in time.
    pub state: &'a mut [f64],
    pub derivative: &'a mut [f64],
    /// The switches, of which those from `next` on are ahead.
    pub switches: Cow<'a, [Switch]>,
    pub next: usize,
    /// Looks ahead again after each step, where the state may decide which branches are met.
    pub search: Option<Search<'a>>,
    pub end: f64,
}

impl Integration<'_> {
    /// If `time_varies`, the last sensitivity is that to the initial time.
    pub fn start(&mut self, time: f64, first_output: f64, time_varies: bool) -> Result<(), String> {
        // A switch at the initial time has no earlier side.
        match self.switches.first() {
            Some(first) if first.before <= time => self.enter_next_piece(),
            first => self.equations.piece[1] = first.map_or(f64::INFINITY, |first| first.before),
        }
        if time_varies {
            // Starting later is the same as starting from a state that is further back.
            self.equations.require_right_hand_side(time, self.state, self.derivative)?;
            let width = self.equations.width;
            for (row, rate) in
                self.state.chunks_exact_mut(width).zip(self.derivative.chunks_exact(width))
            {
                row[width - 1] = -rate[0];
            }
        }
        self.equations.require_right_hand_side(time, self.state, self.derivative)?;
        self.stepper.start(self.ode, time, first_output, self.state, self.derivative);
        Ok(())
    }

    /// Steps until `time` has been passed, and leaves the state there. A switch at that very time is
    /// still ahead.
    pub fn advance(&mut self, time: f64) -> Result<(), String> {
        let mut steps = 0;
        while self.stepper.time() < time {
            let (now, stop) = (self.stepper.time(), self.stop());
            if steps >= self.ode.max_steps {
                let stiff = match self.ode.method {
                    Method::Bdf => "",
                    Method::DormandPrince => "; if the system is stiff, use ode_bdf",
                };
                return Err(format!(
                    "{steps} steps led only to time {now}, short of {time}{stiff}"
                ));
            }
            if now >= stop {
                self.cross(now)?;
                continue;
            }
            self.stepper.attempt(&mut self.equations, self.ode, stop);
            if self.stepper.time() > now {
                steps += 1;
                self.look_ahead()?;
            } else if self.stepper.step_size() <= (4.0 * f64::EPSILON * now.abs()).max(1e-200) {
                let reason = self
                    .equations
                    .fault()
                    .unwrap_or("the solution may grow without bound there".to_owned());
                return Err(format!("no step from time {now} is short enough: {reason}"));
            }
        }
        self.stepper.interpolate(time, self.state);
        Ok(())
    }

    /// The time that no step may pass.
    fn stop(&self) -> f64 {
        self.switches.get(self.next).map_or(self.end, |switch| switch.time.min(self.end))
    }

    fn enter_next_piece(&mut self) {
        let until = self.switches.get(self.next + 1).map_or(f64::INFINITY, |switch| switch.before);
        self.equations.piece = [self.switches[self.next].after, until];
        self.next += 1;
    }

    /// Goes over the switch that the stepper has reached.
    ///
    /// Were the switch later by `d`, the earlier right-hand side would act for that time in place of
    /// the later. So each sensitivity jumps by their difference times the derivative of the switch.
    fn cross(&mut self, time: f64) -> Result<(), String> {
        self.stepper.interpolate(time, self.state);
        let switch = self.next;
        self.add_to_sensitivities(switch, 1.0)?;
        self.enter_next_piece();
        self.add_to_sensitivities(switch, -1.0)?;
        self.equations.require_right_hand_side(time, self.state, self.derivative)?;
        self.stepper.start(self.ode, time, self.stop(), self.state, self.derivative);
        self.look_ahead_from(time)
    }

    /// Adds `sign` times the right-hand side at a switch, times the gradient of its time.
    fn add_to_sensitivities(&mut self, switch: usize, sign: f64) -> Result<(), String> {
        let (switch, width) = (&self.switches[switch], self.equations.width);
        if let Some(gradient) = switch.movement().filter(|_| width > 1) {
            self.equations.require_right_hand_side(switch.time, self.state, self.derivative)?;
            let rates = self.derivative.iter().step_by(width);
            for (row, rate) in self.state.chunks_exact_mut(width).zip(rates) {
                add_multiple(&mut row[1..=gradient.len()], sign * rate, gradient);
            }
        }
        Ok(())
    }

    fn look_ahead(&mut self) -> Result<(), String> {
        if self.search.is_some() {
            self.stepper.interpolate(self.stepper.time(), self.state);
        }
        self.look_ahead_from(self.stepper.time())
    }

    fn look_ahead_from(&mut self, time: f64) -> Result<(), String> {
        let (from, until) = (time.max(self.equations.piece[0]), self.equations.piece[1]);
        if let Some(search) = self.search.as_mut().filter(|_| from < until) {
            (self.switches, self.next) =
                (search.list(self.equations.inputs(self.state), from, 1)?.into(), 0);
            self.equations.piece[1] =
                self.switches.first().map_or(f64::INFINITY, |first| first.before);
        }
        Ok(())
    }
}
