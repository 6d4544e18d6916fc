use std::fmt::Debug;

use crate::ast::Program;
use crate::*;

fn parse_files(model: &str, files: &[(&str, &str)]) -> (Sources, Result<Program, SyntaxError>) {
    let mut sources = Sources::new(SourceFile::new("model", model));
    let parsed = parse(
        &mut sources,
        &mut |name, _| {
            let (_, text) = files.iter().find(|file| file.0 == name).ok_or("no such file")?;
            Ok(SourceFile::new(name, text))
        },
        SyntaxLimits::default(),
    );
    (sources, parsed)
}

fn parse_text(text: &str) -> Result<Program, SyntaxError> {
    parse_files(text, &[]).1
}

/// A tree on one line, with each span as `start..end` or left out.
fn compact(tree: &impl Debug, with_spans: bool) -> String {
    let text = format!("{tree:?}").replace("Expr { kind: ", "{ ").replace("Name { text: ", "{ ");
    let mut pieces = text.split(", span: Span { file: 0, start: ");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |all, piece| {
        let (span, rest) = piece.split_once(" }").unwrap();
        let span =
            if with_spans { format!(" {}", span.replace(", end: ", "..")) } else { "".into() };
        all + &span + rest
    })
}

fn expression(text: &str) -> String {
    compact(&parse_text(&format!("model {{ target += {text}; }}")).unwrap(), false)
}

#[test]
fn operators_bind_as_in_stan() {
    for (bare, bracketed) in [
        ("a - b - c", "(a - b) - c"),
        ("a + b * c", "a + (b * c)"),
        ("a / b .* c % d", "((a / b) .* c) % d"),
        ("a * b \\ c", "a * (b \\ c)"),
        ("a * b %/% c", "a * (b %/% c)"),
        ("-a %/% b", "(-a) %/% b"),
        ("-a ^ b", "-(a ^ b)"),
        ("a ^ b .^ c", "a ^ (b .^ c)"),
        ("a ^ -b * c", "(a ^ (-b)) * c"),
        ("a ^ b'", "a ^ (b')"),
        ("-a[1].2'", "-(((a[1]).2)')"),
        ("!a == b", "(!a) == b"),
        ("a < b == c > d", "(a < b) == (c > d)"),
        ("a || b && c", "a || (b && c)"),
        ("a ? b : c ? d : e", "a ? b : (c ? d : e)"),
        ("a || b ? c ? d : e : f + g", "(a || b) ? (c ? d : e) : (f + g)"),
        ("x[a ? b : c : d]", "x[(a ? b : c) : d]"),
        ("a<-b", "a < (-b)"),
        ("2./x", "2.0 / x"),
        ("010", "10"),
        ("1_000 + .5 + 1e1_0", "1000 + 0.5 + 10000000000.0"),
    ] {
        assert_eq!(expression(bare), expression(bracketed), "{bare}");
    }
    assert_ne!(expression("a - b - c"), expression("a - (b - c)"));
}

#[test]
fn trees_of_every_kind_of_statement() {
    let statements = [
        "array[2, N] vector<upper=1, lower=a + b>[K] x = y, z;",
        "tuple(real<multiplier=s>, array[2] cov_matrix[3]) t;",
        "x[1, :, 2:, :3, i:j, ].1 .*= [1, 2.5]';",
        "(a, (b, c)) = ({1}, (2,));",
        "y ~ normal(0, s) T[, 1];",
        "target += f_lpdf(y | a) - target();",
        "jacobian += g();",
        "if (a) break; else if (b) continue; else return;",
        "for (i in 1:N) for (x in xs) while (1) f(x);",
        r#"profile("p") { print("// #", x); ; }"#,
    ];
    let trees = statements.map(|text| {
        let program = parse_text(&format!("model{{{text}}}")).unwrap();
        format!("{text}\n{}\n", compact(&program.blocks[0].statements[0], true))
    });
    insta::assert_snapshot!(trees.join("\n"));
}

