#include <stdio.h>
#include "hmcc.h"
int main(void) {
  const char *program = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
  char *error = NULL;
  double mu = 1, value, gradient;
  bs_model *model = hmcc_model_construct(program, "{\"y\": 3}", 0, &error);
  if (!model || bs_log_density_gradient(model, false, true, &mu, &value, &gradient, &error))
    return fprintf(stderr, "%s\n", error), 1;
  printf("log density %g, gradient %g\n", value, gradient);
  bs_model_destruct(model);
}
