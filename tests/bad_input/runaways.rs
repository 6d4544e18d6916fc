//! Programs that would take all time or all memory, and so must run into a limit.

use hmcc::compiler::{Data, Limits, Model, Options, Program, SourceFile, SyntaxLimits};

use crate::fuzz::with_peak;
use crate::small_limits;

/// Each program, in which the fault lies on line 2.
fn runaways() -> impl Iterator<Item = String> {
    let lines = include_str!("runaways.txt").lines().filter(|line| line.contains("{ "));
    let nested = format!("model {{ ¶target += {}1{}; }}", "(".repeat(100_000), ")".repeat(100_000));
    lines.map(String::from).chain([nested]).map(|line| line.replace('¶', "\n"))
}

fn names_a_limit(message: &str) -> bool {
    let phrases = ["limit of", "has not ended after", " deep"];
    message.contains("m.hmc:2:") && phrases.iter().any(|phrase| message.contains(phrase))
}

/// The first fault in checking, binding and evaluating a program.
fn fault(text: &str, limits: Limits) -> Result<(), String> {
    let resolver = &mut |name: &str, from: &str| {
        Ok(SourceFile::new(format!("{from}/{name}"), "#include a\n#include b"))
    };
    let program =
        Program::with_limits("m.hmc", text, resolver, limits).map_err(|error| error.to_string())?;
    let model = Model::new(&program, &Data::default(), &Options::default())
        .map_err(|error| error.to_string())?;
    let (point, mut workspace) = (vec![0.5; model.dimension()], model.workspace());
    if let Err(rejection) = workspace.log_density(&point, &mut point.clone()) {
        assert_eq!(rejection.kind, hmcc::compiler::RejectionKind::Fatal, "{text}");
        return Err(program.render(&model.diagnose(&point).unwrap()));
    }
    let outputs = workspace.outputs(&point, [0, 0], &mut vec![0.0; model.width()]);
    outputs.map_err(|error| program.render(&error.diagnostic))
}

#[test]
fn every_runaway_gets_a_message_within_a_few_times_the_limit_on_memory() {
    let limits = Limits { elements: 1 << 28, memory: 8 << 20, ..small_limits() };
    for text in runaways() {
        let (outcome, peak) = with_peak(|| fault(&text, limits));
        let message = outcome.expect_err(&text);
        assert!(names_a_limit(&message), "{text:.300}\n{message}");
        assert!(peak < 3 * limits.memory as isize, "{text:.300} took {peak} bytes");
    }
}

/// The largest models that are not refused are the ones that take the most to compile.
#[test]
fn a_growing_model_is_refused_before_compiling_takes_too_much() {
    let limits = Limits { elements: 1 << 28, memory: 2 << 20, ..Limits::default() };
    for blocks in [
        "model { real s = a; for (n in 1:N) { s = sin(s) * a + x[n]; target += s; } }",
        "model { x ~ normal(a + b * x, exp(b)); }",
        "model { x ~ student_t(3, a + b * x, exp(a * x)); }",
        "model { target += exp(a * x); }",
        "model { for (n in 1:N) target += x[n] > a ? log_sum_exp(a, b * x[n]) : b / x[n]; }",
        "model { target += rep_matrix(a, K, K) * to_matrix(x[:K * K], K, K); }",
        "model { target += cholesky_decompose(add_diag(rep_matrix(a, K, K), 1)); }",
        "model { target += tanh(to_matrix(x[:K * K], K, K) * exp(a * x[:K])); }",
        "generated quantities { array[N] real y = normal_rng(a * x, 1); }",
    ] {
        let sizes = std::iter::successors(Some(500), |n| Some(n * 5 / 4));
        let refusal = sizes.take(30).find_map(|n| {
            let text = format!(
                "transformed data {{ int N = {n}, K = to_int(sqrt(N)); vector[N] x = linspaced_vector(N, 1, 2); }} \
                 parameters {{ real a, b; }}\n{blocks}"
            );
            let (outcome, peak) = with_peak(|| fault(&text, limits));
            assert!(peak < 3 * limits.memory as isize, "{text} took {peak} bytes");
            outcome.err()
        });
        // A model that stays in arrays takes less than its data, which then reach the limit first.
        assert!(refusal.as_ref().is_some_and(|text| text.contains("limit of")), "{refusal:?}");
    }
}

#[test]
fn each_limit_can_be_set() {
    let (usual, syntax) = (Limits::default(), SyntaxLimits::default());
    let with = |syntax| Limits { syntax, ..usual };
    let counting = "model { int n = 0; while (n < 999) n += 1; }";
    for (text, limits, phrase) in [
        ("model {  }", with(SyntaxLimits { source_bytes: 9, ..syntax }), "at most 9 bytes"),
        ("model { {{}} }", with(SyntaxLimits { nesting: 2, ..syntax }), "at most 2 deep"),
        (
            "model { target += 1 + 1 + 1 + 1; }",
            with(SyntaxLimits { depth: 3, ..syntax }),
            "at most 3 operators",
        ),
        ("model { vector[3] x; }", Limits { elements: 2, ..usual }, "over the limit of 2"),
        ("model { vector[999] x; }", Limits { memory: 7000, ..usual }, "limit of 7000 bytes"),
        (counting, Limits { steps: 999, ..usual }, "limit of 999 steps"),
        (counting, Limits { loop_steps: 999, ..usual }, "not ended after 999 steps"),
        (
            "parameters { real a; } model { real b = a; while (b < 999) b += 1; }",
            Limits { retraced_loop_steps: 999, ..usual },
            "not ended after 999 steps",
        ),
        (
            "functions { int f(int n) { return n ? f(n - 1) : 0; } } model { target += f(3); }",
            Limits { call_depth: 3, ..usual },
            "nested over 3 deep",
        ),
    ] {
        assert_eq!(fault(text, usual), Ok(()));
        let message = fault(text, limits).expect_err(text);
        assert!(message.contains(phrase), "{message}");
    }
    let message =
        fault("#include a", with(SyntaxLimits { includes: 7, include_depth: 5, ..syntax }));
    assert!(message.unwrap_err().contains("at most 7 includes, 5 files deep"));

    let tall =
        format!("parameters {{ real a; }} model {{ target += a{}; }}", " + a".repeat(30_000));
    assert!(fault(&tall, usual).is_err());
    assert_eq!(fault(&tall, with(SyntaxLimits { depth: 31_000, ..syntax })), Ok(()));
}

