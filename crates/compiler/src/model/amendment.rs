//! The ways in which a model may differ from its program as that is written.

use std::rc::Rc;
use std::sync::Arc;

use crate::observe::Omitted;
use crate::predict::Summaries;
use crate::trace::Watcher;

#[derive(Debug, Default)]
pub(crate) enum Amendment {
    #[default]
    None,
    /// The log density leaves out the observations.
    PriorOnly(Omitted),
    /// Summaries of the data keep the values that they had in the fit.
    Fitted(Arc<Summaries>),
}

impl Amendment {
    /// The watcher of every trace.
    pub fn of_data(&self) -> Option<Rc<dyn Watcher + '_>> {
        match self {
            Self::Fitted(summaries) => Some(Rc::new(summaries.replay())),
            _ => None,
        }
    }

    /// The watcher of the log density's traces. The outputs stay as they are written.
    pub fn of_density(&self) -> Option<Rc<dyn Watcher + '_>> {
        match self {
            Self::PriorOnly(omitted) => Some(Rc::new(omitted)),
            _ => None,
        }
    }
}
