# Written by `hmcc cmdstan`. It serves as CmdStan's makefile and as BridgeStan's, and compiles no C++.
CMDSTAN_VERSION := @VERSION@

-include make/local

.SUFFIXES:
.PHONY: help build clean clean-all

quoted = '$(subst ','\'',$(1))'
is_on = $(filter-out FALSE False false 0,$($(1)))
refused = $(strip $(foreach option,USER_HEADER STAN_OPENCL STAN_MPI,$(if $(call is_on,$(option)),$(option))))
check = $(if $(refused),$(error hmcc compiles no C++, so it cannot build with $(refused)))

help build clean clean-all:
	@echo 'This is hmcc in the place of CmdStan v$(CMDSTAN_VERSION). It has nothing of its own to build or clean.'
	@echo 'To build path/to/model.stan: make path/to/model'

%_model.so: %.stan
	$(check)
	@bin/stanc $(STANCFLAGS) --library=$(call quoted,$@) $(call quoted,$<)

%: %.stan
	$(check)
	@bin/stanc $(STANCFLAGS) $(if $(STAN_THREADS),--threads) --executable=$(call quoted,$@) $(call quoted,$<)

print-%:
	@echo $(call quoted,$* = $($*))
