//! The tallest programs that the parser allows go through every stage on a test thread's stack.

use hmcc_compiler::{Data, Model, Options, Program, SyntaxLimits};

/// The log density and its derivative at `x = 2`.
fn evaluate(model: &str) -> (f64, f64) {
    let text = format!("parameters {{ real x; }} model {{ {model} }}");
    let program = Program::new("model.hmc", &text).unwrap();
    program.lint();
    program.schema();
    let model = Model::new(&program, &Data::default(), &Options::default()).unwrap();
    let mut gradient = [0.0];
    (model.workspace().log_density(&[2.0], &mut gradient).unwrap(), gradient[0])
}

#[test]
fn the_longest_chains_run() {
    let n = SyntaxLimits::default().depth - 10;
    let terms = n as f64 + 1.0;
    assert_eq!(evaluate(&format!("target += x{};", " + x".repeat(n))), (2.0 * terms, terms));
    assert_eq!(evaluate(&format!("target += {}x;", "-".repeat(n))), (2.0, 1.0));
    assert_eq!(evaluate(&format!("target += {}x;", "0 ? 1 : ".repeat(n))), (2.0, 1.0));
    assert_eq!(evaluate(&format!("{}target += x;", "if (0) ; else ".repeat(n))), (2.0, 1.0));
    assert_eq!(evaluate(&format!("target += [x]{};", "[:]".repeat(n))), (2.0, 1.0));
}

#[test]
fn the_deepest_brackets_run() {
    let n = SyntaxLimits::default().nesting - 1;
    for (open, close) in [("(", ")"), ("{", "}"), ("abs(", ")")] {
        let (open, close) = (open.repeat(n), close.repeat(n));
        assert_eq!(evaluate(&format!("target += {open}x{close};")), (2.0, 1.0));
    }
}

#[test]
fn a_fault_in_a_huge_line_has_a_short_message() {
    let text = format!("model {{ target += 1{}; }}", " + 1".repeat(100_000));
    let message = Program::new("model.hmc", &text).unwrap_err().to_string();
    assert!(message.contains("model.hmc:1:19") && message.len() < 300, "{message:.300}");
}

#[test]
fn floods_of_faults_and_cautions_are_cut_short() {
    let names = || (0..1000).map(|i| format!("a{i}"));
    let uses: String = names().map(|name| format!("target += {name};\n")).collect();
    let error = Program::new("model.hmc", &format!("model {{ {uses} }}")).unwrap_err();
    assert_eq!(error.diagnostics.len(), 10);

    let declarations: String = names().map(|name| format!("real {name};\n")).collect();
    let program = Program::new("model.hmc", &format!("parameters {{ {declarations} }}")).unwrap();
    assert_eq!(program.lint()[20].message, "there are 980 more cautions");
}
