//! A program and its data by value, for another process or machine.

use std::num::NonZeroU64;

use hmcc_common::error::Error;
use hmcc_compiler::Data;
use serde::{Deserialize, Serialize};

use super::Inputs;
use super::coding::Coding;
use super::source::{Source, SourceEntry};

#[derive(Serialize, Deserialize)]
struct Packed {
    entries: Vec<SourceEntry>,
    texts: Vec<String>,
    step_limit: Option<NonZeroU64>,
    /// Stan's JSON, which unlike serde's has numbers that are not finite.
    data: String,
    is_imputed: bool,
    origins: Vec<String>,
    coding: Coding,
    notes: Vec<String>,
}

impl Inputs {
    /// Text that holds the program with its included files, the data that it declares, and their
    /// labels. It is for [`unpack`](Self::unpack) in the same version of hmcc.
    pub fn pack(&self) -> Result<String, Error> {
        self.require_agreement()?;
        let mut data = Vec::new();
        self.write_data(&mut data).expect("memory takes every write");
        let packed = Packed {
            entries: self.source.entries().to_vec(),
            texts: self.source.program().files().iter().map(|file| file.text.clone()).collect(),
            step_limit: self.source.step_limit(),
            data: String::from_utf8(data).expect("JSON is text"),
            is_imputed: self.data.is_imputed(),
            origins: self.origins.clone(),
            coding: self.coding.clone(),
            notes: self.notes.clone(),
        };
        Ok(serde_json::to_string(&packed).expect("these fields are JSON"))
    }

    /// The inputs that were [packed](Self::pack).
    pub fn unpack(packed: &str) -> Result<Self, Error> {
        let whole = |all: &Packed| !all.texts.is_empty() && all.texts.len() == all.entries.len();
        let Packed { entries, texts, step_limit, data, is_imputed, origins, coding, notes } =
            (serde_json::from_str(packed).ok().filter(whole))
                .ok_or_else(|| Error::setting("this text is not a packed model"))?;
        let name = if origins.is_empty() { "the data".to_owned() } else { origins.join(", ") };
        let (source, data) = (
            Source::restore(&entries, &texts)?,
            Data::from_json(&name, &data)?.imputed(is_imputed),
        );
        Ok(Self { data, origins, coding, notes, ..Self::new(source.with_step_limit(step_limit)) })
    }
}
