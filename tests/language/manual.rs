//! The programs in the manual are right.

use hmcc_compiler::{Data, Model, Options, Program};

use crate::root;

/// Each `stan` block is a whole program without cautions. A `json` block after it is its data.
#[test]
fn the_tour_compiles() {
    let page = std::fs::read_to_string(root().join("docs/language.md")).unwrap();
    let blocks: Vec<_> = page.split("```").skip(1).step_by(2).collect();
    let mut count = 0;
    for (position, block) in blocks.iter().enumerate() {
        let Some(text) = block.strip_prefix("stan") else { continue };
        let program = Program::new("language.md", text).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(program.lint(), [], "{text}");
        let json = blocks.get(position + 1).and_then(|next| next.strip_prefix("json"));
        let data = json.map_or(Data::default(), |json| Data::from_json("data", json).unwrap());
        let model = Model::new(&program, &data, &Options::default())
            .unwrap_or_else(|error| panic!("{error}"));
        let point = vec![0.1; model.dimension()];
        assert_eq!(model.diagnose(&point), None, "{text}");
        model.workspace().outputs(&point, [0, 0], &mut vec![0.0; model.width()]).unwrap();
        count += 1;
    }
    assert!(count >= 5);
}

#[test]
fn the_function_reference_is_current() {
    let (path, page) = (root().join("docs/functions.md"), hmcc_compiler::function_reference());
    if std::env::var_os("HMCC_UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).unwrap() == page;
    assert!(
        is_current,
        "run `HMCC_UPDATE_DOCS=1 cargo test --workspace --test language reference`"
    );
}
