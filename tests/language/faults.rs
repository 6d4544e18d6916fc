//! Faulty programs and data, each beside a snapshot of its message.

use std::path::Path;

use hmcc_compiler::Options;

use crate::{bind, programs};

/// Why a program does not compile, or else why it has no density at one point.
fn message(path: &Path) -> String {
    match bind(path, &Options::default()) {
        Err(message) => message,
        Ok(model) => match model.diagnose(&vec![0.5; model.dimension()]) {
            Some(fault) => model.program().render(&fault),
            None => panic!("nothing is wrong with {}", path.display()),
        },
    }
}

#[test]
fn each_fault_has_its_message() {
    for path in programs("faults") {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(path.parent().unwrap());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let name = path.file_stem().unwrap().to_str().unwrap();
        settings.bind(|| insta::assert_snapshot!(name, message(&path)));
    }
}
