//! The probability of each observation given the reals and all the other observations.
//!
//! It is the marginal density over that of the model without the observation. One pass back through the
//! buckets gives each table the product of all the others, so every ratio together costs a few sums.
//! Where each observation has ints of its own, as in a mixture, it is that observation's marginal density.

use hmcc_autodiff::{Graph, Real, record};

use super::buckets::{Origin, eliminate};
use super::builder::Builder;
use super::cases::{Term, tabulate};
use super::entry::Entry;
use super::scopes::{entries, projection, union};
use super::tables::{Possible, Table, drafts};
use super::{Budget, Joint, MAX_ENTRIES, MAX_IN_ALL, Refusal, Result};

impl Joint<'_> {
    /// The log density is the total of `sums`, and `owner` says which of them a guard belongs to. The
    /// result has a node for each but the first, which is the prior.
    pub fn leave_each_out(
        &self,
        sums: &[Real],
        owner: impl Fn(usize) -> usize,
    ) -> Result<(Graph, Vec<Real>)> {
        let (graph, found) = record(self.reals(), |_| {
            let (builder, budget) = (&mut Builder::new(self.reals()), &mut Budget(MAX_IN_ALL));
            let (sizes, (terms, _)) =
                (&self.sizes(), tabulate(self, sums, owner, builder, budget)?);
            // An observation is left out whole, so it has one table.
            let mut scopes = vec![Vec::new(); sums.len()];
            for term in terms.iter().filter(|term| term.sum > 0) {
                let scope = &mut scopes[term.sum];
                *scope = union([&scope[..], &term.cases.partition.scope]);
                if entries(scope, sizes) > MAX_ENTRIES {
                    return Err(Refusal::Tied(scope.clone(), Some(term.site)));
                }
            }
            let scope = |term: &Term| match term.sum {
                0 => term.cases.partition.scope.clone(),
                sum => scopes[sum].clone(),
            };
            let (mut found, mut tables, all) =
                (vec![Real::ZERO; sums.len()], Vec::new(), Possible::all(sizes));
            for draft in drafts(&terms, scope, sizes, builder, budget)? {
                let sum = draft.sum;
                let (table, shared) = draft.finish(&all, builder);
                found[sum] += shared;
                tables.push((Origin::Sum(sum), table));
            }
            let (buckets, rest) = eliminate(tables, sizes, budget)?;
            for (origin, table) in rest {
                if let Origin::Sum(sum) = origin {
                    found[sum] += table.entries[0].value;
                }
            }

            // For each bucket, the sum over all that did not go into it.
            let mut outside: Vec<Option<Table>> = vec![None; buckets.len()];
            for (place, bucket) in buckets.iter().enumerate().rev() {
                let (scope, count) = (&bucket.scope, bucket.weights.len());
                budget.spend(count * bucket.tables.len())?;
                let times = |a: &[Entry], b: &[Entry]| -> Vec<Entry> {
                    a.iter().zip(b).map(|(&a, &b)| Entry::sum([a, b].into_iter())).collect()
                };
                let one = vec![Entry::known(0.0); count];
                let spread: Vec<_> =
                    bucket.tables.iter().map(|one| one.1.spread(scope, sizes)).collect();
                let mut before =
                    vec![outside[place].take().map_or(one.clone(), |one| one.spread(scope, sizes))];
                spread.iter().for_each(|own| before.push(times(&before[before.len() - 1], own)));
                let whole = Entry::log_sum_exp(before.pop().into_iter().flatten()).value;
                let mut after = one;
                for (((origin, table), own), before) in
                    bucket.tables.iter().zip(&spread).zip(&before).rev()
                {
                    match *origin {
                        Origin::Sum(0) => {}
                        Origin::Sum(sum) => {
                            found[sum] +=
                                whole - Entry::log_sum_exp(times(before, &after).into_iter()).value
                        }
                        Origin::Bucket(earlier) => {
                            let mut groups = vec![Vec::new(); table.entries.len()];
                            let places = projection(scope, &table.scope, sizes).into_iter();
                            places
                                .zip(times(before, &after))
                                .for_each(|(at, x)| groups[at as usize].push(x));
                            let entries =
                                groups.into_iter().map(|one| Entry::log_sum_exp(one.into_iter()));
                            outside[earlier] =
                                Some(Table { entries: entries.collect(), ..table.clone() });
                        }
                    }
                    after = times(&after, own);
                }
            }
            Ok(found.split_off(1))
        });
        Ok((graph, found?))
    }
}
