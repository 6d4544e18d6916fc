//! The options that messages suggest, spelled as keyword arguments.

use hmcc::{Finding, Hint, Setting, Verdict};
use serde_json::json;

pub fn keyword(hint: &Hint) -> String {
    let (setting, value) = match hint {
        Hint::Bare(
            flag @ (Setting::DropIncomplete
            | Setting::Force
            | Setting::Impute
            | Setting::Jacobian
            | Setting::PriorOnly),
        ) => (flag, "True".to_owned()),
        Hint::Bare(setting) => (setting, String::new()),
        Hint::Value(setting, number) if number.parse::<f64>().is_ok() => {
            (setting, number.to_string())
        }
        Hint::Value(setting, word) => (setting, json!(word).to_string()),
        Hint::Name(setting, name) => (setting, json!(name).to_string()),
        Hint::Entry(setting, variable, items) => {
            let items = match (setting, &items[..]) {
                (Setting::Set, [value]) => value.clone(),
                (Setting::Key | Setting::Columns, [column]) => json!(column).to_string(),
                _ => json!(items).to_string(),
            };
            (setting, format!("{{{}: {items}}}", json!(variable)))
        }
    };
    match setting {
        Setting::Key => format!("`keys={value}`"),
        Setting::Set => format!("`{value}` among the data"),
        _ => format!("`{}={value}`", setting.name().replace('-', "_")),
    }
}

pub fn respell_findings(findings: &mut [Finding]) {
    findings.iter_mut().for_each(|finding| finding.message.respell(keyword));
}

pub fn respell_verdict(verdict: &mut Verdict) {
    respell_findings(&mut verdict.findings);
    verdict.advice.iter_mut().for_each(|advice| advice.respell(keyword));
}
