use super::json::PIECE;
use super::{Data, DataValue};
use crate::model::{Model, Options};
use crate::program::Program;

fn json(text: &str) -> Data {
    Data::from_json("d.json", text).unwrap_or_else(|error| panic!("{error}"))
}

/// `x` as the model reads it, or the message and notes of each fault.
fn read(declarations: &str, data: &Data) -> String {
    let text = format!("data {{ {declarations} }} transformed data {{ reject(x); }}");
    let program = Program::new("model.hmc", &text).unwrap();
    let faults = Model::new(&program, data, &Options::default()).unwrap_err().diagnostics;
    let lines = faults.into_iter().flat_map(|fault| [fault.message].into_iter().chain(fault.notes));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn values_are_read_as_stan_and_python_write_them() {
    let cases = [
        ("array[4] int x;", "[3.0, 1e3, -0, -2147483648]", "[3,1000,0,-2147483648]"),
        ("vector[4] x;", r#"["Inf", "-Infinity", "NaN", "+inf"]"#, "[inf,-inf,nan,inf]"),
        ("row_vector[3] x;", "[NaN, Infinity, -Infinity]", "[nan,inf,-inf]"),
        ("matrix[2, 3] x;", "[[1, 2, 3], [4, 5, 6]]", "[[1,2,3],[4,5,6]]"),
        ("array[2] matrix[1, 2] x;", "[[[1, 2]], [[3, 4]]]", "[[[1,2]],[[3,4]]]"),
        ("array[1] tuple(int, vector[1]) x;", r#"[{"2": [0.5], "1": 7}]"#, "[(7,[0.5])]"),
        ("array[2, 0] real x;", "[]", "[[],[]]"),
        ("array[2, 0] real x;", "[[], []]", "[[],[]]"),
        ("array[0, 3] real x;", "[[]]", "[]"),
        ("array[2, 0, 3] real x;", "[[[]], [[]]]", "[[],[]]"),
        ("array[3, 0] real x;", "[[]]", "[[],[],[]]"),
        ("tuple(real, array[0] real) x;", r#"{"1": 2}"#, "(2,[])"),
        ("array[1] tuple(tuple(vector[0], vector[0]), int) x;", r#"[{"2": 7}]"#, "[(([],[]),7)]"),
        ("tuple(vector[0], vector[0]) absent; real x;", "1.5", "1.5"),
        ("vector[0] absent; real x;", "1.5", "1.5"),
    ];
    for (declaration, value, expected) in cases {
        let text = format!("\u{feff}{{\"note\": [\"\\u00e9\", null, {{}}],\r\n\"x\": {value}}}");
        let found = read(declaration, &json(&text));
        assert!(found.ends_with(expected), "{declaration} {value}: {found}");
    }
}

#[test]
fn only_what_has_no_elements_may_be_left_out() {
    let cases = [
        ("tuple(real, vector[1]) x;", r#"{"1": 2}"#, "just the keys"),
        ("tuple(real, vector[0]) x;", r#"{"1": 2, "3": []}"#, "just the keys"),
        ("matrix[0, 1] x;", "[[1]]", "declared with size"),
    ];
    for (declaration, value, expected) in cases {
        let found = read(declaration, &json(&format!("{{\"x\": {value}}}")));
        assert!(found.contains(expected), "{declaration} {value}: {found}");
    }
}

#[test]
fn values_that_do_not_fit_their_declarations() {
    let cases = [
        ("int x;", "2.5"),
        ("int x;", "3e9"),
        ("int x;", "NaN"),
        ("int x;", "[5]"),
        ("int x;", "true"),
        ("real x;", r#""1.5""#),
        ("vector[1] x;", "5"),
        ("vector[2] x;", "[]"),
        ("vector[0] x;", "[1]"),
        ("vector[3] x;", r#"[1, null, "NA"]"#),
        ("array[2] int x;", r#"["a", "b"]"#),
        ("array[7] int x;", "[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]"),
        ("vector[2] x;", "[[1], [2]]"),
        ("matrix[2, 3] x;", "[[1, 2], [3, 4], [5, 6]]"),
        ("matrix[2, 2] x;", "[1, 2, 3, 4]"),
        ("matrix[2, 2] x;", "[1, 2]"),
        ("matrix[2, 2] x;", "[[1], [2, 3, 4]]"),
        ("tuple(int, real) x;", "[1, 2]"),
        ("array[1] tuple(real, array[1] int) x;", r#"[{"1": 1, "2": [0.5]}]"#),
        ("int X; vector[X] y; int x;", "0.5"),
    ];
    let report = cases.map(|(declaration, value)| {
        format!(
            "{declaration} {value}\n{}\n",
            read(declaration, &json(&format!("{{\"x\": {value}}}")))
        )
    });
    insta::assert_snapshot!(report.join("\n"));
}

#[test]
fn text_that_is_not_data() {
    let deep = format!("{{\"x\": {}", "[".repeat(100_000));
    let files = [
        "",
        "[1]",
        "N <- 3",
        "{\"a\": 1\n \"b\": 2}",
        "{\"a\": 1, \"a\": 1}",
        "{\"a\": [1, 2,]}",
        "{'a': 1}",
        "{\"a\": NA}",
        "{\"a\": 1e999}",
        "{\"a\": [1, 2",
        "{\"é\": \"b}",
        "{} {}",
        &deep,
    ];
    let files = files.map(|text| Data::from_json("d.json", text));
    let assignments = ["N", "=3", "N=", "N=three", "y=1,2"].map(Data::from_assignment);
    let report =
        files.into_iter().chain(assignments).map(|read| format!("{}\n", read.unwrap_err()));
    insta::assert_snapshot!(report.collect::<String>());
}

#[test]
fn sources_may_differ_only_on_what_is_not_read() {
    let mut data = json(r#"{"x": [1, "NaN"], "N": 3, "note": "one"}"#);
    data.merge(Data::from_json("e.json", r#"{"x": [1.0, NaN], "note": "two"}"#).unwrap());
    data.merge(Data::from_assignment("N=4").unwrap());
    assert!(read("vector[2] x;", &data).ends_with("[1,nan]"));
    assert_eq!(
        read("int N; vector[2] x;", &data),
        "`N` is given twice, and differently: 3 in d.json, and 4 in --set"
    );
}

#[test]
fn written_data_is_strict_json_with_the_same_bits() {
    let data = json(
        r#"{"x": [3.0, -0.0, 0.1, 5e-324, 1e22, NaN, -Infinity], "t": {"1": [[]]}, "unused": 1}"#,
    );
    let mut bytes = Vec::new();
    data.write_json(["x", "absent", "t"], &mut bytes).unwrap();
    let written: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    let expected =
        serde_json::json!({"x": [3, -0.0, 0.1, 5e-324, 1e22, "NaN", "-Inf"], "t": {"1": [[]]}});
    assert_eq!(written.to_string(), expected.to_string());
}

#[test]
fn the_deepest_type_can_be_read() {
    let levels = crate::SyntaxLimits::default().nesting;
    let declaration = format!("array[{}1] matrix[1, 1] x;", "1, ".repeat(levels - 1));
    let value = format!("{}7{}", "[".repeat(levels + 2), "]".repeat(levels + 2));
    assert!(read(&declaration, &json(&format!("{{\"x\": {value}}}"))).ends_with(&value));
}

#[test]
fn a_text_means_the_same_wherever_its_pieces_end() {
    let outcome = |padding: usize, tail: &str| {
        let text = format!("{{\"é\": [{}0],\n{tail}", " ".repeat(padding));
        Data::from_json("d.json", &text).map(|data| data.get("x"))
    };
    let tails = [
        r#""x": [[-12.5e-1, 1234], [NaN, "Inf"], ["é\u00e9\ud83d\ude00", true]]}"#,
        r#""x": [12.5, 125e999]}"#,
        r#""x": [12.5, 12abc]}"#,
        r#""ü": 1, "x": [1, €]}"#,
        r#""x": 1, "x": 2}"#,
        r#""x": "open"#,
    ];
    for tail in tails {
        for padding in PIECE - tail.len() - 15..PIECE {
            assert_eq!(outcome(padding, tail), outcome(0, tail), "{padding} {tail}");
        }
    }
    let long = format!("{{\"x\": \"{}\", ?", "é".repeat(3 * PIECE));
    let fault = Data::from_json("d.json", &long).unwrap_err().to_string();
    assert!(fault.starts_with(&format!("d.json:1:{}: ", 3 * PIECE + 11)), "{fault}");
}

#[test]
fn rows_are_the_same_from_text_from_lists_and_from_an_array() {
    let numbers: Vec<f64> = (0..3 * 150).map(f64::from).collect();
    let rows: Vec<&[f64]> = numbers.chunks(3).collect();
    let data = json(&format!("{{\"x\": {rows:?}}}"));
    let value = data.get("x").unwrap();
    assert_eq!(value, DataValue::array(&[150, 3], &numbers).unwrap());
    assert_eq!(value, rows.iter().copied().collect());
    let columns = (0..3).map(|j| rows.iter().map(|row| row[j]).collect());
    assert_eq!(value, DataValue::from_columns(columns.collect()).unwrap());
    assert_eq!(value.numbers().unwrap(), numbers);
    let expected = format!("{rows:?}").replace(".0", "").replace(' ', "");
    for declared in ["matrix[150, 3] x;", "array[150] vector[3] x;", "array[150, 3] int x;"] {
        assert!(read(declared, &data).ends_with(&expected), "{declared}");
    }
}

#[test]
fn a_list_that_stops_being_regular_keeps_its_items() {
    for list in ["[[1,2],[3,4]]", "[[1,2],[3,4],[5],[6,7]]", "[1,[2],3]", "[[1],2,[3]]", "[[],[1]]"]
    {
        let mut bytes = Vec::new();
        json(&format!("{{\"x\": {list}}}")).write_json(["x"], &mut bytes).unwrap();
        assert_eq!(String::from_utf8(bytes).unwrap(), format!("{{\n  \"x\": {list}\n}}\n"));
    }
}
