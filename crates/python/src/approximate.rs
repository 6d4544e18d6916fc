//! Draws from Pathfinder and from the Laplace approximation.

use hmcc::ApproximateMethod;
use hmcc::request::approximate::ApproximateRequest;
use hmcc::request::method::Init;
use pyo3::prelude::*;

use crate::Floats;
use crate::data::Values;
use crate::hints::respell_findings;
use crate::inputs::Inputs;
use crate::results::Reported;
use crate::settings::{Encoded, decoded};
use crate::watch::watched;

/// The report, the columns' names, and the draws one after another.
#[pyfunction]
pub fn approximate(
    py: Python<'_>,
    inputs: &Inputs,
    laplace: bool,
    request: Encoded,
    init: Option<&Values>,
) -> PyResult<(Reported, Vec<String>, Floats)> {
    let (inputs, mut request) = (inputs.0.clone(), decoded::<ApproximateRequest>(&request)?);
    request.init = init.map(|values| Init::Values(values.data.clone()));
    let method = if laplace { ApproximateMethod::Laplace } else { ApproximateMethod::Pathfinder };
    watched(py, None, move |watch| {
        let mut options = request.options(method)?;
        options.search.printer = watch.printed.printer();
        let mut found = hmcc::approximate(&inputs, &options, &watch.cancel)?;
        respell_findings(&mut found.verdict.findings);
        Ok((Reported::of(&found), found.columns, Floats(found.rows.concat())))
    })
}
