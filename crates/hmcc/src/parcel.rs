//! A program and its data by value, for another process or machine.

use hmcc_compiler::{Data, Options};
use serde::{Deserialize, Serialize};

use crate::inputs::SourceEntry;
use crate::{Coding, Error, Inputs, Source};

#[derive(Serialize, Deserialize)]
struct Parcel {
    entries: Vec<SourceEntry>,
    texts: Vec<String>,
    /// Stan's JSON, which unlike serde's has numbers that are not finite.
    data: String,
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
        let parcel = Parcel {
            entries: self.source.entries().to_vec(),
            texts: self.source.program().files().iter().map(|file| file.text.clone()).collect(),
            data: String::from_utf8(data).expect("JSON is text"),
            origins: self.origins.clone(),
            coding: self.coding.clone(),
            notes: self.notes.clone(),
        };
        Ok(serde_json::to_string(&parcel).expect("a parcel is JSON"))
    }

    /// The inputs that were [packed](Self::pack).
    pub fn unpack(packed: &str) -> Result<Self, Error> {
        let whole = |all: &Parcel| !all.texts.is_empty() && all.texts.len() == all.entries.len();
        let Parcel { entries, texts, data, origins, coding, notes } =
            (serde_json::from_str(packed).ok().filter(whole))
                .ok_or_else(|| Error::setting("this text is not a packed model"))?;
        let name = if origins.is_empty() { "the data".to_owned() } else { origins.join(", ") };
        let (source, data) = (Source::restore(&entries, &texts)?, Data::from_json(&name, &data)?);
        Ok(Self { source, data, origins, coding, notes })
    }

    /// Refuses sources of data that differ on a variable. Only then does it compile the model.
    pub fn require_agreement(&self) -> Result<(), Error> {
        if self.source.program().data_names().any(|name| self.data.is_disputed(name)) {
            self.compile(&Options::default())?;
        }
        Ok(())
    }
}