#[test]
fn a_loop_is_refused_at_once_only_if_it_is_sure_to_take_too_long() {
    let limits = Limits { steps: 100_000, ..Limits::default() };
    let refusal = |statements: &str| {
        let function = "real f(real x) { real y = x; for (k in 1:100) y += 1; return y; }";
        let text = format!(
            "functions {{ {function} }} transformed data {{ int N = 1000; real s = 0; {statements} }}"
        );
        fault(&text, limits).err()
    };
    // A pass, its statement and its addition are three steps.
    for (statements, least) in [
        ("for (i in 1:40000) s += 1.0;", 120_000),
        ("for (i in 1:N) for (j in 1:N) s += 1.0;", 3_002_000),
        ("for (i in 1:N) s = f(s);", 306_000),
    ] {
        let message = refusal(statements).expect(statements);
        assert!(message.contains(&format!("take at least {least} steps")), "{message}");
    }
    for statements in [
        "for (i in 1:33000) s += 1.0;",
        "for (i in 1:N) { for (j in 1:N) s += 1.0; N = 1; }",
        "for (i in 1:N) { if (i > 2) continue; s = f(s); }",
        "for (i in 1:N) if (i < 3) s = f(s);",
        "for (i in 1:N) s = i < 3 ? f(s) : s;",
        "for (i in 1:N) for (j in 1:N) if (j > 2) break;",
    ] {
        assert_eq!(refusal(statements), None, "{statements}");
    }
}

#[test]
fn a_short_text_cannot_give_a_vast_tree() {
    let limits = Limits {
        syntax: SyntaxLimits { source_bytes: 20_000, ..SyntaxLimits::default() },
        ..small_limits()
    };
    let names: Vec<_> = (0..1000).map(|i| format!("a{i}")).collect();
    for statements in [
        format!("vector[size({{{}1}})] {};", "1,".repeat(1000), names.join(",")),
        format!("tuple({}real) t; print({}t);", "real,".repeat(1000), "t,".repeat(1000)),
    ] {
        let (outcome, peak) = with_peak(|| fault(&format!("model {{\n{statements} }}"), limits));
        assert!(names_a_limit(&outcome.unwrap_err()) && peak < 8 << 20, "{peak}");
    }
}

/// What is let go no longer counts, and reading a part of a container does not count as copying it.
#[test]
fn work_that_is_linear_counts_as_linear() {
    let text = "functions { real at(array[] vector v, int n) { return v[1][n] + size(v[2]) + sum(segment(v[1], n, 1)); } }
        transformed data {
          array[2] vector[10000] v = rep_array(zeros_vector(10000), 2);
          for (n in 1:10000) { vector[10] w = v[2, 1:10]; v[1, n] = at(v, n) + w[1]; }
          for (n in 1:10) { vector[10000] w = v[1] + 1; }
        }";
    assert_eq!(
        fault(text, Limits { steps: 2_000_000, memory: 1 << 20, ..Limits::default() }),
        Ok(())
    );
}

/// Runs the command on a program, with the usual limits, in 4 GB of address space.
#[cfg(target_os = "linux")]
fn refused_under_a_cap(text: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.hmc"), text).unwrap();
    let script = r#"ulimit -v 4000000 && exec "$0" run m.hmc --threads 4 --seed 1"#;
    let mut shell = std::process::Command::new("sh");
    let output =
        shell.args(["-c", script, crate::HMCC]).current_dir(folder.path()).output().unwrap();
    let message =
        String::from_utf8_lossy(&output.stderr[output.stderr.len().saturating_sub(2000)..]);
    let is_refused = output.status.code() == Some(1) && names_a_limit(&message);
    is_refused.then_some(()).ok_or_else(|| format!("{text:.300}\n{}\n{message}", output.status))
}

#[test]
#[cfg(target_os = "linux")]
fn the_command_refuses_runaways_under_a_cap_on_memory() {
    let quick = ["vector[2000000000]", "vector[100000000]", "return f(x); } } transformed", "(((("];
    for text in runaways().filter(|text| quick.iter().any(|part| text.contains(part))) {
        refused_under_a_cap(&text).unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "takes minutes"]
fn the_command_refuses_every_runaway_under_a_cap_on_memory() {
    let timed = |text: String| {
        let (start, outcome) = (std::time::Instant::now(), refused_under_a_cap(&text));
        println!("{:5.1} s  {:.130}", start.elapsed().as_secs_f64(), text.replace('\n', ""));
        outcome.err()
    };
    let failures: Vec<String> = runaways().filter_map(timed).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
