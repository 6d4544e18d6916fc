//! The sums. A table waits in the bucket of the first of its ints to be summed over, and the sum over
//! a bucket is a table that goes to a later one (Dechter's bucket elimination).

use hmcc_autodiff::set_site;

use super::entry::Entry;
use super::order::order;
use super::scopes::{entries, projection, union};
use super::tables::Table;
use super::{Budget, Result};

/// Where a table comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The sum of this number.
    Sum(usize),
    /// The bucket in this place.
    Bucket(usize),
}

pub type Tables = Vec<(Origin, Table)>;

pub struct Bucket {
    /// The other ints of its tables, and last its own.
    pub scope: Vec<usize>,
    pub tables: Tables,
    /// The product of the tables.
    pub weights: Vec<Entry>,
    /// Which table, if any, is the sum over an earlier bucket that had all this one's ints.
    nested: Option<usize>,
}

/// The buckets in the order of the sums, and the tables that are left with no int.
pub fn eliminate(
    tables: Tables,
    sizes: &[usize],
    budget: &mut Budget,
) -> Result<(Vec<Bucket>, Tables)> {
    let order = order(tables.iter().map(|one| &one.1.scope[..]), sizes, budget)?;
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &int)| places[int] = place);
    let first =
        |table: &Table| table.scope.iter().map(|&int| places[int]).min().unwrap_or(order.len());
    let (mut waiting, mut buckets) = (vec![Vec::new(); order.len() + 1], Vec::<Bucket>::new());
    tables.into_iter().for_each(|one| waiting[first(&one.1)].push(one));
    for (place, &int) in order.iter().enumerate() {
        let mut tables = std::mem::take(&mut waiting[place]);
        let mut given = union(tables.iter().map(|one| &one.1.scope[..]));
        given.retain(|&other| other != int);
        let (scope, site) =
            ([&given[..], &[int]].concat(), tables.first().map_or(0, |one| one.1.site));
        let nested = tables.iter().position(|(origin, table)| {
            matches!(origin, Origin::Bucket(_)) && table.scope.len() == scope.len()
        });
        for (_, one) in tables.iter_mut().enumerate().filter(|one| Some(one.0) != nested) {
            sum_at_once(one, &buckets, sizes);
        }
        set_site(site);
        let weights = product(tables.iter().map(|one| &one.1).collect(), &scope, sizes).entries;
        let sums =
            weights.chunks(sizes[int]).map(|values| Entry::log_sum_exp(values.iter().copied()));
        let message = Table { scope: given, entries: sums.collect(), site };
        waiting[first(&message)].push((Origin::Bucket(place), message));
        buckets.push(Bucket { scope, tables, weights, nested });
    }
    let mut rest = waiting.pop().unwrap_or_default();
    rest.iter_mut().for_each(|one| sum_at_once(one, &buckets, sizes));
    Ok((buckets, rest))
}

/// Writes the sum over a nest of buckets as one sum over all their ints, which takes one logarithm
/// for each of its entries and none on the way.
fn sum_at_once((origin, message): &mut (Origin, Table), buckets: &[Bucket], sizes: &[usize]) {
    let Origin::Bucket(place) = *origin else { return };
    if buckets[place].nested.is_none() {
        return;
    }
    set_site(message.site);
    let (mut next, mut scope, mut all) = (Some(place), message.scope.clone(), None);
    while let Some(bucket) = next.take().map(|place| &buckets[place]) {
        scope.extend(bucket.scope.last());
        let mut parts = Vec::from_iter(&all);
        for (at, (origin, table)) in bucket.tables.iter().enumerate() {
            match *origin {
                Origin::Bucket(inner) if bucket.nested == Some(at) => next = Some(inner),
                _ => parts.push(table),
            }
        }
        all = Some(product(parts, &scope, sizes));
    }
    let all = all.expect("the nest has a bucket").entries;
    let sums = all.chunks(all.len() / message.entries.len());
    message.entries = sums.map(|values| Entry::log_sum_exp(values.iter().copied())).collect();
}

impl Table {
    /// Its entries, repeated as in a table over more ints.
    pub fn spread(&self, scope: &[usize], sizes: &[usize]) -> Vec<Entry> {
        projection(scope, &self.scope, sizes)
            .into_iter()
            .map(|at| self.entries[at as usize])
            .collect()
    }
}

/// Tables over the same ints are multiplied first, while they are small.
fn product(mut tables: Vec<&Table>, scope: &[usize], sizes: &[usize]) -> Table {
    tables.sort_by_key(|table| &table.scope);
    let alike = tables.chunk_by(|a, b| a.scope == b.scope);
    let parts: Vec<Table> =
        alike.map(|alike| plain_product(alike, &alike[0].scope, sizes)).collect();
    plain_product(&Vec::from_iter(&parts), scope, sizes)
}

fn plain_product(tables: &[&Table], scope: &[usize], sizes: &[usize]) -> Table {
    let spread: Vec<_> = tables.iter().map(|table| table.spread(scope, sizes)).collect();
    let entries = (0..entries(scope, sizes)).map(|at| Entry::sum(spread.iter().map(|one| one[at])));
    Table { scope: scope.to_vec(), entries: entries.collect(), site: 0 }
}
