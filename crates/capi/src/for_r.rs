//! The same functions as BridgeStan's R package calls them. R's `.C` passes every argument by pointer,
//! never null, and takes no result.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use super::*;

type Handle<'a> = &'a Option<&'a BridgedModel>;

/// Defines a function that makes a `call`, and writes what that returns to a further argument.
macro_rules! with_result {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty,)* result: *mut $result) {
            unsafe { result.write_unaligned($call) };
        }
    )*};
}

/// Likewise for a call that can fail. R copies a message, so it also gets the pointer, to free it by.
macro_rules! with_error {
    ($error:ident; $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty,)* result: *mut $result, message: ErrorOut, to_free: ErrorOut) {
            let mut reason = null_mut();
            let $error = &raw mut reason;
            unsafe {
                result.write_unaligned($call);
                if !reason.is_null() {
                    message.write(reason);
                }
                to_free.write_unaligned(reason);
            }
        }
    )*};
}

with_result! {
    bs_name_R(model: Handle) -> *const c_char = bs_name(*model);
    bs_model_info_R(model: Handle) -> *const c_char = bs_model_info(*model);
    bs_param_names_R(model: Handle, tp: &c_int, gq: &c_int) -> *const c_char =
        bs_param_names(*model, *tp != 0, *gq != 0);
    bs_param_unc_names_R(model: Handle) -> *const c_char = bs_param_unc_names(*model);
    bs_param_num_R(model: Handle, tp: &c_int, gq: &c_int) -> c_int =
        bs_param_num(*model, *tp != 0, *gq != 0);
    bs_param_unc_num_R(model: Handle) -> c_int = bs_param_unc_num(*model);
}

with_error! {
    error;
    bs_model_construct_R(data: &*const c_char, seed: &c_uint) -> *mut BridgedModel =
        bs_model_construct(*data, *seed, error);
    bs_rng_construct_R(seed: &c_uint) -> *mut Generator = bs_rng_construct(*seed, error);
    bs_param_constrain_R(
        model: Handle, tp: &c_int, gq: &c_int, point: *const f64, columns: *mut f64, rng: &*mut Generator
    ) -> c_int = bs_param_constrain(*model, *tp != 0, *gq != 0, point, columns, *rng, error);
    bs_param_unconstrain_R(model: Handle, columns: *const f64, point: *mut f64) -> c_int =
        bs_param_unconstrain(*model, columns, point, error);
    bs_param_unconstrain_json_R(model: Handle, json: &*const c_char, point: *mut f64) -> c_int =
        bs_param_unconstrain_json(*model, *json, point, error);
    bs_log_density_R(
        model: Handle, propto: &c_int, jacobian: &c_int, point: *const f64, value: *mut f64
    ) -> c_int = bs_log_density(*model, *propto != 0, *jacobian != 0, point, value, error);
    bs_log_density_gradient_R(
        model: Handle, propto: &c_int, jacobian: &c_int, point: *const f64, value: *mut f64,
        gradient: *mut f64
    ) -> c_int =
        bs_log_density_gradient(*model, *propto != 0, *jacobian != 0, point, value, gradient, error);
    bs_log_density_hessian_R(
        model: Handle, propto: &c_int, jacobian: &c_int, point: *const f64, value: *mut f64,
        gradient: *mut f64, hessian: *mut f64
    ) -> c_int = bs_log_density_hessian(
        *model, *propto != 0, *jacobian != 0, point, value, gradient, hessian, error
    );
    bs_log_density_hessian_vector_product_R(
        model: Handle, propto: &c_int, jacobian: &c_int, point: *const f64, vector: *const f64,
        value: *mut f64, product: *mut f64
    ) -> c_int = bs_log_density_hessian_vector_product(
        *model, *propto != 0, *jacobian != 0, point, vector, value, product, error
    );
}

#[unsafe(no_mangle)]
extern "C" fn bs_version_R(major: &mut c_int, minor: &mut c_int, patch: &mut c_int) {
    (*major, *minor, *patch) = (MAJOR, MINOR, PATCH);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bs_free_error_msg_R(message: &*mut c_char) {
    unsafe { bs_free_error_msg(*message) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bs_model_destruct_R(model: &*mut BridgedModel) {
    unsafe { bs_model_destruct(*model) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bs_rng_destruct_R(generator: &*mut Generator) {
    unsafe { bs_rng_destruct(*generator) }
}
