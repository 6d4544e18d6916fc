//! One table for each set of ints that some terms read.
//!
//! An entry is a weighted sum of nodes. Three things keep those sums as short as a careful author's:
//! values that the data rule out are dropped, a node that every entry has is added once outside the table,
//! and one that a run of entries has, as on one side of a change point, goes into a running total.

use std::collections::BTreeMap;
use std::ops::Range;

use hmcc_autodiff::{Real, Site, set_site};
use rustc_hash::FxHashMap;

use super::builder::{Builder, Form};
use super::cases::{Cases, Term};
use super::entry::Entry;
use super::scopes::{entries, places, projection};
use super::{Budget, Refusal, Result};

/// The fewest entries in a run for which a running total pays.
const LONG_RUN: usize = 8;

#[derive(Clone)]
pub struct Table {
    pub scope: Vec<usize>,
    pub entries: Vec<Entry>,
    pub site: Site,
}

/// The terms over one set of ints, while they are gathered.
pub struct Draft {
    /// The number of the sum that they belong to.
    pub sum: usize,
    pub scope: Vec<usize>,
    /// Each entry's. It is minus infinity or NaN if the entry is impossible.
    constants: Vec<f64>,
    /// For each node, the entries that have it and its weight in those.
    runs: BTreeMap<usize, Vec<(Range<usize>, f64)>>,
    /// That of the first term to rule an entry out, or else of the first term.
    site: Site,
}

/// Gathers the terms by their sums and by `scope`, which must hold their own ints.
pub fn drafts(
    terms: &[Term],
    scope: impl Fn(&Term) -> Vec<usize>,
    sizes: &[usize],
    builder: &Builder,
    budget: &mut Budget,
) -> Result<Vec<Draft>> {
    let (mut drafts, mut found) = (Vec::<Draft>::new(), FxHashMap::default());
    for term @ &Term { sum, weight, ref cases, site } in terms {
        if *cases.values == [Real::ZERO] {
            continue;
        }
        let at = *found.entry((sum, scope(term))).or_insert_with_key(|(_, scope)| {
            let constants = vec![0.0; entries(scope, sizes)];
            drafts.push(Draft {
                sum,
                scope: scope.clone(),
                constants,
                runs: BTreeMap::new(),
                site,
            });
            drafts.len() - 1
        });
        let (draft, mut start) = (&mut drafts[at], 0);
        let forms: Vec<Form> = cases.values.iter().map(|&x| builder.form(weight, x)).collect();
        if !forms.iter().all(|form| is_possible(form.constant))
            && draft.constants.iter().all(|&x| is_possible(x))
        {
            draft.site = site;
        }
        for run in classes(cases, &draft.scope, sizes).chunk_by(|a, b| a == b) {
            let (form, entries) = (&forms[run[0] as usize], start..start + run.len());
            budget.spend(form.terms.len())?;
            draft.constants[entries.clone()].iter_mut().for_each(|x| *x += form.constant);
            for &(weight, x) in &form.terms {
                let node = x.node().expect("a form's terms are nodes");
                draft.runs.entry(node).or_default().push((entries.clone(), weight));
            }
            start = entries.end;
        }
    }
    Ok(drafts)
}

fn is_possible(constant: f64) -> bool {
    constant > f64::NEG_INFINITY
}

/// The class of each entry of a table over `scope`.
fn classes(cases: &Cases, scope: &[usize], sizes: &[usize]) -> Vec<u32> {
    let own = &cases.partition;
    if own.scope == scope {
        return own.classes.clone();
    }
    projection(scope, &own.scope, sizes).into_iter().map(|at| own.classes[at as usize]).collect()
}

/// The values of each int that no one table rules out.
pub struct Possible<'a> {
    sizes: &'a [usize],
    pub values: Vec<Vec<bool>>,
    /// The drafts that have each int.
    drafts: Vec<Vec<usize>>,
}

impl<'a> Possible<'a> {
    pub fn all(sizes: &'a [usize]) -> Self {
        let values = sizes.iter().map(|&size| vec![true; size]).collect();
        Self { sizes, values, drafts: vec![Vec::new(); sizes.len()] }
    }

    /// Drops a value when a table has no possible entry with it, until there is no such value.
    pub fn in_view_of(drafts: &[Draft], sizes: &'a [usize]) -> Result<Self> {
        let mut this = Self::all(sizes);
        for (at, draft) in drafts.iter().enumerate() {
            draft.scope.iter().for_each(|&int| this.drafts[int].push(at));
        }
        let mut pending: std::collections::BTreeSet<usize> = (0..drafts.len()).collect();
        while let Some(draft) = pending.pop_first().map(|at| &drafts[at]) {
            let mut seen: Vec<_> =
                draft.scope.iter().rev().map(|&int| vec![false; sizes[int]]).collect();
            for entry in (0..draft.constants.len()).filter(|&entry| this.allows(draft, entry)) {
                let values = places(&draft.scope, sizes, entry).zip(&mut seen);
                values.for_each(|((_, place), seen)| seen[place] = true);
            }
            for (&int, seen) in draft.scope.iter().rev().zip(seen) {
                if !seen.contains(&true) {
                    return Err(Refusal::Impossible(int, draft.site));
                } else if seen != this.values[int] {
                    this.values[int] = seen;
                    pending.extend(&this.drafts[int]);
                }
            }
        }
        Ok(this)
    }

