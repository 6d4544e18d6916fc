//! The model that predicts: the run's own, or that for new rows and new groups.

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::analysis::{NewData, NewGroups, Predictor};
use hmcc_compiler::{Model, Options};
use hmcc_tables::inputs::Inputs;

use super::PredictOptions;
use crate::folder::stored::StoredRun;
use crate::predictive::edited::FittedProgram;

pub(super) struct Setup {
    /// The fitted model, with more effects if there are new groups.
    pub model: Model,
    pub predictor: Predictor,
    /// What draws those effects.
    pub groups: Option<NewGroups>,
    /// The new data, if there are any.
    pub inputs: Option<Inputs>,
}

impl Setup {
    /// `keep` names what is to be predicted.
    pub fn new(
        run: &StoredRun,
        subject: &FittedProgram,
        options: &PredictOptions,
        keep: &[String],
    ) -> Result<Self, Error> {
        let (fitted, mut model, mut points) =
            (&subject.inputs, subject.model.clone(), run.points()?);
        let (mut rebound, mut groups) = (None, None);
        if let Some(given) = &options.data {
            model.admit_new_rows()?;
            let optional = [model.outcome_variables(), model.unread_data(&points, keep)].concat();
            let (larger, new) = fitted.rebind_with_groups(given, &optional, &options.new_groups)?;
            if !options.new_groups.is_empty() {
                let larger = larger.compile(&run.options())?;
                let found = groups.insert(model.new_groups(&larger, &points[0])?);
                points = points
                    .iter()
                    .zip(0..)
                    .map(|(point, at)| found.extend(point, 0, [0, at]))
                    .collect();
                model = larger;
            }
            rebound = Some(new);
        } else if !options.new_groups.is_empty() {
            return Err(Error::Setting(message![Setting::NewGroups, " needs new data"]));
        }
        let new =
            rebound.as_ref().map(|one| NewData { data: &one.inputs.data, absent: &one.absent });
        let mut predictor = model.predictor(&points, new, keep)?;
        if options.expected {
            predictor = predictor.expected()?;
        }
        let inputs = rebound.map(|one| one.inputs);
        // Outcomes that the analysis cannot replicate are left out with a note, but not those that the
        // model itself cannot state for the new data.
        if let (Some(inputs), Err(why)) = (&inputs, predictor.observed())
            && model.replicates(&points[0]).is_ok()
            && inputs.compile(&Options { prior_only: false, ..run.options() }).is_err()
        {
            return Err(why.clone().into());
        }
        Ok(Self { model, predictor, groups, inputs })
    }
}
