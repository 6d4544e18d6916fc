//! From tables, JSON and single values to a program with its data, [`inputs::Inputs`].
//! `docs/data.md` has the rules.
//!
//! Each step refuses what it would have to guess: `table` reads text into columns and cells into
//! numbers; `formula` derives columns; `plan` gives each variable its columns, its key and its rows; `groups`
//! numbers the labels; `values` reads the variables. `bind` and `rebind` put the steps together.

#![warn(missing_docs)]

mod bind;
mod context;
mod files;
mod formula;
mod groups;
pub mod inputs;
mod new_groups;
mod plan;
pub mod rebind;
pub mod sources;
pub mod table;
mod training;
mod values;
