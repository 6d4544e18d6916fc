//! What the compiler made of a model, in words.

use super::{Model, Plan};

impl Model {
    /// A few lines on what was merged, collapsed, batched or must be retraced, by source line.
    pub fn explain(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for plan in [self.0.density(), self.0.outputs()] {
            if let Plan::Retraced(stop) = plan {
                lines.push(stop.0.message.clone());
            }
        }
        lines
    }
}
