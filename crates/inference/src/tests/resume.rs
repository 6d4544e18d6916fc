//! Chains that stop and go on.

use std::sync::atomic::AtomicBool;

use super::Fit;
use super::targets::Funnel;
use crate::{ChainState, Error, Recorder, Settings, resume};

fn settings(draws: usize) -> Settings {
    Settings { draws, thin: 3, threads: 2, ..Settings::default() }
}

fn go_on(fit: &mut Fit, target: &Funnel, states: &[ChainState], draws: usize) -> Result<(), Error> {
    let (targets, never) = (&mut vec![target.clone(); 4], AtomicBool::new(false));
    let adaptation = fit.adaptation().clone();
    fit.report = resume(&settings(draws), &adaptation, states, targets, &mut fit.chains, &never)?;
    Ok(())
}

#[test]
fn parts_make_the_draws_and_counts_of_one_run() {
    let target = Funnel::new(&[0.0, 1.0]);
    let whole = Fit::new(target.clone(), &settings(60));
    assert!(whole.adaptation().centring.is_some());
    let mut parts = Fit::new(target.clone(), &settings(0));
    for draws in [1, 17, 17, 60] {
        let states = parts.report.states.clone();
        go_on(&mut parts, &target, &states, draws).unwrap();
    }
    assert_eq!((parts.chains, parts.report), (whole.chains, whole.report));
}

#[test]
fn a_draw_is_enough_to_go_on_from_but_only_with_its_own_target() {
    let target = Funnel::new(&[0.0, 1.0]);
    let whole = Fit::new(target.clone(), &settings(7));
    let mut parts = Fit::new(target.clone(), &settings(4));
    let state = |(chain, state): (&Recorder, &ChainState)| {
        let (position, log_density) = (chain.positions[1].clone(), chain.statistics[1].log_density);
        ChainState::at(position, log_density, state.report.clone(), state.gradients)
    };
    let states: Vec<_> = parts.chains.iter().zip(&parts.report.states).map(state).collect();
    for other in [Funnel::new(&[9.0, 1.0]), Funnel::new(&[0.0])] {
        assert!(matches!(go_on(&mut parts, &other, &states, 7), Err(Error::Setting { .. })));
    }
    go_on(&mut parts, &target, &states, 7).unwrap();
    for (part, whole) in parts.chains.iter().zip(&whole.chains) {
        assert!((part.positions[2][1] - whole.positions[2][1]).abs() < 1e-8);
    }
}
