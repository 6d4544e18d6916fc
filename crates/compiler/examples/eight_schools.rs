//! The log density and gradient of eight schools, with the compiler alone. Run it in a folder that
//! holds `eight_schools.hmc` and `eight_schools.data.json`, such as the repository's `examples/`.

use std::f64::consts::{PI, TAU};
use std::fs::read_to_string;

use hmcc_compiler::{Data, Model, Options, Program};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::new("eight_schools.hmc", &read_to_string("eight_schools.hmc")?)?;
    let data = Data::from_json("the data", &read_to_string("eight_schools.data.json")?)?;
    let model = Model::new(&program, &data, &Options::default())?;
    let (point, mut gradient) = (vec![0.0; model.dimension()], vec![0.0; model.dimension()]);
    let log_density = model.workspace().log_density(&point, &mut gradient)?;
    println!("log density {log_density:.6}\ngradient {gradient:.4?}");

    // At the origin, mu and every theta are 0, and tau is 1.
    let y = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    let sigma = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    let normal = |x: f64, sd: f64| -0.5 * (x / sd).powi(2) - (sd * TAU.sqrt()).ln();
    let schools: f64 = (0..8).map(|j| normal(0.0, 1.0) + normal(y[j], sigma[j])).sum();
    let cauchy = -(5.0 * PI * (1.0 + 1.0 / 25.0)).ln();
    assert!((log_density - (normal(0.0, 5.0) + cauchy + schools)).abs() < 1e-10);
    assert!((0..8).all(|j| (gradient[2 + j] - y[j] / (sigma[j] * sigma[j])).abs() < 1e-12));
    Ok(())
}
