//! hmcc as a C library, with the functions of BridgeStan 2.9. `include/hmcc.h` describes each.
//!
//! # Safety
//! Every function here relies on one promise, which the header states: a pointer is null, or is as the
//! header describes it. That is the reason for each `unsafe` block.

#![expect(clippy::missing_safety_doc)]

mod boundary;
mod for_r;
mod model;

use std::ffi::{CString, c_char, c_int, c_uint};
use std::ptr::null_mut;
use std::sync::PoisonError;

use hmcc_common::error::Error;
use hmcc_tables::inputs::Inputs;
use hmcc_tables::inputs::slot::Slot;
use hmcc_tables::inputs::source::Source;

use boundary::{PRINT, PrintCallback, attempt, null, read, status, text, write};
use model::{BridgedModel, Generator};

type ErrorOut = *mut *mut c_char;

#[unsafe(export_name = "bs_major_version")]
pub static MAJOR: c_int = 2;
#[unsafe(export_name = "bs_minor_version")]
pub static MINOR: c_int = 9;
#[unsafe(export_name = "bs_patch_version")]
pub static PATCH: c_int = 0;

static SLOT: Slot = Slot::empty();

fn boxed<T>(value: Option<T>) -> *mut T {
    value.map_or(null_mut(), |value| Box::into_raw(Box::new(value)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hmcc_model_construct(
    program: *const c_char,
    data: *const c_char,
    seed: c_uint,
    error: ErrorOut,
) -> *mut BridgedModel {
    let construct = || unsafe {
        let source = Source::new("model.hmc", &text(program))?;
        BridgedModel::new("model", Inputs::new(source), &text(data), seed)
    };
    boxed(unsafe { attempt(error, construct) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_model_construct(
    data: *const c_char,
    seed: c_uint,
    error: ErrorOut,
) -> *mut BridgedModel {
    let construct = || unsafe {
        // The slot is filled after linking, so the compiler must not know which static this reads.
        let (name, inputs) = std::ptr::read_volatile(&&SLOT).read()?;
        BridgedModel::new(name, inputs, &text(data), seed)
    };
    boxed(unsafe { attempt(error, construct) })
}

unsafe fn destruct<T>(value: *mut T) {
    let free = || {
        drop((!value.is_null()).then(|| unsafe { Box::from_raw(value) }));
        Ok(())
    };
    unsafe { status(null_mut(), free) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_model_destruct(model: *mut BridgedModel) {
    unsafe { destruct(model) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_free_error_msg(message: *mut c_char) {
    if !message.is_null() {
        drop(unsafe { CString::from_raw(message) });
    }
}

fn field(model: Option<&BridgedModel>, of: impl Fn(&BridgedModel) -> &CString) -> *const c_char {
    model.map_or(c"".as_ptr(), |model| of(model).as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_name(model: Option<&BridgedModel>) -> *const c_char {
    field(model, |model| &model.name)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_model_info(model: Option<&BridgedModel>) -> *const c_char {
    field(model, |model| &model.info)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_names(
    model: Option<&BridgedModel>,
    transformed: bool,
    generated: bool,
) -> *const c_char {
    field(model, |model| &model.names[usize::from(transformed)][usize::from(generated)])
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_unc_names(model: Option<&BridgedModel>) -> *const c_char {
    field(model, |model| &model.coordinate_names)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_num(
    model: Option<&BridgedModel>,
    transformed: bool,
    generated: bool,
) -> c_int {
    model.map_or(-1, |model| model.width([transformed, generated]) as c_int)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_unc_num(model: Option<&BridgedModel>) -> c_int {
    model.map_or(-1, |model| model.model().dimension() as c_int)
}

/// The status of `work` on a model and a point of it.
unsafe fn at_point(
    (model, point): (Option<&BridgedModel>, *const f64),
    error: ErrorOut,
    work: impl FnOnce(&BridgedModel, &[f64]) -> Result<(), Error>,
) -> c_int {
    unsafe {
        status(error, || {
            let model = model.ok_or_else(null)?;
            work(model, &read(point, model.model().dimension())?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_constrain(
    model: Option<&BridgedModel>,
    transformed: bool,
    generated: bool,
    point: *const f64,
    columns: *mut f64,
    generator: *mut Generator,
    error: ErrorOut,
) -> c_int {
    unsafe {
        at_point((model, point), error, |model, point| {
            let generator = if generated { generator.as_mut() } else { None };
            write(columns, &model.constrain(point, [transformed, generated], generator)?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_unconstrain(
    model: Option<&BridgedModel>,
    columns: *const f64,
    point: *mut f64,
    error: ErrorOut,
) -> c_int {
    unsafe {
        status(error, || {
            let model = model.ok_or_else(null)?.model();
            write(point, &model.unconstrain_columns(&read(columns, model.parameter_columns())?)?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_unconstrain_json(
    model: Option<&BridgedModel>,
    json: *const c_char,
    point: *mut f64,
    error: ErrorOut,
) -> c_int {
    unsafe {
        status(error, || write(point, &model.ok_or_else(null)?.unconstrain_json(&text(json))?))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_param_initialize(
    model: Option<&BridgedModel>,
    json: *const c_char,
    generator: Option<&mut Generator>,
    radius: f64,
    tries: c_int,
    jacobian: bool,
    point: *mut f64,
    error: ErrorOut,
) -> c_int {
    unsafe {
        status(error, || {
            let (model, generator) = model.zip(generator).ok_or_else(null)?;
            write(point, &model.initialise(&text(json), generator, (radius, tries), jacobian)?)
        })
    }
}

/// Writes the log density, and returns its gradient.
unsafe fn gradient_at(
    model: &BridgedModel,
    jacobian: bool,
    point: &[f64],
    value: *mut f64,
) -> Result<Vec<f64>, Error> {
    let mut gradient = vec![0.0; point.len()];
    unsafe { write(value, &[model.density(jacobian)?.log_density(point, &mut gradient)?]) }
        .map(|()| gradient)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_log_density(
    model: Option<&BridgedModel>,
    _propto: bool,
    jacobian: bool,
    point: *const f64,
    value: *mut f64,
    error: ErrorOut,
) -> c_int {
    unsafe {
        at_point((model, point), error, |model, point| {
            gradient_at(model, jacobian, point, value).map(drop)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_log_density_gradient(
    model: Option<&BridgedModel>,
    _propto: bool,
    jacobian: bool,
    point: *const f64,
    value: *mut f64,
    gradient: *mut f64,
    error: ErrorOut,
) -> c_int {
    unsafe {
        at_point((model, point), error, |model, point| {
            write(gradient, &gradient_at(model, jacobian, point, value)?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_log_density_hessian(
    model: Option<&BridgedModel>,
    _propto: bool,
    jacobian: bool,
    point: *const f64,
    value: *mut f64,
    gradient: *mut f64,
    hessian: *mut f64,
    error: ErrorOut,
) -> c_int {
    unsafe {
        at_point((model, point), error, |model, point| {
            write(gradient, &gradient_at(model, jacobian, point, value)?)?;
            let mut all = vec![0.0; point.len().pow(2)];
            let result = model
                .density(jacobian)?
                .with_workspace(|workspace| workspace.hessian(point, &mut all));
            result.map_err(Error::setting).and_then(|()| write(hessian, &all))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_log_density_hessian_vector_product(
    model: Option<&BridgedModel>,
    _propto: bool,
    jacobian: bool,
    point: *const f64,
    vector: *const f64,
    value: *mut f64,
    product: *mut f64,
    error: ErrorOut,
) -> c_int {
    unsafe {
        at_point((model, point), error, |model, point| {
            let (vector, mut all) =
                (read(vector, point.len())?, gradient_at(model, jacobian, point, value)?);
            let result = model
                .density(jacobian)?
                .with_workspace(|workspace| workspace.hessian_vector(point, &vector, &mut all));
            result.map_err(Error::setting).and_then(|()| write(product, &all))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_rng_construct(seed: c_uint, _error: ErrorOut) -> *mut Generator {
    boxed(Some(Generator([seed.into(), 0])))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_rng_destruct(generator: *mut Generator) {
    unsafe { destruct(generator) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bs_set_print_callback(callback: PrintCallback, _error: ErrorOut) -> c_int {
    *PRINT.lock().unwrap_or_else(PoisonError::into_inner) = callback;
    0
}
