//! Every built-in of the manual, on awkward arguments: empty, mismatched, huge and not finite.

use hmcc::compiler::{Data, function_reference};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::check;
use crate::fuzz::{Rng, fuzz, ok};
use crate::mutate::pick;
use crate::programs::exercise;

const AWKWARD_INTS: &[&str] =
    &["0", "-1", "5", "1000", "2147483647", "(-2147483647 - 1)", "(x > 0)"];
#[rustfmt::skip]
const AWKWARD_REALS: &[&str] = &[
    "x", "0.0", "-1.0", "-2.5", "1e300", "-1e300", "1e-310", "1e15", "(0.0 / 0)", "(1.0 / 0)", "(-1.0 / 0)",
];

/// Each signature's name, and the types of its arguments.
fn signatures() -> Vec<(String, Vec<String>)> {
    let manual =
        function_reference().replace("\\|", "|").replace("[,,]", "[][][]").replace("[,]", "[][]");
    let spans =
        manual.lines().filter(|line| line.starts_with("| `")).flat_map(|line| line.split('`'));
    let parse = |span: &str| {
        let (name, arguments) = span.split_once(") -> ")?.0.split_once('(')?;
        let ty = |argument: &str| Some(argument.trim().rsplit_once(' ')?.0.replace("data ", ""));
        let arguments = arguments.replace(" | ", ",");
        (!arguments.contains("function"))
            .then(|| (name.to_owned(), arguments.split(',').filter_map(ty).collect()))
    };
    spans.filter_map(parse).collect()
}

/// An expression of a type in the manual's notation, whose sizes are mostly `size`.
fn value(ty: &str, size: usize, rng: &mut Rng) -> String {
    let n = if rng.random_ratio(1, 10) { rng.random_range(0..4) } else { size };
    if let Some(inner) =
        ty.strip_prefix("array[]").or(ty.strip_prefix("array[...]")).or(ty.strip_prefix("[]"))
    {
        let [a, b] = [(); 2].map(|()| value(inner.trim(), size, rng));
        let is_scalar = ["int", "real"].contains(&inner.trim());
        return if n == 2 && is_scalar {
            format!("{{{a}, {b}}}")
        } else {
            format!("rep_array({a}, {n})")
        };
    }
    let of = |ty: &str, rng: &mut Rng| value(ty, size, rng);
    let any = |types: &[&str], rng: &mut Rng| of(pick(types, rng), rng);
    match pick(&ty.trim_start_matches("T:").split('|').collect::<Vec<_>>(), rng) {
        "int" if rng.random_bool(0.6) => pick(&["1", &n.to_string()], rng).to_owned(),
        "int" => pick(AWKWARD_INTS, rng).to_owned(),
        "real" if rng.random_bool(0.6) => pick(&["0.5", "1.0", "p", "exp(x)"], rng).to_owned(),
        "real" => pick(AWKWARD_REALS, rng).to_owned(),
        "vector" if n > 0 && rng.random_bool(0.3) => format!("uniform_simplex({n})"),
        "vector" if rng.random_bool(0.3) => format!("cumulative_sum(rep_vector(p, {n}))"),
        "vector" => format!("rep_vector({}, {n})", of("real", rng)),
        "row_vector" => of("vector", rng) + "'",
        "matrix" if rng.random_bool(0.6) => format!("diag_matrix({})", of("vector", rng)),
        "matrix" => format!("rep_matrix({}, {})", of("vector", rng), rng.random_range(0..4)),
        "ints" | "each_int" => any(&["int", "int", "array[] int"], rng),
        "reals" => any(&["real", "real", "vector", "array[] real"], rng),
        "vectors" => any(&["vector", "row_vector", "array[] vector"], rng),
        _ => any(&["real", "real", "real", "vector", "matrix", "array[] real"], rng),
    }
}

#[test]
fn built_ins() {
    let signatures = signatures();
    assert!(signatures.len() > 600);
    let make = |rng: &mut Rng| {
        let ((name, types), size) = (signatures.choose(rng).unwrap(), rng.random_range(0..4));
        let mut arguments =
            types.iter().map(|ty| value(ty, size, rng)).collect::<Vec<_>>().join("; ");
        if ["_lpdf", "_lpmf", "cdf"].iter().any(|suffix| name.ends_with(suffix)) {
            arguments = arguments.replacen(';', " |", 1);
        }
        let call = format!("{name}({})", arguments.replace(';', ","));
        let block = match name.rsplit('_').next() {
            Some("rng") => format!("generated quantities {{ if (x < 9) reject({call}); }}"),
            Some("jacobian") => format!("transformed parameters {{ if (x < 9) reject({call}); }}"),
            _ if rng.random_bool(0.2) => format!("model {{ print({call}); }}"),
            _ => format!("model {{ target += {call}; }}"),
        };
        (format!("parameters {{ real x; real<lower=0, upper=1> p; }} {block}").into_bytes(), ())
    };
    fuzz("built-ins", &[("well typed", 0.6), ("bound", 0.3)], make, |input, (), rng| {
        let program = ok(check(str::from_utf8(input).unwrap()));
        program.map_or(0, |program| 1 + usize::from(exercise(&program, &Data::default(), rng)))
    });
}
