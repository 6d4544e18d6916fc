//! The same data as spreadsheets, R and pandas save them.

use serde_json::json;

use super::{COUNTIES, Case, case, table};

fn counties(text: impl AsRef<[u8]>) -> Case {
    let case = case(COUNTIES, &[("t.csv", "")]);
    case.scratch.write("t.csv", text);
    case
}

#[test]
fn these_give_the_clean_result() {
    let clean = "county,y\nÅre,1.5\nBorg,-1200.25\nÅre,3\n";
    let utf16: Vec<u8> = format!("\u{feff}{}", clean.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n,\n"),
        clean.replace('\n', ",\n"),
        clean.replace(',', " | "),
        clean.trim_end().to_owned(),
        format!("Radon by county, 2020\n\n# y: log becquerel\n{clean}"),
        format!("y,\n,\n{clean}\x1a"),
        "sep=;\ncounty;y\nÅre;1,5\nBorg;-1.200,25\nÅre;3\n".into(),
        "county;y\nÅre;1,50\nBorg;\u{2212}1\u{a0}200,25\nÅre;3,000\n".into(),
        "county, y\n \"Åre\", 1.5\nBorg\u{a0},\"-1,200.25\"\nÅre,+3E0\n".into(),
        "\"\",\"county\",\"y\"\n\"1\",\"Åre\",1.5\n\"2\",\"Borg\",-1200.25\n\"3\",\"Åre\",3\n"
            .into(),
        "\"county\"\t\"y\"\n\"1\"\t\"Åre\"\t1.5\n\"2\"\t\"Borg\"\t-1200.25\n\"3\"\t\"Åre\"\t3\n"
            .into(),
        ",county,y\n0,Åre,1.5\n1,Borg,-1200.25\n2,Åre,3.0\n".into(),
        "county,y\nÅre,1.5,\nBorg,-1200.25,\nÅre,3,\n".into(),
        "county,note,y\nÅre,\"two\nlines, \"\"quoted\"\"\",1.5\nBorg,5\" pipe,-1200.25\nÅre,y,3\n"
            .into(),
    ];
    let windows_1252 = b"county,y\r\n\xc5re,1.5\r\nBorg,-1200.25\r\n\xc5re,3\r\n".to_vec();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, windows_1252]) {
        let said = counties(bytes).gives("", json!({"county": [1, 2, 1], "y": [1.5, -1200.25, 3]}));
        assert!(said.contains("1=Åre and 2=Borg"), "{said}");
    }
    counties(b"county,y,note\na,1,caf\xe9\n").gives("", json!({"y": [1]}));
}

#[test]
fn western_letters_in_windows_1252_keep_their_meaning() {
    for label in
        ["é", "Orléans", "München", "São Tomé", "Tromsø", "Ísafjörður", "Peña", "£5", "Cœur’s €"]
    {
        let text = format!("county,y\r\n{label},1\r\n");
        let said = counties(encoding_rs::WINDOWS_1252.encode(&text).0).gives("", json!({"J": 1}));
        assert!(said.contains(&format!("1={label}.")), "{label}: {said}");
    }
}

#[test]
fn these_are_refused_with_their_cause() {
    let cases: [(&[u8], &[&str]); 23] = [
        (b"", &["empty"]),
        (b"county,y\n", &["no rows"]),
        (b"1,2\n3,4\n", &["t.csv:1", "header"]),
        (b"county,y\na,1,5\nb,2,5\n", &["t.csv:2", "3 cells", "double quotes"]),
        (b"county,y,\na,1,5\n", &["t.csv:2", "3 cells"]),
        (b"county,y,note\na,1,\nb,2,5,\n", &["t.csv:3", "4 cells"]),
        (b"county,y\r\n\r\na,1\r\nb\r\n", &["t.csv:4", "1 cell"]),
        (b"county,y\na,1\ncounty,y\n", &["t.csv:3", "repeats the header"]),
        (b"county,y,note\na,1,\"open\nb,2,\nc,3,\n", &["t.csv:2", "quote"]),
        (b"county y\na 1\nb 2\n", &["separated by spaces"]),
        (b"Radon\n  county   y\n  a      1,5\n", &["separated by spaces"]),
        (b"\"county\" \"y\"\n\"1\" \"a\" 1\n", &["separated by spaces"]),
        (br#"[{"county": "a", "y": 1}]"#, &["t.csv:1", "JSON records"]),
        (b"[\n  {\"county\": 1, \"y\": 1}\n]", &["JSON records"]),
        (b"{\"county\": 1, \"y\": 1}\n{\"county\": 2, \"y\": 1}\n", &["t.csv:2", "JSON records"]),
        (br#"{"N": 1, "J": 1, "rows": [{"county": 1, "y": 1}]}"#, &["`rows` holds JSON records"]),
        (b"\xef\xbb\xbfcounty,y\n\xc5re,1\n\xd6re,2\n", &["t.csv:2, column `county`", "UTF-8"]),
        (b"county,y\na,1\nb,2\nTotal,3\n", &["t.csv:4", "`Total`"]),
        (b"id,county,y\n1,a,1\n2,b,2\n3,b,6\nMean,a,3\n", &["t.csv:5", "`Mean`"]),
        (b"id,county,y\n1,1,1\n2,2,2\n3,1,4\n,4,7\n", &["t.csv:5", "sum of the cells above"]),
        (b"county,y\na,1\nb,<0.1\n", &["t.csv:3, column `y`", "`<0.1` is not a number"]),
        (b"county,y\na,5%\n", &["`5%` is not a number"]),
        (b"county;y\na;1.5\nb;2,5\n", &["t.csv:3", "different decimal marks"]),
    ];
    for (bytes, phrases) in cases {
        counties(bytes).refuses("", phrases);
    }
    case(COUNTIES, &[("t.dta", "<stata_dta>")]).refuses("", &["save the table as CSV"]);
}

#[test]
fn a_mark_before_three_digits_is_read_only_on_evidence() {
    let read = |text| table("int N; vector[N] y;", text);
    let settled = [
        ("x,y\n1,1.234\n2,987\n", json!([1.234, 987])),
        ("x;y\n0,5;1,234\n2;987\n", json!([1.234, 987])),
        ("x;y\n1;1.234\n2;2.345,5\n", json!([1234, 2345.5])),
        ("x,y\n0.5,\"1,234\"\n2,987\n", json!([1234, 987])),
        ("x;y\n1;1,234\n2;3,500\n", json!([1.234, 3.5])),
        ("y\n1,234\n0,5\n", json!([1.234, 0.5])),
    ];
    settled.into_iter().for_each(|(text, y)| _ = read(text).gives("", json!({ "y": y })));
    let doubtful = [
        ("x;y\n1;1,234\n2;987\n", [1234.0, 1.234]),
        ("x;y\n0,5;1.234\n2;987\n", [1.234, 1234.0]),
        ("x\ty\n1\t1.234\n2\t987\n", [1.234, 1234.0]),
        ("x,y\n1,\"1,234\"\n", [1234.0, 1.234]),
    ];
    for (text, readings) in doubtful {
        let case = read(text);
        case.refuses("", &["t.csv:2, column `y`", "may be 1.234 or 1234", "--decimal"]);
        for (mark, reading) in ["point", "comma"].into_iter().zip(readings) {
            let said = case.scratch.hmcc(&format!("{} --decimal {mark}", case.arguments), 0);
            assert_eq!(said.json()["y"][0].as_f64(), Some(reading), "{text} {mark}");
        }
    }
}
