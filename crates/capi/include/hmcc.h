/* hmcc's log densities and gradients, with the interface of BridgeStan 2.9.
 *
 * A function that can fail returns -1 or NULL. Unless `error` is NULL, it then points `*error` at a
 * message, which bs_free_error_msg frees. Any other pointer must be NULL or as described here.
 *
 * Threads may share a model, and each needs a generator of its own.
 *
 * A `point` has bs_param_unc_num numbers, on the unconstrained scale. `columns` are in the order of
 * Stan's CSV files: the parameters, then the transformed parameters and the generated quantities if
 * those are asked for. The log density always has its constants, whatever `propto` is.
 */
#ifndef HMCC_H
#define HMCC_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bs_model bs_model;
typedef struct bs_rng bs_rng;

/* The version of BridgeStan's interface. */
extern const int bs_major_version, bs_minor_version, bs_patch_version;

/* Compiles the text of a program. `data` is JSON, the name of a file that ends in .json, or NULL.
 * `seed` is for the random draws of `transformed data`. BridgeStan has no such function. */
bs_model *hmcc_model_construct(const char *program, const char *data, unsigned seed, char **error);

/* The same for the program that `make NAME_model.so` has put into this copy of the library. */
bs_model *bs_model_construct(const char *data, unsigned seed, char **error);

void bs_model_destruct(bs_model *model);
void bs_free_error_msg(char *message);

/* These texts last as long as the model. Names are joined by commas, as in "mu,theta.1,theta.2". */
const char *bs_name(const bs_model *model);
const char *bs_model_info(const bs_model *model);
const char *bs_param_names(const bs_model *model, bool transformed, bool generated);
const char *bs_param_unc_names(const bs_model *model);

/* How many columns there are, and how many coordinates. */
int bs_param_num(const bs_model *model, bool transformed, bool generated);
int bs_param_unc_num(const bs_model *model);

/* From a point to its columns. `rng` may be NULL unless `generated`. */
int bs_param_constrain(const bs_model *model, bool transformed, bool generated, const double *point,
                       double *columns, bs_rng *rng, char **error);

/* From the parameters' columns, or from their values in Stan's JSON, to a point. */
int bs_param_unconstrain(const bs_model *model, const double *columns, double *point, char **error);
int bs_param_unconstrain_json(const bs_model *model, const char *json, double *point, char **error);

/* A point with a finite log density and gradient, from at most `tries`. The parameters that `json`
 * names, if it is not NULL, are at those values, and the other coordinates within `radius` of zero. */
int bs_param_initialize(const bs_model *model, const char *json, bs_rng *rng, double radius,
                        int tries, bool jacobian, double *point, char **error);

/* The log density and its derivatives. A point that the model rejects is an error. Where the density
 * is zero or not a number, `value` is minus infinity and the gradient is NaN. */
int bs_log_density(const bs_model *model, bool propto, bool jacobian, const double *point,
                   double *value, char **error);
int bs_log_density_gradient(const bs_model *model, bool propto, bool jacobian, const double *point,
                            double *value, double *gradient, char **error);
int bs_log_density_hessian(const bs_model *model, bool propto, bool jacobian, const double *point,
                           double *value, double *gradient, double *hessian, char **error);
int bs_log_density_hessian_vector_product(const bs_model *model, bool propto, bool jacobian,
                                          const double *point, const double *vector, double *value,
                                          double *product, char **error);

/* A generator for the generated quantities. */
bs_rng *bs_rng_construct(unsigned seed, char **error);
void bs_rng_destruct(bs_rng *rng);

/* Where a program's `print` goes, one call at a time. With NULL, it goes to standard output. */
typedef void (*STREAM_CALLBACK)(const char *text, size_t length);
int bs_set_print_callback(STREAM_CALLBACK callback, char **error);

#ifdef __cplusplus
}
#endif

#endif