#[test]
fn trees_of_functions_and_blocks() {
    let text =
        "functions { void f(); array[,] real g(data tuple(int, vector) t, real x) { return x; } }
        data { } transformed  data { } parameters { } transformed\nparameters { } model { }
        generated quantities { }";
    insta::assert_snapshot!(compact(&parse_text(text).unwrap(), true));
}

#[test]
fn mistakes_are_named_at_their_place() {
    let statements = [
        "real a\n real b;",
        "a = 1 // one\n b = 2;",
        "a = 1",
        "a = 2 b;",
        "a = 2(b);",
        "a = ;",
        "a = b +\n real c;",
        "a = f(b, c;",
        "a = f(b,);",
        "a = b[1;",
        "a = b);",
        "a = b ? c;",
        "a <- 1;",
        "real a <- 1;",
        "a = b ** 2;",
        "a = b %*% c;",
        "i++;",
        "if (a and b) c = 1;",
        "if (a & b) c = 1;",
        "if (a = 1) b = 1;",
        "if a > 1 { }",
        "for (i = 1; i < 2; i += 1) { }",
        "else { }",
        "if (a) b = 1; c = 2; else b = 2;",
        "a = \"b\";",
        "print(\"a);",
        "a = b − c;",
        "real σ;",
        "real a.b;",
        "real _a;",
        "double a;",
        "vectr[3] a;",
        "Real<lower=0> a;",
        "real lower;",
        "real a[2, 3];",
        "real[2] a;",
        "vector a;",
        "matrix[2] a;",
        "array[] real a;",
        "array[2] a;",
        "vector[2]<lower=0> a;",
        "real<lower 0> a;",
        "real<lowr=0> a;",
        "real<lower=0 a;",
        "simplex<lower=0>[2] a;",
        "real<lower=0, offset=1> a;",
        "complex z;",
        "a = 2i;",
        "a = 2147483648;",
        "increment_log_prob(a);",
        "lp__ = 1;",
        "target = 1;",
        "a + 1;",
        "y ~ normal(y | 0, 1);",
        "y ~ normal;",
        "y ~ normal(0, 1) T[0];",
        "# note",
        "/* note",
    ];
    let programs = [
        "model { } data { }",
        "data { } data { }",
        "paramters { }",
        "transformed model { }",
        "real a;",
        "data { real a = 1; }",
        "parameters { real a; a ~ b(); }",
        "model { } }",
        "data { }; model { }",
        "model { if (a) { }",
        "data { real a;\nmodel { }",
        "data {\ntransformed data { }",
        "functions { real f(vector[N] x) { } }",
        "functions { real f(real[] x) { } }",
        "functions { real f(x) { } }",
        "functions { real a; }",
        "data",
    ];
    let all = statements
        .map(|text| format!("model {{ {text} }}"))
        .into_iter()
        .chain(programs.map(Into::into));
    let report = all.map(|mut text| {
        let SyntaxError { fault, span } = parse_text(&text).expect_err(&text);
        text.insert(span.end as usize, '»');
        text.insert(span.start as usize, '«');
        let help = fault.help().map_or(String::new(), |help| format!(" ({help})"));
        format!("{}\n    {fault}{help}\n", text.replace('\n', "\\n"))
    });
    insta::assert_snapshot!(report.collect::<String>());
}

#[test]
fn byte_order_mark_and_crlf_are_white_space() {
    let (sources, parsed) =
        parse_files("\u{feff}// é\r\nmodel {\r\n  f(); /* \r\n */\r\n}\r\n", &[]);
    let span = parsed.unwrap().blocks[0].statements[0].span;
    assert_eq!((sources.text(span), sources.line(span)), ("f();", 3));
}

#[test]
fn spans_point_into_included_files() {
    let files = [("a", "f(); // last line\n#include <b>"), ("b", "\ng();"), ("empty", "")];
    let model = "model {\n  #include \"a\"\n  #include empty\n  #include b // again\n  h();\n}";
    let (sources, parsed) = parse_files(model, &files);
    let place = |span| (&*sources.file(span).name, sources.line(span), sources.text(span));
    let places: Vec<_> =
        parsed.unwrap().blocks[0].statements.iter().map(|s| place(s.span)).collect();
    assert_eq!(
        places,
        [("a", 1, "f();"), ("b", 2, "g();"), ("b", 2, "g();"), ("model", 5, "h();")]
    );
}