    fn has(&self, scope: &[usize], entry: usize) -> bool {
        places(scope, self.sizes, entry).all(|(int, place)| self.values[int][place])
    }

    fn allows(&self, draft: &Draft, entry: usize) -> bool {
        is_possible(draft.constants[entry]) && self.has(&draft.scope, entry)
    }

    /// An entry in which a check is not sure to pass, and which no table over the same ints rules out.
    pub fn failing(&self, check: &Cases, drafts: &[Draft]) -> Option<usize> {
        let (scope, classes) = (&check.partition.scope, &check.partition.classes);
        let fails = |&entry: &usize| check.values[classes[entry] as usize] != Real::ZERO;
        let mut failing =
            Vec::from_iter((0..classes.len()).filter(fails).filter(|&at| self.has(scope, at)));
        failing.first()?;
        let near = scope.iter().flat_map(|&int| &self.drafts[int]).map(|&at| &drafts[at]);
        for draft in near.filter(|draft| draft.scope.iter().all(|int| scope.contains(int))) {
            let theirs = projection(scope, &draft.scope, self.sizes);
            failing.retain(|&entry| is_possible(draft.constants[theirs[entry] as usize]));
        }
        failing.first().copied()
    }
}

impl Draft {
    /// The table over the ints that have several possible values, and what all its entries share.
    pub fn finish(self, possible: &Possible, builder: &Builder) -> (Table, Real) {
        set_site(self.site);
        let (count, sizes) = (self.constants.len(), possible.sizes);
        let width = self.scope.last().map_or(1, |&int| sizes[int]);
        let is_live: Vec<bool> = (0..count).map(|entry| possible.allows(&self, entry)).collect();
        let mut live_before = vec![0];
        is_live.iter().for_each(|&live| {
            live_before.push(live_before[live_before.len() - 1] + usize::from(live))
        });
        let live_in = |run: &Range<usize>| live_before[run.end] - live_before[run.start];

        // The terms of one entry, of all from it to the end of its row, and of all up to it.
        let [mut own, mut from, mut until] = [(); 3].map(|()| vec![Vec::new(); count]);
        let mut shared = Vec::new();
        for (node, runs) in self.runs {
            let (x, mut runs) = (Real::of_node(node), disjoint(runs));
            runs.retain(|(run, _)| live_in(run) > 0);
            let covered: usize = runs.iter().map(|(run, _)| live_in(run)).sum();
            if covered > 0
                && covered == live_before[count]
                && runs.iter().all(|run| run.1 == runs[0].1)
            {
                shared.push((runs[0].1, x));
                continue;
            }
            for (mut run, weight) in runs {
                while !run.is_empty() {
                    let row = run.start / width * width..(run.start / width + 1) * width;
                    let piece = run.start..run.end.min(row.end);
                    run.start = piece.end;
                    let is_long = live_in(&piece) >= LONG_RUN;
                    if is_long && live_in(&(piece.end..row.end)) == 0 {
                        from[piece.start].push((weight, x));
                    } else if is_long && live_in(&(row.start..piece.start)) == 0 {
                        until[piece.end - 1].push((weight, x));
                    } else {
                        piece
                            .filter(|&entry| is_live[entry])
                            .for_each(|entry| own[entry].push((weight, x)));
                    }
                }
            }
        }

        let total =
            |terms: &[(f64, Real)], more: &[Entry]| Entry::total(terms, more, &builder.ranges);
        let running = |rows: &[Vec<(f64, Real)>], backward: bool| {
            let (mut totals, nothing) = (vec![total(&[], &[]); count], total(&[], &[]));
            for step in 0..count {
                let (at, before) = if backward {
                    (count - 1 - step, count - step)
                } else {
                    (step, step.max(1) - 1)
                };
                totals[at] =
                    total(&rows[at], &[if step % width == 0 { nothing } else { totals[before] }]);
            }
            totals
        };
        let (from, until) = (running(&from, false), running(&until, true));
        let entry = |at: usize| match is_live[at] {
            true => {
                total(&own[at], &[from[at], until[at], Entry::known(self.constants[at])]).masked()
            }
            false => Entry::IMPOSSIBLE,
        };
        let entries = (0..count).filter(|&at| possible.has(&self.scope, at)).map(entry).collect();
        let varies = |int: &usize| possible.values[*int].iter().filter(|&&one| one).count() > 1;
        let scope = self.scope.iter().copied().filter(varies).collect();
        (Table { scope, entries, site: self.site }, total(&shared, &[]).value)
    }
}

/// Runs that do not overlap, with the same weight in each entry as these have together.
fn disjoint(runs: Vec<(Range<usize>, f64)>) -> Vec<(Range<usize>, f64)> {
    if runs.len() == 1 {
        return runs;
    }
    let mut start = runs.iter().map(|run| run.0.start).min().unwrap_or(0);
    let mut weights = vec![None; runs.iter().map(|run| run.0.end - start).max().unwrap_or(0)];
    for (run, weight) in runs {
        let entries = &mut weights[run.start - start..run.end - start];
        entries.iter_mut().for_each(|total| *total.get_or_insert(0.0) += weight);
    }
    let run = |alike: &[Option<f64>]| {
        start += alike.len();
        Some((start - alike.len()..start, alike[0]?))
    };
    weights.chunk_by(|a, b| a == b).filter_map(run).collect()
}
