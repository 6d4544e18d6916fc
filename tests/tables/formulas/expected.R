# Writes expected.json: R's design matrices for all the rows of patients.csv, and for three of
# them as new data. Run it in this folder, with `Rscript expected.R`.
patients <- read.csv("patients.csv", check.names = FALSE)
formulas <- c(
  "~ age * sex + log(dose)",
  "~ 1",
  "~ site - 1",
  "~ 0 + age + site + sex",
  "~ sex:site",
  "~ age:site + sex - 1",
  "~ sex * site * smoker",
  "~ (age + dose + sex)^2",
  "~ site / age",
  "~ sex + dose %in% sex",
  "~ age * site - age",
  "~ site:age + age",
  "~ scale(age) * sex",
  "~ scale(log(dose), scale = FALSE) + scale(age, center = 50, scale = 10)",
  "~ poly(age, 3)",
  "~ sex * poly(dose,2) + poly(age, 1)",
  "~ poly(dose, degree = 2, raw = TRUE) - 1",
  "~ age + I(age^2) + I( dose/2+1e5 ) + I(-age * 0.0001)",
  "~ factor(stage) * sqrt(dose)",
  "~ ordered(stage) + age",
  "~ ordered(dose):sex",
  "~ relevel(factor(site), ref = 'west') + factor(sex, levels = c('M', 'F'))",
  "~ smoker - 1 + I(age > 50)",
  "~ I(site == 'east' & dose >= 1) + as.numeric(site %in% c('east', 'west'))",
  "~ `body mass` * log(dose, 2) + exp(-dose)",
  "~ pmax(age - 45, 0) + ifelse(smoker, dose, 0) + sin(2 * pi * age / 12) + I(age %% 10)",
  "~ 0 + age + dose:site + age:sex",
  "~ . - dose",
  "~ -1 + (sex + smoker):(age + site) + 1"
)
cases <- lapply(formulas, function(formula) {
  frame <- model.frame(as.formula(formula), patients)
  terms <- terms(frame)
  new <- model.frame(terms, patients[c(5, 2, 9), ], xlev = .getXlevels(terms, frame))
  matrix <- model.matrix(terms, frame)
  jsonlite::toJSON(digits = I(13), list(
    formula = jsonlite::unbox(formula),
    names = colnames(matrix),
    fitted = unname(matrix[, , drop = FALSE]),
    new = unname(model.matrix(terms, new)[, , drop = FALSE])
  ))
})
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "expected.json")
