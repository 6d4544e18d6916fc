//! Quantities that a user adds to a fitted program, each written `NAME = EXPRESSION`.

use hmcc_common::error::Error;
use hmcc_common::error::table::quoted;
use hmcc_tables::inputs::Inputs;

use crate::folder::stored::StoredRun;
use crate::predictive::edited::FittedProgram;

/// What messages call the computed quantities.
const COMPUTED: &str = "compute";
/// The types that a computed quantity may have, narrowest first. Each `#` is a size.
const TYPES: [&str; 12] = [
    "int",
    "real",
    "vector[#]",
    "row_vector[#]",
    "matrix[#, #]",
    "array[#] int",
    "array[#] real",
    "array[#] vector[#]",
    "array[#] row_vector[#]",
    "array[#] matrix[#, #]",
    "array[#, #] int",
    "array[#, #] real",
];

impl FittedProgram {
    /// Adds generated quantities, each written `NAME = EXPRESSION`, and returns their names.
    pub fn compute(
        &mut self,
        run: &StoredRun,
        definitions: &[String],
    ) -> Result<Vec<String>, Error> {
        let (original, point) = (self.inputs.clone(), &run.points()?[0]);
        let (mut names, mut statements) = (Vec::new(), String::new());
        for definition in definitions {
            let (name, expression) = name_and_expression(definition)?;
            let expression = with_codes(&self.inputs, expression)?;
            let with = |statement: &str| {
                let source = original
                    .source
                    .with_generated(COMPUTED, &format!("{statements}{statement}"))?;
                Ok::<_, Error>(original.with_source(source))
            };
            let declared = |ty: &str| format!("{ty} {name} = {expression};\n");
            let fits = |ty: &'static str| Some((ty, with(&declared(&ty.replace('#', "1"))).ok()?));
            let (ty, trial) = match TYPES.into_iter().find_map(fits) {
                Some(found) => found,
                None => ("real", with(&declared("real"))?),
            };
            let (rank, mut ty) = (ty.matches('#').count(), ty.to_owned());
            if rank > 0 {
                // `dims` gives a vector two sizes, of which a row vector's own is the second.
                let mut places = Vec::from_iter(1..=rank);
                places[rank - 1] += usize::from(ty.contains("row_vector"));
                let places = Vec::from_iter(places.iter().map(usize::to_string)).join(", ");
                let probe =
                    with(&format!("array[{rank}] int {name} = dims({expression})[{{{places}}}];"))?;
                let probe = probe.compile(&run.options())?;
                let mut row = vec![0.0; probe.width()];
                let computed = probe.workspace().outputs(point, [0, 0], &mut row);
                computed.map_err(|why| Error::fatal(probe.program(), &why.diagnostic))?;
                for (dimension, &size) in row[row.len() - rank..].iter().enumerate() {
                    ty = ty.replacen('#', &size_name(&trial, name, dimension, size), 1);
                }
            }
            self.inputs = with(&declared(&ty))?;
            statements += &declared(&ty);
            names.push(name.to_owned());
        }
        if !names.is_empty() {
            self.model = self.inputs.compile(&run.options())?;
            self.model.check_outputs()?;
        }
        Ok(names)
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn name_and_expression(definition: &str) -> Result<(&str, &str), Error> {
    let parts = definition
        .split_once('=')
        .map(|(name, rest)| (name.trim(), rest.trim().trim_end_matches(';')));
    let is_whole = |(name, rest): &(&str, &str)| {
        !name.is_empty() && name.chars().all(is_in_name) && !rest.starts_with('=')
    };
    parts.filter(is_whole).ok_or_else(|| {
        Error::setting(format!(
            "{} is not written NAME = EXPRESSION, as in `odds = exp(b)`",
            quoted(definition)
        ))
    })
}

/// The data int that gives a size of a variable, so that it follows new data, or else the number.
fn size_name(inputs: &Inputs, variable: &str, dimension: usize, size: f64) -> String {
    let axes = inputs.source.program().schema().axes.into_iter();
    let along = axes.filter(|axis| axis.dimensions.contains(&(variable.to_owned(), dimension)));
    let is_size =
        |name: &String| inputs.data.get(name).and_then(|value| value.number()) == Some(size);
    along.flat_map(|axis| axis.sizes).find(is_size).unwrap_or(size.to_string())
}

/// An expression with codes for the labels in its indexes, which are written as in a summary.
fn with_codes(inputs: &Inputs, expression: &str) -> Result<String, Error> {
    let (mut coded, mut rest) = (String::new(), expression);
    while let Some((before, after)) = rest.split_once('[') {
        let variable = before.rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
        coded.extend([before, "["]);
        rest = after;
        for dimension in 0.. {
            let (index, more) = index(inputs, variable, dimension, rest.trim_start())?;
            coded += &index;
            let Some(next) = more.strip_prefix(',') else {
                rest = more;
                break;
            };
            coded.push(',');
            rest = next;
        }
    }
    Ok(coded + rest)
}

/// One index at the start of `text`, and what follows. It stops at any index inside this one.
fn index<'t>(
    inputs: &Inputs,
    variable: &str,
    dimension: usize,
    text: &'t str,
) -> Result<(String, &'t str), Error> {
    let labels = inputs.coding.along(variable, dimension).into_iter().flat_map(|set| &set.labels);
    let (count, quote) = (labels.clone().count(), if text.starts_with('"') { "\"" } else { "" });
    let written = |(label, code): (&String, usize)| {
        let rest = text.strip_prefix(&format!("{quote}{label}{quote}"))?.trim_start();
        rest.starts_with([',', ']']).then(|| (label.clone(), code, rest))
    };
    let Some((label, code, rest)) =
        labels.zip(1..).filter_map(written).max_by_key(|one| one.0.len())
    else {
        if let Some((label, _)) = text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            let label = quoted(label);
            return Err(Error::setting(format!("the fit has no label {label} for `{variable}`")));
        }
        let (plain, rest) = text.split_at(text.find([',', ']', '[', '(']).unwrap_or(text.len()));
        // The name before an inner bracket is left for the caller.
        let plain = if rest.starts_with('[') { "" } else { plain };
        return Ok((plain.to_owned(), &text[plain.len()..]));
    };
    let is_place =
        label.parse().is_ok_and(|place: usize| place != code && (1..=count).contains(&place));
    let is_int = inputs.source.program().declared().any(|one| one.integer && one.name == label);
    if quote.is_empty() && (is_place || is_int) {
        return Err(Error::setting(format!(
            "in `{variable}[{label}]`, the index is both a label and a value; write \
             `{variable}[\"{label}\"]` for the label, or `{variable}[({label})]` for the value"
        )));
    }
    Ok((code.to_string(), rest))
}
