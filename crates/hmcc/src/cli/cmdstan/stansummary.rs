//! `bin/stansummary`: CmdStan's table, from hmcc's statistics.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use hmcc_common::error::Error;
use hmcc_common::words::{aligned_with, plain, rounded, spelled};
use hmcc_inference::diagnostics::Summariser;
use hmcc_runs::folder::chain_files::csv::CsvReader;

use super::diagnose;
use crate::cli::output::print;

/// The median absolute deviation of a standard normal is the inverse of this.
const MAD_TO_SD: f64 = 1.4826;

#[derive(clap::Args)]
pub struct Args {
    /// A CSV file for each chain
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also write the table to this file
    #[arg(long = "csv_filename", short, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// The percentiles to give
    #[arg(long, short, value_name = "LIST", default_value = "5,50,95")]
    percentiles: String,
    /// The significant figures [default: 2, and 6 in the file]
    #[arg(long = "sig_figs", short, value_name = "N", value_parser = 1..=18)]
    sig_figs: Option<i64>,
    /// Of the model's columns, give only this one; may be repeated
    #[arg(long = "include_param", short, value_name = "NAME")]
    include: Vec<String>,
}

/// The draws after warmup of some chains.
struct Chains {
    names: Vec<String>,
    /// By column, and then by chain.
    columns: Vec<Vec<Vec<f64>>>,
    seconds: f64,
    are_sampled: bool,
}

impl Chains {
    fn read(files: &[PathBuf]) -> Result<Self> {
        let first = CsvReader::open(&files[0])?;
        let are_sampled = first.setting("method") == Some("sample");
        let (names, mut seconds) = (first.names, 0.0);
        ensure!(!names.is_empty(), "{} has no header", files[0].display());
        let mut columns = vec![vec![Vec::new(); files.len()]; names.len()];
        let (wanted, mut row) = (vec![true; names.len()], Vec::new());
        for (chain, path) in files.iter().enumerate() {
            let mut reader = CsvReader::open(path)?;
            ensure!(
                reader.names == names,
                "{} has other columns than the first file",
                path.display()
            );
            if reader.has_warmup() {
                reader.skip_warmup()?;
            } else if reader.setting("method") == Some("variational") {
                // Its first row is the mean.
                reader.next(&wanted, &mut row)?;
            }
            while reader.next(&wanted, &mut row)? {
                columns.iter_mut().zip(&row).for_each(|(column, &x)| column[chain].push(x));
            }
            let (length, first) = (columns[0][chain].len(), columns[0][0].len());
            ensure!(length > 0, "{} has no draws after warmup", path.display());
            ensure!(
                length == first,
                "{} has {length} draws, and the first file {first}",
                path.display()
            );
            let mut times =
                reader.comments.iter().filter_map(|line| line.strip_suffix("seconds (Sampling)"));
            seconds +=
                times.next().and_then(|time| time[1..].trim().parse().ok()).unwrap_or(f64::NAN);
        }
        Ok(Self { names, columns, seconds, are_sampled })
    }

    /// The places of the columns to show. Within a variable, the last index changes fastest.
    fn order(&self, include: &[String]) -> Result<Vec<usize>> {
        let is_named = |name: &str, asked: &String| name == asked || spelled(name) == *asked;
        if let Some(asked) =
            include.iter().find(|asked| !self.names.iter().any(|name| is_named(name, asked)))
        {
            bail!("--include_param: there is no column `{asked}`");
        }
        let parts = |at: usize| self.names[at].split(['.', ':']);
        let mut order: Vec<usize> = (0..self.names.len()).collect();
        for variable in order.chunk_by_mut(|&a, &b| parts(a).next() == parts(b).next()) {
            variable.sort_by_cached_key(|&at| {
                Vec::from_iter(parts(at).map(|i| i.parse::<usize>().ok()))
            });
        }
        order.retain(|&at| {
            let name = &self.names[at];
            include.is_empty()
                || name.ends_with("__")
                || include.iter().any(|asked| is_named(name, asked))
        });
        Ok(order)
    }

    /// `summariser` has the median as its first quantile.
    fn statistics(&self, at: usize, summariser: &mut Summariser) -> Vec<f64> {
        let all = summariser.summarise(&self.columns[at]);
        let mut deviations: Vec<f64> =
            self.columns[at].iter().flatten().map(|x| (x - all.quantiles[0]).abs()).collect();
        deviations.sort_unstable_by(f64::total_cmp);
        let middle =
            deviations[(deviations.len() - 1) / 2].midpoint(deviations[deviations.len() / 2]);
        let mcse = if all.heavy_tailed { f64::NAN } else { all.mcse };
        let after = [all.ess_bulk, all.ess_tail, all.ess_bulk / self.seconds, all.rhat];
        [&[all.mean, mcse, all.sd, MAD_TO_SD * middle], &all.quantiles[1..], &after].concat()
    }
}

pub fn run(args: Args) -> Result<()> {
    let percentiles: Vec<&str> =
        args.percentiles.split([',', ' ']).filter(|x| !x.is_empty()).collect();
    let mut probabilities = vec![0.5];
    for text in &percentiles {
        let percent = text.parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
        let Some::<f64>(percent) = percent else {
            bail!("--percentiles: `{text}` is not from 0 to 100")
        };
        probabilities.push(percent / 100.0);
    }
    let (chains, mut summariser) = (Chains::read(&args.files)?, Summariser::new(&probabilities));
    let row =
        |at: usize| (plain(&spelled(&chains.names[at])), chains.statistics(at, &mut summariser));
    let rows: Vec<(String, Vec<f64>)> = chains.order(&args.include)?.into_iter().map(row).collect();
    let header: Vec<String> =
        (["name", "Mean", "MCSE", "StdDev", "MAD"].map(String::from).into_iter())
            .chain(percentiles.iter().map(|percent| format!("{percent}%")))
            .chain(["ESS_bulk", "ESS_tail", "ESS_bulk/s", "R_hat"].map(String::from))
            .collect();
    let table = |usual: i64| {
        let figures = args.sig_figs.unwrap_or(usual) as usize;
        let cells = |(name, numbers): &(String, Vec<f64>)| {
            // Fewer than three figures would hide an R-hat that matters.
            let figures = |at| if at + 1 == numbers.len() { figures.max(3) } else { figures };
            let cell = |(at, &x)| format!("{:?}", rounded(x, figures(at))).to_lowercase();
            let numbers =
                numbers.iter().enumerate().map(cell).map(|x| x.trim_end_matches(".0").to_owned());
            [name.clone()].into_iter().chain(numbers).collect()
        };
        [header.clone()].into_iter().chain(rows.iter().map(cells)).collect::<Vec<Vec<String>>>()
    };
    print(&aligned_with(&table(2), "  "))?;
    if let Some(path) = &args.csv {
        let mut file = csv::Writer::from_writer(
            fs::File::create_new(path).map_err(Error::file("write", path))?,
        );
        table(6).iter().try_for_each(|row| file.write_record(row))?;
        file.flush().map_err(Error::file("write", path))?;
    } else if chains.are_sampled {
        print(&format!("\n{}", diagnose::report(&args.files)?))?;
    }
    Ok(())
}