#[test]
fn includes_that_never_end_are_refused() {
    let fault = |files: &[_]| parse_files("#include a", files).1.unwrap_err().fault;
    assert_eq!(fault(&[("a", "#include b"), ("b", "#include a")]), Fault::IncludeCycle("a".into()));
    assert!(matches!(fault(&[]), Fault::IncludeFailed { .. }));
    let (a, b) = ("#include b\n".repeat(40), "#include c\n".repeat(40));
    assert_eq!(fault(&[("a", &a), ("b", &b), ("c", "")]), Fault::TooManyIncludes(1000, 32));

    let mut sources = Sources::new(SourceFile::new("a", "#include a"));
    let renaming = parse(
        &mut sources,
        &mut |_, from| Ok(SourceFile::new(format!("./{from}"), "#include a")),
        SyntaxLimits::default(),
    );
    assert_eq!(renaming.unwrap_err().fault, Fault::TooManyIncludes(1000, 32));
}

#[test]
fn nesting_works_up_to_the_limits_and_is_refused_beyond() {
    let SyntaxLimits { nesting, depth, .. } = SyntaxLimits::default();
    let nested = |open: &str, core: &str, close: &str, n| {
        format!("{}{core}{}", open.repeat(n), close.repeat(n))
    };
    let outcome =
        |statement: String| parse_text(&format!("model {{ {statement} }}")).err().map(|e| e.fault);
    for (open, close) in [("(", ")"), ("f(", ")"), ("a[", ":]"), ("{", "}"), ("(1, ", ")")] {
        let sum = |core, n| format!("x = {};", nested(open, core, close, n));
        assert_eq!(outcome(sum("1", nesting - 1)), None);
        // This would never end if a failure made each level try again.
        assert!(matches!(outcome(sum("1 +", nesting - 1)), Some(Fault::Expected(..))));
        assert_eq!(outcome(sum("1", 100_000)), Some(Fault::NestedTooDeeply(nesting)));
    }
    let chains = [
        ("x = ", "1 + ", "1;"),
        ("x = ", "-", "1;"),
        ("x = ", "2 ^ ", "1;"),
        ("x = ", "a ? b : ", "1;"),
        ("", "if (a) ", ";"),
        ("", "if (a) f(); else ", ";"),
    ];
    for (start, link, end) in chains {
        let chain = |n| format!("{start}{}{end}", link.repeat(n));
        assert_eq!(outcome(chain(depth - 3)), None, "{link}");
        assert_eq!(outcome(chain(100_000)), Some(Fault::TooDeep(depth)), "{link}");
    }
    assert_eq!(
        outcome(format!("x = {};", nested("a ? ", "1", " : b", 100_000))),
        Some(Fault::TooDeep(depth))
    );
    assert_eq!(
        outcome(format!("array[{}1] real x;", "1,".repeat(1000))),
        Some(Fault::NestedTooDeeply(nesting))
    );
}

#[test]
fn no_damage_to_a_program_makes_the_parser_panic() {
    let text = "functions { real f(data array[] int n) { return -x'[1:].2 ^ 1e3; } } /* ü */ data { \
                vector<lower=0>[N] y; }\n#include a\nmodel { y ~ f(a ? {1} : [1]) T[0, ]; }";
    assert!(parse_files(text, &[("a", "")]).1.is_ok());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let damaged = ["", "é", "\"", "}", "(", " x ", "#"]
            .map(|inserted| format!("{before}{inserted}{after}"));
        for text in damaged.iter().map(String::as_str).chain([before]) {
            if let (sources, Err(error)) = parse_files(text, &[("a", "parameters { }")]) {
                assert!(sources.file(error.span).text.get(error.span.range()).is_some(), "{text}");
            }
        }
    }
}
